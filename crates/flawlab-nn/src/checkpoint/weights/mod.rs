//! Files of weights: where each tensor is at once, and its numbers when they are wanted.

mod pickle;
mod place;
mod pytorch;
mod safetensors;

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use flawlab_core::seed;
use fs_err::File;

use self::place::Place;
pub(crate) use self::safetensors::write_safetensors;
use super::Directory;
use super::directory::check_not_a_pointer;
use crate::error::{Error, Result};
use flawlab_store::{content_hash, is_sha256, stamp};

pub(crate) struct Weights {
    shards: Vec<Shard>,
    /// Each tensor's shard and place.
    places: BTreeMap<String, (usize, Place)>,
}

struct Shard {
    /// With links resolved: the file to replace if it is damaged.
    path: PathBuf,
    stamp: String,
}

impl Weights {
    pub(super) fn open(directory: &Directory, names: &[String]) -> Result<Self> {
        let (mut shards, mut places) = (Vec::new(), BTreeMap::new());
        for name in names {
            let path = fs_err::canonicalize(directory.path(name))?;
            let mut file = File::open(&path)?;
            let mut start = Vec::new();
            (&mut file).take(64).read_to_end(&mut start)?;
            check_not_a_pointer(&path, &start)?;
            file.rewind()?;
            let found = match name.ends_with(".safetensors") {
                true => safetensors::places(&mut file)?,
                false => pytorch::places(&mut file, &start)?,
            };
            places.extend(found.into_iter().map(|(name, place)| (name, (shards.len(), place))));
            shards.push(Shard { path, stamp: stamp(&file.metadata()?) });
        }
        Ok(Self { shards, places })
    }

    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self::open(&Directory::open(path.parent().unwrap_or(path))?, &[name])
    }

    /// In alphabetical order.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.places.keys().map(String::as_str)
    }

    pub(super) fn shape(&self, name: &str) -> Option<&[usize]> {
        self.places.get(name).map(|(_, place)| &*place.shape)
    }

    /// Whether two names stand for one tensor.
    pub(super) fn same(&self, a: &str, b: &str) -> bool {
        self.places.contains_key(a) && self.places.get(a) == self.places.get(b)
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
        let (shard, place) = self.find(name)?;
        if place.repeats_numbers() {
            return Err(Error::damaged(&shard.path, format!("{name} overlaps itself")));
        }
        place.dtype.clone().map_err(|other| {
            Error::Unsupported(format!("{name} is {other}, and flawlab reads F32, BF16 and F16"))
        })
    }

    pub(crate) fn read(&self, name: &str) -> Result<Tensor> {
        let ((shard, place), dtype) = (self.find(name)?, self.dtype(name)?);
        let mut file = File::open(&shard.path)?;
        // Otherwise its answers would be stored as those of the weights that were hashed.
        if stamp(&file.metadata()?) != shard.stamp {
            let path = shard.path.display();
            return Err(Error::Invalid(format!("{path} has changed since the run began")));
        }
        let mut bytes = vec![0; place.extent * dtype.size_in_bytes()];
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(&mut bytes)?;
        let bytes = place.in_row_order(bytes, dtype.size_in_bytes());
        Ok(Tensor::from_raw_buffer(&bytes, dtype, &place.shape, &Device::Cpu)?)
    }

    fn find(&self, name: &str) -> Result<(&Shard, &Place)> {
        let found = self.places.get(name).map(|(shard, place)| (&self.shards[*shard], place));
        found.ok_or_else(|| Error::Invalid(format!("its weights have no {name}")))
    }
}

impl Shard {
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
