//! Which of the functions that a fix changed is the vulnerable one. The rules are PrimeVul's.

use flawlab_core::counted;
use flawlab_repo::FunctionText;
use regex::{Regex, escape};

use super::fix::FixedFunction;
use super::summary::{LeftOut, Reason};
use crate::advisory::Advisory;
use crate::text::base_name;

/// Why a function is taken to be vulnerable. The more reliable rules come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum LabelRule {
    /// The fix changed no other function.
    OnlyFunction,
    /// The advisory names it.
    Named,
    /// The advisory names its file, where the fix changed no other function.
    NamedFile,
    /// The fix changed it.
    Touched,
}

impl LabelRule {
    pub const RELIABLE: [Self; 3] = [Self::OnlyFunction, Self::Named, Self::NamedFile];
}

/// The position of each function that meets one of the `wanted` rules, with the best that it meets.
pub(super) fn label(
    functions: &[FixedFunction],
    advisory: &Advisory,
    wanted: &[LabelRule],
) -> Result<Vec<(usize, LabelRule)>, LeftOut> {
    // A crash's stack lists the callers of the flawed function too.
    let parts = advisory.title.iter().chain(&advisory.description).chain(&advisory.other_texts);
    let text =
        Vec::from_iter(parts.filter_map(|part| part.split("Crash state:").next())).join("\n");
    let all = Vec::from_iter(functions.iter().map(|function| &function.before));
    let meets = |function: &FunctionText, rule| match rule {
        LabelRule::OnlyFunction => all.len() == 1,
        LabelRule::Named => names_function(&text, function, &all),
        LabelRule::NamedFile => names_file(&text, function, &all),
        LabelRule::Touched => true,
    };
    let mut labelled = Vec::from_iter(all.iter().enumerate().filter_map(|(at, function)| {
        let best = LabelRule::RELIABLE.into_iter().find(|&rule| meets(function, rule));
        wanted
            .iter()
            .any(|&rule| meets(function, rule))
            .then_some((at, best.unwrap_or(LabelRule::Touched)))
    }));
    let Some(&(first, _)) = labelled.first() else {
        return Err(LeftOut::with(
            Reason::NoRule,
            format!("it changed {}", counted(all.len(), "function")),
        ));
    };
    labelled.retain(|&(at, _)| functions[at].after.is_some());
    if labelled.is_empty() {
        Err(LeftOut::with(Reason::Removed, &all[first].name))
    } else {
        Ok(labelled)
    }
}

fn has_match(text: &str, pattern: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

fn names_function(text: &str, function: &FunctionText, all: &[&FunctionText]) -> bool {
    // Of `PHP_METHOD(Class, name)`, an advisory has only the last word.
    let word = function.name.trim_end_matches(')').rsplit(['(', ' ']).next().unwrap_or_default();
    if word.is_empty() || !text.contains(word) {
        return false;
    }
    let name = escape(word);
    let names_class =
        function.class.as_ref().map(|class| has_match(text, &format!(r"\b{}\b", escape(class))));
    let namesakes = || all.iter().filter(|other| other.name == function.name);
    // A constructor, or a name that several changed functions share, must be told by its class or file.
    let is_constructor =
        function.class.as_ref() == Some(&function.name) || function.name.starts_with("__");
    let is_told_apart = namesakes()
        .all(|other| other.class == function.class || names_class == Some(true))
        && namesakes().all(|other| {
            other.file == function.file
                || other.class != function.class
                || mentions_path(text, &function.file, all)
        });
    // `parse` is also a word, so it counts only where it is written as code.
    let is_plain_word = !word
        .chars()
        .skip(1)
        .any(|letter| letter == '_' || letter.is_uppercase() || letter.is_numeric());
    let pattern = if is_plain_word || is_constructor {
        // After any other name and a dot, it is some library's function.
        let module = base_name(&function.file).split('.').next().unwrap_or_default();
        let owner = escape(function.class.as_deref().unwrap_or(module));
        let as_code = format!(
            r"(^|[^\w.:])({name} ?\(\)|{name}\(|`{name}`|{name} (function|method|constructor)\b)"
        );
        format!(r"{as_code}|\b{owner}(::|[.#]){name}\b|\bfunction '?{name}\b")
    } else {
        // A file is often named after its function.
        format!(r"\b{name}($|[^\w.]|\.($|\W))")
    };
    is_told_apart && (!is_constructor || names_class != Some(false)) && has_match(text, &pattern)
}

fn names_file(text: &str, function: &FunctionText, all: &[&FunctionText]) -> bool {
    let is_alone = all.iter().filter(|other| other.file == function.file).count() == 1;
    is_alone && mentions_path(text, &function.file, all)
}

/// Whether the text has the file's name, with as many folders as tell it from the other changed files.
fn mentions_path(text: &str, path: &str, all: &[&FunctionText]) -> bool {
    let endings = path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]).chain([path]);
    let is_shared = |ending: &&str| {
        all.iter().any(|other| {
            other.file != path && format!("/{}", other.file).ends_with(&format!("/{ending}"))
        })
    };
    let ending = endings.into_iter().find(|ending| !is_shared(ending)).unwrap_or(path);
    text.contains(base_name(path)) && has_match(text, &format!(r"(^|[^\w.-]){}\b", escape(ending)))
}
