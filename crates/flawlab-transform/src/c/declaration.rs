//! Telling declarations from expressions, without knowing the types.
//!
//! A declaration that is missed does no harm: its name stays, or changes along with an outer
//! variable of the same name. So only what is certainly a declaration counts as one.

use std::ops::Range;

use super::code::Code;
use super::words::{
    is_asm, is_attribute, is_identifier, is_no_type, is_qualifier, is_tag_keyword, is_type_keyword,
    is_type_operator, looks_like_macro,
};

/// The search for the end of a template's arguments gives up after this many tokens.
const LONGEST_TEMPLATE: usize = 96;

/// Where a declaration stands, which decides what else it could be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Statement,
    /// In the brackets of an `if`, `while` or `switch`, where `a * b` is a product.
    Condition,
    Parameter,
}

/// A name that a declaration introduces.
#[derive(Debug, Clone, Copy)]
pub struct Declarator {
    /// The index of its token.
    pub name: usize,
    /// This is false for a type, a function or something `extern`.
    pub is_variable: bool,
    /// Whether it is written as in `(*name)(int)`.
    pub is_bracketed: bool,
}

/// The names that the tokens in `range` declare.
pub fn declarators(code: &Code<'_>, range: Range<usize>, position: Position) -> Vec<Declarator> {
    let mut reader =
        Reader { code, at: range.start, end: range.end, position, has_type: false, is_local: true };
    let mut found = Vec::new();
    if position != Position::Parameter && is_no_type(reader.peek(0)) {
        return found;
    }
    while let Some(declarator) = reader.declarator() {
        found.push(declarator);
        // After a `<`, a comma may separate the arguments of a template.
        let mut rest = code.outermost(reader.at..range.end);
        match rest.find(|&index| matches!(code.text(index), "," | "<")) {
            Some(comma) if code.text(comma) == "," && position == Position::Statement => {
                reader.at = comma + 1;
            }
            _ => break,
        }
    }
    found
}

/// The index after the arguments of a template, if the `<` at `open` can start them.
pub fn after_template(code: &Code<'_>, open: usize, end: usize) -> Option<usize> {
    let mut depth = 0;
    for index in code.outermost(open..end).take(LONGEST_TEMPLATE) {
        match code.text(index) {
            "<" => depth += 1,
            ">" => depth -= 1,
            ">>" => depth -= 2,
            ";" | "{" | "||" | "&&" | "?" | "=" | "==" => return None,
            _ => {}
        }
        if depth <= 0 {
            return (depth == 0).then_some(index + 1);
        }
    }
    None
}

struct Reader<'c, 'a> {
    code: &'c Code<'a>,
    at: usize,
    end: usize,
    position: Position,
    /// Whether the type has certainly been read.
    has_type: bool,
    is_local: bool,
}

impl<'a> Reader<'_, 'a> {
    fn peek(&self, ahead: usize) -> &'a str {
        if self.at + ahead < self.end { self.code.text(self.at + ahead) } else { "" }
    }

    /// Reads up to the end of the next declared name.
    fn declarator(&mut self) -> Option<Declarator> {
        let words = self.words()?;
        if self.peek(0) == "(" && self.peek(1) == "*" {
            // `f(*p)(x)` is a call, unless `f` is known to be a type.
            let is_certain = self.has_type || self.position == Position::Parameter;
            if is_certain && words.len() == usize::from(!self.has_type) {
                return self.bracketed();
            }
        }
        let name = self.name_among(words)?;
        self.has_type = true;
        let next = self.peek(0);
        let ends_well = match self.position {
            Position::Condition => matches!(next, "=" | "{"),
            _ => matches!(next, "" | "=" | "," | "[" | "(" | "{" | ":") || is_asm(next),
        };
        let is_variable = self.is_local && (next != "(" || self.holds_values());
        ends_well.then_some(Declarator { name, is_variable, is_bracketed: false })
    }

    /// Reads specifiers and stars, and returns the words that may be the declared name.
    fn words(&mut self) -> Option<Vec<usize>> {
        let mut words = Vec::new();
        loop {
            let (word, next) = (self.peek(0), self.peek(1));
            if next == "(" && (is_attribute(word) || is_type_operator(word)) {
                self.has_type |= is_type_operator(word);
                self.at = self.code.after(self.at + 1);
                continue;
            }
            match word {
                "extern" | "typedef" => self.is_local = false,
                _ if is_qualifier(word) => {}
                _ if is_type_keyword(word) => self.end_type(&mut words),
                _ if is_tag_keyword(word)
                    || (word == "class" && !self.has_type && words.is_empty()) =>
                {
                    self.tag();
                    self.end_type(&mut words);
                    continue;
                }
                "*" | "&" | "&&" if self.has_type || !words.is_empty() => self.end_type(&mut words),
                "::" if !self.has_type && is_identifier(next) => {
                    words.pop();
                }
                "<" if !self.has_type && !words.is_empty() => {
                    self.at = after_template(self.code, self.at, self.end)?;
                    continue;
                }
                "and" | "or" | "xor" | "bitand" | "bitor" | "not_eq" | "and_eq" | "or_eq"
                | "xor_eq" => return None,
                _ if is_identifier(word) => words.push(self.at),
                _ => return Some(words),
            }
            self.at += 1;
        }
    }

    fn end_type(&mut self, words: &mut Vec<usize>) {
        self.has_type = true;
        words.clear();
    }

    /// Skips `struct name { … }`, of which either part may be absent.
    fn tag(&mut self) {
        self.at += 1;
        if is_identifier(self.peek(0)) {
            self.at += 1;
        }
        if self.peek(0) == "{" {
            self.at = self.code.after(self.at);
        }
    }

    /// Picks the name from words such as `u32 count __maybe_unused`.
    fn name_among(&self, mut words: Vec<usize>) -> Option<usize> {
        let text = |index: usize| self.code.text(index);
        while words.last().is_some_and(|&last| text(last).starts_with("__")) {
            words.pop();
        }
        let (&name, before) = words.split_last()?;
        let is_annotation =
            |index: usize| looks_like_macro(text(index)) || text(index).starts_with("__");
        let type_words = usize::from(!self.has_type);
        let is_clear = before.len() == type_words
            || (before.len() > type_words
                && !is_annotation(name)
                && before.iter().filter(|&&word| !is_annotation(word)).count() <= type_words);
        (is_clear && !text(name).ends_with("_t")).then_some(name)
    }

    fn bracketed(&mut self) -> Option<Declarator> {
        let after = self.code.after(self.at);
        let mut inside = self.at + 1..after;
        let name = inside
            .find(|&index| self.code.text(index) != "*" && !is_qualifier(self.code.text(index)))?;
        (self.at, self.has_type) = (after, true);
        let is_sound = is_identifier(self.code.text(name))
            && matches!(self.code.text(name + 1), ")" | "[")
            && matches!(self.peek(0), "(" | "[");
        is_sound.then_some(Declarator { name, is_variable: self.is_local, is_bracketed: true })
    }

    /// Whether the brackets after a name hold a constructor's arguments, and no parameters.
    fn holds_values(&self) -> bool {
        let first = self.peek(1);
        let is_value = first.starts_with(|c: char| c.is_ascii_digit() || c == '"' || c == '\'');
        is_value
            || matches!(first, "new" | "this" | "&" | "true" | "false")
            || matches!(self.peek(2), "." | "->")
    }
}
