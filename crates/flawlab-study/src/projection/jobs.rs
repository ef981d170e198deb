//! How much work each kind of job is.

use flawlab_core::cost::PLAIN_REPLY_TOKENS;
use flawlab_core::variant::Strategy;
use flawlab_core::{ModelSpec, TRAIN, Task};
use flawlab_request::audit::{AuditRunRequest, RouteChoice};
use flawlab_request::data::PromptsRequest;
use flawlab_request::eval::EvalRequest;
use flawlab_request::options::{ModelOptions, TransformChoice};
use flawlab_request::probe::ProbeRequest;
use flawlab_request::train::TrainRequest;
use flawlab_run::ContextMode;
use flawlab_run::trained::{Balance, Method};

use super::models::{CostModel, Projection, Workload};
use crate::data_size::DataSize;
use crate::job::{Job, Study};
use crate::request::JobRequest;

const INSTRUCTION_TOKENS: f64 = 80.0;
const EXAMPLE_TOKENS: f64 = 200.0;
const COMPLETION_TOKENS: f64 = 400.0;
/// The input of a fine-tuned model, unless it is told otherwise.
const TRAINED_INPUT_TOKENS: f64 = 512.0;
const USUAL_EPOCHS: f64 = 20.0;
/// How long a graph network takes for one function, on one core.
const GRAPH_SECONDS: f64 = 0.01;
/// How long the builds and runs of one case take, on one core.
const AUDIT_CASE_SECONDS: f64 = 20.0;
/// The same for a case whose whole project is built.
const AUDIT_PROJECT_SECONDS: f64 = 300.0;
const SAMPLES_READ_PER_SECOND: f64 = 10_000.0;
const STARTUP_SECONDS: f64 = 1.0;

/// Projects the jobs of one study.
pub(crate) struct Projector<'a> {
    study: &'a Study,
    costs: CostModel<'a>,
}

impl<'a> Projector<'a> {
    pub fn new(study: &'a Study, cores: usize) -> Self {
        Self { study, costs: CostModel { rates: &study.rates, cores: cores as f64 } }
    }

    /// `size` is that of the job's data.
    pub fn project(&self, job: &Job, size: &DataSize) -> Projection {
        let work = match job.request() {
            JobRequest::Train(request) => self.training(request, size),
            JobRequest::Eval(request) if request.completes() => self.completion(request, size),
            JobRequest::Eval(request) => {
                let maker = job.command.setting("model").and_then(|model| model.maker);
                let maker = maker.map(|index| self.study.jobs[index].request());
                let tasks = request.tasks().into_iter();
                tasks.map(|task| self.evaluation(request, task, maker, size)).sum()
            }
            JobRequest::Probe(request) => self.probing(request, size),
            JobRequest::Audit(request) => self.audit(request, size),
            JobRequest::Prompts(request) => self.prompt_set(request, size),
            _ => Projection::of_seconds(size.samples / SAMPLES_READ_PER_SECOND),
        };
        work + Projection::of_seconds(STARTUP_SECONDS)
    }

    /// Puts the tokens and the cost of the `counted` requests in place of those that were `projected`.
    pub fn with_counts(
        &self,
        projected: Projection,
        request: &EvalRequest,
        counted: &[flawlab_eval::Workload],
    ) -> Projection {
        let priced = |workload: &flawlab_eval::Workload| {
            let (model, options) = (ModelSpec::parse(&workload.model), &request.model_options);
            let cost =
                self.costs.priced(&model, options, workload.input_tokens, workload.output_tokens);
            Projection { lacks_prices: cost.lacks_prices && model.is_served(), ..cost }
        };
        Projection { seconds: projected.seconds, ..counted.iter().map(priced).sum() }
    }

