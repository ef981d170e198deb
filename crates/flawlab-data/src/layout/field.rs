//! What a column can mean.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Id,
    Code,
    /// The code of a safe row, in layouts that keep it in another column.
    SafeCode,
    Label,
    Pair,
    Fixed,
    Lines,
    /// Flaw lines counted from zero.
    LineIndices,
    /// The text of the flaw lines.
    LineText,
    /// Big-Vul's copy of the function with a marker above each flaw line.
    MarkedCode,
    Cwe,
    Cve,
    Cvss,
    CvssVersion,
    CvssIsV3,
    Severity,
    Description,
    Project,
    File,
    Function,
    Repo,
    Commit,
    /// A link that gives both the repository and the commit.
    CommitUrl,
    Message,
    Date,
    Language,
    /// A language's name, a file's ending or a path. It only tells C and C++ from the rest.
    LanguageHint,
    /// What a prompt asks about the code.
    Instruction,
    Split,
}

use Field::*;

/// Each field's name for `--map`, and the columns that hold it in any layout, best first.
const FIELDS: [(Field, &str, &[&str]); 29] = [
    (Id, "id", &["id"]),
    (Code, "code", &["code"]),
    (SafeCode, "safe_code", &[]),
    (Label, "label", &["label", "target", "vul", "is_vul", "is_vulnerable", "vulnerable"]),
    (Pair, "pair", &["pair"]),
    (Fixed, "fixed", &["fixed"]),
    (Lines, "lines", &["lines"]),
    (LineIndices, "line_indices", &[]),
    (LineText, "line_text", &[]),
    (MarkedCode, "marked_code", &[]),
    (Cwe, "cwe", &["cwe", "cwe_id", "cwe_ids", "cwe_list"]),
    (Cve, "cve", &["cve", "cve_id", "cve_list"]),
    (Cvss, "cvss", &["cvss", "cvss_score", "cvss_base_score"]),
    (CvssVersion, "cvss_version", &["cvss_version"]),
    (CvssIsV3, "cvss_is_v3", &["cvss_is_v3"]),
    (Severity, "severity", &["severity"]),
    (Description, "description", &["description", "cve_desc", "cve_description"]),
    (Project, "project", &["project", "repo_name"]),
    (File, "file", &["file", "file_name", "file_path", "filepath", "filename"]),
    (Function, "function", &["function", "func_name", "function_name"]),
    (Repo, "repo", &["repo", "repo_url", "project_url"]),
    (Commit, "commit", &["commit", "commit_id", "commit_hash"]),
    (CommitUrl, "commit_url", &["commit_url", "commit_link", "codelink", "git_url"]),
    (Message, "message", &["message", "commit_message", "commit_msg"]),
    (Date, "date", &["date", "commit_date", "publish_date", "published_date"]),
    (Language, "language", &["language", "lang", "programming_language"]),
    (
        LanguageHint,
        "language_hint",
        &[
            "code_language",
            "source_language",
            "program_language",
            "prog_lang",
            "language_name",
            "extension",
            "ext",
            "file_extension",
            "file_ext",
            "file_type",
            "filetype",
            "path",
            "source_file",
        ],
    ),
    (Instruction, "instruction", &[]),
    (Split, "split", &["split", "partition", "data_split", "dataset_split", "split_name"]),
];

impl Field {
    /// Where a data set's own flaw lines can come from.
    pub const LINE_SOURCES: [Self; 4] = [Lines, LineIndices, LineText, MarkedCode];

    pub fn all() -> impl Iterator<Item = Self> {
        FIELDS.iter().map(|(field, ..)| *field)
    }

    pub fn name(self) -> &'static str {
        FIELDS[self as usize].1
    }

    pub fn usual_columns(self) -> &'static [&'static str] {
        FIELDS[self as usize].2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_enum() {
        assert!(Field::all().enumerate().all(|(index, field)| field as usize == index));
    }
}
