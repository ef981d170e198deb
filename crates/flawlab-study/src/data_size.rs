//! The data that a job reads, in the few numbers that a forecast needs.

use std::collections::HashMap;
use std::path::Path;

use flawlab_core::{TEST, TRAIN};
use flawlab_data::{DataError, Limits};
use flawlab_request::options::DataOptions;

use crate::error::{Mistake, Problem};
use crate::job::{Job, Study};
use crate::kind::Kind;
use crate::request::JobRequest;
use crate::setting::Setting;

const BYTES_PER_TOKEN: f64 = 3.0;
/// About this many lengths are kept of a data set.
const KEPT_LENGTHS: usize = 1000;

/// A data set in numbers.
#[derive(Debug, Clone, Default)]
pub(crate) struct DataSize {
    pub samples: f64,
    pub vulnerable: f64,
    /// The samples that `paired` would add.
    pub fixes: f64,
    /// The samples that name a commit, which an audit builds with their whole project.
    pub with_commit: f64,
    /// The share of the training split, if there is one.
    pub train: Option<f64>,
    /// The share of the test split, if there is one.
    pub test: Option<f64>,
    /// The lengths in bytes of some of its functions, from the shortest to the longest.
    lengths: Vec<usize>,
}

impl DataSize {
    /// The mean length of a function, when none counts for more than `most` tokens.
    pub fn mean_tokens(&self, most: f64) -> f64 {
        let tokens = self.lengths.iter().map(|&bytes| (bytes as f64 / BYTES_PER_TOKEN).min(most));
        tokens.sum::<f64>() / self.lengths.len().max(1) as f64
    }

    fn of_lengths(mut lengths: Vec<usize>) -> Self {
        let (samples, step) = (lengths.len() as f64, lengths.len() / KEPT_LENGTHS + 1);
        lengths.sort_unstable();
        let lengths = lengths.into_iter().skip(step / 2).step_by(step).collect();
        Self { samples, lengths, ..Self::default() }
    }

    fn pooled_with(self, other: Self) -> Self {
        Self {
            samples: self.samples + other.samples,
            vulnerable: self.vulnerable + other.vulnerable,
            fixes: self.fixes + other.fixes,
            with_commit: self.with_commit + other.with_commit,
            lengths: [self.lengths, other.lengths].concat(),
            ..self
        }
    }
}

/// Data that is there before the study runs.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Source {
    DataSet { name: String, options: DataOptions },
    Posts { path: String },
    StarterPrompts,
}

impl Source {
    fn data_set(name: &str, job: &Job) -> Self {
        let options = job.request().data_options().cloned().unwrap_or_default();
        Self::DataSet { name: name.to_owned(), options }
    }

    fn measure(&self) -> Result<DataSize, DataError> {
        let mut lengths = Vec::new();
        match self {
            Self::Posts { path } => {
                flawlab_data::read_records(Path::new(path), &Limits::default(), &mut |_, post| {
                    let answer = post.get("answer").and_then(|answer| answer.as_str());
                    // A prompt is the start of an answer.
                    lengths.push(answer.map_or(0, str::len) / 2);
                    Ok(())
                })?;
                Ok(DataSize::of_lengths(lengths))
            }
            Self::StarterPrompts => {
                lengths
                    .extend(flawlab_data::starter_prompts().iter().map(|prompt| prompt.code.len()));
                Ok(DataSize::of_lengths(lengths))
            }
            Self::DataSet { name, options } => {
                let mut with_commit = 0.0;
                let summary = flawlab_data::stream(name, &options.read_options(), &mut |sample| {
                    with_commit += f64::from(sample.commit.is_some());
                    lengths.push(sample.code.len());
                })?;
                let samples = summary.samples as f64;
                let share = |split| Some(summary.splits.get(split)?.samples as f64 / samples);
                Ok(DataSize {
                    samples,
                    vulnerable: (summary.vulnerable + summary.unlabelled) as f64,
                    fixes: summary.with_fix as f64,
                    with_commit,
                    train: share(TRAIN),
                    test: share(TEST),
                    ..DataSize::of_lengths(lengths)
                })
            }
        }
    }
}

/// Measures the data of a study's jobs, and reads each data set only once.
pub(crate) struct DataSizes<'a> {
    study: &'a Study,
    known: HashMap<Source, DataSize>,
}

impl<'a> DataSizes<'a> {
    pub fn new(study: &'a Study) -> Self {
        Self { study, known: HashMap::new() }
    }

    /// The size of all that a job works on. What the study has yet to make is judged by what it is
    /// made of.
    pub fn input_of(&mut self, job: &Job) -> Result<DataSize, Mistake> {
        let mut sizes = Vec::new();
        for Setting { key, value, line, maker } in &job.command.settings {
            let size = match (key.as_str(), maker) {
                ("data" | "audit", Some(maker)) => self.output_of(&self.study.jobs[*maker])?,
                ("data", None) => self.measure(Source::data_set(value, job), *line)?,
                ("posts", _) => self.measure(Source::Posts { path: value.clone() }, *line)?,
                _ => continue,
            };
            sizes.push(size);
        }
        match (sizes.into_iter().reduce(DataSize::pooled_with), job.request()) {
            (Some(pooled), _) => Ok(pooled),
            (None, JobRequest::Eval(request)) if request.completes() => {
                self.measure(Source::StarterPrompts, job.line)
            }
            (None, _) => self.measure(Source::data_set(flawlab_data::STARTER, job), job.line),
        }
    }

    /// Reads a job's data for training and its outside labels. No projection needs them, but reading
    /// finds a wrong path, and fetches what is on the hub.
    pub fn read_other_data(&mut self, job: &Job) -> Result<(), Mistake> {
        for Setting { key, value, line, maker } in &job.command.settings {
            if maker.is_none() && ["train", "labels", "exclude"].contains(&key.as_str()) {
                self.measure(Source::data_set(value, job), *line)?;
            }
        }
        Ok(())
    }

    fn output_of(&mut self, maker: &Job) -> Result<DataSize, Mistake> {
        let input = self.input_of(maker)?;
        if maker.kind() == Kind::Split {
            return Ok(DataSize { train: Some(0.8), test: Some(0.1), ..input });
        }
        Ok(input)
    }

    fn measure(&mut self, source: Source, line: usize) -> Result<DataSize, Mistake> {
        if let Some(size) = self.known.get(&source) {
            return Ok(size.clone());
        }
        let size = source.measure().map_err(|cause| Problem::Data(cause).on(line))?;
        self.known.insert(source, size.clone());
        Ok(size)
    }
}
