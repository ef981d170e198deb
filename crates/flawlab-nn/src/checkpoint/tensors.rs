//! Safetensors files: their headers at once, and one tensor at a time when it is wanted.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use flawlab_core::seed;
use fs_err::File;
use safetensors::tensor::{Metadata, TensorInfo};

use super::Folder;
use super::hash::{content_hash, is_sha256, stamp};
use crate::Dtype;
use crate::error::{Error, Result};

/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;

pub(crate) struct Tensors {
    shards: Vec<Shard>,
    /// Each tensor's shard and place.
    places: HashMap<String, (usize, TensorInfo)>,
}

struct Shard {
    /// With links resolved: the file to replace if it is damaged.
    path: PathBuf,
    stamp: String,
    data_start: u64,
}

impl Tensors {
    pub(crate) fn open(folder: &Folder) -> Result<Self> {
        let (mut shards, mut places) = (Vec::new(), HashMap::new());
        for name in folder.weight_files()? {
            let (shard, header) = Shard::open(fs_err::canonicalize(folder.files.path(&name))?)?;
            for (name, info) in header.tensors() {
                places.insert(name, (shards.len(), info.clone()));
            }
            shards.push(shard);
        }
        Ok(Self { shards, places })
    }

    pub(crate) fn shape(&self, name: &str) -> Option<&[usize]> {
        self.places.get(name).map(|(_, info)| &*info.shape)
    }

    /// Whether two names stand for one tensor.
    pub(crate) fn same(&self, a: &str, b: &str) -> bool {
        let place = |name| self.places.get(name).map(|(shard, info)| (shard, info.data_offsets));
        self.has(a) && place(a) == place(b)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.places.contains_key(name)
    }

    pub(crate) fn check_none_start_with(&self, prefix: &str) -> Result<()> {
        let extra = self.places.keys().filter(|name| name.starts_with(prefix)).min();
        extra.map_or(Ok(()), |name| Err(misfit(format!("{name} has no place"))))
    }

    /// One hash of all the files.
    pub(crate) fn hash(&self, cache: &Path) -> Result<String> {
        let hashes = self.shards.iter().map(|shard| shard.hash(cache));
        Ok(match &hashes.collect::<Result<Vec<_>>>()?[..] {
            [only] => only.clone(),
            several => seed::hash(several.iter().map(String::as_str)),
        })
    }

    /// Checks that a tensor is there, and returns the bytes that it takes once read.
    pub(crate) fn size(&self, name: &str, shape: &[usize], dtype: Dtype) -> Result<u64> {
        let (_, _, stored) = self.find(name, shape)?;
        let numbers: usize = shape.iter().product();
        Ok((numbers * kept_as(stored, shape, dtype).size_in_bytes()) as u64)
    }

    pub(crate) fn read(&self, name: &str, shape: &[usize], dtype: Dtype) -> Result<Tensor> {
        let (shard, info, stored) = self.find(name, shape)?;
        let mut file = File::open(&shard.path)?;
        // Otherwise its answers would be stored as those of the weights that were hashed.
        if stamp(&file.metadata()?) != shard.stamp {
            let path = shard.path.display();
            return Err(Error::Invalid(format!("{path} has changed since the run began")));
        }
        let (start, end) = info.data_offsets;
        let mut bytes = vec![0; end - start];
        file.seek(SeekFrom::Start(shard.data_start + start as u64))?;
        file.read_exact(&mut bytes)?;
        let tensor = Tensor::from_raw_buffer(&bytes, stored, shape, &Device::Cpu)?;
        drop(bytes);
        Ok(tensor.to_dtype(kept_as(stored, shape, dtype))?)
    }

    fn find(&self, name: &str, shape: &[usize]) -> Result<(&Shard, &TensorInfo, DType)> {
        let (shard, info) = self.places.get(name).ok_or_else(|| misfit(format!("no {name}")))?;
        let stored = match info.dtype {
            safetensors::Dtype::F32 => DType::F32,
            safetensors::Dtype::BF16 => DType::BF16,
            safetensors::Dtype::F16 => DType::F16,
            other => {
                let cause = format!("{name} is {other:?}, and flawlab reads F32, BF16 and F16");
                return Err(Error::Unsupported(cause));
            }
        };
        if info.shape != shape {
            return Err(misfit(format!("{name} is {:?} and should be {shape:?}", info.shape)));
        }
        Ok((&self.shards[*shard], info, stored))
    }
}

fn misfit(cause: String) -> Error {
    Error::Invalid(format!("its weights do not fit config.json: {cause}"))
}

/// Norms and biases are small, and never rounded.
fn kept_as(stored: DType, shape: &[usize], dtype: Dtype) -> DType {
    match dtype {
        Dtype::Bf16 if shape.len() > 1 => DType::BF16,
        Dtype::F16 if shape.len() > 1 => DType::F16,
        _ => stored,
    }
}

impl Shard {
    fn open(path: PathBuf) -> Result<(Self, Metadata)> {
        let mut file = File::open(&path)?;
        let found = file.metadata()?;
        let mut start = [0; 8];
        file.read_exact(&mut start).map_err(|_| Error::damaged(&path, "it has no header"))?;
        if &start == b"version " {
            let path = path.display();
            return Err(Error::Invalid(format!("{path} is a Git LFS pointer: run `git lfs pull`")));
        }
        let length = u64::from_le_bytes(start);
        if length > LONGEST_HEADER.min(found.len().saturating_sub(8)) {
            return Err(Error::damaged(&path, "it does not start with a safetensors header"));
        }
        let mut header = vec![0; length as usize];
        file.read_exact(&mut header)?;
        let header: Metadata =
            serde_json::from_slice(&header).map_err(|cause| Error::damaged(&path, cause))?;
        let data_start = 8 + length;
        let whole = data_start.saturating_add(header.data_len() as u64);
        if whole != found.len() {
            let cause = format!("it has {} bytes and should have {whole}", found.len());
            return Err(Error::damaged(&path, cause));
        }
        Ok((Self { path, stamp: stamp(&found), data_start }, header))
    }

    /// The hub's cache names a large file by its hash, which shows whether it is still whole.
    fn hash(&self, cache: &Path) -> Result<String> {
        let hash = content_hash(&self.path, cache)?;
        let in_hub_cache = self.path.parent().is_some_and(|folder| folder.ends_with("blobs"));
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        if in_hub_cache && is_sha256(&name) && name != hash {
            return Err(Error::damaged(&self.path, "its hash is not the one that the hub gave"));
        }
        Ok(hash)
    }
}
