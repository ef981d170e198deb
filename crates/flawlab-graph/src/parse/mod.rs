//! From text to a syntax tree. tree-sitter's own recovery can swallow a whole function for one unknown
//! macro, so each statement that it rejects is mended first, and the damage stays in that statement.

mod directives;
mod functions;
mod graft;
mod mend;
mod nesting;
mod parser;
mod parts;
mod token;

use std::ops::Range;

use self::graft::Parse;
use self::parser::{Grammar, spell};
use self::parts::{Part, Role};
use self::token::{Token, from_source, span, text_at};
use crate::GraphError;
use crate::graph::Coverage;
use crate::tree::{Syntax, Tree};

pub struct Parsed<'a> {
    pub tree: Tree<'a>,
    /// Where the statements and conditions are, as the tokens alone show them.
    pub statements: Vec<Range<usize>>,
    pub coverage: Coverage,
}

pub fn parse(source: &str, max_depth: u32) -> Result<Parsed<'_>, GraphError> {
    let directives::Resolved { kept, skipped } = directives::resolve(source, token::lex(source));
    let (kind, whole) = ("translation_unit", 0..source.len());
    let mut syntax = vec![Syntax {
        kind,
        field: None,
        is_named: true,
        is_token: false,
        parent: 0,
        end: 1,
        line: 1,
        span: whole,
    }];
    let (mut statements, mut coverage) = (Vec::new(), Coverage::default());
    for function in functions::functions(&kept) {
        let tokens = &kept[function.head.start..function.body.end];
        let Some(Range { start, end }) = span(tokens) else { continue };
        let skipped_before = |offset| skipped.partition_point(|token| token.start < offset);
        let skipped = &skipped[skipped_before(start)..skipped_before(end)];

        let mut parts = parts::parts(&kept[function.body]);
        parts.insert(0, mend::head(&kept[function.head]));
        let is_statement = |part: &&Part<'_>| {
            matches!(part.role, Role::Simple | Role::Clause) && text_at(&part.tokens, 0) != "catch"
        };
        statements.extend(parts.iter().filter(is_statement).filter_map(|part| span(&part.tokens)));
        let (parse, lost) = parse_function(&parts, Grammar::for_tokens(tokens))?;
        let lost = lost + graft::graft(&parse, &mut syntax, max_depth)?;

        let in_parts: usize = parts.iter().map(|part| from_source(&part.tokens).count()).sum();
        coverage.tokens += from_source(tokens).count() + skipped.len();
        coverage.understood += in_parts.saturating_sub(lost);
        coverage.statements += skipped.iter().filter(|token| token.text == ";").count();
    }
    if syntax.len() == 1 {
        return Err(GraphError::NoFunction);
    }
    syntax[0].end = syntax.len();
    coverage.statements += statements.len();
    Ok(Parsed { tree: Tree { source, syntax }, statements, coverage })
}

/// The parse that loses the fewest tokens, and their number.
fn parse_function<'a>(
    parts: &[Part<'a>],
    grammars: [Grammar; 2],
) -> Result<(Parse<'a>, usize), GraphError> {
    let joined = |parts: &[Part<'a>]| -> Vec<Token<'a>> {
        parts.iter().flat_map(|part| part.tokens.iter().copied()).collect()
    };
    let tokens = joined(parts);
    let spelt = spell(&tokens);
    for grammar in grammars {
        if let Some(tree) = grammar.parse_strictly(&spelt.text) {
            return Ok((Parse { grammar, tokens, spelt, tree }, 0));
        }
    }
    let mended = |grammar| {
        let mut parts = parts.to_vec();
        let lost: usize = parts.iter_mut().map(|part| mend::mend(part, grammar)).sum();
        (lost, grammar, parts)
    };
    let first = mended(grammars[0]);
    let second = (first.0 > 0).then(|| mended(grammars[1]));
    let (lost, grammar, parts) = second.filter(|second| second.0 < first.0).unwrap_or(first);
    let tokens = joined(&parts);
    let spelt = spell(&tokens);
    let tree = grammar.parse(&spelt.text, false).ok_or(GraphError::Parser)?;
    Ok((Parse { grammar, tokens, spelt, tree }, lost))
}
