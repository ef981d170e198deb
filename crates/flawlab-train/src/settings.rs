//! From the settings that the user chose to all the settings of a run.

use flawlab_lang::{Normalize, Transform};
use flawlab_nn::ModelKind;
use flawlab_run::trained::{Balance, Contrast, Decay, Method, Pooling, TrainSettings, TrainTask};

use crate::defaults::Defaults;
use crate::error::{SettingsError, TrainError};

/// The fields of [`TrainSettings`], with `None` for those that are left to the method.
#[derive(Debug, Clone)]
pub struct RequestedSettings {
    pub task: TrainTask,
    pub method: Method,
    pub normalize: Normalize,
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
    pub processes: u32,
    pub transforms: Vec<Transform>,
}

/// Resolves a setting that only some runs have. Elsewhere its flag is refused, not ignored.
fn only<T>(
    applies: bool,
    chosen: Option<T>,
    default: T,
    refusal: SettingsError,
) -> Result<Option<T>, SettingsError> {
    if applies {
        Ok(Some(chosen.unwrap_or(default)))
    } else if chosen.is_some() {
        Err(refusal)
    } else {
        Ok(None)
    }
}

impl RequestedSettings {
    /// Fills in the defaults for a base model of this `kind`, which is `None` for a graph network,
    /// and refuses the settings that do not apply.
    pub fn resolve(self, kind: Option<ModelKind>) -> Result<TrainSettings, TrainError> {
        let method = self.method;
        let task = self.trained_task(kind)?;
        let defaults = Defaults::of(method, task, kind == Some(ModelKind::Decoder));
        let is_lora = method == Method::Lora;
        let describes = task == TrainTask::Describe;
        let classifies_functions =
            matches!(task, TrainTask::Detect | TrainTask::Assess | TrainTask::Classify);
        if method == Method::Devign && self.dropout.is_some() {
            return Err(SettingsError::Dropout.into());
        }

        let balance = self.balance.unwrap_or(defaults.balance);
        let balance_applies = match balance {
            Balance::None => true,
            Balance::Weights => !describes,
            Balance::Undersample => classifies_functions,
        };
        if !balance_applies {
            return Err(SettingsError::Balance { balance, task }.into());
        }
        let lora_rank = only(is_lora, self.lora_rank, 8, SettingsError::LoraRank)?;
        let default_alpha = 2.0 * f64::from(lora_rank.unwrap_or(0));
        let pools = classifies_functions && !method.reads_graphs();
        let adds_decoder = describes && kind == Some(ModelKind::Encoder);

        Ok(TrainSettings {
            task,
            method,
            normalize: self.normalize,
            max_input: self.max_input.unwrap_or(defaults.max_input),
            paired: self.paired,
            limit: self.limit,
            seed: self.seed,
            epochs: self.epochs.unwrap_or(defaults.epochs),
            patience: self.patience.unwrap_or(defaults.patience),
            batch_size: self.batch_size.unwrap_or(defaults.batch_size),
            accumulate: self.accumulate,
            learning_rate: self.learning_rate.unwrap_or(defaults.learning_rate),
            warmup: self.warmup.unwrap_or(defaults.warmup),
            decay: self.decay.unwrap_or(defaults.decay),
            weight_decay: self.weight_decay.unwrap_or(defaults.weight_decay),
            clip: self.clip,
            balance,
            dropout: self.dropout,
            pooling: only(pools, self.pooling, defaults.pooling, SettingsError::Pooling)?,
            contrast: only(
                method == Method::Svuld,
                self.contrast,
                Contrast::RDrop,
                SettingsError::Contrast,
            )?,
            lora_rank,
            lora_alpha: only(is_lora, self.lora_alpha, default_alpha, SettingsError::LoraAlpha)?,
            dtype: only(is_lora, self.dtype, "f32".to_owned(), SettingsError::Dtype)?,
            max_output: only(describes, self.max_output, 128, SettingsError::MaxOutput)?,
            decoder_layers: only(
                adds_decoder,
                self.decoder_layers,
                6,
                SettingsError::DecoderLayers,
            )?,
            width: only(method.reads_graphs(), self.width, defaults.width, SettingsError::Width)?,
            processes: Some(self.processes).filter(|&processes| processes > 1),
            transforms: self.transforms,
            cwes: Vec::new(),
        })
    }

    /// The task that the model is trained for. LineVul and the graph networks learn detection, and
    /// read their lines out of the same model.
    fn trained_task(&self, kind: Option<ModelKind>) -> Result<TrainTask, SettingsError> {
        let is_detection = matches!(self.task, TrainTask::Detect | TrainTask::Locate);
        match self.method {
            Method::Full | Method::Lora => Ok(self.task),
            Method::LineVul if kind != Some(ModelKind::Encoder) => {
                Err(SettingsError::LineVulNeedsEncoder)
            }
            Method::LineVul if !is_detection => Err(SettingsError::TaskNotForLineVul),
            Method::Svuld if self.task != TrainTask::Detect => Err(SettingsError::TaskNotForSvuld),
            method if method.reads_graphs() && !is_detection => {
                Err(SettingsError::TaskNotForGraphs)
            }
            _ => Ok(TrainTask::Detect),
        }
    }
}
