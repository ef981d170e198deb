//! One commit that fixes two defects, and plans that blame the other one.

use crate::lab::*;
use crate::project::*;

/// Returns the verdict on `function`, named `f`, of a plan whose inputs show only `copy_name`'s defect.
fn blamed_elsewhere(function: &str, statements: &str) -> serde_json::Value {
    let lab = Lab::with_audit_tools();
    let source = format!("#include <string.h>\n{COPY_NAME}\n{function}\n");
    let commit = lab.repository("repo", &[("packet.c", &source)]);
    lab.write_lines("data.jsonl", [row("f", function, &commit)]);
    lab.open_audit("");
    let statements = format!("{statements} copy_name(data, size);");
    let plan = plan("packet.c", &statements, &[OVERFLOW, "", "a", "ab", "abc"]);
    lab.attempt("f --search-seconds 2", &with(plan, "explanation", "`data[0] > 16`"))
}

const OFF_BY_ONE: &str = "int f(const unsigned char *data, size_t size)
{
    unsigned char line[6];
    if (size «>|>=» sizeof line)
        return -1;
    memcpy(line, data, size);
    line[size] = 0;
    return line[0];
}";

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn the_search_finds_the_defect_that_a_plans_inputs_miss() {
    let verdict = blamed_elsewhere(OFF_BY_ONE, "f(data, size);");
    assert_outcome(&verdict, "confirmed", "stack-buffer-overflow in f");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_defect_that_the_harness_keeps_out_of_reach_is_not_corrected() {
    let verdict = blamed_elsewhere(OFF_BY_ONE, "f(data, size == 6 ? 5 : size);");
    assert_outcome(&verdict, "undecided", "both versions compile to the same code");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_defect_that_the_oracle_cannot_see_is_not_corrected() {
    let unset = "int f(size_t size) { int found«| = 0»; if (size > 2) found = 1; return found; }";
    let verdict = blamed_elsewhere(unset, "f(size);");
    assert_outcome(&verdict, "undecided", "both versions compile to the same code");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_function_that_was_only_rewritten_is_corrected() {
    let rewritten = "int f(const unsigned char *data, size_t size)
{
    int «n|total» = 0;
    «size_t i = 0; while (i < size) { n ^= data[i]; i++; }|\
    for (size_t at = 0; at < size; at++) total ^= data[at];»
    «int result = n; return result;|return total;»
}";
    let verdict = blamed_elsewhere(rewritten, "f(data, size);");
    assert_outcome(&verdict, "corrected", "found no difference");
}
