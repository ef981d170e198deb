//! The papers' settings, and the user's choices over them.

use flawlab_code::Normalize;
use flawlab_core::Task;
use flawlab_core::trained::{Balance, Contrast, Decay, Method, Pooling, Settings};
use flawlab_nn::Kind;

use crate::TrainError;

/// The fields of [`Settings`], with `None` for those that are left to the method.
#[derive(Debug, Clone)]
pub struct Choices {
    pub task: Task,
    pub method: Method,
    pub normalize: String,
    pub max_input: Option<u32>,
    pub paired: bool,
    pub limit: Option<u32>,
    pub seed: u64,
    pub epochs: Option<u32>,
    pub patience: Option<u32>,
    pub batch_size: Option<u32>,
    pub accumulate: u32,
    pub learning_rate: Option<f64>,
    pub warmup: Option<f64>,
    pub decay: Option<Decay>,
    pub weight_decay: Option<f64>,
    pub clip: f64,
    pub balance: Option<Balance>,
    pub dropout: Option<f64>,
    pub pooling: Option<Pooling>,
    pub contrast: Option<Contrast>,
    pub lora_rank: Option<u32>,
    pub lora_alpha: Option<f64>,
    pub dtype: Option<String>,
    pub max_output: Option<u32>,
    pub decoder_layers: Option<u32>,
    pub width: Option<u32>,
}

pub fn default_base(method: Method) -> &'static str {
    match method {
        Method::Svuld => "hf:microsoft/unixcoder-base-nine",
        _ => "hf:microsoft/codebert-base",
    }
}

pub(crate) fn normalizing(settings: &Settings) -> Result<Normalize, TrainError> {
    settings.normalize.parse::<Normalize>().map_err(|cause| TrainError::Usage(cause.to_string()))
}

/// A setting that only some runs have. Elsewhere its flag is refused, not ignored.
fn only<T>(
    applies: bool,
    chosen: Option<T>,
    usual: T,
    refusal: &str,
) -> Result<Option<T>, TrainError> {
    match (applies, chosen) {
        (true, chosen) => Ok(Some(chosen.unwrap_or(usual))),
        (false, None) => Ok(None),
        (false, Some(_)) => Err(TrainError::Usage(refusal.to_owned())),
    }
}

