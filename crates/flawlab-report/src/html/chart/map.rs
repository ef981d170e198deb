//! The detector map: how much a detector flags, against how much of it depends on the patch.

use flawlab_score::{Estimate, number};

use super::axis::{BELOW, BESIDE, Scale, extent};
use super::canvas::{Canvas, Font, Pen, Point, Rect, Svg};
use super::labels::{FreeSpace, Key};
use super::medium::Medium;
use crate::html::names::Name;
use crate::html::style::{INK, MUTED, RULE, SHADE, WHITE};

const EQUAL_F1: Pen = Pen { colour: RULE, width: 1.0, dash: "4 3" };
const CEILING: Pen = Pen { colour: INK, width: 1.2, dash: "" };

/// Holds one detector's place on the map.
pub struct Detector<'a> {
    pub name: &'a Name,
    /// The flag rate among the halves of pairs.
    pub flag_rate: Estimate,
    pub net: Estimate,
}

/// On pairs, recall is the flag rate plus half of net, and F1 is recall over the flag rate plus ½.
fn net_with(f1: f64, flag_rate: f64) -> f64 {
    f1 + 2.0 * flag_rate * (f1 - 1.0)
}

/// The furthest from zero that net can be.
fn ceiling(flag_rate: f64) -> f64 {
    2.0 * flag_rate.min(1.0 - flag_rate)
}

pub fn draw(detectors: &[Detector], is_wide: bool, medium: Medium) -> Svg {
    let width = if is_wide { medium.wide() } else { medium.narrow() };
    let bottom = f64::clamp(0.66 * width, 290.0, 480.0);
    let plot = Rect { left: BESIDE, top: 12.0, right: width - 14.0, bottom };
    let nets = detectors.iter().flat_map(|detector| extent(&detector.net));
    let x = Scale::UNIT.onto(plot.left, plot.right);
    let y = Scale::around(nets.chain([-0.1, 0.3])).onto(plot.bottom, plot.top);
    let place = |flag_rate: f64, net: f64| (x.at(flag_rate), y.at(net));
    let mut canvas = Canvas::new(width);

    // Each corner that no detector can reach is a triangle, cut off by the edge of the plot.
    let corners = [(0.0, y.high), (1.0, y.high), (0.0, y.low), (1.0, y.low)].map(|(side, net)| {
        let reached = net.clamp(-1.0, 1.0);
        let inner = f64::abs(side - reached.abs() / 2.0);
        [place(side, 0.0), place(inner, reached), place(inner, net), place(side, net)]
    });
    corners.iter().for_each(|corner| canvas.fill(corner, SHADE, 1.0));
    canvas.x_axis(plot, x, "Flag rate: share of functions called vulnerable");
    canvas.y_axis(plot, y, "Net: correct minus reversed pairs");
    corners[..2].iter().for_each(|corner| canvas.line(corner[0], corner[1], CEILING));
    let levels = [0.2, 0.3, 0.4, 0.5, 0.6, 2.0 / 3.0, 0.75, 0.85].map(|f1| {
        let rates = (0..=500).map(|step| f64::from(step) / 500.0);
        let on_line = rates.map(|rate| (rate, net_with(f1, rate)));
        let is_shown = |&(rate, net): &Point| {
            net.abs() <= ceiling(rate) + 1e-9 && (y.low..=y.high).contains(&net)
        };
        let mut shown = on_line.filter(is_shown).map(|(rate, net)| place(rate, net));
        (f1, shown.next().zip(shown.next_back()))
    });
    for (from, to) in levels.iter().filter_map(|(_, ends)| *ends) {
        canvas.line(from, to, EQUAL_F1);
    }

    let mut space = FreeSpace::new(plot);
    let centres: Vec<_> = detectors
        .iter()
        .map(|detector| intervals(&mut canvas, &mut space, detector, place))
        .collect();
    let mut legend = names(&mut canvas, &mut space, detectors, &centres, medium);
    for (f1, ends) in levels {
        ends.into_iter().for_each(|ends| label_level(&mut canvas, &mut space, f1, ends));
    }
    for (Detector { name, flag_rate, net }, &centre) in detectors.iter().zip(&centres).rev() {
        let hint = format!("{}: net {net}, flag rate {flag_rate}", name.full);
        canvas.hinted(&hint, |canvas| canvas.marker(centre, name.style));
    }
    legend.extend([
        (Key::Line(EQUAL_F1), "equal F1".to_owned()),
        (Key::Line(CEILING), "ceiling".to_owned()),
        (Key::Swatch(SHADE, 1.0), "out of reach".to_owned()),
    ]);
    let height = canvas.legend(plot.bottom + BELOW, &legend);
    canvas.finish(height)
}

