//! What the template lays out. It escapes every string here; only an [`Svg`] goes in as markup.

use flawlab_score::{Estimate, Metrics, number};
use flawlab_tasks::scoring::Metric;
use serde::Serialize;

use super::chart::{self, Medium, Svg};
use super::names::Name;
use super::words;

/// Holds one section of the page, to which the navigation bar links.
#[derive(Serialize)]
pub struct Section {
    pub id: String,
    pub title: &'static str,
    /// The sentences under the title.
    pub lead: &'static str,
    pub parts: Vec<Part>,
}

/// Holds one piece of a section's content.
#[derive(Serialize)]
#[serde(tag = "kind", content = "it", rename_all = "lowercase")]
pub enum Part {
    Heading(String),
    /// This states a finding, in a sentence or two.
    Text(String),
    /// This is small print on how to read the part before it.
    Note(String),
    Table(Table),
    Figures(Vec<Figure>),
    /// This holds only [`Part::Tab`]s.
    Tabs(Vec<Part>),
    Tab(Titled),
    /// This shows only its title until the reader opens it.
    Fold(Titled),
}

/// Holds the content of a tab or a fold.
#[derive(Serialize)]
pub struct Titled {
    pub title: String,
    pub parts: Vec<Part>,
}

impl Part {
    pub fn figures(figures: impl IntoIterator<Item = Figure>) -> Option<Self> {
        let figures: Vec<_> = figures.into_iter().collect();
        (!figures.is_empty()).then_some(Self::Figures(figures))
    }

    /// The charts in this part and in those that it holds.
    pub fn into_figures(self) -> Vec<Figure> {
        match self {
            Self::Figures(figures) => figures,
            Self::Tabs(parts)
            | Self::Tab(Titled { parts, .. })
            | Self::Fold(Titled { parts, .. }) => {
                parts.into_iter().flat_map(Self::into_figures).collect()
            }
            Self::Heading(_) | Self::Text(_) | Self::Note(_) | Self::Table(_) => Vec::new(),
        }
    }

    pub fn fold(title: impl Into<String>, table: Table) -> Self {
        Self::Fold(Titled { title: title.into(), parts: vec![Self::Table(table)] })
    }

    /// Leaves out empty tabs, and the row of tabs too if only one is left.
    pub fn tabs(tabs: impl IntoIterator<Item = (String, Vec<Part>)>) -> Vec<Self> {
        let filled = tabs.into_iter().filter(|(_, parts)| !parts.is_empty());
        let tabs: Vec<_> = filled.map(|(title, parts)| Titled { title, parts }).collect();
        match tabs.len() {
            0 | 1 => tabs.into_iter().flat_map(|tab| tab.parts).collect(),
            _ => vec![Self::Tabs(tabs.into_iter().map(Self::Tab).collect())],
        }
    }
}

/// Holds a chart with its title and caption.
#[derive(Serialize)]
pub struct Figure {
    pub title: String,
    pub caption: String,
    /// The name by which `--figure` knows it.
    pub name: String,
    /// That name with its data, under which it is saved.
    pub long_name: String,
    wide: bool,
    pub svg: Svg,
}

impl Figure {
    /// `data` follows the title in the name of the file.
    pub fn new(title: &str, data: &str, caption: impl Into<String>, svg: Svg) -> Self {
        Self {
            title: title.to_owned(),
            caption: caption.into(),
            name: words::slug(title),
            long_name: words::slug(&format!("{title} {data}")),
            wide: svg.width() > 1.25 * Medium::Page.narrow(),
            svg,
        }
    }
}

/// Holds a table of the page.
#[derive(Serialize)]
pub struct Table {
    /// The name by which screen readers know it.
    pub label: String,
    pub columns: Vec<Column>,
    /// The rows of each group stay together when the table is sorted.
    pub groups: Vec<Vec<Row>>,
    /// Its first column holds each group's rank by the column that it is sorted on.
    pub ranked: bool,
}

impl Table {
    pub fn new(label: &str, columns: Vec<Column>, rows: impl Iterator<Item = Vec<Cell>>) -> Self {
        let groups = vec![rows.map(|cells| Row { class: "", cells }).collect()];
        Self { label: label.to_owned(), columns, groups, ranked: false }
    }
}

/// Holds the head of a column, and says how it sorts.
#[derive(Default, Serialize)]
pub struct Column {
    pub label: String,
    pub hint: Option<&'static str>,
    pub numeric: bool,
    /// The order that puts the best first, if the column sorts.
    pub best_first: Option<&'static str>,
    /// Whether the table starts out sorted by this column.
    pub sorted: bool,
}

impl Column {
    pub fn text(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn number(label: impl Into<String>) -> Self {
        Self { numeric: true, ..Self::text(label) }
    }

    pub fn metric(metric: &Metric) -> Self {
        Self { hint: metric.meaning, ..Self::number(words::heading(metric)) }
    }
}

/// Holds one row of a table.
#[derive(Serialize)]
pub struct Row {
    /// Its class in the style sheet.
    pub class: &'static str,
    pub cells: Vec<Cell>,
}

impl Row {
    /// The row of a model, or the shaded row of a baseline.
    pub fn of(name: &Name, cells: Vec<Cell>) -> Self {
        Self { class: if name.style.is_null() { "baseline" } else { "" }, cells }
    }

    /// A row with the name, and then each of `metrics` with its denominator.
    pub fn of_metrics(name: &Name, scores: &Metrics, metrics: &[&Metric]) -> Self {
        let mut cells = vec![Cell::name(name)];
        cells.extend(metrics.iter().map(|metric| Cell::with_denominator(scores.get(metric))));
        Self::of(name, cells)
    }
}

/// Holds one cell of a table.
#[derive(Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// These stand in smaller lines under the text.
    pub notes: Vec<String>,
    /// This shows under the pointer.
    pub hint: Option<String>,
    pub sort_key: Option<f64>,
    pub icon: Option<Svg>,
    /// Whether it names its row.
    pub head: bool,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn name(name: &Name) -> Self {
        let (hint, icon) = (Some(name.full.clone()), Some(chart::icon(name.style)));
        Self { hint, icon, head: true, ..Self::text(&name.short) }
    }

    pub fn estimate(estimate: Option<&Estimate>) -> Self {
        let value = estimate.and_then(|estimate| estimate.value);
        Self {
            notes: estimate.and_then(Estimate::interval).into_iter().collect(),
            hint: estimate.map(words::denominator),
            sort_key: value,
            ..Self::text(number(value))
        }
    }

    pub fn with_denominator(estimate: Option<&Estimate>) -> Self {
        Self::estimate(estimate).with_notes(estimate.map(words::denominator))
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}
