//! What a column holds, as far as its cells tell. A column that only goes along with the answer is
//! allowed, and a control measures it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use flawlab_core::{Sample, Severity, Task};
use flawlab_data::predicted_label;
use flawlab_tasks::read::Ending;
use flawlab_tasks::{cwe, read_text, spec};
use regex::Regex;

use super::error::Forbidden;

/// A column is judged by so many samples, spread evenly over the data.
const MOST_ROWS: usize = 2_000;
/// With fewer cells than this, distinct values or agreeing ones may be chance.
const LEAST_CELLS: usize = 8;
/// A copy of the labels may differ in a few rows, such as those that were corrected since.
const NEARLY_ALL: f64 = 0.99;
/// A shorter line, such as `return 0;`, is in too many functions to show anything.
const TELLING_BYTES: usize = 10;
/// Data sets write their labels in these ways too, although no model gives its verdict so.
#[rustfmt::skip]
const LABEL_WORDS: [(&str, bool); 16] = [
    ("bad", true), ("buggy", true), ("flawed", true), ("before", true), ("pre", true),
    ("unpatched", true), ("old", true),
    ("good", false), ("clean", false), ("fixed", false), ("after", false), ("post", false),
    ("patched", false), ("new", false), ("-1", false), ("-1.0", false),
];

/// A sample, its cell in the column, and the other half of its pair.
struct Row<'a> {
    sample: &'a Sample,
    cell: Option<&'a str>,
    other_half: Option<&'a str>,
}

/// Takes the name of a column and of the field behind it, and the tasks whose prompts show it.
pub fn forbidden(name: &str, field: &str, samples: &[Sample], tasks: &[Task]) -> Option<Forbidden> {
    let rows = rows(name, samples);
    let filled = Vec::from_iter(rows.iter().filter_map(|row| Some((row, row.cell?))));
    let mostly = |holds: &dyn Fn(&Row<'_>, &str) -> Option<bool>| {
        share(filled.iter().filter_map(|&(row, cell)| holds(row, cell))) > 0.5
    };
    // A commit or a CVE is shared by a function and its fix, and asking with it tests a model's memory.
    if !matches!(field, "commit" | "cve") && holds_ids(name, samples) {
        return Some(Forbidden::Ids);
    }
    if holds_labels(&rows) {
        return Some(Forbidden::Label);
    }
    if mostly(&|_, cell| Some(is_patch(cell))) || mostly(&holds_other_half) {
        return Some(Forbidden::Fix);
    }
    if mostly(&holds_flaw_lines) {
        return Some(Forbidden::FlawLines);
    }
    if mostly(&|row, cell| Some(row.sample.source().same_body(cell))) {
        return Some(Forbidden::Code);
    }
    let holds_truth = |&task: &Task| {
        let says_truth =
            filled.iter().filter_map(|&(row, cell)| says_truth(task, row.sample, cell));
        share(says_truth) > 0.9 || task != Task::Detect && is_code_for_classes(task, &filled)
    };
    tasks.iter().copied().find(holds_truth).map(Forbidden::Truth)
}

fn rows<'a>(name: &str, samples: &'a [Sample]) -> Vec<Row<'a>> {
    let mut other_halves = HashMap::new();
    for (flawed, fixed) in flawlab_core::pairs(samples) {
        other_halves.extend([(flawed, &*samples[fixed].code), (fixed, &*samples[flawed].code)]);
    }
    let row = |(position, sample): (usize, &'a Sample)| Row {
        sample,
        cell: sample.columns.get(name).map(String::as_str),
        other_half: other_halves.get(&position).copied().or(sample.fixed.as_deref()),
    };
    // Each class is drawn by itself, or a rare one could be missed.
    let of_class = |is_flawed: bool| {
        let rows = samples
            .iter()
            .enumerate()
            .filter(move |(_, sample)| sample.may_be_flawed() == is_flawed);
        let step = rows.clone().count().div_ceil(MOST_ROWS / 2).max(1);
        rows.step_by(step)
    };
    of_class(true).chain(of_class(false)).map(row).collect()
}

/// The share of the `findings` that are true, which is 0 if there are none.
fn share(findings: impl Iterator<Item = bool>) -> f64 {
    let (held, all) =
        findings.fold((0, 0), |(held, all), holds| (held + u32::from(holds), all + 1));
    f64::from(held) / f64::from(all.max(1))
}

/// Whether the cells repeat the ids, number the rows, or give each a hash or a serial name.
fn holds_ids(name: &str, samples: &[Sample]) -> bool {
    static HASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9a-fA-F-]{16,}$"));
    static SERIAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:[\w.]*[A-Za-z_][-_:/]?)?(\d+)$"));
    let cells = Vec::from_iter(
        samples.iter().filter_map(|sample| Some((sample, &**sample.columns.get(name)?))),
    );
    let distinct: HashSet<_> = cells.iter().map(|&(_, cell)| cell).collect();
    if distinct.len() > 2 && share(cells.iter().map(|(sample, cell)| sample.id == *cell)) > 0.9 {
        return true;
    }
    if distinct.len() < LEAST_CELLS || distinct.len() < cells.len() {
        return false;
    }
    let serial = |cell: &&str| SERIAL.captures(cell)?[1].parse::<u64>().ok();
    let is_dense = |numbers: Vec<u64>| {
        let span =
            numbers.iter().max().zip(numbers.iter().min()).map_or(0, |(last, first)| last - first);
        span < numbers.len() as u64 * 5 / 4
    };
    distinct.iter().all(|cell| HASH.is_match(cell))
        || distinct.iter().map(serial).collect::<Option<_>>().is_some_and(is_dense)
}

