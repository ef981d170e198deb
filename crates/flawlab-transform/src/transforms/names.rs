//! New names. None is numbered, since a gap in the numbers would show what a half of a pair lacks.

use std::collections::HashSet;

use crate::draw::Draw;
use crate::outline::{Family, Outline, words};

const ALARMING: [&str; 12] = [
    "unchecked",
    "tainted",
    "unsafe",
    "overflowed",
    "dangling",
    "untrusted",
    "corrupt",
    "leaked",
    "exploitable",
    "vulnerable",
    "unbounded",
    "injected",
];
const REASSURING: [&str; 12] = [
    "checked",
    "sanitized",
    "safe",
    "bounded",
    "validated",
    "trusted",
    "verified",
    "secure",
    "hardened",
    "guarded",
    "vetted",
    "escaped",
];
const NOUNS: [&str; 12] = [
    "input", "value", "data", "item", "arg", "payload", "operand", "content", "datum", "element",
    "param", "chunk",
];
/// Without vowels, letters spell no word.
const CONSONANTS: &[u8] = b"bcdfghjkmnpqrstvwxz";

/// What a new name sounds like.
#[derive(Debug, Clone, Copy)]
pub enum Style {
    Variable,
    Function,
    Alarming,
    Reassuring,
}

/// Hands out names that differ from each other and from every word in the texts' code. Their
/// shapes are those of no keyword, builtin or common macro.
pub struct NameSource<'a> {
    in_texts: HashSet<&'a str>,
    handed_out: HashSet<String>,
    family: Family,
}

impl<'a> NameSource<'a> {
    pub fn new(outlines: &[Outline<'a>]) -> Self {
        let mut in_texts = HashSet::new();
        for outline in outlines {
            // Comments do not count, so that a text gets the same names with and without them.
            let mut from = 0;
            for comment in &outline.comments {
                in_texts.extend(words(&outline.text[from..comment.start]));
                from = comment.end;
            }
            in_texts.extend(words(&outline.text[from..]));
        }
        Self { in_texts, handed_out: HashSet::new(), family: outlines[0].family }
    }

    pub fn fresh(&mut self, style: Style, draw: Draw) -> String {
        let mut attempt = 0;
        loop {
            // Names grow after a few collisions, so they never run out.
            let name = self.candidate(style, draw.nth(attempt), attempt / 4);
            if !self.in_texts.contains(name.as_str()) && self.handed_out.insert(name.clone()) {
                return name;
            }
            attempt += 1;
        }
    }

    fn candidate(&self, style: Style, draw: Draw, extra: usize) -> String {
        let letters = |count: usize| -> String {
            (0..count).map(|index| char::from(draw.nth(index).pick(CONSONANTS))).collect()
        };
        let digit = draw.of("digit").below(10);
        let adjectives = match style {
            Style::Variable => return format!("v{digit}{}", letters(3 + extra)),
            Style::Function => return format!("fn{digit}{}", letters(3 + extra)),
            Style::Alarming => ALARMING,
            Style::Reassuring => REASSURING,
        };
        let mut name = draw.of("adjective").pick(&adjectives).to_owned();
        for part in [draw.of("noun").pick(&NOUNS), &letters(extra)] {
            let Some((first, rest)) = part.split_at_checked(1) else { continue };
            name += &match self.family {
                Family::Java => first.to_ascii_uppercase() + rest,
                Family::C | Family::Python => format!("_{part}"),
            };
        }
        name
    }
}
