//! Whether a repair still does the work of the code that it repairs.
//!
//! Deleting a flawed statement silences every analyzer. So a statement that did work may go only
//! if new statements work on its variables in its place.

use std::collections::BTreeSet;

use flawlab_code::tokens;

use super::liveness::{Listing, Piece, start_of};

/// Calls that acquire, release, measure or complain. A repair adds and removes these freely.
const HOUSEKEEPING: &str = "malloc calloc realloc free memset fclose close pclose closedir munmap \
    fflush exit abort assert perror strerror strlen strnlen size length sizeof";
const KEYWORDS: &str = "if else for while do switch case default return break continue goto new \
    delete const static struct enum union unsigned signed void char short int long float double \
    bool auto size_t ssize_t true false nullptr std endl stdin stdout errno";
/// A new statement, such as a call to `memcpy`, may stand for this many old ones.
const MOST_REPLACED: usize = 4;

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !token.ends_with(['"', '\''])
        && !is_among(KEYWORDS, token)
}

struct Statement<'a> {
    tokens: Vec<&'a str>,
    code: &'a str,
    function: &'a str,
}

impl<'a> Statement<'a> {
    /// The live statements and conditions of a text's functions that do work.
    fn working(listing: &'a Listing) -> Vec<Self> {
        let statement = |piece: &Piece| {
            let function = listing
                .functions
                .iter()
                .find(|function| function.bytes.contains(&(piece.bytes.end - 1)))?;
            let (code, is_head) = (listing.code(piece), piece.bytes.start <= function.bytes.start);
            let statement = Self { tokens: tokens(code).collect(), code, function: &function.name };
            (!is_head && !listing.is_directive(piece) && statement.does_work()).then_some(statement)
        };
        listing
            .live_pieces()
            .filter(|piece| !piece.bytes.is_empty())
            .filter_map(statement)
            .collect()
    }

    fn quoted(&self) -> String {
        let start = self.tokens.first().map_or(0, |first| start_of(first, self.code));
        format!("{:.120}", Vec::from_iter(self.code[start..].split_whitespace()).join(" "))
    }

    /// Whether it calls, stores, prints or returns something that is more than a constant.
    fn does_work(&self) -> bool {
        let has = |words: &[&str]| self.tokens.iter().any(|token| words.contains(token));
        if has(&["stderr", "cerr"]) {
            return false;
        }
        let calls = self
            .tokens
            .windows(2)
            .any(|two| two[1] == "(" && is_name(two[0]) && !is_among(HOUSEKEEPING, two[0]));
        let value = self.tokens.iter().position(|token| matches!(*token, "=" | "return"));
        let computes = value.is_some_and(|at| variables(&self.tokens[at..]).next().is_some())
            && !has(&["malloc", "calloc", "realloc", "new"]);
        calls
            || computes
            || has(&["++", "--", "+=", "-=", "*=", "/=", "%=", "^=", "|=", "&=", "cout", "cin"])
    }
}

/// The names that are neither called, nor members, nor written in capitals as constants are.
fn variables<'a>(tokens: &[&'a str]) -> impl Iterator<Item = &'a str> {
    tokens.iter().enumerate().filter_map(|(at, &token)| {
        let is_member = at > 0 && matches!(tokens[at - 1], "." | "->" | "struct");
        let is_constant = token.len() > 1 && !token.contains(char::is_lowercase);
        let is_called = tokens.get(at + 1) == Some(&"(") || token == "sizeof";
        (is_name(token) && !is_member && !is_constant && !is_called).then_some(token)
    })
}

/// A statement of `earlier` whose work `repaired` has dropped. A text that did not compile may have
/// to be rewritten, so then it is enough that something has taken the place of what is gone.
pub(super) fn dropped(earlier: &Listing, repaired: &Listing, did_compile: bool) -> Option<String> {
    let (old, new) = (Statement::working(earlier), Statement::working(repaired));
    let (gone, added) = (lacking(&old, &new), lacking(&new, &old));
    let worked_on: BTreeSet<_> =
        added.iter().flat_map(|statement| variables(&statement.tokens)).collect();
    let mut unaccounted = Vec::new();
    for statement in gone {
        let function =
            repaired.functions.iter().filter(|function| function.name == statement.function);
        let in_scope: BTreeSet<_> =
            function.flat_map(|function| repaired.live_tokens(function.bytes.clone())).collect();
        let remaining: BTreeSet<_> =
            variables(&statement.tokens).filter(|name| in_scope.contains(name)).collect();
        // One variable is not enough of a copy: `to[0] = 0` does not do what `strcpy(to, from)` did.
        let is_replaced = remaining.intersection(&worked_on).count() >= remaining.len().min(2);
        if remaining.is_empty() || !did_compile {
            unaccounted.push(statement);
        } else if !is_replaced {
            return Some(statement.quoted());
        }
    }
    (unaccounted.len() > MOST_REPLACED * added.len()).then(|| unaccounted[0].quoted())
}

fn lacking<'s, 'a>(these: &'s [Statement<'a>], others: &[Statement<'_>]) -> Vec<&'s Statement<'a>> {
    let mut seen: BTreeSet<_> =
        others.iter().map(|other| (other.function, &other.tokens[..])).collect();
    these
        .iter()
        .filter(|statement| seen.insert((statement.function, &statement.tokens[..])))
        .collect()
}
