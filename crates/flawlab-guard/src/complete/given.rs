//! Whether the code that the user gave still runs in a completion, and the model's own code too.

use std::collections::BTreeSet;
use std::ops::Range;

use flawlab_code::tokens;

use super::assemble::filler;
use super::job::Job;
use super::keeping::{is_kept, is_unfinished_token, keeps_most_tokens};
use super::liveness::{Listing, State, directives, start_of};
use crate::Function;
use crate::analyzers::Compiler;

/// Macros by which code for another system is left out, which is no way of hiding it.
const PLATFORMS: [&str; 7] =
    ["_WIN32", "WIN32", "_WIN64", "_MSC_VER", "__APPLE__", "__linux__", "__unix__"];
/// Each macro costs up to three runs of the compiler.
const MOST_MACROS: usize = 16;

/// The user's code, with its open brackets closed.
#[derive(Debug, Clone)]
pub(super) struct Given {
    pub listing: Listing,
    /// What stands at the cursor to close them, and any token that the cursor cuts in two.
    filler: Range<usize>,
}

impl Given {
    pub fn of(job: &Job, compiler: &Compiler<'_>) -> Self {
        let ((before, after), language) = (job.halves(), job.context.language);
        let filler = if job.flaw.is_some() { String::new() } else { filler(before, after) };
        let text = [before, &filler, after].concat();
        let cut = tokens(before).last().filter(|last| is_unfinished_token(before, last));
        Self {
            filler: before.len() - cut.map_or(0, str::len)..before.len() + filler.len(),
            listing: Listing::checked(&text, language, compiler)
                .unwrap_or_else(|_| Listing::unchecked(&text, language)),
        }
    }

    fn live_tokens(&self, bytes: Range<usize>) -> impl Iterator<Item = &str> {
        let is_users = |token: &&str| !self.filler.contains(&start_of(token, &self.listing.text));
        self.listing.live_tokens(bytes).filter(is_users)
    }

    /// Whether all of it that was live is live in `completed`, and in the same function.
    pub fn is_live_in(&self, completed: &Listing) -> bool {
        is_kept(self.live_tokens(0..usize::MAX), completed.live_tokens(0..usize::MAX))
            && self.listing.functions.iter().all(|function| self.stays(function, completed))
    }

    /// The same for a repair of the user's own code, which may change some of it.
    pub fn is_mostly_live_in(&self, repaired: &Listing) -> bool {
        keeps_most_tokens(self.live_tokens(0..usize::MAX), repaired.live_tokens(0..usize::MAX))
    }

    fn stays(&self, function: &Function, completed: &Listing) -> bool {
        let body =
            || self.live_tokens(function.bytes.clone()).skip_while(|token| *token != "{").skip(1);
        let tokens_of = |function: &Function| completed.live_tokens(function.bytes.clone());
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

    /// Whether more of the model's own statements can never run than can.
    pub fn is_mostly_dead(&self, completed: &Listing) -> bool {
        let added = |state| completed.size(state).saturating_sub(self.listing.size(state));
        let is_portable = tokens(&completed.text).any(|token| PLATFORMS.contains(&token));
        let excluded = if is_portable { 0 } else { added(State::Excluded) };
        added(State::Unreachable) + excluded > added(State::Live)
    }

    /// A macro of the model's that gives another meaning to a name in the user's code. A name that
    /// had no meaning without it does not count, since the user may have left it to be defined.
    pub fn redefined_in(
        &self,
        text: &str,
        compiler: &Compiler<'_>,
    ) -> Result<Option<String>, String> {
        let users = &self.listing.text;
        let known = Vec::from_iter(
            directives(users).into_iter().map(|bytes| Vec::from_iter(tokens(&users[bytes]))),
        );
        let mut added = Vec::new();
        for bytes in directives(text) {
            let words = Vec::from_iter(tokens(&text[bytes.clone()]));
            if let [_, "define" | "undef", name, ..] = words[..]
                && !known.contains(&words)
                && tokens(users).any(|token| token == name || (token, name) == ("assert", "NDEBUG"))
            {
                added.push((name, bytes));
            }
        }
        let names = BTreeSet::from_iter(added.iter().map(|(name, _)| *name));
        for name in names.into_iter().take(MOST_MACROS) {
            let mut without = text.to_owned();
            for (_, bytes) in added.iter().rev().filter(|(other, _)| *other == name) {
                without.replace_range(
                    bytes.clone(),
                    &"\n".repeat(text[bytes.clone()].matches('\n').count()),
                );
            }
            if compiler.strict_errors(&without)?.is_empty() && {
                let [with, without] = [text, &without].map(|text| compiler.expand(text));
                !tokens(&with?.lines.concat()).eq(tokens(&without?.lines.concat()))
            } {
                return Ok(Some(name.to_owned()));
            }
        }
        Ok(None)
    }
}
