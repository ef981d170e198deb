//! The state that all of the server's threads share.

use std::io::Write;

use flawlab_guard::complete::Plan;
use flawlab_guard::scan::ScanError;
use flawlab_guard::{Analyzers, BuildContext};

use crate::client::Client;
use crate::documents::{Documents, Snapshot};
use crate::settings::{OpenModel, ServerSettings};
use crate::setup::{ProjectAnalyzers, settings_of};

/// How one document is analysed.
pub(crate) struct Setup {
    pub analyzers: Analyzers,
    pub context: BuildContext,
    /// Whether its project's settings leave it out.
    pub is_excluded: bool,
}

/// The server's settings, its open documents, and its connection to the editor.
pub(crate) struct Server<'a> {
    pub client: Client,
    pub documents: Documents,
    pub analyzers: ProjectAnalyzers<'a>,
    pub plan: Plan,
    pub fixes: bool,
    pub open_model: &'a OpenModel<'a>,
    flags: Vec<String>,
}

impl<'a> Server<'a> {
    pub(crate) fn new(output: impl Write + Send + 'static, settings: ServerSettings<'a>) -> Self {
        let ServerSettings { analyzers, flags, plan, fixes, open_model } = settings;
        let analyzers = ProjectAnalyzers::new(analyzers);
        let (client, documents) = (Client::new(output), Documents::default());
        Self { client, documents, analyzers, plan, fixes, open_model, flags }
    }

    pub(crate) fn setup(&self, snapshot: &Snapshot) -> Result<Setup, ScanError> {
        let path = snapshot.path();
        let settings = settings_of(path.as_deref())?;
        Ok(Setup {
            analyzers: self.analyzers.under(&settings)?,
            context: self.documents.context(snapshot, &settings.flags_with(&self.flags))?,
            is_excluded: path.is_some_and(|path| settings.exclusions.excludes(&path)),
        })
    }
}
