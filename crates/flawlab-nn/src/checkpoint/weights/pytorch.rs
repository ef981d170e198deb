//! The two formats of `torch.save`: a zip archive, and the run of pickles from before PyTorch 1.6.
//!
//! In both, a pickle describes each tensor as a view of a storage, whose bytes lie outside it.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use candle_core::DType;
use fs_err::File;
use zip::{CompressionMethod, ZipArchive};

use super::error::TorchFileError;
use super::location::{StoredDtype, TensorLocation};
use super::pickle::{Id, Pickle, Value};
use crate::error::{Error, Result, Unsupported};

/// A thousand tensors take about 150 kB. This bounds the memory that reading a pickle takes.
const LONGEST_PICKLE: u64 = 2 << 20;
const MOST_AXES: usize = 8;
const LEGACY_MAGIC: i128 = 0x1950_a86a_20f9_469c_fc6c;

/// The bytes of each storage in the file, by its key.
type Storages = HashMap<String, Range<u64>>;

/// Finds each tensor in the file. `start` is the file's first few bytes.
pub(super) fn locations(file: &mut File, start: &[u8]) -> Result<Vec<(String, TensorLocation)>> {
    let size = file.metadata()?.len();
    let locations = match start {
        [b'P', b'K', ..] => zipped(file, size),
        [0x80, ..] => legacy(file, size),
        _ => Err(TorchFileError::NotPytorch),
    };
    locations.map_err(|cause| {
        if cause.is_unsupported() {
            Unsupported::PytorchFile { path: file.path().to_owned(), source: cause.into() }.into()
        } else {
            Error::damaged(file.path(), cause)
        }
    })
}

fn head(file: impl Read) -> Result<Vec<u8>, TorchFileError> {
    let mut bytes = Vec::new();
    file.take(LONGEST_PICKLE).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn zipped(file: &mut File, size: u64) -> Result<Vec<(String, TensorLocation)>, TorchFileError> {
    let mut archive =
        ZipArchive::new(BufReader::new(file)).map_err(TorchFileError::BrokenArchive)?;
    let (mut pickle, mut storages) = (None, Storages::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let path = entry.name()?.into_owned();
        // Everything is in one folder, whatever its name.
        match path.split_once('/').map_or("", |(_, name)| name) {
            "data.pkl" => pickle = Some(head(entry)?),
            "byteorder" => {
                let order = head(entry)?;
                if order != b"little" {
                    return Err(TorchFileError::BigEndian);
                }
            }
            name if name.starts_with("data/") => {
                if entry.compression() != CompressionMethod::Stored {
                    return Err(TorchFileError::Compressed);
                }
                let start = entry.data_start().ok_or(TorchFileError::NotPytorch)?;
                let end = start.checked_add(entry.size()).filter(|&end| end <= size);
                storages.insert(
                    name["data/".len()..].to_owned(),
                    start..end.ok_or(TorchFileError::CutShort)?,
                );
            }
            _ => {}
        }
    }
    let pickle = pickle.ok_or(TorchFileError::NotPytorch)?;
    locate_views(views(&Pickle::read(&mut &pickle[..])?)?, &storages)
}

/// Reads the old format. It has five pickles, the last of which lists the storages, and then each
/// storage as a count and its numbers.
fn legacy(file: &mut File, size: u64) -> Result<Vec<(String, TensorLocation)>, TorchFileError> {
    let head = head(&mut *file)?;
    let rest = &mut &head[..];
    let magic = Pickle::read(rest)?;
    if magic.integer(magic.root) != Some(LEGACY_MAGIC) {
        return Err(TorchFileError::NotPytorch);
    }
    let (_version, system) = (Pickle::read(rest)?, Pickle::read(rest)?);
    if system.entries().any(|(key, id)| key == "little_endian" && system.integer(id) == Some(0)) {
        return Err(TorchFileError::BigEndian);
    }
    let (state, keys) = (Pickle::read(rest)?, Pickle::read(rest)?);
    let views = views(&state)?;
    let described: HashMap<_, _> =
        views.iter().map(|view| (view.storage.key, view.storage)).collect();

    let mut at = (head.len() - rest.len()) as u64;
    let mut storages = Storages::new();
    for &key in keys.items(keys.root).ok_or(TorchFileError::NotPytorch)? {
        let storage = keys.text(key).and_then(|key| described.get(key));
        let storage = storage.ok_or(TorchFileError::OrphanStorage)?;
        let bytes = storage.count.saturating_mul(storage.width);
        let (start, end) = (at + 8, (at + 8).saturating_add(bytes));
        if end > size {
            return Err(TorchFileError::TooShort { size, needed: end });
        }
        let mut count = [0; 8];
        file.seek(SeekFrom::Start(at))?;
        file.read_exact(&mut count)?;
        if u64::from_le_bytes(count) != storage.count {
            return Err(TorchFileError::StorageLength);
        }
        storages.insert(storage.key.to_owned(), start..end);
        at = end;
    }
    locate_views(views, &storages)
}

#[derive(Clone, Copy)]
struct Storage<'a> {
    key: &'a str,
    kind: &'static str,
    /// The bytes of one number.
    width: u64,
    count: u64,
}

