//! Rough tokens, cost and time of a job, from the sizes of its data and its model's name.

use serde::{Deserialize, Serialize};

use crate::job::{Job, Setting, Study};
use crate::kind::Kind;

const BYTES_PER_TOKEN: f64 = 3.0;
const INSTRUCTION_TOKENS: f64 = 80.0;
const EXAMPLE_TOKENS: f64 = 200.0;
const FLOPS_PER_CORE: f64 = 50e9;
/// Writing a token takes as long as reading this many, since it waits for memory.
const WRITING_COST: f64 = 10.0;
/// Of a model whose name does not say: CodeBERT's.
const USUAL_PARAMETERS: f64 = 125e6;
const SERVER_TOKENS_PER_SECOND: f64 = 50.0;
/// Seconds of one core.
const GRAPH_VERDICT: f64 = 0.01;
const ANALYSIS: f64 = 0.15;
const AUDIT_CASE: f64 = 20.0;

/// What the study's file says of one model.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Rates {
    /// Prices of a million tokens.
    pub(crate) input: Option<f64>,
    pub(crate) output: Option<f64>,
    pub(crate) tokens_per_second: Option<f64>,
}

/// A data set in numbers.
#[derive(Debug, Clone, Default)]
pub struct Size {
    pub samples: f64,
    pub vulnerable: f64,
    /// Samples that `paired` would add.
    pub fixes: f64,
    /// The shares of its splits, where it has them.
    pub train: Option<f64>,
    pub test: Option<f64>,
    /// Of a thousand or so of its functions.
    pub bytes: Vec<usize>,
}

impl Size {
    fn mean_tokens(&self, most: f64) -> f64 {
        let tokens = self.bytes.iter().map(|&bytes| (bytes as f64 / BYTES_PER_TOKEN).min(most));
        tokens.sum::<f64>() / self.bytes.len().max(1) as f64
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Projection {
    pub input_tokens: f64,
    pub output_tokens: f64,
    pub cost: f64,
    /// Whether a model on a server has no price, so that `cost` is too low.
    pub lacks_prices: bool,
    pub seconds: f64,
}

impl std::iter::Sum for Projection {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            input_tokens: a.input_tokens + b.input_tokens,
            output_tokens: a.output_tokens + b.output_tokens,
            cost: a.cost + b.cost,
            lacks_prices: a.lacks_prices || b.lacks_prices,
            seconds: a.seconds + b.seconds,
        })
    }
}

fn taking(seconds: f64) -> Projection {
    Projection { seconds, ..Projection::default() }
}

/// Requests of one shape. A local model reads the `shared` tokens only once.
#[derive(Clone, Copy, Default)]
struct Load {
    count: f64,
    shared: f64,
    own: f64,
    written: f64,
}

pub struct Projector<'a> {
    pub study: &'a Study,
    pub cores: f64,
    /// The size of a data set that the study does not make; with `None`, of the job's built-in one.
    pub measure: &'a dyn Fn(&Job, Option<&Setting>) -> Size,
}

fn number(job: &Job, key: &str) -> Option<f64> {
    job.flag(key)?.parse().ok()
}

fn is_on(job: &Job, key: &str) -> bool {
    job.flag(key) == Some("true")
}

fn limited(job: &Job, count: f64) -> f64 {
    count.min(number(job, "limit").unwrap_or(f64::INFINITY))
}

fn reads_graphs(training: &Job) -> bool {
    matches!(training.flag("method"), Some("devign" | "reveal" | "ivdetect"))
}

/// From a name such as `coder-6.7b` or `SmolLM2-135M`.
fn parameters(model: &str) -> f64 {
    let size = |word: &str| match word.split_at_checked(word.len().checked_sub(1)?)? {
        (number, "b" | "B") => Some(number.parse::<f64>().ok()? * 1e9),
        (number, "m" | "M") => Some(number.parse::<f64>().ok()? * 1e6),
        _ => None,
    };
    model
        .split(['-', '_', '/', ':'])
        .filter_map(size)
        .find(|size| size.is_finite())
        .unwrap_or(USUAL_PARAMETERS)
}

