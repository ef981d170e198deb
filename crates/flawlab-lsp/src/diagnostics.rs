//! Analysing a version of a document, and showing what is found as it comes.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use flawlab_core::finding::{Family, Finding, Status};
use flawlab_guard::Analysis;
use flawlab_guard::fix::advise;
use serde_json::{Value, json};

use crate::client::{Tone, lock};
use crate::documents::Snapshot;
use crate::server::Server;
use crate::text::Lines;

/// Typing that pauses for less than this starts no analyzer.
pub(crate) const DEBOUNCE: Duration = Duration::from_millis(300);
const SOURCE: &str = "flawlab";

pub(crate) fn of_finding(finding: &Finding, lines: &Lines<'_>, uri: &str) -> Value {
    let analyzers =
        Vec::from_iter([&finding.analyzer].into_iter().chain(&finding.also).map(|own| &**own))
            .join(", ");
    let place =
        finding.file.as_ref().map_or(String::new(), |file| format!("In {file}:{}: ", finding.line));
    let is_grave = matches!(finding.family(), Family::Bounds | Family::Lifetime);
    let mut diagnostic = json!({
        "range": lines.of_finding(finding),
        "severity": if is_grave { Tone::Error } else { Tone::Warning } as u8,
        "source": SOURCE,
        "message": finding.with_advice(&format!("{place}{} [{analyzers}]", finding.message)),
    });
    if let Some(cwe) = finding.cwe {
        (diagnostic["code"], diagnostic["codeDescription"]) =
            (json!(cwe), json!({"href": cwe.link()}));
    }
    if let Some(origin) =
        finding.origin.filter(|&own| own != finding.line && finding.file.is_none())
    {
        let location = json!({"uri": uri, "range": lines.rest_of_line(origin, 1)});
        diagnostic["relatedInformation"] =
            json!([{"location": location, "message": "It comes from here."}]);
    }
    diagnostic
}

/// Why not all of the file was read, if it was not. A compile error is cause enough for all of them.
fn gaps(analysis: &Analysis) -> Vec<(u32, String)> {
    match analysis.errors.first() {
        Some(error) => vec![(
            error.line.unwrap_or(1),
            format!("Not analysed, as it does not compile: {}", error.message),
        )],
        None => Vec::from_iter(
            analysis
                .failures
                .iter()
                .map(|own| (1, format!("Not analysed by {}: {}", own.analyzer, own.reason))),
        ),
    }
}

impl Server<'_> {
    /// Each analyzer has a thread, and the fast ones are shown without waiting for the slow.
    pub(crate) fn analyse(&self, snapshot: &Snapshot, delay: Duration) {
        let cancel = &snapshot.outdated;
        self.tell_status(snapshot, "analysing", &[]);
        if !cancel.sleep(delay) {
            return;
        }
        let context = match self
            .lack
            .clone()
            .map_or_else(|| self.documents.context(snapshot, &self.flags), Err)
        {
            Ok(context) => context,
            Err(cause) => return self.publish(snapshot, Analysis::failed(SOURCE, cause), true),
        };
        let tools = self.analyzers.tools_for(context.language);
        if tools.is_empty() {
            return self.publish(
                snapshot,
                self.analyzers.analyse(&snapshot.text, &context, cancel),
                true,
            );
        }
        let done = Mutex::new(BTreeMap::new());
        let run = |tool| {
            let mut analysis =
                self.analyzers.only(|own| own == tool).analyse(&snapshot.text, &context, cancel);
            advise(&snapshot.text, &context, &mut analysis.findings);
            let mut done = lock(&done);
            done.insert(tool, analysis);
            self.publish(
                snapshot,
                done.values().cloned().fold(Analysis::default(), Analysis::joined),
                done.len() == tools.len(),
            );
        };
        thread::scope(|scope| tools.iter().for_each(|&tool| _ = scope.spawn(move || run(tool))));
    }

    fn publish(&self, snapshot: &Snapshot, analysis: Analysis, is_last: bool) {
        let (lines, gaps, Snapshot { uri, version, .. }) =
            (Lines::of(&snapshot.text), gaps(&analysis), snapshot);
        let gap = |(line, message): &(u32, String)| json!({"range": lines.rest_of_line(*line, 1), "severity": Tone::Information as u8, "source": SOURCE, "code": Status::NotAnalysed, "message": message});
        let findings = analysis.findings.iter().map(|own| of_finding(own, &lines, uri));
        let (diagnostics, status) =
            (Vec::from_iter(findings.chain(gaps.iter().map(gap))), analysis.status());
        *lock(&snapshot.analysis) = analysis;
        // An empty list would show the file as clean while analyzers are still at it.
        if is_last || !diagnostics.is_empty() {
            let params = json!({"uri": uri, "version": version, "diagnostics": diagnostics});
            let _ = self.documents.while_current(snapshot, || {
                self.client.notify("textDocument/publishDiagnostics", params)
            });
        }
        if is_last {
            self.tell_status(snapshot, status.name(), &gaps);
        }
    }

    fn tell_status(&self, snapshot: &Snapshot, status: &str, gaps: &[(u32, String)]) {
        let (findings, analysed_by) = {
            let analysis = lock(&snapshot.analysis);
            (analysis.findings.len(), analysis.analysed_by.clone())
        };
        let params = json!({
            "uri": snapshot.uri, "version": snapshot.version, "status": status, "findings": findings,
            "analysedBy": analysed_by, "problems": Vec::from_iter(gaps.iter().map(|(_, message)| message)),
        });
        let _ =
            self.documents.while_current(snapshot, || self.client.notify("flawlab/status", params));
    }
}
