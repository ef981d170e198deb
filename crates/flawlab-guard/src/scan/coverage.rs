//! What a whole scan read, and from that what it did not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use flawlab_lang::c::Dialect;

use super::branches::{self, Content, UnreadBranch};
use super::exclusions::Exclusions;
use super::paths::{real_path, short_path};
use super::report::Scanned;
use crate::analyzers::Preprocessed;
use crate::{SkipReason, Skipped, SourceFile};

/// The lines that a scan has read. A header's line counts if any file read it, under any of its
/// commands.
pub(super) struct Coverage {
    /// The folders whose headers are the project's.
    roots: BTreeSet<PathBuf>,
    /// The lines that were read, by each file's real path.
    read: BTreeMap<PathBuf, BTreeSet<u32>>,
    /// The headers that a C++ file included.
    read_as_cpp: BTreeSet<PathBuf>,
}

impl Coverage {
    pub(super) fn new(roots: BTreeSet<PathBuf>) -> Self {
        Self { roots, read: BTreeMap::new(), read_as_cpp: BTreeSet::new() }
    }

    pub(super) fn add(&mut self, path: &Path, dialect: Dialect, preprocessed: Preprocessed) {
        self.read.entry(real_path(path)).or_default().extend(preprocessed.lines);
        // A relative name is one such as `<built-in>`.
        for (header, lines) in
            preprocessed.headers.into_iter().filter(|(path, _)| path.is_absolute())
        {
            let header = real_path(&header);
            if self.is_of_the_project(&header) {
                if dialect.is_cpp() {
                    self.read_as_cpp.insert(header.clone());
                }
                self.read.entry(header).or_default().extend(lines);
            }
        }
    }

    /// Whether a header lies under a root, and in no hidden folder there. A hidden folder may hold
    /// a whole toolchain, as `.pixi` does.
    fn is_of_the_project(&self, header: &Path) -> bool {
        let is_hidden =
            |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
        let nearest = header.ancestors().find(|path| self.roots.contains(*path) || is_hidden(path));
        nearest.is_some_and(|folder| self.roots.contains(folder))
    }

    /// In a header only statements count, since most of its declarations are there to be chosen from.
    pub(super) fn unread_branches(
        &self,
        files: &[Scanned],
        exclusions: &Exclusions,
    ) -> Vec<UnreadBranch> {
        let scanned =
            BTreeMap::from_iter(files.iter().map(|file| (real_path(file.path.as_ref()), file)));
        let of_file = |(path, read): (&PathBuf, &BTreeSet<u32>)| match scanned.get(path) {
            Some(file) => {
                branches::unread(&file.path, &file.text, file.dialect, read, Content::Declarations)
            }
            None => {
                let dialect =
                    if self.read_as_cpp.contains(path) { Dialect::CPP } else { Dialect::C };
                let name = short_path(path).display().to_string();
                branches::unread(&name, &text_of(path), dialect, read, Content::Statements)
            }
        };
        self.read.iter().filter(|(path, _)| !exclusions.excludes(path)).flat_map(of_file).collect()
    }

    /// The `headers` that hold functions, and that nothing included.
    pub(super) fn unread_headers(&self, headers: &[PathBuf]) -> Vec<Skipped> {
        let unread = headers.iter().filter(|header| !self.read.contains_key(&real_path(header)));
        unread
            .filter(|header| branches::content(&text_of(header)) == Content::Statements)
            .map(|header| Skipped::new(header, SkipReason::NotIncluded))
            .collect()
    }
}

fn text_of(header: &Path) -> String {
    // Opening a pipe would wait for ever.
    if !header.is_file() {
        return String::new();
    }
    SourceFile::read(header).map(|file| file.text).unwrap_or_default()
}
