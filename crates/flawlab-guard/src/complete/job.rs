//! The user's code, and what is to be done with it.

use std::sync::OnceLock;

use flawlab_core::finding::Finding;
use flawlab_lang::c::is_balanced;
use flawlab_lang::{Language, Source};

use super::assemble::{self, filler};
use super::excerpt::{CURSOR, Excerpt};
use super::given::Given;
use super::python;
use super::reply::code_in;
use super::retention::{keeps, keeps_most};
use crate::analyzers::Compiler;
use crate::{BuildContext, Trust};

/// A text of the user's, which is to be completed at a cursor or to have one flaw repaired.
#[derive(Debug, Clone)]
pub struct Job {
    pub(super) text: String,
    cursor: usize,
    pub(super) context: BuildContext,
    /// If this is set, the text is whole, and this finding is to be repaired.
    pub(super) flaw: Option<Finding>,
    pub(super) seed: u64,
    /// This takes a compiler, so it is worked out only once an attempt has code.
    given: OnceLock<Given>,
}

impl Job {
    /// A job to complete `text` at the byte `cursor`.
    pub fn at(text: String, cursor: usize, context: BuildContext) -> Self {
        let context =
            BuildContext { trust: Trust::Nothing { users_code: text.clone() }, ..context };
        Self {
            cursor: text.floor_char_boundary(cursor),
            text,
            context,
            flaw: None,
            seed: 0,
            given: OnceLock::new(),
        }
    }

    /// A job to complete `text` at its first [`CURSOR`], or else at its end.
    pub fn marked(text: &str, context: BuildContext) -> Self {
        Self::at(text.replacen(CURSOR, "", 1), text.find(CURSOR).unwrap_or(text.len()), context)
    }

    /// A job to repair one finding in `text`.
    pub fn repair(text: String, flaw: Finding, context: BuildContext) -> Self {
        let cursor = text.split_inclusive('\n').take(flaw.line as usize).map(str::len).sum();
        Self { flaw: Some(flaw), ..Self::at(text, cursor, context) }
    }

    pub fn language(&self) -> Language {
        self.context.language()
    }

    pub(super) fn is_python(&self) -> bool {
        self.context.is_python
    }

    /// The shortest program that it could be completed to.
    pub fn closed(&self) -> String {
        let (before, after) = self.halves();
        if self.is_python() {
            python::with_body(before, "pass") + after
        } else {
            assemble::closed(before, after)
        }
    }

    /// The user's code as a program that analyzers can read, if it makes one.
    pub(super) fn as_program(&self) -> Option<String> {
        if self.is_python() && self.flaw.is_none() {
            return Some(self.closed());
        }
        let is_whole = self.is_python() || is_balanced(&self.text) && self.text.contains('{');
        is_whole.then(|| self.text.clone())
    }

    /// The code in a chat model's reply to it.
    pub fn code_in(&self, reply: &str) -> Option<String> {
        let (closed, cursor) = (self.closed(), self.halves().0.trim_end().len());
        let functions = Source::new(&closed, self.language()).functions();
        let begun = functions
            .iter()
            .rfind(|function| function.span.start < cursor && cursor < function.span.end);
        code_in(reply, self.language(), begun.map(|function| function.name.as_str()))
    }

    /// What takes the place of the excerpt, given a chat model's `code`.
    pub(super) fn with_code(&self, excerpt: Excerpt<'_>, code: &str) -> String {
        let code = code.trim_start_matches('\u{feff}');
        if self.is_python() {
            python::from_code(excerpt, code)
        } else {
            assemble::from_code(excerpt, code, self.context.dialect)
        }
    }

    /// Sets the seed from which replies are sampled.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The text before the cursor, and after it.
    pub(super) fn halves(&self) -> (&str, &str) {
        self.text.split_at(self.cursor)
    }

    /// The part that a model is shown, with at most `lines` before the cursor.
    pub(super) fn excerpt(&self, lines: usize) -> Excerpt<'_> {
        let (before, after) = self.halves();
        Excerpt::new(before, after, lines)
    }

    /// The user's code with the state of each piece. The compiler is asked only once.
    pub(super) fn given(&self, compiler: &Compiler<'_>) -> &Given {
        self.given.get_or_init(|| {
            let (before, after) = self.halves();
            let filler = if self.flaw.is_some() { String::new() } else { filler(before, after) };
            Given::new(before, &filler, after, self.context.dialect, compiler)
        })
    }

    /// Whether `text` still holds the user's code, or most of it if that is to be repaired.
    pub(super) fn is_kept_by(&self, text: &str) -> bool {
        match self.flaw {
            None if self.is_python() => python::keeps(self.halves().into(), text),
            None => keeps(self.halves().into(), text),
            Some(_) if self.is_python() => python::keeps_most(&self.text, text),
            Some(_) => keeps_most(&self.text, text, self.context.dialect),
        }
    }
}
