//! From a model's name and flags to a model.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clap::value_parser;
use flawlab_code::Normalize;
use flawlab_core::embedder::Embedder;
use flawlab_core::generator::Generator;
use flawlab_core::probe::SavedProbe;
use flawlab_core::run::Run;
use flawlab_core::trained::{FORMAT, RECORD, Record};
use flawlab_core::{ModelError, Task};
use flawlab_data::Limits;
use flawlab_endpoint::{Endpoint, EndpointOptions, Provider, TokenBudget, public_url};
use flawlab_eval::{
    AnswerFile, AnswerMap, Baseline, Cache, Classes, EvalError, Judge, Model, NamedModel, Probed,
    Program, RunFolder, Templates, Trained,
};
use flawlab_gnn::{GnnError, GraphSpecialist};
use flawlab_guard::{Analyzers, Bounds, DEFAULT_BOUNDS, Tool};
use flawlab_nn::{Dtype, Local, LocalEmbedder, LocalOptions, Source};
use flawlab_store::read_manifest;

use crate::failure::Failure;
use crate::flags::one_of;
use crate::public_command::public_command;
use crate::terminal::say;
use crate::unused::{self, Unused};

pub const FORMS: &str = "hf:ORG/NAME[@REV], a folder, openai:NAME[@URL], anthropic:NAME[@URL], sast:NAME, file:PATH, cmd:PROGRAM or null:NAME";
pub const DTYPES: [(&str, Dtype); 3] =
    [("f32", Dtype::F32), ("bf16", Dtype::Bf16), ("f16", Dtype::F16)];

#[derive(clap::Args)]
#[command(next_help_heading = "Running models")]
pub struct ModelFlags {
    /// The server of endpoints that are named without a URL, ending in /v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Requests in flight at once, for each endpoint
    #[arg(long, value_name = "N", default_value_t = EndpointOptions::default().concurrency as u32, value_parser = value_parser!(u32).range(1..=512))]
    concurrency: u32,
    /// Further attempts at a request that failed
    #[arg(long, value_name = "N", default_value_t = EndpointOptions::default().retries)]
    retries: u32,
    /// The longest wait for one reply [default: 600 for an endpoint, none for cmd:]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Stop when the run's endpoints have used this many tokens
    #[arg(long, value_name = "TOKENS")]
    token_budget: Option<u64>,
    /// How hard an endpoint's model should think, such as low or high
    #[arg(long, value_name = "EFFORT")]
    pub reasoning_effort: Option<String>,
    /// An endpoint's context length, where its server does not tell
    #[arg(long, value_name = "TOKENS")]
    pub window: Option<u32>,
    /// The largest reply of an endpoint, and the most output of a program
    #[arg(long, value_name = "BYTES", default_value_t = EndpointOptions::default().max_reply_bytes)]
    max_reply_bytes: u64,
    /// The number type of a local model's weights
    #[arg(long, default_value = "f32", value_parser = one_of(DTYPES))]
    dtype: Dtype,
    /// Neither read nor write the answers that runs share
    #[arg(long)]
    no_cache: bool,
    /// Reuse stored answers without checking that a server's model or a program is still the same
    #[arg(long)]
    no_recheck: bool,
    /// For a study, whose models share their flags: one that this model has no use for is a warning
    #[arg(long, hide = true)]
    pub shared_flags: bool,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e7).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to 10000000")
}

/// Opens the models of one command, which share one budget of tokens.
pub struct Models<'a> {
    flags: &'a ModelFlags,
    budget: TokenBudget,
    /// In place of what trained models remember.
    normalize: Option<Normalize>,
    bounds: Bounds,
    /// Whether a model of each kind has been opened.
    has_endpoint: AtomicBool,
    has_local: AtomicBool,
    answer_map: AnswerMap,
}

impl<'a> Models<'a> {
    pub fn new(flags: &'a ModelFlags) -> Self {
        Self {
            flags,
            budget: TokenBudget::new(flags.token_budget, 0),
            normalize: None,
            bounds: DEFAULT_BOUNDS,
            has_endpoint: false.into(),
            has_local: false.into(),
            answer_map: AnswerMap::default(),
        }
    }

    pub fn with_normalize(self, normalize: Option<Normalize>) -> Self {
        Self { normalize, ..self }
    }

