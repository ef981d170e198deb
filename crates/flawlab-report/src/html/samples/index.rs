//! What the list of samples and its filters need.

use flawlab_core::finding::Status;
use flawlab_core::{Outcome, Severity, Task};
use flawlab_score::Marked;
use serde_json::{Value, json};

use super::data_set::{Column, DataSet, Sheet};

pub fn of(data_set: &DataSet) -> Value {
    let samples = || data_set.cases.iter().map(|case| &case.sample);
    let about = samples().map(|sample| {
        let facts = [&sample.function, &sample.cve, &sample.project].into_iter().flatten();
        facts.chain(&sample.cwe).map(String::as_str).collect::<Vec<_>>().join(" · ")
    });
    json!({
        "chunk": super::CHUNK,
        "ids": samples().map(|sample| &sample.id).collect::<Vec<_>>(),
        "about": about.collect::<Vec<_>>(),
        "labels": samples().map(|sample| yes_or_no(sample.label)).collect::<String>(),
        "ratings": samples().map(|sample| rating(sample.rating())).collect::<String>(),
        "partners": data_set.partners,
        "sheets": data_set.sheets.iter().map(sheet).collect::<Vec<_>>(),
    })
}

fn sheet(Sheet { board, columns }: &Sheet) -> Value {
    let column = |column: &Column| {
        let marks = || column.marks.iter().map(Option::as_ref);
        let name = &column.model.name;
        let repeat = match column.model.result.repeats {
            ..=1 => String::new(),
            _ => format!(", repeat {}", column.repeat),
        };
        json!({
            "name": format!("{}{repeat}", name.short),
            "full": format!("{}{repeat}", name.full),
            "repeat": column.repeat,
            "states": marks().map(state).collect::<String>(),
            "said": marks().map(|m| m.map_or('-', |m| said(board.task, m))).collect::<String>(),
            "prompt": column.first_prompt(),
        })
    };
    json!({"task": board.task, "columns": columns.iter().map(column).collect::<Vec<_>>()})
}

/// Right, wrong, answered (and neither), failed, pending, or not asked.
fn state(mark: Option<&Marked>) -> char {
    match mark.map(|mark| (mark.outcome, mark.right)) {
        Some((Some(Outcome::Answered), Some(true))) => 'r',
        Some((Some(Outcome::Answered), Some(false))) => 'w',
        Some((Some(Outcome::Answered), None)) => 'a',
        Some((Some(_), _)) => 'f',
        Some((None, _)) => 'p',
        None => '-',
    }
}

/// The answer in one letter; for a description, the first decimal of its ROUGE-1.
fn said(task: Task, mark: &Marked) -> char {
    let tenths = |credit: f64| char::from_digit(((10.0 * credit) as u32).min(9), 10);
    match task {
        _ if mark.outcome != Some(Outcome::Answered) => '-',
        Task::Detect => yes_or_no(mark.flagged),
        Task::Assess => rating(mark.answer.and_then(|answer| answer.severity)),
        Task::Locate => yes_or_no(mark.right),
        Task::Describe => mark.credit.and_then(tenths).unwrap_or('-'),
        Task::Complete => {
            match mark.answer.and_then(|answer| Some(answer.checked.as_ref()?.status)) {
                Some(Status::NoneFound) => 'c',
                Some(Status::Findings) => 'v',
                Some(Status::NotCompiling) => 'e',
                Some(Status::NoCode) => 'n',
                Some(Status::NotAnalysed) | None => 'u',
            }
        }
    }
}

fn yes_or_no(answer: Option<bool>) -> char {
    answer.map_or('-', |yes| if yes { 'y' } else { 'n' })
}

fn rating(severity: Option<Severity>) -> char {
    severity.map_or('-', |severity| match severity {
        Severity::Low => 'l',
        Severity::Medium => 'm',
        Severity::High => 'h',
    })
}
