//! Safetensors files, read and written one tensor at a time. The library would hold a whole file in
//! memory, and would not replace it atomically.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flawlab_store::{Durability, StoreError, write_atomically};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde_json::json;

/// The format's own limit on the length of a header.
const LONGEST_HEADER: u64 = 100_000_000;

/// The header of a safetensors file, checked against the file's size.
pub struct Header {
    /// The type, the shape and the offsets of each tensor.
    pub tensors: Metadata,
    /// The byte of the file from which the offsets count.
    pub data_start: u64,
}

/// An open safetensors file of `f32` tensors.
pub struct TensorFile {
    path: PathBuf,
    file: File,
    header: Header,
}

fn damaged(path: &Path, cause: impl ToString) -> StoreError {
    StoreError::damaged(path, cause.to_string())
}

impl Header {
    /// Reads the header from the start of `file`, which was opened at `path`.
    pub fn read(mut file: &File, path: &Path) -> Result<Self, StoreError> {
        let size = file.metadata().map_err(StoreError::reading(path))?.len();
        let mut length = [0; 8];
        file.read_exact(&mut length).map_err(|_| damaged(path, "it has no header"))?;
        let length = u64::from_le_bytes(length);
        if length > LONGEST_HEADER.min(size.saturating_sub(8)) {
            return Err(damaged(path, "it does not start with a safetensors header"));
        }
        let mut json = vec![0; length as usize];
        file.read_exact(&mut json).map_err(StoreError::reading(path))?;
        let tensors: Metadata =
            serde_json::from_slice(&json).map_err(|cause| damaged(path, cause))?;
        let data_start = 8 + length;
        let expected = data_start.saturating_add(tensors.data_len() as u64);
        if expected != size {
            return Err(damaged(path, format!("it has {size} bytes and should have {expected}")));
        }
        Ok(Self { tensors, data_start })
    }
}

impl TensorFile {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let file = File::open(path).map_err(StoreError::reading(path))?;
        let header = Header::read(&file, path)?;
        Ok(Self { path: path.to_owned(), file, header })
    }

    /// Reads the numbers of a tensor, which must have this `shape`.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, StoreError> {
        let Some(info) = self.header.tensors.info(name) else {
            return Err(damaged(&self.path, format!("it has no {name}")));
        };
        if info.dtype != Dtype::F32 || info.shape != shape {
            let cause = format!("{name} should be f32 numbers of the shape {shape:?}");
            return Err(damaged(&self.path, cause));
        }
        let (start, end) = info.data_offsets;
        let mut bytes = vec![0; end - start];
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.header.data_start + start as u64))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(StoreError::reading(&self.path))?;
        let (numbers, _) = bytes.as_chunks();
        Ok(numbers.iter().copied().map(f32::from_le_bytes).collect())
    }
}

/// Writes `f32` tensors of these names and shapes. `numbers_of` gives one tensor at a time, by its
/// index in `shapes`.
pub fn write_tensors(
    path: &Path,
    shapes: &[(String, Vec<usize>)],
    numbers_of: impl Fn(usize) -> Vec<f32>,
) -> Result<(), StoreError> {
    let mut header = json!({"__metadata__": {"format": "pt"}});
    let mut end = 0;
    for (name, shape) in shapes {
        let start = end;
        end += shape.iter().product::<usize>() * size_of::<f32>();
        header[name] = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, end]});
    }
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    write_atomically(path, Durability::Synced, |out| {
        out.write_all(&(header.len() as u64).to_le_bytes())?;
        out.write_all(&header)?;
        for index in 0..shapes.len() {
            let bytes: Vec<_> = numbers_of(index).into_iter().map(f32::to_le_bytes).collect();
            out.write_all(bytes.as_flattened())?;
        }
        Ok(())
    })
}
