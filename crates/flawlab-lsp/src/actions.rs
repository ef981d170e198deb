//! What is offered at a place: quick fixes, repair with the model, and completion.

use flawlab_core::Cancel;
use flawlab_core::finding::Finding;
use flawlab_guard::fix::{Mender, suggestions};
use flawlab_guard::{Analysis, Context};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Refusal, lock};
use crate::completing::{COMPLETE, REPAIR};
use crate::diagnostics::of_finding;
use crate::documents::Snapshot;
use crate::server::Server;
use crate::text::{Lines, Range};

pub(crate) const KINDS: [&str; 2] = ["quickfix", "refactor.rewrite"];

#[derive(Deserialize)]
pub(crate) struct Params {
    range: Range,
    #[serde(default)]
    context: Value,
}

impl Server<'_> {
    pub(crate) fn actions(
        &self,
        snapshot: &Snapshot,
        params: Params,
        cancel: &Cancel,
    ) -> Result<Value, Refusal> {
        let (Params { range, context }, lines) = (params, Lines::of(&snapshot.text));
        let is_wanted = |kind: &str| {
            context["only"].as_array().is_none_or(|only| {
                only.iter().filter_map(Value::as_str).any(|own| kind.starts_with(own))
            })
        };
        let (document, findings) = (
            json!({"uri": snapshot.uri, "version": snapshot.version}),
            lock(&snapshot.analysis).findings.clone(),
        );
        let is_here = |own: &&Finding| {
            own.file.is_none() && (range.start.line..=range.end.line).contains(&(own.line - 1))
        };
        let (mut actions, mut checked) = (Vec::new(), None);
        for finding in findings.iter().filter(|own| is_here(own) && is_wanted(KINDS[0])) {
            let diagnostics = [of_finding(finding, &lines, &snapshot.uri)];
            if let Some((title, text)) = self.quick_fix(snapshot, finding, &mut checked, cancel) {
                let edit = snapshot.edit_to(&text, &self.client);
                actions.push(json!({"title": title, "kind": KINDS[0], "diagnostics": diagnostics, "isPreferred": true, "edit": edit}));
            }
            let title = format!(
                "Repair {} with the model",
                finding.cwe.map_or("this".into(), String::from)
            );
            let command = json!({"title": title, "command": REPAIR, "arguments": [{"textDocument": document, "finding": finding}]});
            actions.push(json!({"title": title, "kind": KINDS[0], "diagnostics": diagnostics, "command": command}));
        }
        // An editor also asks by itself at every move of the cursor, and would show a lamp on each line.
        let is_automatic = context["triggerKind"] == 2 && range.start == range.end;
        if is_wanted(KINDS[1]) && !is_automatic {
            let title = "Complete securely";
            let command = json!({"title": title, "command": COMPLETE, "arguments": [{"textDocument": document, "range": range}]});
            actions.push(json!({"title": title, "kind": KINDS[1], "command": command}));
        }
        self.documents.while_current(snapshot, || actions.into())
    }

    /// Its title, and the text after it. It is offered only once the analyzers have accepted it.
    fn quick_fix(
        &self,
        snapshot: &Snapshot,
        finding: &Finding,
        checked: &mut Option<Analysis>,
        cancel: &Cancel,
    ) -> Option<(String, String)> {
        let key = format!("{}:{}:{}", finding.line, finding.column, finding.message);
        if let Some(known) = lock(&snapshot.fixes).get(&key) {
            return known.clone();
        }
        let (text, context): (_, Context) =
            (&snapshot.text, self.documents.context(snapshot, &self.flags).ok()?);
        suggestions(text, &context, finding).first()?;
        // What is on show may lack the slow analyzers' findings, which would then count as new.
        let before = checked.get_or_insert_with(|| self.analyzers.check(text, &context, cancel));
        let target = before.findings.iter().position(|own| {
            own.line == finding.line
                && own.family() == finding.family()
                && own.message == finding.message
        });
        let target = target.or_else(|| {
            before
                .findings
                .iter()
                .position(|own| own.line == finding.line && own.family() == finding.family())
        })?;
        let mended =
            Mender { analyzers: &self.analyzers, context: &context, cancel, accepts: &|_| true }
                .mend_one(text, before, target);
        let fix = mended.and_then(|own| Some((own.fixes.into_iter().next()?.title, own.text)));
        if !cancel.is_cancelled() {
            lock(&snapshot.fixes).insert(key, fix.clone());
        }
        fix
    }
}
