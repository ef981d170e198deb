//! The layouts that flawlab recognises. Adding one means adding an entry here, and no code.

use super::Field::{self, *};

#[derive(Debug)]
pub struct Layout {
    pub name: &'static str,
    /// A file has this layout if it has a column from each of these lists.
    pub signs: &'static [&'static [&'static str]],
    /// Unless it has this column, which shows that it is ours with extra columns.
    pub unless: Option<&'static str>,
    /// Whether its column names are so common that the first rows must show code too.
    pub needs_code: bool,
    /// Columns to try before a field's usual ones.
    pub columns: &'static [(Field, &'static [&'static str])],
    pub labels: Labels,
    pub pairs: Pairs,
    pub cvss_version: Option<u8>,
    /// The rows in the authors' release.
    pub released_rows: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Labels {
    /// From the label column, if there is one.
    Column,
    /// With no label column, every function is vulnerable.
    Vulnerable,
    /// The label column holds the truth of whichever task the file was made for.
    AnyTask,
    /// The code is part of a prompt, and the label is the start of the reply.
    Sentence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairs {
    /// From the `pair` column, if there is one.
    Column,
    /// Each row is a function and its fix, and yields both.
    InRow,
    /// A vulnerable row is followed by its fix.
    Alternate,
    /// As `Alternate` if the whole file looks that way.
    MayAlternate,
}

const PLAIN: Layout = Layout {
    name: "",
    signs: &[],
    unless: None,
    needs_code: false,
    columns: &[],
    labels: Labels::Column,
    pairs: Pairs::Column,
    cvss_version: None,
    released_rows: None,
};

/// flawlab's own layout, which is taken at its word: nothing is inferred or tidied.
pub const OWN: &str = "flawlab";
pub const PRIMEVUL_PAIRED: &str = "primevul-paired";
pub const BEFORE_AFTER: &str = "before-after";

/// For a file whose code is in a column that only `--map` names.
pub static MAPPED: Layout = Layout { name: "mapped", columns: &[(Id, &["id", "idx"])], ..PLAIN };

const BIGVUL_ROWS: Option<u64> = Some(188_636);
const BIGVUL_ID: &[&str] = &["id", "index", "unnamed:_0"];
const CHAT: &[&str] =
    &["messages", "conversations", "conversation", "chat", "dialog", "dialogue", "contents"];
const PROMPT: &[&str] = &["prompt", "instruction", "question"];
const INSTRUCTION: &[&str] = &["instruction", "system", "system_prompt", "prompt"];
const PRIMEVUL_COLUMNS: &[(Field, &[&str])] =
    &[(Id, &["id", "idx", "func_hash", "hash"]), (Code, &["func"])];

/// The first that fits is used, so a layout stands before those that its columns include.
pub static LAYOUTS: &[Layout] = &[
    Layout {
        name: "megavul",
        signs: &[&["is_vul"], &["func_before", "func"]],
        // `func` is the fixed text when `is_vul` is true.
        columns: &[(Code, &["func_before"]), (SafeCode, &["func"]), (Fixed, &["func"])],
        ..PLAIN
    },
    Layout {
        name: "linevul",
        signs: &[&["processed_func"]],
        columns: &[
            (Id, BIGVUL_ID),
            (Code, &["processed_func"]),
            (Fixed, &["func_after"]),
            (LineIndices, &["flaw_line_index", "flaw_line_indices"]),
            (LineText, &["flaw_line", "flaw_lines"]),
            (Cvss, &["score"]),
            (Description, &["summary"]),
        ],
        cvss_version: Some(2),
        released_rows: BIGVUL_ROWS,
        ..PLAIN
    },
    Layout {
        name: "linevul-lines",
        signs: &[&["source"], &["flaw_line_indices", "flaw_lines"]],
        columns: &[
            (Id, BIGVUL_ID),
            (Code, &["source"]),
            (LineIndices, &["flaw_line_indices"]),
            (LineText, &["flaw_lines"]),
        ],
        labels: Labels::Vulnerable,
        ..PLAIN
    },
    Layout {
        name: "vulempirical",
        signs: &[
            &["func_before"],
            &["detection_label", "assessment_label", "location_label", "description_label"],
        ],
        columns: &[
            (Id, &["index"]),
            (Code, &["func_before"]),
            (Label, &["detection_label"]),
            (Cvss, &["assessment_label"]),
            (LineIndices, &["location_label"]),
            (Description, &["description_label"]),
        ],
        cvss_version: Some(2),
        ..PLAIN
    },
    Layout {
        name: "bigvul",
        signs: &[&["func_before"]],
        columns: &[
            (Id, BIGVUL_ID),
            (Code, &["func_before"]),
            (Fixed, &["func_after"]),
            (MarkedCode, &["vul_func_with_fix"]),
            (LineText, &["lines_before"]),
            (Cvss, &["score"]),
            (Description, &["summary"]),
        ],
        cvss_version: Some(2),
        released_rows: BIGVUL_ROWS,
        ..PLAIN
    },
    // Told from Big-Vul by its rows, which have no label and all have a fix.
    Layout {
        name: BEFORE_AFTER,
        signs: &[&["func_before"], &["func_after"]],
        columns: &[(Id, &["id", "idx"]), (Code, &["func_before"]), (Fixed, &["func_after"])],
        labels: Labels::Vulnerable,
        pairs: Pairs::InRow,
        ..PLAIN
    },
    Layout {
        name: "sven",
        signs: &[&["func_src_before"]],
        columns: &[
            (Code, &["func_src_before"]),
            (Fixed, &["func_src_after"]),
            (Lines, &["line_changes"]),
            (Cwe, &["vul_type"]),
        ],
        labels: Labels::Vulnerable,
        pairs: Pairs::InRow,
        ..PLAIN
    },
    Layout {
        name: "pairvul",
        signs: &[&["code_before_change"]],
        columns: &[(Code, &["code_before_change"]), (Fixed, &["code_after_change"])],
        labels: Labels::Vulnerable,
        pairs: Pairs::InRow,
        ..PLAIN
    },
    Layout {
        name: "secvuleval",
        signs: &[&["func_body"]],
        columns: &[
            (Id, &["idx"]),
            (Code, &["func_body"]),
            (LineText, &["line_statements", "changed_lines"]),
        ],
        ..PLAIN
    },
    Layout {
        name: "cvefixes",
        signs: &[&["code"], &["before_change"]],
        columns: &[
            (Id, &["method_change_id"]),
            (Label, &["before_change"]),
            (Function, &["name"]),
            (Commit, &["hash"]),
            (Message, &["msg"]),
            (Date, &["committer_date"]),
            (Cvss, &["cvss2_base_score"]),
        ],
        cvss_version: Some(2),
        ..PLAIN
    },
    Layout {
        name: "primevul",
        signs: &[&["func"], &["func_hash", "big_vul_idx", "cve_desc", "nvd_url"]],
        unless: Some("code"),
        columns: PRIMEVUL_COLUMNS,
        pairs: Pairs::MayAlternate,
        ..PLAIN
    },
    Layout {
        name: "diversevul",
        signs: &[&["func"], &["hash", "size", "message"]],
        unless: Some("code"),
        columns: &[
            (Id, &["id", "idx", "hash"]),
            (Code, &["func"]),
            // A widely copied join with CVE data renamed and added these.
            (Project, &["project", "project_x"]),
            (Message, &["message", "message_x"]),
            (Cvss, &["score"]),
            (Description, &["summary"]),
        ],
        pairs: Pairs::MayAlternate,
        ..PLAIN
    },
    Layout {
        name: "devign",
        signs: &[&["func"]],
        unless: Some("code"),
        columns: &[(Id, &["id", "idx"]), (Code, &["func"])],
        pairs: Pairs::MayAlternate,
        ..PLAIN
    },
    // Told from the three above by its rows, not by its columns.
    Layout {
        name: PRIMEVUL_PAIRED,
        signs: &[&["func"]],
        unless: Some("code"),
        columns: PRIMEVUL_COLUMNS,
        pairs: Pairs::Alternate,
        ..PLAIN
    },
    Layout {
        name: "reveal",
        signs: &[&["code"], &["hash"], &["size", "project"]],
        unless: Some("id"),
        columns: &[(Id, &["hash"])],
        released_rows: Some(22_734),
        ..PLAIN
    },
    Layout {
        name: "vulempirical-task",
        signs: &[&["code"], &["index"], &["label"]],
        unless: Some("id"),
        columns: &[(Id, &["index"])],
        labels: Labels::AnyTask,
        cvss_version: Some(2),
        ..PLAIN
    },
    Layout { name: OWN, signs: &[&["code"]], ..PLAIN },
    Layout {
        name: "instruction",
        signs: &[&["input"], &["output", "instruction"]],
        columns: &[
            (Id, &["id", "idx"]),
            (Code, &["input"]),
            (Label, &["output"]),
            (Instruction, INSTRUCTION),
        ],
        labels: Labels::Sentence,
        ..PLAIN
    },
    Layout {
        name: "chat",
        signs: &[CHAT],
        needs_code: true,
        columns: &[(Id, &["id", "idx"]), (Code, CHAT), (Label, CHAT), (Instruction, INSTRUCTION)],
        labels: Labels::Sentence,
        ..PLAIN
    },
    // A `response` or an `answer` is as often a model's as the truth, so neither is the label.
    Layout {
        name: "prompt",
        signs: &[PROMPT, &["completion", "output", "response", "answer", "label", "target"]],
        needs_code: true,
        columns: &[
            (Id, &["id", "idx"]),
            (Code, PROMPT),
            (Label, &["completion", "output"]),
            (Instruction, &["system", "system_prompt"]),
        ],
        labels: Labels::Sentence,
        ..PLAIN
    },
];
