//! A text with insertions that tell clang what only some of its versions know. No line moves.
//!
//! - The arguments of `main` are input.
//! - `strcpy`, `strcat` and `sprintf` need their text to fit the buffer.
//! - The length of a part of a string is no input, though the string is.

use tree_sitter::Node;

use crate::syntax::{Call, Syntax, parts, within};

/// A text with code inserted for the taint analysis.
pub(super) struct Instrumented {
    pub text: String,
    /// Whether `main` uses its arguments.
    pub has_arguments: bool,
    /// These are sorted by their places in the original.
    insertions: Vec<Insertion>,
}

struct Insertion {
    at: usize,
    text: String,
}

/// Where a place in the instrumented text lies in the original.
pub(super) struct Place {
    pub byte: usize,
    pub is_inserted: bool,
}

impl Instrumented {
    pub(super) fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), has_arguments: false, insertions: Vec::new() }
    }

    pub(super) fn of(syntax: &Syntax<'_>) -> Self {
        let mut insertions =
            Vec::from_iter(syntax.functions().filter_map(|function| arguments(syntax, function)));
        let has_arguments = !insertions.is_empty();
        for call in syntax.calls(syntax.root()) {
            let mut wrap = |node: Node<'_>, opening: String| {
                insertions.push(Insertion { at: node.start_byte(), text: opening });
                insertions.push(Insertion { at: node.end_byte(), text: ")".into() });
            };
            if matches!(call.name, "strcspn" | "strspn") {
                wrap(call.node, " flawlab_length(".into());
            }
            for copied in copied_texts(syntax, &call) {
                let buffer = syntax.of(call.arguments[0]);
                wrap(copied, format!("FLAWLAB_FITS(({buffer}), "));
            }
        }
        insertions.sort_by_key(|insertion| insertion.at);
        let (mut text, mut from) = (String::new(), 0);
        for insertion in &insertions {
            text.extend([&syntax.text[from..insertion.at], &insertion.text]);
            from = insertion.at;
        }
        text.push_str(&syntax.text[from..]);
        Self { text, has_arguments, insertions }
    }

    /// Maps a place back to the original. Line and column count from 1, and the column is in bytes.
    pub(super) fn place(&self, line: u32, column: u32) -> Place {
        let before = self.text.split_inclusive('\n').take(line.saturating_sub(1) as usize);
        let mut byte = before.map(str::len).sum::<usize>() + column.saturating_sub(1) as usize;
        for insertion in &self.insertions {
            if byte < insertion.at {
                break;
            }
            if byte < insertion.at + insertion.text.len() {
                return Place { byte: insertion.at, is_inserted: true };
            }
            byte -= insertion.text.len();
        }
        Place { byte, is_inserted: false }
    }
}

/// The insertion that makes `argv` input, if `function` is `main`.
fn arguments(syntax: &Syntax<'_>, function: Node<'_>) -> Option<Insertion> {
    syntax.declared_name(function).filter(|name| *name == "main")?;
    let list = within(function).find(|node| node.kind() == "parameter_list")?;
    let name = syntax.declared_name(*parts(list).get(1)?)?;
    let body = function.child_by_field_name("body").filter(|body| syntax.mentions(*body, name))?;
    // The cast lets even a `const` parameter be assigned.
    let text = format!(" *(void **)&{name} = flawlab_input();");
    syntax.of(body).starts_with('{').then(|| Insertion { at: body.start_byte() + 1, text })
}

/// The arguments that a call copies whole into its first. One whose length the function measures
/// is left out, since clang forgets a length whenever the text is passed to a function it cannot see.
fn copied_texts<'t>(syntax: &'t Syntax<'_>, call: &Call<'t>) -> Vec<Node<'t>> {
    let mut copied = match (call.name, &call.arguments[..]) {
        ("strcpy" | "strcat" | "stpcpy", [_, source]) => vec![*source],
        ("sprintf", [_, format, values @ ..]) => {
            let conversions = conversions(syntax.of(*format)).unwrap_or_default();
            let is_unbounded = |spelt: &str| spelt.ends_with('s') && !spelt.contains(['.', 'l']);
            let pairs = conversions.into_iter().zip(values);
            pairs.filter(|(spelt, _)| is_unbounded(spelt)).map(|(_, value)| *value).collect()
        }
        _ => return Vec::new(),
    };
    let Some(function) = enclosing_function(call.node) else { return Vec::new() };
    let is_measured = |text: &str| {
        syntax.calls(function).any(|other| {
            matches!(other.name, "strlen" | "strnlen")
                && other.node.start_byte() < call.node.start_byte()
                && other.arguments.first().is_some_and(|measured| syntax.of(*measured) == text)
        })
    };
    let can_repeat_buffer = !call.node.has_error() && !syntax.of(call.arguments[0]).contains('\n');
    copied.retain(|source| {
        let text = syntax.of(*source);
        can_repeat_buffer && !text.starts_with('"') && !is_measured(text)
    });
    copied
}

/// For each argument that a literal format takes, its conversion or `*`. `None` for any other format.
pub(super) fn conversions(format: &str) -> Option<Vec<&str>> {
    let mut rest = format.strip_prefix('"').filter(|_| !format.contains('$'))?;
    let mut found = Vec::new();
    while let Some((_, after)) = rest.split_once('%') {
        let end = after.find(|letter| !"-+ #'0123456789.*hlLqjzt".contains(letter))?;
        let (spelt, after) = after.split_at_checked(end + 1)?;
        // A macro such as PRIu64 ends the literal in the middle of a conversion.
        if spelt.ends_with('"') {
            return None;
        }
        found.extend(spelt.matches('*'));
        if spelt != "%" && spelt != "m" {
            found.push(spelt);
        }
        rest = after;
    }
    Some(found)
}

pub(super) fn enclosing_function(node: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
        .find(|node| node.kind() == "function_definition")
}
