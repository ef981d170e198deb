//! Which engine runs a local model, and where.

use flawlab_core::ModelSpec;
use flawlab_nn::Dtype;
use serde::Deserialize;

use crate::check::Checked;
use crate::choice::choice_of_variants;
use crate::error::RequestError;

/// The value of `--engine`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EngineName {
    #[default]
    Auto,
    Native,
    Torch,
}

choice_of_variants!(EngineName);

/// The flags that choose and set up an engine, of whichever request has them.
#[derive(Debug, Clone, Copy)]
pub struct EngineFlags<'a> {
    pub engine: EngineName,
    pub device: Option<&'a str>,
    pub dtype: Option<Dtype>,
    pub trust_remote_code: &'a [ModelSpec],
}

impl EngineFlags<'_> {
    /// The first key that only PyTorch can honour.
    pub fn key_for_torch(&self) -> Option<&'static str> {
        let keys = [
            ("engine", self.engine == EngineName::Torch),
            ("device", self.device.is_some_and(|device| device != "cpu")),
            ("dtype", self.dtype == Some(Dtype::Nf4)),
            ("trust-remote-code", !self.trust_remote_code.is_empty()),
        ];
        keys.into_iter().find(|(_, is_given)| *is_given).map(|(key, _)| key)
    }

    pub(crate) fn check(&self) -> Checked {
        if let Some(key) = self.key_for_torch().filter(|_| self.engine == EngineName::Native) {
            return Err(RequestError::NeedsTorch { key });
        }
        let is_checkpoint = |model: &ModelSpec| match model {
            ModelSpec::Folder(folder) => !folder.is_file(),
            other => matches!(other, ModelSpec::Hub { .. }),
        };
        if !self.trust_remote_code.iter().all(is_checkpoint) {
            return Err(RequestError::TrustedIsNoCheckpoint);
        }
        Ok(())
    }
}
