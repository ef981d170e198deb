//! A folder, whose small files are read as editors really save them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use flawlab_store::text::decode_unicode;
use regex::Regex;
use serde_json::Value;

use crate::error::{Cause, CheckpointError, Error, Result, Unsupported};

/// Python writes these where JSON has no number. They are read as Transformers 5 spells them.
static BARE_FLOAT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([:,\[]\s*)(-?Infinity|NaN)\b").expect("the pattern is valid"));

/// A folder with a model's or an adapter's files.
pub(crate) struct Directory {
    pub(super) root: PathBuf,
    /// The names of the files that it has, or that the hub can put there.
    pub(super) names: Vec<String>,
}

impl Directory {
    pub(super) fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            if path.extension().is_some_and(|ending| ending == "gguf") {
                return Err(Unsupported::GgufFile.into());
            }
            return Err(CheckpointError::NotAFolder.into());
        }
        let name = |entry: fs_err::DirEntry| entry.file_name().to_string_lossy().into_owned();
        let names = fs_err::read_dir(path)?.map(|entry| Ok(name(entry?)));
        Ok(Self { root: path.to_owned(), names: names.collect::<Result<_>>()? })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Whether the file is there or can be downloaded.
    pub(super) fn lists(&self, wanted: &str) -> bool {
        self.names.iter().any(|name| name == wanted)
    }

    /// Whether the file is on disk.
    pub(super) fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = flawlab_store::read_bounded(&self.path(name), flawlab_store::SizeLimit::TABLE)?;
        check_not_a_pointer(&self.path(name), &bytes)?;
        Ok(bytes)
    }

    /// The content of a text file, which no guess at its encoding may garble.
    pub(crate) fn text(&self, name: &str) -> Result<String> {
        let bytes = self.bytes(name)?;
        let text = decode_unicode(&bytes).map_err(|cause| self.damaged(name, cause))?;
        Ok(text.into_owned())
    }

    /// Reads a JSON object. A missing file gives an empty one.
    pub(crate) fn json(&self, name: &str) -> Result<Value> {
        let text = if self.has(name) { self.text(name)? } else { "{}".to_owned() };
        let object = serde_json::from_str(&text).or_else(|cause| {
            serde_json::from_str(&BARE_FLOAT.replace_all(&text, r#"$1{"__float__": "$2"}"#))
                .map_err(|_| cause)
        });
        object.map(Value::Object).map_err(|cause| self.damaged(name, cause))
    }

    pub(crate) fn damaged(&self, name: &str, cause: impl Into<Cause>) -> Error {
        Error::damaged(&self.path(name), cause)
    }
}

/// A clone without Git LFS has a few lines of text in place of each large file.
pub(super) fn check_not_a_pointer(path: &Path, start: &[u8]) -> Result<()> {
    if start.starts_with(b"version https://git-lfs") {
        return Err(CheckpointError::LfsPointer { path: path.to_owned() }.into());
    }
    Ok(())
}
