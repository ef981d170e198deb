//! The text of a project's old revision, in which functions and types are looked up by name.

use std::cell::OnceCell;

use flawlab_core::Cancel;
use flawlab_lang::c::tokens;
use flawlab_lang::c::{Item, ItemKind, items};
use flawlab_repo::{Blob, Repository, closest_definition};

use super::case_source::{CaseSource, FixCommit, Revision};
use super::files::{is_header, is_source, mask_invalid_utf8};
use crate::error::{Result, SourceError};
use crate::pattern::{Pattern, pattern};
use crate::plan::Route;

const LARGEST_FILE: u64 = 16 << 20;
const LARGEST_PROJECT: u64 = 512 << 20;

/// The function through which libFuzzer and its like call a project's fuzz target.
pub(crate) const FUZZ_TARGET: &str = "LLVMFuzzerTestOneInput";

/// Grammars and fragments, which a trace names as the files of the functions in them.
static INCLUDED_CODE: Pattern = pattern!(r"\.(y|yy|l|ll|re|rl|inc|inl|def)$");
static BUILD_FILE: Pattern =
    pattern!(r"(^|/)((GNU)?[Mm]akefile(\.am)?|CMakeLists\.txt|meson\.build)$");
static MANUAL: Pattern = pattern!(r"(?i)(^|/)(README[^/]*|API[^/]*|[^/]*\.(md|rst|3))$");
static TEST: Pattern = pattern!(concat!(
    r"(?i)(^|/)((unit_?)?tests?|testing|testsuite|fuzz\w*|bench(marks?)?)/|(^|[/_-])(tests?",
    r"|fuzz(er)?)([_-][^/]*)?\.\w+$",
));
static STATIC_MACRO: Pattern = pattern!(r"(?m)^\s*#\s*define\s+(\w+)[ \t]+(\w+[ \t]+)*static\b");

/// A source file, a build file or a manual of the project.
pub(crate) struct ProjectFile {
    pub path: String,
    pub text: String,
    /// Whether it belongs to the project's tests, which may call what no user can.
    pub is_test: bool,
    is_header: bool,
    is_source: bool,
    items: OnceCell<Vec<Item>>,
}

impl ProjectFile {
    pub fn items(&self) -> &[Item] {
        self.items.get_or_init(|| items(&self.text))
    }

    pub fn is_header(&self) -> bool {
        self.is_header
    }

    pub fn is_code(&self) -> bool {
        !self.is_test && (self.is_source || self.is_header)
    }

    pub fn is_build_file(&self) -> bool {
        !self.is_test && BUILD_FILE.is_match(&self.path)
    }

    pub fn is_manual(&self) -> bool {
        MANUAL.is_match(&self.path)
    }

    /// Whether the word stands anywhere in it, which is far quicker to tell than its tokens.
    pub fn mentions(&self, word: &str) -> bool {
        has_word(&self.text, word)
    }

    /// The definition of `name`. Of several, it is the one that holds the line.
    pub fn function(&self, name: &str, line: Option<u32>) -> Option<Function<'_>> {
        let offset = line.map(|line| {
            self.text.split_inclusive('\n').take(line as usize).map(str::len).sum::<usize>()
        });
        let named = self.functions().filter(|function| function.name == name);
        let begun = named.filter(|function| offset.is_none_or(|offset| function.start < offset));
        let listed =
            begun.last().filter(|function| offset.is_none_or(|at| at <= function.end() + 200));
        // The outline has no methods within classes, and nothing from an `#else`.
        listed.or_else(|| {
            let from = offset.map_or(0, |at| self.text.floor_char_boundary(at.saturating_sub(200)));
            let wanted = &self.text[from..self.text.floor_char_boundary(from + 600)];
            let found = closest_definition(&self.text, name, wanted)?;
            Some(Function {
                file: self,
                name: &self.text[found.name_start..found.name_start + name.len()],
                start: found.span.start,
                opening_brace: found.opening_brace,
                text: &self.text[found.span],
            })
        })
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.items().iter().filter_map(|item| match item.kind {
            ItemKind::Function { opening_brace } => Some(Function {
                file: self,
                name: &item.name,
                start: item.range.start,
                opening_brace,
                text: self.text.get(item.range.clone())?,
            }),
            _ => None,
        })
    }
}

pub(crate) fn is_test_path(path: &str) -> bool {
    TEST.is_match(path)
}

pub(crate) fn has_word(text: &str, word: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let mut places = text.match_indices(word).map(|(at, _)| at);
    places.any(|at| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
}

/// A function's definition. Its offsets are those of its file.
#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub file: &'a ProjectFile,
    pub name: &'a str,
    pub start: usize,
    pub opening_brace: usize,
    pub text: &'a str,
}

impl Function<'_> {
    /// Its namespaces, as in `outer::inner`, or nothing.
    pub fn namespace(&self) -> String {
        let item = self.file.items().iter().find(|item| item.range.start == self.start);
        item.map(|item| item.namespaces.join("::")).unwrap_or_default()
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

impl PartialEq for Function<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.file.path, self.opening_brace) == (&other.file.path, other.opening_brace)
    }
}