/// Draws a detector's cross of intervals, and returns its centre.
fn intervals(
    canvas: &mut Canvas,
    space: &mut FreeSpace,
    Detector { name, flag_rate, net }: &Detector,
    place: impl Fn(f64, f64) -> Point,
) -> Point {
    let (rate, value) = (flag_rate.value.unwrap_or_default(), net.value.unwrap_or_default());
    let ends = |of: &Estimate, middle: f64| (of.low.unwrap_or(middle), of.high.unwrap_or(middle));
    let ((least, most), (low, high)) = (ends(flag_rate, rate), ends(net, value));
    for (from, to) in
        [(place(least, value), place(most, value)), (place(rate, high), place(rate, low))]
    {
        canvas.line(from, to, Pen::solid(name.style.colour, 1.4));
        let ((left, top), (right, bottom)) = (from, to);
        space.take(Rect {
            left: left - 2.0,
            top: top - 2.0,
            right: right + 2.0,
            bottom: bottom + 2.0,
        });
    }
    space.take(Rect::around(place(rate, value), 10.0, 10.0));
    place(rate, value)
}

/// Labels each detector, and returns legend entries for those that are not named in the plot.
fn names(
    canvas: &mut Canvas,
    space: &mut FreeSpace,
    detectors: &[Detector],
    centres: &[Point],
    medium: Medium,
) -> Vec<(Key, String)> {
    // More detectors than this are numbered in the plot and named below it.
    let named_in_place = if medium == Medium::Page { 14 } else { 9 };
    let (mut legend, mut labels) = (Vec::new(), Vec::new());
    for (position, (Detector { name, .. }, &centre)) in detectors.iter().zip(centres).enumerate() {
        let is_numbered = detectors.len() > named_in_place && !name.style.is_null();
        let text = if is_numbered { (position + 1).to_string() } else { name.short.clone() };
        let spot = space.take_near(centre, Font::LABEL.width(&text) + 4.0);
        if is_numbered {
            legend.push((Key::Marker(name.style), format!("{text}: {}", name.short)));
        } else if spot.is_none() {
            legend.push((Key::Marker(name.style), text.clone()));
        }
        let Some(spot) = spot else { continue };
        let (x, y) = centre;
        let (nearest_x, nearest_y) =
            (x.clamp(spot.left, spot.right), y.clamp(spot.top, spot.bottom));
        canvas.line(centre, (nearest_x, nearest_y), Pen::solid(MUTED, 0.7));
        // The spot is a little wider than the text, which should lean towards its own marker.
        let font = Font::of(name.style);
        let (x, font) = match nearest_x {
            x if x == spot.left => (x + 2.0, font),
            x if x == spot.right => (x - 2.0, font.end()),
            _ => (spot.centre_x(), font.middle()),
        };
        labels.push((spot, x, font, Name { short: text, ..Name::clone(name) }));
    }
    for (spot, x, font, name) in labels {
        canvas.fill(&spot.corners(), WHITE, 0.6);
        canvas.name((x, spot.centre_y()), &name, font);
    }
    legend
}

/// Names a line of equal F1 at the first free spot from its upper end.
fn label_level(canvas: &mut Canvas, space: &mut FreeSpace, f1: f64, (from, to): (Point, Point)) {
    let text = format!("F1 {}", number(Some(f1)).trim_end_matches('0'));
    let ((from_x, from_y), (to_x, to_y)) = (from, to);
    let (dx, dy) = (to_x - from_x, to_y - from_y);
    let (angle, width) = (dy.atan2(dx), Font::SMALL.width(&text) + 4.0);
    let (sin, cos) = angle.sin_cos();
    let along = (0..).map(|step| width / 2.0 + 14.0 + 8.0 * f64::from(step));
    let spot = |at: f64| {
        let centre = (from_x + at * cos + 7.0 * sin, from_y + at * sin - 7.0 * cos);
        Rect::around(centre, width * cos + 11.0 * sin, width * sin + 11.0 * cos)
    };
    let mut spots = along.take_while(|at| at + width / 2.0 < dx.hypot(dy)).map(spot);
    if let Some(spot) = spots.find(|&spot| space.is_free(spot)) {
        space.take(spot);
        canvas.text(
            spot.centre(),
            &text,
            Font { angle: angle.to_degrees(), ..Font::SMALL.middle() },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_detector_lies_on_the_line_of_its_own_f1() {
        let [correct, reversed, flagged, cleared] = [78.0, 71.0, 128.0, 309.0];
        let pairs = correct + reversed + flagged + cleared;
        let (tp, fp) = (correct + flagged, reversed + flagged);
        let (f1, flag_rate) = (2.0 * tp / (pairs + tp + fp), (tp + fp) / pairs / 2.0);
        assert!((net_with(f1, flag_rate) - (correct - reversed) / pairs).abs() < 1e-12);
    }
}
