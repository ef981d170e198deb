//! The two commands that ask a model.

use flawlab_core::Cancel;
use flawlab_core::finding::{Finding, Status};
use flawlab_core::generator::Stop;
use flawlab_guard::complete::{Checker, Completion, Guard, Job, Plan, Strategy};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Role;
use crate::client::{Client, Refusal, Tone};
use crate::diagnostics::of_finding;
use crate::documents::Snapshot;
use crate::server::Server;
use crate::text::{Lines, Range};

pub(crate) const COMPLETE: &str = "flawlab.complete";
pub(crate) const REPAIR: &str = "flawlab.repair";

/// The one argument of both.
#[derive(Deserialize)]
pub(crate) struct Order {
    /// The completion goes at its end.
    range: Option<Range>,
    /// What is to be repaired, as a code action gave it.
    finding: Option<Finding>,
    /// The editor shows the result and applies it itself.
    #[serde(default)]
    preview: bool,
}

/// A cursor in a comment means after it. In Vim it stands on a line's last character, not behind it.
fn place_for_code(text: &str, cursor: usize) -> usize {
    let span = |own: &str| {
        let start = own.as_ptr().addr() - text.as_ptr().addr();
        start..start + own.trim_end().len()
    };
    let comment = flawlab_code::comments(text).map(span).find(|own| own.contains(&cursor));
    let rest_of_line = text[cursor..].lines().next().unwrap_or_default();
    comment.map_or(cursor + usize::from([";", "{"].contains(&rest_of_line)), |own| own.end)
}

/// Progress that the editor shows, until this is dropped.
struct Progress<'a> {
    client: &'a Client,
    token: Option<&'a Value>,
}

impl Progress<'_> {
    fn send(&self, value: Value) {
        if let Some(token) = self.token {
            self.client.notify("$/progress", json!({"token": token, "value": value}));
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.send(json!({"kind": "end"}));
    }
}

impl Server<'_> {
    pub(crate) fn execute(
        &self,
        snapshot: &Snapshot,
        order: Order,
        token: Option<&Value>,
        cancel: &Cancel,
    ) -> Result<Value, Refusal> {
        let progress = Progress { client: &self.client, token };
        progress.send(json!({"kind": "begin", "title": "flawlab", "cancellable": true}));
        let (text, context) = (
            snapshot.text.clone(),
            self.documents.context(snapshot, &self.flags).map_err(Refusal::failed)?,
        );
        let (job, plan) = match (order.finding, order.range) {
            // A flaw that is there already needs no draft to find it.
            (Some(finding), _) => (
                Job::repair(text, finding, context),
                Plan { strategy: Strategy::Iterate, ..self.plan },
            ),
            (None, range) => {
                let cursor =
                    range.map_or(text.len(), |own| Lines::of(&text).byte(own.end.max(own.start)));
                let cursor = place_for_code(&text, cursor);
                (Job::at(text, cursor, context), self.plan)
            }
        };
        let open = |role, noun| {
            (self.open)(role)
                .map_err(|cause| Refusal::failed(format!("There is no {noun} to ask. {cause}")))
        };
        let model = open(Role::Model, "model")?;
        let draft = (plan.strategy == Strategy::Preshot)
            .then(|| open(Role::Draft, "draft model"))
            .transpose()?;
        let guard = Guard {
            checker: Checker { analyzers: &self.analyzers, judge: None, fixes: self.fixes, cancel },
            model: &*model,
            draft: draft.as_deref(),
            plan,
            tell: &|round| {
                progress.send(json!({"kind": "report", "message": round, "cancellable": true}))
            },
        };
        let completion = guard
            .complete(job)
            .map_err(Refusal::failed)?
            .ok_or_else(|| Refusal::failed("It was cancelled."))?;
        if let (Stop::Failed(cause), Status::NoCode) = (&completion.stop, completion.checked.status)
        {
            return Err(Refusal::failed(cause));
        }
        self.documents
            .while_current(snapshot, || self.deliver(snapshot, &completion, order.preview))
    }

    fn deliver(
        &self,
        snapshot: &Snapshot,
        Completion { code, checked, .. }: &Completion,
        is_preview: bool,
    ) -> Value {
        // An edit that would drop the user's code is not one to offer.
        let edit = (checked.status != Status::NoCode && checked.keeps_code)
            .then(|| snapshot.edit_to(code, &self.client));
        let problems = checked.problems.join("; ");
        let (tone, summary) = match (checked.status, checked.findings.len()) {
            _ if edit.is_none() => {
                (Tone::Warning, format!("The model gave nothing to apply: {problems}."))
            }
            (Status::NoneFound, _) => {
                (Tone::Information, "It compiles, and the analyzers find nothing.".to_owned())
            }
            (Status::Findings, 1) => (Tone::Warning, "One finding remains.".to_owned()),
            (Status::Findings, count) => (Tone::Warning, format!("{count} findings remain.")),
            _ => (Tone::Warning, format!("It could not be analysed: {problems}.")),
        };
        if !is_preview {
            edit.iter().for_each(|edit| {
                self.client
                    .request("workspace/applyEdit", json!({"label": "flawlab", "edit": edit}))
            });
            self.client.show(tone, &summary);
        }
        let lines = Lines::of(code);
        json!({
            "status": checked.status, "summary": summary, "rounds": checked.rounds, "problems": checked.problems,
            "code": code, "version": snapshot.version, "edit": edit,
            "diagnostics": Vec::from_iter(checked.findings.iter().map(|own| of_finding(own, &lines, &snapshot.uri))),
        })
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
            let cursor = place_for_code(&given.replace('|', ""), given.find('|').unwrap());
            assert_eq!(Some(cursor), wanted.find('|'), "{given}");
        }
    }
}
