//! A trained model, in the files of Transformers or PEFT.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use flawlab_core::{ModelError, Task};
use flawlab_kernels::Matrix;
use flawlab_store::{Durability, write_atomically, write_manifest};
use serde_json::{Value, json};

use super::Learner;
use super::design::saved_name;
use crate::Source;
use crate::checkpoint::{
    ADAPTER_CONFIG, ADAPTER_WEIGHTS, CONFIG, GENERATION, WEIGHTS, write_safetensors,
};
use crate::error::Result;
use crate::model::Stored;

/// A part of a tensor, and what gives its numbers.
type Part<'a> = (&'a Stored, Box<dyn Fn() -> Matrix + 'a>);

impl Learner {
    /// Each file is replaced whole, and the weights come last.
    pub fn export(&self, folder: &Path) -> Result<(), ModelError> {
        let student = &self.student;
        let export = || -> Result<_> {
            for (name, content) in student.base.folder.tokenizer_files()? {
                write_atomically(&folder.join(name), Durability::Synced, |out| {
                    out.write_all(&content)
                })?;
            }
            write_manifest(&folder.join(CONFIG), &student.json)?;
            if let Some(generation) = &student.generation {
                write_manifest(&folder.join(GENERATION), generation)?;
            }
            if student.saves_adapter() {
                write_manifest(&folder.join(ADAPTER_CONFIG), &self.adapter_config()?)?;
                self.write(
                    &folder.join(ADAPTER_WEIGHTS[0]),
                    "base_model.model.",
                    self.trained_parts(),
                )
            } else {
                self.write(&folder.join(WEIGHTS[0]), "", self.all_parts())
            }
        };
        Ok(export()?)
    }

    fn trained_parts(&self) -> Vec<Part<'_>> {
        self.parameters
            .trained
            .iter()
            .map(|(stored, own)| -> Part<'_> { (stored, Box::new(|| own.values().clone())) })
            .collect()
    }

    fn all_parts(&self) -> Vec<Part<'_>> {
        let kernels = self.network.backend.kernels;
        let matrices =
            self.parameters.matrices.iter().map(|(stored, own)| -> Part<'_> {
                (stored, Box::new(move || own.merged(kernels)))
            });
        let vectors = self
            .parameters
            .vectors
            .iter()
            .map(|(stored, own)| -> Part<'_> { (stored, Box::new(|| own.values().clone())) });
        matrices.chain(vectors).collect()
    }

    pub(crate) fn saved_name(&self, name: &str) -> String {
        saved_name(&self.student.json, &self.student.config, name)
    }

    fn write(&self, path: &Path, prefix: &str, parts: Vec<Part<'_>>) -> Result<()> {
        let mut tensors = BTreeMap::<_, Vec<_>>::new();
        for part in parts {
            let name = format!("{prefix}{}", self.saved_name(&part.0.name));
            tensors.entry((name, part.0.shape.clone())).or_default().push(part);
        }
        let (shapes, parts): (Vec<_>, Vec<_>) = tensors.into_iter().unzip();
        write_safetensors(path, &shapes, |index| {
            let mut whole = vec![0.0; shapes[index].1.iter().product()];
            parts[index]
                .iter()
                .for_each(|(stored, numbers)| stored.put(numbers().values(), &mut whole));
            whole
        })
    }

    fn adapter_config(&self) -> Result<Value> {
        let (student, settings) = (&self.student, &self.student.settings);
        let (base, revision) = match &student.base.source {
            Source::Hub { repo, revision } => (repo.clone(), revision.clone()),
            Source::Folder(path) => (fs_err::canonicalize(path)?.display().to_string(), None),
        };
        let adapted = self.parameters.matrices.iter().filter(|(_, own)| own.update.is_some());
        let targets: BTreeSet<_> = adapted
            .map(|(stored, _)| self.saved_name(stored.name.trim_end_matches(".weight")))
            .collect();
        // PEFT copies a head whole, and finds it by its own name.
        let modules = student.config.head.class_modules().into_iter();
        let heads: BTreeSet<_> =
            modules.filter_map(|name| name.trim_start_matches("bert.").split('.').next()).collect();
        let task = match settings.task {
            Task::Describe if student.config.source.is_some() => "SEQ_2_SEQ_LM",
            Task::Describe => "CAUSAL_LM",
            _ if student.config.head.labels_tokens() => "TOKEN_CLS",
            _ => "SEQ_CLS",
        };
        Ok(json!({
            "peft_type": "LORA", "task_type": task, "base_model_name_or_path": base, "revision": revision,
            "r": settings.lora_rank, "lora_alpha": settings.lora_alpha, "lora_dropout": 0.0, "bias": "none",
            "fan_in_fan_out": student.json["model_type"] == "gpt2", "inference_mode": true,
            "target_modules": targets, "modules_to_save": Some(heads).filter(|heads| !heads.is_empty()),
        }))
    }
}
