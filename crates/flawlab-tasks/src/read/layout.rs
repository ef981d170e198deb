//! The shape of a reply: which lines are code, and which values sit in tags or JSON.

pattern!(
    /// A fence may follow other text, and may name a file after its language.
    FENCE = r"^(?P<before>(?:[^`]|`[^`]+`)*?)(?:```+|~~~+) ?(?P<language>[\w+#]*)[^`]*$"
);
pattern!(INDICATOR = r"(?i)^\s*//\s*(?:detection|assessment|location|description)\b\s*:?");
pattern!(
    CODE = r"^\s*(?://|/\*|\*/|#\s*(?:include|define|ifn?def|endif|pragma)\b|#(?:if|else)\b)",
    r"|[;{})]\s*(?://|/\*)|(?:[;{]|\*/)\s*$|^\s*\}\s*$"
);
pattern!(STARTS_AS_PROSE = r"^[\s*>-]*(?:[A-Z][a-z]*|YES|NO)\**[,.:!]?\**\s");
pattern!(
    FIELD = r"<(?P<tag>[A-Za-z_]{3,24})>(?P<tagged>(?:[^<]|<[ =])*)</[A-Za-z_]{3,24}>?",
    r"|[\\]boxed\{(?:\\text\w*\{)?(?P<boxed>[^{}]*)\}+",
    r#"|["'](?P<key>[A-Za-z][\w -]*)["']\s*:\s*(?:"(?P<string>(?:[^"\\]|\\.)*)"|'(?P<single>[^'\n]*)'"#,
    r#"|(?P<plain>\[[\w\s,"'-]*\]|[\w.]+))"#
);

/// One line of a reply.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// The line with its line break, if it has one.
    pub text: &'a str,
    pub is_code: bool,
}

/// The lines of `text`, without fences and echoed indicators.
pub fn lines(text: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut rest = text.split_inclusive('\n');
    // A base model that continues a comment answers in one.
    let mut comment_is_answer = true;
    let mut in_comment = false;
    while let Some(mut text) = rest.next() {
        if let Some((before, language)) = fence(text) {
            lines.push(Line { text: before, is_code: false });
            lines.push(Line { text: "\n", is_code: false });
            // A bare fence that is never closed is more likely the end of a block in the prompt.
            if !language.is_empty() || rest.clone().any(|line| fence(line).is_some()) {
                lines.extend(fenced_block(language, &mut rest));
                comment_is_answer = false;
            }
            continue;
        }
        if let Some(indicator) = INDICATOR.find(text) {
            text = &text[indicator.end()..];
            comment_is_answer = true;
        }
        let trimmed = text.trim_start();
        if comment_is_answer && !trimmed.is_empty() {
            text = trimmed.strip_prefix("//").unwrap_or(text);
            comment_is_answer = false;
        }
        in_comment = (in_comment && !trimmed.is_empty()) || trimmed.starts_with("/*");
        let looks_like_code = CODE.is_match(text) && !STARTS_AS_PROSE.is_match(text);
        let is_json =
            matches!(text.trim_start().chars().next(), Some('{' | '"')) && FIELD.is_match(text);
        lines.push(Line { text, is_code: in_comment || (looks_like_code && !is_json) });
        in_comment &= !text.contains("*/");
    }
    lines
}

/// The text before a fence, and its language.
fn fence(line: &str) -> Option<(&str, &str)> {
    // The pattern is slow, and few lines have a fence.
    if !line.contains("```") && !line.contains("~~~") {
        return None;
    }
    let fence = FENCE.captures(line)?;
    Some((fence.name("before")?.as_str(), fence.name("language")?.as_str()))
}

/// Takes the lines up to the closing fence.
fn fenced_block<'a>(language: &str, rest: impl Iterator<Item = &'a str>) -> Vec<Line<'a>> {
    let mut block = Vec::new();
    for line in rest {
        if let Some((before, _)) = fence(line) {
            block.extend([before, "\n"]);
            break;
        }
        block.push(line);
    }
    let is_code = is_code_block(language, &block);
    block.into_iter().map(|text| Line { text, is_code }).collect()
}

/// Models also fence plain answers and JSON.
fn is_code_block(language: &str, block: &[&str]) -> bool {
    match language.to_ascii_lowercase().as_str() {
        "json" | "xml" | "html" | "yaml" | "markdown" | "md" => false,
        "" | "text" | "txt" | "plaintext" => block
            .iter()
            .any(|line| line.trim().len() > 1 && CODE.is_match(line) && !line.contains("\":")),
        _ => true,
    }
}

/// `text` with an empty line for each line of code, and without HTML emphasis.
pub fn without_code(text: &str) -> String {
    pattern!(EMPHASIS = "</?(?:b|i|em|strong)>");
    let kept: String =
        lines(text).iter().map(|line| if line.is_code { "\n" } else { line.text }).collect();
    EMPHASIS.replace_all(&kept, "").into_owned()
}

/// A value in `<key>…</key>`, `"key": …` or `\boxed{…}`.
pub struct Field {
    /// The key in lower case, with spaces between its words.
    pub key: String,
    pub value: String,
    pub span: std::ops::Range<usize>,
}

/// The fields of `text`, in order. JSON is matched and not parsed, since models wrap it in prose,
/// break it and leave it unclosed.
pub fn fields(text: &str) -> impl Iterator<Item = Field> {
    FIELD.captures_iter(text).map(|field| {
        let first = |names: &[&str]| names.iter().find_map(|name| field.name(name));
        let key = first(&["tag", "key"]).map_or("answer", |key| key.as_str());
        let raw = first(&["tagged", "boxed", "string", "single", "plain"])
            .map_or("", |value| value.as_str());
        let unescaped =
            field.name("string").and_then(|_| serde_json::from_str(&format!("\"{raw}\"")).ok());
        Field {
            key: words_of_key(key),
            value: unescaped.unwrap_or_else(|| raw.trim().to_owned()),
            span: field.get_match().range(),
        }
    })
}

fn words_of_key(key: &str) -> String {
    pattern!(CAMEL_HUMP = "([a-z])([A-Z])");
    CAMEL_HUMP.replace_all(key, "$1 $2").replace(['_', '-'], " ").to_ascii_lowercase()
}
