//! The same detectors ranked by several metrics, side by side.

use flawlab_score::number;

use super::canvas::{Canvas, Font, Pen, Rect, Svg};
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::WHITE;

const ROW: f64 = 25.0;
/// The distance from a column's marker to the far side of its score.
const SCORE: f64 = 54.0;

/// Each detector has one score for each of `headings`.
pub fn draw(headings: &[String], detectors: &[(&Name, Vec<f64>)], medium: Medium) -> Svg {
    let margin = Font::LABEL.widest(detectors.iter().map(|(name, _)| &name.short)) + 18.0;
    // A paper's column has room for the names on one side only.
    let right_margin = if medium == Medium::Page { margin } else { 0.0 };
    let gaps = headings.len().saturating_sub(1).max(1) as f64;
    let width = medium.wide().max(margin + right_margin + SCORE + gaps * (SCORE + 26.0));
    let step = (width - margin - right_margin - SCORE) / gaps;
    let x = |column: usize| margin + step * column as f64;
    let mut canvas = Canvas::new(width);
    for (column, heading) in headings.iter().enumerate() {
        canvas.text((x(column) + SCORE / 2.0, 12.0), heading, Font::LABEL.bold().middle());
    }
    for (position, (name, scores)) in detectors.iter().enumerate() {
        let y = |column: usize| {
            let is_ahead = |(other, (_, theirs)): &(usize, &(&Name, Vec<f64>))| {
                (theirs[column], position) > (scores[column], *other)
            };
            40.0 + ROW * detectors.iter().enumerate().filter(is_ahead).count() as f64
        };
        for (column, &score) in scores.iter().enumerate() {
            let (left, y_here) = (x(column), y(column));
            if column > 0 {
                let from = (x(column - 1) + SCORE, y(column - 1));
                canvas.line(from, (left, y_here), Pen::of(name.style));
            }
            canvas.fill(&Rect::new((left, y_here - 8.0), SCORE, 16.0).corners(), WHITE, 1.0);
            canvas.marker((left, y_here), name.style);
            canvas.text(
                (left + SCORE - 6.0, y_here),
                &number(Some(score)),
                Font::of(name.style).end(),
            );
        }
        canvas.name((margin - 12.0, y(0)), name, Font::LABEL.end());
        if medium == Medium::Page {
            canvas.name(
                (width - margin + 6.0, y(scores.len().saturating_sub(1))),
                name,
                Font::LABEL,
            );
        }
    }
    canvas.finish(32.0 + ROW * detectors.len() as f64)
}
