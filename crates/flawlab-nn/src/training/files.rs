//! The files of a trained model that are the same whichever engine trained it.

use std::path::Path;

use flawlab_store::{Durability, write_atomically, write_manifest};
use serde_json::Value;

use super::FineTuningSetup;
use crate::checkpoint::{ADAPTER_CONFIG, CONFIG, GENERATION};
use crate::error::Result;
use crate::options::ModelSource;

impl FineTuningSetup {
    /// Writes the tokenizer and the configs. `own_code` says whether the base's code comes with them.
    pub(super) fn write_all_but_weights(&self, folder: &Path, own_code: bool) -> Result<()> {
        let checkpoint = &self.base.checkpoint;
        let tokenizer = checkpoint.tokenizer_files()?;
        let code = if own_code { checkpoint.code_files()? } else { Vec::new() };
        let tokenizer = tokenizer.iter().map(|(name, content)| (*name, content));
        for (name, content) in
            tokenizer.chain(code.iter().map(|(name, content)| (&**name, content)))
        {
            write_atomically(&folder.join(name), Durability::Synced, |out| out.write_all(content))?;
        }
        let mut config = self.json.clone();
        // Whole weights are saved in f32, but an adapter's config also describes its base.
        if let Some(keys) = config.as_object_mut().filter(|_| !self.saves_adapter()) {
            keys.remove("quantization_config");
        }
        write_manifest(&folder.join(CONFIG), &config)?;
        if let Some(generation) = &self.generation {
            write_manifest(&folder.join(GENERATION), generation)?;
        }
        Ok(())
    }

    /// Writes PEFT's `config`, with the base as the user named it.
    pub(super) fn write_adapter_config(&self, folder: &Path, mut config: Value) -> Result<()> {
        let (base, revision) = match &self.base.checkpoint.source {
            ModelSource::Hub { repo, revision } => (repo.clone(), revision.clone()),
            ModelSource::Folder(path) => (fs_err::canonicalize(path)?.display().to_string(), None),
        };
        config["base_model_name_or_path"] = base.into();
        config["revision"] = revision.into();
        Ok(write_manifest(&folder.join(ADAPTER_CONFIG), &config)?)
    }
}
