//! The one table of a paper: a row for each model, and a group of columns for each data set or variant.

use flawlab_score::model_name::is_null;
use flawlab_score::{Entry, Report, Score, Scored, grouped, number};
use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::baseline::FLAG_ALL;
use flawlab_tasks::scoring::metric::{FLAG_RATE, FLIP_RATE};

use crate::html::words::{capitalised, count};
use crate::ranking::{self, WORSE};
use crate::short_names::{LONGEST_NAME, Titles, baseline_label, clip, shorten};

/// Holds the table in a form that LaTeX and Markdown each write their way.
pub struct Table {
    pub caption: String,
    pub groups: Vec<Group>,
    /// The models come first, and then the baselines.
    pub rows: Vec<Row>,
}

/// Holds the heads of the columns of one task, data set and variant.
pub struct Group {
    /// It is empty where the table has no other group.
    pub title: String,
    pub metrics: Vec<&'static Metric>,
}

pub struct Row {
    pub name: String,
    pub is_baseline: bool,
    /// For each group and each of its metrics, the cell of a model that was scored there.
    pub cells: Vec<Vec<Option<Cell>>>,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub score: Score,
    pub is_best: bool,
    /// Whether it is clearly worse than the best model's.
    pub is_worse: bool,
}

/// The entries behind one group of columns.
struct Source<'e, 'a> {
    /// The position of its task and data among the report's.
    section: usize,
    /// It is `None` where variants are rows.
    variant: Option<&'a str>,
    entries: Vec<&'e Entry<'a>>,
    /// The entries that compete for the best score. A lone model competes with its other variants.
    rivals: Vec<&'e Entry<'a>>,
}

pub fn heading(metric: &Metric) -> String {
    capitalised(metric.label)
}

impl Table {
    /// `names` are those of the metrics to show, or none for the usual ones.
    pub fn of(report: &Report, names: &[String], titles: &Titles) -> Self {
        let sections = report.sections();
        let mut sources = Vec::from_iter(sections.iter().enumerate().flat_map(sources_of));
        sources.retain(|source| !ranking::metrics(&source.entries, names).is_empty());
        let mut table = Self { caption: String::new(), groups: Vec::new(), rows: Vec::new() };
        for (source, title) in sources.iter().zip(group_titles(&sources)) {
            let metrics = metrics_of(source, names, sources.len());
            table.add_group(Group { title, metrics }, source, report, titles);
        }
        for row in &mut table.rows {
            let missing = table.groups[row.cells.len()..].iter();
            row.cells.extend(missing.map(|group| vec![None; group.metrics.len()]));
        }
        table.rows.sort_by_key(|row| row.is_baseline);
        table.caption = caption(&table, &sources, report);
        table
    }

    fn add_group(
        &mut self,
        group: Group,
        source: &Source<'_, '_>,
        report: &Report,
        titles: &Titles,
    ) {
        let baselines = baselines_of(source, &group.metrics);
        let is_best = |score: Score, metric: &Metric| {
            let of_models = source.rivals.iter().map(|entry| entry.score(metric));
            let all = of_models
                .chain(baselines.iter().map(|(name, beside)| beside.baseline(name, metric)));
            let values = Vec::from_iter(all.flatten().filter_map(Score::value));
            let best =
                values.iter().copied().max_by(|&a, &b| metric.merit(a).total_cmp(&metric.merit(b)));
            // Scores that look the same are bold together.
            metric.ranks() && values.len() > 1 && number(score.value()) == number(best)
        };
        for entry in &source.entries {
            let cell = |&metric: &&Metric| {
                let (score, rivals) = (entry.score(metric)?, &source.rivals);
                let is_worse = ranking::is_clearly_worse(report, entry, rivals, metric);
                Some(Cell { score, is_best: is_best(score, metric), is_worse })
            };
            let name = match source.variant {
                Some(_) => titles.of_name(entry.name),
                None => titles.of_entry(entry),
            };
            let cells = group.metrics.iter().map(cell).collect();
            self.fill(baseline_label(&name), is_null(&entry.first().model), cells);
        }
        for &(name, beside) in &baselines {
            let cell = |&metric: &&Metric| {
                let score = beside.baseline(name, metric)?;
                Some(Cell { score, is_best: is_best(score, metric), is_worse: false })
            };
            self.fill(baseline_label(name), true, group.metrics.iter().map(cell).collect());
        }
        self.groups.push(group);
    }

