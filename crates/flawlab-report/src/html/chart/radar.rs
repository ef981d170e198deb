//! Scores from 0 to 1 on three or more spokes.

use std::f64::consts::TAU;

use flawlab_score::number;

use super::canvas::{Canvas, Font, Pen, Svg};
use super::labels::Key;
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::{GRID, RULE};

const LINE: f64 = 14.0;
/// A column of a paper has room for so many letters on each side of the rings.
const LETTERS_ON_PAPER: usize = 14;

/// The lines of a spoke's label, each with its font.
fn label([first, second]: &[String; 2], medium: Medium) -> Vec<(String, Font)> {
    let letters = if medium == Medium::Paper { LETTERS_ON_PAPER } else { usize::MAX };
    let lines = |(text, font): (&String, Font)| {
        let wrapped = textwrap::wrap(text, textwrap::Options::new(letters).break_words(false));
        Vec::from_iter(wrapped.into_iter().map(|line| (line.into_owned(), font)))
    };
    [(first, Font::LABEL), (second, Font::SMALL)].into_iter().flat_map(lines).collect()
}

/// Each spoke has two lines of text, and each shape a score or none for each spoke.
pub fn draw(spokes: &[[String; 2]], shapes: &[(Name, Vec<Option<f64>>)], medium: Medium) -> Svg {
    let radius = if medium == Medium::Page { 124.0 } else { 80.0 };
    let labels = Vec::from_iter(spokes.iter().map(|spoke| label(spoke, medium)));
    let widest = labels.iter().flatten().map(|(text, font)| font.width(text)).fold(0.0, f64::max);
    let width = medium.narrow().max(2.0 * (radius * 1.06 + widest));
    let top_lines = labels.first().map_or(0, Vec::len) as f64;
    let (centre_x, centre_y) = (width / 2.0, radius + 16.0 + LINE * top_lines);
    let direction = |spoke: usize| {
        let (sin, cos) = (TAU * spoke as f64 / spokes.len() as f64).sin_cos();
        (sin, -cos)
    };
    let place = |spoke: usize, score: f64| {
        let (dx, dy) = direction(spoke);
        (centre_x + radius * score * dx, centre_y + radius * score * dy)
    };
    let mut canvas = Canvas::new(width);
    let rings = [0.25, 0.5, 0.75, 1.0];
    for ring in rings {
        let corners: Vec<_> = (0..=spokes.len()).map(|spoke| place(spoke, ring)).collect();
        canvas.path(&corners, Pen::solid(if ring < 1.0 { GRID } else { RULE }, 1.0));
    }
    let mut bottom = centre_y;
    for (spoke, lines) in labels.iter().enumerate() {
        canvas.line((centre_x, centre_y), place(spoke, 1.0), Pen::solid(RULE, 1.0));
        let ((x, y), (dx, dy)) = (place(spoke, 1.06), direction(spoke));
        let anchor = match dx {
            ..-0.1 => "end",
            0.1.. => "start",
            _ => "middle",
        };
        let half_height = LINE * lines.len() as f64 / 2.0;
        let top = y + (half_height + 2.0) * dy - half_height;
        for (line, (text, font)) in lines.iter().enumerate() {
            canvas.text((x, top + LINE * (line as f64 + 0.5)), text, Font { anchor, ..*font });
        }
        bottom = bottom.max(top + 2.0 * half_height + 8.0);
    }
    for (name, scores) in shapes.iter().rev() {
        let point = |spoke: usize| Some(place(spoke, (*scores.get(spoke)?)?));
        // The shape skips a spoke without a score, where a line to the centre would read as zero.
        let mut corners = Vec::from_iter((0..spokes.len()).filter_map(point));
        corners.extend(corners.first().copied());
        canvas.hinted(&name.full, |canvas| canvas.path(&corners, Pen::of(name.style)));
        for (spoke, ([first, second], &score)) in spokes.iter().zip(scores).enumerate() {
            let Some(at) = point(spoke) else { continue };
            let hint = format!("{}: {first}, {second}: {}", name.full, number(score));
            canvas.hinted(&hint, |canvas| canvas.marker(at, name.style));
        }
    }
    for ring in rings {
        let (x, y) = place(0, ring);
        canvas.text((x + 8.0, y + 2.0), &ring.to_string(), Font::SMALL);
    }
    let key = |(name, _): &(Name, _)| (Key::Curve(name.style), name.short.clone());
    let height = canvas.legend(bottom, &shapes.iter().map(key).collect::<Vec<_>>());
    canvas.finish(height)
}
