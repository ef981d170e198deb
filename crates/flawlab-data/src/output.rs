//! Writing our own layout, with a record of where it came from.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use flawlab_core::Sample;
use flawlab_store::text::decode_unicode;
use flawlab_store::{
    Durability, SizeLimit, StoreError, hex, read_bounded, read_manifest, sha256_of_file,
    write_atomically, write_manifest,
};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::DataError;
use crate::summary::Summary;

pub(crate) const SIDECAR_SUFFIX: &str = ".provenance.json";
const SIDECAR_FORMAT: u32 = 1;

/// Where written samples came from. A source's own record is part of its summary.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Provenance {
    pub sources: Vec<Summary>,
    /// What was done after reading, in order.
    pub steps: Vec<String>,
    /// What became of each advisory, if the samples were mined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advisories: Option<Value>,
}

/// The rows that a file already has, which stay as they are when more are added.
#[derive(Debug, Default)]
pub struct EarlierRows {
    text: String,
    pub samples: Vec<Sample>,
}

impl EarlierRows {
    /// Reads a file of mined pairs. One that does not exist has no rows.
    pub fn of_mined(path: &Path) -> Result<Self, DataError> {
        if !path.exists() || is_stream(path) {
            return Ok(Self::default());
        }
        let bytes = read_bounded(path, SizeLimit::BULK)?;
        let mut unpacked = Vec::new();
        match compressor(path)? {
            Compressor::None => (&*bytes).read_to_end(&mut unpacked).map(drop),
            Compressor::Gzip => MultiGzDecoder::new(&*bytes).read_to_end(&mut unpacked).map(drop),
            Compressor::Zstd => zstd::stream::copy_decode(&*bytes, &mut unpacked),
        }
        .map_err(StoreError::reading(path))?;
        let not_mined = || DataError::NotMined { path: path.to_owned() };
        let text = decode_unicode(&unpacked).map_err(|_| not_mined())?;
        let rows = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
        let sample = |row: &&str| {
            serde_json::from_str(row).ok().filter(|it: &Sample| it.label_rule.is_some())
        };
        let samples = rows.iter().map(sample).collect::<Option<_>>().ok_or_else(not_mined)?;
        Ok(Self { text: rows.iter().flat_map(|row| [row, "\n"]).collect(), samples })
    }
}

/// The content of `PATH.provenance.json`.
#[derive(Serialize)]
struct Sidecar<'a> {
    format: u32,
    flawlab: &'static str,
    /// The hash of the file that this describes, so that a later edit shows.
    sha256: String,
    samples: usize,
    fingerprint: String,
    #[serde(flatten)]
    provenance: &'a Provenance,
}

/// One line of the written file.
#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    sample: &'a Sample,
    /// An empty list keeps a reader from deriving lines that the sample did not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<[u32; 0]>,
}

enum Compressor {
    None,
    Gzip,
    Zstd,
}

/// Fails if [`write()`] would refuse the ending of `path`, so that no work is done in vain.
pub fn check_ending(path: &Path) -> Result<(), DataError> {
    compressor(path).map(drop)
}

fn compressor(path: &Path) -> Result<Compressor, DataError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (plain, compressor) = match name.rsplit_once('.') {
        Some((plain, "gz")) => (plain, Compressor::Gzip),
        Some((plain, "zst" | "zstd")) => (plain, Compressor::Zstd),
        _ => (name.as_str(), Compressor::None),
    };
    // A version's number, as in `set-1.2`, is no ending.
    match plain.rsplit_once('.') {
        Some((_, ending))
            if !["jsonl", "ndjson"].contains(&ending) && ending.parse::<u64>().is_err() =>
        {
            Err(DataError::OutputEnding { path: path.to_owned() })
        }
        _ => Ok(compressor),
    }
}

/// Writes JSON Lines, compressed if `path` ends in `.gz` or `.zst`, and `PATH.provenance.json`.
pub fn write(path: &Path, samples: &[Sample], provenance: &Provenance) -> Result<(), DataError> {
    write_after(path, &EarlierRows::default(), samples, provenance)
}

