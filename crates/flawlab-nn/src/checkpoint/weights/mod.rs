//! Files of weights. Opening one finds where each tensor is, and its numbers are read on demand.

mod error;
mod location;
mod pickle;
mod pytorch;
mod safetensors;

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use flawlab_core::seed;
use flawlab_store::{content_hash, is_sha256, stamp};
use fs_err::File;

use self::location::{StoredDtype, TensorLocation};

use super::Directory;
use super::directory::check_not_a_pointer;
use crate::error::{CheckpointError, Error, Result, Unsupported};

/// The tensors of one or more shards.
pub(crate) struct Weights {
    shards: Vec<Shard>,
    /// The index of each tensor's shard, and its location there.
    locations: BTreeMap<String, (usize, TensorLocation)>,
}

struct Shard {
    /// The path with links resolved, which is the file to replace if it is damaged.
    path: PathBuf,
    /// What the file's metadata was on opening, to notice a change.
    stamp: String,
}

impl Weights {
    pub(super) fn open(directory: &Directory, names: &[String]) -> Result<Self> {
        let (mut shards, mut locations) = (Vec::new(), BTreeMap::new());
        for name in names {
            let path = fs_err::canonicalize(directory.path(name))?;
            let mut file = File::open(&path)?;
            let mut start = Vec::new();
            (&mut file).take(64).read_to_end(&mut start)?;
            check_not_a_pointer(&path, &start)?;
            file.rewind()?;
            let found = if name.ends_with(".safetensors") {
                safetensors::locations(&file)?
            } else {
                pytorch::locations(&mut file, &start)?
            };
            locations
                .extend(found.into_iter().map(|(name, location)| (name, (shards.len(), location))));
            shards.push(Shard { path, stamp: stamp(&file.metadata()?) });
        }
        Ok(Self { shards, locations })
    }

    /// The names of the tensors, in alphabetical order.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.locations.keys().map(String::as_str)
    }

    pub(super) fn shape(&self, name: &str) -> Option<&[usize]> {
        self.locations.get(name).map(|(_, location)| &*location.shape)
    }

    /// Whether two names stand for one tensor.
    pub(super) fn same(&self, a: &str, b: &str) -> bool {
        self.locations.contains_key(a) && self.locations.get(a) == self.locations.get(b)
    }

    /// One hash of all the files.
    pub(super) fn hash(&self, cache: &Path) -> Result<String> {
        let hashes = self.shards.iter().map(|shard| shard.hash(cache));
        Ok(match &hashes.collect::<Result<Vec<_>>>()?[..] {
            [only] => only.clone(),
            several => seed::hash(several.iter().map(String::as_str)),
        })
    }

    /// The type of a tensor's numbers, if it can be read.
    pub(super) fn dtype(&self, name: &str) -> Result<DType> {
        let (shard, location) = self.find(name)?;
        if location.repeats_numbers() {
            return Err(Error::damaged(&shard.path, format!("{name} overlaps itself")));
        }
        match &location.dtype {
            StoredDtype::Readable(dtype) => Ok(*dtype),
            StoredDtype::Other(dtype) => {
                Err(Unsupported::TensorDtype { tensor: name.to_owned(), dtype: dtype.clone() }
                    .into())
            }
        }
    }

    pub(crate) fn read(&self, name: &str) -> Result<Tensor> {
        let (shard, location) = self.find(name)?;
        let dtype = self.dtype(name)?;
        let mut file = File::open(&shard.path)?;
        shard.check_is(&file)?;
        let mut bytes = vec![0; location.extent * dtype.size_in_bytes()];
        file.seek(SeekFrom::Start(location.start))?;
        file.read_exact(&mut bytes)?;
        let bytes = location.in_row_order(bytes, dtype.size_in_bytes());
        Ok(Tensor::from_raw_buffer(&bytes, dtype, &location.shape, &Device::Cpu)?)
    }

    pub(super) fn check_unchanged(&self) -> Result<()> {
        self.shards.iter().try_for_each(|shard| shard.check_is(&File::open(&shard.path)?))
    }

    fn find(&self, name: &str) -> Result<(&Shard, &TensorLocation)> {
        let found =
            self.locations.get(name).map(|(shard, location)| (&self.shards[*shard], location));
        found.ok_or_else(|| CheckpointError::NoTensor { tensor: name.to_owned() }.into())
    }
}

impl Shard {
    /// The answers of a file that has changed would be stored as those of the weights that were hashed.
    fn check_is(&self, file: &File) -> Result<()> {
        if stamp(&file.metadata()?) != self.stamp {
            return Err(CheckpointError::Changed { path: self.path.clone() }.into());
        }
        Ok(())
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
