//! Which of the two engines takes a model.

use std::sync::Arc;

use flawlab_torch::{Torch, TorchError};

use crate::error::{Error, Result, Unsupported};
use crate::options::{Dtype, EngineChoice, LocalOptions};

impl LocalOptions {
    /// Opens a model with `native` or with `torch`. `needs_torch` says that the model would not be
    /// the same one without PyTorch, which `auto` then takes even if there is no GPU.
    pub(crate) fn open_on_engine<T>(
        &self,
        needs_torch: bool,
        native: impl Fn() -> Result<T>,
        torch: impl Fn(&Arc<Torch>) -> Result<T>,
    ) -> Result<T> {
        let is_nf4 = self.dtype == Some(Dtype::Nf4);
        let engine = match &self.engine {
            EngineChoice::Native if is_nf4 => return Err(Unsupported::Quantised.into()),
            EngineChoice::Native => return native(),
            EngineChoice::Auto(engine) if !(needs_torch || is_nf4 || engine.is_given_gpu()) => {
                engine
            }
            EngineChoice::Auto(engine) | EngineChoice::Torch(engine) => return torch(engine),
        };
        if engine.has_gpu() {
            return torch(engine).or_else(|error| match error {
                Error::Torch(TorchError::Unsupported(_)) => native().map_err(|_| error),
                _ => Err(error),
            });
        }
        match native() {
            Err(Error::Unsupported(cause)) if cause.is_only_native() => match torch(engine) {
                Err(Error::Torch(
                    absent @ (TorchError::NoPython { .. } | TorchError::NotInstalled { .. }),
                )) => Err(Error::NoEngine { cause, absent }),
                opened => opened,
            },
            opened => {
                engine.release_if_idle();
                opened
            }
        }
    }
}
