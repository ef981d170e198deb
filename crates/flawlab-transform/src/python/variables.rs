//! Which variables of a Python function can be renamed, and where they stand.

use std::collections::{HashMap, HashSet};

use super::facts::{Facts, has_unknown_decorator, name_of, reads_own_variables};
use super::scopes::{
    Scopes, function_of_parameter, is_comprehension, is_imported, is_variable, names_definition,
    scope_of,
};
use crate::outline::{Names, is_among, words};
use crate::tree::Node;

/// The first two are fixed by convention. The parser may take the others for keywords.
const KEPT_NAMES: &str = "self cls _ print exec match case type async await";

pub fn variables<'a>(function: Node<'_, 'a>, scopes: &Scopes<'a>, facts: &Facts<'a>) -> Names<'a> {
    let mut names = Names::default();
    let mut in_comprehensions = HashSet::new();
    let mut callers = HashMap::new();
    for node in function.descendants() {
        if node.kind() == "string" {
            keep_names_in_string(node, &mut names.kept);
        }
        if !is_variable(node) {
            continue;
        }
        let (word, owner) = (node.text(), scopes.owner(node));
        if !function.contains(owner) {
            names.free.insert(word);
            continue;
        }
        names.mentions.push(node.token());
        if is_comprehension(owner) {
            in_comprehensions.insert(word);
        }
        let is_passed_by_name = function_of_parameter(node).is_some_and(|declaring| {
            let callers =
                callers.entry(declaring.index).or_insert_with(|| Callers::new(declaring, facts));
            callers.may_name(node, facts)
        });
        // A class turns its names into attributes, and mangles `__name` into `_Class__name`.
        if is_passed_by_name
            || (scope_of(node).kind() == "class_definition" && function.contains(scope_of(node)))
            || word.starts_with('_') && word.contains("__")
            || is_imported(node)
            || names_definition(node)
            || is_among(word, KEPT_NAMES)
            || !word.is_ascii()
        {
            names.kept.insert(word);
        }
    }
    // In Python 2, the variable of a list comprehension outlives it.
    names.kept.extend(names.free.intersection(&in_comprehensions));
    if facts.reads_frames || reads_own_variables(function) {
        names.kept.extend(names.mentions.iter().map(|mention| mention.text));
    }
    names
}

fn keep_names_in_string<'a>(string: Node<'_, 'a>, kept: &mut HashSet<&'a str>) {
    let text = string.text();
    // pandas looks up `@name` in its caller's frame.
    kept.extend(
        text.split('@')
            .skip(1)
            .filter_map(|rest| words(rest).next().filter(|word| rest.starts_with(word))),
    );
    // `{name=}` prints the name. The parser can mistake a format for `:=`, and a brace for an escape.
    let is_formatted =
        text.chars().take_while(char::is_ascii_alphabetic).any(|letter| "fFtT".contains(letter));
    let shows_source = |node: Node<'_, '_>| {
        matches!(node.kind(), "=" | "named_expression")
            && matches!(node.parent().kind(), "interpolation" | "format_expression")
    };
    if is_formatted && (text.contains("\\{") || text.contains("\\N")) {
        kept.extend(words(text));
    }
    for node in string.descendants().filter(|&node| shows_source(node)) {
        kept.extend(words(node.parent().text()));
    }
}

/// How the callers of one function may use its parameters' names.
struct Callers {
    /// Whether something unseen may go by any of the names.
    may_name_any: bool,
    /// Whether the text may call the function.
    are_in_text: bool,
    /// The offset after which parameters can only be passed by name.
    keyword_only_from: usize,
}

impl Callers {
    fn new(function: Node<'_, '_>, facts: &Facts<'_>) -> Self {
        let (name, scope) = (name_of(function), scope_of(function));
        let is_method = scope.kind() == "class_definition";
        let bases = scope.child("superclasses").filter(|_| is_method);
        let may_override =
            bases.is_some_and(|bases| bases.parts().any(|base| base.text() != "object"));
        let are_in_text = is_method
            || function.kind() == "lambda"
            || facts.mentioned.contains(name)
            || facts.strings.contains(name)
            || facts.mentions_any("globals");
        let mut parameters = function.child("parameters").into_iter().flat_map(Node::parts);
        let star = parameters.find(|parameter| parameter.text().starts_with('*'));
        Self {
            may_name_any: may_override
                || name.starts_with("test")
                || has_unknown_decorator(function)
                || facts.reads_signatures,
            are_in_text,
            keyword_only_from: star.map_or(usize::MAX, |star| star.span().end),
        }
    }

    fn may_name(&self, parameter: Node<'_, '_>, facts: &Facts<'_>) -> bool {
        let is_starred = parameter.parent().kind().ends_with("splat_pattern");
        let is_named_in_text = facts.unpacks_keywords || facts.keywords.contains(parameter.text());
        self.may_name_any
            || (!is_starred
                && (parameter.span().start >= self.keyword_only_from
                    || (self.are_in_text && is_named_in_text)))
    }
}
