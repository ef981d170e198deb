//! The keys that each kind of step takes, which are the fields of its request.

use std::any::TypeId;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{Arg, ArgAction};
use flawlab_core::ModelSpec;
use serde_json::{Number, Value};
use strum::VariantArray;

use crate::error::{Problem, Suggestion};
use crate::kind::{Kind, Product};
use crate::request::JobRequest;

/// A study sets these itself, or has no use for them.
const RESERVED: [&str; 9] = [
    "dry-run",
    "out",
    "output",
    "shard",
    "shared-flags",
    "json",
    "show-prompts",
    "help",
    "version",
];
/// Every step takes these beside the fields of its request.
const STEP_KEYS: [&str; 3] = ["shards", "slurm", "after"];

/// What a key's values are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueType {
    Bool,
    /// A whole number from 0 up.
    Unsigned,
    Float,
    Model,
    Path,
    Text,
}

/// One field of a request.
#[derive(Debug)]
pub(crate) struct Key {
    pub name: String,
    pub value_type: ValueType,
    pub is_required: bool,
    /// Whether a command line gives its values without a flag.
    pub is_positional: bool,
    pub is_list: bool,
    /// What may join several values of a list in one text.
    delimiter: Option<char>,
    pub defaults: Vec<String>,
}

impl Key {
    fn of(arg: &Arg) -> Self {
        let parsed = arg.get_value_parser().type_id();
        let unsigned = [TypeId::of::<u32>(), TypeId::of::<u64>(), TypeId::of::<usize>()];
        let value_type = if !arg.get_action().takes_values() {
            ValueType::Bool
        } else if unsigned.into_iter().any(|number| parsed == number) {
            ValueType::Unsigned
        } else if parsed == TypeId::of::<f64>() {
            ValueType::Float
        } else if parsed == TypeId::of::<ModelSpec>() {
            ValueType::Model
        } else if parsed == TypeId::of::<PathBuf>() {
            ValueType::Path
        } else {
            ValueType::Text
        };
        let defaults = arg.get_default_values().iter();
        Self {
            name: arg.get_long().unwrap_or(arg.get_id().as_str()).to_owned(),
            value_type,
            is_required: arg.is_required_set(),
            is_positional: arg.is_positional(),
            is_list: matches!(arg.get_action(), ArgAction::Append),
            delimiter: arg.get_value_delimiter(),
            defaults: defaults.map(|value| value.to_string_lossy().into_owned()).collect(),
        }
    }

    /// How messages name it on a command line.
    pub fn argument(&self) -> String {
        if self.is_positional { self.name.to_uppercase() } else { format!("--{}", self.name) }
    }

    /// Whether one job gets a whole list. Each model has its own job, so that it fails alone.
    pub fn takes_whole_list(&self) -> bool {
        self.is_list && self.value_type != ValueType::Model
    }

    /// What a step must make in order to be named under this key.
    pub fn product(&self) -> Option<Product> {
        match self.name.as_str() {
            _ if self.value_type == ValueType::Model => Some(Product::Model),
            "data" | "train" | "labels" | "exclude" => Some(Product::Data),
            "runs" => Some(Product::Run),
            "audit" => Some(Product::Audit),
            _ => None,
        }
    }

    /// The values in `text`, which holds several where they may be joined by commas.
    pub fn split<'a>(&self, text: &'a str) -> Vec<&'a str> {
        match self.delimiter {
            Some(delimiter) => text.split(delimiter).collect(),
            None => vec![text],
        }
    }

    /// One value as serde expects it. A study may quote a number, or leave a name such as `2024`
    /// unquoted. What does not fit stays text, for serde to refuse.
    pub fn typed(&self, text: &str) -> Value {
        let typed = match self.value_type {
            ValueType::Bool => text.parse().ok().map(Value::Bool),
            ValueType::Unsigned => text.parse::<u64>().ok().map(Value::from),
            ValueType::Float => text.parse().ok().and_then(Number::from_f64).map(Value::Number),
            ValueType::Model | ValueType::Path | ValueType::Text => None,
        };
        typed.unwrap_or_else(|| text.into())
    }
}

/// The fields of one kind of request.
#[derive(Debug)]
pub(crate) struct Keys {
    kind: Kind,
    all: Vec<Key>,
}

impl Keys {
    pub fn of(kind: Kind) -> &'static Self {
        static BY_KIND: LazyLock<HashMap<Kind, Keys>> =
            LazyLock::new(|| Kind::VARIANTS.iter().map(|&kind| (kind, Keys::new(kind))).collect());
        &BY_KIND[&kind]
    }

    fn new(kind: Kind) -> Self {
        let mut description = JobRequest::description(kind);
        description.build();
        Self { kind, all: description.get_arguments().map(Key::of).collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Key> {
        self.all.iter()
    }

    pub fn has(&self, name: &str) -> bool {
        self.all.iter().any(|key| key.name == name)
    }

    /// The key of this name, even if only the study may set it.
    pub fn get(&self, name: &str) -> Result<&Key, Problem> {
        self.all.iter().find(|key| key.name == name).ok_or_else(|| {
            let known = self.all.iter().map(|key| key.name.as_str());
            let known = known.filter(|known| !self.is_reserved(known)).chain(STEP_KEYS);
            Problem::UnknownKey {
                command: self.kind.subcommand().join(" "),
                key: name.to_owned(),
                suggestion: Suggestion::new(name, known),
            }
        })
    }

    /// The key of this name, if a step may set it.
    pub fn settable(&self, name: &str) -> Result<&Key, Problem> {
        let key = self.get(name)?;
        if self.is_reserved(name) {
            return Err(Problem::ReservedKey { key: name.to_owned() });
        }
        Ok(key)
    }

    fn is_reserved(&self, name: &str) -> bool {
        RESERVED.contains(&name) || self.kind == Kind::Complete && name == "task"
    }
}