    /// Gives the row of this name its cells in the group that is being added.
    fn fill(&mut self, name: String, is_baseline: bool, cells: Vec<Option<Cell>>) {
        let is_open = |row: &Row| row.name == name && row.cells.len() <= self.groups.len();
        let position = self.rows.iter().position(is_open).unwrap_or_else(|| {
            self.rows.push(Row { name, is_baseline, cells: Vec::new() });
            self.rows.len() - 1
        });
        let row = &mut self.rows[position];
        let skipped = self.groups[row.cells.len()..].iter();
        row.cells.extend(skipped.map(|group| vec![None; group.metrics.len()]));
        row.cells.push(cells);
    }

    /// Each metric that it shows, once.
    pub fn metrics(&self) -> Vec<&'static Metric> {
        let all = self.groups.iter().flat_map(|group| group.metrics.iter().copied());
        grouped(all, |metric| metric.name).into_iter().map(|same| same[0]).collect()
    }

    pub fn has_marks(&self) -> bool {
        self.rows
            .iter()
            .flat_map(|row| row.cells.iter().flatten().flatten())
            .any(|cell| cell.is_worse)
    }
}

/// Variants become groups of columns, unless half of the cells would then be empty.
fn sources_of<'e, 'a>((section, entries): (usize, &'e Vec<Entry<'a>>)) -> Vec<Source<'e, 'a>> {
    let all = Vec::from_iter(entries);
    let (variants, names) =
        (grouped(entries, |it| it.variant), grouped(entries, |it| it.name).len());
    if variants.len() == 1 || 2 * entries.len() <= variants.len() * names {
        return vec![Source { section, variant: None, entries: all.clone(), rivals: all }];
    }
    let has_transforms = all.iter().any(|entry| entry.first().robustness.is_some());
    let source = |entries: Vec<&'e Entry<'a>>| Source {
        section,
        variant: Some(entries[0].variant.unwrap_or(if has_transforms {
            "original"
        } else {
            "default"
        })),
        rivals: if names == 1 && !has_transforms { all.clone() } else { entries.clone() },
        entries,
    };
    variants.into_iter().map(source).collect()
}

/// Without `names`, these are the main metrics that models are tested on, and fewer in a wide table.
fn metrics_of(source: &Source<'_, '_>, names: &[String], groups: usize) -> Vec<&'static Metric> {
    let mut metrics = ranking::metrics(&source.entries, names);
    if names.is_empty() {
        let first = source.entries[0].first();
        let is_tested = |metric| first.descriptor().compared.contains(&metric);
        let ranks = metrics[0];
        metrics.retain(|&metric| metric == ranks || is_tested(metric) || metric == FLAG_RATE);
        metrics.truncate(if groups > 2 { 2 } else { 3 });
        metrics.extend(first.robustness.as_ref().map(|_| FLIP_RATE));
    }
    metrics
}

/// The best baseline on each metric. Flagging everything is always there, since F1 needs it.
fn baselines_of<'e, 'a>(
    source: &Source<'e, 'a>,
    metrics: &[&Metric],
) -> Vec<(&'a str, &'e Entry<'a>)> {
    let entries = &source.entries;
    let Some(fullest) = ranking::fullest(entries) else { return Vec::new() };
    let flags_all = fullest.first().baselines.get(FLAG_ALL).is_some()
        && entries.iter().all(|entry| entry.first().model != FLAG_ALL);
    let mut baselines = Vec::from_iter(flags_all.then_some((FLAG_ALL, fullest)));
    let headline = fullest.first().descriptor().headline;
    for &metric in metrics.iter().filter(|metric| metric.ranks()) {
        let best = ranking::best_baseline(entries, &[metric, headline]);
        let is_new = |&(name, beside): &(&str, &Entry<'_>)| {
            beside.baseline(name, metric).is_some()
                && baselines.iter().all(|&(known, _)| known != name)
        };
        baselines.extend(best.filter(is_new));
    }
    baselines
}

