//! Data sets on the Hugging Face hub, through the hub's usual cache.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flawlab_store::{StoreError, read_manifest, write_manifest};
use hf_hub::repository::RepoTreeEntry;
use hf_hub::{HFClient, HFClientSync, HFError};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::forms::keep_paired_or_not;
use super::listing::keep_data_files;
use super::magic::{HEAD_BYTES, Kind};
use super::stream::peek;
use crate::error::{DataError, is_out_of_space};
use crate::text::hex;

const SHORT_NAMES: [(&str, &str); 4] = [
    ("bigvul", "bstee615/bigvul"),
    ("diversevul", "bstee615/diversevul"),
    ("primevul", "colin/PrimeVul"),
    ("primevul-paired", "colin/PrimeVul"),
];

pub fn short_names() -> String {
    SHORT_NAMES.map(|(name, _)| name).join(", ")
}

/// `hf://datasets/OWNER/NAME[@REVISION][/PATH]`.
#[derive(Debug, PartialEq)]
pub struct Address {
    typed: String,
    owner: String,
    name: String,
    revision: String,
    /// A file or folder in the repository. Empty for all of it.
    pub path: String,
    wants_pairs: bool,
}

impl Address {
    /// `None` if `source` is neither a hub address nor a short name.
    pub fn parse(source: &str, wants_pairs: bool) -> Result<Option<Self>, DataError> {
        let malformed = || {
            DataError::Usage(format!("{source} is not hf://datasets/ORG/NAME[@REVISION][/PATH]"))
        };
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

pub struct Hub {
    client: HFClientSync,
    listings: PathBuf,
}

impl Hub {
    pub fn from_environment(source: &str) -> Result<Self, DataError> {
        let client = HFClient::builder()
            .retry_max_attempts(3)
            .retry_base_delay(Duration::from_millis(250))
            .build_sync()
            .map_err(|cause| failure(source, &cause))?;
        Ok(Self { client, listings: flawlab_store::cache_dir().join("datasets") })
    }

    pub fn fetch(&self, address: &Address) -> Result<Listing, DataError> {
        let Address { owner, name, revision, path, wants_pairs, .. } = address;
        let key = Sha256::digest(format!("{owner}/{name}@{revision}/{path} {wants_pairs}"));
        let listing = self.listings.join(format!("{}.json", hex(&key)));
        let known = read_manifest::<Listing>(&listing, 1).ok().flatten();
        let known = known.filter(|known| known.files.iter().all(|(_, path)| path.is_file()));
        if let Some(known) = known.as_ref().filter(|_| flawlab_store::is_hub_offline()) {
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
        let failed = |cause| failure(&address.typed, &cause);
        let refuse =
            |cause| DataError::Hub { name: address.typed.clone(), cause, temporary: false };
        let repository = self.client.dataset(&address.owner, &address.name);
        let tree = repository.list_tree().revision(&address.revision).recursive(true).send();
        let mut names = Vec::new();
        for entry in tree.map_err(failed)? {
            if let RepoTreeEntry::File { path, .. } = entry
                && address.holds(&path)
            {
                names.push(path);
            }
        }
        names.sort();
        let mut left_out = Vec::new();
        if names != [address.path.as_str()] {
            left_out.extend(keep_data_files(&mut names, |name| name));
            left_out.extend(keep_paired_or_not(&mut names, |name| name, address.wants_pairs));
        }
        if names.is_empty() {
            return Err(refuse("the hub lists no data file there".into()));
        }

        let mut files = Vec::new();
        for name in names {
            let request = repository.download_file().filename(&name).revision(&address.revision);
            let path = request.send().map_err(failed)?;
            if discard_if_html(&path).map_err(StoreError::reading(&path))? {
                return Err(refuse(format!("the server sent a web page in place of {name}")));
            }
            files.push((name, path));
        }
        Ok(Listing { format: 1, files, left_out })
    }
}

/// A login or error page, once cached, would stand in for the file for ever.
fn discard_if_html(link: &Path) -> io::Result<bool> {
    let (head, _) = peek(Box::new(File::open(link)?), HEAD_BYTES)?;
    if Kind::of(&head) != Kind::Html {
        return Ok(false);
    }
    fs::remove_file(fs::canonicalize(link)?)?;
    if link.is_symlink() {
        fs::remove_file(link)?;
    }
    Ok(true)
}

fn failure(name: &str, error: &HFError) -> DataError {
    let not_a_hub = || ("the server did not answer as the hub does".to_owned(), false);
    let (cause, temporary) = match error {
        HFError::Json(_) => not_a_hub(),
        HFError::Request { source, .. } if source.is_decode() => not_a_hub(),
        HFError::Request { .. } => (format!("the hub cannot be reached ({error})"), true),
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } => {
            ("it does not exist, or it needs an HF_TOKEN with access to it".into(), false)
        }
        HFError::Http { context } => {
            (format!("the hub answered {}", context.status), context.status.is_server_error())
        }
        HFError::Io(cause) => (cause.to_string(), is_out_of_space(cause)),
        HFError::RateLimited { .. } | HFError::CacheLockTimeout { .. } | HFError::Xet { .. } => {
            (error.to_string(), true)
        }
        _ => (error.to_string(), false),
    };
    DataError::Hub { name: name.to_owned(), cause, temporary }
}

#[cfg(test)]
mod tests;
