//! The size and time of a job's input files. Data sets are too large to hash.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::job::Setting;
use crate::kind::Product;

/// Data may be partitioned into many levels. A limit still ends a loop of links.
const DATA_DEPTH: usize = 16;
/// A model, run or audit shows every change near its top.
const OTHER_DEPTH: usize = 2;

/// Of the files that a flag's value may name, without the study's own folder `out`.
pub(crate) fn stamps(Setting { key, value, .. }: &Setting, out: &Path) -> Vec<String> {
    let mut open = match value.split_once(':') {
        Some(("cmd", line)) => {
            let words = shlex::split(line).into_iter().flatten();
            words.map(|word| (word.rsplit('=').next().unwrap_or_default().into(), 0)).collect()
        }
        Some(("file", path)) => vec![(path.into(), DATA_DEPTH)],
        _ if Product::wanted_by(key) == Some(Product::Data) => vec![(value.into(), DATA_DEPTH)],
        _ => vec![(std::path::PathBuf::from(value), OTHER_DEPTH)],
    };
    let (out, mut stamps) = (out.canonicalize().ok(), Vec::new());
    while let Some((path, depth)) = open.pop() {
        let Ok(found) = path.metadata() else { continue };
        if found.is_file() {
            let time = found.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            let time = time.unwrap_or_default().as_nanos();
            stamps.push(format!("{} {} {time}", path.display(), found.len()));
        } else if depth > 0 && path.canonicalize().ok() != out {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            open.extend(entries.map(|own| (own.path(), depth - 1)));
        }
    }
    stamps.sort();
    stamps
}
