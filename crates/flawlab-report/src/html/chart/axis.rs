//! Scales with round ticks, and the axes that show them.

use flawlab_score::Estimate;

use super::canvas::{Canvas, Font, Pen, Rect};
use crate::html::style::{GRID, MUTED, RULE};

/// Maps values onto pixels. It always spans something, so no position is NaN.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    step: f64,
    from: f64,
    to: f64,
}

impl Scale {
    pub const UNIT: Self = Self { low: 0.0, high: 1.0, step: 0.2, from: 0.0, to: 1.0 };

    /// The shortest scale with round ends that holds zero and all of `values`.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) =
            finite.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        let high = f64::max(high, low + 0.04);
        let rough = (high - low) / 7.0;
        let power = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|&step| step >= rough);
        let step = step.unwrap_or(10.0 * power);
        // The slack keeps 0.6 / 0.2 from rounding out to a fourth step.
        let (low, high) = ((low / step + 1e-9).floor() * step, (high / step - 1e-9).ceil() * step);
        Self { low, high, step, ..Self::UNIT }
    }

    pub(super) fn onto(self, from: f64, to: f64) -> Self {
        Self { from, to, ..self }
    }

    pub(super) fn at(self, value: f64) -> f64 {
        self.from + (self.to - self.from) * (value - self.low) / (self.high - self.low)
    }

    pub(super) fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        let steps_to = |end: f64| (end / self.step).round() as i32;
        (steps_to(self.low)..=steps_to(self.high)).map(move |steps| {
            let value = f64::from(steps) * self.step;
            let label = if steps == 0 { "0".into() } else { format!("{value:.decimals$}") };
            (value, label.replace('-', "−"))
        })
    }
}

/// The numbers that an axis must hold to show `estimate`.
pub fn extent(estimate: &Estimate) -> impl Iterator<Item = f64> + use<> {
    [estimate.low, estimate.value, estimate.high].into_iter().flatten()
}

/// The room that [`Canvas::x_axis`] needs below a plot.
pub const BELOW: f64 = 44.0;
/// The room that [`Canvas::y_axis`] needs to the left of one.
pub const BESIDE: f64 = 56.0;

fn grid_pen(value: f64) -> Pen {
    Pen::solid(if value == 0.0 { MUTED } else { GRID }, 1.0)
}

impl Canvas {
    pub fn x_axis(&mut self, plot: Rect, x: Scale, title: &str) {
        for (value, label) in x.ticks() {
            self.line((x.at(value), plot.top), (x.at(value), plot.bottom), grid_pen(value));
            self.text((x.at(value), plot.bottom + 12.0), &label, Font::SMALL.middle());
        }
        self.x_title(plot, title);
    }

    pub fn x_title(&mut self, plot: Rect, title: &str) {
        self.line((plot.left, plot.bottom), (plot.right, plot.bottom), Pen::solid(RULE, 1.0));
        self.text((plot.centre_x(), plot.bottom + 31.0), title, Font::LABEL.middle());
    }

    pub fn y_axis(&mut self, plot: Rect, y: Scale, title: &str) {
        for (value, label) in y.ticks() {
            self.line((plot.left, y.at(value)), (plot.right, y.at(value)), grid_pen(value));
            self.text((plot.left - 7.0, y.at(value)), &label, Font::SMALL.end());
        }
        self.text((10.0, plot.centre_y()), title, Font { angle: -90.0, ..Font::LABEL.middle() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64]) -> Vec<String> {
        Scale::around(values.iter().copied()).ticks().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_and_hold_zero() {
        assert_eq!(labels(&[-0.13, 0.6]), ["−0.2", "0", "0.2", "0.4", "0.6"]);
        assert_eq!(labels(&[0.28]), ["0", "0.05", "0.10", "0.15", "0.20", "0.25", "0.30"]);
        assert_eq!(labels(&[23.0]), ["0", "5", "10", "15", "20", "25"]);
    }

    #[test]
    fn a_scale_of_nothing_still_has_a_length() {
        for values in [&[][..], &[0.0], &[f64::NAN, f64::INFINITY]] {
            assert_eq!(labels(values), ["0", "0.01", "0.02", "0.03", "0.04"]);
        }
    }
}
