//! The open documents. Each version is a snapshot that never changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use flawlab_core::Cancel;
use flawlab_guard::scan::Project;
use flawlab_guard::{Analysis, Context, Language};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Client, Refusal, lock};
use crate::text::{Lines, Range};

pub(crate) struct Snapshot {
    pub uri: String,
    pub version: i64,
    pub text: String,
    /// As the editor has it.
    pub language: Language,
    /// Set once there is a later version, or the document is closed.
    pub outdated: Cancel,
    /// The requests that this ends too.
    dependents: Mutex<Vec<Cancel>>,
    /// As far as the analyzers have got.
    pub analysis: Mutex<Analysis>,
    /// The quick fix for each finding that has been tried, by its place and words.
    pub fixes: Mutex<HashMap<String, Option<(String, String)>>>,
}

#[derive(Deserialize)]
pub(crate) struct Change {
    range: Option<Range>,
    text: String,
}

impl Snapshot {
    pub(crate) fn new(uri: String, version: i64, text: String, language: Language) -> Self {
        let (outdated, dependents, analysis, fixes) = Default::default();
        Self { uri, version, text, language, outdated, dependents, analysis, fixes }
    }

    pub(crate) fn changed(&self, version: i64, changes: Vec<Change>) -> Self {
        let mut text = self.text.clone();
        for change in changes {
            let lines = Lines::of(&text);
            let bytes = change.range.map_or(0..text.len(), |own| {
                lines.byte(own.start.min(own.end))..lines.byte(own.end.max(own.start))
            });
            text.replace_range(bytes, &change.text);
        }
        Self::new(self.uri.clone(), version, text, self.language)
    }

    /// Sets `cancel` as soon as this version is outdated.
    pub(crate) fn ends(&self, cancel: &Cancel) {
        lock(&self.dependents).push(cancel.clone());
        if self.outdated.is_cancelled() {
            cancel.cancel();
        }
    }

    fn retire(&self) {
        self.outdated.cancel();
        lock(&self.dependents).iter().for_each(Cancel::cancel);
    }

    /// An editor that knows versions refuses it for any other.
    pub(crate) fn edit_to(&self, text: &str, client: &Client) -> Value {
        let edits = Lines::of(&self.text).edits_to(text);
        match client.can("/workspace/workspaceEdit/documentChanges") {
            true => {
                json!({"documentChanges": [{"textDocument": {"uri": self.uri, "version": self.version}, "edits": edits}]})
            }
            false => json!({"changes": {&self.uri: edits}}),
        }
    }
}

#[derive(Default)]
pub(crate) struct Documents {
    open: Mutex<HashMap<String, Arc<Snapshot>>>,
    /// By the path of its compile commands.
    projects: Mutex<HashMap<PathBuf, Arc<Project>>>,
}

impl Documents {
    pub(crate) fn get(&self, uri: &str) -> Result<Arc<Snapshot>, Refusal> {
        lock(&self.open)
            .get(uri)
            .cloned()
            .ok_or_else(|| Refusal::failed(format!("{uri} is not open as C or C++.")))
    }

    pub(crate) fn put(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        let (snapshot, mut open) = (Arc::new(snapshot), lock(&self.open));
        open.insert(snapshot.uri.clone(), snapshot.clone()).inspect(|old| old.retire());
        snapshot
    }

    pub(crate) fn close(&self, uri: &str) {
        lock(&self.open).remove(uri).inspect(|old| old.retire());
    }

    pub(crate) fn close_all(&self) {
        lock(&self.open).drain().for_each(|(_, old)| old.retire());
    }

    /// Does `work` only if `snapshot` is the latest, and lets no change in before it is done.
    pub(crate) fn while_current<T>(
        &self,
        snapshot: &Snapshot,
        work: impl FnOnce() -> T,
    ) -> Result<T, Refusal> {
        let _open = lock(&self.open);
        if snapshot.outdated.is_cancelled() { Err(Refusal::outdated()) } else { Ok(work()) }
    }

    /// How the document is compiled, with `flags` after its project's.
    pub(crate) fn context(&self, snapshot: &Snapshot, flags: &[String]) -> Result<Context, String> {
        let path = url::Url::parse(&snapshot.uri)
            .ok()
            .filter(|own| own.scheme() == "file")
            .and_then(|own| own.to_file_path().ok());
        let mut context = Context { language: snapshot.language, ..Context::default() };
        if let Some(path) = path {
            // Editors call every `.h` C++, so for a file the name and the text decide.
            context = self.project(&path)?.target(&path, &[]).context(&snapshot.text);
        }
        context.add_flags(flags, Path::new("."));
        Ok(context)
    }

    fn project(&self, file: &Path) -> Result<Arc<Project>, String> {
        let Some(database) = Project::database_near(file) else { return Ok(Arc::default()) };
        let mut projects = lock(&self.projects);
        if let Some(known) = projects.get(&database).filter(|known| known.is_current()) {
            return Ok(known.clone());
        }
        let project = Arc::new(Project::read(&database).map_err(|cause| cause.to_string())?);
        projects.insert(database, project.clone());
        Ok(project)
    }
}
