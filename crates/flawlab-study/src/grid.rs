//! From steps to jobs: one for each combination of a step's lists.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flawlab_core::{Task, seed};
use flawlab_report::Format;
use flawlab_request::{Choice, RequestError, file_ending};

use crate::command::JobCommand;
use crate::error::{Mistake, Problem, Suggestion};
use crate::file::{self, Entry, Scalar, Step, StudyFile};
use crate::job::{Job, Study};
use crate::job_names::{Coordinate, JobNamer};
use crate::keys::{Key, Keys};
use crate::kind::{Kind, Product};
use crate::setting::Setting;
use crate::stamps::stamps;

const MOST_JOBS: usize = 100_000;

type Result<T> = std::result::Result<T, Mistake>;

/// Makes the jobs of the study that `text` describes. Paths are seen from the working directory.
pub fn plan(text: &str, out: &Path) -> Result<Study> {
    let file = file::read(text)?;
    for Entry { key, line, .. } in &file.defaults {
        if file.steps.iter().all(|step| Keys::of(step.kind).settable(key).is_err()) {
            return Err(Problem::UnusedDefault { key: key.clone() }.on(*line));
        }
    }
    let mut planner =
        Planner { file: &file, out, jobs: Vec::new(), places: Vec::new(), planned: HashMap::new() };
    for step in &file.steps {
        planner.jobs_of(&step.name, step.line)?;
    }
    let jobs = planner.jobs;
    Ok(Study { out: out.to_owned(), jobs, rates: file.rates, slurm: file.slurm })
}

/// Some or all of the settings of one job, and where in the grid they put it.
#[derive(Clone, Default)]
struct Cell {
    settings: Vec<Setting>,
    place: Vec<Coordinate>,
}

impl Cell {
    /// Gives `None` if the two took different values of one list, so that a model never meets
    /// another seed's split.
    fn join(&self, other: &Self) -> Option<Self> {
        let mut joined = self.clone();
        for coordinate in &other.place {
            match joined.place.iter().find(|taken| taken.list == coordinate.list) {
                Some(taken) if taken != coordinate => return None,
                Some(_) => {}
                None => joined.place.push(coordinate.clone()),
            }
        }
        joined.settings.extend(other.settings.iter().cloned());
        Some(joined)
    }
}

struct Planner<'a> {
    file: &'a StudyFile,
    out: &'a Path,
    jobs: Vec<Job>,
    /// The place in the grid of each job.
    places: Vec<Vec<Coordinate>>,
    /// The jobs of each step, or `None` while it is being planned.
    planned: HashMap<&'a str, Option<Range<usize>>>,
}

impl<'a> Planner<'a> {
    /// Plans the step of this name, unless that is done already. `line` is where the name was used.
    fn jobs_of(&mut self, name: &str, line: usize) -> Result<Range<usize>> {
        let Some(step) = self.file.steps.iter().find(|step| step.name == name) else {
            let names = self.file.steps.iter().map(|step| step.name.as_str());
            let suggestion = Suggestion::new(name, names);
            return Err(Problem::UnknownStep { name: name.into(), suggestion }.on(line));
        };
        if let Some(known) = self.planned.get(name) {
            return known.clone().ok_or_else(|| Problem::Cycle { name: name.into() }.on(line));
        }
        self.planned.insert(&step.name, None);
        let jobs = self.expand(step)?;
        self.planned.insert(&step.name, Some(jobs.clone()));
        Ok(jobs)
    }

    fn expand(&mut self, step: &'a Step) -> Result<Range<usize>> {
        let mut cells = vec![Cell::default()];
        let mut entries = self.entries_of(step)?;
        let has_models = entries.iter().any(|(key, _)| key.name == "model");
        let names = entries.extract_if(.., |(key, _)| has_models && key.name == "name").next();
        for (key, entry) in entries {
            let names = names.filter(|_| key.name == "model").map(|(_, names)| names);
            let mut choices = self.choices(key, entry, names)?;
            if key.takes_whole_list() {
                let settings = choices.into_iter().flat_map(|choice| choice.settings).collect();
                choices = vec![Cell { settings, place: Vec::new() }];
            }
            let joined =
                cells.iter().flat_map(|cell| choices.iter().filter_map(|choice| cell.join(choice)));
            cells = joined.take(MOST_JOBS + 1).collect();
            if cells.len() + self.jobs.len() > MOST_JOBS {
                return Err(Problem::TooManyJobs { most: MOST_JOBS }.on(entry.line));
            }
        }
        let mut after = BTreeSet::new();
        for Scalar { text, line } in &step.after {
            after.extend(self.jobs_of(text.trim_start_matches('@'), *line)?);
        }
        let (first, mut namer) = (self.jobs.len(), JobNamer::new(&step.name));
        for Cell { settings, place } in cells {
            self.jobs.push(self.job(step, namer.name(&place), settings, after.clone())?);
            self.places.push(place);
        }
        Ok(first..self.jobs.len())
    }

    /// The step's own entries, then the defaults that it takes and does not override.
    fn entries_of(&self, step: &'a Step) -> Result<Vec<(&'static Key, &'a Entry)>> {
        let (keys, mut entries) = (Keys::of(step.kind), Vec::new());
        for entry in &step.entries {
            let key = keys.settable(&entry.key).map_err(|problem| problem.on(entry.line))?;
            entries.push((key, entry));
        }
        if let Some(shards) = step.shards
            && !keys.has("shard")
        {
            return Err(Problem::CannotShard.on(shards.line));
        }
        for default in &self.file.defaults {
            if let Ok(key) = keys.settable(&default.key)
                && step.entries.iter().all(|entry| entry.key != default.key)
            {
                entries.push((key, default));
            }
        }
        Ok(entries)
    }