    fn training(&self, request: &TrainRequest, size: &DataSize) -> Projection {
        let mut samples = population(size, request.task.into(), request.paired);
        let undersamples = match request.learning.balance {
            Some(balance) => balance == Balance::Undersample,
            None => matches!(request.method, Method::Full | Method::Lora),
        };
        if undersamples {
            samples = samples.min(2.0 * size.vulnerable);
        }
        samples *= (1 + TransformChoice::resolve(&request.transform).len()) as f64;
        let epochs = request.learning.epochs.map_or(USUAL_EPOCHS, f64::from);
        let requests = (samples * size.train.unwrap_or(0.8)).min(ceiling(request.limit)) * epochs;
        // The backward pass costs two forward ones.
        if request.method.reads_graphs() {
            return self.costs.on_all_cores(3.0 * requests * GRAPH_SECONDS);
        }
        let distinct = size.mean_tokens(request.max_input.map_or(TRAINED_INPUT_TOKENS, f64::from));
        let load = Workload { requests, distinct, ..Workload::default() };
        let forward = self.costs.locally(request.base.as_ref(), load);
        Projection { seconds: 3.0 * forward.seconds, ..forward }
    }

    /// `maker` is the request of the job that makes the model, if one does.
    fn evaluation(
        &self,
        request: &EvalRequest,
        task: Task,
        maker: Option<&JobRequest>,
        size: &DataSize,
    ) -> Projection {
        let (prompt, Some(model)) = (&request.prompt, request.models.first()) else {
            return Projection::default();
        };
        let is_asked_twice = task == Task::Assess && prompt.context == ContextMode::Both;
        let transforms = TransformChoice::resolve(&request.transform).len();
        let variants = (1 + usize::from(is_asked_twice))
            * prompt.prompts.len().max(1)
            * (1 + transforms)
            * prompt.related.variants().len();
        let requests = questions(request, size, task) * variants as f64;
        let written = match task {
            _ if model.is_served() || prompt.free => PLAIN_REPLY_TOKENS as f64,
            Task::Describe => 60.0,
            Task::Locate => 10.0,
            _ => 1.0,
        };
        let written = written.min(ceiling(prompt.max_output));
        let trained = |base: Option<&ModelSpec>, trained_input: Option<u32>| {
            let most = prompt.max_input.or(trained_input).map_or(TRAINED_INPUT_TOKENS, f64::from);
            let distinct = size.mean_tokens(most);
            self.costs
                .locally(base, Workload { requests, distinct, written, ..Workload::default() })
        };
        match maker {
            Some(JobRequest::Train(training)) if training.method.reads_graphs() => {
                // Explaining a verdict takes many passes.
                let passes = if task == Task::Locate { 100.0 } else { 1.0 };
                self.costs.on_all_cores(requests * GRAPH_SECONDS * passes)
            }
            Some(JobRequest::Train(training))
                if task == training.task.into() || training.method == Method::LineVul =>
            {
                trained(training.base.as_ref(), training.max_input)
            }
            Some(JobRequest::Probe(probing)) if task == Task::Detect => {
                trained(Some(&probing.model), probing.prompt.max_input)
            }
            // A model is not asked a task that it has not learnt.
            Some(_) => Projection::default(),
            None => {
                let shots = prompt.shots_for(!prompt.prompts.is_empty()) as f64;
                let shared = INSTRUCTION_TOKENS + EXAMPLE_TOKENS * shots;
                let distinct = size.mean_tokens(ceiling(prompt.max_input));
                let load =
                    Workload { requests, shared, distinct, written, max_output: prompt.max_output };
                let judge = request.scoring.judge.iter().filter(|_| task == Task::Detect);
                let reading = Workload {
                    shared: INSTRUCTION_TOKENS,
                    distinct: written,
                    max_output: None,
                    ..load
                };
                let judging =
                    judge.map(|judge| self.costs.asking(judge, &request.model_options, reading));
                self.costs.asking(model, &request.model_options, load) + judging.sum()
            }
        }
    }

    fn probing(&self, request: &ProbeRequest, size: &DataSize) -> Projection {
        let samples = population(size, Task::Detect, true);
        let trained = size.train.map_or(0.0, |share| limited(samples * share, request.limit));
        let tested = limited(samples * tested_share(size, request.split.as_deref()), request.limit);
        let steered = request.steering.settings().map_or(0.0, |steering| {
            let directions = 1.0 + f64::from(steering.random_directions);
            tested.min(2.0 * steering.pairs as f64) * (steering.strengths.len() as f64 * directions)
        });
        let distinct = INSTRUCTION_TOKENS + size.mean_tokens(ceiling(request.prompt.max_input));
        let requests = tested + trained + steered;
        let load = Workload { requests, distinct, ..Workload::default() };
        self.costs.asking(&request.model, &request.model_options, load)
    }

