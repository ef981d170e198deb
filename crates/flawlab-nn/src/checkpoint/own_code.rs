//! The Python code that some checkpoints bring, which runs only if the user has named them.

use flawlab_core::seed;
use flawlab_torch::ModelFiles;
use serde_json::Value;

use super::Checkpoint;
use crate::error::Result;
use crate::options::LocalOptions;

impl Checkpoint {
    /// Whether the model has code of its own that the user trusts. Trusting an adapter does not
    /// extend to the base that it names.
    pub(crate) fn runs_own_code(&self, options: &LocalOptions) -> Result<bool> {
        Ok(options.trusts(&self.source) && self.model.names_own_classes()?)
    }

    /// The name and the content of each Python file.
    pub(crate) fn code_files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let names = self.model.code_names().into_iter();
        names.map(|name| Ok((name.to_owned(), self.model.bytes(name)?))).collect()
    }

    pub(crate) fn code_hash(&self) -> Result<String> {
        let files = self.code_files()?;
        let texts =
            Vec::from_iter(files.iter().map(|(_, content)| String::from_utf8_lossy(content)));
        Ok(seed::hash(texts.iter().map(AsRef::as_ref)))
    }

    /// What PyTorch's worker is told of the checkpoint. `config` stands for its `config.json`.
    pub(crate) fn files_for_torch(
        &self,
        config: Value,
        options: &LocalOptions,
    ) -> Result<ModelFiles> {
        let adapter =
            self.adapter.as_ref().map(|adapter| std::path::absolute(&adapter.directory.root));
        Ok(ModelFiles {
            folder: std::path::absolute(&self.model.root)?,
            adapter: adapter.transpose()?,
            config,
            trusts_code: self.runs_own_code(options)?,
        })
    }
}
