//! Why a file of templates cannot be used.

/// Why a file of templates cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("{}", .0.to_string().trim_end())]
    Syntax(#[from] toml::de::Error),
    #[error("the file holds no template; `flawlab prompts` prints one to start from")]
    Empty,
    #[error(
        "unknown field `{key}`, expected one of `version`, `shots`, `constrain`, `{}`",
        known.join("`, `")
    )]
    UnknownKey { key: String, known: Vec<&'static str> },
    #[error("`{key}` must be {expected}")]
    WrongType { key: String, expected: &'static str },
    #[error("`{key}` cannot have these turns: only a task has several, and none may be empty")]
    Turns { key: &'static str },
    #[error(
        "`{key}` cannot hold {placeholder}, which flawlab cannot fill; write a placeholder as {{code}} \
         or {{COLUMN}}. To send the braces as text, put a backslash before them"
    )]
    ForeignPlaceholder { key: &'static str, placeholder: String },
    #[error(
        "`{key}` cannot hold {{{name}}}. To send the braces as text, put a backslash before them"
    )]
    MisplacedPlaceholder { key: &'static str, name: String },
    #[error("`{key}` must hold {{{name}}}")]
    MissingPlaceholder { key: &'static str, name: &'static str },
}
