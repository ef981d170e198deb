//! Functions that a project wants called before all its others, such as `lib_init`.

use flawlab_lang::c::{comments, spanned_tokens};

use super::comments::beside;
use super::conditions::{EarlierCall, sentences};
use super::interface::Interface;
use crate::pattern::{Pattern, pattern};
use crate::source::project::{Function, has_word};

static COMES_FIRST: Pattern = pattern!(concat!(
    r"(?i)\b(before|prior to)\b.*\b(any(thing)?|all|every(thing)?|others?|rest|(the",
    r"|this) (library|module|api)|first use)\b|\bcall\w*\b.*\b(first|at start-?up)\b",
    r"|\bfirst,? call",
));
static SETS_UP: Pattern = pattern!(r"(?i)init|set_?up|start|begin|open|load|prepare|configure");

/// Whether a sentence about `entry` only says that it comes first, which binds the other entries.
pub(super) fn binds_others(entry: &str, sentence: &str) -> bool {
    SETS_UP.is_match(entry) && COMES_FIRST.is_match(sentence)
}

impl Interface<'_> {
    /// Each such function other than `entry`, with the sentence that says so.
    pub(super) fn prerequisites(&self, entry: Function<'_>) -> Vec<EarlierCall> {
        let manuals = self.project.files.iter().filter(|file| file.is_manual());
        let mut found = Vec::new();
        for header in &self.public_headers {
            let tokens = Vec::from_iter(spanned_tokens(&header.text));
            for [declared, _] in tokens.array_windows().filter(|[_, next]| next.text == "(") {
                let name = declared.text;
                let is_candidate = name != entry.name && SETS_UP.is_match(name);
                if !is_candidate || self.project.functions_named(name).next().is_none() {
                    continue;
                }
                let paragraphs = manuals.clone().flat_map(|manual| manual.text.split("\n\n"));
                let general =
                    paragraphs.chain(comments(&header.text)).filter(|text| has_word(text, name));
                let naming =
                    general.flat_map(sentences).filter(|sentence| has_word(sentence, name));
                // What is said beside a function that takes an object is about that object alone.
                let takes_object = header.text[declared.start..]
                    .split(')')
                    .next()
                    .is_some_and(|list| list.contains('*'));
                let adjacent = beside(&header.text, declared.start);
                let adjacent =
                    adjacent.iter().filter(|_| !takes_object).flat_map(|text| sentences(text));
                let rule = naming.chain(adjacent).find(|sentence| COMES_FIRST.is_match(sentence));
                found.extend(
                    rule.map(|sentence| EarlierCall { one_of: vec![name.to_owned()], sentence }),
                );
            }
        }
        // An entry that sets something up may be another way to begin.
        if SETS_UP.is_match(entry.name) {
            found.clear();
        }
        found
    }
}
