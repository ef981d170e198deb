//! The structures that entries take, and the functions that make and release them.

use flawlab_lang::c::ItemKind;
use flawlab_lang::c::tokens;

use super::body::{ASSIGNMENTS, Body, split_list};
use super::interface::Interface;
use super::signature::{Parameter, ParameterRole, Signature, pair_up, parameter};
use crate::pattern::{Pattern, pattern};
use crate::source::project::{Function, ProjectFile, ResolvedType, has_word};

static INITIALISER: Pattern = pattern!(concat!(
    r"(?i:(^|_)(init(iali[sz]e)?|set_?up|create|new|open|construct)(_|\d*$))|Init|Setup|Create",
    r"|New(\b|[A-Z])|Open",
));
static RELEASER: Pattern =
    pattern!(r"(?i)free|destr|delete|close|release|unref|dispose|deinit|clean_?up|fini");

pub(super) fn is_releaser(name: &str) -> bool {
    RELEASER.is_match(name)
}

static DESTRUCTOR: Pattern = pattern!(
    r"(?i)(free|destroy|delete|close|release|dispose|deinit|clean_?up|fini(sh|ali[sz]e)?)$"
);
static REUSABLE: Pattern = pattern!(concat!(
    r"(?i)\b(safe|harmless|fine|ok|okay|may|can)\b[^.]*\b(twice|again|more than once|repeated",
    r"|reuse)|idempotent",
));

/// Whether an object is not to be used again once it has been given to this entry.
pub(super) fn ends_object(name: &str, signature: &Signature, documentation: &str) -> bool {
    let is_reusable =
        REUSABLE.find(documentation).is_some_and(|found| !found.as_str().contains(" not"));
    signature.parameters.len() == 1 && DESTRUCTOR.is_match(name) && !is_reusable
}

/// How an entry brings an object into being.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Construction {
    ReturnsPointer,
    ReturnsValue,
    /// It stores the object through a pointer to a pointer.
    StoresPointer,
    /// It sets up memory that the caller gives as the parameter at this position.
    Initialises(usize),
}

/// An entry that makes objects of some type.
pub(crate) struct Constructor<'a> {
    pub function: Function<'a>,
    pub construction: Construction,
}

/// The parameter that a function of this name sets up, if any.
pub(super) fn initialised(name: &str, signature: &Signature) -> Option<usize> {
    let at = signature.parameters.iter().position(|parameter| {
        parameter.depth == 1
            && matches!(parameter.role, ParameterRole::Object { .. } | ParameterRole::Out)
    })?;
    // One that opens or creates something else may only read its parameter.
    let is_written = signature.parameters[at].is_written || name.to_lowercase().contains("init");
    (is_written && INITIALISER.is_match(name) && !is_releaser(name)).then_some(at)
}

impl<'a> Interface<'a> {
    pub(super) fn type_of(&self, parameter: &Parameter, near: &'a ProjectFile) -> ResolvedType<'a> {
        self.project.resolve(&parameter.type_name, near)
    }

    /// Whether users see only its name.
    pub(super) fn is_private(&self, resolved: &ResolvedType<'_>) -> bool {
        let is_hidden = |(file, _): (&ProjectFile, _)| !self.is_public(file);
        !self.public_headers.is_empty() && resolved.definition.is_some_and(is_hidden)
    }

    /// The members of a structure, with the roles that they would have as parameters.
    pub(super) fn members(&self, resolved: &ResolvedType<'_>) -> (Vec<Parameter>, String) {
        let Some((file, item)) = resolved.definition else { return Default::default() };
        let ItemKind::Structure { body } = &item.kind else { return Default::default() };
        let (text, no_body) = (&file.text[body.clone()], Body::default());
        let words = Vec::from_iter(tokens(text));
        let mut members = Vec::new();
        for statement in words.split(|word| *word == ";").filter(|words| !words.is_empty()) {
            let parts = split_list(statement);
            let first = parts[0];
            let base = first.iter().position(|word| *word == "*").unwrap_or(first.len().max(1) - 1);
            for (at, part) in parts.into_iter().enumerate() {
                let declared =
                    if at == 0 { part.to_vec() } else { [&first[..base], part].concat() };
                members.push(parameter(&declared, &no_body, &|name| self.shape(name, file)));
            }
        }
        pair_up(&mut members, &no_body);
        (members, text.to_owned())
    }

    /// The entries whose signatures name the type of the parameter, each with that signature.
    fn entries_about(&self, type_name: &str) -> Vec<(Function<'a>, Signature)> {
        let functions = self.project.code_with(type_name).flat_map(ProjectFile::functions);
        let about = functions.filter(|function| {
            let head = function.text.get(..function.opening_brace - function.start);
            tokens(head.unwrap_or_default()).any(|word| word == type_name)
                && self.is_entry(*function)
        });
        about.filter_map(|function| Some((function, self.signature(function)?))).collect()
    }

    /// The entries that make an object of the parameter's type.
    pub fn constructors(&self, wanted: &Parameter) -> Vec<Constructor<'a>> {
        let construction = |function: Function<'_>, signature: &Signature| {
            let is_wanted = |parameter: &Parameter| parameter.type_name == wanted.type_name;
            if signature.head_has(&wanted.type_name) {
                let is_pointer = signature.head_has("*")
                    || self.shape(&wanted.type_name, function.file).is_pointer;
                Some(if is_pointer {
                    Construction::ReturnsPointer
                } else {
                    Construction::ReturnsValue
                })
            } else if signature
                .parameters
                .iter()
                .any(|parameter| is_wanted(parameter) && parameter.depth == 2)
            {
                Some(Construction::StoresPointer)
            } else {
                let at = initialised(function.name, signature)?;
                is_wanted(&signature.parameters[at]).then_some(Construction::Initialises(at))
            }
        };
        let entries = self.entries_about(&wanted.type_name).into_iter();
        let made = entries.filter_map(|(function, signature)| {
            let construction = construction(function, &signature)?;
            Some(Constructor { function, construction })
        });
        made.collect()
    }

    /// Whether a function that takes the parameter's type changes this member of it.
    pub(super) fn maintains(&self, wanted: &Parameter, member: &str) -> bool {
        let functions = self.project.code_with(&wanted.type_name).flat_map(ProjectFile::functions);
        let mut about = functions.filter(|function| {
            function.name != "main" && has_word(function.text, &wanted.type_name)
        });
        about.any(|function| {
            Vec::from_iter(tokens(function.text)).array_windows().any(|window| match window {
                ["++" | "--", _, "->", name] => *name == member,
                [_, "->", name, operator] => *name == member && ASSIGNMENTS.contains(operator),
                _ => false,
            })
        })
    }

    /// The entry that takes only such an object, and ends its life.
    pub fn destructor(&self, wanted: &Parameter) -> Option<Function<'a>> {
        let found =
            self.entries_about(&wanted.type_name).into_iter().find(|(function, signature)| {
                is_releaser(function.name)
                    && matches!(&signature.parameters[..], [only] if only.depth == 1)
            });
        found.map(|(function, _)| function)
    }
}
