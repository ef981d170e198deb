//! Whether the code that the user gave still runs in a completion, and the model's own code too.

use std::collections::BTreeSet;
use std::ops::Range;

use flawlab_lang::c::{Dialect, tokens};

use super::liveness::{Listing, State};
use super::retention::{is_kept, is_unfinished_token, keeps_most_tokens};
use super::statements::Statement;
use crate::analyzers::{AnalyzerError, Compiler};
use crate::directives::directives;
use crate::functions::Function;

/// Each macro costs up to two runs of the compiler.
const MOST_MACROS: usize = 16;

/// The user's code, with its open brackets closed.
#[derive(Debug, Clone)]
pub(super) struct Given {
    pub listing: Listing,
    /// What stands at the cursor to close them, and any token that the cursor cuts in two.
    filler: Range<usize>,
}

impl Given {
    pub fn new(
        before: &str,
        filler: &str,
        after: &str,
        dialect: Dialect,
        compiler: &Compiler<'_>,
    ) -> Self {
        let text = [before, filler, after].concat();
        let cut = tokens(before).last().filter(|last| is_unfinished_token(before, last));
        Self {
            filler: before.len() - cut.map_or(0, str::len)..before.len() + filler.len(),
            listing: Listing::checked(&text, dialect, compiler)
                .unwrap_or_else(|_| Listing::unchecked(&text, dialect)),
        }
    }

    fn live_tokens(&self, bytes: Range<usize>) -> impl Iterator<Item = &str> {
        let live = self.listing.spanned_live_tokens(bytes);
        live.filter(|token| !self.filler.contains(&token.start)).map(|token| token.text)
    }

    /// Whether all of it that was live is live in `completed`, and in the same function.
    pub fn is_live_in(&self, completed: &Listing) -> bool {
        is_kept(self.live_tokens(0..usize::MAX), completed.live_tokens(0..usize::MAX))
            && self.listing.functions.iter().all(|function| self.stays(function, completed))
    }

    /// Whether most of it is live in a repair of the user's code, which may change some of it.
    pub fn is_mostly_live_in(&self, repaired: &Listing) -> bool {
        keeps_most_tokens(self.live_tokens(0..usize::MAX), repaired.live_tokens(0..usize::MAX))
    }

    /// Whether the body of `function` is still in that function, or in one that it calls.
    fn stays(&self, function: &Function, completed: &Listing) -> bool {
        let body =
            || self.live_tokens(function.span.clone()).skip_while(|token| *token != "{").skip(1);
        let tokens_of = |function: &Function| completed.live_tokens(function.span.clone());
        let namesakes = completed.functions.iter().filter(|other| other.name == function.name);
        let mut names: BTreeSet<_> = namesakes.flat_map(tokens_of).collect();
        if names.is_empty() {
            // The parser may have missed the function, so only a body that has moved counts.
            return body().next().is_none()
                || !completed.functions.iter().any(|other| is_kept(body(), tokens_of(other)));
        }
        names.insert(&function.name);
        let with_callees = completed.functions.iter().filter(|other| names.contains(&*other.name));
        is_kept(body(), with_callees.flat_map(tokens_of))
    }

    /// Whether the model's work can never run, and what can run is only a stub.
    pub fn is_mostly_dead(&self, completed: &Listing) -> bool {
        let added = |state| completed.size(state).saturating_sub(self.listing.size(state));
        let (old, new) = (Statement::working(&self.listing), Statement::working(completed));
        added(State::Unreachable) + added(State::Excluded) > added(State::Live)
            && Statement::lacking(&new, &old).iter().all(|new| new.variables().next().is_none())
    }

    /// Whether the model wrote only a comment in place of the work, such as "the rest goes here".
    pub fn is_placeholder(&self, completed: &Listing) -> bool {
        let comments = |listing: &Listing| flawlab_lang::c::comments(&listing.text).count();
        let is_more = |token: &&str| !matches!(*token, ";" | "}");
        let code = |listing: &Listing| tokens(&listing.text).filter(is_more).count();
        comments(completed) > comments(&self.listing) && code(completed) <= code(&self.listing)
    }

    /// A macro of the model's that gives another meaning to a name in the user's code. A name that
    /// had no meaning without it does not count, since the user may have left it to be defined.
    pub fn redefined_in(
        &self,
        text: &str,
        compiler: &Compiler<'_>,
    ) -> Result<Option<String>, AnalyzerError> {
        let users = &self.listing.text;
        let known = Vec::from_iter(
            directive_spans(users).map(|bytes| Vec::from_iter(tokens(&users[bytes]))),
        );
        let mut added = Vec::new();
        for bytes in directive_spans(text) {
            let words = Vec::from_iter(tokens(&text[bytes.clone()]));
            if let [_, "define" | "undef", name, ..] = words[..]
                && !known.contains(&words)
                && tokens(users).any(|token| token == name || (token, name) == ("assert", "NDEBUG"))
            {
                added.push((name, bytes));
            }
        }
        let names = BTreeSet::from_iter(added.iter().map(|(name, _)| *name));
        let mut expansion: Option<String> = None;
        for name in names.into_iter().take(MOST_MACROS) {
            let mut without = text.to_owned();
            for (_, bytes) in added.iter().rev().filter(|(other, _)| *other == name) {
                without.replace_range(
                    bytes.clone(),
                    &"\n".repeat(text[bytes.clone()].matches('\n').count()),
                );
            }
            if !compiler.strict_errors(&without)?.is_empty() {
                continue;
            }
            let with_macro = match &expansion {
                Some(known) => known,
                None => expansion.insert(compiler.expand(text)?.lines.concat()),
            };
            if !tokens(with_macro).eq(tokens(&compiler.expand(&without)?.lines.concat())) {
                return Ok(Some(name.to_owned()));
            }
        }
        Ok(None)
    }
}

/// The bytes of each directive, from its `#` to the end of its last line.
fn directive_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    directives(text).into_iter().map(|directive| directive.start..directive.span.end)
}
