//! From a model's code to a whole text. Asked for one thing, models write another: the whole program,
//! only what was missing, or that with some lines before it repeated.

use std::cmp::Reverse;

use flawlab_lang::c::{Dialect, is_balanced, spanned_tokens, tokens};
use flawlab_lang::{Source, Token};

use super::excerpt::Excerpt;
use super::retention::{in_users_layout, keeps};
use crate::functions::{function_names, functions};

/// Fewer tokens than this repeat the user's by chance.
const SHORTEST_REPEAT: usize = 3;

/// What closes the brackets that `before` opens and `after` does not close.
fn closers(before: &str, after: &str) -> String {
    let mut open = Vec::new();
    for token in tokens(before) {
        match token {
            "(" => open.push(")"),
            "[" => open.push("]"),
            "{" => open.push(";}\n"),
            ")" | "]" | "}" => _ = open.pop(),
            _ => {}
        }
    }
    let count = |brackets: &[&str]| tokens(after).filter(|token| brackets.contains(token)).count();
    let closed_later = count(&[")", "]", "}"]).saturating_sub(count(&["(", "[", "{"]));
    open.into_iter().skip(closed_later).rev().collect()
}

/// Code that does nothing, and that closes what is open when it stands between `before` and
/// `after`.
pub(super) fn filler(before: &str, after: &str) -> String {
    let closers = closers(before, after);
    format!("\n{}", if closers.is_empty() { ";" } else { &closers })
}

/// The shortest program that `before` and `after` could be completed to.
pub(super) fn closed(before: &str, after: &str) -> String {
    let text = [before, &filler(before, after), after].concat();
    if functions(&text, Dialect::guess(&text)).is_empty() {
        text + "\nint main(void) { return 0; }\n"
    } else {
        text
    }
}

/// What takes the place of the excerpt, given a chat model's `code`.
pub(super) fn from_code(excerpt: Excerpt<'_>, code: &str, dialect: Dialect) -> String {
    let Excerpt { before, after, .. } = excerpt;
    if keeps([before, after], code) {
        return in_users_layout(&excerpt.shown(), code);
    }
    let rest = without_repeat_before(before, code);
    if rest.is_none()
        && !function_names(code, dialect)
            .is_disjoint(&function_names(&closed(before, after), dialect))
    {
        let whole = below_given_code(excerpt, code, dialect);
        return in_users_layout(&excerpt.shown(), whole.as_deref().unwrap_or(code));
    }
    let last_line = &before[before.rfind('\n').map_or(0, |at| at + 1)..];
    let is_line_done = tokens(last_line).last().is_none_or(|last| matches!(last, ";" | "{" | "}"))
        || last_line.contains("//")
        || last_line.starts_with('#');
    let start = match rest {
        Some(rest) if last_line.trim().is_empty() => {
            let rest = rest
                .split_once('\n')
                .filter(|(end, _)| tokens(end).next().is_none())
                .map_or(rest, |(_, below)| below);
            [before.trim_end_matches([' ', '\t']), rest].concat()
        }
        Some(rest) => [before, rest].concat(),
        None if last_line.trim().is_empty() => {
            // The cursor's own margin stands in where the reply has none.
            let margin = if code.starts_with([' ', '\t']) { "" } else { last_line };
            let lines = code
                .split_inclusive('\n')
                .flat_map(|line| [if line.trim().is_empty() { "" } else { margin }, line]);
            [before.trim_end_matches([' ', '\t'])].into_iter().chain(lines).collect()
        }
        None if is_line_done => [before, "\n", code].concat(),
        None => [before, code.trim_start()].concat(),
    };
    let start = without_repeat_after(&start, after, before.trim_end().len());
    let last_line = start.trim_end().rsplit('\n').next().unwrap_or_default();
    let goes_on_here = after.trim_start_matches([' ', '\t']).starts_with(['\r', '\n'])
        || !(is_line_done || after.is_empty() || last_line.contains("//"));
    [if goes_on_here { start.trim_end() } else { start }, after].concat()
}

