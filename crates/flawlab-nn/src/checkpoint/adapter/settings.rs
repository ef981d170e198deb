//! `adapter_config.json`.

use flawlab_core::trained::RECORD;
use regex::Regex;
use serde_json::Value;

use crate::checkpoint::Directory;
use crate::checkpoint::listing::ADAPTER_CONFIG;
use crate::error::{Error, Result};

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
/// Other ways to start an adapter, such as PiSSA, also change the weights under it.
const PLAIN_STARTS: [&str; 3] = ["gaussian", "eva", "orthogonal"];
const TASKS: [&str; 3] = ["CAUSAL_LM", "SEQ_2_SEQ_LM", "SEQ_CLS"];

pub(in crate::checkpoint) struct Settings {
    pub(super) json: Value,
    pub(super) base: String,
    ranks: ByModule,
    alphas: ByModule,
}

/// A number that some modules have their own value of.
struct ByModule {
    usual: f64,
    exceptions: Vec<(Regex, f64)>,
}

pub(super) fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::Unsupported(format!(
        "{cause}. PEFT's merge_and_unload() turns most adapters into a model that flawlab can run"
    ))
}

impl Settings {
    pub(in crate::checkpoint) fn read(directory: &Directory) -> Result<Self> {
        let json = directory.json(ADAPTER_CONFIG)?;
        let damaged = |cause: String| directory.damaged(ADAPTER_CONFIG, cause);
        match json["peft_type"].as_str() {
            Some("LORA") => {}
            Some(other) => {
                return Err(unsupported(format!(
                    "its peft_type is {other:?}, and flawlab reads \"LORA\""
                )));
            }
            None => return Err(damaged("it has no peft_type".into())),
        }
        let is_set = |key: &&str| match &json[key] {
            Value::Array(values) => !values.is_empty(),
            value => !value.is_null() && value != false,
        };
        if let Some(variant) = VARIANTS.into_iter().find(is_set) {
            return Err(unsupported(format!("the adapter sets {variant}, which flawlab lacks")));
        }
        if let Some(start) =
            json["init_lora_weights"].as_str().filter(|start| !PLAIN_STARTS.contains(start))
        {
            return Err(unsupported(format!(
                "the adapter was started by {start}, which changes its base"
            )));
        }
        if let Some(task) = json["task_type"]
            .as_str()
            .filter(|task| !TASKS.contains(task) && !directory.lists(RECORD))
        {
            let cause =
                format!("the adapter is for {task}: it neither writes nor classifies a text");
            return Err(Error::Unsupported(cause));
        }
        if !matches!(json["use_rslora"], Value::Null | Value::Bool(_)) {
            return Err(damaged("use_rslora is neither true nor false".into()));
        }
        let base =
            json["base_model_name_or_path"].as_str().map(str::trim).filter(|base| !base.is_empty());
        let base = base.ok_or_else(|| {
            Error::Invalid(format!("name its base as base_model_name_or_path in {ADAPTER_CONFIG}"))
        })?;
        Ok(Self {
            base: base.to_owned(),
            ranks: ByModule::read(&json, "r", "rank_pattern").map_err(damaged)?,
            alphas: ByModule::read(&json, "lora_alpha", "alpha_pattern").map_err(damaged)?,
            json,
        })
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

impl ByModule {
    fn read(json: &Value, key: &str, patterns_key: &str) -> Result<Self, String> {
        /// PEFT's default for both the rank and alpha.
        const USUAL: f64 = 8.0;
        let number =
            |value: &Value| value.as_f64().ok_or(format!("{key} is {value}, not a number"));
        let exception = |(pattern, value): (&String, &Value)| {
            let regex = Regex::new(&format!(r"^(.*\.)?({pattern})$"));
            let unreadable = |_| format!("flawlab cannot read {pattern:?} in {patterns_key}");
            Ok((regex.map_err(unreadable)?, number(value)?))
        };
        let patterns = json[patterns_key].as_object().into_iter().flatten();
        Ok(Self {
            usual: json.get(key).map_or(Ok(USUAL), number)?,
            exceptions: patterns.map(exception).collect::<Result<_, String>>()?,
        })
    }

    fn of(&self, module: &str) -> f64 {
        let exception = self.exceptions.iter().find(|(pattern, _)| pattern.is_match(module));
        exception.map_or(self.usual, |&(_, value)| value)
    }
}
