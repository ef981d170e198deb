//! What a language's reader finds out about a text, in terms that serve every language.

use std::collections::HashSet;
use std::ops::Range;

use flawlab_lang::Token;

use crate::refusal::Refusal;

/// Languages that are rewritten in the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// C and C++.
    C,
    Python,
    Java,
}

/// A text, and what can be changed in it.
pub struct Outline<'a> {
    pub text: &'a str,
    pub family: Family,
    /// Its code, in order, without directives. A string is one token.
    pub tokens: Vec<Token<'a>>,
    /// Where its comments are, in order, except for those that have an effect.
    pub comments: Vec<Range<usize>>,
    /// Where its preprocessor directives are, in order.
    pub directives: Vec<Range<usize>>,
    /// Whether it reads its own line numbers, so that no line may move.
    pub reads_line_numbers: bool,
    /// Its outermost functions. What is nested in one counts as part of it.
    pub functions: Result<Vec<Function<'a>>, Refusal>,
    pub function_names: Names<'a>,
}

/// One function of a text.
pub struct Function<'a> {
    pub name: &'a str,
    /// Its parameters and local variables.
    pub variables: Names<'a>,
    /// Where a statement can be added.
    pub places: Vec<Place>,
    /// Why no statement may be added after all. Comments still may.
    pub bars_statements: Option<Refusal>,
    pub wrapper: Result<Wrapper, Refusal>,
}

/// Names that can be replaced. All that are spelt alike get the same new name, so one of them may
/// shadow another without harm.
#[derive(Default)]
pub struct Names<'a> {
    /// Every declaration and use.
    pub mentions: Vec<Token<'a>>,
    /// The names that must stay, since something else may depend on their spelling.
    pub kept: HashSet<&'a str>,
    /// The names that are used where no declaration of theirs is in scope.
    pub free: HashSet<&'a str>,
}

/// A place in a block, before a statement or the block's end.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub offset: usize,
    /// Whether it stands for the start of the body, and not for the statement that follows.
    pub is_entry: bool,
}

/// What is needed to move a function's body into a helper.
pub enum Wrapper {
    /// The helper follows the function, and takes over its closing brace.
    Sibling {
        /// Where the function starts.
        start: usize,
        needs_prototype: bool,
        /// Where its first statement starts.
        entry: usize,
        /// The helper's head, on either side of its name.
        before_name: String,
        after_name: String,
        arguments: String,
        returns_value: bool,
    },
    /// The helper is defined inside the function, so the body is indented further.
    Nested { body: Range<usize>, line_starts: Vec<usize>, arguments: String, is_async: bool },
}

impl Outline<'_> {
    /// The start of the line, if only blanks and comments stand between it and `offset`.
    pub fn line_start_before(&self, mut offset: usize) -> Option<usize> {
        loop {
            let before = self.text[..offset].trim_end_matches([' ', '\t']);
            if before.is_empty() || before.ends_with('\n') {
                let previous_line = before.strip_suffix('\n').unwrap_or_default();
                let is_continued =
                    previous_line.trim_end_matches([' ', '\t', '\r']).ends_with('\\');
                return (!is_continued).then_some(before.len());
            }
            let comment = self.comments.binary_search_by_key(&before.len(), |comment| comment.end);
            offset = self.comments[comment.ok()?].start;
        }
    }

    /// The blanks that stand at `line_start`.
    pub fn indentation(&self, line_start: usize) -> &str {
        let rest = &self.text[line_start..];
        &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()]
    }

    /// The line ending that the text uses.
    pub fn newline(&self) -> &'static str {
        let first_line = self.text.split('\n').next().unwrap_or_default();
        if first_line.ends_with('\r') { "\r\n" } else { "\n" }
    }
}

/// The runs of letters, digits and underscores in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether `word` is in `list`, whose words are separated by spaces.
pub fn is_among(word: &str, list: &str) -> bool {
    !word.is_empty()
        && list.match_indices(word).any(|(start, _)| {
            let is_edge = |at: usize| list.as_bytes().get(at).is_none_or(|&byte| byte == b' ');
            is_edge(start.wrapping_sub(1)) && is_edge(start + word.len())
        })
}

/// Joins tokens on one line. The spacing follows from the tokens, whatever it was in the text.
pub fn spell<'a>(tokens: impl IntoIterator<Item = &'a str>) -> String {
    let (mut text, mut previous) = (String::new(), "(");
    for token in tokens {
        let is_tight = matches!(previous, "(" | "[" | "*" | "::" | "." | "<" | "@")
            || matches!(token, ")" | "[" | "]" | "," | "::" | "." | "<" | ">" | "...");
        if !is_tight {
            text.push(' ');
        }
        text.push_str(token);
        previous = token;
    }
    text
}