/// Does the same, below the rows that the file had.
pub(crate) fn write_after(
    path: &Path,
    earlier: &EarlierRows,
    samples: &[Sample],
    provenance: &Provenance,
) -> Result<(), DataError> {
    let compressor = compressor(path)?;
    let all = || earlier.samples.iter().chain(samples);
    let write_lines = |out: &mut dyn Write, samples| {
        out.write_all(earlier.text.as_bytes())?;
        write_lines(out, samples)
    };
    let mut ids = HashSet::new();
    if let Some(repeated) = all().find(|sample| !ids.insert(&sample.id)) {
        return Err(DataError::IdClash(repeated.id.clone()));
    }

    write_atomically(path, Durability::Synced, |out| match compressor {
        Compressor::None => write_lines(out, samples),
        Compressor::Gzip => {
            let mut encoder = GzEncoder::new(out, Compression::default());
            write_lines(&mut encoder, samples).and_then(|()| encoder.try_finish())
        }
        Compressor::Zstd => {
            let mut encoder = zstd::Encoder::new(out, 0)?;
            encoder.include_checksum(true)?;
            write_lines(&mut encoder, samples).and_then(|()| encoder.do_finish())
        }
    })?;
    tracing::info!("wrote {} samples to {}", samples.len(), path.display());
    if is_stream(path) {
        return Ok(());
    }
    let sidecar = Sidecar {
        format: SIDECAR_FORMAT,
        flawlab: env!("CARGO_PKG_VERSION"),
        sha256: sha256_of_file(path)?,
        samples: all().count(),
        fingerprint: fingerprint(all()),
        provenance,
    };
    Ok(write_manifest(&sidecar_path(path), &sidecar)?)
}

/// Whether `path` is a pipe or a device, beside which no other file can stand. `/dev/stdout` is one
/// even when it leads to a file.
pub fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name))
        || (path.exists() && !path.is_file())
}

/// Removes what [`write()`] wrote at `path`. A file that it did not write, or that has been edited
/// since, stays.
pub fn remove(path: &Path) -> Result<(), DataError> {
    if path.is_file() && read_sidecar(path, &sha256_of_file(path)?, &mut Vec::new()).is_some() {
        for file in [path, &sidecar_path(path)] {
            std::fs::remove_file(file).map_err(StoreError::writing(file))?;
        }
    }
    Ok(())
}

fn write_lines(out: &mut dyn Write, samples: &[Sample]) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    for sample in samples {
        let has_fix = sample.fixed.is_some() || sample.pair.is_some();
        let lines =
            (has_fix && sample.label != Some(false) && sample.lines.is_empty()).then_some([]);
        serde_json::to_writer(&mut out, &Line { sample, lines })?;
        out.write_all(b"\n")?;
    }
    out.flush()
}

fn sidecar_path(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(SIDECAR_SUFFIX);
    name.into()
}

/// Returns the provenance beside a file, if there is any and it is still about that file.
pub(crate) fn read_sidecar(path: &Path, sha256: &str, warnings: &mut Vec<String>) -> Option<Value> {
    let sidecar = sidecar_path(path);
    match read_manifest::<Value>(&sidecar, SIDECAR_FORMAT) {
        Ok(None) => {}
        Ok(Some(record)) if record["sha256"] == sha256 => return Some(record),
        Ok(Some(_)) => warnings.push(format!(
            "{} has changed since {} was written, so that record is ignored",
            path.display(),
            sidecar.display()
        )),
        Err(error) => warnings.push(error.to_string()),
    }
    None
}

/// Returns a SHA-256 of what the samples say, in order. How they were saved does not change it, and
/// neither do the other columns that were read with them.
pub fn fingerprint<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> String {
    let mut hasher = Sha256::new();
    for sample in samples {
        let mut sample = Cow::Borrowed(sample);
        if !sample.columns.is_empty() {
            sample.to_mut().columns.clear();
        }
        // A sample is strings and numbers, which always serialise.
        hasher.update(serde_json::to_vec(&sample).unwrap_or_default());
    }
    hex(&hasher.finalize())
}
