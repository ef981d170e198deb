//! Where the scores come from, and what their names mean.

use flawlab_core::counted;
use flawlab_run::Run;
use flawlab_score::model_name::title;
use flawlab_score::{Scored, grouped};

use crate::html::leaderboard::{Leaderboard, Model};
use crate::html::view::{Cell, Column, Part, Table};
use crate::html::words;

pub fn parts(boards: &[Leaderboard], runs: &[Run]) -> Vec<Part> {
    if boards.is_empty() {
        return Vec::new();
    }
    let everyone = grouped(boards.iter().flat_map(|board| &board.models), |model| &model.name.full);
    let mut columns = Vec::from(["Model", "Full name", "Run"].map(Column::text));
    columns.extend(["Tokens in", "Tokens out", "Seconds"].map(Column::number));
    let models = Table::new("Models", columns, everyone.iter().map(|same| model(same)));
    let columns = ["Run", "Data", "Settings", "Scoring"].map(Column::text).into();
    vec![Part::Table(models), Part::Table(Table::new("Runs", columns, runs.iter().map(run)))]
}

/// Takes one model's place on each leaderboard.
fn model(places: &[&Model]) -> Vec<Cell> {
    let results = || places.iter().map(|place| place.result);
    let distinct = |text: fn(&Scored) -> Option<&String>| -> Vec<String> {
        let same = grouped(results().filter_map(text), |text| text);
        same.into_iter().map(|same| same[0].clone()).collect()
    };
    let total = |part: fn(&Scored) -> u64| match results().map(part).fold(0, u64::saturating_add) {
        0 => Cell::text("–"),
        sum => Cell::text(words::count(sum)),
    };
    vec![
        Cell::name(&places[0].name),
        Cell::text(title(&places[0].result.model, places[0].result.variant.as_deref()))
            .with_notes(distinct(|result| result.methods.get(&result.model))),
        Cell::text(distinct(|result| Some(&result.run)).join(", ")),
        total(|result| result.usage.input_tokens),
        total(|result| result.usage.output_tokens),
        total(|result| result.seconds.round() as u64),
    ]
}

fn run(run: &Run) -> Vec<Cell> {
    let (manifest, settings) = (&run.manifest, &run.manifest.settings);
    let flags = |all: &[(&str, Option<String>)]| {
        let flag =
            |(name, value): &(_, Option<String>)| Some(format!("--{name} {}", value.as_ref()?));
        let given: Vec<_> = all.iter().filter_map(flag).collect();
        Cell::text(given.iter().map(|flag| flag.trim_end()).collect::<Vec<_>>().join(" "))
    };
    let text = |value: &dyn ToString| Some(value.to_string());
    let hash: String = settings.data_hash.chars().take(12).collect();
    let protocol = &manifest.protocol;
    vec![
        Cell::text(&run.name).with_notes([format!("flawlab {}", manifest.flawlab)]),
        Cell::text(&manifest.data).with_notes([format!(
            "{}, hash {hash}",
            counted(words::count(run.cases.len()), "sample")
        )]),
        flags(&[
            ("split", settings.split.clone()),
            ("paired", settings.paired.then(String::new)),
            ("limit", settings.limit.as_ref().map(ToString::to_string)),
            ("normalize", text(&settings.normalize)),
            ("shots", text(&settings.shots)),
            ("examples", settings.nearest_examples.then(|| "nearest".to_owned())),
            ("repeats", text(&settings.repeats)),
            ("seed", text(&settings.seed)),
            ("temperature", text(&settings.temperature)),
            ("max-input", settings.max_input.as_ref().map(ToString::to_string)),
            ("max-output", settings.max_output.as_ref().map(ToString::to_string)),
        ]),
        flags(&[
            ("read", text(&protocol.read)),
            ("missing", text(&protocol.missing)),
            ("judge", protocol.judge.clone()),
            ("vote", protocol.vote.then(String::new)),
            ("cutoff", protocol.cutoff.as_ref().map(ToString::to_string)),
            ("threshold", protocol.threshold.as_ref().map(ToString::to_string)),
        ]),
    ]
}

/// Explains each metric in this report that has an explanation.
pub fn terms(boards: &[Leaderboard]) -> Vec<Part> {
    let models = boards.iter().flat_map(|board| &board.models);
    let metrics = models.flat_map(|model| model.result.metrics.keys());
    let mut rows = Vec::new();
    for same in grouped(metrics, |metric| (metric.name, metric.meaning)) {
        if let Some(meaning) = same[0].meaning {
            let name = Cell { head: true, ..Cell::text(words::heading(same[0])) };
            rows.push(vec![name, Cell::text(meaning)]);
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let columns = vec![Column::text("Metric"), Column::text("Meaning")];
    vec![Part::Table(Table::new("Terms", columns, rows.into_iter()))]
}
