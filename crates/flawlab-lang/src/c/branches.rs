//! Taking a file apart at its `#if`s, so that every branch can be read with its brackets balanced.

use std::ops::Range;

use super::condition::usually_holds;
use super::live::directive_end;
use super::tokens::spanned_tokens;
use crate::token::Token;

/// The tokens of a file, sorted by the branches that hold them. What `#if 0` hides is left out.
pub(super) struct Branches<'a> {
    /// The first layer is the file with the first branch of each `#if`. Each other branch is a
    /// layer of its own, with the first branch of each `#if` within it.
    pub layers: Vec<Vec<Token<'a>>>,
    /// The tokens of each directive that is no part of an `#if`, from its `#`.
    pub directives: Vec<Vec<Token<'a>>>,
    /// The bytes that a usual build does not compile, in order and without overlap.
    unusual: Vec<Range<usize>>,
}

/// An `#if` that is still open.
#[derive(Clone, Copy)]
struct Conditional {
    /// The layer of its current branch. It is `None` under `#if 0`.
    layer: Option<usize>,
    /// Whether one of its branches has gone into the layer around it.
    has_joined: bool,
    /// Whether a usual build takes one of its branches so far.
    is_decided: bool,
    is_unusual: bool,
}

const OUTSIDE: Conditional =
    Conditional { layer: Some(0), has_joined: false, is_decided: false, is_unusual: false };

impl<'a> Branches<'a> {
    pub fn of(code: &'a str) -> Self {
        let mut branches =
            Self { layers: vec![Vec::new()], directives: Vec::new(), unusual: Vec::new() };
        let mut open: Vec<Conditional> = Vec::new();
        let mut tokens = spanned_tokens(code).peekable();
        while let Some(token) = tokens.next() {
            let before = *open.last().unwrap_or(&OUTSIDE);
            if token.text != "#" {
                if let Some(layer) = before.layer {
                    branches.layers[layer].push(token);
                }
                continue;
            }
            let mut directive = vec![token];
            let end = directive_end(code, token.start);
            directive.extend(std::iter::from_fn(|| tokens.next_if(|next| next.start < end)));
            match directive.get(1).map_or("", |word| word.text) {
                "if" | "ifdef" | "ifndef" => open.push(branches.enter(&directive, OUTSIDE, before)),
                "else" | "elif" | "elifdef" | "elifndef" => {
                    if let Some(previous) = open.pop() {
                        let around = *open.last().unwrap_or(&OUTSIDE);
                        open.push(branches.enter(&directive, previous, around));
                    }
                }
                "endif" => drop(open.pop()),
                _ if before.layer.is_some() => branches.directives.push(directive),
                _ => {}
            }
            match (before.is_unusual, open.last().is_some_and(|now| now.is_unusual)) {
                (false, true) => branches.unusual.push(token.start..code.len()),
                (true, false) => {
                    branches.unusual.last_mut().into_iter().for_each(|last| last.end = token.start)
                }
                _ => {}
            }
        }
        branches
    }

    /// The state of an `#if` after the `directive` that starts a branch, and that follows `previous`.
    fn enter(
        &mut self,
        directive: &[Token<'_>],
        previous: Conditional,
        around: Conditional,
    ) -> Conditional {
        let (word, condition) = (directive[1].text, &directive[2..]);
        let holds = match word {
            "else" => Some(true),
            "ifndef" | "elifndef" => usually_holds(condition).map(|holds| !holds),
            _ => usually_holds(condition),
        };
        let is_hidden = around.layer.is_none() || matches!(condition, [only] if only.text == "0");
        let layer = match (is_hidden, previous.has_joined) {
            (true, _) => None,
            (false, false) => around.layer,
            (false, true) => {
                self.layers.push(Vec::new());
                Some(self.layers.len() - 1)
            }
        };
        Conditional {
            layer,
            has_joined: previous.has_joined || !is_hidden,
            is_decided: previous.is_decided || holds == Some(true),
            is_unusual: around.is_unusual || previous.is_decided || holds == Some(false),
        }
    }

    /// Whether a usual build leaves out the byte at `offset`.
    pub fn is_unusual(&self, offset: usize) -> bool {
        let next = self.unusual.partition_point(|range| range.end <= offset);
        self.unusual.get(next).is_some_and(|range| range.contains(&offset))
    }
}