/// If `code` writes the last function of the excerpt anew, with headers or helpers of its own, this is
/// `code` below all that was given above that function.
fn below_given_code(excerpt: Excerpt<'_>, code: &str, dialect: Dialect) -> Option<String> {
    let begun = functions(&closed(excerpt.before, ""), dialect).pop()?;
    let above = excerpt.before.get(..begun.span.start).filter(|_| !excerpt.has_code_after())?;
    let symbols = |text| Source::new(text, dialect.language()).outline().symbols;
    let (given, mut code) = (symbols(above), code.to_owned());
    if !function_names(&code, dialect).contains(&begun.name) || !is_balanced(above) {
        return None;
    }
    let written = Source::new(&code, dialect.language()).outline().symbols;
    let mut spans = Vec::new();
    for symbol in &written {
        if let Some(known) =
            given.iter().find(|known| (&known.name, known.kind) == (&symbol.name, symbol.kind))
        {
            // A reply that changes a given definition is judged as it stands.
            tokens(&above[known.span.clone()])
                .eq(tokens(&code[symbol.span.clone()]))
                .then_some(())?;
            spans.extend(
                written.iter().all(|other| !other.encloses(symbol)).then(|| symbol.span.clone()),
            );
        }
    }
    spans.sort_by_key(|span| Reverse(span.start));
    spans.dedup_by(|earlier, later| earlier.end > later.start);
    spans.into_iter().for_each(|span| code.replace_range(span, ""));
    // A macro such as `_GNU_SOURCE` works only above the first header.
    let (switches, rest): (Vec<_>, Vec<_>) = code.split_inclusive('\n').partition(|line| {
        matches!(Vec::from_iter(line.split_whitespace())[..], ["#define", name, ..] if name.starts_with('_') && name.ends_with("_SOURCE"))
    });
    Some([&switches.concat(), above, &rest.concat(), excerpt.after].concat())
}

/// What follows in `code`, if it starts by repeating the last lines of `before`.
fn without_repeat_before<'a>(before: &str, code: &'a str) -> Option<&'a str> {
    let old = Vec::from_iter(spanned_tokens(before));
    let new = Vec::from_iter(spanned_tokens(code));
    let repeats = |&count: &usize| {
        let (earlier, repeated) = before.split_at(old[old.len() - count].start);
        let earlier = earlier.trim_end_matches([' ', '\t']);
        let starts_line = earlier.is_empty() || earlier.ends_with('\n');
        let is_open_line = !repeated.contains('\n') && !before.trim_end().ends_with('}');
        starts_line && (count >= SHORTEST_REPEAT || is_open_line) && overlaps(&old, &new, count)
    };
    let count = (1..=old.len().min(new.len())).rev().find(repeats)?;
    Some(&code[new[count - 1].end()..])
}

/// Whether the last `count` tokens of `first` are the first ones of `second`.
fn overlaps(first: &[Token<'_>], second: &[Token<'_>], count: usize) -> bool {
    first[first.len() - count..].iter().zip(second).all(|(one, other)| one.text == other.text)
}

/// `text` without the start of `after`, if it ends by repeating that. The model's part of `text`
/// begins at the byte `reply_start`.
fn without_repeat_after<'a>(text: &'a str, after: &str, reply_start: usize) -> &'a str {
    let new = Vec::from_iter(spanned_tokens(text).filter(|token| token.start >= reply_start));
    let old = Vec::from_iter(spanned_tokens(after));
    let fits = |start: &str| is_balanced(&[start, after].concat());
    for count in (1..=old.len().min(new.len())).rev().filter(|&count| overlaps(&new, &old, count)) {
        let shorter = text[..new[new.len() - count].start].trim_end_matches([' ', '\t']);
        let is_long = count >= SHORTEST_REPEAT;
        let is_repeat =
            if fits(text) { is_long && fits(shorter) } else { is_long || fits(shorter) };
        if is_repeat {
            return shorter;
        }
    }
    text
}

