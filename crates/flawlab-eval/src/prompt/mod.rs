//! From a function to the messages that a model is sent.

mod budget;
mod error;
mod examples;
mod messages;
mod placeholders;
mod prompter;
mod related;
mod strategies;
mod template;
mod wording;

pub use budget::{Budget, longest_fit};
pub use error::TemplateError;
pub use examples::{DEFAULT_SHOTS, ExamplePool};
pub use messages::MISSING_CELL;
pub use prompter::{FittedRequest, Prompter, is_constrained};
pub use strategies::{STRATEGIES, strategy};
pub use template::{MOST_SHOTS, Templates, built_in_templates};
