//! Reading `adapter_config.json`.

use flawlab_run::trained::RECORD;
use regex::Regex;
use serde_json::Value;

use crate::checkpoint::Directory;
use crate::checkpoint::listing::ADAPTER_CONFIG;
use crate::error::{CheckpointError, Result, Unsupported, UnsupportedAdapter};

/// Settings that make an adapter more than a sum of low-rank products.
const VARIANTS: [&str; 11] = [
    "use_dora",
    "use_qalora",
    "use_bdlora",
    "lora_bias",
    "alora_invocation_tokens",
    "arrow_config",
    "kasa_config",
    "megatron_config",
    "layer_replication",
    "target_parameters",
    "trainable_token_indices",
];
/// The initialisations that leave the base alone. Others, such as PiSSA, change its weights too.
const PLAIN_STARTS: [&str; 3] = ["gaussian", "eva", "orthogonal"];
const TASKS: [&str; 3] = ["CAUSAL_LM", "SEQ_2_SEQ_LM", "SEQ_CLS"];

/// The checked content of `adapter_config.json`.
pub(in crate::checkpoint) struct AdapterConfig {
    pub(super) json: Value,
    pub(super) base: String,
    ranks: PerModule,
    alphas: PerModule,
}

/// A number, such as the rank, that some modules override.
struct PerModule {
    usual: f64,
    exceptions: Vec<(Regex, f64)>,
}

/// A value of `adapter_config.json` that cannot be read.
#[derive(Debug, thiserror::Error)]
enum BadValue {
    #[error("it has no peft_type")]
    NoPeftType,
    #[error("use_rslora is neither true nor false")]
    Rslora,
    #[error("{key} is {value}, not a number")]
    NotANumber { key: &'static str, value: Value },
    #[error("flawlab cannot read {pattern:?} in {key}")]
    Pattern { key: &'static str, pattern: String, source: regex::Error },
}

impl AdapterConfig {
    pub(in crate::checkpoint) fn read(directory: &Directory) -> Result<Self> {
        let json = directory.json(ADAPTER_CONFIG)?;
        let damaged = |cause: BadValue| directory.damaged(ADAPTER_CONFIG, cause);
        match json["peft_type"].as_str() {
            Some("LORA") => {}
            Some(other) => return Err(UnsupportedAdapter::PeftType(other.to_owned()).into()),
            None => return Err(damaged(BadValue::NoPeftType)),
        }
        if let Some(task) = json["task_type"]
            .as_str()
            .filter(|task| !TASKS.contains(task) && !directory.lists(RECORD))
        {
            return Err(Unsupported::AdapterTask(task.to_owned()).into());
        }
        if !matches!(json["use_rslora"], Value::Null | Value::Bool(_)) {
            return Err(damaged(BadValue::Rslora));
        }
        let base =
            json["base_model_name_or_path"].as_str().map(str::trim).filter(|base| !base.is_empty());
        let base = base.ok_or(CheckpointError::UnnamedBase)?;
        Ok(Self {
            base: base.to_owned(),
            ranks: PerModule::read(&json, "r", "rank_pattern").map_err(damaged)?,
            alphas: PerModule::read(&json, "lora_alpha", "alpha_pattern").map_err(damaged)?,
            json,
        })
    }

    /// Refuses the variants of LoRA that the native engine lacks.
    pub(in crate::checkpoint) fn check_is_plain(&self) -> Result<()> {
        let json = &self.json;
        let is_set = |key: &&str| match &json[key] {
            Value::Array(values) => !values.is_empty(),
            value => !value.is_null() && value != false,
        };
        if let Some(variant) = VARIANTS.into_iter().find(is_set) {
            return Err(UnsupportedAdapter::Setting(variant).into());
        }
        if let Some(start) =
            json["init_lora_weights"].as_str().filter(|start| !PLAIN_STARTS.contains(start))
        {
            return Err(UnsupportedAdapter::Initialization(start.to_owned()).into());
        }
        Ok(())
    }

    pub(super) fn rank(&self, module: &str) -> usize {
        self.ranks.of(module) as usize
    }

    /// What a module's product is multiplied by.
    pub(super) fn scale(&self, module: &str) -> f64 {
        let rank = self.ranks.of(module);
        self.alphas.of(module) / if self.json["use_rslora"] == true { rank.sqrt() } else { rank }
    }

    /// Whether a tensor belongs to a module that was trained as a copy, apart from its original.
    pub(super) fn is_copied(&self, tensor: &str) -> bool {
        let module = tensor.rsplit_once('.').map_or(tensor, |(module, _)| module);
        let copies = self.json["modules_to_save"].as_array().into_iter().flatten();
        copies.filter_map(Value::as_str).any(|copy| module.ends_with(copy))
    }
}

impl PerModule {
    fn read(json: &Value, key: &'static str, patterns_key: &'static str) -> Result<Self, BadValue> {
        /// PEFT's default for both the rank and alpha.
        const USUAL: f64 = 8.0;
        let number = |value: &Value| {
            value.as_f64().ok_or_else(|| BadValue::NotANumber { key, value: value.clone() })
        };
        let exception = |(pattern, value): (&String, &Value)| {
            let regex = Regex::new(&format!(r"^(.*\.)?({pattern})$"));
            let unreadable =
                |source| BadValue::Pattern { key: patterns_key, pattern: pattern.clone(), source };
            Ok((regex.map_err(unreadable)?, number(value)?))
        };
        let patterns = json[patterns_key].as_object().into_iter().flatten();
        Ok(Self {
            usual: json.get(key).map_or(Ok(USUAL), number)?,
            exceptions: patterns.map(exception).collect::<Result<_, BadValue>>()?,
        })
    }

    fn of(&self, module: &str) -> f64 {
        let exception = self.exceptions.iter().find(|(pattern, _)| pattern.is_match(module));
        exception.map_or(self.usual, |&(_, value)| value)
    }
}