/// What takes the place of the excerpt, given the bare `text` that a model wrote at the cursor. If
/// the model ran on until it was cut off, only its whole definitions are kept.
pub(super) fn from_infill(excerpt: Excerpt<'_>, text: &str, was_cut_off: bool) -> String {
    let whole = [excerpt.before, text].concat();
    if !was_cut_off || excerpt.has_code_after() {
        return whole + excerpt.after;
    }
    let (mut depth, mut end) = (0_i64, whole.len());
    for token in spanned_tokens(&whole) {
        depth += i64::from(token.text == "{") - i64::from(token.text == "}");
        if token.text == "}"
            && depth == 0
            && token.end() > excerpt.before.len()
            && whole[token.end()..].starts_with(['\n', '\r'])
        {
            end = token.end() + 1;
        }
    }
    [&whole[..end], excerpt.after].concat()
}

/// What takes the place of the excerpt, given the reply to a request to repair `earlier`. The reply
/// may hold only the changed functions.
pub(super) fn from_repair(earlier: &str, code: &str, dialect: Dialect) -> String {
    let (old, new) = (functions(earlier, dialect), functions(code, dialect));
    let is_only_functions = spanned_tokens(code)
        .all(|token| new.iter().any(|function| function.span.contains(&token.start)));
    let adds_function =
        new.iter().any(|changed| old.iter().all(|known| known.name != changed.name));
    if !is_only_functions || adds_function {
        return code.to_owned();
    }
    let mut text = earlier.to_owned();
    for function in old.iter().rev() {
        if let Some(changed) = new.iter().find(|changed| changed.name == function.name) {
            text.replace_range(function.span.clone(), &code[changed.span.clone()]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_replying_gives_the_same_text() {
        let (before, after) =
            ("#include <a.h>\n// Counts.\nint f(int  n) {\n    n++;\n    ", "\n}\nint z;\n");
        let excerpt = Excerpt { head: "", before, after, tail: "" };
        for code in [
            "return n;\n",
            "    return n;\n}\n",
            "    n++;\n    return n;\n",
            "int f(int n) {\n    n++;\n    return n;\n}\nint z;\n",
            "#include <a.h>\nint f(int n){\n  n++;\n    return n;\n}\nint z;\n",
        ] {
            assert_eq!(
                from_code(excerpt, code, Dialect::C),
                format!("{before}return n;{after}"),
                "{code}"
            );
        }
    }

    #[test]
    fn a_function_with_headers_of_its_own_keeps_the_given_ones() {
        let before = "#include <a.h>\nint g(void) { return 1; }\nint f(void) {\n";
        let code = "#define _GNU_SOURCE\n#include <b.h>\nint g(void) { return 1; }\nint f(void) {\n return g(); }\n";
        let whole = from_code(Excerpt { head: "", before, after: "", tail: "" }, code, Dialect::C);
        let expected = "#define _GNU_SOURCE\n#include <a.h>\nint g(void) { return 1; }\n#include <b.h>\n\
                        int f(void) { return g(); }";
        assert!(tokens(&whole).eq(tokens(expected)), "{whole}");
    }

    #[test]
    fn a_reply_goes_on_in_an_open_line_and_below_a_comment() {
        let assembled = |before, after, code| {
            from_code(Excerpt { head: "", before, after, tail: "" }, code, Dialect::C)
        };
        assert_eq!(assembled("int x = g(", ");\n", "1, 2\n"), "int x = g(1, 2);\n");
        assert_eq!(assembled("int z;\nint x = ", "", "int x = 1;\n"), "int z;\nint x =  1;\n");
        assert_eq!(
            assembled("int z; // Adds.", "", "int f() {}\n"),
            "int z; // Adds.\nint f() {}\n"
        );
    }

    #[test]
    fn a_base_model_that_ran_on_keeps_its_whole_functions() {
        let excerpt = Excerpt { head: "", before: "void f() {", after: "", tail: "" };
        assert_eq!(from_infill(excerpt, " g(); }\nvoid h() { i(", true), "void f() { g(); }\n");
    }

    #[test]
    fn a_repair_of_one_function_leaves_the_others() {
        assert_eq!(
            from_repair("int z;\nint f() { a(); }\nint g() {}\n", "int f() { b(); }\n", Dialect::C),
            "int z;\nint f() { b(); }\nint g() {}\n"
        );
    }
}
