//! Tests of the transformations, through the crate's one function.

mod behaviour;
mod c;
mod java;
mod pairs;
mod properties;
mod python;
mod real_data;
mod support;
