//! Which differences between models are real, and whether data sets agree on them.

use std::collections::HashMap;

use flawlab_score::metric::{self, number};
use flawlab_score::{Agreement, Comparison, Estimate, Report, Scored, grouped, stats};

use crate::html::board::Board;
use crate::html::chart::{Style, Svg, forest, matrix};
use crate::html::names::{Name, Names};
use crate::html::view::{Cell, Column, Figure, Part, Table};
use crate::html::words;

const LEVEL: f64 = 0.05;
/// More pairs than this are drawn as a matrix.
const LISTED: usize = 15;

/// A comparison, turned so that the model in front comes first.
struct Duel<'a> {
    ahead: Name,
    behind: Name,
    lead: Estimate,
    test: &'a Comparison,
}

impl<'a> Duel<'a> {
    fn new(test: &'a Comparison, [a, b]: [Name; 2]) -> Self {
        match test.difference.value.is_some_and(|value| value < 0.0) {
            true => Self { ahead: b, behind: a, lead: negated(test.difference), test },
            false => Self { ahead: a, behind: b, lead: test.difference, test },
        }
    }

    fn is_clear(&self) -> bool {
        self.test.holm_p.is_some_and(|p| p < LEVEL)
    }
}

fn negated(estimate: Estimate) -> Estimate {
    let [value, low, high] = [estimate.value, estimate.high, estimate.low].map(|v| Some(-v?));
    Estimate { value, low, high, ..estimate }
}

pub fn parts<'a>(report: &'a Report, board: &Board, names: &Names) -> Vec<Part> {
    let name = |result: &Scored| match names.model(result) {
        name if result.data_hash == board.data_hash => name,
        Name { short, full, style } => Name {
            short: format!("{short} on {}", names.data(result)),
            full: format!("{full} on {}", result.data),
            style,
        },
    };
    let duel = |test: &'a Comparison| {
        let Comparison { sides: (a, b), task, difference, .. } = test;
        let (a, b) = (report.results.get(*a)?, report.results.get(*b)?);
        let is_here = *task == board.task && a.data_hash == board.data_hash;
        (is_here && difference.value.is_some()).then(|| Duel::new(test, [name(a), name(b)]))
    };
    let mut duels: Vec<_> = report.comparisons.iter().filter_map(duel).collect();
    duels.sort_by_key(|duel| duel.test.metric != board.lead());
    let tab = |mut duels: Vec<&Duel>| {
        duels.sort_by(|a, b| b.lead.value.unwrap_or(0.0).total_cmp(&a.lead.value.unwrap_or(0.0)));
        (words::heading(duels[0].test.metric), on_one_metric(board, duels[0].test.metric, &duels))
    };
    Part::tabs(grouped(&duels, |duel| duel.test.metric).into_iter().map(tab))
}

fn on_one_metric(board: &Board, metric: &str, duels: &[&Duel]) -> Vec<Part> {
    let title = format!("Differences in {}", metric::label(metric));
    let (caption, svg) = match duels.len() {
        ..=LISTED => (
            "Lines are 95% intervals before the correction, so one can miss zero and still not count.",
            as_list(metric, duels),
        ),
        _ => ("Each cell is the row's model minus the column's.", as_matrix(duels)),
    };
    let figure = Figure::new(&title, &format!("{} {}", board.task, board.data), caption, svg);
    let table = table(&title, duels);
    let table = match duels.len() {
        ..=LISTED => Part::Table(table),
        pairs => Part::fold(format!("All {} pairs", words::count(pairs)), table),
    };
    vec![Part::Text(summary(metric, duels)), Part::Figures(vec![figure]), table]
}

fn summary(metric: &str, duels: &[&Duel]) -> String {
    let (clear, label) =
        (duels.iter().filter(|duel| duel.is_clear()).count(), metric::label(metric));
    let finding = match (clear, duels) {
        (0, [_]) => format!("The two models cannot be told apart on {label}."),
        (_, [duel]) => {
            format!("{} is ahead of {} on {label}.", duel.ahead.short, duel.behind.short)
        }
        (0, _) => format!("No two models can be told apart on {label}."),
        _ => format!("{clear} of {} pairs of models can be told apart on {label}.", duels.len()),
    };
    let mut detectable: Vec<_> = duels.iter().filter_map(|duel| duel.test.detectable).collect();
    detectable.sort_by(f64::total_cmp);
    match stats::quantile(&detectable, 0.5) {
        None => finding,
        typical => format!(
            "{finding} With this many samples, a true difference under about {} can easily be missed.",
            number(typical)
        ),
    }
}

