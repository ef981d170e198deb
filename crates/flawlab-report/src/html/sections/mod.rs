//! The sections of the page. One with nothing to show is left out.

mod breakdowns;
mod comparisons;
mod contrasts;
mod effects;
mod pairs;
mod probe;
mod radars;
mod runs;
mod scores;
mod tables;

use flawlab_run::Run;
use flawlab_score::{Report, grouped};

use super::chart::Medium;
use super::leaderboard::Leaderboard;
use super::names::Names;
use super::view::{Part, Section};

/// The sections between the verdict and the samples.
pub fn results(
    report: &Report,
    boards: &[Leaderboard],
    names: &Names,
    medium: Medium,
) -> Vec<Section> {
    let mut comparisons = tab_for_each(boards, |board| comparisons::parts(report, board, names));
    comparisons.extend(comparisons::agreement(report));
    let mut sections = vec![Section {
        id: "probe".into(),
        title: "Probing",
        lead: "Does the model hold more than it says? Each way of asking is scored by how often \
               the vulnerable half of a pair ranks above its fix.",
        parts: probe::parts(report, names, medium),
    }];
    sections.push(Section {
        id: "seeds".into(),
        title: "Seeds",
        lead: "The means of results that differ only by seed. The other sections show each seed by itself.",
        parts: contrasts::over_seeds(report, names),
    });
    sections.extend(
        grouped(boards, |board| board.task).iter().map(|same| of_task(report, same, names)),
    );
    sections.extend([
        Section {
            id: "profiles".into(),
            title: "Profiles",
            lead: "Several scores at a glance. The dotted shape is the best that any baseline gets \
                   on each spoke.",
            parts: radars::parts(boards, names),
        },
        Section {
            id: "comparisons".into(),
            title: "Comparisons",
            lead: "Each pair of models on the samples that both were scored on. Holm's correction \
                   allows for the number of pairs.",
            parts: comparisons,
        },
        Section {
            id: "breakdowns".into(),
            title: "Breakdowns",
            lead: "The same scores on slices of the data. Among many slices, a few will stand out \
                   by chance.",
            parts: tab_for_each(boards, breakdowns::parts),
        },
        Section {
            id: "protocol".into(),
            title: "Protocol effects",
            lead: "How far a choice in scoring moves a score while the models' outputs stay the \
                   same.",
            parts: effects::parts(report, names, medium),
        },
    ]);
    without_empty(sections)
}

/// The sections that follow the samples.
pub fn appendix(boards: &[Leaderboard], runs: &[Run]) -> Vec<Section> {
    without_empty(vec![
        Section {
            id: "runs".into(),
            title: "Runs",
            lead: "The full names, and how the answers were obtained.",
            parts: runs::parts(boards, runs),
        },
        Section { id: "terms".into(), title: "Terms", lead: "", parts: runs::terms(boards) },
    ])
}

/// Takes the leaderboards of one task, of which there is at least one.
fn of_task(report: &Report, boards: &[&Leaderboard], names: &Names) -> Section {
    let mut parts = Vec::new();
    for board in boards {
        if names.has_many_data_sets() {
            parts.push(Part::Heading(board.data.clone()));
        }
        parts.extend(scores::parts(board));
        parts.extend(contrasts::parts(report, board, names));
    }
    let Leaderboard { task, descriptor, .. } = boards[0];
    Section { id: task.to_string(), title: descriptor.title, lead: descriptor.question, parts }
}

fn tab_for_each(boards: &[Leaderboard], parts: impl Fn(&Leaderboard) -> Vec<Part>) -> Vec<Part> {
    let mut tabs: Vec<_> = boards.iter().map(|board| (board.title.clone(), parts(board))).collect();
    tabs.retain(|(_, parts)| !parts.is_empty());
    // A single tab is shown without its title, so a heading has to say which leaderboard it is.
    if let [(title, parts)] = &mut tabs[..]
        && boards.len() > 1
    {
        parts.insert(0, Part::Heading(title.clone()));
    }
    Part::tabs(tabs)
}

fn without_empty(mut sections: Vec<Section>) -> Vec<Section> {
    sections.retain(|section| !section.parts.is_empty());
    sections
}
