//! Colours, shapes and dashes.

pub const INK: &str = "#1c2430";
pub const MUTED: &str = "#5b6573";
pub const RULE: &str = "#b9c0ca";
pub const GRID: &str = "#e6e9ee";
pub const SHADE: &str = "#f1f3f6";
pub const WHITE: &str = "#ffffff";
pub const BLUE: &str = "#0072b2";
pub const RED: &str = "#d55e00";

/// Okabe and Ito's colours for the colour-blind, with indigo in place of their yellow.
const COLOURS: [&str; 7] = [BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#332288", "#56b4e9"];
const DASHES: [&str; 5] = ["", "8 3", "8 3 2 3", "14 4", "4 2"];
/// Corners around the centre; none for a circle. There are 42 pairs of a shape and a colour.
const SHAPES: [&[(f64, f64)]; 6] = [
    &[],
    &[(-4.0, -4.0), (4.0, -4.0), (4.0, 4.0), (-4.0, 4.0)],
    &[(0.0, -5.5), (5.5, 4.0), (-5.5, 4.0)],
    &[(0.0, -5.7), (5.7, 0.0), (0.0, 5.7), (-5.7, 0.0)],
    &[(0.0, 5.5), (5.5, -4.0), (-5.5, -4.0)],
    &[(-4.5, -5.0), (4.5, -5.0), (1.5, 0.0), (4.5, 5.0), (-4.5, 5.0), (-1.5, 0.0)],
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Style {
    pub(super) colour: &'static str,
    pub(super) dash: &'static str,
    pub(super) corners: &'static [(f64, f64)],
}

impl Style {
    /// Baselines are grey, hollow and dotted.
    pub const NULL: Self = Self { colour: MUTED, dash: "2 3", corners: &[] };
    /// For figures that belong to no one model.
    pub const PLAIN: Self = Self { colour: INK, dash: "", corners: &[] };

    pub fn nth(position: usize) -> Self {
        Self {
            colour: COLOURS[position % COLOURS.len()],
            dash: DASHES[position % DASHES.len()],
            corners: SHAPES[position % SHAPES.len()],
        }
    }

    pub fn is_null(self) -> bool {
        self == Self::NULL
    }
}
