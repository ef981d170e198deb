//! The names of the transformations. `flawlab-transform` carries them out.

use serde::{Deserialize, Serialize};

/// A way of rewriting a function that leaves what it does as it was.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Transform {
    /// Parameters and local variables get names that say nothing.
    Rename,
    /// The function gets a name that says nothing.
    RenameFunction,
    /// Parameters and local variables get names that sound alarming or reassuring.
    MisleadingNames,
    /// Statements that never run are added.
    DeadCode,
    /// A call of a function that does nothing is added.
    EmptyCall,
    /// The body moves into a helper, which the function calls.
    Wrap,
    /// Comments in prose are added.
    Comments,
    /// An unrelated function is added as a comment.
    CommentedCode,
    RemoveComments,
    /// Spaces and blank lines are added.
    Whitespace,
}
