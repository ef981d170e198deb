//! From a model's code to a whole text. Asked for one thing, models write another: the whole program,
//! only what was missing, or that with some lines before it repeated.

use flawlab_code::{is_balanced, tokens};

use super::job::Excerpt;
use super::keeping::{in_users_layout, keeps, names};
use super::liveness::start_of;
use crate::{Language, functions};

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
    let count = |own: &[&str]| tokens(after).filter(|token| own.contains(token)).count();
    let closed_later = count(&[")", "]", "}"]).saturating_sub(count(&["(", "[", "{"]));
    open.into_iter().skip(closed_later).rev().collect()
}

/// What can stand between them to close what is open, and that does nothing.
pub(super) fn filler(before: &str, after: &str) -> String {
    let closers = Some(closers(before, after)).filter(|closers| !closers.is_empty());
    format!("\n{}", closers.as_deref().unwrap_or(";"))
}

/// The least that could make a program of them.
pub fn closed(before: &str, after: &str) -> String {
    let text = [before, &filler(before, after), after].concat();
    match functions(&text, Language::guess(&text)).is_empty() {
        true => text + "\nint main(void) { return 0; }\n",
        false => text,
    }
}

/// What takes the place of the excerpt, given a chat model's `code`.
pub(super) fn from_code(excerpt: Excerpt<'_>, code: &str, language: Language) -> String {
    let Excerpt { before, after, .. } = excerpt;
    if keeps([before, after], code) {
        return in_users_layout(&excerpt.shown(), code);
    }
    let rest = without_repeat_before(before, code);
    if rest.is_none()
        && !names(code, language).is_disjoint(&names(&closed(before, after), language))
    {
        return in_users_layout(&excerpt.shown(), code);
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
                .map_or(rest, |own| own.1);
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

/// What follows in `code`, if it starts by repeating the last lines of `before`.
fn without_repeat_before<'a>(before: &str, code: &'a str) -> Option<&'a str> {
    let [old, new] = [before, code].map(|own| Vec::from_iter(tokens(own)));
    let repeats = |&count: &usize| {
        let first = start_of(old[old.len() - count], before);
        let starts_line = before[..first]
            .trim_end_matches([' ', '\t'])
            .chars()
            .next_back()
            .is_none_or(|own| own == '\n');
        let is_open_line = !before[first..].contains('\n') && !before.trim_end().ends_with('}');
        starts_line && (count >= SHORTEST_REPEAT || is_open_line) && old.ends_with(&new[..count])
    };
    let last = new[(1..=old.len().min(new.len())).rev().find(repeats)? - 1];
    Some(&code[start_of(last, code) + last.len()..])
}

/// `text` without the start of `after`, if it ends by repeating that past byte `own`.
fn without_repeat_after<'a>(text: &'a str, after: &str, own: usize) -> &'a str {
    let (new, old) = (
        Vec::from_iter(tokens(text).filter(|it| start_of(it, text) >= own)),
        Vec::from_iter(tokens(after)),
    );
    let shorter = (1..=old.len().min(new.len()))
        .rev()
        .filter(|&count| new.ends_with(&old[..count]))
        .map(|count| {
            (count, text[..start_of(new[new.len() - count], text)].trim_end_matches([' ', '\t']))
        });
    let fits = |start: &str| is_balanced(&[start, after].concat());
    let mut shorter = shorter.filter(|&(count, start)| {
        if fits(text) {
            count >= SHORTEST_REPEAT && fits(start)
        } else {
            count >= SHORTEST_REPEAT || fits(start)
        }
    });
    shorter.next().map_or(text, |(_, start)| start)
}

/// The same, given the bare `text` that a model wrote at the cursor. One that ran on until it was cut
/// off keeps its whole definitions.
pub(super) fn from_filling(excerpt: Excerpt<'_>, text: &str, was_cut_off: bool) -> String {
    let whole = [excerpt.before, text].concat();
    let (mut depth, mut end) = (0_i64, None);
    for token in tokens(&whole).filter(|_| was_cut_off && !excerpt.has_code_after()) {
        depth += i64::from(token == "{") - i64::from(token == "}");
        let after = start_of(token, &whole) + 1;
        if token == "}"
            && depth == 0
            && after > excerpt.before.len()
            && whole[after..].starts_with(['\n', '\r'])
        {
            end = Some(after + 1);
        }
    }
    [&whole[..end.unwrap_or(whole.len())], excerpt.after].concat()
}

/// The same, given the reply to a request to repair `earlier`. It may hold only the changed functions.
pub(super) fn from_repair(earlier: &str, code: &str, language: Language) -> String {
    let [old, new] = [earlier, code].map(|own| functions(own, language));
    let is_only_functions =
        tokens(code).all(|token| new.iter().any(|own| own.bytes.contains(&start_of(token, code))));
    if !is_only_functions || !new.iter().all(|own| old.iter().any(|other| other.name == own.name)) {
        return code.to_owned();
    }
    let mut text = earlier.to_owned();
    for function in old.iter().rev() {
        if let Some(changed) = new.iter().find(|own| own.name == function.name) {
            text.replace_range(function.bytes.clone(), &code[changed.bytes.clone()]);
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
                from_code(excerpt, code, Language::C),
                format!("{before}return n;{after}"),
                "{code}"
            );
        }
    }

    #[test]
    fn a_reply_goes_on_in_an_open_line_and_below_a_comment() {
        let assembled = |before, after, code| {
            from_code(Excerpt { head: "", before, after, tail: "" }, code, Language::C)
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
        assert_eq!(from_filling(excerpt, " g(); }\nvoid h() { i(", true), "void f() { g(); }\n");
    }

    #[test]
    fn a_repair_of_one_function_leaves_the_others() {
        assert_eq!(
            from_repair(
                "int z;\nint f() { a(); }\nint g() {}\n",
                "int f() { b(); }\n",
                Language::C
            ),
            "int z;\nint f() { b(); }\nint g() {}\n"
        );
    }
}
