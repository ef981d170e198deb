//! Where the tensors of a safetensors file are.

use candle_core::DType;
use flawlab_optim::Header;
use flawlab_store::StoreError;
use fs_err::File;
use safetensors::Dtype;
use safetensors::tensor::TensorInfo;

use super::location::{StoredDtype, TensorLocation};
use crate::error::{Error, Result};

pub(super) fn locations(file: &File) -> Result<Vec<(String, TensorLocation)>> {
    let path = file.path();
    let Header { tensors, data_start } =
        Header::read(file.file(), path).map_err(|error| match error {
            StoreError::Damaged { cause, .. } => Error::damaged(path, cause),
            other => other.into(),
        })?;
    let location = |(name, info): (String, &TensorInfo)| {
        let dtype = match info.dtype {
            Dtype::F32 => StoredDtype::Readable(DType::F32),
            Dtype::BF16 => StoredDtype::Readable(DType::BF16),
            Dtype::F16 => StoredDtype::Readable(DType::F16),
            other => StoredDtype::Other(format!("{other:?}")),
        };
        let (offset, _) = info.data_offsets;
        match TensorLocation::new(dtype, info.shape.clone(), None, data_start + offset as u64) {
            Some(location) => Ok((name, location)),
            None => Err(Error::damaged(path, format!("{name} is too large"))),
        }
    };
    tensors.tensors().into_iter().map(location).collect()
}
