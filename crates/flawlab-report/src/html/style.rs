//! Colours, shapes and dashes.

pub const INK: &str = "#1c2430";
pub const MUTED: &str = "#5b6573";
pub const RULE: &str = "#b9c0ca";
pub const GRID: &str = "#e6e9ee";
pub const SHADE: &str = "#f1f3f6";
pub const WHITE: &str = "#ffffff";
pub const BLUE: &str = "#0072b2";
pub const RED: &str = "#d55e00";

/// These are Okabe and Ito's colours for the colour-blind, with indigo in place of their yellow.
const COLOURS: [&str; 7] = [BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#332288", "#56b4e9"];
const DASHES: [&str; 5] = ["", "8 3", "8 3 2 3", "14 4", "4 2"];
const NULL_DASHES: [&str; 5] = ["2 3", "6 3 1 3", "1 5", "5 5", "1 2 1 6"];
/// Each shape lists its corners around the centre, and a circle has none. There are 42 pairs of a
/// shape and a colour.
const SHAPES: [&[(f64, f64)]; 6] = [
    &[],
    &[(-4.0, -4.0), (4.0, -4.0), (4.0, 4.0), (-4.0, 4.0)],
    &[(0.0, -5.5), (5.5, 4.0), (-5.5, 4.0)],
    &[(0.0, -5.7), (5.7, 0.0), (0.0, 5.7), (-5.7, 0.0)],
    &[(0.0, 5.5), (5.5, -4.0), (-5.5, -4.0)],
    &[(-4.5, -5.0), (4.5, -5.0), (1.5, 0.0), (4.5, 5.0), (-4.5, 5.0), (-1.5, 0.0)],
];

/// Says how every chart draws one model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Style {
    pub colour: &'static str,
    pub dash: &'static str,
    pub corners: &'static [(f64, f64)],
    is_null: bool,
}

impl Style {
    /// Baselines are grey, hollow and dotted.
    pub const NULL: Self =
        Self { colour: MUTED, dash: NULL_DASHES[0], corners: &[], is_null: true };
    /// This is for values that belong to no one model.
    pub const PLAIN: Self = Self { colour: INK, dash: "", corners: &[], is_null: false };

    pub fn nth(position: usize) -> Self {
        Self {
            colour: COLOURS[position % COLOURS.len()],
            dash: DASHES[position % DASHES.len()],
            corners: SHAPES[position % SHAPES.len()],
            is_null: false,
        }
    }

    /// The baselines of one chart differ in their shapes and their dots.
    pub fn nth_null(position: usize) -> Self {
        let dash = NULL_DASHES[position % NULL_DASHES.len()];
        Self { dash, corners: SHAPES[position % SHAPES.len()], ..Self::NULL }
    }

    pub fn is_null(self) -> bool {
        self.is_null
    }
}