/// The short name of each group's data.
fn data_names(sources: &[Source<'_, '_>]) -> Vec<String> {
    let key = |source: &Source<'_, '_>| {
        (source.entries[0].data.to_owned(), source.entries[0].first().data_hash.clone())
    };
    let distinct = Vec::from_iter(grouped(sources, key).into_iter().map(|same| same[0]));
    let short = shorten(&Vec::from_iter(distinct.iter().map(|source| source.entries[0].data)));
    let name = |source| {
        distinct.iter().position(|other| key(other) == key(source)).map(|at| short[at].clone())
    };
    sources.iter().filter_map(name).collect()
}

/// Each title says only what tells its group from the others.
fn group_titles(sources: &[Source<'_, '_>]) -> Vec<String> {
    let data = data_names(sources);
    let has_tasks = grouped(sources, |source| source.entries[0].first().task).len() > 1;
    let has_data_sets = data.iter().any(|name| *name != data[0]);
    let title = |(source, data): (&Source<'_, '_>, &String)| {
        let task = has_tasks.then(|| source.entries[0].first().descriptor().title.to_owned());
        let variant = source.variant.map(|variant| clip(variant, LONGEST_NAME));
        let parts = [task, has_data_sets.then(|| data.clone()), variant];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    };
    sources.iter().zip(&data).map(title).collect()
}

fn caption(table: &Table, sources: &[Source<'_, '_>], report: &Report) -> String {
    let named = Vec::from_iter(sources.iter().zip(data_names(sources)));
    let describe = |same: Vec<&(&Source<'_, '_>, String)>| {
        let results =
            || same.iter().flat_map(|(source, _)| &source.entries).flat_map(|it| &it.results);
        let (first, data) = (same[0].0.entries[0].first(), &same[0].1);
        // Under `--missing drop`, and in an unfinished run, fewer are scored than were asked.
        // Where only some samples have tests, the metrics of tests count those tasks alone.
        let scored = |result: &Scored| match result.metrics.get(result.descriptor().headline) {
            Some(headline) if headline.of == "tasks" => headline.n as usize,
            _ => result.scored.div_ceil(result.repeats.max(1) as usize),
        };
        let n = span(results().map(|it| scored(it)));
        let bound = if results().any(|it| scored(it) < it.n) { "at most " } else { "" };
        let groups = format!("{bound}{}", span(results().map(|it| it.groups)));
        format!(
            "{} on {data} (n = {n} in {groups} groups)",
            first.descriptor().title.to_lowercase()
        )
    };
    let subjects =
        Vec::from_iter(grouped(&named, |(source, _)| source.section).into_iter().map(describe));
    let mut sentences = vec![format!("{}.", capitalised(&subjects.join("; ")))];

    let entries = || sources.iter().flat_map(|source| &source.entries);
    if entries().any(|entry| entry.has_seeds()) {
        let seeds = span(entries().filter(|it| it.has_seeds()).map(|entry| entry.results.len()));
        sentences.push(format!("Means over {seeds} seeds have their SD after ±."));
    }
    if !entries().all(|entry| entry.has_seeds()) {
        let resamples = count(report.resamples);
        sentences.push(format!(
            "Brackets are 95% bootstrap intervals ({resamples} resamples of groups)."
        ));
    }
    let spans_variants = sources.iter().any(|source| source.rivals.len() > source.entries.len());
    let among = if spans_variants { "over all variants" } else { "in each column" };
    sentences.push(format!("The best score {among} is bold."));
    if table.has_marks() {
        let test =
            if report.summaries.is_empty() { "paired bootstrap" } else { "over seeds and samples" };
        sentences.push(format!(
            "{WORSE} is worse than the best model ({test}, Holm-corrected p < 0.05)."
        ));
    } else if sources.iter().any(|source| source.rivals.len() > 1) {
        sentences
            .push("None is worse than the best model at a Holm-corrected p < 0.05.".to_owned());
    }
    if table.rows.iter().any(|row| row.is_baseline) {
        sentences.push("Baselines are in italics.".to_owned());
    }
    if entries().any(|entry| entry.results.iter().any(|result| result.unfinished() > 0)) {
        sentences.push("Some runs are unfinished.".to_owned());
    }
    sentences.join(" ")
}

/// Writes numbers that are all the same as one, and others as their range.
fn span(numbers: impl Iterator<Item = usize>) -> String {
    let (least, most) =
        numbers.fold((usize::MAX, 0), |(least, most), it| (it.min(least), it.max(most)));
    if least == most { count(most) } else { format!("{} to {}", count(least), count(most)) }
}
