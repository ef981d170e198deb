//! The two commands that ask a model.

use std::sync::Arc;

use flawlab_core::Cancel;
use flawlab_core::finding::Status;
use flawlab_core::generator::{Generator, Stop};
use flawlab_core::variant::Strategy;
use flawlab_guard::complete::{Checker, Completion, Guard, Job, Plan};
use flawlab_lang::{Language, Source, TokenKind};
use gen_lsp_types::{
    ApplyWorkspaceEditParams, ApplyWorkspaceEditRequest, Diagnostic, MessageType,
    ProgressNotification, ProgressParams, ProgressToken, WorkDoneProgressBegin,
    WorkDoneProgressEnd, WorkDoneProgressReport, WorkspaceEdit,
};
use serde::Serialize;
use serde_json::json;

use crate::client::Client;
use crate::diagnostics::diagnostic;
use crate::documents::Snapshot;
use crate::error::RequestError;
use crate::params::CommandArgument;
use crate::server::{Server, Setup};
use crate::settings::ModelRole;
use crate::text::Lines;

pub(crate) const COMPLETE: &str = "flawlab.complete";
pub(crate) const REPAIR: &str = "flawlab.repair";
/// The name under which the editor shows the server's progress and edits.
const LABEL: &str = "flawlab";

/// The result of both commands.
#[derive(Serialize)]
pub(crate) struct CommandResult {
    status: Status,
    /// One sentence for the user.
    summary: String,
    rounds: u32,
    problems: Vec<String>,
    /// The whole text, to which the diagnostics refer.
    code: String,
    diagnostics: Vec<Diagnostic>,
    /// The version of the document that the edit is for.
    version: i64,
    edit: Option<WorkspaceEdit>,
}

/// The byte at which a completion goes. A cursor in a comment means after it. In Vim the cursor
/// stands on a line's last character, and not behind it.
fn place_for_code(text: &str, cursor: usize, language: Language) -> usize {
    let mut comments = Source::new(text, language)
        .lex()
        .filter(|token| token.kind == TokenKind::Comment)
        .map(|comment| comment.start..comment.start + comment.text.trim_end().len());
    if let Some(comment) = comments.find(|comment| comment.contains(&cursor)) {
        return comment.end;
    }
    match text[cursor..].lines().next() {
        Some(";" | "{") => cursor + 1,
        Some(":") if language == Language::Python => cursor + 1,
        _ => cursor,
    }
}

/// Progress that the editor shows, until this is dropped.
struct Progress<'a> {
    client: &'a Client,
    /// Without a token, the editor is sent nothing.
    token: Option<ProgressToken>,
}

impl<'a> Progress<'a> {
    fn begin(client: &'a Client, token: Option<ProgressToken>) -> Self {
        let progress = Self { client, token };
        progress.send(WorkDoneProgressBegin {
            title: LABEL.to_owned(),
            cancellable: Some(true),
            ..Default::default()
        });
        progress
    }

    fn report(&self, message: &str) {
        self.send(WorkDoneProgressReport {
            message: Some(message.to_owned()),
            cancellable: Some(true),
            percentage: None,
        });
    }

