//! Checked values from `config.json`.

use flawlab_kernels::Activation;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result, Unsupported};

/// No size may exceed this. It is far above any real model, and low enough that no product of sizes
/// overflows.
const LARGEST_SIZE: usize = 1 << 20;
const MOST_LAYERS: usize = 1 << 10;

/// The content of `config.json`, with accessors that check each value.
#[derive(Clone, Copy)]
pub(super) struct ConfigJson<'a> {
    pub value: &'a Value,
}

impl<'a> ConfigJson<'a> {
    /// The value of `key` as it was written, which is null if there is none.
    pub(super) fn raw(self, key: &str) -> &'a Value {
        &self.value[key]
    }
    /// Returns `None` if `key` is absent or null.
    pub(super) fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>> {
        Option::deserialize(&self.value[key])
            .map_err(|cause| Error::bad_config(format!("{key}: {cause}")))
    }

    pub(super) fn or<T: DeserializeOwned>(self, key: &str, default: T) -> Result<T> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    pub(super) fn size(self, key: &str) -> Result<usize> {
        self.size_or(
            key,
            self.get(key)?.ok_or_else(|| Error::bad_config(format!("it has no {key}")))?,
        )
    }

    pub(super) fn size_or(self, key: &str, default: usize) -> Result<usize> {
        match self.or(key, default)? {
            size @ 1..=LARGEST_SIZE => Ok(size),
            size => Err(Error::bad_config(format!("{key} is {size}"))),
        }
    }

    pub(super) fn layers(self, key: &str) -> Result<usize> {
        match self.size(key)? {
            layers @ ..=MOST_LAYERS => Ok(layers),
            layers => Err(Error::bad_config(format!("it has {layers} layers"))),
        }
    }

    /// Returns the width, the number of heads that share it, and the size of each.
    pub(super) fn heads(self, width_key: &str, heads_key: &str) -> Result<(usize, usize, usize)> {
        let (width, heads) = (self.size(width_key)?, self.size(heads_key)?);
        if !width.is_multiple_of(heads) {
            return Err(Error::bad_config(format!("{heads_key} does not divide {width_key}")));
        }
        Ok((width, heads, width / heads))
    }

    pub(super) fn activation(self, key: &str, default: &str) -> Result<Activation> {
        activation(&self.or(key, default.to_owned())?)
    }

    /// Refuses settings that would change the model in a way that flawlab lacks.
    pub(super) fn refuse(self, keys: &[&str]) -> Result<()> {
        match keys.iter().find(|&&key| self.value[key] == true) {
            Some(key) => Err(Unsupported::Setting((*key).to_owned()).into()),
            None => Ok(()),
        }
    }
}

pub(super) fn activation(name: &str) -> Result<Activation> {
    match name {
        "silu" | "swish" => Ok(Activation::Silu),
        "gelu" => Ok(Activation::Gelu),
        "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Ok(Activation::GeluTanh),
        "relu" => Ok(Activation::Relu),
        _ => Err(Unsupported::Activation(name.to_owned()).into()),
    }
}
