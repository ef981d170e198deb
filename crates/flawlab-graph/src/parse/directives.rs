//! The preprocessor's lines. An `#if` around whole statements stays, as a branch. Any other keeps its
//! first live branch, since the others would not parse beside it.

use std::ops::Range;

use super::token::{Token, closers, text_at};

/// A file's tokens, once a choice has been made for each `#if`.
pub struct Resolved<'a> {
    pub kept: Vec<Token<'a>>,
    /// The code of the branches that were left out, in order. Code under `#if 0` is not among it.
    pub skipped: Vec<Token<'a>>,
}

/// What becomes of the code in one branch.
#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Kept,
    Skipped,
    Dead,
}

/// An `#if`, `#elif`, `#else` or `#endif`.
struct Directive<'a> {
    token: Token<'a>,
    /// The number of tokens of code before it.
    at: usize,
    /// Whether its condition is a plain `0`.
    is_false: bool,
}

const IF: &str = "\n#if";
const ELIF: &str = "\n#elif";
const ELSE: &str = "\n#else\n";
const ENDIF: &str = "\n#endif\n";

pub fn resolve<'a>(source: &str, tokens: Vec<Token<'a>>) -> Resolved<'a> {
    if !tokens.iter().any(|token| token.text == "#") {
        return Resolved { kept: tokens, skipped: Vec::new() };
    }
    let (code, directives) = separate(source, &tokens);
    let enclosing = enclosing_brackets(&code);
    // What becomes of each directive, and of the code that follows it.
    let mut treatments = vec![(false, Treatment::Kept); directives.len()];
    for group in groups(&directives) {
        let members: Vec<_> = group.iter().map(|&at| &directives[at]).collect();
        let stays = members.iter().all(|directive| !directive.is_false)
            && is_around_statements(&members, &code, &enclosing);
        let first_live = members.iter().position(|directive| !directive.is_false);
        for (number, (&at, directive)) in group.iter().zip(&members).enumerate() {
            let treatment = if directive.is_false {
                Treatment::Dead
            } else if stays || Some(number) == first_live {
                Treatment::Kept
            } else {
                Treatment::Skipped
            };
            treatments[at] = (stays, treatment);
        }
    }

    let mut resolved = Resolved { kept: Vec::new(), skipped: Vec::new() };
    let (mut open, mut from) = (Vec::new(), 0);
    let innermost = |open: &[Treatment]| open.last().copied().unwrap_or(Treatment::Kept);
    for (directive, (stays, treatment)) in directives.iter().zip(treatments) {
        resolved.take(&code[from..directive.at], innermost(&open));
        from = directive.at;
        if directive.token.text != IF {
            open.pop();
        }
        let outer = innermost(&open);
        if stays && outer == Treatment::Kept {
            resolved.kept.push(directive.token);
            if matches!(directive.token.text, IF | ELIF) {
                resolved.kept.push(Token::added("1\n"));
            }
        }
        if directive.token.text != ENDIF {
            open.push(if outer == Treatment::Kept { treatment } else { outer });
        }
    }
    resolved.take(&code[from..], innermost(&open));
    resolved
}

impl<'a> Resolved<'a> {
    fn take(&mut self, code: &[Token<'a>], treatment: Treatment) {
        match treatment {
            Treatment::Kept => self.kept.extend(code),
            Treatment::Skipped => self.skipped.extend(code),
            Treatment::Dead => {}
        }
    }
}

/// The code, and the conditional directives. Other directives are dropped.
fn separate<'a>(source: &str, tokens: &[Token<'a>]) -> (Vec<Token<'a>>, Vec<Directive<'a>>) {
    let same_line = |before: &Token<'_>, after: &Token<'_>| {
        let mut gap = source[before.end..after.start].split('\n').rev().skip(1);
        gap.all(|line| line.trim_end().ends_with('\\'))
    };
    let (mut code, mut directives) = (Vec::new(), Vec::new());
    for line in tokens.chunk_by(same_line) {
        let text = match (line[0].text, text_at(line, 1)) {
            ("#", "if" | "ifdef" | "ifndef") => IF,
            ("#", "elif" | "elifdef" | "elifndef") => ELIF,
            ("#", "else") => ELSE,
            ("#", "endif") => ENDIF,
            ("#", _) => continue,
            _ => {
                code.extend(line);
                continue;
            }
        };
        let is_false = matches!(line, [_, _, value] if &source[value.start..value.end] == "0");
        let token = Token { text, end: line[line.len() - 1].end, ..line[0] };
        directives.push(Directive { token, at: code.len(), is_false });
    }
    (code, directives)
}

/// The directives of each conditional. One that lacks its `#if` or its `#endif` is in no group.
fn groups(directives: &[Directive<'_>]) -> Vec<Vec<usize>> {
    let (mut groups, mut open) = (Vec::new(), Vec::<Vec<usize>>::new());
    for (at, directive) in directives.iter().enumerate() {
        if directive.token.text == IF {
            open.push(Vec::new());
        }
        if let Some(group) = open.last_mut() {
            group.push(at);
        }
        if directive.token.text == ENDIF {
            groups.extend(open.pop());
        }
    }
    groups
}

/// The innermost bracket that is open before each token, and after the last.
fn enclosing_brackets(code: &[Token<'_>]) -> Vec<Option<usize>> {
    let (closers, mut open) = (closers(code), Vec::<Range<usize>>::new());
    let enclosing = (0..=code.len()).map(|at| {
        while open.pop_if(|brackets| brackets.end < at).is_some() {}
        let innermost = open.last().map(|brackets| brackets.start);
        if matches!(text_at(code, at), "{" | "(" | "[") {
            let unclosed = open.last().map_or(code.len(), |outer| outer.end);
            open.push(at..closers[at].unwrap_or(unclosed));
        }
        innermost
    });
    enclosing.collect()
}

fn is_around_statements(
    group: &[&Directive<'_>],
    code: &[Token<'_>],
    enclosing: &[Option<usize>],
) -> bool {
    let block = enclosing[group[0].at];
    let is_between_statements = |at: usize| {
        enclosing[at] == block
            && matches!(text_at(code, at.wrapping_sub(1)), ";" | "{" | "}" | ":")
            && !matches!(text_at(code, at), "else" | "catch" | ",")
    };
    // Outside braces there are only whole functions, and every one of them is wanted.
    let is_at_start = |at: usize| at == 0 && block.is_none();
    block.is_none_or(|at| code[at].text == "{" && text_at(code, at.wrapping_sub(1)) != "=")
        && group
            .iter()
            .all(|directive| is_at_start(directive.at) || is_between_statements(directive.at))
}
