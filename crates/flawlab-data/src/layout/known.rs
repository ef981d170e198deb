//! The layouts that flawlab recognises. Adding one means adding an entry here, and no code.

use super::field::Field::{self, *};

/// How one family of data sets names its columns, and what its rows mean.
#[derive(Debug)]
pub struct Layout {
    pub name: &'static str,
    /// A file has this layout if it has a column from each of these lists.
    pub required: &'static [&'static [&'static str]],
    /// A file with this column does not, since that shows flawlab's own layout with extra columns.
    pub excluded_by: Option<&'static str>,
    /// Whether its column names are so common that the first rows must show code too.
    pub needs_code: bool,
    /// The columns to try before a field's usual ones.
    pub columns: &'static [(Field, &'static [&'static str])],
    pub labels: Labels,
    pub pairs: Pairs,
    /// The CVSS version of a score whose row states none.
    pub cvss_version: Option<u8>,
    /// How many rows the authors' release has.
    pub released_rows: Option<u64>,
}

/// Where a layout's labels come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Labels {
    /// They are in the label column, if there is one.
    Column,
    /// With no label column, every function is vulnerable.
    Vulnerable,
    /// The label column holds the truth of whichever task the file was made for.
    AnyTask,
    /// The code is part of a prompt, and the label is the start of the reply.
    Sentence,
}

/// How a layout joins a function to its fix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pairs {
    /// The `pair` column joins them, if there is one.
    Column,
    /// Each row is a function and its fix, and yields both.
    InRow,
    /// A vulnerable row is followed by its fix.
    Alternate,
    /// Rows alternate in that way if the whole file looks like it.
    MayAlternate,
}

const PLAIN: Layout = Layout {
    name: "",
    required: &[],
    excluded_by: None,
    needs_code: false,
    columns: &[],
    labels: Labels::Column,
    pairs: Pairs::Column,
    cvss_version: None,
    released_rows: None,
};

/// flawlab's own layout, which is taken at its word: nothing is inferred or tidied.
pub const NATIVE: &str = "flawlab";
pub const PRIMEVUL_PAIRED: &str = "primevul-paired";
pub const BEFORE_AFTER: &str = "before-after";

/// The layout of a file whose code is in a column that only `--map` names.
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
        required: &[&["is_vul"], &["func_before", "func"]],
        // `func` is the fixed text when `is_vul` is true.
        columns: &[(Code, &["func_before"]), (SafeCode, &["func"]), (Fixed, &["func"])],
        ..PLAIN
    },
    Layout {
        name: "linevul",
        required: &[&["processed_func"]],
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
        required: &[&["source"], &["flaw_line_indices", "flaw_lines"]],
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
        required: &[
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
        required: &[&["func_before"]],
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
        required: &[&["func_before"], &["func_after"]],
        columns: &[(Id, &["id", "idx"]), (Code, &["func_before"]), (Fixed, &["func_after"])],
        labels: Labels::Vulnerable,
        pairs: Pairs::InRow,
        ..PLAIN
    },
    Layout {
        name: "sven",
        required: &[&["func_src_before"]],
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
        required: &[&["code_before_change"]],
        columns: &[(Code, &["code_before_change"]), (Fixed, &["code_after_change"])],
        labels: Labels::Vulnerable,
        pairs: Pairs::InRow,
        ..PLAIN
    },
    Layout {
        name: "secvuleval",
        required: &[&["func_body"]],
        columns: &[
            (Id, &["idx"]),
            (Code, &["func_body"]),
            (LineText, &["line_statements", "changed_lines"]),
        ],
        ..PLAIN
    },
    Layout {
        name: "cvefixes",
        required: &[&["code"], &["before_change"]],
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
        required: &[&["func"], &["func_hash", "big_vul_idx", "cve_desc", "nvd_url"]],
        excluded_by: Some("code"),
        columns: PRIMEVUL_COLUMNS,
        pairs: Pairs::MayAlternate,
        ..PLAIN
    },
    Layout {
        name: "diversevul",
        required: &[&["func"], &["hash", "size", "message"]],
        excluded_by: Some("code"),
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
        required: &[&["func"]],
        excluded_by: Some("code"),
        columns: &[(Id, &["id", "idx"]), (Code, &["func"])],
        pairs: Pairs::MayAlternate,
        ..PLAIN
    },
    // Told from the three above by its rows, not by its columns.
    Layout {
        name: PRIMEVUL_PAIRED,
        required: &[&["func"]],
        excluded_by: Some("code"),
        columns: PRIMEVUL_COLUMNS,
        pairs: Pairs::Alternate,
        ..PLAIN
    },
    Layout {
        name: "reveal",
        required: &[&["code"], &["hash"], &["size", "project"]],
        excluded_by: Some("id"),
        columns: &[(Id, &["hash"])],
        released_rows: Some(22_734),
        ..PLAIN
    },
    Layout {
        name: "vulempirical-task",
        required: &[&["code"], &["index"], &["label"]],
        excluded_by: Some("id"),
        columns: &[(Id, &["index"])],
        labels: Labels::AnyTask,
        cvss_version: Some(2),
        ..PLAIN
    },
    Layout { name: NATIVE, required: &[&["code"]], ..PLAIN },
    Layout {
        name: "instruction",
        required: &[&["input"], &["output", "instruction"]],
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
        required: &[CHAT],
        needs_code: true,
        columns: &[(Id, &["id", "idx"]), (Code, CHAT), (Label, CHAT), (Instruction, INSTRUCTION)],
        labels: Labels::Sentence,
        ..PLAIN
    },
    // A `response` or an `answer` is as often a model's as the truth, so neither is the label.
    Layout {
        name: "prompt",
        required: &[PROMPT, &["completion", "output", "response", "answer", "label", "target"]],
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

/// Returns the names that `--layout` takes.
pub fn layout_names() -> Vec<&'static str> {
    LAYOUTS.iter().map(|layout| layout.name).collect()
}

impl Layout {
    pub fn named(name: &str) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.name == name)
    }

    pub fn is_native(&self) -> bool {
        self.name == NATIVE
    }

    /// Whether the code is part of a prompt.
    pub fn has_prompts(&self) -> bool {
        self.labels == Labels::Sentence
    }

    pub(super) fn fits(&self, columns: &[String]) -> bool {
        let has = |name: &&str| columns.iter().any(|column| column == name);
        self.required.iter().all(|any| any.iter().any(has)) && !self.excluded_by.iter().any(has)
    }
}
