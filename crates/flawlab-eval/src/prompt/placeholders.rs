//! A template's placeholders: telling them from braces that are meant as text, and filling them.

use std::sync::LazyLock;

use regex::Regex;

/// The names of the placeholders that flawlab fills itself. Any other is a column of the data.
pub const CODE: &str = "code";
pub const CONTEXT: &str = "context";
pub const LANGUAGE: &str = "language";
pub const RELATED: &str = "related";
pub const ANSWER: &str = "answer";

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

/// A template's text, cut at its placeholders.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text(Vec<Piece>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Piece {
    Literal(String),
    /// The name between the braces.
    Placeholder(String),
}

/// A placeholder in a form that flawlab does not fill, such as `{{ code }}` or `$code`.
#[derive(Debug, PartialEq, Eq)]
pub struct ForeignPlaceholder(pub String);

impl Text {
    /// Reads a user's text, in which every name in braces is a placeholder, and `\{name}` is text.
    pub fn parse(text: &str) -> Result<Self, ForeignPlaceholder> {
        if let Some(found) = OTHER_STYLE.find(text) {
            return Err(ForeignPlaceholder(found.as_str().to_owned()));
        }
        let (mut pieces, mut from) = (Vec::new(), 0);
        for found in BRACED_NAME.captures_iter(text) {
            let Some(braced) = found.get(2) else { continue };
            let escape = found.get(1).map_or(0, |escape| escape.len());
            let name = &braced.as_str()[1..braced.len() - 1];
            if escape == 1 {
                pieces.push(Piece::Literal(text[from..braced.start() - 1].to_owned()));
                from = braced.start();
            // In a TOML literal string, `\n` before a placeholder is no LaTeX command.
            } else if escape > 2 && name != CODE || name.contains(" or ") {
                continue;
            } else if name.contains(['{', '[', '!', ':']) || name.trim() != name {
                return Err(ForeignPlaceholder(braced.as_str().to_owned()));
            } else {
                pieces.push(Piece::Literal(text[from..braced.start()].to_owned()));
                pieces.push(Piece::Placeholder(name.to_owned()));
                from = braced.end();
            }
        }
        pieces.push(Piece::Literal(text[from..].to_owned()));
        Ok(Self(pieces))
    }

    /// Reads a text in which only these `names` are placeholders.
    pub fn with_placeholders(mut text: &str, names: &[&str]) -> Self {
        let next = |rest: &str| {
            names.iter().filter_map(|&name| Some((rest.find(&format!("{{{name}}}"))?, name))).min()
        };
        let mut pieces = Vec::new();
        while let Some((at, name)) = next(text) {
            pieces.extend([
                Piece::Literal(text[..at].to_owned()),
                Piece::Placeholder(name.to_owned()),
            ]);
            text = &text[at + name.len() + 2..];
        }
        pieces.push(Piece::Literal(text.to_owned()));
        Self(pieces)
    }

    /// The name of each placeholder, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Placeholder(name) => Some(name.as_str()),
            Piece::Literal(_) => None,
        })
    }

    /// Replaces each placeholder for which there is a value. One inside a value stays text.
    pub fn fill<'a>(&self, value: &dyn Fn(&str) -> Option<&'a str>) -> String {
        let mut filled = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Literal(text) => filled += text,
                Piece::Placeholder(name) => match value(name) {
                    Some(value) => filled += value,
                    None => filled.extend(["{", name, "}"]),
                },
            }
        }
        filled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_inside_a_value_or_after_a_backslash_stays_text() {
        let text = Text::parse(r"{CWE ID}|{code}|\{code}").unwrap();
        assert_eq!(Vec::from_iter(text.names()), ["CWE ID", "code"]);
        let filled = text.fill(&|name| Some(if name == CODE { "f({CWE ID})" } else { "{code}" }));
        assert_eq!(filled, "{code}|f({CWE ID})|{code}");
    }

    #[test]
    fn the_placeholders_of_other_tools_are_refused() {
        for name in [
            "{{ cwe }}",
            "{{code}}",
            "{ code }",
            "{row['cve']}",
            "{a.b!r}",
            "{cwe:>8}",
            "%(cve)s",
            "$cwe",
        ] {
            let parsed = Text::parse(&format!("See {{code}} and {name}."));
            assert_eq!(parsed, Err(ForeignPlaceholder(name.into())));
        }
    }

    #[test]
    fn other_braces_are_text() {
        let text =
            r#"{"bad": true} {bad: 1} {0} {} { return 0; } {Yes|No} {YES or NO} \boxed{Yes} \{x}"#;
        let parsed = Text::parse(text).unwrap();
        assert_eq!(parsed.fill(&|_| Some("filled")), text.replace(r"\{x}", "{x}"));
    }
}
