//! The kinds of model that a user can name.
//!
//! To add a kind, give it a variant of [`ModelSpec`], a row of `FORMS` and the arms that the
//! compiler asks for here. Then open it in `crates/flawlab/src/models/open.rs`.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A model's name, parsed. Whether there is such a model shows only when it is opened.
///
/// A URL or a command may hold a key, so this type has no `Display`. What is printed and stored is
/// `flawlab_request::public_name`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum ModelSpec {
    /// A checkpoint on the Hugging Face hub.
    Hub { repo: String, revision: Option<String> },
    /// A checkpoint, a trained model or a probe on disk. Any name without a known prefix is one.
    Folder(PathBuf),
    /// A model behind OpenAI's HTTP interface.
    OpenAi(ServedModel),
    /// A model behind Anthropic's HTTP interface.
    Anthropic(ServedModel),
    /// A static analyzer.
    Analyzer(String),
    /// A file of answers that were made elsewhere.
    File(PathBuf),
    /// The command line of a program that answers.
    Program(String),
    /// A baseline that understands nothing.
    Baseline(String),
}

/// One way to write a model's name.
struct Form {
    /// It is empty for the form that takes whatever no other does.
    prefix: &'static str,
    /// What follows the prefix, as the help shows it.
    argument: &'static str,
    parse: fn(&str) -> ModelSpec,
}

/// The forms, in the order in which the help lists them.
const FORMS: &[Form] = &[
    Form { prefix: "hf:", argument: "ORG/NAME[@REV]", parse: parse_hub },
    FOLDER,
    Form {
        prefix: "openai:",
        argument: "NAME[@URL]",
        parse: |rest| ModelSpec::OpenAi(ServedModel::parse(rest)),
    },
    Form {
        prefix: "anthropic:",
        argument: "NAME[@URL]",
        parse: |rest| ModelSpec::Anthropic(ServedModel::parse(rest)),
    },
    Form { prefix: "sast:", argument: "NAME", parse: |name| ModelSpec::Analyzer(name.into()) },
    Form { prefix: "file:", argument: "PATH", parse: |path| ModelSpec::File(path.into()) },
    Form { prefix: "cmd:", argument: "PROGRAM", parse: |line| ModelSpec::Program(line.into()) },
    Form { prefix: "null:", argument: "NAME", parse: |name| ModelSpec::Baseline(name.into()) },
];

const FOLDER: Form =
    Form { prefix: "", argument: "a folder", parse: |path| ModelSpec::Folder(path.into()) };

fn parse_hub(rest: &str) -> ModelSpec {
    match rest.split_once('@') {
        Some((repo, revision)) => {
            ModelSpec::Hub { repo: repo.into(), revision: Some(revision.into()) }
        }
        None => ModelSpec::Hub { repo: rest.into(), revision: None },
    }
}

impl ModelSpec {
    /// Parses a name such as `hf:org/name` or `openai:gpt-4o`.
    pub fn parse(name: &str) -> Self {
        let mut prefixed = FORMS.iter().filter(|form| !form.prefix.is_empty());
        let form = prefixed.find(|form| name.starts_with(form.prefix)).unwrap_or(&FOLDER);
        (form.parse)(&name[form.prefix.len()..])
    }

    /// The name as the user wrote it, with any credentials in it.
    pub fn as_typed(&self) -> String {
        match self {
            Self::Hub { repo, revision: None } => format!("hf:{repo}"),
            Self::Hub { repo, revision: Some(revision) } => format!("hf:{repo}@{revision}"),
            Self::Folder(path) => path.display().to_string(),
            Self::OpenAi(served) => format!("openai:{}", served.as_typed()),
            Self::Anthropic(served) => format!("anthropic:{}", served.as_typed()),
            Self::Analyzer(name) => format!("sast:{name}"),
            Self::File(path) => format!("file:{}", path.display()),
            Self::Program(line) => format!("cmd:{line}"),
            Self::Baseline(name) => format!("null:{name}"),
        }
    }

    /// Whether a server runs the model, and counts the tokens that it uses.
    pub fn is_served(&self) -> bool {
        matches!(self, Self::OpenAi(_) | Self::Anthropic(_))
    }

    /// Whether the name may end in `@` and a URL, whose credentials must then be hidden. A misspelt
    /// prefix makes a folder of a server's model, and a wrong one makes it another kind.
    pub fn may_end_in_url(&self) -> bool {
        match self {
            Self::Hub { .. }
            | Self::Folder(_)
            | Self::OpenAi(_)
            | Self::Anthropic(_)
            | Self::Analyzer(_)
            | Self::File(_)
            | Self::Baseline(_) => true,
            // Each word of a command is looked at by itself.
            Self::Program(_) => false,
        }
    }

    /// Every way to write a model's name, as a phrase for help and errors.
    pub fn forms() -> String {
        let mut forms: Vec<_> =
            FORMS.iter().map(|form| format!("{}{}", form.prefix, form.argument)).collect();
        let last = forms.pop().unwrap_or_default();
        format!("{} or {last}", forms.join(", "))
    }
}

impl FromStr for ModelSpec {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        Ok(Self::parse(name))
    }
}

impl From<String> for ModelSpec {
    fn from(name: String) -> Self {
        Self::parse(&name)
    }
}

impl From<ModelSpec> for String {
    fn from(spec: ModelSpec) -> Self {
        spec.as_typed()
    }
}

/// A model's name on its server, and perhaps the server's URL.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ServedModel {
    pub name: String,
    pub url: Option<String>,
}

impl ServedModel {
    /// Parses `NAME[@URL]`. The name itself may hold an `@`, as in `claude@20250101`.
    pub fn parse(text: &str) -> Self {
        match text.find("@http") {
            Some(at) => Self { name: text[..at].into(), url: Some(text[at + 1..].into()) },
            None => Self { name: text.into(), url: None },
        }
    }

    /// The text that [`parse`](Self::parse) reads.
    pub fn as_typed(&self) -> String {
        match &self.url {
            Some(url) => format!("{}@{url}", self.name),
            None => self.name.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_written_back_as_it_was_typed() {
        for form in FORMS {
            for rest in ["", "a/b", "a/b/@v1", "a@1@https://host/v1?x=@", "run 'a b'"] {
                let name = format!("{}{rest}", form.prefix);
                assert_eq!(ModelSpec::parse(&name).as_typed(), name);
            }
        }
    }

    #[test]
    fn only_a_url_ends_the_name_of_a_served_model() {
        let served = ServedModel { name: "claude@2025".into(), url: Some("http://host".into()) };
        let parsed = ModelSpec::parse("anthropic:claude@2025@http://host");
        assert_eq!(parsed, ModelSpec::Anthropic(served));
    }

    #[test]
    fn a_name_without_a_known_prefix_is_a_folder() {
        for name in ["nul:all", r"C:\models\a", "./hf:a"] {
            assert_eq!(ModelSpec::parse(name), ModelSpec::Folder(name.into()));
        }
    }
}
