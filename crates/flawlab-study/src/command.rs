//! A job's settings, as a typed request and as the command line that runs it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Mistake, Problem};
use crate::keys::{Key, Keys, ValueType};
use crate::kind::Kind;
use crate::request::JobRequest;
use crate::setting::Setting;

/// What one job runs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "StoredCommand", try_from = "StoredCommand")]
pub(crate) struct JobCommand {
    pub kind: Kind,
    pub settings: Vec<Setting>,
    pub request: JobRequest,
    /// The settings as the arguments of a child process, after the subcommand.
    pub flags: Vec<String>,
}

impl JobCommand {
    /// `step_line` is where a mistake is shown that no single setting makes.
    pub fn new(kind: Kind, settings: Vec<Setting>, step_line: usize) -> Result<Self, Mistake> {
        let keys = Keys::of(kind);
        let mut keyed = Vec::new();
        for setting in &settings {
            let key = keys.get(&setting.key).map_err(|problem| problem.on(setting.line))?;
            keyed.push(KeyedSetting { key, setting });
        }
        let flags = spell_out(&keyed)?;
        let is_given = |key: &Key| settings.iter().any(|setting| setting.key == key.name);
        if let Some(missing) = keys.iter().find(|key| key.is_required && !is_given(key)) {
            let (command, key) = (kind.subcommand().join(" "), missing.name.clone());
            let problem = Problem::MissingKey { command, key, argument: missing.argument() };
            return Err(problem.on(step_line));
        }
        let request = deserialize(kind, &keyed).map_err(|cause| {
            find_invalid_value(kind, &keyed)
                .unwrap_or_else(|| Problem::InvalidRequest(cause).on(step_line))
        })?;
        Ok(Self { kind, settings, request, flags })
    }

    /// The first setting of this key.
    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }

    /// The subcommand, then its flags.
    pub fn arguments(&self) -> Vec<String> {
        let subcommand = self.kind.subcommand().iter().map(|&word| word.to_owned());
        subcommand.chain(self.flags.iter().cloned()).collect()
    }
}

#[derive(Clone, Copy)]
struct KeyedSetting<'a> {
    key: &'a Key,
    setting: &'a Setting,
}

