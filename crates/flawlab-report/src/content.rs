//! What a user chooses a report to show.

use flawlab_core::printable;
use flawlab_score::{Report, grouped};

use crate::Format;
use crate::figure::{self, FigureError, FigureFormat};

/// Says what a report shows. The default is one short table.
#[derive(Debug, Clone, Default)]
pub struct Content {
    /// Whether it has every table, note and warning.
    pub is_full: bool,
    /// The names of the metrics in its one table. Without any, each task has its usual ones.
    pub metrics: Vec<String>,
    /// The name of the chart to draw.
    pub figure: Option<String>,
}

/// Why a report cannot show what was chosen.
#[derive(Debug, thiserror::Error)]
pub enum ContentError {
    #[error("--metrics: no result has `{}`; they have {}", printable(name), known.join(", "))]
    UnknownMetric { name: String, known: Vec<&'static str> },
    #[error(transparent)]
    Figure(#[from] FigureError),
}

impl Content {
    /// Refuses a metric or a chart that `report` lacks. Returns what a user should know of the output.
    pub fn check(&self, report: &Report, format: Format) -> Result<Vec<String>, ContentError> {
        let metrics = report.results.iter().flat_map(|result| result.metrics.keys());
        let known = Vec::from_iter(grouped(metrics, |it| it.name).iter().map(|same| same[0].name));
        if let Some(name) = self.metrics.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(ContentError::UnknownMetric { name: name.clone(), known });
        }
        let chart = self.figure.as_ref().map(|name| figure::find(report, name)).transpose()?;
        let Some(chart) = chart else { return Ok(Vec::new()) };
        if format != Format::Figure(FigureFormat::Svg) {
            figure::check_letters(&chart)?;
        }
        Ok(figure::notes(&chart))
    }
}
