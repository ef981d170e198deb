//! Which differences between models are real, and whether data sets agree on them.

use std::collections::HashMap;

use flawlab_score::{
    Agreement, Comparison, Estimate, Report, Scored, descriptor, grouped, number, stats,
};
use flawlab_tasks::scoring::Metric;

use crate::html::chart::{Medium, Svg, forest, matrix};
use crate::html::leaderboard::Leaderboard;
use crate::html::names::{Name, Names};
use crate::html::style::Style;
use crate::html::view::{Cell, Column, Figure, Part, Table};
use crate::html::words;

const SIGNIFICANT: f64 = 0.05;
/// More pairs of models than this are drawn as a matrix.
const MOST_LISTED: usize = 15;

/// Holds a comparison, turned so that the better model comes first.
struct RankedPair<'a> {
    ahead: Name,
    behind: Name,
    /// The model that is ahead minus the other, which is negative where lower is better.
    difference: Estimate,
    test: &'a Comparison,
}

impl<'a> RankedPair<'a> {
    fn new(test: &'a Comparison, a: Name, b: Name) -> Self {
        if test.difference.value.is_some_and(|value| test.metric.merit(value) < 0.0) {
            Self { ahead: b, behind: a, difference: negated(test.difference), test }
        } else {
            Self { ahead: a, behind: b, difference: test.difference, test }
        }
    }

    fn distance(&self) -> f64 {
        self.difference.value.map_or(0.0, f64::abs)
    }

    fn is_clear(&self) -> bool {
        self.test.holm_p.is_some_and(|p| p < SIGNIFICANT)
    }
}

fn negated(estimate: Estimate) -> Estimate {
    let minus = |value: Option<f64>| Some(-value?);
    let Estimate { value, low, high, .. } = estimate;
    Estimate { value: minus(value), low: minus(high), high: minus(low), ..estimate }
}

pub fn parts<'a>(report: &'a Report, board: &Leaderboard, names: &Names) -> Vec<Part> {
    let name = |result: &Scored| {
        let mut name = names.model(result);
        if result.data_hash != board.data_hash {
            name.short += &format!(" on {}", names.data(result));
            name.full += &format!(" on {}", result.data);
        }
        name
    };
    let ranked = |test: &'a Comparison| {
        let (a, b) = (report.results.get(test.a_index)?, report.results.get(test.b_index)?);
        let is_here = test.task == board.task && a.data_hash == board.data_hash;
        (is_here && test.difference.value.is_some())
            .then(|| RankedPair::new(test, name(a), name(b)))
    };
    let mut pairs: Vec<_> = report.comparisons.iter().filter_map(ranked).collect();
    let ranking_metric = board.ranking_metric();
    pairs.sort_by_key(|pair| pair.test.metric != ranking_metric);
    let tab = |mut pairs: Vec<&RankedPair>| {
        pairs.sort_by(|a, b| b.distance().total_cmp(&a.distance()));
        let metric = pairs[0].test.metric;
        (words::heading(metric), on_one_metric(board, metric, &pairs))
    };
    Part::tabs(grouped(&pairs, |pair| pair.test.metric).into_iter().map(tab))
}

fn on_one_metric(board: &Leaderboard, metric: &Metric, pairs: &[&RankedPair]) -> Vec<Part> {
    let title = format!("Differences in {}", metric.label);
    let table = table(&title, pairs);
    let (caption, svg, table) = if pairs.len() <= MOST_LISTED {
        let caption = "Lines are 95% intervals before the correction, so one can miss zero and \
                       still not count.";
        (caption, as_list(metric, pairs, board.medium), Part::Table(table))
    } else {
        let table = Part::fold(format!("All {} pairs", words::count(pairs.len())), table);
        ("Each cell is the row's model minus the column's.", as_matrix(pairs, board.medium), table)
    };
    let figure = Figure::new(&title, &format!("{} {}", board.task, board.data), caption, svg);
    vec![Part::Text(summary(metric, pairs)), Part::Figures(vec![figure]), table]
}

fn summary(metric: &Metric, pairs: &[&RankedPair]) -> String {
    let (clear, label) = (pairs.iter().filter(|pair| pair.is_clear()).count(), metric.label);
    let finding = match (clear, pairs) {
        (0, [_]) => format!("The two models cannot be told apart on {label}."),
        (_, [pair]) => {
            format!("{} is ahead of {} on {label}.", pair.ahead.short, pair.behind.short)
        }
        (0, _) => format!("No two models can be told apart on {label}."),
        _ => format!("{clear} of {} pairs of models can be told apart on {label}.", pairs.len()),
    };
    let mut detectable: Vec<_> = pairs.iter().filter_map(|pair| pair.test.detectable).collect();
    detectable.sort_by(f64::total_cmp);
    match stats::quantile(&detectable, 0.5) {
        None => finding,
        typical => format!(
            "{finding} With this many samples, a true difference under about {} can easily be \
             missed.",
            number(typical)
        ),
    }
}

