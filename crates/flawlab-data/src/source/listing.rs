//! Which files of a folder, an archive or a repository are read.

use crate::output::SIDECAR_SUFFIX;
use crate::text::{base_name, first_few};
use crate::value::names::split_in_path;

pub const DATA_ENDINGS: [&str; 13] = [
    "csv", "tsv", "json", "jsonl", "ndjson", "parquet", "pq", "db", "sqlite", "sqlite3", "xlsx",
    "xlsm", "zip",
];
/// These end documents, pictures, scripts and settings, which lie beside data and hold none.
const NOT_DATA_ENDINGS: &str =
    "md rst pdf bib cff tex png jpg jpeg gif svg py pyc ipynb sh toml cfg ini lock log md5 sha256";
const NOT_DATA_NAMES: [&str; 8] =
    ["readme", "license", "licence", "copying", "notice", "changelog", "requirements", "makefile"];

/// Whether a part of the path is hidden. So is the file with which Excel locks an open workbook.
pub fn is_hidden(name: &str) -> bool {
    let is_hidden =
        |part: &str| part.starts_with('.') || part.starts_with("~$") || part == "__MACOSX";
    name.split('/').any(|part| part != "." && is_hidden(part))
}

/// Returns a name without the endings of its format and its compression.
pub fn without_ending(name: &str) -> &str {
    let strip = |name, endings: &[&str]| match str::rsplit_once(name, '.') {
        Some((stem, ending)) if endings.iter().any(|known| ending.eq_ignore_ascii_case(known)) => {
            stem
        }
        _ => name,
    };
    strip(strip(name, &["gz", "zst", "zstd"]), &DATA_ENDINGS)
}

pub fn is_data_file(name: &str) -> bool {
    let first_ending = name[without_ending(name).len()..].split('.').nth(1).unwrap_or_default();
    DATA_ENDINGS.contains(&first_ending.to_lowercase().as_str())
        && !is_hidden(name)
        && !name.ends_with(SIDECAR_SUFFIX)
}

/// Keeps the data files, and says which of the others could hold data too.
pub fn keep_data_files<T>(files: &mut Vec<T>, name: impl Fn(&T) -> &str) -> Option<String> {
    let could_hold_data = |name: &String| {
        let base = base_name(name).to_lowercase();
        let ending = base.rsplit_once('.').map_or("", |(_, ending)| ending);
        !is_hidden(name)
            && !name.ends_with(SIDECAR_SUFFIX)
            && !NOT_DATA_ENDINGS.split(' ').any(|known| known == ending)
            && !NOT_DATA_NAMES.iter().any(|known| base.starts_with(known))
    };
    let others = files.extract_if(.., |file| !is_data_file(name(file)));
    let mut names: Vec<_> =
        others.map(|file| name(&file).to_owned()).filter(could_hold_data).collect();
    // Only a few are named, and a missing split matters most.
    names.sort_by_key(|name| split_in_path(base_name(name)).is_none());
    (!names.is_empty()).then(|| {
        format!(
            "{}: only files that end in {} are read. Rename or convert any that holds data",
            first_few(&names, names.len() as u64),
            DATA_ENDINGS.join(", ")
        )
    })
}
