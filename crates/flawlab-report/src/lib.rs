//! A report as text, JSON, a table for a paper, a figure, CSV, an HTML page or a table of answers.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod brief;
mod confusion;
mod content;
mod csv;
mod document;
mod figure;
mod headline;
mod html;
mod latex;
mod markdown;
mod notebook;
mod paper;
mod probed;
mod ranking;
mod samples;
mod short_names;
mod text;

use std::io::{self, Write};

use flawlab_run::Run;
use flawlab_score::Report;

pub use self::content::{Content, ContentError};
pub use self::figure::FigureFormat;
pub use self::samples::SampleFormat;

/// Names a form in which a report can be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Html,
    Markdown,
    Latex,
    /// This has the entries that the methods paragraph cites.
    Bibtex,
    Csv,
    /// This has one row for each answer.
    Samples(SampleFormat),
    /// This is the text as a piece of HTML.
    Notebook,
    /// This is the chart that [`Content::figure`] names.
    Figure(FigureFormat),
}

/// `runs` are those that `report` was made from, and `content` has passed its [check](Content::check).
/// Only the HTML page shows the runs' prompts.
pub fn write(
    format: Format,
    content: &Content,
    report: &Report,
    runs: &[Run],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (metrics, is_full) = (&content.metrics, content.is_full);
    match format {
        Format::Text if is_full => text::write(&document::of(report), None, out),
        Format::Text => text::write(&brief::of(report, metrics), Some(brief::WIDTH), out),
        Format::Notebook if is_full => notebook::write(&document::of(report), out),
        Format::Notebook => notebook::write(&brief::of(report, metrics), out),
        Format::Markdown if is_full => markdown::write(&document::of(report), out),
        Format::Markdown => paper::write_markdown(report, runs, metrics, out),
        Format::Latex if is_full => latex::write(&document::of(report), out),
        Format::Latex => paper::write_latex(report, runs, metrics, out),
        Format::Bibtex => paper::write_bibtex(report, runs, metrics, out),
        Format::Csv if metrics.is_empty() => csv::write(report, out),
        Format::Csv => csv::write_wide(report, metrics, out),
        Format::Html => html::write(report, runs, out),
        Format::Samples(format) => samples::write(format, report, runs, out),
        Format::Figure(format) => {
            let name = content.figure.as_deref().unwrap_or_default();
            figure::write(&figure::find(report, name).map_err(io::Error::other)?, format, out)
        }
        Format::Json => {
            serde_json::to_writer_pretty(&mut *out, report)?;
            writeln!(out)
        }
    }
}