/// What the name of a type stands for, behind its aliases.
pub(crate) struct ResolvedType<'a> {
    /// Its tag, or the last name that could be followed.
    pub name: String,
    pub is_pointer: bool,
    pub definition: Option<(&'a ProjectFile, &'a Item)>,
}

/// The files of a project's old revision that tell what its users can call.
pub(crate) struct Project {
    pub files: Vec<ProjectFile>,
    /// The last part of its repository's address.
    pub name: String,
    /// The macros that expand to `static`.
    static_macros: Vec<String>,
}

impl Project {
    /// Reads the case's project. A case with no repository gets one file, which holds its function.
    pub fn load(source: &CaseSource, cancel: &Cancel) -> Result<Self> {
        let Some(fix) = &source.history else {
            let only = (source.file(Route::Function).to_owned(), source.old.clone());
            return Ok(Self::of("", "", [only]));
        };
        Self::read(&fix.repository(cancel)?, fix)
    }

    pub fn read(repository: &Repository, fix: &FixCommit) -> Result<Self> {
        let (mut texts, mut total) = (Vec::new(), 0);
        let mut blobs = repository.blobs(fix.commit(Revision::Old))?;
        blobs.sort_by(|one, other| one.path.cmp(&other.path));
        for Blob { path, id } in blobs {
            let is_wanted = is_source(&path)
                || path == fix.file
                || is_header(&path)
                || [&INCLUDED_CODE, &BUILD_FILE, &MANUAL].iter().any(|it| it.is_match(&path));
            let bytes = if is_wanted { repository.object(&id)? } else { continue };
            if bytes.len() as u64 > LARGEST_FILE {
                continue;
            }
            total += bytes.len() as u64;
            if total > LARGEST_PROJECT {
                return Err(SourceError::TooLarge { mebibytes: LARGEST_PROJECT >> 20 }.into());
            }
            texts.push((path, mask_invalid_utf8(&bytes)));
        }
        Ok(Self::of(flawlab_repo::project_name(&fix.repo), &fix.file, texts))
    }

    /// `audited` is the path of the audited function's file, which is never taken for a test.
    pub fn of(
        name: &str,
        audited: &str,
        texts: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let files = Vec::from_iter(texts.into_iter().map(|(path, text)| {
            let is_test = path != audited && (is_test_path(&path) || text.contains(FUZZ_TARGET));
            let (is_header, is_source) = (is_header(&path), is_source(&path));
            ProjectFile { path, text, is_test, is_header, is_source, items: OnceCell::new() }
        }));
        let macros = files.iter().flat_map(|file| STATIC_MACRO.captures_iter(&file.text));
        let static_macros = macros.map(|found| found[1].to_owned()).collect();
        Self { files, name: name.into(), static_macros }
    }

    pub fn file(&self, path: &str) -> Option<&ProjectFile> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The files of code, other than tests, that have this word.
    pub fn code_with<'a>(&'a self, word: &str) -> impl Iterator<Item = &'a ProjectFile> {
        self.files.iter().filter(move |file| file.is_code() && file.mentions(word))
    }

    pub fn functions_named<'a>(&'a self, name: &str) -> impl Iterator<Item = Function<'a>> {
        self.code_with(name)
            .flat_map(ProjectFile::functions)
            .filter(move |found| found.name == name)
    }

    /// Whether other files can call it. `static` may stand in an earlier prototype alone, or behind
    /// a macro.
    pub fn has_external_linkage(&self, function: Function<'_>) -> bool {
        let is_static =
            |word: &str| word == "static" || self.static_macros.iter().any(|name| name == word);
        let mut declared = function.file.items().iter().filter(|item| item.name == function.name);
        !tokens(function.text).take_while(|word| *word != function.name).any(is_static)
            && !declared.any(|item| {
                item.namespaces.iter().any(String::is_empty)
                    || item.head.iter().any(|word| is_static(word))
            })
    }

    /// Follows the aliases of a type's name. `near` is searched first, since two files may give one
    /// name to different types.
    pub fn resolve<'a>(&'a self, name: &str, near: &'a ProjectFile) -> ResolvedType<'a> {
        let mut found = ResolvedType { name: name.into(), is_pointer: false, definition: None };
        let mut near = near;
        for _ in 0..8 {
            let name = found.name.clone();
            let files = std::iter::once(near).chain(self.code_with(&name));
            let items = files.flat_map(|file| file.items().iter().map(move |item| (file, item)));
            let next =
                items.filter(|(_, item)| item.name == name).find(|(_, item)| match &item.kind {
                    ItemKind::Alias { target, is_pointer } => {
                        found.is_pointer |= *is_pointer;
                        *target != name
                    }
                    kind => {
                        matches!(kind, ItemKind::Structure { .. } | ItemKind::Enumeration { .. })
                    }
                });
            match next {
                Some((file, Item { kind: ItemKind::Alias { target, .. }, .. })) => {
                    (near, found.name) = (file, target.clone());
                }
                definition => return ResolvedType { definition, ..found },
            }
        }
        found
    }
}
