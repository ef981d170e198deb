//! The header of a safetensors file.

use std::io::Read;

use candle_core::DType;
use fs_err::File;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::place::Place;
use crate::error::{Error, Result};

/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;

pub(super) fn places(file: &mut File) -> Result<Vec<(String, Place)>> {
    let (path, size) = (file.path().to_owned(), file.metadata()?.len());
    let mut length = [0; 8];
    file.read_exact(&mut length).map_err(|_| Error::damaged(&path, "it has no header"))?;
    let length = u64::from_le_bytes(length);
    if length > LONGEST_HEADER.min(size.saturating_sub(8)) {
        return Err(Error::damaged(&path, "it does not start with a safetensors header"));
    }
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header)?;
    let header: Metadata =
        serde_json::from_slice(&header).map_err(|cause| Error::damaged(&path, cause))?;
    let data_start = 8 + length;
    let whole = data_start.saturating_add(header.data_len() as u64);
    if whole != size {
        return Err(Error::damaged(&path, format!("it has {size} bytes and should have {whole}")));
    }

    let place = |(name, info): (String, &TensorInfo)| {
        let dtype = match info.dtype {
            Dtype::F32 => Ok(DType::F32),
            Dtype::BF16 => Ok(DType::BF16),
            Dtype::F16 => Ok(DType::F16),
            other => Err(format!("{other:?}")),
        };
        match Place::new(dtype, info.shape.clone(), None, data_start + info.data_offsets.0 as u64) {
            Some(place) => Ok((name, place)),
            None => Err(Error::damaged(&path, format!("{name} is too large"))),
        }
    };
    header.tensors().into_iter().map(place).collect()
}
