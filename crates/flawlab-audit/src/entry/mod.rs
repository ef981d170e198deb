//! The functions that a user of a project can call, and the conditions under which they may.
//!
//! An [`Interface`] tells the entries. Each has a [`Contract`], read from its signature, its
//! assertions and its documentation. `reach` holds a traced run against both.

mod body;
mod comments;
mod conditions;
mod contract;
mod harness;
mod headers;
mod objects;
mod prerequisites;
pub(crate) mod reach;
mod signature;

use std::collections::VecDeque;

use flawlab_code::tokens;

pub(crate) use self::contract::Contract;
pub(crate) use self::objects::Making;
use self::signature::Shape;
pub(crate) use self::signature::{Parameter, Role, Signature};
use crate::reason::{Reason, ReasonCode};
use crate::source::Binding;
use crate::source::function::{find, is_name, placed_tokens};
use crate::source::outline::Kind;
use crate::source::project::{File, Function, Project, has_word};

/// How many functions and tables the search for a function's callers may visit.
const MOST_CALLERS: usize = 200;

pub(crate) struct Interface<'a> {
    pub project: &'a Project,
    public_headers: Vec<&'a File>,
}

/// Why a function of which only the text is known is no entry, if it is none.
pub(crate) fn obstacle_in_text(binding: &Binding) -> Option<Reason> {
    let (text, name) = (&binding.old, &binding.function);
    let definition = find(text, name, text).filter(|_| binding.history.is_none())?;
    let all = Vec::from_iter(tokens(&text[definition.whole.start..definition.name]));
    let is_static = |word: &&str| {
        let is_macro = !word.contains(char::is_lowercase);
        ["static", "local"].contains(word)
            || is_macro && ["STATIC", "LOCAL", "PRIVATE"].iter().any(|part| word.contains(part))
    };
    if all.iter().any(is_static) {
        let why = format!("{name} is static, and its text does not show what its callers can pass");
        return Some(Reason::new(ReasonCode::StaticFunction, why));
    }
    let mut head = all.strip_suffix(&["~"]).unwrap_or(&all);
    let is_constructor = head.ends_with(&[name.as_str(), "::"]);
    while let [rest @ .., _, "::"] = head {
        head = rest;
    }
    let is_type = |word: &&str| is_name(word) && !["inline", "const", "extern"].contains(word);
    (!is_constructor && !head.iter().any(is_type)).then(|| {
        let why = format!("the text of {name} has lost its return type, so it may be static");
        Reason::new(ReasonCode::NoReturnType, why)
    })
}

impl<'a> Interface<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self { project, public_headers: headers::public_headers(project) }
    }

    fn is_public(&self, file: &File) -> bool {
        self.public_headers.iter().any(|header| header.path == file.path)
    }

    /// The definition that the case is about.
    pub fn audited(&self, binding: &Binding) -> Option<Function<'a>> {
        let file = self.project.file(binding.file(binding.route()))?;
        let name = find(&file.text, &binding.function, &binding.old)?.name;
        file.function(&binding.function, Some(file.text[..name].matches('\n').count() as u32 + 1))
    }

    /// Each place where a public header declares the name as a function's.
    fn declarations(&self, name: &str) -> Vec<(&'a File, usize)> {
        let mut found = Vec::new();
        for &header in self.public_headers.iter().filter(|header| header.mentions(name)) {
            let all = Vec::from_iter(placed_tokens(&header.text));
            let bodies = Vec::from_iter(
                header.functions().map(|it| it.opening_brace..it.start + it.text.len()),
            );
            let declared = all.windows(3).filter(|three| {
                let line = header.text[..three[0].at].rsplit('\n').next().unwrap_or_default();
                three[0].text == name
                    && (three[1].text == "(" || three[1].text != "," && three[2].text == "(")
                    && !line.trim_start().starts_with('#')
                    && !bodies.iter().any(|body| body.contains(&three[0].at))
            });
            found.extend(declared.map(|three| (header, three[0].at)));
        }
        found
    }

    /// Why a user of the project cannot call it, as the end of a sentence about it.
    pub fn why_no_entry(&self, function: Function<'_>) -> Option<String> {
        let declarations = self.declarations(function.name);
        let is_internal = |(header, at): &(&File, usize)| {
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

    fn shape(&self, name: &str, near: &File) -> Shape {
        let resolved = self.project.resolve(name, near);
        let kind = resolved.definition.map(|(_, item)| &item.kind);
        Shape {
            is_structure: matches!(kind, Some(Kind::Structure { .. })),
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
            let sees =
                |file: &&File| is_visible || file.path == home.path || file.mentions(last_name);
            for file in self.project.code_with(name).filter(sees) {
                for item in file.items() {
                    let text = file.text.get(item.range.clone()).unwrap_or_default();
                    let is_user = matches!(item.kind, Kind::Function { .. } | Kind::Variable)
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

    #[test]
    fn a_text_is_its_own_entry_only_if_it_shows_external_linkage() {
        let (hidden, lost) = (Some(ReasonCode::StaticFunction), Some(ReasonCode::NoReturnType));
        for (head, wanted) in [
            ("int f", None),
            ("void A::f", None),
            ("f::f", None),
            ("f::~f", None),
            ("static inline int\nf", hidden),
            ("STATIC int f", hidden),
            ("local void f", hidden),
            ("f", lost),
            (" *f", lost),
            ("N::A::f", lost),
        ] {
            let binding = Binding::of_texts("f", &format!("{head}(int a) {{ }}"), "");
            assert_eq!(obstacle_in_text(&binding).map(|reason| reason.code), wanted, "{head}");
        }
    }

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
        let source = "#define HIDDEN static\nstatic int early(void);\nHIDDEN int leaf(void) { return 0; }\n\
            static int (*table[])(void) = {leaf};\nint early(void) { return table[0](); }\n\
            int inner(void) { return early(); }\nint raw(void) { return inner(); }\n\
            int outer(void) { return raw(); }\nint unrelated(void) { /* leaf */ return 0; }";
        let header = "/* For internal use. */\nint raw(void);\n\nint outer(void);\nint unrelated(int inner);";
        let test = ("tests/all.c", "int main(void) { return inner(); }");
        assert_eq!(entries_to("leaf", &[("a.c", source), test]), "inner");
        assert_eq!(entries_to("leaf", &[("a.c", source), ("include/a.h", header), test]), "outer");
    }
}
