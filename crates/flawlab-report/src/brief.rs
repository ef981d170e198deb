//! The report that fits a screen: for each task, one table and one sentence, and then the warnings.

use flawlab_run::Warning;
use flawlab_score::model_name::is_null;
use flawlab_score::{Entry, Report, Scored, grouped};

use crate::document::contrasts;
use crate::document::{Block, Cell, Column, Table, probe};
use crate::ranking::{self, WORSE};
use crate::short_names::Titles;
use crate::{headline, text};

/// The size of the screen. Warnings are shortened to keep one task with a few models within it.
pub const WIDTH: usize = 100;
const HEIGHT: usize = 30;
/// However long the tables are, the warnings of each may take this many lines.
const LEAST_WARNING_LINES: usize = 5;

pub fn of(report: &Report, metrics: &[String]) -> Vec<Block> {
    let titles = Titles::new(report);
    let mut body =
        Vec::from_iter(report.probes.iter().flat_map(|probed| probe::brief(report, probed)));
    // A probe's own section says enough about the results of its run.
    let is_probed = |entry: &Entry<'_>| {
        metrics.is_empty() && report.probes.iter().any(|it| it.run_index == entry.first().run_index)
    };
    let mut sections = report.sections();
    sections.iter_mut().for_each(|section| section.retain(|entry| !is_probed(entry)));
    body.extend(sections.iter().flat_map(|section| blocks_of(report, section, metrics, &titles)));
    let footer = footer(report, &body, &tested_labels(report, &sections, metrics));

    let mut warnings = Warnings::of(report, &titles);
    let room = HEIGHT.max(height(&body, &footer) + sections.len() * LEAST_WARNING_LINES);
    while height(&warnings.around(&body), &footer) > room && warnings.shorten() {}
    let mut blocks = warnings.around(&body);
    blocks.push(footer);
    blocks
}

fn height(blocks: &[Block], footer: &Block) -> usize {
    text::height(blocks, WIDTH) + 1 + text::height(std::slice::from_ref(footer), WIDTH)
}