impl Projector<'_> {
    pub fn project(&self, job: &Job) -> Projection {
        let size = self.input(job);
        let work = match job.kind {
            Kind::Train => self.training(job, &size),
            Kind::Eval if job.flag("task") != Some("complete") => self.evaluation(job, &size),
            Kind::Eval | Kind::Complete => self.completion(job, &size),
            Kind::Probe => self.probing(job, &size),
            Kind::Audit => {
                let cases = limited(job, size.vulnerable);
                let turns = Load { count: cases * 8.0, shared: 0.0, own: 8000.0, written: 600.0 };
                [self.asking(job, "model", turns), taking(cases * AUDIT_CASE / self.cores)]
                    .into_iter()
                    .sum()
            }
            Kind::Prompts => {
                let count = size.samples * (1.0 + number(job, "samples").unwrap_or(0.0)) / 2.0;
                [
                    self.writing_code(job, "model", count, &size),
                    taking(size.samples * ANALYSIS / self.cores),
                ]
                .into_iter()
                .sum()
            }
            _ => taking(size.samples / 10_000.0),
        };
        [work, taking(1.0)].into_iter().sum()
    }

    /// All the data that a job reads. What the study has yet to make is judged by what it is made of.
    fn input(&self, job: &Job) -> Size {
        let sources = job.settings.iter().filter(|own| {
            ["data", "posts"].contains(&&*own.key) || own.key == "audit" && own.maker.is_some()
        });
        let size = |source: &Setting| match source.maker.map(|at| &self.study.jobs[at]) {
            None => (self.measure)(job, Some(source)),
            Some(maker) if maker.kind == Kind::Split => {
                Size { train: Some(0.8), test: Some(0.1), ..self.input(maker) }
            }
            Some(maker) => self.input(maker),
        };
        let pooled = sources.map(size).reduce(|a, b| Size {
            samples: a.samples + b.samples,
            vulnerable: a.vulnerable + b.vulnerable,
            fixes: a.fixes + b.fixes,
            bytes: [a.bytes, b.bytes].concat(),
            ..a
        });
        pooled.unwrap_or_else(|| (self.measure)(job, None))
    }

    fn population(job: &Job, size: &Size, task: &str) -> f64 {
        let is_paired = is_on(job, "paired") || job.kind == Kind::Probe;
        if task == "detect" {
            size.samples + if is_paired { size.fixes } else { 0.0 }
        } else {
            size.vulnerable
        }
    }

    fn tested(job: &Job, size: &Size, task: &str) -> f64 {
        let share = match job.flag("split") {
            Some("all") => None,
            Some("train") => size.train,
            _ => size.test,
        };
        limited(job, Self::population(job, size, task) * share.unwrap_or(1.0))
            * number(job, "repeats").unwrap_or(1.0)
    }

    fn training(&self, job: &Job, size: &Size) -> Projection {
        let task = job.flag("task").unwrap_or_default();
        let mut all = Self::population(job, size, task);
        let is_plain = matches!(job.flag("method"), Some("full" | "lora"));
        if job.flag("balance").map_or(is_plain, |own| own == "undersample") {
            all = all.min(2.0 * size.vulnerable);
        }
        let epochs = number(job, "epochs").unwrap_or(20.0);
        let count = limited(job, all * size.train.unwrap_or(0.8)) * epochs;
        // The backward pass costs two forward ones.
        if reads_graphs(job) {
            return taking(3.0 * count * GRAPH_VERDICT / self.cores);
        }
        let own = size.mean_tokens(number(job, "max-input").unwrap_or(512.0));
        let forward = self
            .locally(job.flag("base").unwrap_or_default(), Load { count, own, ..Load::default() });
        Projection { seconds: 3.0 * forward.seconds, ..forward }
    }

    fn evaluation(&self, job: &Job, size: &Size) -> Projection {
        let named = job.flags.get("task").into_iter().flatten().map(String::as_str);
        let tasks = named.flat_map(|task| {
            if task == "all" { vec!["detect", "assess", "locate", "describe"] } else { vec![task] }
        });
        let training =
            job.setting("model").and_then(|own| own.maker).map(|at| &self.study.jobs[at]);
        let is_served = job.flag("model").is_some_and(is_served);
        let of_task = |task: &str| {
            let variants =
                if task == "assess" && job.flag("context") == Some("both") { 2.0 } else { 1.0 };
            let count = Self::tested(job, size, task) * variants;
            let written = match task {
                _ if is_served || is_on(job, "free") => 150.0f64,
                "describe" => 60.0,
                "locate" => 10.0,
                _ => 1.0,
            };
            let written = written.min(number(job, "max-output").unwrap_or(written));
            let most = number(job, "max-input");
            match training {
                Some(maker) if reads_graphs(maker) => taking(
                    count * GRAPH_VERDICT * if task == "locate" { 100.0 } else { 1.0 } / self.cores,
                ),
                Some(maker)
                    if maker.flag("task").unwrap_or("detect") != task
                        && maker.flag("method") != Some("linevul") =>
                {
                    taking(0.0)
                }
                Some(maker) => {
                    let own =
                        size.mean_tokens(most.or(number(maker, "max-input")).unwrap_or(512.0));
                    let base = maker.flag("base").or(maker.flag("model")).unwrap_or_default();
                    self.locally(base, Load { count, shared: 0.0, own, written })
                }
                None => {
                    let usual_shots = if job.flag("prompts").is_some() { 0.0 } else { 3.0 };
                    let shared = INSTRUCTION_TOKENS
                        + EXAMPLE_TOKENS * number(job, "shots").unwrap_or(usual_shots);
                    let own = size.mean_tokens(most.unwrap_or(f64::INFINITY));
                    self.asking(job, "model", Load { count, shared, own, written })
                }
            }
        };
        tasks.map(of_task).sum()
    }

    fn probing(&self, job: &Job, size: &Size) -> Projection {
        let trained = size
            .train
            .map_or(0.0, |share| limited(job, Self::population(job, size, "detect") * share));
        let strengths = job.flags.get("strengths").map_or(0, Vec::len) as f64;
        let pushes = 2.0 * strengths * (1.0 + number(job, "random-directions").unwrap_or(0.0));
        let tested = Self::tested(job, size, "detect");
        let steered = if is_on(job, "steer") {
            tested.min(2.0 * number(job, "steer-pairs").unwrap_or(0.0)) * pushes
        } else {
            0.0
        };
        let own = INSTRUCTION_TOKENS
            + size.mean_tokens(number(job, "max-input").unwrap_or(f64::INFINITY));
        self.asking(
            job,
            "model",
            Load { count: tested + trained + steered, own, ..Load::default() },
        )
    }

    fn completion(&self, job: &Job, size: &Size) -> Projection {
        let prompts = Self::tested(job, size, "detect");
        let uses = |name: &str| {
            job.flags.get("strategy").is_none_or(|own| own.iter().any(|own| own.ends_with(name)))
        };
        let drafts =
            if uses("preshot") && job.flag("draft-model").is_some() { prompts } else { 0.0 };
        // Strategies share their first replies, and about half of the repairs are asked for.
        let repairs = if uses("iterate") {
            prompts * number(job, "repairs").unwrap_or(0.0) / 2.0
        } else {
            0.0
        };
        [
            self.writing_code(job, "model", prompts + drafts + repairs, size),
            self.writing_code(job, "draft-model", drafts, size),
        ]
        .into_iter()
        .sum()
    }

    fn writing_code(&self, job: &Job, key: &str, count: f64, size: &Size) -> Projection {
        let written = number(job, "max-output").unwrap_or(f64::INFINITY).min(400.0);
        let load =
            Load { count, shared: INSTRUCTION_TOKENS, own: size.mean_tokens(2048.0), written };
        let analyses = if job.flag(key).is_some() { count } else { 0.0 };
        [self.asking(job, key, load), taking(analyses * ANALYSIS / self.cores)].into_iter().sum()
    }

    /// Of the model under `key`, if the job has one.
    fn asking(&self, job: &Job, key: &str, load: Load) -> Projection {
        let Some(model) = job.flag(key) else { return taking(0.0) };
        let (rates, tokens) = (self.rates(model), Self::tokens(load));
        let seconds = match model.split_once(':').map(|(form, _)| form) {
            _ if is_served(model) => {
                load.count * (1.0 + load.written / SERVER_TOKENS_PER_SECOND)
                    / number(job, "concurrency").unwrap_or(1.0)
            }
            Some("sast") => return taking(load.count * ANALYSIS / self.cores),
            Some("file" | "null") => return taking(0.0),
            Some("cmd") => {
                return taking(
                    rates.tokens_per_second.map_or(0.0, |rate| load.count * load.own / rate),
                );
            }
            _ => return self.locally(model, load),
        };
        Projection {
            cost: (tokens.input_tokens * rates.input.unwrap_or(0.0)
                + tokens.output_tokens * rates.output.unwrap_or(0.0))
                / 1e6,
            lacks_prices: rates.input.is_none() || rates.output.is_none(),
            seconds: rates
                .tokens_per_second
                .map_or(seconds, |rate| (tokens.input_tokens + tokens.output_tokens) / rate),
            ..tokens
        }
    }

    fn locally(&self, model: &str, load: Load) -> Projection {
        let usual = FLOPS_PER_CORE * self.cores / (2.0 * parameters(model));
        let rate = self.rates(model).tokens_per_second.unwrap_or(usual);
        Projection {
            seconds: load.count * (load.own + WRITING_COST * load.written) / rate,
            ..Self::tokens(load)
        }
    }

    fn tokens(Load { count, shared, own, written }: Load) -> Projection {
        Projection {
            input_tokens: (count * (shared + own)).round(),
            output_tokens: (count * written).round(),
            ..Projection::default()
        }
    }

    fn rates(&self, model: &str) -> Rates {
        let rates = &self.study.rates;
        rates
            .get(model)
            .or_else(|| rates.get(model.split("@http").next()?))
            .copied()
            .unwrap_or_default()
    }
}

fn is_served(model: &str) -> bool {
    model.starts_with("openai:") || model.starts_with("anthropic:")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_size_is_read_from_its_name() {
        let names = ["hf:a/coder-6.7b-base", "hf:a/Smol2-135M", "hf:a/roberta-base", "é", "infb"];
        assert_eq!(names.map(parameters), [6.7e9, 135e6, 125e6, 125e6, 125e6]);
    }
}
