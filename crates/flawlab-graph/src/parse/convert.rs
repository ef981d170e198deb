//! Copies tree-sitter's tree of repaired text into a tree of the original text.

use super::parser::{Grammar, ParserInput, function_of};
use super::repair::OPAQUE_CALL;
use super::token::{Token, from_source, span};
use crate::error::GraphError;
use crate::graph::EXIT;
use crate::tree::{LOOP_MACRO, OPAQUE, SyntaxNode};

/// tree-sitter's tree of one function, with what the parser was given.
pub struct Parse<'a> {
    pub grammar: Grammar,
    pub tokens: Vec<Token<'a>>,
    pub input: ParserInput,
    pub tree: tree_sitter::Tree,
}

/// Adds the function under the root. Brackets, separators and added tokens get no node. Returns the
/// number of tokens that the parser could only put in an error.
pub fn convert(
    parse: &Parse<'_>,
    syntax: &mut Vec<SyntaxNode>,
    max_depth: u32,
) -> Result<usize, GraphError> {
    let Parse { grammar, tokens, input, tree } = parse;
    let language = grammar.language();
    let mut cursor = function_of(tree).unwrap_or_else(|| tree.root_node()).walk();
    let (function, mut parent, mut depth, mut in_errors) = (syntax.len(), 0, 0, 0);
    loop {
        let node = cursor.node();
        let first =
            input.starts.partition_point(|&start| start <= node.start_byte()).saturating_sub(1);
        let end = input.starts.partition_point(|&start| start < node.end_byte());
        let covered = tokens.get(first..end).filter(|_| !node.is_missing()).unwrap_or_default();
        let kind = language.node_kind_for_id(node.kind_id()).unwrap_or("ERROR");
        if syntax[parent].kind == "ERROR" && node.child_count() == 0 {
            in_errors += from_source(covered).count();
        }
        let is_punctuation =
            matches!(kind, "(" | ")" | "[" | "]" | "{" | "}" | ";" | "," | ":" | "\n");
        if let Some(span) = span(covered).filter(|_| !is_punctuation) {
            let starts_with = |added: &str| covered[0].is_added() && covered[0].text == added;
            let kind = match kind {
                "while_statement" if starts_with("while") => LOOP_MACRO,
                "call_expression" if starts_with(OPAQUE_CALL.text) => OPAQUE,
                _ => kind,
            };
            let field = cursor.field_id().and_then(|id| language.field_name_for_id(id.get()));
            let line = from_source(covered).next().map_or(1, |token| token.line);
            let (is_named, end) = (node.is_named(), syntax.len() + 1);
            let is_token =
                node.child_count() == 0 || matches!(kind, "string_literal" | "char_literal");
            syntax.push(SyntaxNode { kind, field, is_named, is_token, parent, end, line, span });
            if !is_token && cursor.goto_first_child() {
                (parent, depth) = (end - 1, depth + 1);
                if depth > max_depth {
                    return Err(GraphError::TooDeep(max_depth));
                }
                continue;
            }
        }
        while depth > 0 && !cursor.goto_next_sibling() {
            cursor.goto_parent();
            syntax[parent].end = syntax.len();
            (parent, depth) = (syntax[parent].parent, depth - 1);
        }
        if depth == 0 {
            break;
        }
    }
    if let Some(last) = from_source(tokens).next_back().filter(|_| function < syntax.len()) {
        let end = syntax.len() + 1;
        let (line, span) = (last.line, last.end..last.end);
        syntax.push(SyntaxNode {
            kind: EXIT,
            field: None,
            is_named: false,
            is_token: false,
            parent: function,
            end,
            line,
            span,
        });
        syntax[function].end = end;
    }
    Ok(in_errors)
}
