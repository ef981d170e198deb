//! Rough tokens, cost and time of a job, from the size of its data and its model's name.

mod jobs;
mod models;

pub(crate) use self::jobs::Projector;
pub(crate) use self::models::Projection;