    pub fn with_bounds(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    pub fn with_answer_map(self, answer_map: AnswerMap) -> Self {
        Self { answer_map, ..self }
    }

    pub fn cache(&self) -> Cache {
        let cache = match self.flags.no_cache {
            true => Cache::default(),
            false => Cache::in_folder(flawlab_store::cache_dir()),
        };
        cache.trusting_models(self.flags.no_recheck)
    }

    /// The flags that would change answers, and that none of the models opened so far takes.
    pub fn unused(&self) -> Vec<Unused> {
        let flags = self.flags;
        let [has_endpoint, has_local] =
            [&self.has_endpoint, &self.has_local].map(|kind| kind.load(Ordering::Relaxed));
        let effort = "a model on a server; flawlab runs local models with their thinking turned off, so serve this one with llama.cpp or vLLM";
        let effort = if has_local { effort } else { "a model on a server" };
        [
            Unused::unless(
                flags.reasoning_effort.is_none() || has_endpoint,
                "--reasoning-effort",
                effort,
            ),
            Unused::unless(
                flags.window.is_none() || has_endpoint,
                "--window",
                "a model on a server; --max-input limits a local one",
            ),
            Unused::unless(
                flags.dtype == Dtype::default() || has_local,
                "--dtype",
                "a local language model",
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Call it once all the command's models are open.
    pub fn refuse_unused(&self) -> Result<(), Failure> {
        let warnings = unused::refuse(self.unused(), self.flags.shared_flags)?;
        warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
        Ok(())
    }

    /// Counts what endpoints have used in `run` so far, so that resuming does not renew the budget.
    pub fn charge(&self, run: &Run) {
        let answers = run.records.iter().map(|record| (&record.key.model, &record.answer));
        let judgements = run.judgements.iter().map(|judged| (&judged.judge, &judged.record.answer));
        let paid = answers
            .chain(judgements)
            .filter(|(model, answer)| provider_of(model).is_some() && !answer.cached);
        paid.filter_map(|(_, answer)| answer.usage)
            .for_each(|usage| self.budget.add(usage.total()));
    }

    pub fn open(
        &self,
        given: &str,
        tasks: &[Task],
        limits: &Limits,
    ) -> Result<NamedModel, Failure> {
        let name = public_name(given);
        let model = match given.split_once(':') {
            Some(("file", path)) => Ok(Model::direct(AnswerFile::read(
                Path::new(path),
                limits,
                tasks,
                &self.answer_map,
            )?)),
            Some(("cmd", line)) => {
                Program::new(line, self.flags.max_reply_bytes, self.flags.timeout)
                    .map(Model::direct)
            }
            Some(("sast", name)) => self.analyzer(name),
            Some(("null", name)) => baseline(name).map(Model::Baseline),
            _ => match (provider_of(given), local_source(given)) {
                (Some((provider, rest)), _) => self.endpoint(provider, rest),
                (_, Some(source)) => self.local(&source),
                _ => Err(unknown_model()),
            },
        };
        Ok(NamedModel { model: model.map_err(EvalError::of_model(&name))?, name })
    }

    pub fn judge(&self, given: &str, templates: Templates) -> Result<Judge, Failure> {
        Ok(Judge {
            name: public_name(given),
            generator: self.generator(given, "--judge")?,
            templates,
        })
    }

    /// `flag` is the one that named it.
    pub fn generator(&self, given: &str, flag: &str) -> Result<Box<dyn Generator>, Failure> {
        match self.open(given, &[Task::Detect], &Limits::default())?.model {
            Model::Prompted(generator) => Ok(generator),
            _ => Err(Failure::Invalid(format!(
                "{flag} needs a model that generates: hf:, a folder, openai: or anthropic:"
            ))),
        }
    }

    fn analyzer(&self, name: &str) -> Result<Model, ModelError> {
        Analyzers::find(&[tool(name)?], self.bounds)
            .map(Model::direct)
            .map_err(|cause| ModelError::Invalid(cause.to_string()))
    }

    /// With an `oracle`, the base of `source` under that adapter.
    pub fn embedder(
        &self,
        source: &Source,
        oracle: Option<&Source>,
    ) -> Result<Box<dyn Embedder>, ModelError> {
        self.has_local.store(true, Ordering::Relaxed);
        let options = local_options(self.flags.dtype);
        Ok(Box::new(match oracle {
            Some(adapter) => LocalEmbedder::open_under(source, adapter, &options)?,
            None => LocalEmbedder::open(source, &options)?,
        }))
    }

    fn probe(&self, saved: SavedProbe, folder: &Path) -> Result<Model, ModelError> {
        let source = match local_source(&saved.model) {
            Some(hub @ Source::Hub { .. }) => hub,
            _ => Source::Folder(folder.join(&saved.model)),
        };
        let embedder = self.embedder(&source, None).map_err(|cause| match cause {
            ModelError::Invalid(cause) => {
                ModelError::Invalid(format!("the `model` of its probe.json: {cause}"))
            }
            unavailable => unavailable,
        })?;
        Probed::new(saved, embedder, self.normalize).map(Model::direct)
    }

    fn local(&self, source: &Source) -> Result<Model, ModelError> {
        if let Source::Folder(folder) = source {
            let saved = RunFolder::existing(folder).saved_probe();
            if let Some(saved) = saved.map_err(|cause| ModelError::Invalid(cause.to_string()))? {
                return self.probe(saved, folder);
            }
            let record =
                read_manifest::<Record>(&folder.join(RECORD), FORMAT).map_err(GnnError::from)?;
            if let Some(record) = record.filter(|record| record.settings.method.reads_graphs()) {
                let network = Box::new(GraphSpecialist::open(folder, record)?);
                return Trained::new(network, self.normalize).map(Model::direct);
            }
        }
        self.has_local.store(true, Ordering::Relaxed);
        Ok(match flawlab_nn::open(source, &local_options(self.flags.dtype))? {
            Local::Specialist(specialist) => {
                Model::direct(Trained::new(specialist, self.normalize)?)
            }
            Local::Generator(generator) => Model::Prompted(Box::new(generator)),
            Local::Classifier(classifier) => Model::direct(Classes::new(Box::new(classifier))?),
        })
    }

    fn endpoint(&self, provider: Provider, named: &str) -> Result<Model, ModelError> {
        self.has_endpoint.store(true, Ordering::Relaxed);
        let (flags, (name, url)) = (self.flags, split_url(named));
        let options = EndpointOptions {
            url: url.map(str::to_owned).or_else(|| flags.base_url.clone()),
            concurrency: flags.concurrency as usize,
            retries: flags.retries,
            timeout: flags.timeout.unwrap_or(EndpointOptions::default().timeout),
            max_reply_bytes: flags.max_reply_bytes,
            reasoning_effort: flags.reasoning_effort.clone(),
            window: flags.window,
            budget: self.budget.clone(),
        };
        Ok(Model::Prompted(Box::new(Endpoint::open(provider, name, options)?)))
    }
}

pub fn local_options(dtype: Dtype) -> LocalOptions {
    LocalOptions { dtype, notify: Some(Arc::new(say)) }
}

pub fn local_source(model: &str) -> Option<Source> {
    let Some(named) = model.strip_prefix("hf:") else {
        return Path::new(model).is_dir().then(|| Source::Folder(model.into()));
    };
    let (repo, revision) =
        named.split_once('@').map_or((named, None), |(repo, revision)| (repo, Some(revision)));
    Some(Source::Hub { repo: repo.to_owned(), revision: revision.map(str::to_owned) })
}

pub fn provider_of(model: &str) -> Option<(Provider, &str)> {
    match model.split_once(':')? {
        ("openai", rest) => Some((Provider::OpenAi, rest)),
        ("anthropic", rest) => Some((Provider::Anthropic, rest)),
        _ => None,
    }
}

/// A model's own name may hold an `@`, as in `claude@20250101`.
fn split_url(named: &str) -> (&str, Option<&str>) {
    named.find("@http").map_or((named, None), |at| (&named[..at], Some(&named[at + 1..])))
}

/// The name to store and print, which holds no credentials.
pub fn public_name(given: &str) -> String {
    if let Some(line) = given.strip_prefix("cmd:") {
        return format!("cmd:{}", public_command(line));
    }
    match split_url(given) {
        (name, Some(url)) => format!("{name}@{}", public_url(url)),
        (name, None) => name.to_owned(),
    }
}

/// Finds what is wrong with a name without opening the model.
pub fn check_name(given: &str) -> Result<(), ModelError> {
    match given.split_once(':') {
        Some(("file", path)) if !Path::new(path).exists() => {
            Err(ModelError::Invalid("no such file".into()))
        }
        Some(("sast", name)) => tool(name).map(drop),
        Some(("null", name)) => baseline(name).map(drop),
        Some((form, _)) if FORMS.contains(&format!(" {form}:")) => Ok(()),
        _ => local_source(given).map(drop).ok_or_else(unknown_model),
    }
}

fn unknown_model() -> ModelError {
    ModelError::Invalid(format!("unknown model, and no such folder; a model is {FORMS}"))
}

fn tool(name: &str) -> Result<Tool, ModelError> {
    let names = Tool::ALL.map(Tool::name).join(", ");
    Tool::named(name)
        .ok_or_else(|| ModelError::Invalid(format!("unknown analyzer; sast: takes {names}")))
}

fn baseline(name: &str) -> Result<Baseline, ModelError> {
    Baseline::every().find(|baseline| baseline.name() == name).ok_or_else(|| {
        let names: Vec<_> = Baseline::every().map(Baseline::name).collect();
        ModelError::Invalid(format!("unknown baseline; null: takes {}", names.join(", ")))
    })
}
