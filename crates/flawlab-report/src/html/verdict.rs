//! The top of the page: what the figures say, and what to know before trusting them.

use flawlab_core::Task;
use flawlab_core::run::Warning;
use flawlab_score::{Report, Scored, Standing, grouped, metric};
use serde::Serialize;

use super::board::{Board, Model};
use super::names::{Names, is_null};
use super::words;

/// With more results than this, each shows its first sentence and folds the rest away.
const TOLD_IN_FULL: usize = 6;
/// With more than this, only the first board starts with its results showing.
const LISTED: usize = 12;

#[derive(Serialize)]
pub struct Verdict {
    warnings: Vec<String>,
    boards: Vec<OnBoard>,
    in_full: bool,
}

#[derive(Serialize)]
struct OnBoard {
    title: Option<String>,
    summary: Option<String>,
    folded: bool,
    models: Vec<OnModel>,
}

#[derive(Serialize)]
struct OnModel {
    full_name: String,
    name: String,
    /// The first sentence, without the name that it starts with.
    first: String,
    rest: Vec<String>,
    standing: Standing,
}

pub fn of(report: &Report, boards: &[Board], names: &Names) -> Verdict {
    let warning = |(position, warning): (usize, &Warning)| {
        let text = names.abbreviate(&warning.text);
        let is_everywhere = boards.iter().all(|board| warning.tasks.contains(&board.task));
        if is_everywhere || warning.tasks.is_empty() || position < report.leading_warnings {
            return text;
        }
        let tasks: Vec<_> = warning.tasks.iter().copied().map(words::task).collect();
        format!("{}: {text}", tasks.join(", "))
    };
    let on_board = |(position, board): (usize, &Board)| {
        let summary = summary(board);
        let is_crowded =
            board.models.len() > LISTED || position > 0 && report.results.len() > LISTED;
        OnBoard {
            title: (boards.len() > 1).then(|| board.title.clone()),
            folded: is_crowded && summary.is_some(),
            summary,
            models: board.models.iter().map(on_model).collect(),
        }
    };
    Verdict {
        warnings: report.warnings.iter().enumerate().map(warning).collect(),
        boards: boards.iter().enumerate().map(on_board).collect(),
        in_full: report.results.len() <= TOLD_IN_FULL,
    }
}

fn on_model(Model { name, result }: &Model) -> OnModel {
    let mut sentences = result.verdict.iter();
    let first = sentences.next().map_or(" has no baseline to be judged against.".into(), |first| {
        first.strip_prefix(&name.full).map_or_else(|| format!(": {first}"), str::to_owned)
    });
    OnModel {
        full_name: name.full.clone(),
        name: name.short.clone(),
        first,
        rest: sentences.cloned().collect(),
        standing: result.standing,
    }
}

/// One sentence for all the models of a board, if several can be judged.
fn summary(board: &Board) -> Option<String> {
    let results = board.models.iter().map(|model| model.result).filter(|r| !is_null(&r.model));
    let tally = |standing: &dyn Fn(&Scored) -> Standing| {
        let known: Vec<_> =
            results.clone().map(standing).filter(|found| *found != Standing::Unknown).collect();
        let better = known.iter().filter(|found| **found == Standing::Better).count();
        (known.len() > 1).then_some((better, known.len()))
    };
    let rival = match (board.task, board.lead()) {
        (Task::Detect, "net") => "a detector that ignores the patch".to_owned(),
        (Task::Detect, _) => "a detector that ignores the code".to_owned(),
        (_, lead) => format!("the strongest baseline on {}", metric::label(lead)),
    };
    let has_twins =
        grouped(results.clone(), |result| &result.model).len() < results.clone().count();
    let noun = if has_twins { "variant" } else { "model" };
    let first = match tally(&|result| result.standing)? {
        (0, 2) => format!("Neither {noun} clearly beats"),
        (2, 2) => format!("Both {noun}s clearly beat"),
        (0, all) => format!("None of the {all} {noun}s clearly beats"),
        (1, all) => format!("1 of the {all} {noun}s clearly beats"),
        (better, all) if better == all => format!("All {all} {noun}s clearly beat"),
        (better, all) => format!("{better} of the {all} {noun}s clearly beat"),
    };
    let on_f1 = |result: &Scored| result.standing_beside("null:all", "f1");
    let second = match tally(&on_f1) {
        None => String::new(),
        Some((0, _)) => " On F1, none clearly beats flagging everything.".to_owned(),
        Some((1, _)) => " On F1, 1 clearly beats flagging everything.".to_owned(),
        Some((better, _)) => format!(" On F1, {better} clearly beat flagging everything."),
    };
    Some(format!("{first} {rival}.{second}"))
}
