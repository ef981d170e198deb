//! The top of the page: what the scores say, and what to know before trusting them.

use flawlab_run::Warning;
use flawlab_score::{Entry, Report, Standing, descriptor};
use serde::Serialize;

use super::leaderboard::{Leaderboard, Model};
use super::names::Names;
use crate::headline;

/// With more results than this, each shows its first sentence and folds the rest away.
const MOST_IN_FULL: usize = 6;
/// With more results than this, only the first leaderboard starts with its verdicts showing.
const MOST_UNFOLDED: usize = 12;

/// Holds what the template shows in the section "Verdict".
#[derive(Serialize)]
pub struct VerdictSection {
    warnings: Vec<String>,
    boards: Vec<BoardVerdict>,
    in_full: bool,
}

#[derive(Serialize)]
struct BoardVerdict {
    title: Option<String>,
    summary: Option<String>,
    folded: bool,
    models: Vec<ModelVerdict>,
}

#[derive(Serialize)]
struct ModelVerdict {
    full_name: String,
    name: String,
    /// The first sentence, without the name that it starts with.
    first: String,
    rest: Vec<String>,
    standing: Standing,
}

pub fn of(report: &Report, boards: &[Leaderboard], names: &Names) -> VerdictSection {
    let warning = |(position, warning): (usize, &Warning)| {
        let text = names.abbreviate(&warning.text);
        let is_everywhere = boards.iter().all(|board| warning.tasks.contains(&board.task));
        if is_everywhere || warning.tasks.is_empty() || position < report.leading_warnings {
            return text;
        }
        let tasks: Vec<_> = warning.tasks.iter().map(|&task| descriptor(task).title).collect();
        format!("{}: {text}", tasks.join(", "))
    };
    let sections = report.sections();
    let on_board = |(position, board): (usize, &Leaderboard)| {
        // Models that are averaged over several splits are summed up where the first of them stands.
        let starts_here = |section: &&Vec<Entry<'_>>| {
            let first = section[0].first();
            first.task == board.task && first.data_hash == board.data_hash
        };
        let sentences =
            sections.iter().filter(starts_here).filter_map(|it| headline::of(it, &names.titles));
        let summary = sentences.reduce(|first, next| format!("{first} {next}"));
        let is_crowded = board.models.len() > MOST_UNFOLDED
            || (position > 0 && report.results.len() > MOST_UNFOLDED);
        BoardVerdict {
            title: (boards.len() > 1).then(|| board.title.clone()),
            folded: is_crowded && summary.is_some(),
            summary,
            models: board.models.iter().map(on_model).collect(),
        }
    };
    VerdictSection {
        warnings: report.warnings.iter().enumerate().map(warning).collect(),
        boards: boards.iter().enumerate().map(on_board).collect(),
        in_full: report.results.len() <= MOST_IN_FULL,
    }
}

fn on_model(Model { name, result }: &Model) -> ModelVerdict {
    let mut sentences = result.verdict.iter();
    let first = match sentences.next() {
        Some(first) if let Some(after_name) = first.strip_prefix(&name.full) => after_name.into(),
        Some(first) => format!(": {first}"),
        None => " has no baseline to be judged against.".into(),
    };
    ModelVerdict {
        full_name: name.full.clone(),
        name: name.short.clone(),
        first,
        rest: sentences.cloned().collect(),
        standing: result.standing,
    }
}
