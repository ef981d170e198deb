//! Infer, by its documented flags and `report.json`. It has been run only as a stand-in.

use flawlab_core::finding::{Cwe, Finding};
use serde_json::Value;

use super::run::{CANARY, Job, Said, Trouble, list, number, text};
use super::tool::Installed;

/// Infer names no CWE. These are ours, by a part of the kind of bug; the first that fits counts.
const CWES: [(&str, u32); 12] = [
    ("BUFFER_OVERRUN", 119),
    ("INTEGER_OVERFLOW", 190),
    ("_BIG", 789),
    ("INFERBO_ALLOC", 131),
    ("NULLPTR_DEREFERENCE", 476),
    ("NULL_DEREFERENCE", 476),
    ("USE_AFTER", 416),
    ("VECTOR_INVALIDATION", 416),
    ("MEMORY_LEAK", 401),
    ("RESOURCE_LEAK", 772),
    ("UNINITIALIZED_VALUE", 457),
    ("STACK_VARIABLE_ADDRESS_ESCAPE", 562),
];

/// The category of needless work, as the report spells it and as Infer's source does, without spaces.
const PERFORMANCE: &str = "perfregression";
/// Parts of the kinds of bug that are no flaws. Reports of older versions name no category.
const NO_FLAWS: [&str; 9] = [
    "DEAD_STORE",
    "UNNECESSARY_COPY",
    "CONST_REFABLE",
    "READONLY_SHARED_PTR_PARAM",
    "CONFIG_IMPACT",
    "EXPENSIVE",
    "EXECUTION_TIME",
    "INVARIANT_CALL",
    "CHECKERS_ALLOCATES_MEMORY",
];

pub(super) fn analyse(infer: &Installed, job: &Job<'_>) -> Result<Said, Trouble> {
    // Without --fail-on-issue, since a crash has the same exit status as a finding under it.
    let own = ["run", "-o", "out", "--pulse", "--bufferoverrun", "--", "clang"].map(str::to_owned);
    let folder = job.folder(CANARY)?;
    let compiling = job.compiler_arguments(&["-c", "-o", "unit.o"]);
    let ran = folder.run(&infer.program, own.into_iter().chain(compiling))?;
    ran.compiled(job)?;
    let report = folder.json("out/report.json").filter(Value::is_array);
    let report = report.ok_or_else(|| ran.failure("it wrote no report"))?;
    // It also says "No issues found" when it has captured nothing.
    Ok(job.past_canary(list(&report).iter().filter_map(finding).collect()))
}

fn finding(bug: &Value) -> Option<Finding> {
    let rule = text(&bug["bug_type"]);
    let category = text(&bug["category"]).replace([' ', '_'], "").to_lowercase();
    let is_flaw = category != PERFORMANCE && !NO_FLAWS.iter().any(|part| rule.contains(part));
    let counts = is_flaw && matches!(text(&bug["severity"]), "ERROR" | "WARNING");
    counts.then(|| Finding {
        file: bug["file"].as_str().map(str::to_owned),
        line: number(&bug["line"]),
        column: number(&bug["column"]),
        cwe: CWES.iter().find(|(part, _)| rule.contains(part)).map(|&(_, cwe)| Cwe(cwe)),
        message: text(&bug["qualifier"]).to_owned(),
        rule: rule.to_owned(),
        ..Finding::default()
    })
}
