//! A trained model, in the files of Transformers or PEFT.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use flawlab_kernels::Matrix;
use flawlab_optim::write_tensors;
use flawlab_run::trained::TrainTask;
use serde_json::{Value, json};

use super::parameters::Parameters;
use crate::backend::tape::Tape;
use crate::checkpoint::{ADAPTER_WEIGHTS, WEIGHTS};
use crate::error::Result;
use crate::model::{Network, TensorSpec};
use crate::training::FineTuningSetup;
use crate::training::design::saved_name;

/// A part of a tensor, and a function that gives its numbers.
type Part<'a> = (&'a TensorSpec, Box<dyn Fn() -> Matrix + 'a>);

/// A trained model's weights, with what says where each belongs.
pub(crate) struct Export<'a> {
    pub setup: &'a FineTuningSetup,
    pub parameters: &'a Parameters,
    pub network: &'a Network<Tape>,
}

impl Export<'_> {
    pub(super) fn write_files(&self, folder: &Path) -> Result<()> {
        let setup = &self.setup;
        setup.write_all_but_weights(folder, false)?;
        if setup.saves_adapter() {
            setup.write_adapter_config(folder, self.adapter_config())?;
            self.write(&folder.join(ADAPTER_WEIGHTS[0]), "base_model.model.", self.trained_parts())
        } else {
            self.write(&folder.join(WEIGHTS[0]), "", self.all_parts())
        }
    }

    fn trained_parts(&self) -> Vec<Part<'_>> {
        self.parameters
            .trained
            .iter()
            .map(|(spec, parameter)| -> Part<'_> {
                (spec, Box::new(|| parameter.values().clone()))
            })
            .collect()
    }

    fn all_parts(&self) -> Vec<Part<'_>> {
        let kernels = self.network.backend.kernels;
        let matrices = self.parameters.matrices.iter().map(|(spec, parameter)| -> Part<'_> {
            (spec, Box::new(move || parameter.merged(kernels)))
        });
        let vectors = self.parameters.vectors.iter().map(|(spec, parameter)| -> Part<'_> {
            (spec, Box::new(|| parameter.values().clone()))
        });
        matrices.chain(vectors).collect()
    }

    pub(crate) fn saved_name(&self, name: &str) -> String {
        saved_name(&self.setup.json, &self.network.config, name)
    }

    fn write(&self, path: &Path, prefix: &str, parts: Vec<Part<'_>>) -> Result<()> {
        let mut tensors = BTreeMap::<_, Vec<_>>::new();
        for (spec, numbers) in parts {
            let name = format!("{prefix}{}", self.saved_name(&spec.name));
            tensors.entry((name, spec.shape.clone())).or_default().push((spec, numbers));
        }
        let (shapes, parts): (Vec<_>, Vec<_>) = tensors.into_iter().unzip();
        Ok(write_tensors(path, &shapes, |index| {
            let (_, shape) = &shapes[index];
            let mut whole = vec![0.0; shape.iter().product()];
            for (spec, numbers) in &parts[index] {
                spec.put(numbers().values(), &mut whole);
            }
            whole
        })?)
    }

    fn adapter_config(&self) -> Value {
        let (setup, settings) = (&self.setup, &self.setup.settings);
        let adapted =
            self.parameters.matrices.iter().filter(|(_, parameter)| parameter.update.is_some());
        let targets: BTreeSet<_> = adapted
            .map(|(spec, _)| self.saved_name(spec.name.trim_end_matches(".weight")))
            .collect();
        // PEFT copies a head whole, and finds it by its own name.
        let modules = self.network.config.head.class_modules().into_iter();
        let heads: BTreeSet<_> =
            modules.filter_map(|name| name.trim_start_matches("bert.").split('.').next()).collect();
        let task = match settings.task {
            TrainTask::Describe if self.network.config.encoder.is_some() => "SEQ_2_SEQ_LM",
            TrainTask::Describe => "CAUSAL_LM",
            _ if self.network.config.head.labels_tokens() => "TOKEN_CLS",
            _ => "SEQ_CLS",
        };
        json!({
            "peft_type": "LORA",
            "task_type": task,
            "r": settings.lora_rank,
            "lora_alpha": settings.lora_alpha,
            "lora_dropout": 0.0,
            "bias": "none",
            "fan_in_fan_out": setup.json["model_type"] == "gpt2",
            "inference_mode": true,
            "target_modules": targets,
            "modules_to_save": Some(heads).filter(|heads| !heads.is_empty()),
        })
    }
}
