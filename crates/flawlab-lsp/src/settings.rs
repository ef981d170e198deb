//! What the server is given when it starts.

use std::error::Error;
use std::sync::Arc;

use flawlab_core::generator::Generator;
use flawlab_guard::complete::Plan;
use flawlab_guard::scan::AnalyzerChoice;

/// What a model is needed for.
#[derive(Debug, Clone, Copy)]
pub enum ModelRole {
    /// It completes and repairs code.
    Main,
    /// It writes the draft whose findings warn the main model.
    Draft,
}

/// A function that opens the model for a role. Its error is shown to the user.
pub type OpenModel<'a> =
    dyn Fn(ModelRole) -> Result<Arc<dyn Generator>, Box<dyn Error + Send + Sync>> + Sync + 'a;

/// The settings of a language server.
pub struct ServerSettings<'a> {
    /// If the chosen analyzers are missing, the server still runs, and shows the error.
    pub analyzers: AnalyzerChoice<'a>,
    /// Flags for the compiler, which come after those of a project.
    pub flags: Vec<String>,
    pub plan: Plan,
    /// Whether a completion is first repaired with no model.
    pub fixes: bool,
    /// This is called only once the user has asked for something that needs a model.
    pub open_model: &'a OpenModel<'a>,
}
