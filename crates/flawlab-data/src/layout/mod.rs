//! Which column holds which field.

mod choice;
mod field;
mod guess;
mod known;
mod label_search;
mod mapping;
mod preview;

pub use choice::LayoutChoice;
pub use field::Field;
pub use known::{BEFORE_AFTER, Labels, Layout, PRIMEVUL_PAIRED, Pairs, layout_names};
pub use label_search::LabelSearch;
pub use mapping::Mapping;
pub use preview::Preview;
