//! Which backend runs a model: a GPU if flawlab was built for one, else the fastest kernels.

use std::env;

use candle_core::Device;
use flawlab_kernels::Kernels;

use super::{Fast, Plain};
use crate::error::{Error, Result};

const GPUS: [(&str, bool); 2] =
    [("cuda", cfg!(feature = "cuda")), ("metal", cfg!(feature = "metal"))];

pub(crate) enum Chosen {
    Fast(Fast),
    Plain(Plain),
}

impl Chosen {
    pub(crate) fn from_environment() -> Result<Self> {
        Self::named(&env::var("FLAWLAB_KERNELS").unwrap_or_default())
    }

    /// Training runs on the processor, whatever else there is.
    pub(crate) fn kernels_from_environment() -> Result<Kernels> {
        Ok(match Self::from_environment()? {
            Self::Fast(Fast(kernels)) => kernels,
            Self::Plain(_) => Kernels::fastest(),
        })
    }

    /// The best there is, if `wanted` is empty.
    fn named(wanted: &str) -> Result<Self> {
        let kernels = Kernels::available();
        let gpus = GPUS.iter().filter(|(_, built)| *built).map(|&(name, _)| name);
        let names: Vec<_> =
            gpus.chain(kernels.iter().map(|kernels| kernels.name())).chain(["plain"]).collect();
        let Some(&name) = names.iter().find(|&&name| wanted.is_empty() || name == wanted) else {
            let mut cause =
                format!("FLAWLAB_KERNELS is {wanted}; this machine has {}", names.join(", "));
            if GPUS.iter().any(|&(name, _)| name == wanted) {
                cause += &format!(". For a GPU, build flawlab with --features {wanted}");
            }
            return Err(Error::Invalid(cause));
        };
        if let Some(&kernels) = kernels.iter().find(|kernels| kernels.name() == name) {
            return Ok(Self::Fast(Fast(kernels)));
        }
        let device = match name {
            "cuda" => Device::new_cuda(0),
            "metal" => Device::new_metal(0),
            _ => Ok(Device::Cpu),
        };
        device.map(|device| Self::Plain(Plain(device))).map_err(|cause| {
            let fastest = Kernels::fastest().name();
            Error::Invalid(format!(
                "cannot use {name}: {cause}. FLAWLAB_KERNELS={fastest} runs on the processor"
            ))
        })
    }

    pub(crate) fn is_on_gpu(&self) -> bool {
        matches!(self, Self::Plain(Plain(device)) if !device.is_cpu())
    }
}

#[cfg(all(test, not(any(feature = "cuda", feature = "metal"))))]
mod tests {
    use super::*;

    #[test]
    fn the_fastest_kernels_run_unless_others_are_named() {
        let name = |wanted| match Chosen::named(wanted) {
            Ok(Chosen::Fast(Fast(kernels))) => kernels.name().to_owned(),
            Ok(Chosen::Plain(_)) => "plain".to_owned(),
            Err(error) => error.to_string(),
        };
        assert_eq!(
            [name(""), name("portable"), name("plain")],
            [Kernels::fastest().name(), "portable", "plain"]
        );
        assert!(name("turbo").ends_with("portable, plain"));
        assert!(name("cuda").ends_with("--features cuda"));
    }
}
