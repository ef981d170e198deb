//! `clang --analyze`

use flawlab_core::finding::{Cwe, Finding};

use super::run::{Job, Said, Trouble};
use super::sarif;
use super::tool::Installed;

/// The version in which the checker of bounds left the experimental ones.
const FIRST_WITH_STABLE_BOUNDS: u32 = 21;

/// clang names no CWE. These are ours: by a part of the checker's name and one of the message, of
/// which the first that fit count.
const CWES: [(&str, &str, u32); 25] = [
    ("", "Potential leak", 401),
    ("", "Potential memory leak", 401),
    ("", "never closed", 775),
    ("", "after it is freed", 416),
    ("", "after it is released", 416),
    ("", "released memory", 415),
    ("", "should be deallocated by", 762),
    ("", "is offset by", 761),
    ("", "not memory allocated", 590),
    ("", "garbage", 457),
    ("", "ninitialized", 457),
    ("uninitialized", "", 457),
    ("Null", "", 476),
    ("", "null pointer", 476),
    ("", "might be NULL", 476),
    ("DivideZero", "", 369),
    ("StackAddressEscape", "", 562),
    ("ArrayBound", "", 119),
    ("insecureAPI.gets", "", 242),
    ("insecureAPI.mk", "", 377),
    ("insecureAPI", "", 676),
    ("MallocSizeof", "", 131),
    ("VLASize", "", 129),
    ("", "shift", 1335),
    ("InnerPointer", "", 416),
];

fn with_cwe(finding: Finding) -> Finding {
    let fits = |(checker, words, _): &&(&str, &str, u32)| {
        finding.rule.contains(checker) && finding.message.contains(words)
    };
    Finding { cwe: CWES.iter().find(fits).map(|&(.., cwe)| Cwe(cwe)), ..finding }
}

pub(super) fn analyse(clang: &Installed, job: &Job<'_>) -> Result<Said, Trouble> {
    let is_stable = clang.major_version() >= FIRST_WITH_STABLE_BOUNDS;
    let bounds = if is_stable { "security.ArrayBound" } else { "alpha.security.ArrayBoundV2" };
    let bounds = format!("-analyzer-checker={bounds}");
    let flags = [
        ["--analyze", "-fno-caret-diagnostics"],
        ["--analyzer-output", "sarif"],
        ["-o", "log.sarif"],
        ["-Xanalyzer", &bounds],
        // A value that is never read harms nobody.
        ["-Xanalyzer", "-analyzer-disable-checker=deadcode"],
    ];
    let folder = job.folder("")?;
    let ran = folder.run(&clang.program, job.compiler_arguments(flags.as_flattened()))?;
    ran.compiled(job)?;
    let log = std::fs::read(folder.path("log.sarif"))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let results = log
        .and_then(|log| sarif::results(&log, job))
        .ok_or_else(|| ran.failure("it wrote no report"))?;
    Ok(Said {
        findings: results.into_iter().map(|(own, _)| with_cwe(own)).collect(),
        trouble: None,
    })
}
