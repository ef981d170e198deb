//! The macros that a file defines. They give sizes, texts, other names, and wrappers of one call.

use std::collections::HashMap;

use flawlab_lang::Token;

use super::wrappers::Wrapper;
use super::{arithmetic, literals};

/// An expression that takes more steps than this to expand is not worked out.
const MOST_EXPANSIONS: usize = 256;

pub(crate) struct Macros<'a> {
    /// The branches of an `#if` can give one name several bodies.
    bodies: HashMap<&'a str, Vec<Vec<Token<'a>>>>,
    wrappers: HashMap<&'a str, Wrapper<'a>>,
}

impl<'a> Macros<'a> {
    /// The macros among a file's tokens, and the tokens that are in no directive.
    pub fn separate(text: &str, tokens: &[Token<'a>]) -> (Self, Vec<Token<'a>>) {
        let is_same_line = |before: &Token<'_>, after: &Token<'_>| {
            let mut ended_lines = text[before.end()..after.start].split('\n').rev().skip(1);
            ended_lines.all(|line| line.trim_end().ends_with('\\'))
        };
        let (mut bodies, mut code) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        let mut wrappers = HashMap::new();
        for line in tokens.chunk_by(is_same_line) {
            match line {
                [hash, define, name, body @ ..] if (hash.text, define.text) == ("#", "define") => {
                    let has_parameters = text[name.end()..].starts_with('(');
                    if has_parameters {
                        wrappers.extend(Wrapper::parse(body).map(|wrapper| (name.text, wrapper)));
                    } else {
                        bodies.entry(name.text).or_default().push(body.to_vec());
                    }
                }
                [hash, ..] if hash.text == "#" => {}
                _ => code.extend(line),
            }
        }
        (Self { bodies, wrappers }, code)
    }

    pub fn wrapper(&self, name: &str) -> Option<&Wrapper<'a>> {
        self.wrappers.get(name)
    }

    /// The name that `name` stands for, as `system` does for `RUN` after `#define RUN system`.
    pub fn alias(&self, name: &'a str) -> &'a str {
        match self.body(name) {
            Some([only]) if flawlab_lang::is_name(only.text) => only.text,
            _ => name,
        }
    }

    /// The name that the macro starts with, as `EVP_md5` in `#define DIGEST EVP_md5()`.
    pub fn first_name(&self, name: &'a str) -> &'a str {
        self.body(name).and_then(<[_]>::first).map_or(name, |first| first.text)
    }

    /// Where the macro's body starts in the file.
    pub fn start_of(&self, name: &str) -> Option<usize> {
        Some(self.body(name)?.first()?.start)
    }

    pub fn number(&self, tokens: &[&'a str]) -> Option<i64> {
        // A size that differs between builds could make a sound check look wrong.
        let is_ambiguous = |name: &&str| self.bodies.get(name).is_some_and(|all| all.len() > 1);
        let expanded = self.expand(tokens).filter(|_| !tokens.iter().any(is_ambiguous))?;
        arithmetic::evaluate(&expanded)
    }

    pub fn string(&self, tokens: &[&'a str]) -> Option<String> {
        let mut expanded = self.expand(tokens)?;
        expanded
            .retain(|token| !matches!(*token, "L" | "u8" | "u" | "U" | "TEXT" | "_T" | "(" | ")"));
        if expanded.is_empty() {
            return None;
        }
        expanded.into_iter().map(literals::string).collect()
    }

    /// The last body is taken, since `#ifdef _WIN32` usually comes before the portable branch.
    fn body(&self, name: &str) -> Option<&[Token<'a>]> {
        Some(self.bodies.get(name)?.last()?)
    }

    fn expand(&self, tokens: &[&'a str]) -> Option<Vec<&'a str>> {
        let (mut expanded, mut left) = (Vec::new(), Vec::from_iter(tokens.iter().rev().copied()));
        for _ in 0..MOST_EXPANSIONS {
            let Some(token) = left.pop() else { return Some(expanded) };
            match self.body(token) {
                Some(body) if body.len() > MOST_EXPANSIONS => return None,
                Some(body) => left.extend(body.iter().rev().map(|token| token.text)),
                None => expanded.push(token),
            }
        }
        None
    }
}
