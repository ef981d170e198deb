//! The statements of a text that do work, as opposed to checking and tidying up.

use std::collections::BTreeSet;

use super::liveness::{Listing, Piece};

/// Calls that acquire, release, measure or report an error. A repair adds and removes these freely.
const HOUSEKEEPING: &str = "malloc calloc realloc free memset fclose close pclose closedir munmap \
    fflush exit abort assert perror strerror strlen strnlen size length sizeof";
const COPYING: &str = "strdup strndup strcpy strncpy strlcpy memcpy memmove";
const KEYWORDS: &str = "if else for while do switch case default return break continue goto new \
    delete const static struct enum union unsigned signed void char short int long float double \
    bool auto size_t ssize_t true false nullptr std endl stdin stdout errno";

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !token.ends_with(['"', '\''])
        && !is_among(KEYWORDS, token)
}

/// A statement or a condition, and the name of the function that it is in.
pub(super) struct Statement<'a> {
    tokens: Vec<&'a str>,
    /// The source text from its first token to its last.
    text: &'a str,
    pub function: &'a str,
}

impl<'a> Statement<'a> {
    /// The live statements and conditions of a text's functions that do work.
    pub fn working(listing: &'a Listing) -> Vec<Self> {
        let statement = |piece: &Piece| {
            let last = piece.bytes.end.checked_sub(1)?;
            let function =
                listing.functions.iter().find(|function| function.span.contains(&last))?;
            let is_head = piece.bytes.start <= function.span.start;
            let mut spanned = Vec::from_iter(listing.tokens_of(piece));
            // The last part of a `for` shares its piece with the loop's body.
            let mut depth = 0;
            let head_end = spanned.iter().position(|token| {
                depth += i32::from(token.text == "(") - i32::from(token.text == ")");
                depth < 0
            });
            spanned.drain(..head_end.map_or(0, |at| at + 1));
            let text = &listing.text[spanned.first()?.start..spanned.last()?.end()];
            let tokens = spanned.iter().map(|token| token.text).collect();
            let statement = Self { tokens, text, function: &function.name };
            (!is_head && !listing.is_directive(piece) && statement.does_work()).then_some(statement)
        };
        listing.live_pieces().filter_map(statement).collect()
    }

    /// The statements of `these` that `others` lack, each only once.
    pub fn lacking<'s>(these: &'s [Self], others: &[Statement<'_>]) -> Vec<&'s Self> {
        let mut seen: BTreeSet<_> =
            others.iter().map(|other| (other.function, &other.tokens[..])).collect();
        these.iter().filter(|this| seen.insert((this.function, &this.tokens[..]))).collect()
    }

    /// Its start on one line, for a message.
    pub fn quoted(&self) -> String {
        format!("{:.120}", Vec::from_iter(self.text.split_whitespace()).join(" "))
    }

    fn has(&self, words: &[&str]) -> bool {
        self.tokens.iter().any(|token| words.contains(token))
    }

    /// The functions that it calls, other than those for housekeeping.
    pub fn calls(&self) -> impl Iterator<Item = &'a str> {
        let called = self.tokens.windows(2).filter(|two| two[1] == "(").map(|two| two[0]);
        called.filter(|name| is_name(name) && !is_among(HOUSEKEEPING, name))
    }

    /// What it stores or returns.
    fn value(&self) -> &[&'a str] {
        let start = self.tokens.iter().position(|token| matches!(*token, "=" | "return"));
        start.map_or(&[], |at| &self.tokens[at..])
    }

    /// Whether it calls, stores, prints or returns something that is more than a constant.
    fn does_work(&self) -> bool {
        let passes_on = variables(self.value()).next().is_some()
            && !self.has(&["malloc", "calloc", "realloc", "new"]);
        let updates = self.has(&["++", "--", "+=", "-=", "*=", "/=", "%=", "^=", "|=", "&="]);
        let is_error_report = self.has(&["stderr", "cerr"]);
        !is_error_report
            && (self.calls().next().is_some() || passes_on || updates || self.has(&["cout", "cin"]))
    }

    /// Whether its value is the result of an operator. What is in an index does not count.
    pub fn calculates(&self) -> bool {
        let mut depth = 0;
        self.value().windows(3).any(|three| {
            depth += i32::from(three[1] == "[") - i32::from(three[1] == "]");
            let follows_value = is_name(three[0])
                || three[0].ends_with(|c: char| c.is_ascii_digit() || ")]'".contains(c));
            depth == 0
                && follows_value
                && three[2] != ")"
                && ["+", "-", "*", "/", "%", "^", "?", "<<", ">>"].contains(&three[1])
        })
    }

    /// Whether it could do more to a value than pass it on.
    pub fn transforms(&self) -> bool {
        self.calculates()
            || self.has(&["+=", "-=", "*=", "/=", "%=", "^=", "|=", "&="])
            || self.calls().any(|name| !is_among(COPYING, name))
    }

    /// The variable that it sets as a whole, with no call.
    pub fn plain_target(&self) -> Option<&'a str> {
        let at = self.tokens.iter().position(|token| *token == "=")?;
        let is_plain =
            !self.tokens[..at].iter().any(|token| matches!(*token, "." | "->" | "[" | "("))
                && self.tokens[0] != "*"
                && self.calls().next().is_none();
        self.tokens[..at].last().copied().filter(|name| is_plain && is_name(name))
    }

    pub fn variables(&self) -> impl Iterator<Item = &'a str> {
        variables(&self.tokens)
    }
}

/// The names that are not called, and are no member, type or constant in capitals.
fn variables<'a>(tokens: &[&'a str]) -> impl Iterator<Item = &'a str> {
    tokens.iter().enumerate().filter_map(|(at, &token)| {
        let is_member = at > 0 && matches!(tokens[at - 1], "." | "->" | "::" | "struct");
        let is_constant = token.len() > 1 && !token.contains(char::is_lowercase);
        let is_callee_or_type =
            tokens.get(at + 1).is_some_and(|next| *next == "(" || is_name(next));
        (is_name(token) && !is_member && !is_constant && !is_callee_or_type && token != "sizeof")
            .then_some(token)
    })
}
