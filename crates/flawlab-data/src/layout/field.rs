//! What a column can mean.

use strum::{IntoStaticStr, VariantArray};

/// A part of a sample that a column can hold. `--map` takes these names in snake case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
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
    /// A language's name, a file's ending or a path. Unlike `Language`, it is ignored if it names
    /// no known language, and it is not trusted to tell C from C++.
    LanguageHint,
    /// What a prompt asks about the code.
    Instruction,
    Split,
    LabelRule,
    /// A list of the definitions around the function.
    Related,
    /// The tests of a completion task.
    Tests,
}

impl Field {
    /// The fields that a data set's own flaw lines can come from.
    pub const LINE_SOURCES: [Self; 4] =
        [Self::Lines, Self::LineIndices, Self::LineText, Self::MarkedCode];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns the columns that hold this field in any layout, best first.
    pub fn usual_columns(self) -> &'static [&'static str] {
        match self {
            Self::SafeCode
            | Self::LineIndices
            | Self::LineText
            | Self::MarkedCode
            | Self::Instruction => &[],
            Self::Id => &["id"],
            Self::Code => &["code"],
            Self::Label => &["label", "target", "vul", "is_vul", "is_vulnerable", "vulnerable"],
            Self::Pair => &["pair"],
            Self::Fixed => &["fixed"],
            Self::Lines => &["lines"],
            Self::Cwe => &["cwe", "cwe_id", "cwe_ids", "cwe_list"],
            Self::Cve => &["cve", "cve_id", "cve_list"],
            Self::Cvss => &["cvss", "cvss_score", "cvss_base_score"],
            Self::CvssVersion => &["cvss_version"],
            Self::CvssIsV3 => &["cvss_is_v3"],
            Self::Severity => &["severity"],
            Self::Description => &["description", "cve_desc", "cve_description"],
            Self::Project => &["project", "repo_name"],
            Self::File => &["file", "file_name", "file_path", "filepath", "filename"],
            Self::Function => &["function", "func_name", "function_name"],
            Self::Repo => &["repo", "repo_url", "project_url"],
            Self::Commit => &["commit", "commit_id", "commit_hash"],
            Self::CommitUrl => &["commit_url", "commit_link", "codelink", "git_url"],
            Self::Message => &["message", "commit_message", "commit_msg"],
            Self::Date => &["date", "commit_date", "publish_date", "published_date"],
            Self::Language => &["language", "lang", "programming_language"],
            Self::LanguageHint => &[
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
            Self::Split => &["split", "partition", "data_split", "dataset_split", "split_name"],
            Self::LabelRule => &["label_rule"],
            Self::Related => &["related"],
            Self::Tests => &["tests"],
        }
    }
}