/// Whether the cells are written as labels, and are the labels or their opposites. A blank is a 0.
fn holds_labels(rows: &[Row<'_>]) -> bool {
    let read = |cell: &str| {
        let word = LABEL_WORDS.iter().find(|(word, _)| cell.trim().eq_ignore_ascii_case(word));
        word.map(|&(_, label)| label).or_else(|| predicted_label(&cell.into()))
    };
    let written = |row: &Row<'_>| row.cell.map_or(Some(false), read);
    let agreement = |label: bool, cell: bool| {
        let of_class = rows.iter().filter(|row| row.sample.label == Some(label));
        share(of_class.map(|row| written(row) == Some(cell)))
    };
    [true, false]
        .into_iter()
        .any(|flagged| agreement(true, flagged).min(agreement(false, !flagged)) >= NEARLY_ALL)
}

fn is_patch(cell: &str) -> bool {
    static HUNK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"@@ -\d+(?:,\d+)? \+\d+|(?m)^diff --git "));
    HUNK.is_match(cell)
}

/// Whether the cell holds lines that only the other half of the sample's pair has. Where no fix is
/// known, a changed copy of a flawed function is taken for one.
fn holds_other_half(row: &Row<'_>, cell: &str) -> Option<bool> {
    let (own, cell_text) = (telling_lines(&row.sample.code), squeezed(cell));
    let Some(other_half) = row.other_half else {
        let is_copy = own.len() > 2 && share(own.iter().map(|line| cell_text.contains(line))) > 0.6;
        let is_changed = !cell_text.contains(&squeezed(&row.sample.code))
            && !row.sample.source().same_body(cell);
        return row.sample.may_be_flawed().then_some(is_copy && is_changed);
    };
    let mut only_there = telling_lines(other_half);
    only_there.retain(|line| !own.contains(line));
    let is_held = share(only_there.iter().map(|line| cell_text.contains(line))) >= 0.5;
    // A cell that both halves share shows the difference to only one of them, so that one decides.
    let shows_own = || own.iter().all(|line| cell_text.contains(line)) && row.sample.pair.is_some();
    match is_held {
        _ if only_there.is_empty() => None,
        false if shows_own() => None,
        is_held => Some(is_held),
    }
}

/// Whether the cell gives the flaw lines by their numbers, or quotes them and little else of the code.
fn holds_flaw_lines(row: &Row<'_>, cell: &str) -> Option<bool> {
    let Sample { lines: flawed, code, .. } = row.sample;
    if flawed.is_empty() {
        return None;
    }
    let numbers = cell
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok());
    let numbers: Vec<u32> = numbers.collect();
    if numbers == *flawed
        || numbers.iter().map(|index| index.saturating_add(1)).eq(flawed.iter().copied())
    {
        return Some(true);
    }
    let cell_text = squeezed(cell);
    let quoted = |of_flaw: bool| {
        let lines =
            (1..).zip(code.lines()).filter(|(number, _)| flawed.contains(number) == of_flaw);
        let lines =
            lines.map(|(_, line)| squeezed(line)).filter(|line| line.len() >= TELLING_BYTES);
        share(lines.map(|line| cell_text.contains(&line)))
    };
    Some(quoted(true) >= 0.5 && quoted(false) < 0.5)
}

/// Whether the cell states the sample's answer to `task`. It is `None` for a sample without one.
fn says_truth(task: Task, sample: &Sample, cell: &str) -> Option<bool> {
    static CVSS_VECTOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bAV:[NALP]/AC:"));
    let truth = spec(task).truth(sample)?;
    let read = || read_text(task, cell, Ending::Finished, "");
    Some(match task {
        Task::Assess => {
            let rating =
                cell.parse().ok().and_then(Severity::from_cvss).or_else(|| read().severity);
            rating == truth.severity || CVSS_VECTOR.is_match(cell)
        }
        Task::Classify => read().cwe.is_some_and(|named| cwe::of(sample).any(|id| id == named)),
        Task::Describe => {
            let (description, cell) = (squeezed(&truth.description?), squeezed(cell));
            cell.contains(&description)
                || 2 * cell.len() > description.len() && description.contains(&cell)
        }
        Task::Detect | Task::Locate | Task::Complete => false,
    })
}

/// Whether the cells are the classes of `task` under other names, one for each.
fn is_code_for_classes(task: Task, filled: &[(&Row<'_>, &str)]) -> bool {
    let spec = spec(task);
    let class =
        |row: &Row<'_>| spec.reply_text(&spec.truth(row.sample)?).filter(|_| spec.has_classes());
    let matches =
        Vec::from_iter(filled.iter().filter_map(|&(row, cell)| Some((class(row)?, cell))));
    let distinct: HashSet<_> = matches.iter().collect();
    let (classes, cells): (HashSet<_>, HashSet<_>) =
        matches.iter().map(|(class, cell)| (class, *cell)).unzip();
    classes.len() > 1
        && matches.len() >= LEAST_CELLS.max(2 * classes.len())
        && [classes.len(), cells.len()] == [distinct.len(); 2]
}

fn telling_lines(code: &str) -> HashSet<String> {
    code.lines().map(squeezed).filter(|line| line.len() >= TELLING_BYTES).collect()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
