//! Scores from 0 to 1 on three or more spokes.

use std::f64::consts::TAU;

use flawlab_score::metric::number;

use super::canvas::{Canvas, Font, Pen, Point};
use super::labels::Key;
use super::style::{GRID, RULE};
use super::{NARROW, Svg};
use crate::html::names::Name;

/// It leaves room for the longest label on each side.
const RADIUS: f64 = 124.0;
const CENTRE: Point = (NARROW / 2.0, RADIUS + 44.0);

/// Each spoke has two lines of text, and each shape a score or none for each spoke.
pub fn draw(spokes: &[[String; 2]], shapes: &[(Name, Vec<Option<f64>>)]) -> Svg {
    let direction = |spoke: usize| {
        let (sin, cos) = (TAU * spoke as f64 / spokes.len() as f64).sin_cos();
        (sin, -cos)
    };
    let place = |spoke: usize, score: f64| {
        let (dx, dy) = direction(spoke);
        (CENTRE.0 + RADIUS * score * dx, CENTRE.1 + RADIUS * score * dy)
    };
    let mut canvas = Canvas::new(NARROW);
    let rings = [0.25, 0.5, 0.75, 1.0];
    for ring in rings {
        let corners: Vec<_> = (0..=spokes.len()).map(|spoke| place(spoke, ring)).collect();
        canvas.path(&corners, Pen::solid(if ring < 1.0 { GRID } else { RULE }, 1.0));
    }
    let mut bottom = CENTRE.1;
    for (spoke, [first, second]) in spokes.iter().enumerate() {
        canvas.line(CENTRE, place(spoke, 1.0), Pen::solid(RULE, 1.0));
        let ((x, y), (dx, dy)) = (place(spoke, 1.06), direction(spoke));
        let anchor = match dx {
            ..-0.1 => "end",
            0.1.. => "start",
            _ => "middle",
        };
        let y = y + 16.0 * dy;
        canvas.text((x, y - 7.0), first, Font { anchor, ..Font::LABEL });
        canvas.text((x, y + 7.0), second, Font { anchor, ..Font::SMALL });
        bottom = bottom.max(y + 22.0);
    }
    for (name, scores) in shapes.iter().rev() {
        let point = |spoke: usize| Some(place(spoke, (*scores.get(spoke % spokes.len())?)?));
        // A missing score leaves a gap, where a line to the centre would read as zero.
        for (from, to) in (0..spokes.len()).filter_map(|at| point(at).zip(point(at + 1))) {
            canvas.line(from, to, Pen::of(name.style));
        }
        for (spoke, ([first, second], &score)) in spokes.iter().zip(scores).enumerate() {
            let Some(at) = point(spoke) else { continue };
            let hint = format!("{}: {first}, {second}: {}", name.full, number(score));
            canvas.hinted(&hint, |canvas| canvas.marker(at, name.style));
        }
    }
    for ring in rings {
        let (x, y) = place(0, ring);
        canvas.text((x + 8.0, y + 2.0), &ring.to_string(), Font { size: 10.0, ..Font::SMALL });
    }
    let key = |(name, _): &(Name, _)| (Key::Curve(name.style), name.short.clone());
    let height = canvas.legend(bottom, &shapes.iter().map(key).collect::<Vec<_>>());
    canvas.finish(height)
}
