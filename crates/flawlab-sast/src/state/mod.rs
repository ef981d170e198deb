//! What is known at one point of a function.

mod cells;
mod facts;
mod memory;
mod range;
mod taint;
mod text;
mod value;

pub(crate) use self::cells::{Cell, Cells, Place};
pub(crate) use self::facts::Facts;
pub(crate) use self::memory::State;
pub(crate) use self::range::{Bound, Range, Relation};
pub(crate) use self::taint::{Folder, Id, Root, Step, StepKind, Taint};
pub(crate) use self::text::{Text, concatenate};
pub(crate) use self::value::{Evidence, Lessons, Role, Sign, Value};
