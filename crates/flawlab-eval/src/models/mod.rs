//! The kinds of model. Each implements [`Model`](crate::Model).

mod batch_function;
mod classifier;
mod external;
mod file;
mod fine_tuned;
mod function;
mod program;
mod program_scores;
mod prompted;

pub use batch_function::{BatchFunction, BatchFunctionModel, CallFunction};
pub use classifier::ClassifierModel;
pub use external::id_of;
pub use file::{AnswerFile, AnswerFileError, AnswerMap, AnswerMapError};
pub use fine_tuned::FineTuned;
pub use function::FunctionModel;
pub use program::Program;
pub use prompted::PromptedModel;
