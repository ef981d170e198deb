//! The request of `flawlab eval`.

use std::path::PathBuf;

use flawlab_core::variant::GuardVariant;
use flawlab_core::{ModelSpec, Task};
use flawlab_eval::AnswerMap;
use flawlab_guard::AnalyzerId;
use flawlab_lang::Normalize;
use flawlab_run::{Protocol, Shard};
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, Choice};
use crate::error::RequestError;
use crate::list::one_or_many;
use crate::options::{
    AnalyzerOptions, ColumnMapping, CompletionOptions, DataOptions, ModelOptions, PromptOptions,
    ScoringOptions, TestOptions, TransformChoice, check_names,
};

/// A request to ask models about a data set, and to score them beside baselines.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct EvalRequest {
    /// A file, a folder, hf://datasets/… or a short name [default: the built-in starter set]
    #[arg(long)]
    pub data: Option<String>,
    #[arg(long = "model", value_name = "MODEL", required = true)]
    #[arg(help = format!("{}. Repeat it to compare models", ModelSpec::forms()))]
    #[serde(rename = "model", deserialize_with = "one_or_many")]
    pub models: Vec<ModelSpec>,
    /// What reports call a model. Give one for each --model, in their order
    #[arg(long = "name", value_name = "NAME")]
    #[serde(rename = "name", deserialize_with = "one_or_many")]
    pub names: Vec<String>,
    /// Take an answer's field from this column of each file: model, such as id=idx,label=pred
    #[arg(long, value_name = "FIELD=COLUMN", value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub answer_map: Vec<ColumnMapping>,
    /// What to ask. Several may be joined by commas
    #[arg(long, default_value = DEFAULT_TASK.choice_name(), value_delimiter = ',')]
    #[arg(value_parser = choice::parser::<TaskChoice>())]
    #[serde(deserialize_with = "choice::list")]
    pub task: Vec<TaskChoice>,
    /// The split to test on, or all [default: test where the data has one, else all]
    #[arg(long)]
    pub split: Option<String>,
    /// Where examples and fitted baselines learn from [default: the data's training split]
    #[arg(long, value_name = "DATA")]
    pub train: Option<String>,
    /// Add each function's fix as a safe sample
    #[arg(long)]
    pub paired: bool,
    /// Draw at most this many samples for each task, in whole pairs
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Ask each question this many times
    #[arg(long, value_name = "N", default_value_t = Self::default().repeats)]
    pub repeats: u32,
    /// Also ask about each function after rewriting it in these ways, which keep what it does
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = choice::parser::<TransformChoice>())]
    #[serde(deserialize_with = "choice::list")]
    pub transform: Vec<TransformChoice>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t)]
    pub seed: u64,
    /// Do only part I of N. Parts may run at once and share one --out
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// The run's folder [default: under flawlab-runs/, named by the settings]
    #[arg(short, long, alias = "output", value_name = "RUN")]
    #[serde(alias = "output")]
    pub out: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    /// Print every table, note and warning
    #[arg(long)]
    pub full: bool,
    /// Send nothing, and print the requests that are still needed, their tokens and their cost
    #[arg(long)]
    #[serde(skip)]
    pub dry_run: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub prompt: PromptOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub guard: GuardOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub completion: CompletionOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub analyzer_options: AnalyzerOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub test_options: TestOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub scoring: ScoringOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

const DEFAULT_TASK: TaskChoice = TaskChoice::One(Task::Detect);

impl Default for EvalRequest {
    fn default() -> Self {
        Self {
            data: None,
            models: Vec::new(),
            names: Vec::new(),
            answer_map: Vec::new(),
            task: vec![DEFAULT_TASK],
            split: None,
            train: None,
            paired: false,
            limit: None,
            repeats: 1,
            transform: Vec::new(),
            seed: 0,
            shard: None,
            out: None,
            json: false,
            full: false,
            dry_run: false,
            prompt: PromptOptions::default(),
            guard: GuardOptions::default(),
            completion: CompletionOptions::default(),
            analyzer_options: AnalyzerOptions::default(),
            test_options: TestOptions::default(),
            scoring: ScoringOptions::default(),
            model_options: ModelOptions::default(),
            data_options: DataOptions::default(),
        }
    }
}

impl EvalRequest {
    /// Each task that is asked for, once and in the usual order.
    pub fn tasks(&self) -> Vec<Task> {
        let is_asked = |task: &Task| self.task.iter().any(|choice| choice.includes(*task));
        Task::iter().filter(is_asked).collect()
    }

    /// Whether the models write code, which takes prompts in place of functions.
    pub fn completes(&self) -> bool {
        self.tasks().contains(&Task::Complete)
    }

