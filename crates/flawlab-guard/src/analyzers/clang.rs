//! `clang --analyze`

use std::thread;

use flawlab_core::finding::{Cwe, Finding};

use super::run::{Folder, Job, Said, Trouble};
use super::tool::Installed;
use super::{sarif, taint};

/// Checkers that are off by default, under their stable and their earlier experimental names. A
/// name that a version lacks is an error, and Apple numbers its versions otherwise.
const ARRAY_BOUNDS: [&str; 2] = ["security.ArrayBound", "alpha.security.ArrayBoundV2"];
const WANTED: [[&str; 2]; 3] = [
    ARRAY_BOUNDS,
    ["unix.Stream", "alpha.unix.Stream"],
    ["unix.cstring.OutOfBounds", "alpha.unix.cstring.OutOfBounds"],
];
/// Checkers that are on by default and find no flaws. A value that is never read harms nobody. The
/// others came with later versions, and would fail programs that earlier ones pass.
const UNWANTED: [&str; 4] =
    ["deadcode.DeadStores", "unix.Errno", "unix.BlockInCriticalSection", "unix.Chroot"];
/// The checker of taint, and the one that takes its rules.
const TAINT: [[&str; 2]; 2] = [
    ["optin.taint.GenericTaint", "optin.taint.TaintPropagation"],
    ["alpha.security.taint.TaintPropagation"; 2],
];

/// clang names no CWE. These are ours: by a part of the checker's name and one of the message, of
/// which the first that fit count.
const CWES: [(&str, &str, u32); 28] = [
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
    ("cstring.OutOfBounds", "", 119),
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

/// What one version of clang has of the checkers that are wanted.
pub(super) struct Checkers {
    wanted: Vec<&'static str>,
    unwanted: Vec<&'static str>,
    pub array_bounds: Option<&'static str>,
    pub taint: Option<[&'static str; 2]>,
}

impl Checkers {
    fn of(clang: &Installed) -> Self {
        let listing =
            clang.ask(&["-cc1", "-analyzer-checker-help", "-analyzer-checker-help-alpha"]);
        let is_known = |name: &&str| listing.split_whitespace().any(|word| word == *name);
        let known = |names: [&'static str; 2]| names.into_iter().find(is_known);
        Self {
            wanted: ["core"].into_iter().chain(WANTED.into_iter().filter_map(known)).collect(),
            unwanted: UNWANTED.into_iter().filter(is_known).collect(),
            array_bounds: known(ARRAY_BOUNDS),
            taint: TAINT.into_iter().find(|[checker, _]| is_known(checker)),
        }
    }
}

pub(super) fn analyse(clang: &Installed, job: &Job<'_>) -> Result<Said, Trouble> {
    let checkers = clang.checkers.get_or_init(|| Checkers::of(clang));
    let (flaws, tainted) = thread::scope(|scope| {
        let tainted = scope.spawn(|| taint::analyse(clang, checkers, job));
        (flaws(clang, checkers, job), tainted.join())
    });
    let mut said = Said { findings: flaws?, trouble: None };
    match tainted.unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
        Ok(findings) => said.findings.extend(findings),
        Err(trouble) => said.trouble = Some(trouble.or_lack_of_space()),
    }
    Ok(said)
}

/// The findings of every checker but that of taint.
fn flaws(clang: &Installed, checkers: &Checkers, job: &Job<'_>) -> Result<Vec<Finding>, Trouble> {
    let options = [
        format!("-analyzer-checker={}", checkers.wanted.join(",")),
        format!("-analyzer-disable-checker={}", checkers.unwanted.join(",")),
    ];
    let reports = reports(clang, job, &job.folder("")?, &[], &options)?;
    let mut findings = Vec::from_iter(reports.into_iter().map(with_cwe));
    // The rest of that checker is about reading on after the end of a file, which is harmless.
    findings.retain(|own| own.cwe.is_some() || !own.rule.ends_with("unix.Stream"));
    // A call on a descriptor that was never opened merely fails.
    findings.retain(|finding| !finding.message.contains("is -1 but should be"));
    Ok(findings)
}

/// One run of the analyzer, with `flags` for the compiler and `options` for the analyzer itself.
pub(super) fn reports(
    clang: &Installed,
    job: &Job<'_>,
    folder: &Folder<'_>,
    flags: &[&str],
    options: &[String],
) -> Result<Vec<Finding>, Trouble> {
    let fixed =
        ["--analyze", "-fno-caret-diagnostics", "--analyzer-output", "sarif", "-o", "log.sarif"];
    let options = options.iter().flat_map(|option| ["-Xanalyzer", option]);
    let all = Vec::from_iter(fixed.into_iter().chain(flags.iter().copied()).chain(options));
    let ran = folder.run(&clang.program, job.compiler_arguments(&all))?;
    ran.compiled(job)?;
    let results = folder.json("log.sarif").and_then(|log| sarif::results(&log, job));
    let results = results.ok_or_else(|| ran.failure("it wrote no report"))?;
    Ok(results.into_iter().map(|(report, _)| report).collect())
}
