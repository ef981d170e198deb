//! The format of an output file, which its ending must not belie.

use std::path::Path;

use crate::failure::Failure;

/// Each format by its name, with the endings that promise it. Some are here only to be refused.
const ENDINGS: [(&str, &[&str]); 9] = [
    ("html", &["html", "htm"]),
    ("markdown", &["md", "markdown"]),
    ("latex", &["tex", "latex"]),
    ("csv", &["csv"]),
    ("json", &["json"]),
    ("jsonl", &["jsonl", "ndjson"]),
    ("sarif", &["sarif"]),
    (
        "a document",
        &["pdf", "doc", "docx", "odt", "rtf", "pptx", "png", "svg", "jpg", "jpeg", "eps", "ipynb"],
    ),
    (
        "other data",
        &[
            "xlsx", "xls", "ods", "tsv", "parquet", "xml", "yaml", "yml", "toml", "db", "sqlite",
            "pkl", "gz", "zst", "bz2", "xz", "zip", "tar",
        ],
    ),
];
/// Any format is plain text.
const PLAIN: [&str; 4] = ["txt", "text", "log", "out"];

/// The one of `formats` to write: that which was `chosen`, else that of the ending, else the first.
pub fn format_for<F: Copy + PartialEq>(
    output: Option<&Path>,
    chosen: Option<F>,
    formats: &[(&str, F)],
) -> Result<F, Failure> {
    let ending =
        output.and_then(Path::extension).map(|ending| ending.to_string_lossy().to_lowercase());
    let (Some(output), Some(ending)) =
        (output, ending.filter(|ending| !PLAIN.contains(&&**ending)))
    else {
        return Ok(chosen.unwrap_or(formats[0].1));
    };
    let promised =
        ENDINGS.iter().find(|(_, endings)| endings.contains(&&*ending)).map(|(name, _)| *name);
    let named =
        |name: &str| formats.iter().find(|(known, _)| *known == name).map(|&(_, format)| format);
    let found = match (chosen, promised) {
        (None, Some(promised)) => named(promised),
        // A date or a version at the end of a name promises nothing.
        (None, None) => ending.contains(|c: char| c.is_ascii_digit()).then_some(formats[0].1),
        (Some(chosen), None) => Some(chosen),
        // SARIF is JSON.
        (Some(chosen), Some("json")) if named("sarif") == Some(chosen) => Some(chosen),
        (Some(chosen), Some(promised)) => named(promised).filter(|&format| format == chosen),
    };
    found.ok_or_else(|| {
        let is_wanted = |format: &F| chosen.is_none_or(|chosen| chosen == *format);
        let fitting = formats.iter().filter(|(_, format)| is_wanted(format)).map(|(name, _)| {
            let endings = ENDINGS.iter().find(|(known, _)| known == name);
            format!(".{}", endings.map_or(PLAIN[0], |(_, endings)| endings[0]))
        });
        Failure::Invalid(format!(
            "{}: what would be written is no .{ending} file; end the name in {}",
            output.display(),
            fitting.collect::<Vec<_>>().join(" or ")
        ))
    })
}