fn blocks_of(
    report: &Report,
    section: &[Entry<'_>],
    metrics: &[String],
    titles: &Titles,
) -> Vec<Block> {
    let entries = Vec::from_iter(section.iter().filter(|entry| entry.first().robustness.is_none()));
    let Some(table) = table(report, &entries, metrics, titles) else { return Vec::new() };
    let first_model =
        entries.iter().find(|entry| !is_null(&entry.first().model)).or(entries.first());
    let own_verdict = || Some(titles.abbreviate(first_model?.first().verdict.first()?));
    let verdict = headline::of(section, titles).or_else(own_verdict);

    let mut blocks = vec![Block::Table(table)];
    blocks.extend(verdict.map(|sentence| Block::Paragraph(vec![sentence])));
    let results = Vec::from_iter(section.iter().flat_map(|entry| entry.results.iter().copied()));
    let contrasts = contrasts::brief(report, &results, &|result| titles.of(result));
    blocks.extend(contrasts.into_iter().map(Block::Table));
    blocks
}

fn table(
    report: &Report,
    entries: &[&Entry<'_>],
    names: &[String],
    titles: &Titles,
) -> Option<Table> {
    let (fullest, metrics) = (ranking::fullest(entries)?, ranking::metrics(entries, names));
    let mut rows = Vec::new();
    for entry in entries {
        let cell = |metric| {
            let mark =
                if ranking::is_clearly_worse(report, entry, entries, metric) { WORSE } else { "" };
            Cell::of_score(entry.score(metric), mark)
        };
        let cells = metrics.iter().map(|&metric| cell(metric));
        rows.push([Cell::Text(titles.of_entry(entry))].into_iter().chain(cells).collect());
    }
    let Scored { task, n, groups, .. } = fullest.first();
    let decisive = [*metrics.first()?, fullest.first().descriptor().headline];
    if let Some((name, beside)) = ranking::best_baseline(entries, &decisive) {
        let cells = metrics.iter().map(|metric| Cell::of_score(beside.baseline(name, metric), ""));
        rows.push(
            [Cell::Lines(name.to_owned(), "(best baseline)".into())]
                .into_iter()
                .chain(cells)
                .collect(),
        );
    }
    let labels = metrics.iter().map(|metric| metric.label);
    let mut caption = format!("{task} on {}: {n} samples in {groups} groups", fullest.data);
    if let Some(seeds @ 2..) = entries.iter().map(|entry| entry.results.len()).max() {
        let is_even = entries.iter().all(|entry| [1, seeds].contains(&entry.results.len()));
        caption += &format!(", {}{seeds} seeds", if is_even { "" } else { "up to " });
    }
    Some(Table {
        caption,
        columns: ["model"].into_iter().chain(labels).map(Column::plain).collect(),
        rows,
    })
}

/// The labels of the columns on which models were compared. In any other, no score has a mark.
fn tested_labels(
    report: &Report,
    sections: &[Vec<Entry<'_>>],
    names: &[String],
) -> Vec<&'static str> {
    let shown =
        sections.iter().flat_map(|section| ranking::metrics(&Vec::from_iter(section), names));
    let tested = shown.filter(|&metric| {
        metric.ranks() && report.comparisons.iter().any(|it| it.metric == metric)
    });
    let labels = Vec::from_iter(tested.map(|metric| metric.label));
    grouped(&labels, |label| label).into_iter().map(|same| *same[0]).collect()
}

fn footer(report: &Report, body: &[Block], tested: &[&str]) -> Block {
    let tables = body.iter().filter_map(|block| match block {
        Block::Table(table) => Some(table),
        _ => None,
    });
    let cells = Vec::from_iter(tables.flat_map(|table| table.rows.iter().flatten()));
    let has_brackets = |cell: &&Cell| match cell {
        Cell::Estimate(_) => true,
        Cell::Lines(_, lower) => lower.starts_with('['),
        Cell::Text(text) => text.ends_with(']'),
    };
    let mut sentences = Vec::new();
    if cells.iter().any(has_brackets) {
        sentences.push("Brackets are 95% intervals.".to_owned());
    }
    if !report.summaries.is_empty() {
        sentences.push("± is the SD over seeds.".to_owned());
    }
    if cells.iter().any(|cell| matches!(cell, Cell::Lines(upper, _) if upper.ends_with(WORSE))) {
        sentences.push(format!("{WORSE} trails the best model (tested on {}).", tested.join(", ")));
    }
    sentences.push("--full shows the rest.".to_owned());
    Block::Paragraph(vec![sentences.join(" ")])
}

/// The warnings, from the most important down.
struct Warnings {
    texts: Vec<String>,
    /// So many of the first stand above the scores.
    leading: usize,
    left_out: usize,
}

impl Warnings {
    fn of(report: &Report, titles: &Titles) -> Self {
        let has_task = |warning: &Warning, result: &Scored| warning.tasks.contains(&result.task);
        let text = |(position, warning): (usize, &Warning)| {
            let text = titles.abbreviate(&warning.text);
            let is_everywhere = report.results.iter().all(|result| has_task(warning, result));
            let tasks = Vec::from_iter(warning.tasks.iter().map(|task| task.name()));
            if is_everywhere || tasks.is_empty() || position < report.leading_warnings {
                format!("Warning: {text}")
            } else {
                format!("Warning on {}: {text}", tasks.join(", "))
            }
        };
        let mut texts = Vec::from_iter(report.warnings.iter().enumerate().map(text));
        let minor = texts.split_off(texts.len() - report.minor_warnings);
        let originals = report.results.iter().filter(|result| result.robustness.is_none());
        texts.extend(originals.flat_map(|result| about_answers(result, &titles.of(result))));
        texts.extend(minor.iter().map(|text| first_sentence(text).to_owned()));
        Self { texts, leading: report.leading_warnings, left_out: 0 }
    }

    /// Cuts the last long warning to its first sentence, or else leaves the last one out. Returns
    /// `false` if nothing can go, since the first stays.
    fn shorten(&mut self) -> bool {
        let mut long =
            self.texts.iter_mut().rev().filter(|text| first_sentence(text).len() < text.len());
        if let Some(text) = long.next() {
            text.truncate(first_sentence(text).len());
            return true;
        }
        if self.texts.len() < 2 {
            return false;
        }
        self.texts.pop();
        self.left_out += 1;
        true
    }

    fn around(&self, body: &[Block]) -> Vec<Block> {
        let (above, below) = self.texts.split_at(self.leading.min(self.texts.len()));
        let count = (self.left_out > 0).then(|| format!("--full shows {} more.", self.left_out));
        let below = Block::list(below.iter().cloned().chain(count));
        Block::list(above.to_vec()).into_iter().chain(body.iter().cloned()).chain(below).collect()
    }
}

/// What the full report says in its notes, and a reader of the scores must know.
fn about_answers(result: &Scored, title: &str) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(class) = result.one_class.as_ref().filter(|_| !is_null(&result.model)) {
        notes.push(format!(
            "{title} gives one answer to every {} question: \"{class}\".",
            result.task
        ));
    }
    if result.yes_means_safe {
        notes.push(format!("{title} is asked whether the code is safe, so Yes means safe."));
    }
    if result.cut > 0 {
        notes.push(format!(
            "{title}: {} of its {} prompts were cut to fit.",
            result.cut, result.task
        ));
    }
    if let Some(threshold) = result.detection.as_ref().and_then(|it| it.validation_threshold) {
        notes.push(format!(
            "{title} gets its best F1 on these validation samples with --threshold {threshold}."
        ));
    }
    notes
}

fn first_sentence(text: &str) -> &str {
    text.find(". ").map_or(text, |end| &text[..=end])
}
