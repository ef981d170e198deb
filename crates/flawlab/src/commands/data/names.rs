//! The short names of data sets that are read together.

use std::collections::HashSet;
use std::path::Path;

use crate::error::InputError;

/// What each data set is called in ids and reports: its file's name, unless another has that too.
pub(super) fn short_names(data: &[String]) -> Result<Vec<&str>, InputError> {
    let mut seen = HashSet::new();
    for name in data {
        if !seen.insert(Path::new(name).canonicalize().unwrap_or_else(|_| name.into())) {
            return Err(InputError::RepeatedData { data: name.clone() });
        }
    }
    let is_unique =
        |short: &&str| data.iter().filter(|other| file_name(other) == Some(short)).count() == 1;
    let names = data
        .iter()
        .map(|name| file_name(name).filter(is_unique).unwrap_or(name.trim_end_matches('/')));
    Ok(names.collect())
}

fn file_name(path: &str) -> Option<&str> {
    Path::new(path).file_name()?.to_str()
}
