//! How a data set is read.

use std::path::Path;
use std::str::FromStr;

use flawlab_data::{Limits, ReadOptions};
use flawlab_lang::Language;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::list::{one_or_many, parsed_list};

/// Whether `name` stands for what is built in, as `starter` does unless a file has that name.
pub fn is_starter(name: impl AsRef<Path>) -> bool {
    let name = name.as_ref();
    name.as_os_str() == flawlab_data::STARTER && !name.exists()
}

/// How a data set is read.
#[derive(Debug, Clone, PartialEq, Eq, Hash, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Reading data")]
pub struct DataOptions {
    /// Take a sample's field from this column, such as code=func,label=target
    #[arg(long, value_name = "FIELD=COLUMN", value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub map: Vec<ColumnMapping>,
    /// Use this layout instead of recognising it
    #[arg(long, value_name = "NAME")]
    pub layout: Option<String>,
    /// Keep only the samples in these languages, such as python,java
    #[arg(long, value_name = "LANGUAGES", value_delimiter = ',')]
    #[serde(deserialize_with = "parsed_list")]
    pub language: Vec<Language>,
    /// Count and skip rows that cannot be read, instead of stopping at the first
    #[arg(long)]
    pub skip_bad_rows: bool,
    /// The largest record
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().max_record_bytes)]
    pub max_record_bytes: u64,
    /// Larger functions are counted and skipped
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().max_function_bytes)]
    pub max_function_bytes: u64,
    /// How many times its own size a compressed file may expand to
    #[arg(long, value_name = "TIMES", default_value_t = Self::default().max_expansion)]
    pub max_expansion: u64,
}

impl Default for DataOptions {
    fn default() -> Self {
        let limits = Limits::default();
        Self {
            map: Vec::new(),
            layout: None,
            language: Vec::new(),
            skip_bad_rows: false,
            max_record_bytes: limits.record_bytes,
            max_function_bytes: limits.function_bytes,
            max_expansion: limits.expansion,
        }
    }
}

impl DataOptions {
    pub(crate) fn check(&self) -> Checked {
        for (key, limit) in self.limits_by_key() {
            check::at_least(key, limit, 1)?;
        }
        Ok(())
    }

    fn limits_by_key(&self) -> [(&'static str, u64); 3] {
        [
            ("max-record-bytes", self.max_record_bytes),
            ("max-function-bytes", self.max_function_bytes),
            ("max-expansion", self.max_expansion),
        ]
    }

    pub fn limits(&self) -> Limits {
        Limits {
            record_bytes: self.max_record_bytes,
            function_bytes: self.max_function_bytes,
            expansion: self.max_expansion,
        }
    }

    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            map: ColumnMapping::pairs(&self.map),
            layout: self.layout.clone(),
            limits: self.limits(),
            skip_bad_rows: self.skip_bad_rows,
            languages: self.language.clone(),
            keep: Vec::new(),
        }
    }

    /// How a second data set is read, such as that of `--train`. `--language` is not about it.
    pub fn for_other_data(&self) -> Self {
        Self { language: Vec::new(), ..self.clone() }
    }

    /// The flags that differ from their defaults, as a command line would have them.
    pub fn as_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        let usual_limits = Self::default().limits_by_key();
        for (key, limit) in self.limits_by_key() {
            if !usual_limits.contains(&(key, limit)) {
                flags.push(format!("--{key}={limit}"));
            }
        }
        for ColumnMapping { field, column } in &self.map {
            flags.push(format!("--map={field}={column}"));
        }
        if let Some(layout) = &self.layout {
            flags.push(format!("--layout={layout}"));
        }
        flags.extend(self.language.iter().map(|language| format!("--language={}", language.id())));
        if self.skip_bad_rows {
            flags.push("--skip-bad-rows".to_owned());
        }
        flags
    }
}

/// The column that holds a field, written as `FIELD=COLUMN`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct ColumnMapping {
    pub field: String,
    pub column: String,
}

impl ColumnMapping {
    pub(crate) fn pairs(mappings: &[Self]) -> Vec<(String, String)> {
        mappings.iter().map(|mapping| (mapping.field.clone(), mapping.column.clone())).collect()
    }
}

/// The error for a mapping without an `=`.
#[derive(Debug, thiserror::Error)]
#[error("expected FIELD=COLUMN, such as code=func")]
pub struct InvalidMapping;

impl FromStr for ColumnMapping {
    type Err = InvalidMapping;

    fn from_str(text: &str) -> Result<Self, InvalidMapping> {
        let (field, column) = text.split_once('=').ok_or(InvalidMapping)?;
        Ok(Self { field: field.trim().to_owned(), column: column.trim().to_owned() })
    }
}

impl TryFrom<String> for ColumnMapping {
    type Error = InvalidMapping;

    fn try_from(text: String) -> Result<Self, InvalidMapping> {
        text.parse()
    }
}
