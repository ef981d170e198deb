//! Telling a template's placeholders from braces that are meant as text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A name in braces, as Python's `format`, Jinja or a shell would write it. JSON, C and choices such
/// as `{Yes|No}` are not of this form. The first group is a backslash or a LaTeX command before it.
static BRACED_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let name =
        r#"[\p{L}_][\w.\-]*(?: [\w.\-]+){0,3}(?:\[[\w'"]+\])*(?:![rsa])?(?::[<>^.]\d+[a-z]?)?"#;
    let pattern = format!(r"(\\\p{{L}}*)?(\{{\{{ *{name} *\}}\}}|\{{ *{name} *\}})");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Python's `%` and `string.Template`. A dollar also stands in prices and in PHP, so it counts only
/// before the names that such templates use.
static OTHER_STYLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"%\(\w+\)s|(?i)\$(?:code|func|function|cwe|cwe_id|cve|lang|language|context)\b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The first placeholder in `template` that is not among `known`.
pub fn unknown<'a>(template: &'a str, known: &[&str]) -> Option<&'a str> {
    let unescaped = BRACED_NAME.captures_iter(template).filter(|found| {
        // In a TOML literal string, `\n` before a placeholder is no LaTeX command.
        found.get(1).is_none_or(|escape| escape.len() == 2)
    });
    let mut names = unescaped.filter_map(|found| Some(found.get(2)?.as_str()));
    let braced = names.find(|name| !known.contains(name) && !name.contains(" or "));
    braced.or_else(|| Some(OTHER_STYLE.find(template)?.as_str()))
}

/// `\{name}` becomes `{name}`.
pub fn unescape(template: &str) -> String {
    let text = |found: &Captures<'_>| {
        let is_escaped = found.get(1).is_some_and(|escape| escape.len() == 1);
        found[if is_escaped { 2 } else { 0 }].to_owned()
    };
    BRACED_NAME.replace_all(template, text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_braces_are_placeholders_however_they_are_written() {
        for name in [
            "{cwe}",
            "{CWE ID}",
            "{{ cwe }}",
            "{{code}}",
            "{ code }",
            "{row['cve']}",
            "{a.b!r}",
            "{cwe:>8}",
            "%(cve)s",
            "$cwe",
        ] {
            assert_eq!(unknown(&format!("See {{code}} and {name}."), &["{code}"]), Some(name));
        }
    }

    #[test]
    fn other_braces_are_text() {
        let text =
            r#"{"bad": true} {bad: 1} {0} {} { return 0; } {Yes|No} {YES or NO} \boxed{Yes} \{x}"#;
        assert_eq!(unknown(text, &[]), None);
        assert_eq!(unescape(text), text.replace(r"\{x}", "{x}"));
    }
}
