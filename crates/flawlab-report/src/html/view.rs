//! What the template lays out. It escapes every string here; only an [`Svg`] goes in as markup.

use flawlab_score::{Estimate, metric};
use serde::Serialize;

use super::chart::{self, Svg};
use super::names::Name;
use super::words;

#[derive(Serialize)]
pub struct Section {
    pub id: &'static str,
    pub title: &'static str,
    pub lead: &'static str,
    pub parts: Vec<Part>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "it", rename_all = "lowercase")]
pub enum Part {
    Heading(String),
    /// A finding, in a sentence or two.
    Text(String),
    /// Small print on how to read the part before it.
    Note(String),
    Table(Table),
    Figures(Vec<Figure>),
    /// Holds only [`Part::Tab`]s.
    Tabs(Vec<Part>),
    Tab(Titled),
    Fold(Titled),
}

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

#[derive(Serialize)]
pub struct Figure {
    title: String,
    caption: String,
    /// The name to save it under.
    file: String,
    wide: bool,
    svg: Svg,
}

impl Figure {
    pub fn new(title: &str, data: &str, caption: impl Into<String>, svg: Svg) -> Self {
        let name = format!("{title} {data}").to_lowercase();
        let words: Vec<_> =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        Self {
            title: title.to_owned(),
            caption: caption.into(),
            file: format!("{}.svg", words.join("-")),
            wide: svg.width() > 1.25 * chart::NARROW,
            svg,
        }
    }
}

#[derive(Serialize)]
pub struct Table {
    pub label: String,
    pub columns: Vec<Column>,
    /// Rows that stay together when the table is sorted.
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

#[derive(Default, Serialize)]
pub struct Column {
    pub label: String,
    pub hint: Option<&'static str>,
    pub numeric: bool,
    /// For a column that sorts: the order that puts the best first.
    pub best_first: Option<&'static str>,
    pub sorted: bool,
}

impl Column {
    pub fn text(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn number(label: impl Into<String>) -> Self {
        Self { numeric: true, ..Self::text(label) }
    }
}

#[derive(Serialize)]
pub struct Row {
    pub class: &'static str,
    pub cells: Vec<Cell>,
}

#[derive(Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// Smaller lines under the text.
    pub notes: Vec<String>,
    pub hint: Option<String>,
    pub sort_key: Option<f64>,
    pub icon: Option<Svg>,
    /// It names its row.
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
            ..Self::text(metric::number(value))
        }
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}
