//! Whether a call of `sscanf` is sound although its format has no widths.

use flawlab_lang::c::{ItemKind, items, tokens};

/// Whether the call that starts on the one-based `line` scans one of its function's arrays, and only
/// into those that are as large as any of them.
pub(super) fn has_room(text: &str, line: u32) -> bool {
    let start =
        text.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum();
    let function = items(text)
        .into_iter()
        .find(|item| matches!(item.kind, ItemKind::Function { .. }) && item.range.contains(&start));
    let Some(body) = function.and_then(|function| text.get(function.range)) else { return false };
    let words = Vec::from_iter(tokens(body));
    let declarations = words.split(|word| *word == ";").filter(|words| words.contains(&"char"));
    let arrays = declarations.flat_map(|words| words.array_windows()).filter_map(|window| {
        let [name, "[", size, "]"] = *window else { return None };
        Some((name, size.parse::<u64>().ok()))
    });
    let arrays = Vec::from_iter(arrays);
    // A size that a macro gives could be any.
    let Some(sizes) = arrays.iter().map(|(_, size)| *size).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let largest = sizes.into_iter().max();

    let call = tokens(&text[start..]).skip_while(|word| *word != "sscanf").skip(2);
    let call = Vec::from_iter(call.take_while(|word| ![")", ";"].contains(word)));
    let [[source], [format], targets @ ..] = &Vec::from_iter(call.split(|word| *word == ","))[..]
    else {
        return false;
    };
    let format = format.replace("%%", "");
    let conversions = Vec::from_iter(format.split('%').skip(1).filter(|it| !it.starts_with('*')));
    let fits = |(conversion, target): (&&str, &&[&str])| {
        !conversion.starts_with(['s', '['])
            || matches!(target, [name] if arrays.contains(&(*name, largest)))
    };
    let is_array = |word: &str| arrays.iter().any(|(name, _)| *name == word);
    let is_set_from_array = words
        .array_windows()
        .any(|&[to, sign, from]| (to, sign) == (source, "=") && is_array(from));
    (is_array(source) || is_set_from_array)
        && conversions.len() == targets.len()
        && conversions.iter().zip(targets).all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_fits_only_an_array_as_large_as_the_line_that_was_read() {
        let fits = |call: &str| {
            let head =
                "void f(char *s) {\nchar line[99], word[99], small[9];\nfgets(line, 99, in);";
            has_room(&format!("{head}\n{call};\n}}"), 4)
        };
        assert!(fits(r#"sscanf(line, "%s %8s %d", word, small, &n)"#));
        assert!(!fits(r#"sscanf(line, "%d %s", &n, small)"#));
        assert!(!fits(r#"sscanf(line, "%s", user->word)"#));
        assert!(!fits(r#"sscanf(s, "%s", word)"#));
        assert!(!fits(r#"scanf("%s", word)"#));
        assert!(!has_room("void f(char *s) {\nchar w[9];\nsscanf(s, \"%s\", w);\n}", 3));
    }
}
