//! From what a user typed to the files that it means.

mod forms;
mod hub;
mod input;
mod listing;
mod magic;
mod origin;
pub mod sheet;
mod stream;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use flawlab_core::Sample;

pub use forms::two_forms;
pub use input::{Content, DataFile};
use listing::{DATA_ENDINGS, is_hidden, keep_data_files};

use crate::error::{DataError, FileError, Unsupported};
use crate::layout::PRIMEVUL_PAIRED;
use crate::options::{Limits, ReadOptions};
use crate::output::{self, Provenance};
use crate::starter::starter;
use crate::tasks::{self, STARTER_TASKS};
use crate::text::base_name;

/// The name of the built-in data set.
pub const STARTER: &str = "starter";

/// What the `datasets` library saves beside its Arrow files.
const BESIDE_ARROW: [&str; 3] = ["dataset_dict.json", "dataset_info.json", "state.json"];

/// The files of one data set, in the order of their names.
pub struct DataFiles {
    pub inputs: Vec<DataFile>,
    /// Whether we chose the files, from a folder, an archive or a repository.
    pub is_collection: bool,
    pub warnings: Vec<String>,
    /// The files that are not read, each with the reason.
    pub left_out: Vec<String>,
    /// Holds the files of a built-in set while they are read.
    _scratch: Option<tempfile::TempDir>,
}

/// Finds the files that `source` means: a path, the starter set, or a data set on the hub.
pub fn open(source: &str, options: &ReadOptions) -> Result<DataFiles, DataError> {
    let path = Path::new(source);
    let (mut warnings, mut left_out, mut scratch) = (Vec::new(), Vec::new(), None);
    let wants_pairs =
        options.layout.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(PRIMEVUL_PAIRED));
    let mut files = Vec::new();
    if path.is_dir() {
        walk(path, "", &mut HashSet::new(), &mut files).map_err(|error| error.in_file(source))?;
    }
    // What is no table is made one, so that it is read like any other.
    let mut as_file = |samples: &[Sample]| -> Result<_, DataError> {
        let folder = tempfile::tempdir().map_err(|cause| FileError::from(cause).in_file(source))?;
        let file = scratch.insert(folder).path().join("samples.jsonl");
        output::write(&file, samples, &Provenance::default())?;
        Ok((vec![(base_name(source.trim_end_matches('/')).to_owned(), file)], false))
    };
    let (files, is_collection) =
        if let Some(tasks) = tasks::read(base_name(source.trim_end_matches('/')), &files)? {
            warnings.extend(tasks.warning);
            as_file(&tasks.samples)?
        } else if path.is_dir() {
            left_out.extend(keep_data_files(&mut files, |(name, _)| name));
            if files.iter().all(|(name, _)| BESIDE_ARROW.contains(&base_name(name)))
                && !files.is_empty()
            {
                return Err(FileError::from(Unsupported::Arrow).in_file(source));
            }
            (files, true)
        } else if path.exists() {
            (vec![(base_name(source).to_owned(), path.to_owned())], false)
        } else if source == STARTER {
            warnings.push("the starter set is model-labelled".into());
            as_file(&starter())?
        } else if source == STARTER_TASKS {
            as_file(&tasks::starter_tasks()?)?
        } else if let Some(address) = hub::Address::parse(source, wants_pairs)? {
            let listing = hub::Hub::from_environment().fetch(&address)?;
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
        let cause = match left_out.into_iter().next() {
            Some(left_out) => FileError::OnlyOtherFiles { left_out },
            None => FileError::NoDataFiles { endings: &DATA_ENDINGS },
        };
        return Err(cause.in_file(source));
    }
    Ok(DataFiles {
        is_collection: is_collection || inputs.len() > 1,
        inputs,
        warnings,
        left_out,
        _scratch: scratch,
    })
}

/// Returns the file itself, the data files of a zip archive, or the sheets of a workbook.
pub fn inputs_in(
    name: &str,
    member_prefix: &str,
    path: &Path,
    limits: Limits,
) -> Result<Vec<DataFile>, DataError> {
    tables_in(name, member_prefix, path, limits, &mut Vec::new())
}

/// The file at `path`, or each file under that folder, without the hidden ones.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>, DataError> {
    let shown = path.display().to_string();
    if !path.metadata().map_err(|cause| FileError::Io(cause).in_file(&shown))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    walk(path, "", &mut HashSet::new(), &mut files).map_err(|error| error.in_file(&shown))?;
    let is_data = |name: &str| listing::is_data_file(name) || is_yaml(name) && !is_hidden(name);
    Ok(files.into_iter().filter(|(name, _)| is_data(name)).map(|(_, path)| path).collect())
}

pub fn is_yaml(name: &str) -> bool {
    [".yaml", ".yml"]
        .iter()
        .any(|ending| listing::without_ending(name).to_lowercase().ends_with(ending))
}

fn tables_in(
    name: &str,
    member_prefix: &str,
    path: &Path,
    limits: Limits,
    left_out: &mut Vec<String>,
) -> Result<Vec<DataFile>, DataError> {
    let files = DataFile::new(name, path, limits)
        .and_then(|input| input.unzipped(member_prefix, left_out))
        .map_err(|error| error.in_file(&path.display().to_string()))?;
    let mut tables = Vec::new();
    for file in files {
        let prefix = if file.is_zip_member() { &format!("{}/", file.name) } else { member_prefix };
        let shown = file.shown.clone();
        tables.extend(file.sheets(prefix).map_err(|error| error.in_file(&shown))?);
    }
    Ok(tables)
}

fn missing(source: &str, path: &Path) -> DataError {
    let cause = match fs::metadata(path) {
        _ if source.contains("://") => FileError::UnfetchedUrl,
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => FileError::Io(cause),
        _ if source.contains(['/', '.']) => FileError::NotFound,
        _ => FileError::UnknownDataSet {
            known: format!("{STARTER}, {STARTER_TASKS}, {}", hub::short_names()),
        },
    };
    cause.in_file(source)
}

/// Adds every file under `folder` to `files`, with its name relative to the data set.
fn walk(
    folder: &Path,
    prefix: &str,
    seen: &mut HashSet<PathBuf>,
    files: &mut Vec<(String, PathBuf)>,
) -> Result<(), FileError> {
    // Links can lead back to a folder that was already read.
    if !seen.insert(fs::canonicalize(folder)?) {
        return Ok(());
    }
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
