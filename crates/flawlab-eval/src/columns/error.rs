//! Why a template cannot show a column.

use flawlab_core::{Task, printable};

/// So many columns are listed in a message.
const LISTED: usize = 40;

/// Why a template cannot show a column.
#[derive(Debug, thiserror::Error)]
pub enum ColumnError {
    #[error(
        "a template cannot hold {{{name}}}: the data has no such column, or only blanks in it. {}. To \
         send the braces as text, put a backslash before them",
        listed(known)
    )]
    Missing { name: String, known: Vec<String> },
    #[error("a template cannot hold {{{name}}}, since that column holds {holds}")]
    Forbidden { name: String, holds: Forbidden },
}

/// What no prompt may show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Forbidden {
    #[error("ids, which give labels away")]
    Ids,
    #[error("the label")]
    Label,
    #[error("the function; write {{code}} for that")]
    Code,
    #[error("the fix or its patch")]
    Fix,
    #[error("the flaw lines")]
    FlawLines,
    #[error("the answer to {0}")]
    Truth(Task),
}

fn listed(known: &[String]) -> String {
    if known.is_empty() {
        return "It has none that a prompt may show".to_owned();
    }
    let more = if known.len() > LISTED { " and more" } else { "" };
    format!("It has {}{more}", printable(&known[..known.len().min(LISTED)].join(", ")))
}