/// A job's fingerprint hashes these words, so a change to their form would run finished jobs again.
fn spell_out(settings: &[KeyedSetting<'_>]) -> Result<Vec<String>, Mistake> {
    let (mut positionals, mut flags) = (Vec::new(), Vec::new());
    for KeyedSetting { key, setting: Setting { value, line, .. } } in settings {
        let name = &key.name;
        if key.is_positional {
            let is_like_a_flag = value.starts_with('-');
            positionals.push(if is_like_a_flag { format!("./{value}") } else { value.clone() });
        } else if key.value_type != ValueType::Bool {
            flags.push(format!("--{name}={value}"));
        } else if value == "true" {
            flags.push(format!("--{name}"));
        } else if value != "false" {
            return Err(Problem::NotABool { key: name.clone() }.on(*line));
        }
    }
    Ok([positionals, flags].concat())
}

fn deserialize(kind: Kind, settings: &[KeyedSetting<'_>]) -> serde_json::Result<JobRequest> {
    let mut fields = Map::new();
    for KeyedSetting { key, setting } in settings {
        let field = fields.entry(&key.name).or_insert(Value::Array(Vec::new()));
        match field {
            Value::Array(list) if key.is_list => {
                list.extend(key.split(&setting.value).into_iter().map(|text| key.typed(text)));
            }
            _ => *field = key.typed(&setting.value),
        }
    }
    JobRequest::deserialize(kind, Value::Object(fields))
}

/// Serde does not say which field of a flattened struct it could not read. So each setting is tried
/// alone, beside those that no request can do without.
fn find_invalid_value(kind: Kind, settings: &[KeyedSetting<'_>]) -> Option<Mistake> {
    let (required, optional): (Vec<_>, Vec<_>) =
        settings.iter().copied().partition(|keyed| keyed.key.is_required);
    optional.into_iter().find_map(|suspect| {
        let source = deserialize(kind, &[&required[..], &[suspect]].concat()).err()?;
        let (argument, value) = (suspect.key.argument(), suspect.setting.value.clone());
        let problem = match suspect.key.value_type {
            ValueType::Unsigned if value.parse::<u64>().is_err() => {
                Problem::NotUnsigned { argument, value }
            }
            ValueType::Float => Problem::NotANumber { argument, value },
            _ => Problem::InvalidValue { argument, value, source },
        };
        Some(problem.on(suspect.setting.line))
    })
}

/// A command as a submitted plan holds it. It is rebuilt from its settings, and the rest is a record
/// of what was submitted.
#[derive(Serialize, Deserialize)]
struct StoredCommand {
    kind: Kind,
    settings: Vec<Setting>,
    #[serde(skip_deserializing)]
    arguments: Vec<String>,
    /// The values of every flag, with the defaults of the flawlab that made the plan.
    #[serde(skip_deserializing)]
    flags: BTreeMap<String, Vec<String>>,
}

impl From<JobCommand> for StoredCommand {
    fn from(command: JobCommand) -> Self {
        let mut flags = BTreeMap::new();
        for key in Keys::of(command.kind).iter() {
            let given = command.settings.iter().filter(|setting| setting.key == key.name);
            let mut texts = Vec::from_iter(given.map(|setting| &setting.value));
            if texts.is_empty() {
                texts.extend(&key.defaults);
            }
            if !texts.is_empty() {
                let values = texts.into_iter().flat_map(|text| key.split(text));
                flags.insert(key.name.clone(), values.map(str::to_owned).collect());
            }
        }
        let arguments = command.arguments();
        Self { kind: command.kind, settings: command.settings, arguments, flags }
    }
}

impl TryFrom<StoredCommand> for JobCommand {
    type Error = Mistake;

    fn try_from(stored: StoredCommand) -> Result<Self, Mistake> {
        let line = stored.settings.first().map_or(1, |setting| setting.line);
        Self::new(stored.kind, stored.settings, line)
    }
}

#[cfg(test)]
mod tests {
    use clap::Arg;
    use strum::VariantArray;

    use super::*;

    fn setting(key: &str, value: &str) -> Setting {
        Setting { key: key.into(), value: value.into(), line: 1, maker: None }
    }

    fn legal_value(key: &Key, arg: &Arg) -> String {
        match (key.name.as_str(), arg.get_possible_values().first()) {
            _ if key.value_type == ValueType::Bool => "true".into(),
            (_, Some(choice)) => choice.get_name().into(),
            ("map" | "answer-map", _) => "id=key".into(),
            ("language", _) => "c".into(),
            ("cutoff", _) => "2024".into(),
            ("price", _) => "m=1,2".into(),
            ("sarif-analyzer", _) => "lint=lint {file} {output}".into(),
            ("normalize", _) => "none".into(),
            _ => "7".into(),
        }
    }

    /// A flag whose name or type differs between clap and serde fails here.
    #[test]
    fn every_flag_of_every_command_is_a_key_of_its_request() {
        for &kind in Kind::VARIANTS {
            let (keys, description) = (Keys::of(kind), JobRequest::description(kind));
            let settings = keys.iter().zip(description.get_arguments());
            let settings = settings
                .filter(|(key, _)| key.is_required || keys.settable(&key.name).is_ok())
                .map(|(key, arg)| setting(&key.name, &legal_value(key, arg)));
            if let Err(mistake) = JobCommand::new(kind, settings.collect(), 1) {
                panic!("{kind:?}: {mistake}");
            }
        }
    }

    #[test]
    fn a_value_is_read_by_the_type_of_its_field() {
        let given =
            [("model", "null:all"), ("split", "2024"), ("limit", "5"), ("task", "locate,assess")];
        let settings = given.map(|(key, value)| setting(key, value)).to_vec();
        let command = JobCommand::new(Kind::Eval, settings, 1).unwrap();
        let JobRequest::Eval(request) = command.request else { panic!("no eval") };
        assert_eq!((request.split.as_deref(), request.limit), (Some("2024"), Some(5)));
        assert_eq!(request.tasks().len(), 2);
    }
}