    fn completion(&self, request: &EvalRequest, size: &DataSize) -> Projection {
        let prompts = questions(request, size, Task::Detect);
        let (guards, draft_model) = (&request.guard.strategy, &request.completion.draft_model);
        let uses =
            |strategy| guards.is_empty() || guards.iter().any(|guard| guard.strategy() == strategy);
        let drafts = if uses(Strategy::Preshot) && draft_model.is_some() { prompts } else { 0.0 };
        // Strategies share their first replies, and about half of the repairs are asked for.
        let most_repairs = if uses(Strategy::Iterate) { request.completion.repairs } else { 0 };
        let repairs = prompts * f64::from(most_repairs) / 2.0;
        let writing = |model, requests| {
            let load = code_workload(requests, request.prompt.max_output, size);
            self.writing_code(model, &request.model_options, load)
        };
        writing(request.models.first(), prompts + drafts + repairs)
            + writing(draft_model.as_ref(), drafts)
    }

    fn prompt_set(&self, request: &PromptsRequest, size: &DataSize) -> Projection {
        let requests = size.samples * (1.0 + f64::from(request.samples)) / 2.0;
        let load = code_workload(requests, request.max_output, size);
        self.writing_code(request.model.as_ref(), &request.model_options, load)
            + self.costs.analyses(size.samples)
    }

    fn writing_code(
        &self,
        model: Option<&ModelSpec>,
        options: &ModelOptions,
        load: Workload,
    ) -> Projection {
        let Some(model) = model else { return Projection::default() };
        self.costs.asking(model, options, load) + self.costs.analyses(load.requests)
    }

    fn audit(&self, request: &AuditRunRequest, size: &DataSize) -> Projection {
        let cases = limited(size.vulnerable, request.limit);
        let in_projects = match request.route {
            RouteChoice::Function => 0.0,
            _ => size.with_commit / size.samples.max(1.0),
        };
        let seconds =
            AUDIT_PROJECT_SECONDS * in_projects + AUDIT_CASE_SECONDS * (1.0 - in_projects);
        let builds = self.costs.on_all_cores(cases * seconds);
        let Some(model) = &request.model else { return builds };
        let load = Workload {
            requests: cases * 8.0,
            distinct: 8000.0,
            written: 600.0,
            ..Workload::default()
        };
        self.costs.asking(model, &request.model_options, load) + builds
    }
}

/// A limit as a number, which is infinite where there is none.
fn ceiling(limit: Option<u32>) -> f64 {
    limit.map_or(f64::INFINITY, f64::from)
}

fn limited(count: f64, limit: Option<usize>) -> f64 {
    limit.map_or(count, |limit| count.min(limit as f64))
}

/// How many samples can take part in `task`, in all the splits.
fn population(size: &DataSize, task: Task, is_paired: bool) -> f64 {
    match task {
        Task::Detect if is_paired => size.samples + size.fixes,
        Task::Detect => size.samples,
        _ => size.vulnerable,
    }
}

fn tested_share(size: &DataSize, split: Option<&str>) -> f64 {
    let share = match split {
        Some("all") => None,
        Some(TRAIN) => size.train,
        _ => size.test,
    };
    share.unwrap_or(1.0)
}

/// How many questions an evaluation asks on `task`, in one variant.
fn questions(request: &EvalRequest, size: &DataSize, task: Task) -> f64 {
    let share = tested_share(size, request.split.as_deref());
    let samples = limited(population(size, task, request.paired) * share, request.limit);
    samples * f64::from(request.repeats)
}

fn code_workload(requests: f64, max_output: Option<u32>, size: &DataSize) -> Workload {
    let written = ceiling(max_output).min(COMPLETION_TOKENS);
    let distinct = size.mean_tokens(2048.0);
    Workload { requests, shared: INSTRUCTION_TOKENS, distinct, written, max_output }
}
