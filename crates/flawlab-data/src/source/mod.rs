//! From what a user typed to the files that it means.

mod forms;
mod hub;
mod input;
mod listing;
mod magic;
mod origin;
mod stream;

use std::fs;
use std::path::{Path, PathBuf};

pub use forms::two_forms;
pub use input::{Content, Input};
use listing::{DATA_ENDINGS, is_hidden, keep_data_files};

use crate::error::{DataError, Fault};
use crate::layout::PRIMEVUL_PAIRED;
use crate::{Limits, Provenance, ReadOptions};

/// The name of the built-in data set.
pub const STARTER: &str = "starter";

/// What the `datasets` library saves beside its Arrow files.
const BESIDE_ARROW: [&str; 3] = ["dataset_dict.json", "dataset_info.json", "state.json"];

/// The files of one data set, in the order of their names.
pub struct Source {
    pub inputs: Vec<Input>,
    /// Whether we chose the files, from a folder, an archive or a repository.
    pub is_collection: bool,
    pub warnings: Vec<String>,
    /// The files that are not read, each with the reason.
    pub left_out: Vec<String>,
    /// Holds the files of a built-in set while they are read.
    _scratch: Option<tempfile::TempDir>,
}

pub fn open(source: &str, options: &ReadOptions) -> Result<Source, DataError> {
    let path = Path::new(source);
    let (mut warnings, mut left_out, mut scratch) = (Vec::new(), Vec::new(), None);
    let wants_pairs =
        options.layout.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(PRIMEVUL_PAIRED));
    let (files, is_collection) = if path.is_dir() {
        let mut files = Vec::new();
        walk(path, "", &mut Vec::new(), &mut files).map_err(|fault| fault.in_file(source))?;
        left_out.extend(keep_data_files(&mut files, |(name, _)| name));
        if files.iter().all(|(name, _)| BESIDE_ARROW.contains(&base_name(name)))
            && !files.is_empty()
        {
            return Err(Fault::Unreadable(magic::ARROW.into()).in_file(source));
        }
        (files, true)
    } else if path.exists() {
        (vec![(base_name(source).to_owned(), path.to_owned())], false)
    } else if source == STARTER {
        let folder = tempfile::tempdir().map_err(|cause| Fault::from(cause).in_file(source))?;
        let file = scratch.insert(folder).path().join("starter.jsonl");
        crate::write(&file, &crate::starter(), &Provenance::default())?;
        warnings.push("the starter set is model-labelled".into());
        (vec![(STARTER.to_owned(), file)], false)
    } else if let Some(address) = hub::Address::parse(source, wants_pairs)? {
        let listing = hub::Hub::from_environment(source)?.fetch(&address)?;
        let files = listing.files;
        left_out = listing.left_out;
        let named_one = matches!(&files[..], [(name, _)] if *name == address.path);
        (files, !named_one)
    } else {
        return Err(missing(source, path));
    };

    let mut inputs = Vec::new();
    for (name, path) in &files {
        let prefix = if is_collection { format!("{name}/") } else { String::new() };
        inputs.extend(tables_in(name, &prefix, path, options.limits, &mut left_out)?);
    }
    left_out.extend(forms::keep_paired_or_not(&mut inputs, |input| &input.name, wants_pairs));
    if inputs.is_empty() {
        let cause = match left_out.first() {
            Some(others) => format!("it holds no data files. Left out {others}"),
            None => format!("it holds no data files ({})", DATA_ENDINGS.join(", ")),
        };
        return Err(Fault::Unreadable(cause).in_file(source));
    }
    Ok(Source {
        is_collection: is_collection || inputs.len() > 1,
        inputs,
        warnings,
        left_out,
        _scratch: scratch,
    })
}

/// The file itself, the data files of a zip archive, or the sheets of a workbook.
pub fn inputs_in(
    name: &str,
    member_prefix: &str,
    path: &Path,
    limits: Limits,
) -> Result<Vec<Input>, DataError> {
    tables_in(name, member_prefix, path, limits, &mut Vec::new())
}

fn tables_in(
    name: &str,
    member_prefix: &str,
    path: &Path,
    limits: Limits,
    left_out: &mut Vec<String>,
) -> Result<Vec<Input>, DataError> {
    let files = Input::new(name, path, limits)
        .and_then(|input| input.unzipped(member_prefix, left_out))
        .map_err(|fault| fault.in_file(&path.display().to_string()))?;
    let mut tables = Vec::new();
    for file in files {
        let prefix = if file.is_zip_member() { &format!("{}/", file.name) } else { member_prefix };
        let shown = file.shown.clone();
        tables.extend(file.sheets(prefix).map_err(|fault| fault.in_file(&shown))?);
    }
    Ok(tables)
}

fn missing(source: &str, path: &Path) -> DataError {
    let cause = match fs::metadata(path) {
        _ if source.contains("://") => {
            "only hf://datasets/ORG/NAME is fetched. Download it and give the local file".into()
        }
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => cause.to_string(),
        _ if source.contains(['/', '.']) => "no such file or folder".into(),
        _ => format!("no such file or folder, and not one of {STARTER}, {}", hub::short_names()),
    };
    Fault::Unreadable(cause).in_file(source)
}

fn walk(
    folder: &Path,
    prefix: &str,
    seen: &mut Vec<PathBuf>,
    files: &mut Vec<(String, PathBuf)>,
) -> Result<(), Fault> {
    // Links can lead back to a folder that was already read.
    let real = fs::canonicalize(folder)?;
    if seen.contains(&real) {
        return Ok(());
    }
    seen.push(real);
    let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        let path = entry.path();
        if path.is_dir() {
            if !is_hidden(&name) {
                walk(&path, &format!("{name}/"), seen, files)?;
            }
        } else {
            files.push((name, path));
        }
    }
    Ok(())
}

pub fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}