impl Choices {
    /// The settings for a base of this kind. A graph network has none.
    pub fn resolve(self, kind: Option<Kind>) -> Result<Settings, TrainError> {
        let (method, task) = (self.method, self.learnt_task(kind)?);
        let (is_lora, is_svuld, describes) =
            (method == Method::Lora, method == Method::Svuld, task == Task::Describe);
        let (has_classes, is_decoder) =
            (matches!(task, Task::Detect | Task::Assess), kind == Some(Kind::Decoder));
        let reads_graphs = method.reads_graphs();
        if method == Method::Devign && self.dropout.is_some() {
            return Err(TrainError::Usage("--dropout does not apply to devign".into()));
        }
        let (max_input, warmup, penalty) = match method {
            Method::Full | Method::Lora => (512, 0.1, 0.0),
            Method::LineVul => (512, 0.2, 0.0),
            Method::Svuld => (400, 0.1, 0.0),
            Method::Devign => (2000, 0.0, 1e-3),
            Method::Reveal => (500, 0.0, 1e-3),
            Method::IvDetect => (500, 0.0, 0.0),
        };
        let decay = match task {
            _ if reads_graphs => Decay::None,
            Task::Describe if is_decoder => Decay::Cosine,
            _ => Decay::Linear,
        };
        let (epochs, patience, batch_size, learning_rate) = match (method, task) {
            (Method::LineVul, _) => (10, 0, 16, 2e-5),
            (Method::Svuld, _) => (20, 0, 32, 2e-5),
            (Method::Devign | Method::Reveal, _) => (100, 10, 128, 1e-4),
            (Method::IvDetect, _) => (100, 10, 1, 1e-4),
            (_, Task::Locate) => (20, 5, 1, 5e-5),
            (_, Task::Assess) if is_decoder => (20, 5, 4, 5e-5),
            (_, Task::Describe) => (10, 5, 8, if is_decoder { 2e-5 } else { 5e-5 }),
            _ => (20, 5, 8, 5e-5),
        };
        let undersamples = task == Task::Detect && matches!(method, Method::Full | Method::Lora);
        let balance =
            self.balance.unwrap_or(if undersamples { Balance::Undersample } else { Balance::None });
        if !has_classes
            && (balance == Balance::Undersample || (describes && balance == Balance::Weights))
        {
            return Err(TrainError::Usage(format!(
                "--balance {} does not apply to {task}",
                balance.name()
            )));
        }
        let lora_rank = only(is_lora, self.lora_rank, 8, "--lora-rank needs --method lora")?;
        let usual_pooling = if is_svuld { Pooling::Mean } else { Pooling::Token };
        Ok(Settings {
            task,
            method,
            normalize: self.normalize,
            max_input: self.max_input.unwrap_or(max_input),
            paired: self.paired,
            limit: self.limit,
            seed: self.seed,
            epochs: self.epochs.unwrap_or(epochs),
            patience: self.patience.unwrap_or(patience),
            batch_size: self.batch_size.unwrap_or(batch_size),
            accumulate: self.accumulate,
            learning_rate: self.learning_rate.unwrap_or(if is_lora { 2e-4 } else { learning_rate }),
            warmup: self.warmup.unwrap_or(warmup),
            decay: self.decay.unwrap_or(decay),
            weight_decay: self.weight_decay.unwrap_or(penalty),
            clip: self.clip,
            balance,
            dropout: self.dropout,
            pooling: only(
                has_classes && !reads_graphs,
                self.pooling,
                usual_pooling,
                "--pooling is for detect and assess, by a language model",
            )?,
            contrast: only(
                is_svuld,
                self.contrast,
                Contrast::RDrop,
                "--contrast needs --method svuld",
            )?,
            lora_rank,
            lora_alpha: only(
                is_lora,
                self.lora_alpha,
                2.0 * f64::from(lora_rank.unwrap_or(0)),
                "--lora-alpha needs --method lora",
            )?,
            dtype: only(
                is_lora,
                self.dtype,
                "f32".to_owned(),
                "--dtype needs --method lora: weights that are trained are always f32",
            )?,
            max_output: only(describes, self.max_output, 128, "--max-output is for describe")?,
            decoder_layers: only(
                describes && kind == Some(Kind::Encoder),
                self.decoder_layers,
                6,
                "--decoder-layers is for an encoder that learns to describe",
            )?,
            width: only(
                reads_graphs,
                self.width,
                if method == Method::IvDetect { 128 } else { 200 },
                "--width is for devign, reveal and ivdetect",
            )?,
        })
    }

    /// LineVul and the graph networks learn detection, and read their lines out of the same model.
    fn learnt_task(&self, kind: Option<Kind>) -> Result<Task, TrainError> {
        let cause = match (self.method, self.task) {
            (Method::LineVul, _) if kind != Some(Kind::Encoder) => {
                "linevul ranks lines by an encoder's attention, so --base must be a roberta or a bert"
            }
            (Method::LineVul, Task::Detect | Task::Locate) | (Method::Svuld, Task::Detect) => {
                return Ok(Task::Detect);
            }
            (Method::LineVul, _) => "linevul is for detect and locate; full and lora do every task",
            (Method::Svuld, _) => "svuld is for detect; full and lora do every task",
            (method, Task::Detect | Task::Locate) if method.reads_graphs() => {
                return Ok(Task::Detect);
            }
            (method, _) if method.reads_graphs() => {
                "graph networks are for detect and locate; full and lora do every task"
            }
            (_, task) => return Ok(task),
        };
        Err(TrainError::Usage(cause.to_owned()))
    }
}
