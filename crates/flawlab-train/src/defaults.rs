//! The settings that each method has in its paper.

use flawlab_run::trained::{Balance, Decay, Method, Pooling, TrainTask};

/// The base model that a method is trained from if the user names none.
pub fn default_base(method: Method) -> &'static str {
    match method {
        Method::Svuld => "hf:microsoft/unixcoder-base-nine",
        _ => "hf:microsoft/codebert-base",
    }
}

/// The defaults that depend on the method or the task. Each is the setting of the same name.
pub(crate) struct Defaults {
    pub max_input: u32,
    pub epochs: u32,
    pub patience: u32,
    pub batch_size: u32,
    pub learning_rate: f64,
    pub warmup: f64,
    pub decay: Decay,
    pub weight_decay: f64,
    pub balance: Balance,
    pub pooling: Pooling,
    pub width: u32,
}

impl Defaults {
    /// What the others are stated as changes to.
    const COMMON: Self = Self {
        max_input: 512,
        epochs: 20,
        patience: 5,
        batch_size: 8,
        learning_rate: 5e-5,
        warmup: 0.1,
        decay: Decay::Linear,
        weight_decay: 0.0,
        balance: Balance::None,
        pooling: Pooling::Token,
        width: 200,
    };

    const GRAPH_NETWORK: Self = Self {
        max_input: 500,
        epochs: 100,
        patience: 10,
        batch_size: 128,
        learning_rate: 1e-4,
        warmup: 0.0,
        decay: Decay::None,
        weight_decay: 1e-3,
        ..Self::COMMON
    };

    /// `is_decoder` says whether the base model has a decoder and no encoder.
    pub(crate) fn of(method: Method, task: TrainTask, is_decoder: bool) -> Self {
        match method {
            Method::Full => Self::fine_tuning(task, is_decoder),
            Method::Lora => Self { learning_rate: 2e-4, ..Self::fine_tuning(task, is_decoder) },
            Method::LineVul => Self {
                epochs: 10,
                patience: 0,
                batch_size: 16,
                learning_rate: 2e-5,
                warmup: 0.2,
                ..Self::COMMON
            },
            Method::Svuld => Self {
                max_input: 400,
                patience: 0,
                batch_size: 32,
                learning_rate: 2e-5,
                pooling: Pooling::Mean,
                ..Self::COMMON
            },
            Method::Devign => Self { max_input: 2000, ..Self::GRAPH_NETWORK },
            Method::Reveal => Self::GRAPH_NETWORK,
            Method::IvDetect => {
                Self { batch_size: 1, weight_decay: 0.0, width: 128, ..Self::GRAPH_NETWORK }
            }
        }
    }

    fn fine_tuning(task: TrainTask, is_decoder: bool) -> Self {
        match task {
            TrainTask::Detect => Self { balance: Balance::Undersample, ..Self::COMMON },
            TrainTask::Assess | TrainTask::Classify if is_decoder => {
                Self { batch_size: 4, ..Self::COMMON }
            }
            TrainTask::Assess | TrainTask::Classify => Self::COMMON,
            TrainTask::Locate => Self { batch_size: 1, ..Self::COMMON },
            TrainTask::Describe if is_decoder => {
                Self { epochs: 10, learning_rate: 2e-5, decay: Decay::Cosine, ..Self::COMMON }
            }
            TrainTask::Describe => Self { epochs: 10, ..Self::COMMON },
        }
    }
}
