//! Charts as SVG that stands alone: every style is an attribute, and no series is told from
//! another by colour only.

mod axis;
pub mod bars;
mod canvas;
pub mod columns;
pub mod confusion;
pub mod curves;
pub mod forest;
mod icons;
mod labels;
pub mod lines;
pub mod map;
pub mod matrix;
mod medium;
pub mod pair_grid;
pub mod radar;
pub mod ranges;
pub mod shuffle;
pub mod slice_rows;

pub use self::axis::{Scale, extent};
pub use self::canvas::Svg;
pub use self::icons::{gauge, icon};
pub use self::medium::{COLUMN_POINTS, Medium};

/// Splits `items` into as few parts as can hold `most` each, so that seven make four and three, and
/// not six and one.
pub fn in_even_parts<T>(items: &[T], most: usize) -> std::slice::Chunks<'_, T> {
    let parts = items.len().div_ceil(most).max(1);
    items.chunks(items.len().div_ceil(parts).max(1))
}
