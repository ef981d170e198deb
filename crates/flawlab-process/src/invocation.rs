//! A command, and how it appears in the log.

use std::borrow::Cow;
use std::io;
use std::process::{Child, Command};

/// A command to run. A plain [`Command`] converts into one that is logged with its program and its
/// arguments, and never with its environment.
#[derive(Debug)]
pub struct Invocation {
    pub(crate) command: Command,
    log_line: Option<String>,
}

impl Invocation {
    /// A command whose arguments may hold a secret. The log gets `line` in their place.
    pub fn logged_as(command: Command, line: impl Into<String>) -> Self {
        Self { command, log_line: Some(line.into()) }
    }

    pub(crate) fn spawn(mut self) -> io::Result<Child> {
        tracing::info!("running {}", self.line());
        self.command.spawn()
    }

    fn line(&self) -> String {
        if let Some(line) = &self.log_line {
            return line.clone();
        }
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let words = Vec::from_iter(words.map(|word| word.to_string_lossy()));
        // Quoting fails only on a null character, with which the command cannot start either.
        shlex::try_join(words.iter().map(Cow::as_ref)).unwrap_or_default()
    }
}

impl From<Command> for Invocation {
    fn from(command: Command) -> Self {
        Self { command, log_line: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command() -> Command {
        let mut command = Command::new("model");
        command.args(["--key", "two words"]).env("TOKEN", "hidden");
        command
    }

    #[test]
    fn the_logged_line_lacks_the_environment_and_can_be_replaced() {
        assert_eq!(Invocation::from(command()).line(), "model --key 'two words'");
        assert_eq!(Invocation::logged_as(command(), "model …").line(), "model …");
    }
}
