//! The two formats of `torch.save`: a zip archive, and the run of pickles from before PyTorch 1.6.
//!
//! In both, a pickle describes each tensor as a view of a storage, whose bytes lie outside it.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use candle_core::DType;
use fs_err::File;
use zip::{CompressionMethod, ZipArchive};

use super::pickle::{Fault, Id, Pickle, Value};
use super::place::Place;
use crate::error::{Error, Result};

/// A thousand tensors take about 150 kB. This bounds the memory that reading a pickle takes.
const LONGEST_PICKLE: u64 = 2 << 20;
const MOST_AXES: usize = 8;
const LEGACY_MAGIC: i128 = 0x1950_a86a_20f9_469c_fc6c;
const NOT_PYTORCH: &str = "it is not a file that PyTorch saved";

/// The bytes of each storage in the file, by its key.
type Storages = HashMap<String, Range<u64>>;

/// `start` is the file's first few bytes.
pub(super) fn places(file: &mut File, start: &[u8]) -> Result<Vec<(String, Place)>> {
    let size = file.metadata()?.len();
    let places = match start {
        [b'P', b'K', ..] => zipped(file, size),
        [0x80, ..] => legacy(file, size),
        _ => Err(NOT_PYTORCH.into()),
    };
    places.map_err(|fault| match fault {
        Fault::Damaged(cause) => Error::damaged(file.path(), cause),
        Fault::Foreign(cause) => Error::Unsupported(format!("{} {cause}", file.path().display())),
    })
}

fn damaged(cause: impl ToString) -> Fault {
    Fault::Damaged(cause.to_string())
}

fn big_endian() -> Fault {
    Fault::Foreign("was saved on a big-endian machine".into())
}

fn head(file: impl Read) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    file.take(LONGEST_PICKLE).read_to_end(&mut bytes).map_err(damaged)?;
    Ok(bytes)
}

fn zipped(file: &mut File, size: u64) -> Result<Vec<(String, Place)>, Fault> {
    let mut archive = ZipArchive::new(BufReader::new(file))
        .map_err(|cause| damaged(format!("it is cut short, or not a whole archive ({cause})")))?;
    let (mut pickle, mut storages) = (None, Storages::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let path = entry.name().map_err(damaged)?.into_owned();
        // Everything is in one folder, whatever its name.
        match path.split_once('/').map_or("", |(_, name)| name) {
            "data.pkl" => pickle = Some(head(entry)?),
            "byteorder" => (head(entry)? == b"little").then_some(()).ok_or_else(big_endian)?,
            name if name.starts_with("data/") => {
                if entry.compression() != CompressionMethod::Stored {
                    return Err(Fault::Foreign("was compressed after PyTorch saved it".into()));
                }
                let start = entry.data_start().ok_or(NOT_PYTORCH)?;
                let end = start.checked_add(entry.size()).filter(|&end| end <= size);
                storages
                    .insert(name["data/".len()..].to_owned(), start..end.ok_or("it is cut short")?);
            }
            _ => {}
        }
    }
    let pickle = pickle.ok_or(NOT_PYTORCH)?;
    placed(views(&Pickle::read(&mut &pickle[..])?)?, &storages)
}

/// Five pickles, the last of which lists the storages. Each follows as a count and its numbers.
fn legacy(file: &mut File, size: u64) -> Result<Vec<(String, Place)>, Fault> {
    let head = head(&mut *file)?;
    let rest = &mut &head[..];
    let magic = Pickle::read(rest)?;
    if magic.integer(magic.root) != Some(LEGACY_MAGIC) {
        return Err(NOT_PYTORCH.into());
    }
    let (_version, system) = (Pickle::read(rest)?, Pickle::read(rest)?);
    if system.entries().any(|(key, id)| key == "little_endian" && system.integer(id) == Some(0)) {
        return Err(big_endian());
    }
    let (state, keys) = (Pickle::read(rest)?, Pickle::read(rest)?);
    let views = views(&state)?;
    let described: HashMap<_, _> =
        views.iter().map(|view| (view.storage.key, view.storage)).collect();

    let (mut at, mut storages) = ((head.len() - rest.len()) as u64, Storages::new());
    for &key in keys.items(keys.root).ok_or(NOT_PYTORCH)? {
        let storage = keys.text(key).and_then(|key| described.get(key));
        let storage = storage.ok_or("it has a storage that belongs to no named tensor")?;
        let bytes = storage.count.saturating_mul(storage.width);
        let (start, end) = (at + 8, (at + 8).saturating_add(bytes));
        if end > size {
            return Err(damaged(format!("it has {size} bytes and should have at least {end}")));
        }
        let mut count = [0; 8];
        file.seek(SeekFrom::Start(at))
            .and_then(|_| file.read_exact(&mut count))
            .map_err(damaged)?;
        if u64::from_le_bytes(count) != storage.count {
            return Err("a storage is not as long as its pickle says".into());
        }
        storages.insert(storage.key.to_owned(), start..end);
        at = end;
    }
    placed(views, &storages)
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
    /// In numbers.
    offset: u64,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

fn views<'a>(state: &Pickle<'a>) -> Result<Vec<View<'a>>, Fault> {
    let mut views = BTreeMap::new();
    for (name, value) in state.entries() {
        if let Value::Tensor(arguments) = *state.get(value) {
            let view = View::read(state, name, arguments);
            views.insert(name, view.ok_or_else(|| damaged(format!("{name:?} is malformed")))?);
        }
    }
    if views.is_empty() {
        return Err(Fault::Foreign("holds something other than a model's named tensors".into()));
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

    /// `None` unless all of it is inside its storage.
    fn place(self, storages: &Storages) -> Option<Place> {
        let Storage { key, kind, width, .. } = self.storage;
        let dtype = match kind {
            "Float" => Ok(DType::F32),
            "Half" => Ok(DType::F16),
            "BFloat16" => Ok(DType::BF16),
            other => Err(other.to_owned()),
        };
        let bytes = storages.get(key)?;
        let start = bytes.start.checked_add(self.offset.checked_mul(width)?)?;
        let place = Place::new(dtype, self.shape, Some(self.strides), start)?;
        let end = start.checked_add((place.extent as u64).checked_mul(width)?)?;
        (end <= bytes.end).then_some(place)
    }
}

fn placed(views: Vec<View<'_>>, storages: &Storages) -> Result<Vec<(String, Place)>, Fault> {
    let place = |view: View<'_>| {
        let name = view.name.to_owned();
        match view.place(storages) {
            Some(place) => Ok((name, place)),
            None => Err(damaged(format!("the numbers of {name:?} are not all in it"))),
        }
    };
    views.into_iter().map(place).collect()
}
