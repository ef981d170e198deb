//! A study's TOML, with the line of everything in it.

use std::collections::BTreeMap;

use strum::VariantArray;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Mistake, Problem, Suggestion};
use crate::kind::Kind;
use crate::resources::{Rates, SlurmSettings};

/// The tables that are no steps.
const OTHER_TABLES: [&str; 4] = ["defaults", "lists", "rates", "slurm"];
/// A study sets these options of `sbatch` itself.
const RESERVED_SLURM_OPTIONS: [&str; 7] =
    ["array", "chdir", "dependency", "error", "output", "parsable", "wrap"];
const MOST_SHARDS: usize = 10_000;
const LONGEST_STEP_NAME: usize = 60;

type Result<T> = std::result::Result<T, Mistake>;

/// A text, a number or a truth value, spelt as a command line would have it.
#[derive(Debug, Clone)]
pub(crate) struct Scalar {
    pub text: String,
    pub line: usize,
}

/// A key with its value, or its list of values.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub key: String,
    pub line: usize,
    pub values: Vec<Scalar>,
    /// Even a list of one names its jobs, so that a second value renames none.
    pub is_list: bool,
}

/// A table `[KIND.NAME]`.
pub(crate) struct Step {
    pub kind: Kind,
    pub name: String,
    pub line: usize,
    pub entries: Vec<Entry>,
    pub after: Vec<Scalar>,
    pub shards: Option<Shards>,
    pub slurm: SlurmSettings,
}

/// A step's key `shards`.
#[derive(Clone, Copy)]
pub(crate) struct Shards {
    pub count: usize,
    pub line: usize,
}

/// All that a study's file says. Named lists are already put in where they are used.
#[derive(Default)]
pub(crate) struct StudyFile {
    pub defaults: Vec<Entry>,
    pub steps: Vec<Step>,
    pub rates: BTreeMap<String, Rates>,
    pub slurm: SlurmSettings,
}

/// A key of a table, with its value as the parser gives it.
struct Item<'a> {
    key: &'a str,
    line: usize,
    value: &'a Spanned<DeValue<'a>>,
}

impl Item<'_> {
    /// Keys may be written with `_` where their flags have `-`.
    fn dashed_key(&self) -> String {
        self.key.replace('_', "-")
    }
}

struct Reader<'a> {
    text: &'a str,
    lists: BTreeMap<String, Entry>,
}

pub(crate) fn read(text: &str) -> Result<StudyFile> {
    let mut reader = Reader { text, lists: BTreeMap::new() };
    let document = DeTable::parse(text).map_err(|cause| {
        let line = reader.line_of(cause.span().map_or(0, |span| span.start));
        Problem::Syntax(cause).on(line)
    })?;
    let mut tables = reader.items(document.get_ref());
    // A list may be used above its definition.
    tables.sort_by_key(|table| table.key != "lists");
    let mut file = StudyFile::default();
    for table in &tables {
        reader.add_table(table, &mut file)?;
    }
    file.steps.sort_by_key(|step| step.line);
    reader.check_names(&file.steps)?;
    Ok(file)
}

fn kind_of(table: &Item<'_>) -> Result<Kind> {
    table.key.parse().map_err(|_| {
        let kinds = Kind::VARIANTS.iter().map(|kind| kind.name());
        let known = Vec::from_iter(kinds.chain(OTHER_TABLES));
        let suggestion = Suggestion::new(table.key, known.iter().copied());
        Problem::UnknownTable { key: table.key.into(), known, suggestion }.on(table.line)
    })
}

