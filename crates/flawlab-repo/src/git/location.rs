//! Where a repository is, and what it is called.

use std::path::{Path, PathBuf};

use flawlab_core::Cancel;
use url::Url;

use super::command::{git, run};
use crate::error::{RepoError, Result};

/// A repository as a user or a data set names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// A clone on this machine, by its absolute path.
    Folder(PathBuf),
    /// An address that git can fetch from. It may hold a password.
    Address(String),
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        match Path::new(text).canonicalize() {
            Ok(folder) if folder.is_dir() => Ok(Self::Folder(folder)),
            _ if is_address(text) => Ok(Self::Address(text.to_owned())),
            _ => Err(RepoError::NoSuchFolder),
        }
    }

    /// Takes a `file:` address for the folder that it names.
    pub fn resolved(self) -> Result<Self> {
        let Self::Address(address) = &self else { return Ok(self) };
        match Url::parse(address).ok().filter(|url| url.scheme() == "file") {
            Some(url) => {
                let folder = url.to_file_path().map_err(|()| RepoError::NoSuchFolder)?;
                Self::parse(&folder.to_string_lossy())
            }
            None => Ok(self),
        }
    }

    /// Whether it is an address with a password or a token.
    pub fn has_password(&self) -> bool {
        let Self::Address(address) = self else { return false };
        Url::parse(address).is_ok_and(|url| url.as_str() != without_password(url.as_str()))
    }

    /// What others can fetch it by: its address, that of a clone's origin, or else its path. It never
    /// holds a password.
    pub fn public_name(&self) -> String {
        match self {
            Self::Address(address) => without_password(address),
            Self::Folder(folder) => {
                origin(folder).unwrap_or_else(|| folder.to_string_lossy().into_owned())
            }
        }
    }
}

/// git also takes `user@host:path`.
fn is_address(text: &str) -> bool {
    let before_path = text.split('/').next().unwrap_or_default();
    before_path.find(':').is_some_and(|colon| colon > 1) && !text.starts_with('-')
}

fn without_password(address: &str) -> String {
    let Ok(mut url) = Url::parse(address) else { return address.to_owned() };
    // Over HTTP, a token often stands in place of the user's name.
    let user = if url.scheme().starts_with("http") { "" } else { url.username() }.to_owned();
    match url.set_password(None).and_then(|()| url.set_username(&user)) {
        Ok(()) => url.into(),
        Err(()) => address.to_owned(),
    }
}

/// The settings are read as a plain file, so none of them applies.
fn origin(folder: &Path) -> Option<String> {
    let settings = [".git/config", "config"].map(|name| folder.join(name));
    let mut command = git();
    command.args(["config", "--file"]).arg(settings.iter().find(|path| path.is_file())?);
    command.args(["--get", "remote.origin.url"]);
    let address = String::from_utf8(run(command, &Cancel::default()).ok()?).ok()?;
    is_address(address.trim()).then(|| without_password(address.trim()))
}

/// The last part of a repository's address or path, without `.git`.
pub fn project_name(repository: &str) -> &str {
    let bare = repository.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    bare.rsplit(['/', '\\', ':']).next().unwrap_or(bare)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_name_holds_no_secret() {
        for (given, public, project) in [
            ("https://me:secret@example.org/a/b.git", "https://example.org/a/b.git", "b"),
            ("https://secret@example.org/a/b/", "https://example.org/a/b/", "b"),
            ("ssh://git@example.org/b", "ssh://git@example.org/b", "b"),
            ("git@example.org:b.git", "git@example.org:b.git", "b"),
        ] {
            let name = Location::parse(given).unwrap().public_name();
            assert_eq!((&*name, project_name(&name)), (public, project));
        }
        assert!(
            Location::parse("no/such:folder").is_err()
                && Location::parse("--upload-pack=a:b").is_err()
        );
    }
}
