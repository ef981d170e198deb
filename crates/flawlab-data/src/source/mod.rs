//! From what a user typed to the files that it means.

mod hub;
mod input;
mod magic;
mod origin;
mod stream;

use std::fs;
use std::path::{Path, PathBuf};

pub use input::{Content, Input};

use crate::error::{DataError, Fault};
use crate::layout::PRIMEVUL_PAIRED;
use crate::output::SIDECAR_SUFFIX;
use crate::{Limits, Provenance, ReadOptions};

/// The name of the built-in data set.
pub const STARTER: &str = "starter";

const DATA_EXTENSIONS: [&str; 11] =
    ["csv", "tsv", "json", "jsonl", "ndjson", "parquet", "pq", "db", "sqlite", "sqlite3", "zip"];

/// What the `datasets` library saves beside its Arrow files.
const BESIDE_ARROW: [&str; 3] = ["dataset_dict.json", "dataset_info.json", "state.json"];

/// The files of one data set, in the order of their names.
pub struct Source {
    pub inputs: Vec<Input>,
    /// Whether we chose the files, from a folder, an archive or a repository.
    pub is_collection: bool,
    pub warnings: Vec<String>,
    /// Holds the files of a built-in set while they are read.
    _scratch: Option<tempfile::TempDir>,
}

pub fn open(source: &str, options: &ReadOptions) -> Result<Source, DataError> {
    let path = Path::new(source);
    let (mut warnings, mut scratch) = (Vec::new(), None);
    let wants_pairs = options.layout.as_deref() == Some(PRIMEVUL_PAIRED);
    let (files, is_collection) = if path.is_dir() {
        let mut files = Vec::new();
        walk(path, "", &mut Vec::new(), &mut files).map_err(|fault| fault.in_file(source))?;
        if files.iter().all(|(name, _)| BESIDE_ARROW.contains(&base_name(name)))
            && !files.is_empty()
        {
            return Err(Fault::Unreadable(magic::ARROW.into()).in_file(source));
        }
        let left_out = keep_one_primevul(&mut files, |(name, _)| name, wants_pairs);
        if !left_out.is_empty() {
            warnings.push(format!("left out, as PrimeVul's other form: {}", left_out.join(", ")));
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
        let files = hub::Hub::from_environment(source)?.fetch(&address)?;
        let named_one = matches!(&files[..], [(name, _)] if *name == address.path);
        (files, !named_one)
    } else {
        return Err(missing(source, path));
    };

    let mut inputs = Vec::new();
    for (name, path) in &files {
        let prefix = if is_collection { format!("{name}/") } else { String::new() };
        inputs.extend(inputs_in(name, &prefix, path, options.limits)?);
    }
    if inputs.is_empty() {
        let cause = format!("it holds no data files ({})", DATA_EXTENSIONS.join(", "));
        return Err(Fault::Unreadable(cause).in_file(source));
    }
    Ok(Source {
        is_collection: is_collection || inputs.len() > 1,
        inputs,
        warnings,
        _scratch: scratch,
    })
}

/// The file itself, or the data files in it if it is a zip archive.
pub fn inputs_in(
    name: &str,
    member_prefix: &str,
    path: &Path,
    limits: Limits,
) -> Result<Vec<Input>, DataError> {
    Input::new(name, path, limits)
        .and_then(|input| input.unzipped(member_prefix))
        .map_err(|fault| fault.in_file(&path.display().to_string()))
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
        } else if is_data_file(&name) {
            files.push((name, path));
        }
    }
    Ok(())
}

pub fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn is_hidden(name: &str) -> bool {
    name.split('/').any(|part| (part.starts_with('.') && part != ".") || part == "__MACOSX")
}

fn is_data_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let plain = [".gz", ".zst", ".zstd"].iter().find_map(|end| name.strip_suffix(end));
    let extension = plain.unwrap_or(&name).rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|extension| DATA_EXTENSIONS.contains(&extension))
        && !is_hidden(&name)
        && !name.ends_with(SIDECAR_SUFFIX)
}

/// PrimeVul ships its paired files beside the full ones, whose functions they repeat. Keeps one
/// form, and returns the names of the other.
fn keep_one_primevul<T>(
    files: &mut Vec<T>,
    name: impl Fn(&T) -> &String,
    wants_pairs: bool,
) -> Vec<String> {
    let is_paired = |file: &T| {
        let name = name(file).to_lowercase();
        name.starts_with("paired/") || (name.contains("primevul") && name.contains("paired"))
    };
    if files.iter().all(is_paired) || !files.iter().any(is_paired) {
        return Vec::new();
    }
    let other_form = files.extract_if(.., |file| is_paired(file) != wants_pairs);
    other_form.map(|file| name(&file).clone()).collect()
}