struct View<'a> {
    name: &'a str,
    storage: Storage<'a>,
    /// Where it starts in its storage, counted in numbers.
    offset: u64,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

fn views<'a>(state: &Pickle<'a>) -> Result<Vec<View<'a>>, TorchFileError> {
    let mut views = BTreeMap::new();
    for (name, value) in state.entries() {
        if let Value::Tensor(arguments) = *state.get(value) {
            let view = View::read(state, name, arguments);
            views.insert(
                name,
                view.ok_or_else(|| TorchFileError::MalformedTensor(name.to_owned()))?,
            );
        }
    }
    if views.is_empty() {
        return Err(TorchFileError::NoStateDict);
    }
    Ok(views.into_values().collect())
}

impl<'a> View<'a> {
    fn read(state: &Pickle<'a>, name: &'a str, arguments: Id) -> Option<Self> {
        let &[storage, offset, shape, strides, ..] = state.items(arguments)? else { return None };
        let Value::Persistent(storage) = *state.get(storage) else { return None };
        let &[_, kind, key, _device, count, ref window @ ..] = state.items(storage)? else {
            return None;
        };
        let Value::StorageType(kind, width) = *state.get(kind) else { return None };
        // Very old storages can be windows on others: a key, an offset and a count.
        let shift = match window.first().and_then(|&window| state.items(window)) {
            Some(window) => state.integer(*window.get(1)?)?,
            None => 0,
        };
        let sizes = |id| {
            let sizes = state.items(id).filter(|sizes| sizes.len() <= MOST_AXES)?;
            sizes.iter().map(|&size| state.integer(size)).collect::<Option<_>>()
        };
        Some(Self {
            name,
            storage: Storage { key: state.text(key)?, kind, width, count: state.integer(count)? },
            offset: state.integer::<u64>(offset)?.checked_add(shift)?,
            shape: sizes(shape)?,
            strides: sizes(strides)?,
        })
    }

    /// Returns `None` unless all of the view is inside its storage.
    fn location(self, storages: &Storages) -> Option<TensorLocation> {
        let Storage { key, kind, width, .. } = self.storage;
        let dtype = match kind {
            "Float" => StoredDtype::Readable(DType::F32),
            "Half" => StoredDtype::Readable(DType::F16),
            "BFloat16" => StoredDtype::Readable(DType::BF16),
            other => StoredDtype::Other(other.to_owned()),
        };
        let bytes = storages.get(key)?;
        let start = bytes.start.checked_add(self.offset.checked_mul(width)?)?;
        let location = TensorLocation::new(dtype, self.shape, Some(self.strides), start)?;
        let end = start.checked_add((location.extent as u64).checked_mul(width)?)?;
        (end <= bytes.end).then_some(location)
    }
}

fn locate_views(
    views: Vec<View<'_>>,
    storages: &Storages,
) -> Result<Vec<(String, TensorLocation)>, TorchFileError> {
    let location = |view: View<'_>| {
        let name = view.name.to_owned();
        match view.location(storages) {
            Some(location) => Ok((name, location)),
            None => Err(TorchFileError::TensorOutsideStorage(name)),
        }
    };
    views.into_iter().map(location).collect()
}
