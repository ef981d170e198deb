//! Data sets on the Hugging Face hub, through the hub's usual cache.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flawlab_store::hex;
use flawlab_store::hub::{self, HubError};
use flawlab_store::{StoreError, read_manifest, write_manifest};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::forms::keep_paired_or_not;
use super::listing::keep_data_files;
use super::magic::{HEAD_BYTES, Kind};
use super::stream::peek;
use crate::error::{DataError, FileError, Unsupported};

const SHORT_NAMES: [(&str, &str); 4] = [
    ("bigvul", "bstee615/bigvul"),
    ("diversevul", "bstee615/diversevul"),
    ("primevul", "colin/PrimeVul"),
    ("primevul-paired", "colin/PrimeVul"),
];

/// The names that stand for well-known data sets, as a list for messages.
pub fn short_names() -> String {
    SHORT_NAMES.map(|(name, _)| name).join(", ")
}

/// A data set on the hub, or a part of one: `hf://datasets/OWNER/NAME[@REVISION][/PATH]`.
#[derive(Debug, PartialEq)]
pub struct Address {
    /// The address as the user wrote it, for messages.
    typed: String,
    owner: String,
    name: String,
    revision: String,
    /// A file or folder in the repository. Empty for all of it.
    pub path: String,
    wants_pairs: bool,
}

impl Address {
    /// Returns `None` if `source` is neither a hub address nor a short name.
    pub fn parse(source: &str, wants_pairs: bool) -> Result<Option<Self>, DataError> {
        let malformed = || DataError::HubAddress { address: source.to_owned() };
        let short = SHORT_NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(source));
        let rest = match (short, source.strip_prefix("hf:")) {
            (Some((_, repository)), _) => repository,
            (None, Some(rest)) => rest.strip_prefix("//datasets/").ok_or_else(malformed)?,
            (None, None) => return Ok(None),
        };
        let mut parts = rest.trim_end_matches('/').splitn(3, '/');
        let (owner, name) = parts.next().zip(parts.next()).ok_or_else(malformed)?;
        let (name, revision) = name.split_once('@').unwrap_or((name, "main"));
        let is_name = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if ![owner, name, revision].into_iter().all(is_name) {
            return Err(malformed());
        }
        Ok(Some(Self {
            typed: source.to_owned(),
            owner: owner.to_owned(),
            name: name.to_owned(),
            revision: revision.to_owned(),
            path: parts.next().unwrap_or_default().to_owned(),
            wants_pairs: wants_pairs || short.is_some_and(|(name, _)| name.ends_with("-paired")),
        }))
    }

    fn holds(&self, file: &str) -> bool {
        let in_folder = self.path.is_empty() || file.starts_with(&format!("{}/", self.path));
        let stays_inside = !file.starts_with('/') && !file.split('/').any(|part| part == "..");
        stays_inside && (file == self.path || in_folder)
    }
}

/// The files of the last complete download. The hub's cache cannot tell a whole data set from
/// an interrupted one, and offline a part must not pass for the whole.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    format: u32,
    /// Each data file's name in the repository, and its place in the cache.
    pub files: Vec<(String, PathBuf)>,
    /// The files that were not fetched, each with the reason.
    #[serde(default)]
    pub left_out: Vec<String>,
}

/// The hub, with a note of which data sets were downloaded whole.
pub struct Hub {
    client: hub::Hub,
    /// The folder that holds a [`Listing`] for each address.
    listings: PathBuf,
}

impl Hub {
    pub fn from_environment() -> Self {
        let client =
            hub::Hub { retry_delay: Duration::from_millis(250), ..hub::Hub::from_environment() };
        Self { client, listings: flawlab_store::cache_dir().join("datasets") }
    }

    /// Downloads what the cache lacks. While the hub is away, the last complete download serves.
    pub fn fetch(&self, address: &Address) -> Result<Listing, DataError> {
        let Address { owner, name, revision, path, wants_pairs, .. } = address;
        let key = Sha256::digest(format!("{owner}/{name}@{revision}/{path} {wants_pairs}"));
        let listing = self.listings.join(format!("{}.json", hex(&key)));
        let known = read_manifest::<Listing>(&listing, 1).ok().flatten();
        let known = known.filter(|known| known.files.iter().all(|(_, path)| path.is_file()));
        if let Some(known) = known.as_ref().filter(|_| self.client.offline) {
            return Ok(known.clone());
        }
        match self.download(address) {
            Ok(complete) => {
                // Without it, only reading offline is lost.
                write_manifest(&listing, &complete).ok();
                Ok(complete)
            }
            Err(error) => known.filter(|_| error.is_resumable()).ok_or(error),
        }
    }

    fn download(&self, address: &Address) -> Result<Listing, DataError> {
        let refuse = |cause| DataError::Hub { name: address.typed.clone(), cause };
        let failed = |cause: HubError| refuse(FileError::Hub(cause.into()));
        let repository = self.client.data_set(&address.owner, &address.name).map_err(failed)?;
        let mut names = repository.files(&address.revision).map_err(failed)?;
        names.retain(|name| address.holds(name));
        names.sort();
        let mut left_out = Vec::new();
        if names != [address.path.as_str()] {
            left_out.extend(keep_data_files(&mut names, |name| name));
            left_out.extend(keep_paired_or_not(&mut names, |name| name, address.wants_pairs));
        }
        if names.is_empty() {
            return Err(refuse(FileError::NothingOnHub));
        }

        let mut files = Vec::new();
        for name in names {
            let path = repository.download(&name, &address.revision).map_err(failed)?;
            if discard_if_html(&path).map_err(StoreError::reading(&path))? {
                return Err(refuse(FileError::WebPageFromHub { name }));
            }
            files.push((name, path));
        }
        Ok(Listing { format: 1, files, left_out })
    }
}

/// A login or error page, once cached, would stand in for the file for ever.
fn discard_if_html(link: &Path) -> io::Result<bool> {
    let (head, _) = peek(Box::new(File::open(link)?), HEAD_BYTES)?;
    if Kind::of(&head) != Kind::Other(Unsupported::WebPage) {
        return Ok(false);
    }
    fs::remove_file(fs::canonicalize(link)?)?;
    if link.is_symlink() {
        fs::remove_file(link)?;
    }
    Ok(true)
}

#[cfg(test)]
mod tests;
