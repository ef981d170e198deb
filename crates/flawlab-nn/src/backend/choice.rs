//! Which backend runs a model: the fastest kernels, unless the user names others.

use std::env;

use flawlab_kernels::Kernels;

use super::{Fast, Plain};
use crate::error::{Error, Result};

/// The backend that this process runs models on.
pub(crate) enum ChosenBackend {
    Fast(Fast),
    Plain(Plain),
}

impl ChosenBackend {
    /// The backend that `FLAWLAB_KERNELS` names, or else the best one.
    pub(crate) fn from_environment() -> Result<Self> {
        Self::named(&env::var("FLAWLAB_KERNELS").unwrap_or_default())
    }

    /// The kernels for training, which the plain backend cannot do.
    pub(crate) fn kernels_from_environment() -> Result<Kernels> {
        Ok(match Self::from_environment()? {
            Self::Fast(Fast { kernels }) => kernels,
            Self::Plain(_) => Kernels::fastest(),
        })
    }

    /// The backend called `wanted`, or the best one if that is empty.
    fn named(wanted: &str) -> Result<Self> {
        let kernels = Kernels::available();
        let chosen = kernels.iter().find(|kernels| wanted.is_empty() || kernels.name() == wanted);
        match chosen {
            Some(&kernels) => {
                tracing::debug!(backend = kernels.name(), "chose the backend");
                Ok(Self::Fast(Fast { kernels }))
            }
            None if wanted == "plain" => Ok(Self::Plain(Plain)),
            None => {
                let available =
                    kernels.iter().map(|kernels| kernels.name()).chain(["plain"]).collect();
                Err(Error::UnknownKernels { wanted: wanted.to_owned(), available })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fastest_kernels_run_unless_others_are_named() {
        let name = |wanted| match ChosenBackend::named(wanted) {
            Ok(ChosenBackend::Fast(Fast { kernels })) => kernels.name().to_owned(),
            Ok(ChosenBackend::Plain(_)) => "plain".to_owned(),
            Err(error) => error.to_string(),
        };
        assert_eq!(
            [name(""), name("portable"), name("plain")],
            [Kernels::fastest().name(), "portable", "plain"]
        );
        assert!(name("turbo").ends_with("portable, plain"));
    }
}