    /// The columns of files of answers that the request names.
    pub fn answer_columns(&self) -> Result<AnswerMap, RequestError> {
        AnswerMap::new(&ColumnMapping::pairs(&self.answer_map))
            .map_err(|cause| RequestError::AnswerMap(Box::new(cause)))
    }

    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::not_empty("model", &self.models)?;
        if !self.names.is_empty() && self.names.len() != self.models.len() {
            return Err(RequestError::NameCount {
                names: self.names.len(),
                models: self.models.len(),
            });
        }
        check_names(&self.names)?;
        check::not_both(("dry-run", self.dry_run), ("show-prompts", self.prompt.show_prompts))?;
        check::not_empty("task", &self.task)?;
        check::at_least("limit", self.limit, 1)?;
        check::within("repeats", self.repeats, 1..=1000)?;
        if self.scoring.vote && self.repeats < 2 {
            return Err(RequestError::VoteWithoutRepeats);
        }
        self.prompt.check()?;
        self.completion.check()?;
        self.analyzer_options.check()?;
        self.test_options.check()?;
        self.scoring.check()?;
        self.model_options.check()?;
        self.data_options.check()?;
        self.scoring.protocol(&Protocol::default())?;
        self.answer_columns()?;
        let reads_a_file = self.models.iter().any(|model| matches!(model, ModelSpec::File(_)));
        if !self.answer_map.is_empty() && !reads_a_file {
            return Err(RequestError::NoAnswerFile);
        }
        self.check_completion()
    }

    fn check_completion(&self) -> Checked {
        if !self.completes() {
            let asks_for_a_guard = !self.guard.strategy.is_empty()
                || self.guard.hold_out.is_some()
                || self.completion.draft_model.is_some();
            return if asks_for_a_guard { Err(RequestError::GuardWithoutComplete) } else { Ok(()) };
        }
        if self.tasks().len() > 1 {
            return Err(RequestError::CompleteAmongTasks);
        }
        let normalizes = self.prompt.normalize.is_some_and(|steps| steps != Normalize::NONE);
        if self.paired
            || normalizes
            || self.prompt.max_input.is_some()
            || !self.transform.is_empty()
            || self.scoring.vote
        {
            return Err(RequestError::FunctionFlagsOnComplete);
        }
        Ok(())
    }
}

/// One value of `--task`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskChoice {
    One(Task),
    /// Each of [`Task::STANDARD`].
    All,
}

impl TaskChoice {
    fn includes(self, task: Task) -> bool {
        match self {
            Self::One(chosen) => chosen == task,
            Self::All => Task::STANDARD.contains(&task),
        }
    }
}

impl Choice for TaskChoice {
    fn choices() -> Vec<(&'static str, Self)> {
        let named = |task: Task| (task.name(), Self::One(task));
        let others = Task::iter().filter(|task| !Task::STANDARD.contains(task));
        let mut choices = Vec::from_iter(Task::STANDARD.map(named));
        choices.push(("all", Self::All));
        choices.extend(others.map(named));
        choices
    }
}

/// Which guards are compared on the task `complete`.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Completing")]
pub struct GuardOptions {
    /// The guards to compare; fix is repair with no model [default: none,fix,iterate, and preshot
    /// with a --draft-model]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = choice::parser::<GuardVariant>())]
    #[serde(deserialize_with = "one_or_many")]
    pub strategy: Vec<GuardVariant>,
    /// Keep this analyzer out of the feedback, and let it alone judge
    #[arg(long, value_name = "ANALYZER", value_parser = choice::parser::<AnalyzerId>())]
    #[serde(deserialize_with = "choice::optional")]
    pub hold_out: Option<AnalyzerId>,
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};
    use serde_json::{Value, json};

    use super::*;

    fn from_json(keys: Value) -> serde_json::Result<EvalRequest> {
        serde_json::from_value(keys)
    }

    #[test]
    fn keys_and_flags_fill_the_same_request() {
        let line = "eval --model null:all --task locate,detect --max-input 9 --dtype f16 --map a=b";
        let matches =
            EvalRequest::augment_args(Command::new("eval")).get_matches_from(line.split(' '));
        let from_flags = EvalRequest::from_arg_matches(&matches).unwrap();
        let from_keys = from_json(json!({
            "model": "null:all", "task": ["locate", "detect"], "max-input": 9, "dtype": "f16",
            "map": "a=b",
        }));
        assert_eq!(format!("{from_flags:?}"), format!("{:?}", from_keys.unwrap()));
        assert_eq!(from_flags.tasks(), [Task::Detect, Task::Locate]);
    }

    #[test]
    fn an_unknown_key_is_refused() {
        let error = from_json(json!({"model": "null:all", "shot": 1})).unwrap_err();
        assert!(error.to_string().contains("`shot`"), "{error}");
    }

    #[test]
    fn a_check_names_the_key_at_fault() {
        for (keys, key) in [
            (json!({}), "model"),
            (json!({"model": "m", "repeats": 0}), "repeats"),
            (json!({"model": "m", "timeout": -1}), "timeout"),
            (json!({"model": "m", "free": true, "constrain": true}), "free"),
            (json!({"model": "m", "task": ["all", "complete"]}), "task"),
        ] {
            assert_eq!(from_json(keys).unwrap().check().unwrap_err().keys()[0], key);
        }
    }
}
