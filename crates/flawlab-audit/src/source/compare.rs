//! Comparing versions of a function by their tokens.

use flawlab_lang::Token;
use flawlab_lang::c::{Definition, definitions, spanned_tokens, tokens};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// The definition of `name` that is most like `wanted`, since overloads and `#if`s give several. Of
/// those that are equally like it, the first is taken.
pub(crate) fn closest_definition(file: &str, name: &str, wanted: &str) -> Option<Definition> {
    let mut closest = None;
    for definition in definitions(file, name) {
        let share = similarity(&file[definition.span.clone()], wanted);
        if closest.as_ref().is_none_or(|(best, _)| share > *best) {
            closest = Some((share, definition));
        }
    }
    closest.map(|(_, definition)| definition)
}

/// The share of their tokens that two texts have in common.
pub(crate) fn similarity(code: &str, other: &str) -> f32 {
    let (code, other) = (Vec::from_iter(tokens(code)), Vec::from_iter(tokens(other)));
    let edits = capture_diff_slices(Algorithm::Myers, &code, &other);
    let same =
        edits.iter().filter(|edit| edit.tag() == DiffTag::Equal).map(|edit| edit.old_range().len());
    2.0 * same.sum::<usize>() as f32 / (code.len() + other.len()).max(1) as f32
}

/// Whether coverage counts the token. A closing brace after a `return` never runs, and is no code that
/// a test has missed.
pub(crate) fn is_executable(token: &Token<'_>) -> bool {
    !matches!(token.text, "{" | "}" | "else" | ";")
}

/// The offsets of the tokens of `code` that the change from `other` is about: those that differ,
/// and where `other` has more, the one that follows. If the two are alike, that is all of them.
pub(crate) fn disputed(code: &str, other: &str) -> Vec<usize> {
    let spanned = Vec::from_iter(spanned_tokens(code));
    let (code, other) = (Vec::from_iter(tokens(code)), Vec::from_iter(tokens(other)));
    let counts = |token: &&Token<'_>| is_executable(token);
    let mut found = Vec::new();
    for edit in capture_diff_slices(Algorithm::Myers, &code, &other) {
        let range = edit.old_range();
        match edit.tag() {
            DiffTag::Equal if code != other => {}
            DiffTag::Insert => {
                let (before, after) = spanned.split_at(range.start.min(spanned.len()));
                found.extend(after.iter().chain(before.iter().rev()).find(counts));
            }
            _ => found.extend(spanned[range].iter().filter(counts)),
        }
    }
    found.into_iter().map(|token: &Token<'_>| token.start).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_several_definitions_the_closest_is_found() {
        let (first, second) = ("int f(int a) { return a; }", "int f(char *s) { return puts(s); }");
        let file = format!("#ifdef A\n{first}\n#else\n{second}\n#endif");
        let closest = |wanted| &file[closest_definition(&file, "f", wanted).unwrap().span];
        assert_eq!(closest("f(char *s) { return 0; }"), second);
        assert_eq!(closest(""), first);
    }

    #[test]
    fn the_disputed_code_of_an_added_check_is_what_it_guards() {
        let (old, fixed) = ("f() { g(); *p = 1; }", "f() { g(); if (p) *p = 1; }");
        assert_eq!(disputed(old, fixed), [old.find('*').unwrap()]);
        assert_eq!(disputed(fixed, old), [11, 14, 15, 16]);
    }
}
