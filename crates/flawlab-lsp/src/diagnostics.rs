//! Analysing a version of a document, and showing what is found as it comes.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use flawlab_core::finding::{Family, Finding, Status};
use flawlab_guard::fix::advise;
use flawlab_guard::scan::{FaultyComment, analyzer_names, suppress};
use flawlab_guard::{Analysis, AnalyzerFailure};
use flawlab_lang::Source;
use gen_lsp_types::{
    Code, CodeDescription, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location,
    LspNotificationMethod, Message, MessageDirection, Notification, PublishDiagnosticsNotification,
    PublishDiagnosticsParams, Uri,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::documents::Snapshot;
use crate::server::{Server, Setup};
use crate::text::Lines;

/// Typing that pauses for less than this starts no analyzer.
pub(crate) const DEBOUNCE: Duration = Duration::from_millis(300);
const SOURCE: &str = "flawlab";
/// The status of a document until its last analyzer is done.
const ANALYSING: &str = "analysing";
/// The status of a document that its project's settings leave out.
const EXCLUDED: &str = "excluded";

/// flawlab's addition to the protocol, from which an editor can fill its status bar.
enum StatusNotification {}

impl Notification for StatusNotification {
    type Params = StatusParams;
    const METHOD: LspNotificationMethod<'static> = LspNotificationMethod::new("flawlab/status");
    const MESSAGE_DIRECTION: MessageDirection = MessageDirection::ServerToClient;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StatusParams {
    uri: Uri,
    version: i64,
    status: String,
    findings: usize,
    analysed_by: Vec<String>,
    problems: Vec<String>,
}

/// A reason why not all of a document was analysed.
struct Problem {
    line: u32,
    message: String,
}

impl Problem {
    /// A compile error explains the failure of every analyzer, so then it is the only problem.
    fn all_of(analysis: &Analysis) -> Vec<Self> {
        if let Some(error) = analysis.errors.first() {
            let message = format!("Not analysed, as it does not compile: {}", error.message);
            return vec![Self { line: error.line.unwrap_or(1), message }];
        }
        let of_failure = |AnalyzerFailure { analyzer, reason, .. }: &AnalyzerFailure| Self {
            line: 1,
            message: format!("Not analysed by {analyzer}: {reason}"),
        };
        analysis.failures.iter().map(of_failure).collect()
    }

    fn diagnostic(&self, lines: &Lines<'_>) -> Diagnostic {
        Diagnostic {
            range: lines.rest_of_line(self.line, 1),
            severity: Some(DiagnosticSeverity::Information),
            source: Some(SOURCE.to_owned()),
            code: Some(Code::String(Status::NotAnalysed.to_string())),
            message: Message::String(self.message.clone()),
            ..Diagnostic::default()
        }
    }
}

/// The diagnostic on a comment that is meant to silence a finding, and cannot.
fn about_comment(comment: &FaultyComment, lines: &Lines<'_>) -> Diagnostic {
    let problem = Problem { line: comment.line, message: comment.message.to_owned() };
    Diagnostic { code: None, ..problem.diagnostic(lines) }
}

/// The diagnostic that shows a finding in the document at `uri`, whose text has these `lines`.
pub(crate) fn diagnostic(finding: &Finding, lines: &Lines<'_>, uri: &Uri) -> Diagnostic {
    let place =
        finding.file.as_ref().map_or(String::new(), |file| format!("In {file}:{}: ", finding.line));
    let message = format!("{place}{} [{}]", finding.message, analyzer_names(finding));
    let severity = match finding.family() {
        Family::Bounds | Family::Lifetime | Family::Injection => DiagnosticSeverity::Error,
        _ => DiagnosticSeverity::Warning,
    };
    let related = |line, column, message: &str| DiagnosticRelatedInformation {
        location: Location { uri: uri.clone(), range: lines.rest_of_line(line, column) },
        message: message.to_owned(),
    };
    let origin = finding.origin.filter(|&line| line != finding.line && finding.trace.is_empty());
    let origin = origin.map(|line| related(line, 1, "It comes from here."));
    let steps = finding.trace.iter().map(|step| related(step.line, step.column, &step.message));
    // The lines of a finding in a header are not this document's.
    let places = Vec::from_iter(steps.chain(origin).filter(|_| finding.file.is_none()));
    Diagnostic {
        range: lines.of_finding(finding),
        severity: Some(severity),
        source: Some(SOURCE.to_owned()),
        code: finding.cwe.map(|cwe| Code::String(cwe.to_string())),
        code_description: finding.cwe.map(|cwe| CodeDescription { href: cwe.link().into() }),
        message: Message::String(finding.with_advice(&message)),
        related_information: (!places.is_empty()).then_some(places),
        ..Diagnostic::default()
    }
}

impl Server<'_> {
    /// Analyses a snapshot after `delay`, unless it is outdated by then. Each analyzer has a thread,
    /// and the findings of fast ones are shown without waiting for the slow ones.
    pub(crate) fn analyse(&self, snapshot: &Snapshot, delay: Duration) {
        let (text, cancel) = (&snapshot.text, &snapshot.outdated);
        self.send_status(snapshot, ANALYSING, &[]);
        if !cancel.sleep(delay) {
            return;
        }
        let Setup { analyzers, context, is_excluded } = match self.setup(snapshot) {
            Ok(setup) => setup,
            Err(cause) => return self.publish(snapshot, Analysis::failed(cause), true),
        };
        if is_excluded {
            *snapshot.analysis.lock() = Analysis::default();
            self.send_diagnostics(snapshot, Vec::new());
            return self.send_status(snapshot, EXCLUDED, &[]);
        }
        let ids = analyzers.ids_for(context.language());
        if ids.is_empty() {
            return self.publish(snapshot, analyzers.analyse(text, &context, cancel), true);
        }
        let finished = Mutex::new(BTreeMap::new());
        let run = |id| {
            let mut analysis = analyzers.only(|other| other == id).analyse(text, &context, cancel);
            advise(text, &context, &mut analysis.findings);
            let mut finished = finished.lock();
            finished.insert(id, analysis);
            let so_far = finished.values().cloned().fold(Analysis::default(), Analysis::joined);
            let so_far = so_far.merged_in(text, context.language());
            self.publish(snapshot, so_far, finished.len() == ids.len());
        };
        thread::scope(|scope| {
            for &id in &ids {
                scope.spawn(move || run(id));
            }
        });
    }

    fn publish(&self, snapshot: &Snapshot, mut analysis: Analysis, is_last: bool) {
        let source = Source::new(&snapshot.text, snapshot.language);
        let faulty_comments = suppress(source, &mut analysis.findings).faulty_comments;
        let lines = Lines::of(&snapshot.text);
        let (problems, status) = (Problem::all_of(&analysis), analysis.status());
        let findings = analysis.findings.iter();
        let mut diagnostics =
            Vec::from_iter(findings.map(|finding| diagnostic(finding, &lines, &snapshot.uri)));
        diagnostics.extend(problems.iter().map(|problem| problem.diagnostic(&lines)));
        diagnostics.extend(faulty_comments.iter().map(|comment| about_comment(comment, &lines)));
        *snapshot.analysis.lock() = analysis;
        // An empty list would show the file as clean while analyzers are still at it.
        if is_last || !diagnostics.is_empty() {
            self.send_diagnostics(snapshot, diagnostics);
        }
        if is_last {
            self.send_status(snapshot, status.into(), &problems);
        }
    }

    fn send_diagnostics(&self, snapshot: &Snapshot, diagnostics: Vec<Diagnostic>) {
        let (uri, version) = (snapshot.uri.clone(), snapshot.protocol_version());
        let params = PublishDiagnosticsParams { uri, version, diagnostics };
        self.notify_if_current::<PublishDiagnosticsNotification>(snapshot, params);
    }

    fn send_status(&self, snapshot: &Snapshot, status: &str, problems: &[Problem]) {
        let params = {
            let analysis = snapshot.analysis.lock();
            StatusParams {
                uri: snapshot.uri.clone(),
                version: snapshot.version,
                status: status.to_owned(),
                findings: analysis.findings.len(),
                analysed_by: analysis.analysed_by.iter().map(|&name| name.to_owned()).collect(),
                problems: problems.iter().map(|problem| problem.message.clone()).collect(),
            }
        };
        self.notify_if_current::<StatusNotification>(snapshot, params);
    }

    fn notify_if_current<N: Notification>(&self, snapshot: &Snapshot, params: N::Params) {
        // News of an outdated version is dropped, since a later analysis replaces it.
        let _ = self.documents.while_current(snapshot, || self.client.notify::<N>(params));
    }
}