impl Reader<'_> {
    fn add_table(&mut self, table: &Item<'_>, file: &mut StudyFile) -> Result<()> {
        match table.key {
            "lists" => {
                for list in self.items_of(table)? {
                    let entry = Entry { is_list: true, ..self.entry(&list)? };
                    self.lists.insert(list.key.into(), entry);
                }
            }
            "defaults" => file.defaults = self.entries(&self.items_of(table)?)?,
            "rates" => {
                for model in self.items_of(table)? {
                    file.rates.insert(model.key.into(), self.rates(&model)?);
                }
            }
            "slurm" => file.slurm = self.slurm_settings(table)?,
            _ => {
                let kind = kind_of(table)?;
                for step in self.items_of(table)? {
                    file.steps.push(self.step(kind, &step)?);
                }
            }
        }
        Ok(())
    }

    fn check_names(&self, steps: &[Step]) -> Result<()> {
        if steps.is_empty() {
            return Err(Problem::NoStep.on(1));
        }
        for (index, step) in steps.iter().enumerate() {
            // Some file systems ignore case.
            let is_namesake = |earlier: &&Step| earlier.name.eq_ignore_ascii_case(&step.name);
            let earlier_step = steps[..index].iter().find(is_namesake).map(|earlier| earlier.line);
            let list = self.lists.get(&step.name).map(|list| list.line);
            if let Some(line) = earlier_step.or(list) {
                return Err(Problem::NameTaken { name: step.name.clone(), line }.on(step.line));
            }
        }
        Ok(())
    }

    fn line_of(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    /// The table's items, in the file's order.
    fn items<'b>(&self, table: &'b DeTable<'b>) -> Vec<Item<'b>> {
        let mut pairs = Vec::from_iter(table);
        pairs.sort_by_key(|(key, _)| key.span().start);
        let items = pairs.into_iter().map(|(key, value)| Item {
            key: key.get_ref(),
            line: self.line_of(key.span().start),
            value,
        });
        items.collect()
    }

    fn items_of<'b>(&self, item: &Item<'b>) -> Result<Vec<Item<'b>>> {
        match item.value.get_ref() {
            DeValue::Table(table) => Ok(self.items(table)),
            _ => Err(Problem::NotATable { key: item.key.into() }.on(item.line)),
        }
    }

    fn scalar(&self, key: &str, value: &Spanned<DeValue<'_>>) -> Result<Scalar> {
        let line = self.line_of(value.span().start);
        let text = match value.get_ref() {
            DeValue::String(text) if !text.contains('\0') => text.to_string(),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map_err(|cause| Problem::HugeInteger(cause).on(line))?
                .to_string(),
            DeValue::Float(number) => number.as_str().into(),
            DeValue::Boolean(is_on) => is_on.to_string(),
            DeValue::Datetime(date) => date.to_string(),
            _ => return Err(Problem::NotAScalar { key: key.into() }.on(line)),
        };
        Ok(Scalar { text, line })
    }

    fn entry(&self, item: &Item<'_>) -> Result<Entry> {
        let (given, mut is_list) = match item.value.get_ref() {
            DeValue::Array(values) => (Vec::from_iter(values), true),
            _ => (vec![item.value], false),
        };
        let mut values: Vec<Scalar> = Vec::new();
        for value in given {
            let value = self.scalar(item.key, value)?;
            let list = value.text.strip_prefix('@').and_then(|name| self.lists.get(name));
            is_list |= list.is_some();
            for value in list.map_or(vec![value], |list| list.values.clone()) {
                if values.iter().any(|earlier| earlier.text == value.text) {
                    let problem =
                        Problem::RepeatedValue { key: item.key.into(), value: value.text };
                    return Err(problem.on(value.line));
                }
                values.push(value);
            }
        }
        if values.is_empty() {
            return Err(Problem::EmptyList { key: item.key.into() }.on(item.line));
        }
        Ok(Entry { key: item.dashed_key(), line: item.line, values, is_list })
    }

    fn entries(&self, items: &[Item<'_>]) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        for item in items {
            let entry = self.entry(item)?;
            if entries.iter().any(|earlier| earlier.key == entry.key) {
                return Err(Problem::RepeatedKey { key: entry.key }.on(item.line));
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn step(&self, kind: Kind, table: &Item<'_>) -> Result<Step> {
        let (name, line) = (table.key, table.line);
        if !table.value.get_ref().is_table() {
            return Err(Problem::UnnamedStep { key: name.into(), kind: kind.name() }.on(line));
        }
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain || name.len() > LONGEST_STEP_NAME {
            return Err(Problem::InvalidStepName { most: LONGEST_STEP_NAME }.on(line));
        }
        let (mut after, mut shards, mut slurm) = (Vec::new(), None, SlurmSettings::default());
        let mut fields = Vec::new();
        for item in self.items_of(table)? {
            match item.key {
                "after" => after = self.entry(&item)?.values,
                "slurm" => slurm = self.slurm_settings(&item)?,
                "shards" => shards = Some(self.shards(&item)?),
                _ => fields.push(item),
            }
        }
        let entries = self.entries(&fields)?;
        Ok(Step { kind, name: name.into(), line, entries, after, shards, slurm })
    }

    fn shards(&self, item: &Item<'_>) -> Result<Shards> {
        match self.scalar(item.key, item.value)?.text.parse() {
            Ok(count @ 1..=MOST_SHARDS) => Ok(Shards { count, line: item.line }),
            _ => Err(Problem::InvalidShards { most: MOST_SHARDS }.on(item.line)),
        }
    }

    fn rates(&self, model: &Item<'_>) -> Result<Rates> {
        let mut rates = Rates::default();
        for item in self.items_of(model)? {
            match item.dashed_key().as_str() {
                "input" => rates.input = Some(self.rate(&item, 0.0)?),
                "output" => rates.output = Some(self.rate(&item, 0.0)?),
                "tokens-per-second" => rates.tokens_per_second = Some(self.rate(&item, 0.001)?),
                _ => return Err(Problem::UnknownRate.on(item.line)),
            }
        }
        Ok(rates)
    }

    fn rate(&self, item: &Item<'_>, least: f64) -> Result<f64> {
        match self.scalar(item.key, item.value)?.text.parse() {
            Ok(rate) if (least..1e12).contains(&rate) => Ok(rate),
            _ => Err(Problem::TooSmall { key: item.dashed_key(), least }.on(item.line)),
        }
    }

    fn count(&self, item: &Item<'_>) -> Result<usize> {
        match self.scalar(item.key, item.value)?.text.parse() {
            Ok(count @ 1..) => Ok(count),
            _ => Err(Problem::TooSmall { key: item.dashed_key(), least: 1.0 }.on(item.line)),
        }
    }

    fn slurm_settings(&self, table: &Item<'_>) -> Result<SlurmSettings> {
        let mut slurm = SlurmSettings { line: table.line, ..SlurmSettings::default() };
        for item in self.items_of(table)? {
            let (key, text) = (item.dashed_key(), self.scalar(item.key, item.value)?.text);
            match key.as_str() {
                "setup" => slurm.setup = text.replace("\r\n", "\n"),
                "max-array" => slurm.max_array = Some(self.count(&item)?),
                "at-once" => slurm.at_once = Some(self.count(&item)?),
                option if RESERVED_SLURM_OPTIONS.contains(&option) => {
                    return Err(Problem::ReservedKey { key }.on(item.line));
                }
                _ => {
                    slurm.options.insert(key, text);
                }
            }
        }
        Ok(slurm)
    }
}