    fn send(&self, value: impl Serialize) {
        if let Some(token) = self.token.clone() {
            self.client
                .notify::<ProgressNotification>(ProgressParams { token, value: json!(value) });
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.send(WorkDoneProgressEnd::default());
    }
}

impl Server<'_> {
    /// Repairs the argument's finding, or completes the document if it names none.
    pub(crate) fn execute(
        &self,
        snapshot: &Snapshot,
        argument: CommandArgument,
        token: Option<ProgressToken>,
        cancel: &Cancel,
    ) -> Result<CommandResult, RequestError> {
        let progress = Progress::begin(&self.client, token);
        let (text, Setup { analyzers, context, .. }) =
            (snapshot.text.clone(), self.setup(snapshot)?);
        let (job, plan) = if let Some(finding) = argument.finding {
            // A flaw that is there already needs no draft to find it.
            (Job::repair(text, finding, context), Plan { strategy: Strategy::Iterate, ..self.plan })
        } else {
            let end = argument.range.map(|range| range.end.max(range.start));
            let cursor = end.map_or(text.len(), |end| Lines::of(&text).byte(end));
            let cursor = place_for_code(&text, cursor, context.language());
            (Job::at(text, cursor, context), self.plan)
        };
        let model = self.model(ModelRole::Main)?;
        let draft = match plan.strategy {
            Strategy::Preshot => Some(self.model(ModelRole::Draft)?),
            _ => None,
        };
        let guard = Guard {
            checker: Checker {
                analyzers: &analyzers,
                judge: None,
                fixes: self.fixes,
                tests: None,
                cancel,
            },
            model: &*model,
            draft: draft.as_deref(),
            plan,
            on_round: &|round| progress.report(round),
        };
        let completion = guard.complete(job)?.ok_or(RequestError::Cancelled)?;
        if let Stop::Failed(reason) = &completion.stop
            && completion.checked.status == Status::NoCode
        {
            return Err(RequestError::NoReply { reason: reason.clone() });
        }
        self.documents
            .while_current(snapshot, || self.deliver(snapshot, completion, argument.preview))
    }

    fn model(&self, role: ModelRole) -> Result<Arc<dyn Generator>, RequestError> {
        let noun = match role {
            ModelRole::Main => "model",
            ModelRole::Draft => "draft model",
        };
        (self.open_model)(role).map_err(|cause| RequestError::NoModel { noun, cause })
    }

    /// Makes the command's result. Unless it is a preview, the editor is also asked to apply it.
    fn deliver(
        &self,
        snapshot: &Snapshot,
        completion: Completion,
        is_preview: bool,
    ) -> CommandResult {
        let Completion { code, checked, .. } = completion;
        // An edit that would drop the user's code is not one to offer.
        let edit = (checked.status != Status::NoCode && checked.keeps_code)
            .then(|| snapshot.edit_to(&code, self.client.capabilities()));
        let problems = checked.problems.join("; ");
        let (kind, summary) = match (checked.status, checked.findings.len()) {
            _ if edit.is_none() => {
                (MessageType::Warning, format!("The model gave nothing to apply: {problems}."))
            }
            (Status::NoneFound, _) => {
                (MessageType::Info, "It compiles, and the analyzers find nothing.".to_owned())
            }
            (Status::Findings, 1) => (MessageType::Warning, "One finding remains.".to_owned()),
            (Status::Findings, count) => {
                (MessageType::Warning, format!("{count} findings remain."))
            }
            _ => (MessageType::Warning, format!("It could not be analysed: {problems}.")),
        };
        if !is_preview {
            if let Some(edit) = edit.clone() {
                let params = ApplyWorkspaceEditParams {
                    label: Some(LABEL.to_owned()),
                    edit,
                    metadata: None,
                };
                self.client.request::<ApplyWorkspaceEditRequest>(params);
            }
            self.client.show(kind, summary.clone());
        }
        let lines = Lines::of(&code);
        let findings = checked.findings.iter();
        CommandResult {
            status: checked.status,
            summary,
            rounds: checked.rounds,
            problems: checked.problems,
            diagnostics: findings
                .map(|finding| diagnostic(finding, &lines, &snapshot.uri))
                .collect(),
            code,
            version: snapshot.version,
            edit,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_goes_after_the_comment_or_the_statement_that_the_cursor_is_on() {
        for (given, wanted) in
            [("// Gree|t.\r\n", "// Greet.|\r\n"), ("f()|;\r\n", "f();|\r\n"), ("f(|)\n", "f(|)\n")]
        {
            let cursor =
                place_for_code(&given.replace('|', ""), given.find('|').unwrap(), Language::C);
            assert_eq!(Some(cursor), wanted.find('|'), "{given}");
        }
    }
}
