//! Legends, and labels that keep out of each other's way.

use std::f64::consts::TAU;

use super::canvas::{Canvas, Font, Pen, Point, Rect};
use crate::html::names::Name;
use crate::html::style::{INK, MUTED, Style, WHITE};

/// The height of a line of text.
pub const LINE: f64 = 15.0;

/// Says what an entry of a legend looks like.
#[derive(Clone, Copy)]
pub enum Key {
    Marker(Style),
    Curve(Style),
    Line(Pen),
    Swatch(&'static str, f64),
    /// The short stroke that marks a baseline's score.
    Tick,
}

pub const TICK: Pen = Pen { colour: INK, width: 1.6, dash: "" };

impl Canvas {
    /// Lays the entries out in rows from `top`, and returns where they end.
    pub fn legend(&mut self, top: f64, entries: &[(Key, String)]) -> f64 {
        let (mut x, mut y) = (8.0, top + 10.0);
        for (key, label) in entries {
            let key_width = if matches!(key, Key::Curve(_) | Key::Line(_)) { 34.0 } else { 14.0 };
            let width = key_width + 5.0 + Font::LABEL.width(label);
            if x > 8.0 && x + width > self.width {
                (x, y) = (8.0, y + 19.0);
            }
            let (middle, right) = (x + key_width / 2.0, x + key_width);
            let (centre, end) = ((middle, y), (right, y));
            match *key {
                Key::Marker(style) => self.marker(centre, style),
                Key::Curve(style) => {
                    self.line((x, y), end, Pen::of(style));
                    self.marker(centre, style);
                }
                Key::Line(pen) => self.line((x, y), end, pen),
                Key::Swatch(colour, opacity) => {
                    let swatch = Rect::around(centre, 12.0, 12.0);
                    self.fill(&swatch.corners(), colour, opacity);
                    self.outline(swatch, Pen::solid(MUTED, 0.6));
                }
                Key::Tick => self.line((middle, y - 6.0), (middle, y + 6.0), TICK),
            }
            self.text((right + 5.0, y), label, Font::LABEL);
            x += width + 16.0;
        }
        if entries.is_empty() { top } else { y + 12.0 }
    }

    /// Writes a name from `(x, y)` on, and hides the grid behind it.
    pub fn name_over_grid(&mut self, (x, y): Point, name: &Name) {
        let ground = Rect::new((x, y - LINE / 2.0), Font::LABEL.width(&name.short), LINE);
        self.fill(&ground.corners(), WHITE, 0.85);
        self.name((x, y), name, Font::LABEL);
    }

    /// Writes a short name, with the full one under the pointer.
    pub fn name(&mut self, at: Point, name: &Name, font: Font) {
        let font = Font { colour: Font::of(name.style).colour, ..font };
        self.hinted(&name.full, |canvas| canvas.text(at, &name.short, font));
    }
}

/// Moves heights apart until each has a line of its own above `bottom`, keeping their order.
pub fn spread(wanted: &[f64], bottom: f64) -> Vec<f64> {
    let mut order: Vec<_> = (0..wanted.len()).collect();
    order.sort_by(|&a, &b| wanted[a].total_cmp(&wanted[b]));
    let (mut placed, mut limit) = (wanted.to_vec(), f64::NEG_INFINITY);
    for &at in &order {
        placed[at] = placed[at].max(limit);
        limit = placed[at] + LINE;
    }
    limit = bottom;
    for &at in order.iter().rev() {
        placed[at] = placed[at].min(limit);
        limit = placed[at] - LINE;
    }
    placed
}

/// Keeps track of where in a plot a label can still go.
pub struct FreeSpace {
    bounds: Rect,
    taken: Vec<Rect>,
}

impl FreeSpace {
    pub fn new(bounds: Rect) -> Self {
        Self { bounds, taken: Vec::new() }
    }

    pub fn take(&mut self, rect: Rect) {
        self.taken.push(rect);
    }

    pub fn is_free(&self, rect: Rect) -> bool {
        let Rect { left, top, right, bottom } = self.bounds;
        let is_inside =
            rect.left >= left && rect.right <= right && rect.top >= top && rect.bottom <= bottom;
        is_inside && !self.taken.iter().any(|&other| overlap(rect, other))
    }

    /// Takes the free spot nearest to `point` that holds a label of this width.
    pub fn take_near(&mut self, (x, y): Point, width: f64) -> Option<Rect> {
        // The angles are in sixteenths of a circle. The corners come first, since intervals lie
        // along the axes.
        const ANGLES: [u8; 16] = [14, 2, 10, 6, 0, 8, 12, 4, 13, 3, 11, 5, 15, 1, 9, 7];
        let spot = |distance: f64, angle: u8| {
            let (sin, cos) = (TAU * f64::from(angle) / 16.0).sin_cos();
            let side = |part: f64| if part.abs() < 0.01 { 0.0 } else { part.signum() };
            let centre = (
                x + distance * cos + side(cos) * width / 2.0,
                y + distance * sin + side(sin) * LINE / 2.0,
            );
            Rect::around(centre, width, LINE)
        };
        let distances = (0..45).map(|ring| 13.0 + 7.0 * f64::from(ring));
        let mut spots = distances.flat_map(|distance| ANGLES.map(|angle| spot(distance, angle)));
        let found = spots.find(|&rect| self.is_free(rect))?;
        self.take(found);
        Some(found)
    }
}

fn overlap(a: Rect, b: Rect) -> bool {
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spreading_keeps_the_order_and_the_bottom() {
        assert_eq!(spread(&[99.0, 10.0, 98.0, 12.0], 100.0), [100.0, 10.0, 85.0, 25.0]);
    }

    #[test]
    fn labels_of_one_point_get_separate_spots() {
        let mut space = FreeSpace::new(Rect::new((0.0, 0.0), 400.0, 300.0));
        let spots: Vec<_> =
            (0..14).map(|_| space.take_near((390.0, 150.0), 120.0).unwrap()).collect();
        for (at, &spot) in spots.iter().enumerate() {
            assert!(spot.right <= 400.0 && !spots[..at].iter().any(|&other| overlap(spot, other)));
        }
    }
}