fn as_list(metric: &str, duels: &[&Duel]) -> Svg {
    let row = |duel: &&Duel| forest::Row {
        name: Name {
            short: format!("{} − {}", duel.ahead.short, duel.behind.short),
            full: format!("{} minus {}", duel.ahead.full, duel.behind.full),
            style: if duel.is_clear() { Style::PLAIN } else { Style::NULL },
        },
        estimate: duel.lead,
        control: None,
    };
    let legend = [(Style::PLAIN, "clear after correction"), (Style::NULL, "cannot be told apart")];
    let axis = format!("Difference in {}", metric::label(metric));
    forest::draw(&axis, &duels.iter().map(row).collect::<Vec<_>>(), &legend)
}

fn as_matrix(duels: &[&Duel]) -> Svg {
    let everyone = grouped(duels.iter().flat_map(|d| [&d.ahead, &d.behind]), |name| &name.full);
    let mut models: Vec<_> = everyone.into_iter().map(|same| same[0]).collect();
    models.sort_by_cached_key(|name| duels.iter().filter(|d| d.behind.full == name.full).count());
    let mut cells = HashMap::new();
    for duel in duels {
        cells.insert((&duel.ahead.full, &duel.behind.full), (duel.lead, duel.is_clear()));
        cells.insert((&duel.behind.full, &duel.ahead.full), (negated(duel.lead), duel.is_clear()));
    }
    matrix::draw(&models, |row, column| {
        cells.get(&(&models[row].full, &models[column].full)).copied()
    })
}

fn table(title: &str, duels: &[&Duel]) -> Table {
    let has_mcnemar = duels.iter().any(|duel| duel.test.mcnemar_p.is_some());
    let hinted = |label, hint| Column { hint: Some(hint), ..Column::number(label) };
    let mut columns = vec![
        Column::text("Model"),
        Column::text("Against"),
        Column::number("Difference"),
        hinted("Holm p", "From the paired bootstrap, corrected for the number of pairs."),
    ];
    columns
        .extend(has_mcnemar.then(|| hinted("McNemar p", "Exact, and corrected in the same way.")));
    columns.extend([
        hinted("Detectable", "The smallest true difference that would show four times in five."),
        Column::number("Shared"),
        Column::text("Finding"),
    ]);
    let row = |duel: &&Duel| {
        let p = |p| Cell::text(words::p_value(p));
        let mut cells = vec![
            Cell::name(&duel.ahead),
            Cell { head: false, ..Cell::name(&duel.behind) },
            Cell::estimate(Some(&duel.lead)),
            p(duel.test.holm_p),
        ];
        cells.extend(has_mcnemar.then(|| p(duel.test.mcnemar_holm_p)));
        cells.extend([
            Cell::text(number(duel.test.detectable)),
            Cell::text(words::denominator(&duel.lead)),
            Cell::text(if duel.is_clear() { "clearly ahead" } else { "cannot be told apart" }),
        ]);
        cells
    };
    Table::new(title, columns, duels.iter().map(row))
}

pub fn agreement(report: &Report) -> Vec<Part> {
    if report.agreement.is_empty() {
        return Vec::new();
    }
    let mut columns = Vec::from(["Task", "Metric"].map(Column::text));
    columns.extend(["Kendall's W", "p", "Models", "Data sets"].map(Column::number));
    let row = |found: &Agreement| {
        let listed = |all: &[String]| Cell {
            hint: Some(all.join("\n")),
            ..Cell::text(all.len().to_string())
        };
        vec![
            Cell::text(words::task(found.task)),
            Cell::text(words::heading(found.metric)),
            Cell::text(number(found.kendall_w)),
            Cell::text(words::p_value(found.p)),
            listed(&found.models),
            listed(&found.data),
        ]
    };
    let title = "Do the data sets rank the models alike?";
    vec![
        Part::Heading(title.into()),
        Part::Table(Table::new(title, columns, report.agreement.iter().map(row))),
        Part::Note("W is 1 if every data set gives the same order, and near 0 if the orders are unrelated.".into()),
    ]
}
