//! The state that all of the server's threads share.

use std::io::Write;

use flawlab_guard::complete::Plan;
use flawlab_guard::{Analyzers, BuildContext, GuardError};

use crate::client::Client;
use crate::documents::{Documents, Snapshot};
use crate::settings::{OpenModel, ServerSettings};

/// The server's settings, its open documents, and its connection to the editor.
pub(crate) struct Server<'a> {
    pub client: Client,
    pub documents: Documents,
    pub analyzers: Analyzers,
    /// Why there are no analyzers, if those that were chosen are missing.
    pub analyzers_error: Option<GuardError>,
    pub plan: Plan,
    pub fixes: bool,
    pub open_model: &'a OpenModel<'a>,
    flags: Vec<String>,
}

impl<'a> Server<'a> {
    pub(crate) fn new(output: impl Write + Send + 'static, settings: ServerSettings<'a>) -> Self {
        let ServerSettings { analyzers, flags, plan, fixes, open_model } = settings;
        let (analyzers, analyzers_error) = match analyzers {
            Ok(analyzers) => (analyzers, None),
            Err(error) => (Analyzers::none(), Some(error)),
        };
        let (client, documents) = (Client::new(output), Documents::default());
        Self { client, documents, analyzers, analyzers_error, plan, fixes, open_model, flags }
    }

    /// How a document is compiled.
    pub(crate) fn context(&self, snapshot: &Snapshot) -> Result<BuildContext, GuardError> {
        self.documents.context(snapshot, &self.flags)
    }
}
