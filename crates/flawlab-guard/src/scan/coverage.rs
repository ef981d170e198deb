//! What a whole scan read, and from that what it did not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::branches::{self, Content, UnreadBranch};
use super::selection::{SkipReason, Skipped};
use super::{Scanned, near_here, real};
use crate::analyzers::Preprocessed;
use crate::{Language, SourceFile};

/// A header's branch counts as read if any file read it, under any of its commands.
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

    pub(super) fn add(&mut self, path: &Path, language: Language, preprocessed: Preprocessed) {
        self.read.entry(real(path)).or_default().extend(preprocessed.lines);
        // A relative name is one such as `<built-in>`.
        for (header, lines) in
            preprocessed.headers.into_iter().filter(|(path, _)| path.is_absolute())
        {
            let header = real(&header);
            if self.is_of_the_project(&header) {
                self.read_as_cpp.extend((language == Language::Cpp).then(|| header.clone()));
                self.read.entry(header).or_default().extend(lines);
            }
        }
    }

    /// A hidden folder may hold a whole toolchain, as `.pixi` does.
    fn is_of_the_project(&self, header: &Path) -> bool {
        let is_hidden =
            |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
        let nearest = header.ancestors().find(|path| self.roots.contains(*path) || is_hidden(path));
        nearest.is_some_and(|folder| self.roots.contains(folder))
    }

    /// In a header only statements count, since most of its declarations are there to be chosen from.
    pub(super) fn unread_branches(&self, files: &[Scanned]) -> Vec<UnreadBranch> {
        let scanned =
            BTreeMap::from_iter(files.iter().map(|file| (real(file.path.as_ref()), file)));
        let of_file = |(path, read): (&PathBuf, &BTreeSet<u32>)| match scanned.get(path) {
            Some(file) => {
                branches::unread(&file.path, &file.text, file.language, read, Content::Declarations)
            }
            None => {
                let language =
                    if self.read_as_cpp.contains(path) { Language::Cpp } else { Language::C };
                let name = near_here(path).display().to_string();
                branches::unread(&name, &text_of(path), language, read, Content::Statements)
            }
        };
        self.read.iter().flat_map(of_file).collect()
    }

    /// Those of `headers` that hold functions, and that nothing included.
    pub(super) fn unread_headers(&self, headers: &[PathBuf]) -> Vec<Skipped> {
        let unread = headers.iter().filter(|header| !self.read.contains_key(&real(header)));
        unread
            .filter(|header| branches::content(&text_of(header)) == Content::Statements)
            .map(|header| Skipped::new(header, SkipReason::NotIncluded))
            .collect()
    }
}

fn text_of(header: &Path) -> String {
    let file = header.is_file().then(|| SourceFile::read(header).ok()).flatten();
    file.map(|file| file.text).unwrap_or_default()
}
