//! A folder, whose small files are read as editors really save them.

use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use serde_json::Value;

use crate::error::{Error, Result};

pub(crate) struct Directory {
    pub(super) root: PathBuf,
    /// The files that it has, or that the hub can put there.
    pub(super) names: Vec<String>,
}

impl Directory {
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            return Err(match path.extension().is_some_and(|ending| ending == "gguf") {
                true => Error::Unsupported("flawlab does not read GGUF files".into()),
                false => Error::Invalid("this is a file: name the model's folder".into()),
            });
        }
        let name = |entry: fs_err::DirEntry| entry.file_name().to_string_lossy().into_owned();
        let names = fs_err::read_dir(path)?.map(|entry| Ok(name(entry?)));
        Ok(Self { root: path.to_owned(), names: names.collect::<Result<_>>()? })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(super) fn lists(&self, wanted: &str) -> bool {
        self.names.iter().any(|name| name == wanted)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = flawlab_store::read_bounded(&self.path(name), flawlab_store::SizeLimit::TABLE)?;
        check_not_a_pointer(&self.path(name), &bytes).map(|()| bytes)
    }

    /// UTF-8, or what a byte-order mark says.
    pub(crate) fn text(&self, name: &str) -> Result<String> {
        match UTF_8.decode(&self.bytes(name)?) {
            (text, _, false) => Ok(text.into_owned()),
            (_, _, true) => Err(self.damaged(name, "it is not UTF-8 text")),
        }
    }

    /// A JSON object, empty if there is no such file.
    pub(crate) fn json(&self, name: &str) -> Result<Value> {
        let text = if self.has(name) { self.text(name)? } else { "{}".to_owned() };
        serde_json::from_str(&text).map(Value::Object).map_err(|cause| self.damaged(name, cause))
    }

    pub(crate) fn damaged(&self, name: &str, cause: impl ToString) -> Error {
        Error::damaged(&self.path(name), cause)
    }
}

/// A clone without Git LFS has a few lines of text in place of each large file.
pub(super) fn check_not_a_pointer(path: &Path, start: &[u8]) -> Result<()> {
    if start.starts_with(b"version https://git-lfs") {
        let path = path.display();
        return Err(Error::Invalid(format!("{path} is a Git LFS pointer: run `git lfs pull`")));
    }
    Ok(())
}
