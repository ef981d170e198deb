//! The reader of Python.

mod body;
mod facts;
mod function_names;
mod scopes;
mod variables;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::Language;

use self::facts::{Facts, name_of, reads_own_variables};
use self::scopes::Scopes;
use crate::outline::{Family, Function, Outline};
use crate::refusal::Refusal;
use crate::tree::Tree;

static GRAMMAR: LazyLock<Language> = LazyLock::new(|| tree_sitter_python::LANGUAGE.into());

/// The grammar's scanner keeps its levels of indentation in a buffer of fixed size.
const MAX_INDENTATIONS: usize = 200;

pub fn read(text: &str) -> Result<Outline<'_>, Refusal> {
    let indentations: HashSet<&str> =
        text.lines().map(|line| &line[..line.len() - line.trim_start().len()]).collect();
    if indentations.len() > MAX_INDENTATIONS {
        return Err(Refusal::TooDeep);
    }
    let tree = Tree::parse(&GRAMMAR, text, ("", ""))?;
    let root = tree.root();
    // The grammar accepts a body that has lost its indentation, as an empty one.
    if root.descendants().any(|node| node.kind() == "block" && node.parts().next().is_none()) {
        return Err(Refusal::DoesNotParse);
    }
    let (scopes, facts) = (Scopes::new(root), Facts::new(root));
    let (tokens, mut comments) = tree.tokens_and_comments("string");
    let third_line = text.split_inclusive('\n').take(2).map(str::len).sum();
    comments.retain(|comment| comment.start >= third_line || !has_effect(text, comment));
    let definitions: Vec<_> = root.outermost(|node| node.kind() == "function_definition").collect();
    let mut outline = Outline {
        text,
        family: Family::Python,
        tokens,
        comments,
        directives: Vec::new(),
        reads_line_numbers: facts
            .mentions_any("f_lineno tb_lineno co_firstlineno getsource getsourcelines"),
        functions: Ok(Vec::new()),
        function_names: function_names::function_names(root, &definitions, &scopes, &facts),
    };
    let functions = definitions.iter().map(|&function| {
        let is_inspected = facts.reads_frames || reads_own_variables(function);
        let bar = is_inspected.then_some(Refusal::InspectsItself);
        Function {
            name: name_of(function),
            variables: variables::variables(function, &scopes, &facts),
            places: body::places(function, &outline),
            bars_statements: bar,
            wrapper: bar.map_or_else(|| body::wrapper(function, &outline), Err),
        }
    });
    outline.functions = Ok(functions.collect());
    Ok(outline)
}

/// Whether a comment in the first two lines names the interpreter or the encoding.
fn has_effect(text: &str, comment: &Range<usize>) -> bool {
    let comment = &text[comment.clone()];
    comment.starts_with("#!") || comment.contains("coding:") || comment.contains("coding=")
}
