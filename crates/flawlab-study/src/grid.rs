//! From steps to jobs: one for each combination of a step's lists.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

use flawlab_core::seed;

use crate::error::{Mistake, refuse, suggestion};
use crate::file::{self, Entry, File, Step, Value};
use crate::flags::Flags;
use crate::job::{Job, Setting, Study};
use crate::kind::{Kind, Product};
use crate::stamps::stamps;

const MOST_JOBS: usize = 100_000;
const LONGEST_NAME: usize = 120;

type Result<T> = std::result::Result<T, Mistake>;

/// Which value of one list a job has, or a job before it had.
#[derive(Clone, PartialEq)]
struct Coordinate {
    /// A key with the same values is one list, in whichever step.
    list: String,
    value: String,
    word: String,
}

#[derive(Clone, Default)]
struct Cell {
    settings: Vec<Setting>,
    place: Vec<Coordinate>,
}

impl Cell {
    /// `None` where they took different values of one list, so that a model never meets another
    /// seed's split.
    fn join(&self, other: &Self) -> Option<Self> {
        let mut joined = self.clone();
        for coordinate in &other.place {
            match joined.place.iter().find(|own| own.list == coordinate.list) {
                Some(own) if own != coordinate => return None,
                Some(_) => {}
                None => joined.place.push(coordinate.clone()),
            }
        }
        joined.settings.extend(other.settings.iter().cloned());
        Some(joined)
    }
}

struct Planner<'a> {
    file: &'a File,
    flawlab: &'a clap::Command,
    out: &'a Path,
    jobs: Vec<Job>,
    places: Vec<Vec<Coordinate>>,
    /// The jobs of each step; `None` while it is being planned.
    planned: HashMap<&'a str, Option<Range<usize>>>,
}

/// `flawlab` is the parser of the commands. Paths are seen from the working directory.
pub fn plan(text: &str, out: &Path, flawlab: &clap::Command) -> Result<Study> {
    let file = file::read(text)?;
    for Entry { key, line, .. } in &file.defaults {
        if !file.steps.iter().any(|step| Flags::of(step.kind, flawlab).takes(key)) {
            return refuse(*line, format!("no step takes `{key}` as a default"));
        }
    }
    let mut planner = Planner {
        file: &file,
        flawlab,
        out,
        jobs: Vec::new(),
        places: Vec::new(),
        planned: HashMap::new(),
    };
    for step in &file.steps {
        planner.jobs_of(&step.name, step.line)?;
    }
    let jobs = planner.jobs;
    Ok(Study { out: out.to_owned(), jobs, rates: file.rates, slurm: file.slurm })
}

impl<'a> Planner<'a> {
    /// `line` is where the name was used.
    fn jobs_of(&mut self, name: &str, line: usize) -> Result<Range<usize>> {
        let Some(step) = self.file.steps.iter().find(|step| step.name == name) else {
            let near = suggestion(name, self.file.steps.iter().map(|step| &*step.name));
            return refuse(line, format!("no step or list is named `{name}`{near}"));
        };
        if let Some(known) = self.planned.get(name) {
            return known.clone().ok_or_else(|| {
                Mistake::new(line, format!("`{name}` would have to wait for itself"))
            });
        }
        self.planned.insert(&step.name, None);
        let jobs = self.expand(step)?;
        self.planned.insert(&step.name, Some(jobs.clone()));
        Ok(jobs)
    }

    fn expand(&mut self, step: &'a Step) -> Result<Range<usize>> {
        let flags = Flags::of(step.kind, self.flawlab);
        step.entries.iter().try_for_each(|entry| flags.check_key(&entry.key, entry.line))?;
        if let Some((_, line)) = step.shards.filter(|_| !flags.has("shard")) {
            return refuse(line, "only eval, complete and audit have `shards`");
        }
        let is_open = |entry: &&Entry| {
            flags.takes(&entry.key) && step.entries.iter().all(|own| own.key != entry.key)
        };
        let defaults = self.file.defaults.iter().filter(is_open);
        let mut cells = vec![Cell::default()];
        for entry in step.entries.iter().chain(defaults) {
            let mut choices = self.choices(entry)?;
            if flags.gathers(&entry.key) {
                choices = vec![Cell {
                    settings: choices.into_iter().flat_map(|own| own.settings).collect(),
                    place: Vec::new(),
                }];
            }
            let joined =
                cells.iter().flat_map(|cell| choices.iter().filter_map(|choice| cell.join(choice)));
            cells = joined.take(MOST_JOBS + 1).collect();
            if cells.len() + self.jobs.len() > MOST_JOBS {
                return refuse(entry.line, format!("that makes more than {MOST_JOBS} jobs"));
            }
        }
        let mut after = BTreeSet::new();
        for Value { text, line } in &step.after {
            after.extend(self.jobs_of(text.trim_start_matches('@'), *line)?);
        }
        let first = self.jobs.len();
        for (name, cell) in names(&step.name, &cells).into_iter().zip(cells) {
            self.jobs.push(self.job(step, &flags, name, cell.settings, after.clone())?);
            self.places.push(cell.place);
        }
        Ok(first..self.jobs.len())
    }