fn as_list(metric: &Metric, pairs: &[&RankedPair], medium: Medium) -> Svg {
    let row = |pair: &&RankedPair| forest::Row {
        name: Name {
            short: format!("{} − {}", pair.ahead.short, pair.behind.short),
            full: format!("{} minus {}", pair.ahead.full, pair.behind.full),
            style: if pair.is_clear() { Style::PLAIN } else { Style::NULL },
        },
        estimate: pair.difference,
        control: None,
    };
    let legend = [(Style::PLAIN, "clear after correction"), (Style::NULL, "cannot be told apart")];
    let axis = format!("Difference in {}", metric.label);
    forest::draw(&axis, &pairs.iter().map(row).collect::<Vec<_>>(), &legend, medium)
}

fn as_matrix(pairs: &[&RankedPair], medium: Medium) -> Svg {
    let names = pairs.iter().flat_map(|pair| [&pair.ahead, &pair.behind]);
    let mut models: Vec<_> = grouped(names, |name| &name.full).iter().map(|same| same[0]).collect();
    models.sort_by_cached_key(|name| {
        pairs.iter().filter(|pair| pair.behind.full == name.full).count()
    });
    let mut cells = HashMap::new();
    for pair in pairs {
        let (ahead, behind) = (&pair.ahead.full, &pair.behind.full);
        let (difference, is_clear) = (pair.difference, pair.is_clear());
        cells.insert((ahead, behind), matrix::Cell { difference, is_ahead: true, is_clear });
        let difference = negated(difference);
        cells.insert((behind, ahead), matrix::Cell { difference, is_ahead: false, is_clear });
    }
    matrix::draw(&models, medium, |row, column| {
        cells.get(&(&models[row].full, &models[column].full)).copied()
    })
}

fn table(title: &str, pairs: &[&RankedPair]) -> Table {
    let has_mcnemar = pairs.iter().any(|pair| pair.test.mcnemar_p.is_some());
    let hinted = |label, hint| Column { hint: Some(hint), ..Column::number(label) };
    let mut columns = vec![
        Column::text("Model"),
        Column::text("Against"),
        Column::number("Difference"),
        hinted("Holm p", "From the paired bootstrap, corrected for the number of pairs."),
    ];
    if has_mcnemar {
        columns.push(hinted("McNemar p", "Exact, and corrected in the same way."));
    }
    columns.extend([
        hinted("Detectable", "The smallest true difference that would show four times in five."),
        Column::number("Shared"),
        Column::text("Finding"),
    ]);
    let row = |pair: &&RankedPair| {
        let mut cells = vec![
            Cell::name(&pair.ahead),
            Cell { head: false, ..Cell::name(&pair.behind) },
            Cell::estimate(Some(&pair.difference)),
            Cell::text(words::p_value(pair.test.holm_p)),
        ];
        if has_mcnemar {
            cells.push(Cell::text(words::p_value(pair.test.mcnemar_holm_p)));
        }
        cells.extend([
            Cell::text(number(pair.test.detectable)),
            Cell::text(words::denominator(&pair.difference)),
            Cell::text(if pair.is_clear() { "clearly ahead" } else { "cannot be told apart" }),
        ]);
        cells
    };
    Table::new(title, columns, pairs.iter().map(row))
}

pub fn agreement(report: &Report) -> Vec<Part> {
    if report.agreement.is_empty() {
        return Vec::new();
    }
    let mut columns = vec![Column::text("Task"), Column::text("Metric")];
    columns.extend(["Kendall's W", "p", "Models", "Data sets"].map(Column::number));
    let listed =
        |all: &[String]| Cell { hint: Some(all.join("\n")), ..Cell::text(all.len().to_string()) };
    let row = |agreement: &Agreement| {
        vec![
            Cell::text(descriptor(agreement.task).title),
            Cell::text(words::heading(agreement.metric)),
            Cell::text(number(agreement.kendall_w)),
            Cell::text(words::p_value(agreement.p)),
            listed(&agreement.models),
            listed(&agreement.data),
        ]
    };
    let title = "Do the data sets rank the models alike?";
    let note =
        "W is 1 if every data set gives the same order, and near 0 if the orders are unrelated.";
    vec![
        Part::Heading(title.into()),
        Part::Table(Table::new(title, columns, report.agreement.iter().map(row))),
        Part::Note(note.into()),
    ]
}
