//! An answer that another program wrote: a row of an answer file, or a line of a program's output.

mod answer;
mod cells;
mod field;
pub mod reply;
mod returned;
pub mod value;

pub use answer::{ExternalAnswer, failure_in, id_of};
pub use cells::{FieldCells, InvalidCell};
pub use field::Field;
pub use returned::returned_answer;
