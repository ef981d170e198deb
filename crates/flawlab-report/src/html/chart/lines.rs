//! A metric against a number, such as a layer or a strength.

use flawlab_score::Estimate;

use super::axis::{BELOW, BESIDE, Scale, extent};
use super::canvas::{Canvas, Pen, Point, Rect, Svg};
use super::labels::Key;
use super::medium::Medium;
use crate::html::style::{INK, MUTED, Style};

/// With more points than this, markers would hide the line.
const MOST_MARKED: usize = 16;

/// Holds one line of the chart.
pub struct Line {
    pub name: String,
    pub style: Style,
    /// The points are in ascending order of x.
    pub points: Vec<(f64, Estimate)>,
}

/// `levels` are values that do not depend on x. Lines that share a name share a key.
pub fn draw(
    [x_title, y_title]: [&str; 2],
    lines: &[Line],
    levels: &[(&str, f64)],
    medium: Medium,
) -> Svg {
    let points = || lines.iter().flat_map(|line| &line.points);
    let plot = Rect::new((BESIDE, 12.0), medium.narrow() - BESIDE - 20.0, 0.46 * medium.narrow());
    let x = Scale::around(points().map(|(x, _)| *x)).onto(plot.left, plot.right);
    let heights = points()
        .flat_map(|(_, estimate)| extent(estimate))
        .chain(levels.iter().map(|&(_, level)| level));
    let y = Scale::around(heights).onto(plot.bottom, plot.top);
    let mut canvas = Canvas::new(medium.narrow());
    canvas.y_axis(plot, y, y_title);
    canvas.x_axis(plot, x, x_title);

    let mut keys: Vec<(Key, String)> = Vec::new();
    for Line { name, style, points } in lines.iter().rev() {
        let trace = |part: fn(&Estimate) -> Option<f64>| -> Vec<Point> {
            points
                .iter()
                .filter_map(|(at, estimate)| Some((x.at(*at), y.at(part(estimate)?))))
                .collect()
        };
        if !style.is_null() {
            let mut band = trace(|estimate| estimate.low);
            band.extend(trace(|estimate| estimate.high).into_iter().rev());
            canvas.fill(&band, style.colour, 0.12);
        }
        let middle = trace(|estimate| estimate.value);
        canvas.hinted(name, |canvas| {
            canvas.path(&middle, Pen::of(*style));
            let marked = middle.iter().step_by(middle.len().div_ceil(MOST_MARKED).max(1));
            marked.for_each(|&point| canvas.marker(point, *style));
        });
        if keys.iter().all(|(_, known)| known != name) {
            keys.insert(0, (Key::Curve(*style), name.clone()));
        }
    }
    for (&(name, level), dash) in levels.iter().zip(["7 4", "2 3", ""].into_iter().cycle()) {
        let pen = Pen { colour: INK, width: 1.1, dash };
        canvas.line((plot.left, y.at(level)), (plot.right, y.at(level)), pen);
        keys.push((Key::Line(pen), name.to_owned()));
    }
    keys.push((Key::Swatch(MUTED, 0.2), "95% interval".to_owned()));
    let height = canvas.legend(plot.bottom + BELOW, &keys);
    canvas.finish(height)
}
