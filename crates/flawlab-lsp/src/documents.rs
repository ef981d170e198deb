//! The open documents. Each version is a snapshot whose text never changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flawlab_core::Cancel;
use flawlab_guard::scan::Project;
use flawlab_guard::{Analysis, BuildContext, GuardError};
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use gen_lsp_types::{
    DocumentChange, Edit, OptionalVersionedTextDocumentIdentifier, TextDocumentEdit,
    TextDocumentIdentifier, Uri, WorkspaceEdit,
};
use parking_lot::Mutex;
use tracing::debug;

use crate::error::RequestError;
use crate::params::{Capabilities, Change, Document};
use crate::text::Lines;

/// One version of a document, with what has been found out about it.
pub(crate) struct Snapshot {
    pub uri: Uri,
    pub version: i64,
    pub text: String,
    /// The language that the editor takes it to be in.
    pub language: Language,
    /// This is set once there is a later version, or the document is closed.
    pub outdated: Cancel,
    /// The requests that are cancelled when this version is outdated.
    dependents: Mutex<Vec<Cancel>>,
    /// The analysis, as far as the analyzers have got.
    pub analysis: Mutex<Analysis>,
    /// The result for each finding for which a quick fix has been tried, by its place and message.
    pub fixes: Mutex<HashMap<String, Option<QuickFix>>>,
}

/// A repair that needs no model, and that the analyzers have accepted.
#[derive(Clone)]
pub(crate) struct QuickFix {
    pub title: String,
    /// The whole text after the repair.
    pub text: String,
}

impl Snapshot {
    pub(crate) fn new(uri: Uri, version: i64, text: String, language: Language) -> Self {
        let (outdated, dependents, analysis, fixes) = Default::default();
        Self { uri, version, text, language, outdated, dependents, analysis, fixes }
    }

    pub(crate) fn changed(&self, version: i64, changes: Vec<Change>) -> Self {
        let mut text = self.text.clone();
        for change in changes {
            let lines = Lines::of(&text);
            let bytes = change.range.map_or(0..text.len(), |range| {
                lines.byte(range.start.min(range.end))..lines.byte(range.end.max(range.start))
            });
            text.replace_range(bytes, &change.text);
        }
        Self::new(self.uri.clone(), version, text, self.language)
    }

    /// How a command's argument names this version.
    pub(crate) fn document(&self) -> Document {
        Document {
            uri: self.uri.clone(),
            version: Some(self.version),
            language_id: None,
            text: None,
        }
    }

    /// Its version for the protocol's messages, unless the editor chose one that they cannot hold.
    pub(crate) fn protocol_version(&self) -> Option<i32> {
        self.version.try_into().ok()
    }

    /// Sets `cancel` as soon as this version is outdated.
    pub(crate) fn cancel_when_outdated(&self, cancel: &Cancel) {
        self.dependents.lock().push(cancel.clone());
        if self.outdated.is_cancelled() {
            cancel.cancel();
        }
    }

    fn mark_outdated(&self) {
        self.outdated.cancel();
        self.dependents.lock().iter().for_each(Cancel::cancel);
    }

    /// The edit that turns it into `text`. An editor that knows versions refuses it for any other.
    pub(crate) fn edit_to(&self, text: &str, capabilities: Capabilities) -> WorkspaceEdit {
        let (uri, edits) = (self.uri.clone(), Lines::of(&self.text).edits_to(text));
        if !capabilities.versioned_edits {
            return WorkspaceEdit { changes: Some([(uri, edits)].into()), ..Default::default() };
        }
        let change = DocumentChange::TextDocumentEdit(TextDocumentEdit {
            text_document: OptionalVersionedTextDocumentIdentifier {
                version: self.protocol_version(),
                text_document_identifier: TextDocumentIdentifier { uri },
            },
            edits: edits.into_iter().map(Edit::TextEdit).collect(),
        });
        WorkspaceEdit { document_changes: Some(vec![change]), ..Default::default() }
    }

    /// The path of its file, unless it is a buffer with none.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        let url = url::Url::parse(self.uri.as_ref()).ok().filter(|url| url.scheme() == "file")?;
        url.to_file_path().ok()
    }
}

/// The latest snapshot of each open document, and the projects that they belong to.
#[derive(Default)]
pub(crate) struct Documents {
    open: Mutex<HashMap<Uri, Arc<Snapshot>>>,
    /// The projects that have been read, by the path of their compile commands.
    projects: Mutex<HashMap<PathBuf, Arc<Project>>>,
}

impl Documents {
    pub(crate) fn get(&self, uri: &Uri) -> Result<Arc<Snapshot>, RequestError> {
        self.open.lock().get(uri).cloned().ok_or_else(|| RequestError::NotOpen { uri: uri.clone() })
    }

    /// The latest snapshot of a document. It fails if the message named another version.
    pub(crate) fn get_version(&self, document: &Document) -> Result<Arc<Snapshot>, RequestError> {
        let snapshot = self.get(&document.uri)?;
        if document.version.is_some_and(|version| version != snapshot.version) {
            return Err(RequestError::Outdated);
        }
        Ok(snapshot)
    }

    /// Makes `snapshot` the latest version of its document.
    pub(crate) fn put(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        let snapshot = Arc::new(snapshot);
        let mut open = self.open.lock();
        if let Some(old) = open.insert(snapshot.uri.clone(), snapshot.clone()) {
            old.mark_outdated();
        }
        snapshot
    }

    pub(crate) fn close(&self, uri: &Uri) {
        let mut open = self.open.lock();
        if let Some(old) = open.remove(uri) {
            old.mark_outdated();
        }
    }

    pub(crate) fn close_all(&self) {
        for (_, old) in self.open.lock().drain() {
            old.mark_outdated();
        }
    }

    /// Does `work` only if `snapshot` is the latest, and lets no change in before it is done.
    pub(crate) fn while_current<T>(
        &self,
        snapshot: &Snapshot,
        work: impl FnOnce() -> T,
    ) -> Result<T, RequestError> {
        let _open = self.open.lock();
        if snapshot.outdated.is_cancelled() { Err(RequestError::Outdated) } else { Ok(work()) }
    }

    /// How the document is compiled, with `flags` after its project's.
    pub(crate) fn context(
        &self,
        snapshot: &Snapshot,
        flags: &[String],
    ) -> Result<BuildContext, GuardError> {
        // A script's name often has no ending, so here the editor knows best.
        let Some(dialect) = Dialect::of(snapshot.language) else {
            return Ok(BuildContext::python());
        };
        let mut context = match snapshot.path() {
            // Editors call every `.h` C++, so for a file the name and the text decide.
            Some(path) => self.project(&path)?.target(&path, &[]).context(&snapshot.text),
            None => BuildContext { dialect, ..BuildContext::default() },
        };
        context.add_flags(flags, Path::new("."));
        Ok(context)
    }

    fn project(&self, file: &Path) -> Result<Arc<Project>, GuardError> {
        let Some(database) = Project::database_near(file) else { return Ok(Arc::default()) };
        let mut projects = self.projects.lock();
        if let Some(known) = projects.get(&database).filter(|known| known.is_current()) {
            return Ok(known.clone());
        }
        debug!("reading {}", database.display());
        let project = Arc::new(Project::read(&database)?);
        projects.insert(database, project.clone());
        Ok(project)
    }
}
