//! The format of an output file, which must agree with the ending of its name.

use std::path::Path;

use crate::choice::Choice;
use crate::error::RequestError;

/// Each format by its name, with the endings that promise it. Some are here only to be refused. An
/// ending that stands twice promises the first of its formats.
const ENDINGS: [(&str, &[&str]); 15] = [
    ("html", &["html", "htm"]),
    ("markdown", &["md", "markdown"]),
    ("latex", &["tex", "latex"]),
    ("csv", &["csv"]),
    ("json", &["json"]),
    ("jsonl", &["jsonl", "ndjson"]),
    ("samples", &["jsonl"]),
    ("parquet", &["parquet"]),
    ("sarif", &["sarif"]),
    ("bibtex", &["bib"]),
    ("svg", &["svg"]),
    ("pdf", &["pdf"]),
    ("png", &["png"]),
    ("a document", &["doc", "docx", "odt", "rtf", "pptx", "jpg", "jpeg", "eps", "ipynb"]),
    (
        "other data",
        &[
            "xlsx", "xls", "ods", "tsv", "xml", "yaml", "yml", "toml", "db", "sqlite", "pkl", "gz",
            "zst", "bz2", "xz", "zip", "tar",
        ],
    ),
];
/// These endings suit any format, since every format is plain text.
const PLAIN_ENDINGS: [&str; 4] = ["txt", "text", "log", "out"];

/// The usual ending of a file in this format, without its dot.
pub fn file_ending(format: impl Choice) -> &'static str {
    let found = ENDINGS.iter().find(|(name, _)| *name == format.choice_name());
    found.map_or(PLAIN_ENDINGS[0], |(_, endings)| endings[0])
}

/// The format to write: the one that was `chosen`, else that of the ending, else the `usual` one.
pub(crate) fn format_for<F: Choice>(
    output: Option<&Path>,
    chosen: Option<F>,
    usual: F,
) -> Result<F, RequestError> {
    let ending =
        output.and_then(Path::extension).map(|ending| ending.to_string_lossy().to_lowercase());
    let ending = ending.filter(|ending| !PLAIN_ENDINGS.contains(&ending.as_str()));
    let (Some(path), Some(ending)) = (output, ending) else {
        return Ok(chosen.unwrap_or(usual));
    };
    let promised = ENDINGS.iter().find(|(_, endings)| endings.contains(&ending.as_str()));
    let found = match (chosen, promised.map(|(name, _)| *name)) {
        (None, Some(promised)) => F::from_choice_name(promised),
        // A date or a version at the end of a name promises nothing.
        (None, None) => ending.contains(|c: char| c.is_ascii_digit()).then_some(usual),
        (Some(chosen), None) => Some(chosen),
        // SARIF is JSON.
        (Some(chosen), Some("json")) if chosen.choice_name() == "sarif" => Some(chosen),
        (Some(chosen), Some(promised)) => (chosen.choice_name() == promised).then_some(chosen),
    };
    found.ok_or_else(|| {
        let fitting = match chosen {
            Some(chosen) => vec![file_ending(chosen)],
            None => F::choices().into_iter().map(|(_, format)| file_ending(format)).collect(),
        };
        RequestError::WrongEnding { path: path.to_owned(), ending, fitting }
    })
}
