//! An index of the source files of one revision.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use flawlab_lang::c::Dialect;
use flawlab_lang::{Import, Language, Symbol};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::changes::FunctionText;
use crate::error::Result;
use crate::git::{Blob, Repository};
use crate::paths::{FileKind, base_name, language_of, without_template_ending};
use crate::source_file::SourceFile;

/// What is kept of every file. It is a small part of the text, so a large project fits in memory.
struct Summary {
    /// The sorted hashes of the names that it defines, and of the words that a bracket follows.
    defines: Vec<u32>,
    calls: Vec<u32>,
    imports: Vec<Import>,
}

/// What has been read of the files of the last revision.
#[derive(Default)]
pub(super) struct FileCache {
    summaries: HashMap<Blob, Summary>,
    whole: RefCell<HashMap<Blob, Rc<SourceFile>>>,
}

/// The files of one language, without the tests and the examples. They are known by their numbers.
pub(super) struct Revision<'a> {
    repository: &'a Repository,
    files: Vec<(Blob, &'a Summary)>,
    by_base_name: HashMap<String, Vec<usize>>,
    cache: &'a FileCache,
}

/// One symbol of one file.
#[derive(Debug, Clone)]
pub(super) struct Definition {
    pub file: Rc<SourceFile>,
    pub file_number: usize,
    symbol_number: usize,
}

impl Definition {
    pub fn symbol(&self) -> &Symbol {
        &self.file.outline.symbols[self.symbol_number]
    }

    /// Whether it is `other`, or stands in for it in another branch of an `#if`.
    pub fn is_variant_of(&self, other: &Self) -> bool {
        let (symbol, other_symbol) = (self.symbol(), other.symbol());
        self.file_number == other.file_number
            && (symbol.kind, &symbol.name, &symbol.class)
                == (other_symbol.kind, &other_symbol.name, &other_symbol.class)
            && (self == other
                || self.file.language == Language::C
                || self.file.signature(symbol) == other.file.signature(other_symbol))
    }
}

impl Ord for Definition {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.file_number, self.symbol_number).cmp(&(other.file_number, other.symbol_number))
    }
}

impl PartialOrd for Definition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Definition {}

fn hash(name: &[u8]) -> u32 {
    xxh3_64(name) as u32
}

impl Summary {
    fn of(file: SourceFile) -> Self {
        let sorted = |mut hashes: Vec<u32>| {
            hashes.sort_unstable();
            hashes.dedup();
            hashes.shrink_to_fit();
            hashes
        };
        let word_before = |(bracket, _): (usize, &str)| {
            let before = file.text[..bracket].trim_end_matches([' ', '\t']);
            let start =
                before.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
            hash(&before.as_bytes()[start.len()..])
        };
        Self {
            defines: sorted(
                file.outline.symbols.iter().map(|it| hash(it.name.as_bytes())).collect(),
            ),
            calls: sorted(file.text.match_indices('(').map(word_before).collect()),
            imports: file.outline.imports,
        }
    }
}

impl<'a> Revision<'a> {
    /// Indexes the files of `commit` that `function` could use.
    pub fn read(
        repository: &'a Repository,
        commit: &str,
        function: &FunctionText,
        cache: &'a mut FileCache,
    ) -> Result<Self> {
        let mut blobs = repository.blobs(commit)?;
        let present: HashSet<&Blob> = blobs.iter().collect();
        cache.summaries.retain(|blob, _| present.contains(blob));
        cache.whole.get_mut().retain(|blob, _| present.contains(blob));

        let is_c_or_cpp = |language| Dialect::of(language).is_some();
        let fits = |language| {
            language == function.language || is_c_or_cpp(language) && is_c_or_cpp(function.language)
        };
        let is_code =
            |path: &str| matches!(FileKind::of_path(path), FileKind::Code | FileKind::Generated);
        let is_wanted = |blob: &&Blob| {
            blob.path == function.file
                || language_of(&blob.path).is_some_and(fits) && is_code(&blob.path)
        };
        blobs = blobs.iter().filter(is_wanted).cloned().collect();
        let unread =
            Vec::from_iter(blobs.iter().filter(|blob| !cache.summaries.contains_key(blob)));
        let summarize =
            |blob: &Blob| Ok((blob.clone(), Summary::of(SourceFile::read(repository, blob)?)));
        let summaries: Vec<_> = unread.into_par_iter().map(summarize).collect::<Result<_>>()?;
        cache.summaries.extend(summaries);

        let cache = &*cache;
        let mut by_base_name = HashMap::<String, Vec<usize>>::new();
        for (number, blob) in blobs.iter().enumerate() {
            let name = base_name(without_template_ending(&blob.path));
            by_base_name.entry(name.to_owned()).or_default().push(number);
        }
        let with_summary = |blob: Blob| {
            let summary = &cache.summaries[&blob];
            (blob, summary)
        };
        Ok(Self {
            repository,
            files: blobs.into_iter().map(with_summary).collect(),
            by_base_name,
            cache,
        })
    }

    pub fn path(&self, file: usize) -> &str {
        &self.files[file].0.path
    }

    pub fn imports(&self, file: usize) -> &'a [Import] {
        &self.files[file].1.imports
    }

    /// The files whose paths are `ending`, or end in it after a slash.
    pub fn ending_in(&self, ending: &str) -> impl Iterator<Item = usize> {
        let named = self.by_base_name.get(base_name(ending)).into_iter().flatten().copied();
        named.filter(move |&file| {
            let start = without_template_ending(self.path(file)).strip_suffix(ending);
            start.is_some_and(|start| start.is_empty() || start.ends_with('/'))
        })
    }

    pub fn file_at(&self, path: &str) -> Option<usize> {
        self.ending_in(path).find(|&file| without_template_ending(self.path(file)) == path)
    }

    /// The files that may call `name`.
    pub fn calling(&self, name: &str) -> impl Iterator<Item = usize> {
        let wanted = hash(name.as_bytes());
        (0..self.files.len())
            .filter(move |&file| self.files[file].1.calls.binary_search(&wanted).is_ok())
    }

    pub fn definitions_in(
        &self,
        file_number: usize,
    ) -> Result<impl Iterator<Item = Definition> + use<>> {
        let blob = &self.files[file_number].0;
        let known = self.cache.whole.borrow().get(blob).cloned();
        let file =
            known.map_or_else(|| SourceFile::read(self.repository, blob).map(Rc::new), Ok)?;
        self.cache.whole.borrow_mut().insert(blob.clone(), Rc::clone(&file));
        let symbols = 0..file.outline.symbols.len();
        Ok(symbols.map(move |symbol_number| Definition {
            file: Rc::clone(&file),
            file_number,
            symbol_number,
        }))
    }

    /// Every definition of `name` in the files that are allowed.
    pub fn named(&self, name: &str, is_allowed: &dyn Fn(usize) -> bool) -> Result<Vec<Definition>> {
        let (wanted, mut found) = (hash(name.as_bytes()), Vec::new());
        for (file, (_, summary)) in self.files.iter().enumerate() {
            if summary.defines.binary_search(&wanted).is_ok() && is_allowed(file) {
                found.extend(self.definitions_in(file)?.filter(|it| it.symbol().name == name));
            }
        }
        Ok(found)
    }

    pub fn definition_of(&self, function: &FunctionText) -> Result<Option<Definition>> {
        let namesakes = self.named(&function.name, &|file| self.path(file) == function.file)?;
        let is_it = |it: &Definition| {
            it.symbol().class == function.class && it.file.text_of(it.symbol()) == function.text
        };
        Ok(namesakes.into_iter().find(is_it))
    }
}
