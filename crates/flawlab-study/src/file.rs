//! A study's TOML, with the line of everything in it.

use std::collections::BTreeMap;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Mistake, refuse, suggestion};
use crate::kind::Kind;
use crate::projection::Rates;
use crate::slurm::Resources;

const TABLES: [&str; 4] = ["defaults", "lists", "rates", "slurm"];
/// A study sets these itself.
const OWN_SLURM_OPTIONS: [&str; 7] =
    ["array", "chdir", "dependency", "error", "output", "parsable", "wrap"];
const MOST_SHARDS: usize = 10_000;

type Result<T> = std::result::Result<T, Mistake>;

#[derive(Debug, Clone)]
pub(crate) struct Value {
    pub text: String,
    pub line: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub key: String,
    pub line: usize,
    pub values: Vec<Value>,
    /// Even a list of one names its jobs, so that a second value renames none.
    pub is_list: bool,
}

pub(crate) struct Step {
    pub kind: Kind,
    pub name: String,
    pub line: usize,
    pub entries: Vec<Entry>,
    pub after: Vec<Value>,
    pub shards: Option<(usize, usize)>,
    pub slurm: Resources,
}

#[derive(Default)]
pub(crate) struct File {
    pub defaults: Vec<Entry>,
    pub steps: Vec<Step>,
    pub rates: BTreeMap<String, Rates>,
    pub slurm: Resources,
}

/// A key of a table.
struct Item<'a> {
    key: &'a str,
    line: usize,
    value: &'a Spanned<DeValue<'a>>,
}

struct Reader<'a> {
    text: &'a str,
    lists: BTreeMap<String, Entry>,
}

pub(crate) fn read(text: &str) -> Result<File> {
    let mut reader = Reader { text, lists: BTreeMap::new() };
    let document = DeTable::parse(text).map_err(|cause| {
        Mistake::new(reader.line(cause.span().map_or(0, |span| span.start)), cause.message())
    })?;
    let (mut items, mut file) = (reader.items(document.get_ref()), File::default());
    items.sort_by_key(|item| item.key != "lists");
    for item in &items {
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == item.key);
        match (item.key, kind) {
            ("lists", _) => {
                for list in reader.table(item)? {
                    reader
                        .lists
                        .insert(list.key.into(), Entry { is_list: true, ..reader.entry(&list)? });
                }
            }
            ("defaults", _) => file.defaults = reader.entries(&reader.table(item)?)?,
            ("rates", _) => {
                for model in reader.table(item)? {
                    file.rates.insert(model.key.into(), reader.rates(&model)?);
                }
            }
            ("slurm", _) => file.slurm = reader.resources(item)?,
            (_, Some(kind)) => {
                for step in reader.table(item)? {
                    file.steps.push(reader.step(kind, &step)?);
                }
            }
            (key, None) => {
                let known = Vec::from_iter(Kind::ALL.map(Kind::name).into_iter().chain(TABLES));
                let near = suggestion(key, known.iter().copied());
                return refuse(
                    item.line,
                    format!("`{key}` is none of the tables {}{near}", known.join(", ")),
                );
            }
        }
    }
    file.steps.sort_by_key(|step| step.line);
    for (at, step) in file.steps.iter().enumerate() {
        // Some file systems ignore case.
        let earlier = file.steps[..at].iter().find(|own| own.name.eq_ignore_ascii_case(&step.name));
        if let Some(line) =
            earlier.map(|own| own.line).or(reader.lists.get(&step.name).map(|own| own.line))
        {
            return refuse(step.line, format!("the name `{}` is taken on line {line}", step.name));
        }
    }
    if file.steps.is_empty() {
        return refuse(1, "it has no step, such as [eval.NAME] with a `model`");
    }
    Ok(file)
}

impl<'a> Reader<'a> {
    fn line(&self, byte: usize) -> usize {
        1 + self.text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
    }

    /// In the file's order.
    fn items<'b>(&self, table: &'b DeTable<'b>) -> Vec<Item<'b>> {
        let mut items = Vec::from_iter(table);
        items.sort_by_key(|(key, _)| key.span().start);
        items
            .into_iter()
            .map(|(key, value)| Item {
                key: key.get_ref(),
                line: self.line(key.span().start),
                value,
            })
            .collect()
    }

