//! From text to a syntax tree. tree-sitter's own recovery can swallow a whole function for one unknown
//! macro, so each statement that it rejects is repaired first, and the damage stays in that statement.

mod convert;
mod directives;
mod functions;
mod nesting;
mod parser;
mod part;
mod repair;
mod split;
mod token;

use std::ops::Range;

use self::convert::Parse;
use self::parser::{Grammar, parser_input};
use self::part::{Part, Role};
use self::token::{Token, from_source, span, text_at};
use crate::error::GraphError;
use crate::graph::Coverage;
use crate::tree::{SyntaxNode, Tree};

/// The syntax tree of a text, and how much of the text it stands for.
pub struct Parsed<'a> {
    pub tree: Tree<'a>,
    /// Where the statements and conditions are, as the tokens alone show them.
    pub statements: Vec<Range<usize>>,
    pub coverage: Coverage,
}

/// Parses every function of `source`. It fails unless at least half of their tokens are understood.
pub fn parse(source: &str, max_depth: u32) -> Result<Parsed<'_>, GraphError> {
    let directives::Resolved { kept, skipped } = directives::resolve(source, token::lex(source));
    let (kind, whole) = ("translation_unit", 0..source.len());
    let mut syntax = vec![SyntaxNode {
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

        let mut parts = split::parts(&kept[function.body]);
        parts.insert(0, repair::head(&kept[function.head]));
        let is_statement = |part: &&Part<'_>| {
            matches!(part.role, Role::Simple | Role::Clause) && text_at(&part.tokens, 0) != "catch"
        };
        statements.extend(parts.iter().filter(is_statement).filter_map(|part| span(&part.tokens)));
        let (parse, lost) = parse_function(&parts, Grammar::for_tokens(tokens))?;
        let lost = lost + convert::convert(&parse, &mut syntax, max_depth)?;

        let in_parts: usize = parts.iter().map(|part| from_source(&part.tokens).count()).sum();
        coverage.tokens += from_source(tokens).count() + skipped.len();
        coverage.understood += in_parts.saturating_sub(lost);
        coverage.statements += skipped.iter().filter(|token| token.text == ";").count();
    }
    if syntax.len() == 1 {
        return Err(GraphError::NoFunction);
    }
    if 2 * coverage.understood < coverage.tokens {
        return Err(GraphError::NotUnderstood);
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
    let input = parser_input(&tokens);
    for grammar in grammars {
        if let Some(tree) = grammar.parse_strictly(&input.text) {
            return Ok((Parse { grammar, tokens, input, tree }, 0));
        }
    }
    let [likelier, other] = grammars;
    let mut best = Repaired::with(likelier, parts);
    if best.lost > 0 {
        let second = Repaired::with(other, parts);
        if second.lost < best.lost {
            best = second;
        }
    }
    let Repaired { grammar, parts, lost } = best;
    let tokens = joined(&parts);
    let input = parser_input(&tokens);
    let tree = grammar.parse(&input.text, false).ok_or(GraphError::Parser)?;
    Ok((Parse { grammar, tokens, input, tree }, lost))
}

/// The parts of a function, repaired until a grammar accepts each.
struct Repaired<'a> {
    grammar: Grammar,
    parts: Vec<Part<'a>>,
    /// How many tokens that cost.
    lost: usize,
}

impl<'a> Repaired<'a> {
    fn with(grammar: Grammar, parts: &[Part<'a>]) -> Self {
        let mut parts = parts.to_vec();
        let lost = parts.iter_mut().map(|part| repair::repair(part, grammar)).sum();
        Self { grammar, parts, lost }
    }
}