    /// One cell for each value of the entry, and for each job of a step that a value names. Each
    /// of any `names` goes with the value at its position.
    fn choices(&mut self, key: &Key, entry: &Entry, names: Option<&Entry>) -> Result<Vec<Cell>> {
        if let Some(names) = names.filter(|names| names.values.len() != entry.values.len()) {
            let counts =
                RequestError::NameCount { names: names.values.len(), models: entry.values.len() };
            return Err(Problem::Request(counts).on(names.line));
        }
        let values = BTreeSet::from_iter(entry.values.iter().map(|value| value.text.as_str()));
        let list = seed::hash([key.name.as_str()].into_iter().chain(values));
        let mut choices = Vec::new();
        for (position, Scalar { text, line }) in entry.values.iter().enumerate() {
            let mut place = Vec::new();
            if entry.is_list {
                place.push(Coordinate::new(list.clone(), key, text));
            }
            let name = names.map(|names| {
                let Scalar { text, line } = &names.values[position];
                Setting { key: "name".into(), value: text.clone(), line: *line, maker: None }
            });
            let settings = |value, maker| {
                let setting = Setting { key: key.name.clone(), value, line: *line, maker };
                Vec::from_iter([setting].into_iter().chain(name.clone()))
            };
            let Some(step) = text.strip_prefix('@') else {
                choices.push(Cell { settings: settings(text.clone(), None), place });
                continue;
            };
            for maker in self.jobs_of(step, *line)? {
                let job = &self.jobs[maker];
                check_product(key, job).map_err(|problem| problem.on(*line))?;
                let settings = settings(job.output.display().to_string(), Some(maker));
                choices.push(Cell { settings, place: [&place[..], &self.places[maker]].concat() });
            }
        }
        Ok(choices)
    }

    fn job(
        &self,
        step: &Step,
        name: String,
        mut settings: Vec<Setting>,
        mut needs: BTreeSet<usize>,
    ) -> Result<Job> {
        let (kind, line, keys) = (step.kind, step.line, Keys::of(step.kind));
        let output = self.output_path(kind, &name, &settings);
        let mut inputs = Vec::new();
        for setting in settings.iter().filter(|setting| setting.maker.is_none()) {
            let is_data =
                keys.get(&setting.key).is_ok_and(|key| key.product() == Some(Product::Data));
            inputs.extend(stamps(&setting.value, is_data, self.out));
        }
        needs.extend(settings.iter().filter_map(|setting| setting.maker));

        let limits_cost = settings.iter().any(|setting| setting.key == "max-cost");
        if limits_cost {
            // They go first, so that the step's own prices override them.
            settings.splice(0..0, self.prices(line));
        }
        let mut set = |key: &str, value: String| {
            settings.push(Setting { key: key.into(), value, line, maker: None });
        };
        if kind == Kind::Complete {
            set("task", Task::Complete.to_string());
        }
        if let Some(key) = ["out", "output"].into_iter().find(|key| keys.has(key)) {
            set(key, output.display().to_string());
        }
        let command = JobCommand::new(kind, settings, line)?;

        let earlier = needs.iter().map(|&need| &self.jobs[need].fingerprint);
        let hashed = command.flags.iter().chain(&inputs).chain(earlier);
        Ok(Job {
            fingerprint: seed::hash(hashed.map(String::as_str)),
            step: step.name.clone(),
            shards: step.shards.map_or(1, |shards| shards.count),
            slurm: self.file.slurm.overlaid(&step.slurm),
            name,
            line,
            command,
            output,
            needs,
        })
    }

    /// The prices under `[rates]`, as a job takes them.
    fn prices(&self, line: usize) -> impl Iterator<Item = Setting> {
        self.file.rates.iter().filter_map(move |(model, rates)| {
            let value = format!("{model}={},{}", rates.input?, rates.output?);
            Some(Setting { key: "price".into(), value, line, maker: None })
        })
    }

    fn output_path(&self, kind: Kind, name: &str, settings: &[Setting]) -> PathBuf {
        let file_name = match kind {
            Kind::Check => format!("{name}.txt"),
            Kind::Report if settings.iter().any(|setting| setting.key == "figure") => {
                format!("{name}.pdf")
            }
            Kind::Report => {
                let given = settings.iter().find(|setting| setting.key == "format");
                let format = given.and_then(|setting| Format::from_choice_name(&setting.value));
                let has_metrics = settings.iter().any(|setting| setting.key == "metrics");
                let usual = if has_metrics { Format::Latex } else { Format::Html };
                format!("{name}.{}", file_ending(format.unwrap_or(usual)))
            }
            _ if kind.leaves(Product::Data) => format!("{name}.jsonl"),
            _ => name.to_owned(),
        };
        self.out.join(kind.name()).join(file_name)
    }
}

/// Checks that `maker` makes what `key` takes.
fn check_product(key: &Key, maker: &Job) -> std::result::Result<(), Problem> {
    match key.product() {
        Some(product) if maker.kind().leaves(product) => Ok(()),
        Some(product) => Err(Problem::WrongProduct {
            key: key.name.clone(),
            product: product.into(),
            kind: maker.kind().name(),
            step: maker.step.clone(),
        }),
        None => Err(Problem::TakesNoProduct { key: key.name.clone() }),
    }
}
