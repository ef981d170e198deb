//! The macros and declared functions of a file and of its project's headers.
//!
//! All branches of every `#if` are read, since an edit must also be right in the configurations
//! that the analyzers do not see.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use flawlab_lang::c::tokens;

use crate::directives::{Directive, split_directives};
use crate::{BuildContext, SourceFile};

/// A file whose headers pass this many bytes in all gets no edit.
const MOST_HEADER_BYTES: u64 = 16 << 20;
/// These are the C library's, even where `-I` names the folder that holds them.
const SYSTEM_HEADERS: &str = "assert ctype dirent errno fcntl float inttypes limits locale math \
    netdb pthread setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings time \
    unistd wchar arpa netinet sys";

/// One definition of a macro.
#[derive(Debug, Default)]
pub(super) struct Macro {
    /// It has parameters only if it is called like a function.
    pub parameters: Option<Vec<String>>,
    pub body: Vec<String>,
    /// Another build may define it otherwise, or not at all.
    pub is_conditional: bool,
}

/// What a file and its project's headers define.
#[derive(Debug, Default)]
pub(super) struct Definitions {
    pub macros: HashMap<String, Vec<Macro>>,
    /// The names that stand before a bracket outside of any function.
    pub functions: HashSet<String>,
    /// Every name in the file and its headers.
    pub names: HashSet<String>,
    /// Every name in its headers.
    pub header_names: HashSet<String>,
    /// A header could not be read, or a macro names it.
    pub is_incomplete: bool,
}

impl Definitions {
    pub(super) fn of(text: &str, context: &BuildContext) -> Self {
        let mut all = Self::default();
        let find = |name: &str, beside: Option<&Path>| {
            let folders = beside.map(Path::to_owned).into_iter().chain(context.include_folders());
            let mut paths = folders.chain([PathBuf::from("/")]).map(|folder| folder.join(name));
            paths.find(|path| path.is_file())?.canonicalize().ok()
        };
        let mut waiting = Vec::from_iter(all.read(text).iter().filter_map(|name| find(name, None)));
        for (flag, value) in &context.flags {
            match *flag {
                "-D" => all.define(&value.replacen('=', " ", 1), true),
                "-include" | "-imacros" => waiting.extend(find(value, None)),
                _ => {}
            }
        }
        let (mut seen, mut bytes) = (HashSet::new(), 0);
        while let Some(path) = waiting.pop() {
            if !seen.insert(path.clone()) {
                continue;
            }
            bytes += path.metadata().map_or(0, |metadata| metadata.len());
            if bytes > MOST_HEADER_BYTES {
                all.is_incomplete = true;
                break;
            }
            let Ok(header) = SourceFile::read(&path) else {
                all.is_incomplete = true;
                break;
            };
            all.header_names.extend(tokens(&header.text).map(str::to_owned));
            let included = all.read(&header.text);
            waiting.extend(included.iter().filter_map(|name| find(name, path.parent())));
        }
        all
    }

    /// Returns the headers that `text` includes, other than the C library's.
    fn read(&mut self, text: &str) -> Vec<String> {
        let (code, directives) = split_directives(text);
        self.names.extend(tokens(&code).map(str::to_owned));
        let has_guard = matches!(
        &directives[..],
        [first, second, ..] if first.name == "ifndef" && second.name == "define" && first.rest == second.rest
        );
        let (mut depth, mut included) = (0_usize, Vec::new());
        for Directive { name, rest, .. } in &directives {
            if name != "include" {
                self.names.insert(name.clone());
                self.names.extend(tokens(rest).map(str::to_owned));
            }
            match name.as_str() {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" => depth = depth.saturating_sub(1),
                "define" => self.define(rest, depth > usize::from(has_guard)),
                "undef" => self.define(rest, true),
                "include" | "include_next" | "import" => match rest.strip_prefix(['"', '<']) {
                    Some(header) => included.extend(project_header(header, rest.starts_with('<'))),
                    None => self.is_incomplete = true,
                },
                _ => {}
            }
        }
        self.read_functions(&code);
        included
    }

    fn define(&mut self, definition: &str, is_conditional: bool) {
        let mut words = tokens(definition).map(str::to_owned);
        let Some(name) = words.next() else { return };
        let is_called = definition.strip_prefix(&name).is_some_and(|rest| rest.starts_with('('));
        let parameters = is_called.then(|| words.by_ref().take_while(|word| word != ")").collect());
        let body = words.collect();
        self.macros.entry(name).or_default().push(Macro { parameters, body, is_conditional });
    }

    fn read_functions(&mut self, code: &str) {
        let (mut depth, mut previous) = (0_usize, "");
        for token in tokens(code) {
            match token {
                // What stands in `extern "C" { … }` is still outside of any function.
                "{" if !previous.starts_with('"') => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                "(" if depth == 0 => _ = self.functions.insert(previous.to_owned()),
                _ => {}
            }
            previous = token;
        }
    }

    /// The body of a macro that is the same in every build, and takes no arguments.
    pub(super) fn fixed(&self, name: &str) -> Option<&[String]> {
        match &self.macros.get(name)?[..] {
            [Macro { parameters: None, body, is_conditional: false }] => Some(body),
            _ => None,
        }
    }
}

/// The header's name, unless it is the C library's. `spelt` is what follows the opening quote or
/// angle bracket.
fn project_header(spelt: &str, is_angled: bool) -> Option<String> {
    let name = spelt.split(['"', '>']).next()?;
    let stem = name.split(['.', '/']).next()?;
    let is_system = is_angled && SYSTEM_HEADERS.split_whitespace().any(|known| known == stem);
    (!is_system).then(|| name.to_owned())
}
