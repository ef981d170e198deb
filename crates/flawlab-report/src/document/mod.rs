//! A report as headings, sentences and tables, which text, Markdown and LaTeX each spell their way.

mod across;
mod probe;
mod task;

use flawlab_score::{Estimate, Report, Scored, grouped};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

/// All text in a block may come from a user or a model.
pub enum Block {
    Heading(String),
    /// Its sentences.
    Paragraph(Vec<String>),
    List(Vec<String>),
    Table(Table),
}

pub struct Table {
    pub caption: String,
    pub columns: Vec<Column>,
    /// Each has a cell for each column. The first one names the row.
    pub rows: Vec<Vec<Cell>>,
}

pub struct Column {
    pub name: String,
    /// What the denominators of its figures count.
    pub of: Option<&'static str>,
}

impl Column {
    fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), of: None }
    }

    pub fn title(&self) -> String {
        self.of.map_or_else(|| self.name.clone(), |of| format!("{} ({of})", self.name))
    }
}

pub enum Cell {
    Text(String),
    Figure(Estimate),
}

pub fn of(report: &Report, detail: Detail) -> Vec<Block> {
    let mut blocks = Vec::new();
    let (leading, others) = report.warnings.split_at(report.leading_warnings);
    let general = leading.iter().chain(others.iter().filter(|warning| warning.tasks.is_empty()));
    blocks.extend(list(general.map(|warning| format!("Warning: {}", warning.text))));
    for probed in &report.probes {
        blocks.extend(probe::section(report, probed, detail));
    }
    // In brief, a probe's own section says enough.
    let is_told = |result: &&Scored| {
        detail == Detail::Brief
            && report.probes.iter().any(|probed| probed.source == result.source.0)
    };
    let results = report.results.iter().filter(|result| !is_told(result));
    for results in grouped(results, |result| (result.task, &result.data_hash)) {
        blocks.extend(task::section(report, &results, detail));
    }
    blocks.extend(across::agreement(report));
    if detail == Detail::Full {
        blocks.extend(across::protocol_effects(report));
    }
    blocks.push(Block::Paragraph(vec![
        format!(
            "Each figure has its denominator and a 95% interval from {} resamples of whole groups.",
            report.resamples
        ),
        "The null: models understand nothing.".into(),
    ]));
    blocks
}

fn list(items: impl IntoIterator<Item = String>) -> Option<Block> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty()).map(Block::List)
}

fn p_value(p: Option<f64>) -> String {
    match p {
        Some(p) if p < 0.001 => "<0.001".into(),
        _ => flawlab_score::metric::number(p),
    }
}
