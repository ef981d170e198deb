//! Makes a body's parts nest, whatever lines it has lost: no brace, `else`, `catch` or `do` is left
//! without its partner.

use super::part::{Part, Role};
use super::token::{Token, text_at};

/// What the next statement will be part of.
#[derive(PartialEq)]
enum Open {
    Block,
    If,
    Do,
    Try,
    /// A loop, a label, an `else` and the like, which end with that statement.
    Other,
}

/// `parts` are those between the body's own braces.
pub fn nested(parts: Vec<Part<'_>>) -> Vec<Part<'_>> {
    let mut nesting = Nesting { done: Vec::new(), open: Vec::new(), has_ended: false };
    parts.into_iter().for_each(|part| nesting.add(part));
    while nesting.close_block() {
        nesting.add_text(&["}"]);
    }
    nesting.done
}

struct Nesting<'a> {
    done: Vec<Part<'a>>,
    open: Vec<Open>,
    /// Whether a statement has just ended, and what it ends in turn depends on the next part.
    has_ended: bool,
}

impl<'a> Nesting<'a> {
    fn add(&mut self, part: Part<'a>) {
        let first = text_at(&part.tokens, 0);
        let continues = self.end_statements(first);
        match (part.role, first) {
            (_, "}") if !self.close_block() => return,
            (_, "}") => {}
            (_, "else" | "catch") if !continues => return,
            (Role::Clause, "if") => self.open.push(Open::If),
            (_, "do") => self.open.push(Open::Do),
            (Role::Delimiter, "try") | (Role::Clause, "catch") => self.open.push(Open::Try),
            (_, "{") => self.open.push(Open::Block),
            _ if part.tokens[0].is_directive() => self.finish_statement(),
            _ if part.tokens[0].is_added() && part.role == Role::Delimiter => {}
            (Role::Simple, _) | (_, ";") => self.has_ended = true,
            _ => self.open.push(Open::Other),
        }
        self.done.push(part);
    }

    /// Ends all that the last statement ended. Returns true at one that `next` goes on with.
    fn end_statements(&mut self, next: &str) -> bool {
        if !std::mem::take(&mut self.has_ended) {
            return false;
        }
        while let Some(open) = self.open.pop_if(|open| *open != Open::Block) {
            match (open, next) {
                (Open::If, "else") | (Open::Do, "while") | (Open::Try, "catch") => return true,
                (Open::Do, _) => self.add_text(&["while", "(", "0", ")", ";"]),
                _ => {}
            }
        }
        false
    }

    /// Gives an empty statement to whatever still waits for one.
    fn finish_statement(&mut self) {
        if !self.has_ended && self.open.last().is_some_and(|open| *open != Open::Block) {
            self.add_text(&[";"]);
            self.has_ended = true;
        }
        self.end_statements("");
    }

    /// Returns false if no block is open.
    fn close_block(&mut self) -> bool {
        self.finish_statement();
        self.has_ended = self.open.pop().is_some();
        self.has_ended
    }

    fn add_text(&mut self, texts: &[&'static str]) {
        let tokens = texts.iter().map(|text| Token::added(text)).collect();
        self.done.push(Part { role: Role::Delimiter, tokens });
    }
}
