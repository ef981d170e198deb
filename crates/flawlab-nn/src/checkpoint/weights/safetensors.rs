//! Reading the header of a safetensors file, and writing a whole one.

use std::io::Read;
use std::path::Path;

use candle_core::DType;
use flawlab_store::{Durability, write_atomically};
use fs_err::File;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::json;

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

/// Writes `f32` tensors of these names and shapes. `numbers` gives one at a time, by its index,
/// where the library would want them all in memory or would not replace the file atomically.
pub(crate) fn write_safetensors(
    path: &Path,
    shapes: &[(String, Vec<usize>)],
    numbers: impl Fn(usize) -> Vec<f32>,
) -> Result<()> {
    let (mut header, mut end) = (json!({"__metadata__": {"format": "pt"}}), 0);
    for (name, shape) in shapes {
        let start = end;
        end += shape.iter().product::<usize>() * size_of::<f32>();
        header[name] = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, end]});
    }
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    Ok(write_atomically(path, Durability::Synced, |out| {
        out.write_all(&(header.len() as u64).to_le_bytes())?;
        out.write_all(&header)?;
        (0..shapes.len()).try_for_each(|index| {
            let bytes: Vec<_> = numbers(index).into_iter().map(f32::to_le_bytes).collect();
            out.write_all(bytes.as_flattened())
        })
    })?)
}
