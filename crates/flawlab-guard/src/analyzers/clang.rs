//! `clang --analyze`

use flawlab_core::finding::{Cwe, Finding};

use super::run::{Job, Said, Trouble};
use super::sarif;
use super::tool::Installed;

/// Checkers of bounds and of files, which are off by default, under their stable and their earlier
/// experimental names. A name that a version lacks is an error, and Apple numbers its versions otherwise.
const WANTED: [[&str; 2]; 2] =
    [["security.ArrayBound", "alpha.security.ArrayBoundV2"], ["unix.Stream", "alpha.unix.Stream"]];

/// clang names no CWE. These are ours: by a part of the checker's name and one of the message, of
/// which the first that fit count.
const CWES: [(&str, &str, u32); 27] = [
    ("", "Potential leak", 401),
    ("", "Potential memory leak", 401),
    ("", "never closed", 775),
    ("Stream", "already closed", 910),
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
    ("", "null dereference", 476),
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

fn checkers(clang: &Installed) -> String {
    let listing = ["-analyzer-checker-help", "-analyzer-checker-help-alpha"]
        .map(|flag| clang.ask(&["-cc1", flag]))
        .concat();
    let is_known = |name: &&str| listing.split_whitespace().any(|own| own == *name);
    let found = WANTED.into_iter().filter_map(|names| names.into_iter().find(is_known));
    Vec::from_iter(["core"].into_iter().chain(found)).join(",")
}

pub(super) fn analyse(clang: &Installed, job: &Job<'_>) -> Result<Said, Trouble> {
    let folder = job.folder("")?;
    let checkers = format!("-analyzer-checker={}", clang.checkers.get_or_init(|| checkers(clang)));
    let flags = [
        ["--analyze", "-fno-caret-diagnostics"],
        ["--analyzer-output", "sarif"],
        ["-o", "log.sarif"],
        ["-Xanalyzer", &checkers],
        // A value that is never read harms nobody.
        ["-Xanalyzer", "-analyzer-disable-checker=deadcode"],
    ];
    let ran = folder.run(&clang.program, job.compiler_arguments(flags.as_flattened()))?;
    ran.compiled(job)?;
    let log = std::fs::read(folder.path("log.sarif"))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let results = log
        .and_then(|log| sarif::results(&log, job))
        .ok_or_else(|| ran.failure("it wrote no report"))?;
    let mut findings = Vec::from_iter(results.into_iter().map(|(own, _)| with_cwe(own)));
    // The rest of that checker is about reading on after the end of a file, which is harmless.
    findings.retain(|own| own.cwe.is_some() || !own.rule.ends_with("unix.Stream"));
    Ok(Said { findings, trouble: None })
}
