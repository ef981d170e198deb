//! Files that are whole, but do not make the model that is wanted.

use std::path::PathBuf;

use flawlab_run::trained::TrainTask;

/// Why a checkpoint's files cannot be used as they are.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CheckpointError {
    #[error("this is a file: name the model's folder")]
    NotAFolder,
    #[error("{path} is a Git LFS pointer: run `git lfs pull`")]
    LfsPointer { path: PathBuf },
    #[error("{path} has changed since the run began")]
    Changed { path: PathBuf },
    #[error("it has no config.json, so it is not a model")]
    NoConfig,
    #[error("its weights have no {tensor}")]
    NoTensor { tensor: String },
    #[error("its weights do not fit config.json: {0}")]
    WeightsMisfit(#[source] WeightsMisfit),
    #[error(
        "it is SantaCoder's own kind of gpt2, which needs the Python code beside it. \
         hf:bigcode/gpt_bigcode-santacoder has the same weights in a form that flawlab runs"
    )]
    SantaCoder,
    #[error(
        "it is an encoder ({class}) with no head that classifies a text, so it has no answer to \
         give. Fine-tune it with `flawlab train`, or name a copy that was saved as a \
         ForSequenceClassification model"
    )]
    HeadlessEncoder { class: String },
    #[error(
        "its problem_type is {problem_type}, so its {outputs} outputs are not classes to \
         choose between"
    )]
    NotClasses { problem_type: String, outputs: usize },
    #[error("its layers are not a plain stack, so flawlab cannot read their activations")]
    NoLayers,
    #[error("it is a classifier, which writes no text")]
    IsClassifier,
    #[error("it was fine-tuned to read bare code")]
    IsFineTuned,

    #[error(
        "it has no tokenizer: tokenizer.json, vocab.json with merges.txt, vocab.txt or a \
         sentencepiece model. Copy those files from the model that it was trained from"
    )]
    NoTokenizer,
    #[error("its tokenizer's files disagree: {0}")]
    TokenizerFilesDisagree(#[source] tokenizers::Error),
    #[error(
        "its kind of tokenizer does not use {}: set tokenizer_class in tokenizer_config.json, or \
         add a tokenizer.json",
        files.join(" and ")
    )]
    WrongTokenizerClass { files: Vec<&'static str> },
    #[error("the weights lack the tokenizer's token {token}")]
    TokenWithoutWeights { token: u32 },
    #[error("its tokenizer has no tokens that start and end a text")]
    NoBosAndEos,
    #[error("it has no token that ends a text")]
    NoEos,

    #[error("it has no adapter_config.json, so it is no adapter")]
    NotAnAdapter,
    #[error("it is an adapter without {}", expected.join(" or "))]
    NoAdapterWeights { expected: &'static [&'static str] },
    #[error("name its base as base_model_name_or_path in adapter_config.json")]
    UnnamedBase,
    #[error(
        "its base model was at {path} when it was trained. In a local copy of adapter_config.json, \
         set base_model_name_or_path to that model's folder or hub name"
    )]
    BaseMoved { path: String },
    #[error(
        "its base model's weights are not those that it was trained on: set revision or \
         base_model_name_or_path in adapter_config.json to the old ones"
    )]
    BaseChanged,
    #[error("it is an adapter itself, and must first be merged into its own base")]
    BaseIsAdapter,
    #[error("the adapter does not fit its base model: {0}")]
    AdapterMisfit(#[source] AdapterMisfit),

    #[error("its training has not finished an epoch: run that `flawlab train` again")]
    NoEpochYet,
    #[error("its config.json is not that of the model that was trained to {task}")]
    ConfigOfOtherTask { task: TrainTask },
    #[error(
        "only bert and roberta encoders can be given a decoder: describe with a model that writes"
    )]
    NoDecoderForEncoder,
    #[error(
        "it is an adapter, and LoRA needs whole weights under it: name its base, or use --method full"
    )]
    LoraOverAdapter,
}

/// How a checkpoint's tensors differ from what its `config.json` describes.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WeightsMisfit {
    #[error("no {0}")]
    Missing(String),
    #[error("{0} has no place")]
    Extra(String),
    #[error("{name} is {found:?} and should be {expected:?}")]
    Shape { name: String, found: Vec<usize>, expected: Vec<usize> },
}

/// How an adapter's tensors differ from those of its base model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AdapterMisfit {
    #[error("the base has no {0}")]
    NotInBase(String),
    #[error("{0} is not a matrix")]
    NotAMatrix(String),
    #[error("it has only one of the two matrices for {0}")]
    OneFactor(String),
    #[error("{name} is {found:?} and should be {expected:?}")]
    Shape { name: String, found: Vec<usize>, expected: [usize; 2] },
}
