//! Fine-tuning: the arithmetic of a step, and the files of its result. Which examples come when is
//! the caller's business.
//!
//! A [`Base`] is a checkpoint as published. With settings it becomes a [`Student`], which knows the
//! model to be and turns examples into lessons. Loading its weights makes a [`Learner`].

mod contrast;
mod design;
mod dropout;
mod export;
mod learner;
mod loss;
mod optimizer;
mod parameters;
mod student;

#[cfg(test)]
pub(crate) use contrast::Terms;
pub use design::Kind;
pub use learner::Learner;
pub use student::{Base, Lesson, Student, Truth};
