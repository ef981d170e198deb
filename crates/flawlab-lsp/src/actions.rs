//! What is offered at a place: quick fixes, repair with the model, and completion.

use flawlab_core::Cancel;
use flawlab_core::finding::Finding;
use flawlab_guard::Analysis;
use flawlab_guard::fix::{Fixer, suggestions};
use gen_lsp_types::{CodeAction, CodeActionKind, CodeActionTriggerKind, Command, Range};
use serde_json::json;

use crate::commands::{COMPLETE, REPAIR};
use crate::diagnostics::diagnostic;
use crate::documents::{QuickFix, Snapshot};
use crate::error::RequestError;
use crate::params::{ActionContext, CommandArgument};
use crate::server::{Server, Setup};
use crate::text::Lines;

/// The kinds of all the actions that the server offers.
pub(crate) const KINDS: [CodeActionKind; 2] =
    [CodeActionKind::QuickFix, CodeActionKind::RefactorRewrite];

impl Server<'_> {
    /// The actions for the lines of `range`.
    pub(crate) fn actions(
        &self,
        snapshot: &Snapshot,
        range: Range,
        context: &ActionContext,
        cancel: &Cancel,
    ) -> Result<Vec<CodeAction>, RequestError> {
        let is_wanted = |kind: CodeActionKind| {
            let includes_it = |wanted: &CodeActionKind| kind.as_str().starts_with(wanted.as_str());
            context.only.as_ref().is_none_or(|only| only.iter().any(includes_it))
        };
        let mut actions = Vec::new();
        if is_wanted(CodeActionKind::QuickFix) {
            actions = self.repair_actions(snapshot, range, cancel);
        }
        // An editor also asks by itself at every move of the cursor, and would show a lamp on each line.
        let is_automatic = context.trigger_kind == Some(CodeActionTriggerKind::Automatic)
            && range.start == range.end;
        if is_wanted(CodeActionKind::RefactorRewrite) && !is_automatic {
            let argument = CommandArgument { range: Some(range), ..argument_for(snapshot) };
            actions.push(CodeAction {
                kind: Some(CodeActionKind::RefactorRewrite),
                ..command_action("Complete securely".to_owned(), COMPLETE, argument)
            });
        }
        self.documents.while_current(snapshot, || actions)
    }

    /// For each finding on the lines of `range`, its quick fix and the offer to ask the model.
    fn repair_actions(
        &self,
        snapshot: &Snapshot,
        range: Range,
        cancel: &Cancel,
    ) -> Vec<CodeAction> {
        let lines = Lines::of(&snapshot.text);
        let findings = snapshot.analysis.lock().findings.clone();
        let is_here = |finding: &Finding| {
            finding.file.is_none()
                && (range.start.line..=range.end.line).contains(&(finding.line - 1))
        };
        let (mut actions, mut full_analysis) = (Vec::new(), None);
        for finding in findings.into_iter().filter(is_here) {
            let diagnostics = Some(vec![diagnostic(&finding, &lines, &snapshot.uri)]);
            if let Some(fix) = self.quick_fix(snapshot, &finding, &mut full_analysis, cancel) {
                actions.push(CodeAction {
                    title: fix.title,
                    kind: Some(CodeActionKind::QuickFix),
                    diagnostics: diagnostics.clone(),
                    is_preferred: Some(true),
                    edit: Some(snapshot.edit_to(&fix.text, self.client.capabilities())),
                    ..CodeAction::default()
                });
            }
            let title = format!(
                "Repair {} with the model",
                finding.cwe.map_or("this".into(), String::from)
            );
            let argument = CommandArgument { finding: Some(finding), ..argument_for(snapshot) };
            actions.push(CodeAction {
                kind: Some(CodeActionKind::QuickFix),
                diagnostics,
                ..command_action(title, REPAIR, argument)
            });
        }
        actions
    }

    /// The quick fix for a finding, if the analyzers accept one. `full_analysis` keeps that of the
    /// snapshot from one call to the next.
    fn quick_fix(
        &self,
        snapshot: &Snapshot,
        finding: &Finding,
        full_analysis: &mut Option<Analysis>,
        cancel: &Cancel,
    ) -> Option<QuickFix> {
        let key = format!("{}:{}:{}", finding.line, finding.column, finding.message);
        if let Some(known) = snapshot.fixes.lock().get(&key) {
            return known.clone();
        }
        let (text, Setup { analyzers, context, .. }) = (&snapshot.text, self.setup(snapshot).ok()?);
        if suggestions(text, &context, finding).is_empty() {
            return None;
        }
        // What is on show may lack the slow analyzers' findings, which would then count as new.
        let before = full_analysis.get_or_insert_with(|| analyzers.check(text, &context, cancel));
        let is_alike =
            |other: &Finding| other.line == finding.line && other.family() == finding.family();
        let is_same = |other: &Finding| is_alike(other) && other.message == finding.message;
        let findings = || before.findings.iter();
        let target = findings().position(is_same).or_else(|| findings().position(is_alike))?;
        let fixer = Fixer { analyzers: &analyzers, context: &context, cancel, accepts: &|_| true };
        let fix = fixer.fix_one(text, before, target).and_then(|fixed| {
            Some(QuickFix { title: fixed.fixes.into_iter().next()?.title, text: fixed.text })
        });
        if !cancel.is_cancelled() {
            snapshot.fixes.lock().insert(key, fix.clone());
        }
        fix
    }
}

fn argument_for(snapshot: &Snapshot) -> CommandArgument {
    CommandArgument {
        text_document: snapshot.document(),
        range: None,
        finding: None,
        preview: false,
    }
}

/// An action that makes the editor send one of the server's commands.
fn command_action(title: String, command: &str, argument: CommandArgument) -> CodeAction {
    let command = Command {
        title: title.clone(),
        command: command.to_owned(),
        arguments: Some(vec![json!(argument)]),
        tooltip: None,
    };
    CodeAction { title, command: Some(command), ..CodeAction::default() }
}
