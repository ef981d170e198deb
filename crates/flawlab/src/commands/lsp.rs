//! `flawlab lsp`: serving an editor.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::Arc;

use flawlab_core::ModelSpec;
use flawlab_core::generator::Generator;
use flawlab_lsp::{ModelRole, ServerSettings};
use flawlab_request::lsp::LspRequest;
use parking_lot::Mutex;

use super::scan::analyzer_choice;
use crate::error::{CommandError, InputError};
use crate::host::Host;
use crate::models::ModelOpener;

/// Serves an editor until it exits or `input` ends. Returns whether it had asked for a shutdown first.
pub fn serve(
    request: &LspRequest,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    host: &Host,
) -> Result<bool, CommandError> {
    request.check()?;
    let opener = ModelOpener::new(&request.model_options, host);
    let models = EditorModels { request, opener, loaded: Mutex::default() };
    let settings = ServerSettings {
        analyzers: analyzer_choice(&request.analyzer_options),
        flags: request.build.compiler_flags(),
        plan: request.plan(),
        fixes: request.fix,
        open_model: &|role| Ok(models.open(role)?),
    };
    Ok(flawlab_lsp::serve(input, output, settings, host.start_cancellable_work()))
}

/// The server's models, which are opened only when the editor's user needs them.
struct EditorModels<'a> {
    request: &'a LspRequest,
    opener: ModelOpener<'a>,
    loaded: Mutex<HashMap<&'a ModelSpec, Arc<dyn Generator>>>,
}

impl EditorModels<'_> {
    fn open(&self, role: ModelRole) -> Result<Arc<dyn Generator>, CommandError> {
        let (spec, flag) = match role {
            ModelRole::Main => (&self.request.model, "--model"),
            ModelRole::Draft => (&self.request.completion.draft_model, "--draft-model"),
        };
        let spec = spec.as_ref().ok_or(InputError::NoModelChosen { flag })?;
        let mut loaded = self.loaded.lock();
        if let Some(model) = loaded.get(spec) {
            return Ok(Arc::clone(model));
        }
        let model = Arc::<dyn Generator>::from(self.opener.open_generator(spec, flag)?);
        // Weights are worth keeping. An endpoint starts afresh, in case its server has.
        if model.is_local() {
            loaded.insert(spec, Arc::clone(&model));
        }
        Ok(model)
    }
}
