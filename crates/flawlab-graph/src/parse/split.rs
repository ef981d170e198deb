//! Cuts a body into its statements and conditions, and spells out what macros hide: loops, blocks and
//! semicolons. Each part can then be parsed, and repaired, without the others.

use super::nesting::nested;
use super::part::{Part, Role};
use super::token::{Token, closers, text_at};

const SEMICOLON: Token<'static> = Token::added(";");

/// The parts of `body`, in one pair of braces.
pub fn parts<'a>(body: &[Token<'a>]) -> Vec<Part<'a>> {
    let (opening, body) = match body {
        [first, rest @ ..] if first.text == "{" => (*first, rest),
        _ => (Token::added("{"), body),
    };
    let (closing, body) = match body {
        [rest @ .., last] if last.text == "}" => (*last, rest),
        _ => (Token::added("}"), body),
    };
    let delimiter = |token: Token<'a>| Part { role: Role::Delimiter, tokens: vec![token] };
    let (scanner, mut parts, mut at) = (Scanner { body, closers: closers(body) }, Vec::new(), 0);
    while at < body.len() {
        let (part, end) = scanner.part_at(at);
        parts.push(part);
        at = end;
    }
    [delimiter(opening)].into_iter().chain(nested(parts)).chain([delimiter(closing)]).collect()
}

struct Scanner<'a, 'b> {
    body: &'b [Token<'a>],
    closers: Vec<Option<usize>>,
}

impl<'a> Scanner<'a, '_> {
    fn text(&self, at: usize) -> &'a str {
        text_at(self.body, at)
    }

    /// The end of the parentheses that open at `at`.
    fn parentheses(&self, at: usize) -> Option<usize> {
        if self.text(at) == "(" { Some(self.closers[at]? + 1) } else { None }
    }

    /// The part that starts at `at`, and its end.
    fn part_at(&self, at: usize) -> (Part<'a>, usize) {
        let token = self.body[at];
        let until = |role, end| (Part { role, tokens: self.body[at..end].to_vec() }, end);
        match (token.text, self.text(at + 1)) {
            ("{" | "}" | ";" | "else" | "do", _) | ("try", "{") => until(Role::Delimiter, at + 1),
            _ if token.is_directive() || token.is_added() => until(Role::Delimiter, at + 1),
            ("case", _) => {
                let end = self.find(at + 1, |token| matches!(token.text, ":" | ";" | "{" | "}"));
                until(Role::Case, end + usize::from(self.text(end) == ":"))
            }
            (_, ":") if token.is_word() => until(Role::Delimiter, at + 2),
            ("if" | "while" | "for" | "switch", _) | ("catch", "(") => {
                let opening = at + 1 + usize::from(self.text(at + 1) == "constexpr");
                match self.parentheses(opening) {
                    Some(end) => until(Role::Clause, end),
                    None => {
                        // A macro supplies the parentheses, or one of them is lost.
                        let end = self.parentheses(at + 2).filter(|_| self.text(at + 1) != "(");
                        let end = end.unwrap_or_else(|| self.end_of_damage(at + 1));
                        (clause(token, &self.body[at + 1..end]), end)
                    }
                }
            }
            _ => self.macro_at(at).unwrap_or_else(|| self.simple_at(at)),
        }
    }

    /// A macro that stands for a loop, for the head of a block, or for a statement with its semicolon.
    fn macro_at(&self, at: usize) -> Option<(Part<'a>, usize)> {
        let name = Some(self.body[at]).filter(Token::is_name)?;
        let arguments = self.parentheses(at + 1);
        let end = arguments.unwrap_or(at + 1);
        let (call, next) = (&self.body[at..end], self.body.get(end)?);
        let starts_line = next.line > self.body[end - 1].line;
        let statement_follows = next.is_word()
            || next.text == "{"
            || starts_line && matches!(next.text, "*" | "(" | "++" | "--");
        let part = if arguments.is_some() && statement_follows && names_a_loop(name.text) {
            clause(Token::added("while"), call)
        } else if next.text == "{" && name.text != "throw" {
            clause(Token::added("if"), call)
        } else if arguments.is_some() && next.is_word() && starts_line {
            Part { role: Role::Simple, tokens: [call, &[SEMICOLON]].concat() }
        } else {
            return None;
        };
        Some((part, end))
    }

    fn simple_at(&self, at: usize) -> (Part<'a>, usize) {
        let ends = |token: &Token<'_>| {
            matches!(token.text, ";" | "}") || token.starts_statement() || token.is_directive()
        };
        let end = self.find(self.closers[at].unwrap_or(at) + 1, ends);
        let semicolon = self.body.get(end).filter(|token| token.text == ";");
        let tokens = [&self.body[at..end], &[*semicolon.unwrap_or(&SEMICOLON)]].concat();
        (Part { role: Role::Simple, tokens }, end + usize::from(semicolon.is_some()))
    }

    fn end_of_damage(&self, from: usize) -> usize {
        self.find(from, |token| {
            matches!(token.text, "{" | "}" | ";")
                || token.starts_statement()
                || token.is_directive()
        })
    }

    /// The first such token that no brackets enclose, or the end.
    fn find(&self, mut at: usize, is_wanted: impl Fn(&Token<'_>) -> bool) -> usize {
        while self.body.get(at).is_some_and(|token| !is_wanted(token)) {
            at = self.closers[at].unwrap_or(at) + 1;
        }
        at
    }
}

fn clause<'a>(keyword: Token<'a>, inside: &[Token<'a>]) -> Part<'a> {
    let tokens = [&[keyword, Token::added("(")], inside, &[Token::added(")")]].concat();
    Part { role: Role::Clause, tokens }
}

fn names_a_loop(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.contains("foreach")
        || name.split('_').any(|word| matches!(word, "for" | "each" | "loop" | "iterate" | "walk"))
}