    fn table<'b>(&self, item: &Item<'b>) -> Result<Vec<Item<'b>>> {
        match item.value.get_ref() {
            DeValue::Table(table) => Ok(self.items(table)),
            _ => refuse(item.line, format!("`{}` must be a table, in single brackets", item.key)),
        }
    }

    fn value(&self, key: &str, value: &Spanned<DeValue<'_>>) -> Result<Value> {
        let line = self.line(value.span().start);
        let text = match value.get_ref() {
            DeValue::String(text) if !text.contains('\0') => text.to_string(),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map_err(|cause| Mistake::new(line, cause))?
                .to_string(),
            DeValue::Float(number) => number.as_str().into(),
            DeValue::Boolean(is_on) => is_on.to_string(),
            _ => return refuse(line, format!("`{key}` takes text, a number, true or false")),
        };
        Ok(Value { text, line })
    }

    fn entry(&self, item: &Item<'_>) -> Result<Entry> {
        let mut entry = Entry {
            key: item.key.replace('_', "-"),
            line: item.line,
            values: Vec::new(),
            is_list: false,
        };
        let given = match item.value.get_ref() {
            DeValue::Array(values) => {
                entry.is_list = true;
                Vec::from_iter(values)
            }
            _ => vec![item.value],
        };
        for value in given {
            let value = self.value(item.key, value)?;
            let list = value.text.strip_prefix('@').and_then(|name| self.lists.get(name));
            entry.is_list |= list.is_some();
            for value in list.map_or(vec![value], |list| list.values.clone()) {
                if entry.values.iter().any(|own| own.text == value.text) {
                    return refuse(value.line, format!("`{}` has {} twice", item.key, value.text));
                }
                entry.values.push(value);
            }
        }
        if entry.values.is_empty() {
            return refuse(item.line, format!("`{}` is an empty list", item.key));
        }
        Ok(entry)
    }

    fn entries(&self, items: &[Item<'_>]) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        for item in items {
            let entry = self.entry(item)?;
            if entries.iter().any(|own| own.key == entry.key) {
                return refuse(item.line, format!("`{}` is given twice", entry.key));
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn step(&self, kind: Kind, item: &Item<'_>) -> Result<Step> {
        let (name, line) = (item.key, item.line);
        if !item.value.get_ref().is_table() {
            return refuse(
                line,
                format!("a step needs a name: put `{name}` under [{}.NAME]", kind.name()),
            );
        }
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain || name.len() > 60 {
            return refuse(line, "a step's name has up to 60 letters, digits, `-` and `_`");
        }
        let (mut flags, mut after, mut shards, mut slurm) =
            (Vec::new(), Vec::new(), None, Resources::default());
        for own in self.table(item)? {
            match own.key {
                "after" => after = self.entry(&own)?.values,
                "slurm" => slurm = self.resources(&own)?,
                "shards" => match self.value(own.key, own.value)?.text.parse() {
                    Ok(count @ 1..=MOST_SHARDS) => shards = Some((count, own.line)),
                    _ => {
                        return refuse(
                            own.line,
                            format!("`shards` is a number from 1 to {MOST_SHARDS}"),
                        );
                    }
                },
                _ => flags.push(own),
            }
        }
        Ok(Step {
            kind,
            name: name.into(),
            line,
            entries: self.entries(&flags)?,
            after,
            shards,
            slurm,
        })
    }

    fn rates(&self, model: &Item<'_>) -> Result<Rates> {
        let mut rates = Rates::default();
        for item in self.table(model)? {
            let key = item.key.replace('_', "-");
            let (place, least) = match &*key {
                "input" => (&mut rates.input, 0.0),
                "output" => (&mut rates.output, 0.0),
                "tokens-per-second" => (&mut rates.tokens_per_second, 0.001),
                _ => {
                    return refuse(
                        item.line,
                        "a model's rates are `input`, `output` and `tokens-per-second`",
                    );
                }
            };
            *place = self
                .value(&key, item.value)?
                .text
                .parse()
                .ok()
                .filter(|rate| (least..1e12).contains(rate));
            if place.is_none() {
                return refuse(item.line, format!("`{key}` is a number from {least} up"));
            }
        }
        Ok(rates)
    }

    fn resources(&self, table: &Item<'_>) -> Result<Resources> {
        let mut resources = Resources { line: table.line, ..Resources::default() };
        for item in self.table(table)? {
            let (key, text) = (item.key.replace('_', "-"), self.value(item.key, item.value)?.text);
            match &*key {
                "setup" => resources.setup = text.replace("\r\n", "\n"),
                "max-array" | "at-once" => {
                    let Ok(count @ 1..) = text.parse() else {
                        return refuse(item.line, format!("`{key}` is a number from 1 up"));
                    };
                    *if key == "at-once" {
                        &mut resources.at_once
                    } else {
                        &mut resources.max_array
                    } = Some(count);
                }
                own if OWN_SLURM_OPTIONS.contains(&own) => {
                    return refuse(item.line, format!("the study sets `{key}` itself"));
                }
                _ => drop(resources.options.insert(key, text)),
            }
        }
        Ok(resources)
    }
}
