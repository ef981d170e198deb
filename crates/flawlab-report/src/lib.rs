//! A report as text, JSON, Markdown, LaTeX, CSV or an HTML page.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod csv;
mod document;
mod html;
mod latex;
mod markdown;
mod probed;
mod short_names;
mod text;

use std::io::{self, Write};

use flawlab_core::run::Run;
use flawlab_score::Report;

use crate::document::Detail;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Text without the breakdowns, the protocol effects and the rarer metrics.
    Brief,
    Text,
    Json,
    Html,
    Markdown,
    Latex,
    Csv,
}

/// `runs` are those that `report` was made from. Only the HTML page shows their prompts.
pub fn write(format: Format, report: &Report, runs: &[Run], out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Brief => text::write(&document::of(report, Detail::Brief), out),
        Format::Text => text::write(&document::of(report, Detail::Full), out),
        Format::Markdown => markdown::write(&document::of(report, Detail::Full), out),
        Format::Latex => latex::write(&document::of(report, Detail::Full), out),
        Format::Csv => csv::write(report, out),
        Format::Html => html::write(report, runs, out),
        Format::Json => {
            serde_json::to_writer_pretty(&mut *out, report)?;
            writeln!(out)
        }
    }
}
