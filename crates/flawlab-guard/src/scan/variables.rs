//! Knowing a function's variables without their names, so that renaming one changes nothing.

use std::collections::HashMap;
use std::ops::Range;

use flawlab_core::seed::short_hash;
use flawlab_lang::is_name;

use crate::statements::Statements;

/// What each name of a function is known as: the form of the statement that first has it, and its
/// place there. An edit of any other statement leaves that alone.
pub(super) struct Variables(HashMap<String, String>);

impl Variables {
    /// `function` holds the indices of its tokens.
    pub fn of(statements: &Statements<'_>, function: Range<usize>) -> Self {
        let (mut known, mut counts) = (HashMap::new(), HashMap::<_, u32>::new());
        let all = statements.of_token(function.start).unwrap_or_default()..statements.len();
        let spans = all.map(|at| statements.span(at)).take_while(|it| it.start < function.end);
        for (number, span) in spans.enumerate() {
            let words = Vec::from_iter(statements.words(span));
            // A parameter stays the same when another is added after it.
            let form =
                if number == 0 { String::new() } else { short_hash(&replaced(&words, |_| "$")) };
            for (at, word) in words.iter().enumerate() {
                if is_variable(&words, at) && !known.contains_key(word) {
                    let count = counts.entry((form.clone(), at)).or_default();
                    *count += 1;
                    known.insert(word.clone(), format!("${form}.{at}.{count}"));
                }
            }
        }
        Self(known)
    }

    pub fn known_as<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    /// The words of a statement, with its variables replaced.
    pub fn outline(&self, statements: &Statements<'_>, statement: usize) -> String {
        let words = Vec::from_iter(statements.words(statements.span(statement)));
        replaced(&words, |name| self.known_as(name))
    }
}

fn replaced<'a>(words: &'a [String], replace: impl Fn(&'a str) -> &'a str) -> String {
    let spelt = |at: usize| if is_variable(words, at) { replace(&words[at]) } else { &words[at] };
    Vec::from_iter((0..words.len()).map(spelt)).join(" ")
}

/// A name that is called is no variable, and nor is a field.
fn is_variable(words: &[String], at: usize) -> bool {
    let is_called = words.get(at + 1).is_some_and(|next| next == "(");
    let is_field = words[..at].last().is_some_and(|last| last == "." || last == "->");
    is_name(&words[at]) && !is_called && !is_field
}
