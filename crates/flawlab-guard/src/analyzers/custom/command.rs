//! How the user defines an analyzer: `NAME=COMMAND`, or `NAME:LANGUAGES=COMMAND`.

use std::path::Path;
use std::str::FromStr;

use flawlab_lang::Language;
use serde::Deserialize;

use crate::analyzers::{AnalyzerId, GUARD};

/// These stand for the file to analyse, the folder that holds only that file, and the log to write.
pub(super) const FILE: &str = "{file}";
pub(super) const FOLDER: &str = "{folder}";
pub(super) const OUTPUT: &str = "{output}";

const LANGUAGES: [Language; 3] = [Language::C, Language::Cpp, Language::Python];
/// A scan reports a model's opinions under this name.
const MODEL: &str = "model";

/// An analyzer of the user's that writes SARIF. In a settings file it is the same text as in the
/// flag. It names a program to run, so it must never be read from a scanned repository.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct SarifCommand {
    name: String,
    pub(super) languages: Vec<Language>,
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
}

/// Why a text defines no analyzer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SarifCommandError {
    #[error("write it as NAME=COMMAND, such as 'lint=lint --sarif {{output}} {{file}}'")]
    NoCommand,
    #[error(
        "`{0}` is no name for an analyzer; use only letters, digits, `-` and `_` before the `=`"
    )]
    BadName(String),
    #[error("flawlab already uses the name `{0}`; choose another")]
    NameTaken(String),
    #[error("`{0}` is not a language that is analysed; they are c, cpp and python")]
    UnknownLanguage(String),
    #[error("its command has a quote that is not closed")]
    OpenQuote,
    #[error("its command must have {{file}} or {{folder}}, where the code to analyse goes")]
    NoInput,
    #[error("its command is not given to a shell, so `{0}` cannot work; use a script")]
    ShellSyntax(String),
}

impl SarifCommand {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes the words that are relative paths of things in `folder` absolute, since the command
    /// runs elsewhere. A word counts as a path if it has a `/` or a `.`.
    pub fn resolved_in(mut self, folder: &Path) -> Self {
        let resolved = |word: &str| {
            let path = folder.join(word);
            let is_path = word.contains(['/', '.']) && path.exists();
            path.to_str().filter(|_| is_path).unwrap_or(word).to_owned()
        };
        if self.program.contains('/') {
            self.program = resolved(&self.program);
        }
        for argument in &mut self.arguments {
            *argument = match argument.split_once('=') {
                Some((flag, value)) if flag.starts_with('-') => {
                    format!("{flag}={}", resolved(value))
                }
                _ => resolved(argument),
            };
        }
        self
    }
}

impl FromStr for SarifCommand {
    type Err = SarifCommandError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (head, command) = text.split_once('=').ok_or(SarifCommandError::NoCommand)?;
        let (name, languages) = match head.split_once(':') {
            Some((name, list)) => (name, list.split(',').map(language).collect::<Result<_, _>>()?),
            None => (head, LANGUAGES.to_vec()),
        };
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        if name.is_empty() || !name.chars().all(is_plain) {
            return Err(SarifCommandError::BadName(name.to_owned()));
        }
        if name.parse::<AnalyzerId>().is_ok() || [GUARD, MODEL].contains(&name) {
            return Err(SarifCommandError::NameTaken(name.to_owned()));
        }
        let words = shlex::split(command).ok_or(SarifCommandError::OpenQuote)?;
        let (program, arguments) = words.split_first().ok_or(SarifCommandError::NoCommand)?;
        let is_operator = |word: &&String| ["|", ">", "&&", "||"].contains(&word.as_str());
        if let Some(operator) = arguments.iter().find(is_operator) {
            return Err(SarifCommandError::ShellSyntax(operator.clone()));
        }
        if !arguments.iter().any(|word| word.contains(FILE) || word.contains(FOLDER)) {
            return Err(SarifCommandError::NoInput);
        }
        let (program, arguments) = (program.clone(), arguments.to_vec());
        Ok(Self { name: name.to_owned(), languages, program, arguments })
    }
}

impl TryFrom<String> for SarifCommand {
    type Error = SarifCommandError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

fn language(name: &str) -> Result<Language, SarifCommandError> {
    let language = name.parse().ok().filter(|language| LANGUAGES.contains(language));
    language.ok_or_else(|| SarifCommandError::UnknownLanguage(name.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::SarifCommandError::*;
    use super::*;

    #[test]
    fn a_command_is_split_into_words_and_its_paths_are_resolved() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["my rules.yml", "scan"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let command: SarifCommand =
            "lint:c,python=lint scan --rules='my rules.yml' $HOME {file}".parse().unwrap();
        let command = command.resolved_in(folder.path());
        let rules = format!("--rules={}/my rules.yml", folder.path().display());
        assert_eq!(command.arguments, ["scan", &rules, "$HOME", FILE]);
        assert_eq!(command.languages, [Language::C, Language::Python]);
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, error) in [
            ("lint {file}", NoCommand),
            ("lint=", NoCommand),
            ("lint --rules=a {file}", BadName("lint --rules".into())),
            ("ruff=ruff {file}", NameTaken("ruff".into())),
            ("lint:java=lint {file}", UnknownLanguage("java".into())),
            ("lint=lint '{file}", OpenQuote),
            ("lint=lint {output}", NoInput),
            ("lint=lint {file} > {output}", ShellSyntax(">".into())),
        ] {
            assert_eq!(text.parse::<SarifCommand>(), Err(error), "{text}");
        }
    }
}
