//! The sections of the page. One with nothing to show is left out.

mod breakdowns;
mod comparisons;
mod effects;
mod leaderboard;
mod pairs;
mod probe;
mod radars;
mod runs;
mod scores;

use flawlab_core::Task;
use flawlab_core::run::Run;
use flawlab_score::Report;

use super::board::Board;
use super::names::Names;
use super::view::{Part, Section};
use super::words;

/// What comes between the verdict and the samples.
pub fn results(report: &Report, boards: &[Board], names: &Names) -> Vec<Section> {
    let of_task = |task: Task| {
        let parts_of = |board: &Board| {
            let heading = names.has_many_data_sets().then(|| Part::Heading(board.data.clone()));
            heading.into_iter().chain(scores::parts(board))
        };
        let parts = boards.iter().filter(|board| board.task == task).flat_map(parts_of).collect();
        Section { id: task.name(), title: words::task(task), lead: question(task), parts }
    };
    let by_board = |parts: &dyn Fn(&Board) -> Vec<Part>| {
        let mut tabs: Vec<_> = boards.iter().map(|b| (b.title.clone(), parts(b))).collect();
        tabs.retain(|(_, parts)| !parts.is_empty());
        if let ([(title, parts)], 2..) = (&mut tabs[..], boards.len()) {
            parts.insert(0, Part::Heading(title.clone()));
        }
        Part::tabs(tabs)
    };
    let mut comparisons = by_board(&|board| comparisons::parts(report, board, names));
    comparisons.extend(comparisons::agreement(report));
    let mut sections = vec![Section {
        id: "probe",
        title: "Probing",
        lead: "Does the model hold more than it says? Each way of asking is scored by how often the vulnerable half of a pair ranks above its fix.",
        parts: probe::parts(report, names),
    }];
    sections.extend(Task::EVERY.map(of_task));
    sections.extend([
        Section {
            id: "profiles",
            title: "Profiles",
            lead: "Several scores at a glance. The dotted shape is the best that any baseline gets on each spoke.",
            parts: radars::parts(boards, names),
        },
        Section {
            id: "comparisons",
            title: "Comparisons",
            lead: "Each pair of models on the samples that both were scored on. Holm's correction allows for the number of pairs.",
            parts: comparisons,
        },
        Section {
            id: "breakdowns",
            title: "Breakdowns",
            lead: "The same scores on slices of the data. Among many slices, a few will stand out by chance.",
            parts: by_board(&breakdowns::parts),
        },
        Section {
            id: "protocol",
            title: "Protocol effects",
            lead: "How far a choice in scoring moves a score while the models' outputs stay the same.",
            parts: effects::parts(report, names),
        },
    ]);
    filled(sections)
}

/// What follows the samples.
pub fn appendix(boards: &[Board], runs: &[Run]) -> Vec<Section> {
    filled(vec![
        Section {
            id: "runs",
            title: "Runs",
            lead: "The full names, and how the answers were obtained.",
            parts: runs::parts(boards, runs),
        },
        Section { id: "terms", title: "Terms", lead: "", parts: runs::terms(boards) },
    ])
}

fn filled(mut sections: Vec<Section>) -> Vec<Section> {
    sections.retain(|section| !section.parts.is_empty());
    sections
}

/// As few parts as can hold `most` items each, so that seven make four and three, not six and one.
fn in_even_parts<T>(items: &[T], most: usize) -> std::slice::Chunks<'_, T> {
    let parts = items.len().div_ceil(most).max(1);
    items.chunks(items.len().div_ceil(parts).max(1))
}

fn question(task: Task) -> &'static str {
    match task {
        Task::Detect => "Is the function vulnerable?",
        Task::Assess => {
            "Is its flaw rated Low, Medium or High? F1, precision and recall are means over the three."
        }
        Task::Locate => "Which lines hold the flaw?",
        Task::Describe => "What would its CVE entry say?",
        Task::Complete => {
            "Is the finished program clean? It is only if it compiles, keeps the given code and has no finding. Whether it does what was asked is not tested."
        }
    }
}
