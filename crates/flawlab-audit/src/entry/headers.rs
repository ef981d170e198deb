//! Which of a project's headers its users include.

use flawlab_lang::c::ItemKind;
use flawlab_lang::c::comments;

use crate::pattern::{Pattern, pattern};
use crate::source::project::{Project, ProjectFile, has_word};

/// Telling headers apart by their use reads the whole project for each of their functions.
const MOST_COMPARED: usize = 16;

static INSTALL_RULE: Pattern = pattern!(concat!(
    r"(?m)^[ \t]*(\w+)_HEADERS[ \t]*\+?=.*|(?i:\binstall(?:_headers)?\s*\([^)]*\))",
    r"|PUBLIC_HEADER\s[^)]*|^\t.*(?i:install|cp ).*(?i:inc).*",
));
static VARIABLE: Pattern = pattern!(r"\$[({](\w+)[)}]");
static HEADER_NAME: Pattern = pattern!(r"[\w./*+-]*\.(?:hpp|hxx|hh|h)\b");
static INCLUDE: Pattern = pattern!(r#"(?m)^\s*#\s*include\s*["<]([^">]+)"#);
static PUBLIC_FOLDER: Pattern = pattern!(r"(?i)(^|/)(include|inc|public|api)/");
static INTERNAL_PATH: Pattern = pattern!(concat!(
    r"(?i)intern|private|(^|[/_.-])(priv|impl|local|details?|third.?party|vendor|deps|examples?",
    r"|samples?)[/_.-]|[_-](int|p|i)\.\w+$",
));
static INTERNAL_FILE: Pattern = pattern!(concat!(
    r"(?i)^\W*(\S+\.h\W+)?(internal|private)\b|\b(internal|private) (header|use only|to th)",
    r"|\b(header|file) is (internal|private)|not (a )?(part of the )?public|not installed",
    r"|do not include",
));
static INTERNAL_FUNCTION: Pattern = pattern!(concat!(
    r"(?i)^\W*(internal|private)\b|[@\\](internal|private)\b|internal use",
    r"|not (a )?(part of the )?public|(do not|don't|never) (call|use)( this",
    r"| it)?( function)?( directly|\s*[.*])",
));

/// Whether a comment on a declaration keeps users away from it.
pub(super) fn says_internal(comment: &str) -> bool {
    INTERNAL_FUNCTION.is_match(comment)
}

/// The first of these that gives any: the headers that the build installs, those in a folder such
/// as `include`, those that the manual includes, and those that nothing marks as internal.
pub(super) fn public_headers(project: &Project) -> Vec<&ProjectFile> {
    let all =
        Vec::from_iter(project.files.iter().filter(|file| file.is_header() && file.is_code()));
    let unmarked = Vec::from_iter(all.iter().copied().filter(|file| !is_marked_internal(file)));
    let only = |is_wanted: &dyn Fn(&ProjectFile) -> bool| {
        let found = Vec::from_iter(unmarked.iter().copied().filter(|file| is_wanted(file)));
        found.iter().any(|file| functions_of(file).next().is_some()).then_some(found)
    };
    let installed = installed_names(project);
    let is_installed = |file: &ProjectFile| installed.iter().any(|name| is_named(file, name, &all));
    let in_manual = project.files.iter().filter(|file| file.is_manual());
    let in_manual = Vec::from_iter(in_manual.flat_map(|file| included(&file.text)));
    let mut public = only(&is_installed)
        .or_else(|| only(&|file| PUBLIC_FOLDER.is_match(&file.path)))
        .or_else(|| only(&|file| in_manual.iter().any(|name| has_path(file, name))))
        .or_else(|| {
            only(&|file| unmarked.len() > MOST_COMPARED || !only_joins_parts(file, project))
        })
        .or_else(|| only(&|_| true))
        .unwrap_or_default();

    // A header may do nothing but include the others.
    let mut next = 0;
    while let Some(&header) = public.get(next) {
        for name in included(&header.text) {
            let named = unmarked.iter().copied().filter(|file| has_path(file, name));
            let nearest = named.max_by_key(|file| folder_of(file) == folder_of(header));
            let is_new = |file: &&ProjectFile| public.iter().all(|known| known.path != file.path);
            public.extend(nearest.filter(is_new));
        }
        next += 1;
    }
    public
}

fn included(text: &str) -> impl Iterator<Item = &str> {
    INCLUDE.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

fn folder_of(file: &ProjectFile) -> &str {
    &file.path[..file.path.rfind('/').map_or(0, |at| at + 1)]
}

fn has_path(file: &ProjectFile, ending: &str) -> bool {
    let path = file.path.trim_end_matches(".in").trim_end_matches(".cmake");
    format!("/{path}").ends_with(&format!("/{}", ending.trim_start_matches(['.', '/'])))
}

/// A name from a build file is a path from the root if there is such a file, and else a last name.
fn is_named(file: &ProjectFile, name: &str, all: &[&ProjectFile]) -> bool {
    match name.split_once('*') {
        Some((folder, _)) => folder_of(file) == folder,
        None if all.iter().any(|other| other.path == name) => file.path == name,
        None => has_path(file, name.rsplit('/').next().unwrap_or(name)),
    }
}

fn is_marked_internal(file: &ProjectFile) -> bool {
    let first = file.items().first().map_or(file.text.len(), |item| item.range.start);
    // The comment that touches the first declaration is about that alone.
    let preamble = file.text[..first].rfind("\n\n").max(file.text[..first].rfind('#'));
    let preamble = &file.text[..preamble.unwrap_or(first)];
    INTERNAL_PATH.is_match(&file.path)
        || comments(preamble).any(|comment| INTERNAL_FILE.is_match(comment))
}

fn functions_of(header: &ProjectFile) -> impl Iterator<Item = &str> {
    let items = header.items().iter().filter(|item| match item.kind {
        ItemKind::Prototype | ItemKind::Function { .. } => true,
        ItemKind::Structure { .. } => header.text[item.range.clone()].starts_with("class"),
        _ => false,
    });
    items.map(|item| &*item.name)
}

/// Whether the library itself calls every function of the header from another file, which is the
/// mark of a header that only joins its parts.
fn only_joins_parts(header: &ProjectFile, project: &Project) -> bool {
    let stem = header.path.rsplit('/').next().and_then(|name| name.split('.').next());
    let is_namesake = stem.is_some_and(|stem| {
        stem.trim_start_matches("lib").eq_ignore_ascii_case(project.name.trim_start_matches("lib"))
    });
    let is_called = |name: &str| {
        project.code_with(name).filter(|file| !file.is_header()).any(|file| {
            file.functions().all(|function| ![name, "main"].contains(&function.name))
                && file.functions().any(|function| has_word(function.text, name))
        })
    };
    !is_namesake && functions_of(header).all(is_called)
}

/// The headers that Make, Automake, CMake or Meson would install, as paths from the root.
fn installed_names(project: &Project) -> Vec<String> {
    let mut names = Vec::new();
    for file in project.files.iter().filter(|file| file.is_build_file()) {
        let text = file.text.replace("\\\r\n", " ").replace("\\\n", " ");
        for rule in INSTALL_RULE.captures_iter(&text) {
            let is_left_out = rule.get(1).is_some_and(|prefix| {
                !file.path.ends_with(".am")
                    || ["noinst", "check", "EXTRA"]
                        .iter()
                        .any(|word| prefix.as_str().contains(word))
            });
            if is_left_out {
                continue;
            }
            let values = VARIABLE.captures_iter(&rule[0]).map(|name| value_of(&name[1], &text));
            let words = format!("{} {}", &rule[0], Vec::from_iter(values).join(" "));
            let found = HEADER_NAME.find_iter(&words).map(|name| name.as_str());
            names.extend(
                found.map(|name| {
                    format!("{}{}", folder_of(file), name.trim_start_matches(['.', '/']))
                }),
            );
        }
    }
    names
}

/// All that a build file assigns to a variable.
fn value_of(variable: &str, text: &str) -> String {
    let assignment =
        format!(r"(?m)^[ \t]*{variable}[ \t]*[:+?]?=.*|(?i:set)\s*\(\s*{variable}\s[^)]*");
    let Ok(assignment) = regex::Regex::new(&assignment) else { return String::new() };
    Vec::from_iter(assignment.find_iter(text).map(|found| found.as_str())).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn public(more: &[(&str, &str)]) -> String {
        let usual = [("src/zip.h", "int zip(void);"), ("src/bits.h", "int bits(void);")];
        let texts = usual.iter().chain(more).map(|(path, text)| ((*path).into(), (*text).into()));
        let project = Project::of("repo", "", texts);
        Vec::from_iter(public_headers(&project).iter().map(|file| &*file.path)).join(" ")
    }

    #[test]
    fn the_build_the_layout_the_manual_and_use_each_tell_the_public_header() {
        for telling in [
            (
                "src/Makefile.am",
                "mine = \\\n zip.h\ninclude_HEADERS = $(mine)\nnoinst_HEADERS = bits.h",
            ),
            ("CMakeLists.txt", "set(API src/zip.h)\ninstall(FILES ${API}\n DESTINATION include)"),
            ("meson.build", "install_headers('src/zip.h')"),
            ("Makefile", "ALL_HEADERS = src/bits.h\ninstall:\n\tcp src/zip.h $(PREFIX)/include"),
            ("README.md", "```c\n#include <zip.h>\n```"),
            ("src/zip.c", "int zip(void) { return bits(); }"),
        ] {
            assert_eq!(public(&[telling]), "src/zip.h", "{telling:?}");
        }
        let umbrella = ("include/all.h", "#include \"zip.h\"\nint version(void);");
        assert_eq!(public(&[umbrella]), "include/all.h src/zip.h");
    }

    #[test]
    fn a_header_that_is_marked_as_internal_is_never_public() {
        let marked = [
            ("src/zip_priv.h", "int a(void);"),
            ("src/table.h", "/* Not part of the public API. */\n#pragma once\nint b(void);"),
            ("tests/check.h", "int c(void);"),
        ];
        assert_eq!(public(&marked), "src/zip.h src/bits.h");
    }
}
