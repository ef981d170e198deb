//! All that may lead to a function, by the names in the project's text.

use std::collections::{HashMap, HashSet, VecDeque};

use flawlab_lang::c::{self, ItemKind, tokens};
use flawlab_lang::is_name;

use crate::pattern::{Pattern, pattern};
use crate::source::files::is_source;
use crate::source::project::{FUZZ_TARGET, Project, ProjectFile};

const NEAR: usize = 3;

static MACRO: Pattern = pattern!(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\r?\n)*.*)");

/// A function, a table or a macro.
#[derive(Clone, Copy)]
struct Definition<'a> {
    file: &'a ProjectFile,
    name: &'a str,
    text: &'a str,
}

impl Definition<'_> {
    /// How many folders its path has in common with the file's.
    fn closeness(&self, file: &ProjectFile) -> usize {
        let folders = self.file.path.split('/').zip(file.path.split('/'));
        folders.take_while(|(one, other)| one == other).count()
    }

    fn is_seen_from(&self, file: &ProjectFile) -> bool {
        let is_static = || tokens(self.text).take(3).any(|word| word == "static");
        let last_name = self.file.path.rsplit('/').next().unwrap_or_default();
        file.path == self.file.path
            || self.file.is_header()
            // A library calls nothing in its tests.
            || (file.is_test || !self.file.is_test) && (!is_static() || file.mentions(last_name))
    }
}

/// The functions from which a chain of mentions leads to one function. A mention in a table or an
/// assignment counts as a call, so there are more of them than can really reach it.
pub(crate) struct Callers<'a> {
    /// The fewest calls from a function of each name.
    distances: HashMap<&'a str, usize>,
    /// The texts of the function and of what is at most [`NEAR`] calls from it, the nearest first.
    near: Vec<&'a str>,
    /// The path, name and distance of each `main` and fuzz target.
    starts: Vec<(&'a str, &'a str, usize)>,
}

impl<'a> Callers<'a> {
    pub fn of(project: &'a Project, path: &str, function: &str) -> Self {
        let all = Vec::from_iter(project.files.iter().flat_map(definitions));
        let mut users: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut namesakes: HashMap<&str, Vec<Definition<'_>>> = HashMap::new();
        for (at, definition) in all.iter().enumerate() {
            namesakes.entry(definition.name).or_default().push(*definition);
            for name in HashSet::<&str>::from_iter(tokens(definition.text).filter(|it| is_name(it)))
            {
                users.entry(name).or_default().push(at);
            }
        }
        let is_audited = |at: &usize| all[*at].file.path == path && all[*at].name == function;
        let mut seen = HashSet::<usize>::from_iter((0..all.len()).filter(is_audited));
        let mut open = VecDeque::from_iter(seen.iter().map(|at| (*at, 0)));
        let mut callers = Self { distances: HashMap::new(), near: Vec::new(), starts: Vec::new() };
        // A macro that defines tests gives one name to hundreds of functions.
        let mut nearest_namesakes: HashMap<(&str, &str), usize> = HashMap::new();
        while let Some((at, distance)) = open.pop_front() {
            let callee @ Definition { file, name, .. } = all[at];
            callers.distances.entry(name).or_insert(distance);
            if name == "main" || name == FUZZ_TARGET {
                callers.starts.push((&file.path, name, distance));
                continue;
            }
            callers.near.extend((distance <= NEAR).then_some(callee.text));
            for &user in users.get(name).into_iter().flatten() {
                let from = all[user].file;
                if seen.contains(&user) || !callee.is_seen_from(from) {
                    continue;
                }
                // A repository may hold copies of a library, and each program uses the nearest.
                let nearest = *nearest_namesakes.entry((name, &from.path)).or_insert_with(|| {
                    let rivals = namesakes[name].iter();
                    let rivals = rivals.filter(|it| !it.file.is_header() && it.is_seen_from(from));
                    rivals.map(|it| it.closeness(from)).max().unwrap_or_default()
                });
                if callee.closeness(from) >= nearest {
                    seen.insert(user);
                    open.push_back((user, distance + 1));
                }
            }
        }
        callers
    }

    /// The fewest calls between a function of this name and the audited one, which has 0.
    pub fn distance(&self, name: &str) -> Option<usize> {
        self.distances.get(name).copied()
    }

    pub(super) fn near_texts(&self) -> &[&'a str] {
        &self.near
    }

    pub(super) fn starts(&self) -> impl Iterator<Item = (&'a str, &'a str, usize)> {
        self.starts.iter().copied()
    }
}

fn definitions(file: &ProjectFile) -> Vec<Definition<'_>> {
    if !is_source(&file.path) && !file.is_header() {
        return Vec::new();
    }
    let items = file.items().iter();
    let items =
        items.filter(|item| matches!(item.kind, ItemKind::Function { .. } | ItemKind::Variable));
    let items = items.filter_map(|item| {
        Some(Definition { file, name: &item.name, text: file.text.get(item.range.clone())? })
    });
    let macros = MACRO.captures_iter(&file.text).map(|found| {
        let (_, [name, text]) = found.extract();
        Definition { file, name, text }
    });
    // The outline has nothing from an `#else`, where a portable `main` often stands. So a program's
    // start counts as mentioning all that its file does.
    let starts = ["main", FUZZ_TARGET].into_iter().filter(|name| {
        file.mentions(name) && c::definitions(&file.text, name).into_iter().next().is_some()
    });
    let starts = starts.map(|name| Definition { file, name, text: &file.text });
    let others = items.chain(macros).filter(|it| !["main", FUZZ_TARGET].contains(&it.name));
    others.chain(starts).collect()
}
