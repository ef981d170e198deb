//! A text with marks that tell clang what only some of its versions know. No line moves.
//!
//! - The arguments of `main` are input.
//! - `strcpy`, `strcat` and `sprintf` need their text to fit the buffer.
//! - The length of a part of a string is no input, though the string is.

use tree_sitter::Node;

use crate::syntax::{Call, Syntax, parts, within};

pub(super) struct Marked {
    pub text: String,
    /// Whether `main` uses its arguments.
    pub has_arguments: bool,
    /// By their places in the original.
    marks: Vec<Mark>,
}

struct Mark {
    at: usize,
    text: String,
}

/// Where a place in the marked text lies in the original.
pub(super) struct Place {
    pub byte: usize,
    pub is_in_mark: bool,
}

impl Marked {
    pub(super) fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), has_arguments: false, marks: Vec::new() }
    }

    pub(super) fn of(syntax: &Syntax<'_>) -> Self {
        let mut marks = Vec::from_iter(syntax.functions().filter_map(|f| arguments(syntax, f)));
        let has_arguments = !marks.is_empty();
        for call in syntax.calls(syntax.root()) {
            let mut wrap = |node: Node<'_>, opening: String| {
                marks.push(Mark { at: node.start_byte(), text: opening });
                marks.push(Mark { at: node.end_byte(), text: ")".into() });
            };
            if matches!(call.name, "strcspn" | "strspn") {
                wrap(call.node, " flawlab_length(".into());
            }
            for copied in copied_texts(syntax, &call) {
                let buffer = syntax.of(call.arguments[0]);
                wrap(copied, format!("FLAWLAB_FITS(({buffer}), "));
            }
        }
        marks.sort_by_key(|mark| mark.at);
        let (mut text, mut from) = (String::new(), 0);
        for mark in &marks {
            text.extend([&syntax.text[from..mark.at], &mark.text]);
            from = mark.at;
        }
        text.push_str(&syntax.text[from..]);
        Self { text, has_arguments, marks }
    }

    /// Both count from 1, and the column is in bytes.
    pub(super) fn place(&self, line: u32, column: u32) -> Place {
        let before = self.text.split_inclusive('\n').take(line.saturating_sub(1) as usize);
        let mut byte = before.map(str::len).sum::<usize>() + column.saturating_sub(1) as usize;
        for mark in &self.marks {
            if byte < mark.at {
                break;
            }
            if byte < mark.at + mark.text.len() {
                return Place { byte: mark.at, is_in_mark: true };
            }
            byte -= mark.text.len();
        }
        Place { byte, is_in_mark: false }
    }
}

/// For `main`, the mark that makes its `argv` input.
fn arguments(syntax: &Syntax<'_>, function: Node<'_>) -> Option<Mark> {
    syntax.declared_name(function).filter(|name| *name == "main")?;
    let list = within(function).find(|node| node.kind() == "parameter_list")?;
    let name = syntax.declared_name(*parts(list).get(1)?)?;
    let body = function.child_by_field_name("body").filter(|body| syntax.mentions(*body, name))?;
    // The cast lets even a `const` parameter be assigned.
    let text = format!(" *(void **)&{name} = flawlab_input();");
    syntax.of(body).starts_with('{').then(|| Mark { at: body.start_byte() + 1, text })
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
        found.extend((spelt != "%" && spelt != "m").then_some(spelt));
        rest = after;
    }
    Some(found)
}

pub(super) fn enclosing_function(node: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
        .find(|node| node.kind() == "function_definition")
}
