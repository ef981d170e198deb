//! The parts that a document is made of.

use flawlab_score::{Estimate, Metrics, Score, number};
use flawlab_tasks::scoring::Metric;

/// Holds one part of a document. All text in it may come from a user or a model.
#[derive(Clone)]
pub enum Block {
    Heading(String),
    /// A paragraph holds its sentences.
    Paragraph(Vec<String>),
    List(Vec<String>),
    Table(Table),
}

impl Block {
    /// A list of the items, unless there are none.
    pub fn list(items: impl IntoIterator<Item = String>) -> Option<Self> {
        let items = Vec::from_iter(items);
        (!items.is_empty()).then_some(Self::List(items))
    }
}

/// Holds a table in a form that every text format can write.
#[derive(Clone)]
pub struct Table {
    pub caption: String,
    pub columns: Vec<Column>,
    /// Each row has a cell for each column. The first cell names the row.
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// Makes a table with a column for each of `metrics`, after the column `first` of the rows'
    /// names. It leaves out rows and columns without any estimate, and is `None` if none is left.
    pub fn of_metrics(
        caption: &str,
        first: &str,
        rows: &[(String, &Metrics)],
        metrics: &[&Metric],
    ) -> Option<Self> {
        let mut columns = vec![Column::plain(first)];
        let mut shown = Vec::new();
        for metric in metrics {
            if let Some(estimate) = rows.iter().find_map(|(_, scores)| scores.get(metric)) {
                columns.push(Column { name: metric.label.to_owned(), of: Some(estimate.of) });
                shown.push(metric);
            }
        }
        let mut body = Vec::new();
        for (name, scores) in rows {
            if shown.iter().any(|metric| scores.get(metric).is_some()) {
                let mut cells = vec![Cell::Text(name.clone())];
                cells.extend(shown.iter().map(|metric| Cell::of(scores.get(metric))));
                body.push(cells);
            }
        }
        (!body.is_empty()).then(|| Self { caption: caption.to_owned(), columns, rows: body })
    }
}

/// Holds the head of a column.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// What the denominators of its estimates count.
    pub of: Option<&'static str>,
}

impl Column {
    pub fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), of: None }
    }

    pub fn title(&self) -> String {
        match self.of {
            Some(of) => format!("{} ({of})", self.name),
            None => self.name.clone(),
        }
    }
}

/// Holds the content of one cell. Each format lays an estimate out in its own way.
#[derive(Clone)]
pub enum Cell {
    Text(String),
    /// This has a second, lesser line, such as an interval.
    Lines(String, String),
    Estimate(Estimate),
}

impl Cell {
    pub fn of(estimate: Option<&Estimate>) -> Self {
        match estimate {
            Some(&estimate) => Self::Estimate(estimate),
            None => Self::Text(number(None)),
        }
    }

    /// A score with its `mark`, over its interval or its spread over seeds.
    pub fn of_score(score: Option<Score>, mark: &str) -> Self {
        let upper = format!("{}{mark}", number(score.and_then(Score::value)));
        Self::Lines(upper, score.map(uncertainty).unwrap_or_default())
    }
}

/// A score's interval without leading zeros, or its standard deviation over seeds. It may be empty.
pub fn uncertainty(score: Score) -> String {
    match score {
        Score::Single(estimate) => without_leading_zeros(&estimate.interval().unwrap_or_default()),
        Score::OverSeeds(spread) => {
            spread.sd.map(|sd| format!("± {}", number(Some(sd)))).unwrap_or_default()
        }
    }
}

pub fn without_leading_zeros(interval: &str) -> String {
    interval.replace("[0.", "[.").replace(" 0.", " .").replace("-0.", "-.")
}

pub fn p_value(p: Option<f64>) -> String {
    match p {
        Some(p) if p < 0.001 => "<0.001".into(),
        _ => number(p),
    }
}