    /// One for each value, and for each job of a step that a value names.
    fn choices(&mut self, entry: &Entry) -> Result<Vec<Cell>> {
        let (key, mut choices) = (&entry.key, Vec::new());
        let values = BTreeSet::from_iter(entry.values.iter().map(|own| &*own.text));
        let list = seed::hash([&**key].into_iter().chain(values));
        for Value { text, line } in &entry.values {
            let own = Coordinate { list: list.clone(), value: text.clone(), word: word(key, text) };
            let place = Vec::from_iter(entry.is_list.then_some(own));
            let setting =
                |value, maker| vec![Setting { key: key.clone(), value, line: *line, maker }];
            let Some(name) = text.strip_prefix('@') else {
                choices.push(Cell { settings: setting(text.clone(), None), place });
                continue;
            };
            for maker in self.jobs_of(name, *line)? {
                let job = &self.jobs[maker];
                match Product::wanted_by(key) {
                    Some(product) if job.kind.leaves(product) => {}
                    Some(product) => {
                        return refuse(
                            *line,
                            format!(
                                "`{key}` needs {}, and [{}.{name}] makes none",
                                product.words(),
                                job.kind.name()
                            ),
                        );
                    }
                    None => return refuse(*line, format!("`{key}` cannot take what a step makes")),
                }
                let settings = setting(job.output.display().to_string(), Some(maker));
                choices.push(Cell { settings, place: [&place[..], &self.places[maker]].concat() });
            }
        }
        Ok(choices)
    }

    fn job(
        &self,
        step: &Step,
        flags: &Flags,
        name: String,
        mut settings: Vec<Setting>,
        mut needs: BTreeSet<usize>,
    ) -> Result<Job> {
        let (kind, line) = (step.kind, step.line);
        let own = |key: &str, value: &str| Setting {
            key: key.into(),
            value: value.into(),
            line,
            maker: None,
        };
        let format = settings.iter().find(|own| own.key == "format").map(|own| &*own.value);
        let ending = match (kind, format) {
            (Kind::Check, _) | (Kind::Report, Some("text")) => ".txt".to_owned(),
            (Kind::Report, Some("markdown")) => ".md".into(),
            (Kind::Report, Some("latex")) => ".tex".into(),
            (Kind::Report, format) => format!(".{}", format.unwrap_or("html")),
            _ if kind.leaves(Product::Data) => ".jsonl".into(),
            _ => String::new(),
        };
        let output = self.out.join(kind.name()).join(format!("{name}{ending}"));
        let inputs = Vec::from_iter(
            settings.iter().filter(|own| own.maker.is_none()).flat_map(|own| stamps(own, self.out)),
        );
        settings.extend((kind == Kind::Complete).then(|| own("task", "complete")));
        let target = ["out", "output"].into_iter().find(|key| flags.has(key));
        settings.extend(target.map(|key| own(key, &output.display().to_string())));
        needs.extend(settings.iter().filter_map(|own| own.maker));

        let words = flags.spell(&settings)?;
        let earlier = needs.iter().map(|&need| &self.jobs[need].fingerprint);
        Ok(Job {
            fingerprint: seed::hash(words.iter().chain(&inputs).chain(earlier).map(String::as_str)),
            flags: flags.parse(&words, &settings, line)?,
            arguments: kind.command().iter().map(|&own| own.to_owned()).chain(words).collect(),
            step: step.name.clone(),
            shards: step.shards.map_or(1, |(count, _)| count),
            slurm: self.file.slurm.overlaid(&step.slurm),
            kind,
            name,
            line,
            settings,
            output,
            needs,
        })
    }
}

/// A value as part of a file's name.
fn word(key: &str, value: &str) -> String {
    let is_named = Product::wanted_by(key).is_some() || ["method", "task", "format"].contains(&key);
    let path = value.split("@http").next().unwrap_or(value);
    let last = path.rsplit(['/', '\\', ':']).find(|part| !part.is_empty()).unwrap_or(path);
    let last = [".gz", ".zst", ".jsonl", ".json", ".csv", ".parquet"]
        .iter()
        .fold(last, |own, ending| own.strip_suffix(ending).unwrap_or(own));
    let word = if is_named { last.to_owned() } else { format!("{key}-{last}") };
    word.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-")
        .trim_matches(['-', '.'])
        .into()
}

/// One that is taken or too long ends in a hash of its values.
fn names(step: &str, cells: &[Cell]) -> Vec<String> {
    let plain = |cell: &Cell| {
        Vec::from_iter([step].into_iter().chain(cell.place.iter().map(|own| &*own.word))).join(".")
    };
    let mut taken = BTreeSet::new();
    let name = |cell: &Cell| match plain(cell) {
        name if taken.insert(name.to_lowercase()) && name.len() <= LONGEST_NAME => name,
        name => format!(
            "{name:.LONGEST_NAME$}-{:.8}",
            seed::hash(cell.place.iter().map(|own| &*own.value))
        ),
    };
    cells.iter().map(name).collect()
}
