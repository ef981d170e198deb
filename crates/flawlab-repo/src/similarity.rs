//! Telling which of several functions a text is a version of.

use flawlab_lang::c::{Definition, definitions, tokens};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// The definition of `name` that is most like `wanted`, since overloads and `#if`s give several. Of
/// those that are equally like it, the first is taken.
pub fn closest_definition(file: &str, name: &str, wanted: &str) -> Option<Definition> {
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
pub fn similarity(code: &str, other: &str) -> f32 {
    let (code, other) = (Vec::from_iter(tokens(code)), Vec::from_iter(tokens(other)));
    let edits = capture_diff_slices(Algorithm::Myers, &code, &other);
    let same =
        edits.iter().filter(|edit| edit.tag() == DiffTag::Equal).map(|edit| edit.old_range().len());
    2.0 * same.sum::<usize>() as f32 / (code.len() + other.len()).max(1) as f32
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
}
