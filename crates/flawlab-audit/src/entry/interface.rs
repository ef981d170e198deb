//! Which functions a user of a project can call.

use std::collections::VecDeque;

use flawlab_lang::c::ItemKind;
use flawlab_lang::c::{spanned_tokens, tokens};
use flawlab_repo::closest_definition;

use super::signature::{Signature, TypeShape};
use super::{comments, headers};
use crate::source::CaseSource;
use crate::source::project::{Function, Project, ProjectFile, has_word};

/// How many functions and tables the search for a function's callers may visit.
const MOST_CALLERS: usize = 200;

/// A project, and the headers that its users include.
pub(crate) struct Interface<'a> {
    pub project: &'a Project,
    pub(super) public_headers: Vec<&'a ProjectFile>,
}

impl<'a> Interface<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self { project, public_headers: headers::public_headers(project) }
    }

    pub(super) fn is_public(&self, file: &ProjectFile) -> bool {
        self.public_headers.iter().any(|header| header.path == file.path)
    }

    /// The definition that the case is about.
    pub fn audited(&self, source: &CaseSource) -> Option<Function<'a>> {
        let file = self.project.file(source.file(source.route()))?;
        let name = closest_definition(&file.text, &source.function, &source.old)?.name_start;
        file.function(&source.function, Some(file.text[..name].matches('\n').count() as u32 + 1))
    }

    /// Each place where a public header declares the name as a function's.
    pub(super) fn declarations(&self, name: &str) -> Vec<(&'a ProjectFile, usize)> {
        let mut found = Vec::new();
        for &header in self.public_headers.iter().filter(|header| header.mentions(name)) {
            let all = Vec::from_iter(spanned_tokens(&header.text));
            let bodies = Vec::from_iter(
                header.functions().map(|function| function.opening_brace..function.end()),
            );
            let declared = all.array_windows().filter(|[token, next, after_next]| {
                let line = header.text[..token.start].rsplit('\n').next().unwrap_or_default();
                token.text == name
                    && (next.text == "(" || next.text != "," && after_next.text == "(")
                    && !line.trim_start().starts_with('#')
                    && !bodies.iter().any(|body| body.contains(&token.start))
            });
            found.extend(declared.map(|[token, ..]| (header, token.start)));
        }
        found
    }

    /// Why a user of the project cannot call it, as the end of a sentence about it.
    pub fn why_no_entry(&self, function: Function<'_>) -> Option<String> {
        let declarations = self.declarations(function.name);
        let is_internal = |(header, at): &(&ProjectFile, usize)| {
            comments::beside(&header.text, *at).iter().any(|text| headers::says_internal(text))
        };
        let is_hidden =
            !self.is_public(function.file) && !self.project.has_external_linkage(function);
        if function.file.is_test {
            Some("is part of the project's tests".into())
        } else if is_hidden {
            Some("is static".into())
        } else if function.name == "main" || self.public_headers.is_empty() {
            None
        } else if declarations.is_empty() {
            let paths = self.public_headers.iter().take(4).map(|header| &*header.path);
            Some(format!("no public header declares ({})", Vec::from_iter(paths).join(", ")))
        } else {
            declarations.iter().any(is_internal).then(|| "its header calls internal".into())
        }
    }

    pub fn is_entry(&self, function: Function<'_>) -> bool {
        self.why_no_entry(function).is_none()
    }

    /// What the name of a type stands for, as seen from the file `near`.
    pub(super) fn shape(&self, name: &str, near: &ProjectFile) -> TypeShape {
        let resolved = self.project.resolve(name, near);
        let kind = resolved.definition.map(|(_, item)| &item.kind);
        TypeShape {
            is_structure: matches!(kind, Some(ItemKind::Structure { .. })),
            is_pointer: resolved.is_pointer,
        }
    }

    pub fn signature(&self, function: Function<'_>) -> Option<Signature> {
        Signature::of(function.text, function.name, &|name| self.shape(name, function.file))
    }

    /// Offers `take` the function, and then its callers from the nearest outwards, as far as each
    /// is an entry. The search does not go on beyond one that is taken.
    pub fn visit_entries(
        &self,
        function: Function<'a>,
        take: &mut dyn FnMut(Function<'a>) -> bool,
    ) {
        if self.is_entry(function) && take(function) {
            return;
        }
        let mut seen = vec![(&*function.file.path, function.name)];
        let is_shared = |function| self.project.has_external_linkage(function);
        let mut open = VecDeque::from([(function.file, function.name, is_shared(function))]);
        while let Some((home, name, is_visible)) = open.pop_front() {
            // A static name is another file's too only if that file includes its home.
            let last_name = home.path.rsplit('/').next().unwrap_or_default();
            let sees = |file: &&ProjectFile| {
                is_visible || file.path == home.path || file.mentions(last_name)
            };
            for file in self.project.code_with(name).filter(sees) {
                for item in file.items() {
                    let text = file.text.get(item.range.clone()).unwrap_or_default();
                    let is_user =
                        matches!(item.kind, ItemKind::Function { .. } | ItemKind::Variable)
                            && has_word(text, name)
                            && tokens(text).any(|word| word == name);
                    let key = (&*file.path, &*item.name);
                    if !is_user || seen.contains(&key) || seen.len() > MOST_CALLERS {
                        continue;
                    }
                    seen.push(key);
                    match file.functions().find(|caller| caller.start == item.range.start) {
                        Some(caller) if self.is_entry(caller) && take(caller) => {}
                        Some(caller) => open.push_back((file, caller.name, is_shared(caller))),
                        None => open.push_back((file, &item.name, !text.starts_with("static"))),
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries_to(name: &str, files: &[(&str, &str)]) -> String {
        let texts = files.iter().map(|(path, text)| ((*path).into(), (*text).into()));
        let project = Project::of("", "", texts);
        let mut names = Vec::new();
        let function = project.functions_named(name).next().unwrap();
        Interface::of(&project).visit_entries(function, &mut |entry| {
            names.push(entry.name);
            true
        });
        names.join(" ")
    }

    #[test]
    fn entries_are_found_past_tables_hidden_linkage_and_internal_functions() {
        let source = "#define HIDDEN static\nstatic int early(void);\n\
            HIDDEN int leaf(void) { return 0; }\n\
            static int (*table[])(void) = {leaf};\nint early(void) { return table[0](); }\n\
            int inner(void) { return early(); }\nint raw(void) { return inner(); }\n\
            int outer(void) { return raw(); }\nint unrelated(void) { /* leaf */ return 0; }";
        let header = "/* For internal use. */\nint raw(void);\n\n\
            int outer(void);\nint unrelated(int inner);";
        let test = ("tests/all.c", "int main(void) { return inner(); }");
        assert_eq!(entries_to("leaf", &[("a.c", source), test]), "inner");
        assert_eq!(entries_to("leaf", &[("a.c", source), ("include/a.h", header), test]), "outer");
    }
}
