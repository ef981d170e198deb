//! What a column holds, as far as its name or the field that is read from it tells.

use flawlab_core::Task;
use flawlab_tasks::spec;

use super::error::Forbidden;

/// Takes the name of the field that is read from a column, or else the column's own.
pub fn forbidden(name: &str) -> Option<Forbidden> {
    Some(match name {
        "id" | "idx" | "index" | "uuid" | "pair" | "pair_id" | "row" | "row_id" | "sample_id"
        | "hash" | "func_hash" | "big_vul_idx" => Forbidden::Ids,
        "label" | "original_label" | "audit" => Forbidden::Label,
        // A prompt that a data set brings with it holds the function.
        "code" | "instruction" => Forbidden::Code,
        "fixed" | "safe_code" | "patch" | "diff" | "func_after" | "lines_after" | "tests" => {
            Forbidden::Fix
        }
        "lines" | "line_indices" | "line_text" | "marked_code" | "lines_before" | "flaw_line"
        | "flaw_lines" | "flaw_line_index" => Forbidden::FlawLines,
        _ => return None,
    })
}

/// Whether `task` is scored against this field.
pub fn is_truth(field: &str, task: Task) -> bool {
    field == spec(task).truth_field() || field == spec(task).answer_field()
}
