//! The variables and fields that a file declares outside its functions, read from their tokens.

use std::collections::HashMap;
use std::ops::Range;

use flawlab_lang::{Token, is_name};

use super::macros::Macros;
use super::types::Type;

#[derive(Default)]
pub(crate) struct Declarations<'a> {
    /// Fields are known by their names alone. A name with two types has none.
    types: HashMap<&'a str, Type>,
    constants: HashMap<&'a str, i64>,
    /// The variables that start as a text, each with the text and where it stands.
    texts: HashMap<&'a str, (String, usize)>,
}

impl<'a> Declarations<'a> {
    /// The declarations in `code` that lie in none of the `functions`, which are in order.
    pub fn outside(
        functions: impl Iterator<Item = Range<usize>>,
        code: &[Token<'a>],
        macros: &Macros<'a>,
    ) -> Self {
        let (mut found, mut functions) = (Self::default(), functions.peekable());
        let outside = code.iter().filter(|token| {
            while functions.next_if(|span| span.end <= token.start).is_some() {}
            !functions.peek().is_some_and(|span| span.contains(&token.start))
        });
        let outside = Vec::from_iter(outside.copied());
        for statement in outside.split(|token| matches!(token.text, ";" | "{" | "}")) {
            found.read(statement, macros);
        }
        found
    }

    pub fn type_of(&self, name: &str) -> Type {
        self.types.get(name).copied().unwrap_or_default()
    }

    pub fn constant(&self, name: &str) -> Option<i64> {
        self.constants.get(name).copied()
    }

    pub fn text(&self, name: &str) -> Option<&(String, usize)> {
        self.texts.get(name)
    }

    /// Reads the first name that a statement declares, or all the values of an enumeration.
    fn read(&mut self, statement: &[Token<'a>], macros: &Macros<'a>) {
        let words = Vec::from_iter(statement.iter().map(|token| token.text));
        let end = words.iter().position(|word| matches!(*word, "[" | "=" | "," | "(" | ":"));
        let (head, tail) = words.split_at(end.unwrap_or(words.len()));
        let Some((&name, before)) = head.split_last().filter(|(name, _)| is_name(name)) else {
            return;
        };
        if before.is_empty() {
            for item in words.split(|&word| word == ",") {
                if let [name, "=", value @ ..] = item {
                    self.constants.extend(macros.number(value).map(|value| (*name, value)));
                }
            }
            return;
        }
        if before.contains(&"typedef") || tail.first() == Some(&"(") {
            return;
        }
        let mut declared = Type::named(before.iter().copied());
        for _ in before.iter().filter(|&&word| word == "*") {
            declared = declared.pointer();
        }
        match tail {
            [":", ..] => declared = Type::Unknown,
            ["[", rest @ ..] => {
                let (length, after) = rest.split_at(rest.iter().take_while(|&&w| w != "]").count());
                let element = if after.get(1) == Some(&"[") { Type::Unknown } else { declared };
                let named = || self.constant(length.first().filter(|_| length.len() == 1)?);
                declared = element.array(macros.number(length).or_else(named));
            }
            _ => {}
        }
        let known = self.types.entry(name).or_insert(declared);
        if *known != declared {
            *known = Type::Unknown;
        }

        let Some(equals) = words.iter().position(|&word| word == "=") else { return };
        let value = &words[equals + 1..];
        let is_constant = before.iter().any(|word| matches!(*word, "const" | "constexpr"));
        if let Some(text) = macros.string(value) {
            // A buffer that is not constant may be filled by any function before it is used.
            if is_constant || declared.room().is_none() {
                self.texts.insert(name, (text, statement[equals + 1].start));
            }
        } else if is_constant && value.is_empty() && declared.width() == Some(1) {
            // A list of bytes follows, of which it only matters that they are constant.
            self.texts.insert(name, ("x".to_owned(), statement[equals].start));
        } else if is_constant && matches!(declared, Type::Integer(_)) {
            self.constants.extend(macros.number(value).map(|value| (name, value)));
        }
    }
}
