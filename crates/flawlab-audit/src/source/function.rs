//! Finding a function in a file by its tokens. A parser loses whole functions to the `#if`s and
//! macros of real projects, and only the two ends are needed here.

use std::ops::Range;

use flawlab_code::tokens;
use similar::{Algorithm, DiffTag, capture_diff_slices};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl Token<'_> {
    /// A closing brace after a `return` never runs, and is no code that a test has missed.
    pub fn is_code(&self) -> bool {
        !["{", "}", "else", ";"].contains(&self.text)
    }
}

pub(crate) fn placed_tokens(code: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(code).map(|text| Token { text, at: text.as_ptr().addr() - code.as_ptr().addr() })
}

pub(crate) fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// A backslash joins the next line to it.
fn line_end(code: &str, from: usize) -> usize {
    let mut ends = code[from..].match_indices('\n').map(|(at, _)| from + at);
    ends.find(|end| !code[..*end].trim_end_matches('\r').ends_with('\\')).unwrap_or(code.len())
}

/// The tokens whose brackets balance: those of each `#if`'s first live branch. A directive
/// stands as its `#` alone.
pub(crate) fn live_tokens(code: &str) -> Vec<Token<'_>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Branch {
        Taken,
        NotYet,
        Done,
    }
    let (all, mut live) = (Vec::from_iter(placed_tokens(code)), Vec::new());
    let (mut open, mut directive_end) = (Vec::new(), 0);
    for (index, token) in all.iter().enumerate() {
        if token.at < directive_end {
            continue;
        }
        if token.text == "#" {
            directive_end = line_end(code, token.at);
            let word = |step: usize| all.get(index + step).map_or("", |own| own.text);
            match (word(1), open.last_mut()) {
                ("if", _) if word(2) == "0" => open.push(Branch::NotYet),
                ("if" | "ifdef" | "ifndef", _) => open.push(Branch::Taken),
                ("else" | "elif", Some(last)) => {
                    *last = if *last == Branch::NotYet { Branch::Taken } else { Branch::Done };
                }
                ("endif", _) => drop(open.pop()),
                _ => {}
            }
        }
        if open.iter().all(|branch| *branch == Branch::Taken) {
            live.push(*token);
        }
    }
    live
}

/// The index of the bracket that closes the first token.
pub(crate) fn closing(tokens: &[Token<'_>]) -> Option<usize> {
    let (open, mut depth) = (tokens.first()?.text, 0);
    let close = if open == "(" { ")" } else { "}" };
    tokens.iter().position(|token| {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        depth == 0
    })
}

/// Offsets in a text that holds a function's definition.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Definition {
    pub whole: Range<usize>,
    pub name: usize,
    pub opening_brace: usize,
}

/// The definition whose name is the first token of `rest`, if it is one.
fn definition_at(rest: &[Token<'_>], start: usize) -> Option<Definition> {
    let parameters = rest.get(1..).filter(|own| own.first().is_some_and(|own| own.text == "("))?;
    let (parameters, after) = parameters.split_at(closing(parameters)? + 1);
    let brace = after.iter().take(200).position(|token| token.text == "{")?;
    let between = &after[..brace];
    let is_old_style = between.first().is_some_and(|own| is_name(own.text))
        && between.last().is_some_and(|own| own.text == ";")
        && parameters[1..].iter().step_by(2).all(|own| is_name(own.text));
    let is_qualified =
        between.first().is_none_or(|own| is_name(own.text) || [":", "->", "#"].contains(&own.text))
            && between.iter().all(|own| ![";", "}"].contains(&own.text));
    let end = after[brace + closing(&after[brace..])?].at + 1;
    (is_old_style || is_qualified).then(|| Definition {
        whole: start..end,
        name: rest[0].at,
        opening_brace: after[brace].at,
    })
}

/// The definition of `name` that is most like `wanted`, since overloads and `#if`s give several.
pub(crate) fn find(file: &str, name: &str, wanted: &str) -> Option<Definition> {
    // Each token, with the start of the declaration that it is in.
    let (mut start, mut last, mut directive_end) = (0, ";", None);
    let starts = placed_tokens(file).map(|token| {
        let left_directive = directive_end.take_if(|end| token.at > *end).is_some();
        if left_directive || [";", "{", "}", ":"].contains(&last) {
            start = token.at;
        }
        if token.text == "#" {
            directive_end.get_or_insert(line_end(file, token.at));
        }
        last = token.text;
        (token, start)
    });
    let found = starts.filter(|(token, _)| token.text == name).filter_map(|(token, start)| {
        // Most are calls, which their own statement gives away.
        let statement =
            &file[token.at..file[token.at..].find(';').map_or(file.len(), |at| token.at + at)];
        let is_old_style = statement.rsplit(')').next().is_some_and(|rest| !rest.trim().is_empty());
        (statement.contains('{') || is_old_style).then_some(())?;
        // From here, so that the branch of an `#if` that holds it is live.
        let mut rest = live_tokens(&file[token.at..]);
        rest.iter_mut().for_each(|own| own.at += token.at);
        definition_at(&rest, start)
    });
    let scored = found.map(|own| (likeness(&file[own.whole.clone()], wanted), own));
    scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, own)| own)
}

