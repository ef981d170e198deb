//! A step's keys as the flags of its command.

use std::collections::BTreeMap;

use clap::error::ContextKind;
use clap::{Arg, ArgAction, Command};

use crate::error::{Mistake, refuse, suggestion};
use crate::job::Setting;
use crate::kind::Kind;

/// A study sets these itself, or has no use for them.
const WITHHELD: [&str; 8] =
    ["out", "output", "shard", "shared-flags", "json", "show-prompts", "help", "version"];

pub(crate) struct Flags {
    kind: Kind,
    command: Command,
}

fn key_of(arg: &Arg) -> &str {
    arg.get_long().unwrap_or(arg.get_id().as_str())
}

impl Flags {
    pub fn of(kind: Kind, flawlab: &Command) -> Self {
        let command = kind
            .command()
            .iter()
            .fold(flawlab, |own, word| own.find_subcommand(word).unwrap_or(own));
        let mut command = command.clone().no_binary_name(true);
        command.build();
        Self { kind, command }
    }

    fn find(&self, key: &str) -> Option<&Arg> {
        self.command.get_arguments().find(|arg| key_of(arg) == key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    /// Whether a step may give it.
    pub fn takes(&self, key: &str) -> bool {
        self.has(key) && !WITHHELD.contains(&key) && (self.kind, key) != (Kind::Complete, "task")
    }

    pub fn check_key(&self, key: &str, line: usize) -> Result<(), Mistake> {
        match self.has(key) {
            _ if self.takes(key) => Ok(()),
            true => refuse(line, format!("the study sets `{key}` itself")),
            false => {
                let known = self.command.get_arguments().map(key_of).filter(|own| self.takes(own));
                let near = suggestion(key, known.chain(["shards", "slurm", "after"]));
                refuse(
                    line,
                    format!(
                        "`flawlab {}` has no flag `{key}`{near}",
                        self.kind.command().join(" ")
                    ),
                )
            }
        }
    }

    /// Whether one command gets a whole list. Each model has its own job, so that it fails alone.
    pub fn gathers(&self, key: &str) -> bool {
        key != "model"
            && self.find(key).is_some_and(|arg| matches!(arg.get_action(), ArgAction::Append))
    }

    pub fn spell(&self, settings: &[Setting]) -> Result<Vec<String>, Mistake> {
        let (mut words, mut positional) = (Vec::new(), Vec::new());
        for Setting { key, value, line, .. } in settings {
            match (self.find(key), &**value) {
                (Some(arg), _) if arg.is_positional() => {
                    positional.push(if value.starts_with('-') {
                        format!("./{value}")
                    } else {
                        value.clone()
                    });
                }
                (Some(arg), _) if arg.get_action().takes_values() => {
                    words.push(format!("--{key}={value}"))
                }
                (_, "true") => words.push(format!("--{key}")),
                (_, "false") => {}
                _ => return refuse(*line, format!("`{key}` is true or false")),
            }
        }
        Ok([positional, words].concat())
    }

    /// The value of every flag, defaults included. `line` is the step's.
    pub fn parse(
        &self,
        words: &[String],
        settings: &[Setting],
        line: usize,
    ) -> Result<BTreeMap<String, Vec<String>>, Mistake> {
        let matches = self.command.clone().try_get_matches_from(words).map_err(|error| {
            let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
            let (flag, value) =
                (context(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
            let key = flag
                .split([' ', '>', ']'])
                .next()
                .unwrap_or_default()
                .trim_start_matches(['-', '<', '[']);
            let given = Vec::from_iter(settings.iter().filter(|own| own.key == key));
            let place = given.iter().find(|own| own.value == value).or(given.first());
            let text = error.to_string();
            let text = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Mistake::new(
                place.map_or(line, |own| own.line),
                Vec::from_iter(text.split_whitespace()).join(" "),
            )
        })?;
        let given = |arg: &Arg| {
            let values = matches.try_get_raw(arg.get_id().as_str()).ok()??;
            Some((
                key_of(arg).to_owned(),
                values.map(|own| own.to_string_lossy().into_owned()).collect(),
            ))
        };
        Ok(self.command.get_arguments().filter_map(given).collect())
    }
}
