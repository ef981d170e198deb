//! One task on one data set: its leaderboard and its charts.

use flawlab_core::Task;
use flawlab_core::run::WITH_CONTEXT;

use super::{leaderboard, pairs};
use crate::html::board::{Board, Contender, Model};
use crate::html::chart::{bars, curves, forest};
use crate::html::view::{Figure, Part};
use crate::html::words;

pub fn parts(board: &Board) -> Vec<Part> {
    let contenders = board.contenders();
    let mut figures = pairs::figures(board, &contenders);
    if figures.is_empty() {
        figures.extend(intervals(board, &contenders));
    }
    figures.extend(context(board));
    figures.extend(top_k(board, &contenders));
    let mut parts = leaderboard::main(board, &contenders);
    parts.extend(leaderboard::in_full(board, &contenders));
    parts.extend(Part::figures(figures));
    parts
}

fn intervals(board: &Board, contenders: &[Contender]) -> Option<Figure> {
    let lead = board.lead();
    let row = |one: &Contender| {
        let control = one.control().and_then(|control| control.value(lead));
        Some(forest::Row { name: one.name.clone(), estimate: one.estimate(lead)?, control })
    };
    let rows: Vec<_> = contenders.iter().filter_map(row).collect();
    (rows.len() > 1).then(|| {
        let title = format!("{}: {}", words::task(board.task), words::heading(lead));
        let caption = "Lines are 95% intervals. Hollow markers are baselines.";
        Figure::new(&title, &board.data, caption, forest::draw(&words::heading(lead), &rows, &[]))
    })
}

fn context(board: &Board) -> Option<Figure> {
    let lead = board.lead();
    let variant = |model: &Model| model.result.source.1.variant.clone();
    let both = |with: &Model| {
        let is_plain_twin =
            |other: &&Model| other.result.model == with.result.model && variant(other).is_none();
        let twins = board.models.iter().filter(is_plain_twin);
        let plain = twins.min_by_key(|twin| twin.result.source.0 != with.result.source.0)?;
        let [a, b] = [plain, with].map(|model| model.result.metrics.get(lead).copied());
        Some((plain.name.clone(), [a?, b?]))
    };
    let with_context = board.models.iter().filter(|m| variant(m).as_deref() == Some(WITH_CONTEXT));
    let rows: Vec<_> = with_context.filter_map(both).collect();
    (!rows.is_empty()).then(|| {
        let caption = "Context is the project, the file name, the CVE description and the commit message. Lines are 95% intervals.";
        let svg = bars::draw(&words::heading(lead), &rows, board.strongest_baseline(lead));
        Figure::new("With and without context", &board.data, caption, svg)
    })
}

fn top_k(board: &Board, contenders: &[Contender]) -> Option<Figure> {
    let ranking = contenders.iter().filter(|one| one.estimate("top_1").is_some());
    let all: Vec<_> = ranking
        .map(|one| curves::Curve { name: &one.name, metrics: one.metrics, control: one.control() })
        .collect();
    (board.task == Task::Locate && !all.is_empty()).then(|| {
        let caption = "In a short function, any order of lines soon finds a flawed one. A curve goes flat where a model stops naming lines.";
        Figure::new("Top-k accuracy", &board.data, caption, curves::draw(&all))
    })
}