/// The name that `code` defines, without its class.
pub(crate) fn name_of(code: &str) -> Option<&str> {
    let all = live_tokens(code);
    let head = &all[..all.iter().position(|token| ["{", ":"].contains(&token.text))?];
    let (mut name, mut at) = (None, 0);
    while let Some([token, next, ..]) = head.get(at..) {
        at += 1;
        if next.text == "(" {
            let is_attribute = ["__attribute__", "noexcept", "throw", "__acquires", "__releases"]
                .contains(&token.text);
            name = if is_name(token.text) && !is_attribute { Some(token.text) } else { name };
            at += closing(&head[at..])?;
        }
    }
    name
}

/// The share of their tokens that two texts have in common.
pub(crate) fn likeness(a: &str, b: &str) -> f32 {
    let [a, b] = [a, b].map(|code| Vec::from_iter(tokens(code)));
    let edits = capture_diff_slices(Algorithm::Myers, &a, &b);
    let same =
        edits.iter().filter(|edit| edit.tag() == DiffTag::Equal).map(|edit| edit.old_range().len());
    2.0 * same.sum::<usize>() as f32 / (a.len() + b.len()).max(1) as f32
}

/// The offsets of the tokens of `own` that the change from `other` is about: those that differ,
/// and where `other` has more, the one that follows. If the two are alike, that is all of them.
pub(crate) fn disputed(own: &str, other: &str) -> Vec<usize> {
    let placed = Vec::from_iter(placed_tokens(own));
    let [own, other] = [own, other].map(|code| Vec::from_iter(tokens(code)));
    let is_code = |token: &&Token<'_>| token.is_code();
    let mut found = Vec::new();
    for edit in capture_diff_slices(Algorithm::Myers, &own, &other) {
        let range = edit.old_range();
        match edit.tag() {
            DiffTag::Equal if own != other => {}
            DiffTag::Insert => {
                let (before, after) = placed.split_at(range.start.min(placed.len()));
                found.extend(after.iter().chain(before.iter().rev()).find(is_code));
            }
            _ => found.extend(placed[range].iter().filter(is_code)),
        }
    }
    found.into_iter().map(|token: &Token<'_>| token.at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_is_found_among_prototypes_calls_and_branches() {
        let wanted = "static int\nf(int a,\n#ifdef B\nint b,\n#endif\nint c)\n{\n#if X\nif (a) {\n#else\nif (c) {\n#endif\nf(\"}\");\n}\n#if 0\n}\n#endif\n}";
        let file = format!(
            "int f(int) ATTR;\nvoid g() {{ if (f(1)) {{ }} }}\n#ifdef OLD\nint f(a) int a; {{ return a; }}\n#else\n/* f() {{ */\n{wanted}\n#endif\nint h() {{}}"
        );
        let text = |wanted| &file[find(&file, "f", wanted).unwrap().whole];
        assert_eq!(text(wanted), wanted);
        assert_eq!(text("f(a) int a; { return a; }"), "int f(a) int a; { return a; }");
        assert_eq!(find(&file, "ATTR", ""), None);
    }

    #[test]
    fn names_are_told_from_macros_and_attributes() {
        for code in [
            "f(int (*g)(int)) {}",
            "API(void) f() __attribute__((x)) {}",
            "A::f(int a) const : b(a) {}",
        ] {
            assert_eq!(name_of(code), Some("f"), "{code}");
        }
        assert_eq!(name_of("int f;"), None);
    }

    #[test]
    fn the_disputed_code_of_an_added_check_is_what_it_guards() {
        let (old, fixed) = ("f() { g(); *p = 1; }", "f() { g(); if (p) *p = 1; }");
        assert_eq!(disputed(old, fixed), [old.find('*').unwrap()]);
        assert_eq!(disputed(fixed, old), [11, 14, 15, 16]);
    }
}
