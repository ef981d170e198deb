//! Reading the SARIF that clang, and gcc from version 15, write.

use flawlab_core::finding::{Cwe, Finding};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::run::{Job, is_origin, list, number, text};

/// Each result, and whether it is an error. `None` if the log holds no run.
pub(super) fn results(log: &Value, job: &Job<'_>) -> Option<Vec<(Finding, bool)>> {
    let read = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let file = percent_decode_str(text(&place["artifactLocation"]["uri"])).decode_utf8_lossy();
        let (line, column) =
            (number(&place["region"]["startLine"]), number(&place["region"]["startColumn"]));
        // SARIF counts characters.
        let own_line = job
            .text
            .lines()
            .nth(line.saturating_sub(1) as usize)
            .filter(|_| file.ends_with(job.file_name()));
        let bytes =
            own_line.and_then(|own| own.char_indices().nth(column.saturating_sub(1) as usize));
        let steps = list(&result["codeFlows"][0]["threadFlows"][0]["locations"])
            .iter()
            .map(|own| &own["location"]);
        let origin = steps.rev().find(|step| is_origin(text(&step["message"]["text"])));
        let finding = Finding {
            file: Some(file.trim_start_matches("file://").to_owned()),
            line,
            column: bytes.map_or(column, |(at, _)| at as u32 + 1),
            cwe: text(&result["taxa"][0]["id"]).parse().ok().map(Cwe),
            message: text(&result["message"]["text"]).to_owned(),
            rule: text(&result["ruleId"]).to_owned(),
            origin: origin.map(|step| number(&step["physicalLocation"]["region"]["startLine"])),
            ..Finding::default()
        };
        (finding, result["level"] == "error" || result["ruleId"] == "fatal error")
    };
    Some(list(&log["runs"].get(0)?["results"]).iter().map(read).collect())
}
