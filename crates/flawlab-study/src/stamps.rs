//! The size and time of a job's input files. Data sets are too large to hash.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use flawlab_core::ModelSpec;

/// Data may be partitioned into many levels. A limit still ends a loop of links.
const DATA_DEPTH: usize = 16;
/// A model, run or audit shows every change near its top.
const OTHER_DEPTH: usize = 2;

/// One line for each file that a setting's value may name. The study's own folder `out` is left out.
pub(crate) fn stamps(value: &str, is_data: bool, out: &Path) -> Vec<String> {
    let mut to_visit: Vec<(PathBuf, usize)> = match ModelSpec::parse(value) {
        ModelSpec::Program(line) => {
            let words = shlex::split(&line).into_iter().flatten();
            words.map(|word| (word.rsplit('=').next().unwrap_or_default().into(), 0)).collect()
        }
        ModelSpec::File(path) => vec![(path, DATA_DEPTH)],
        _ => vec![(value.into(), if is_data { DATA_DEPTH } else { OTHER_DEPTH })],
    };
    let (out, mut stamps) = (out.canonicalize().ok(), Vec::new());
    while let Some((path, depth)) = to_visit.pop() {
        let Ok(found) = path.metadata() else { continue };
        if found.is_file() {
            let time = found.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            let time = time.unwrap_or_default().as_nanos();
            stamps.push(format!("{} {} {time}", path.display(), found.len()));
        } else if depth > 0 && path.canonicalize().ok() != out {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            to_visit.extend(entries.map(|entry| (entry.path(), depth - 1)));
        }
    }
    stamps.sort();
    stamps
}
