//! `flawlab train`

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use flawlab_code::Normalize;
use flawlab_core::trained::{Balance, Contrast, Decay, Method, Pooling, Record, WIDTHS};
use flawlab_core::{Sample, Task};
use flawlab_data::DataSet;
use flawlab_eval::EvalError;
use flawlab_nn::{Base, Dtype, Kind, Student};
use flawlab_train::{Choices, Outcome, Session, Sources, Training, default_base};

use crate::failure::Failure;
use crate::flags::{DataFlags, finite, from_zero, one_of};
use crate::models::{DTYPES, local_options, local_source};
use crate::terminal::{self, Bar, Interrupts, say};

#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder, hf://datasets/… or a short name. Its train and validation splits are used
    #[arg(long)]
    data: String,
    /// What to learn
    #[arg(long, default_value = "detect", value_parser = one_of(Task::ALL.map(|task| (task.name(), task))))]
    task: Task,
    /// All the weights, a LoRA adapter, a published fine-tuning, or a published graph network
    #[arg(long, default_value = "full", value_parser = one_of(Method::NAMED))]
    method: Method,
    /// hf:ORG/NAME[@REV] or a folder [default: CodeBERT; UniXcoder for svuld; none for graph networks]
    #[arg(long, value_name = "MODEL")]
    base: Option<String>,
    /// The model's folder. The same command goes on in it after a kill
    #[arg(short, long, alias = "output", value_name = "DIR")]
    out: PathBuf,
    /// Add each function's fix as a safe sample
    #[arg(long)]
    paired: bool,
    /// Draw at most this many training samples, and as many to validate, in whole pairs
    #[arg(long, value_name = "N", value_parser = count())]
    limit: Option<u32>,
    /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code
    #[arg(long, value_name = "STEPS", default_value = "full")]
    normalize: Normalize,
    /// Longer functions are cut [default: 512; 400 for svuld; 2000 syntax nodes for devign; 500 statements for reveal and ivdetect]
    #[arg(long, value_name = "TOKENS", value_parser = count())]
    max_input: Option<u32>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the model's record as JSON
    #[arg(long)]
    json: bool,

    // A base is always local, but scripts pass these wherever they name a model.
    #[arg(long, hide = true)]
    base_url: Option<String>,
    #[arg(long, hide = true)]
    concurrency: Option<u32>,
    #[arg(long, hide = true)]
    no_cache: bool,

    #[command(flatten)]
    pace: PaceFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning (defaults follow the method's paper)")]
struct PaceFlags {
    /// The most passes over the training samples
    #[arg(long, value_name = "N", value_parser = count())]
    epochs: Option<u32>,
    /// Stop after this many epochs without a better validation score; 0 never stops early
    #[arg(long, value_name = "EPOCHS")]
    patience: Option<u32>,
    /// Samples in a batch
    #[arg(long, value_name = "N", value_parser = count())]
    batch_size: Option<u32>,
    /// Batches in a step
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count())]
    accumulate: u32,
    /// AdamW's highest rate
    #[arg(long, value_name = "RATE", value_parser = positive)]
    learning_rate: Option<f64>,
    /// The share of the steps over which the rate rises
    #[arg(long, value_name = "SHARE", value_parser = share)]
    warmup: Option<f64>,
    /// How the rate falls afterwards
    #[arg(long, value_parser = one_of(Decay::NAMED))]
    decay: Option<Decay>,
    /// AdamW's decay of matrices, or a graph network's L2 penalty [default: 0; 0.001 for devign and reveal]
    #[arg(long, value_name = "RATE", value_parser = from_zero)]
    weight_decay: Option<f64>,
    /// The longest gradient; 0 for no limit
    #[arg(long, value_name = "NORM", default_value_t = 1.0, value_parser = from_zero)]
    clip: f64,
    /// How to make up for rare classes
    #[arg(long, value_parser = one_of(Balance::NAMED))]
    balance: Option<Balance>,
    /// One rate in place of all the base's or the paper's own
    #[arg(long, value_name = "SHARE", value_parser = share)]
    dropout: Option<f64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
struct ModelFlags {
    /// Classify a function by one token, or by the mean of all [default: token; mean for svuld]
    #[arg(long, value_parser = one_of(Pooling::NAMED))]
    pooling: Option<Pooling>,
    /// The variant of svuld [default: rdrop]
    #[arg(long, value_parser = one_of(Contrast::NAMED))]
    contrast: Option<Contrast>,
    /// The rank of each LoRA update [default: 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    lora_rank: Option<u32>,
    /// Updates are scaled by this over the rank [default: twice the rank]
    #[arg(long, value_name = "ALPHA", value_parser = positive)]
    lora_alpha: Option<f64>,
    /// Longer descriptions are cut [default: 128]
    #[arg(long, value_name = "TOKENS", value_parser = count())]
    max_output: Option<u32>,
    /// The depth of the decoder that an encoder gets, to describe [default: 6]
    #[arg(long, value_name = "N", value_parser = count())]
    decoder_layers: Option<u32>,
    /// The size of a graph network's states [default: 200; 128 for ivdetect]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(i64::from(*WIDTHS.start())..=i64::from(*WIDTHS.end())))]
    width: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Memory and disk")]
struct MachineFlags {
    /// Compute activations twice instead of keeping them [default: only if memory is short]
    #[arg(long)]
    checkpoint_activations: bool,
    /// The number type of the weights that LoRA leaves frozen [default: f32]
    #[arg(long, value_parser = one_of(DTYPES))]
    dtype: Option<Dtype>,
    /// Save the state this often, and after each epoch
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    save_every: u32,
}

fn count() -> impl clap::builder::TypedValueParser<Value = u32> {
    value_parser!(u32).range(1..=100_000_000)
}

fn positive(text: &str) -> Result<f64, &'static str> {
    finite(text).ok().filter(|&number| number > 0.0).ok_or("expected a number above 0")
}

fn share(text: &str) -> Result<f64, &'static str> {
    finite(text)
        .ok()
        .filter(|share| (0.0..1.0).contains(share))
        .ok_or("expected a number from 0 to below 1")
}

impl Args {
    /// `None` for a graph network.
    pub fn base(&self) -> Option<&str> {
        (!self.method.reads_graphs())
            .then(|| self.base.as_deref().unwrap_or(default_base(self.method)))
    }

    /// Refuses flags that do not go together, whatever the base turns out to be.
    pub fn check(&self) -> Result<(), Failure> {
        let method = self.method.name();
        if self.base().is_some() {
            let resolve = |kind| self.choices().resolve(Some(kind)).map(drop);
            return Ok(resolve(Kind::Decoder)
                .or_else(|_| resolve(Kind::EncoderDecoder))
                .or_else(|_| resolve(Kind::Encoder))?);
        }
        if self.base.is_some() {
            return Err(Failure::Invalid(format!(
                "{method} learns from nothing but the data, and takes no --base"
            )));
        }
        if self.machine.checkpoint_activations {
            return Err(Failure::Invalid(format!(
                "--checkpoint-activations does not apply to {method}"
            )));
        }
        Ok(self.choices().resolve(None).map(drop)?)
    }

    fn choices(&self) -> Choices {
        let Self { pace, model, .. } = self;
        Choices {
            task: self.task,
            method: self.method,
            normalize: self.normalize.to_string(),
            max_input: self.max_input,
            paired: self.paired,
            limit: self.limit,
            seed: self.seed,
            epochs: pace.epochs,
            patience: pace.patience,
            batch_size: pace.batch_size,
            accumulate: pace.accumulate,
            learning_rate: pace.learning_rate,
            warmup: pace.warmup,
            decay: pace.decay,
            weight_decay: pace.weight_decay,
            clip: pace.clip,
            balance: pace.balance,
            dropout: pace.dropout,
            pooling: model.pooling,
            contrast: model.contrast,
            lora_rank: model.lora_rank,
            lora_alpha: model.lora_alpha,
            dtype: self.machine.dtype.map(|dtype| dtype.name().to_owned()),
            max_output: model.max_output,
            decoder_layers: model.decoder_layers,
            width: model.width,
        }
    }
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let interrupts = Interrupts::catch();
    let training = args.base().map_or_else(|| plan_graphs(args), |base| plan_texts(args, base))?;
    let session = Session {
        out: &args.out,
        recompute: args.machine.checkpoint_activations,
        save_every: Duration::from_secs(args.machine.save_every.into()),
        cancel: &interrupts.defer(),
        progress: &Bar,
        say: &say,
    };
    match training.run(&session)? {
        Outcome::Finished(record) => conclude(&record, args),
        Outcome::Stopped { steps } => Err(Failure::Unfinished(format!(
            "{steps} steps are saved in {}; the same command goes on from there",
            args.out.display()
        ))),
    }
}

fn plan_texts(args: &Args, base: &str) -> Result<Training, Failure> {
    let of_base = |cause| Failure::from(EvalError::of_model(base)(cause));
    // What fails quickly comes before the data, which may take minutes to read.
    let source = local_source(base).ok_or_else(|| {
        Failure::Invalid(format!("{base}: no such folder; --base is hf:ORG/NAME[@REV] or a folder"))
    })?;
    let dtype = args.machine.dtype.unwrap_or_default();
    let opened = Base::open(&source, &local_options(dtype)).map_err(of_base)?;
    let (settings, base_hash) =
        (args.choices().resolve(Some(opened.kind()))?, opened.hash().map_err(of_base)?);
    let student = Student::new(opened, &settings).map_err(of_base)?;
    if student.settings().max_input < settings.max_input {
        say(&format!(
            "note: the window of {base} has room for {} tokens of input",
            student.settings().max_input
        ));
    }
    let (samples, sources) = load(args)?;
    Ok(Training::plan(student, &samples, Sources { base: base.to_owned(), base_hash, ..sources })?)
}

fn plan_graphs(args: &Args) -> Result<Training, Failure> {
    args.check()?;
    let settings = args.choices().resolve(None)?;
    let (samples, sources) = load(args)?;
    Ok(Training::plan_graphs(settings, &samples, sources)?)
}

fn load(args: &Args) -> Result<(Vec<Sample>, Sources), Failure> {
    let DataSet { mut samples, summary } = args.data_flags.load(&args.data)?;
    if let Some(hint) = summary.label_hint()
        && args.task == Task::Detect
        && summary.unlabelled == summary.samples
    {
        return Err(Failure::Invalid(hint));
    }
    let data_hash = flawlab_data::fingerprint(&samples);
    if args.paired {
        samples = flawlab_data::add_fixes(samples)?;
    }
    let (data, flags) = (args.data.clone(), args.data_flags.spelt_out());
    Ok((samples, Sources { data, data_hash, flags, ..Sources::default() }))
}

fn conclude(record: &Record, args: &Args) -> Result<(), Failure> {
    let folder = args.out.display();
    terminal::print(|out| {
        if args.json {
            serde_json::to_writer_pretty(&mut *out, record)?;
            return writeln!(out);
        }
        let (kept, epochs) = (record.best_epoch.unwrap_or(0), record.epochs.len());
        writeln!(
            out,
            "{folder} holds epoch {kept} of {epochs}, the best by {} on {} validation samples.",
            record.metric, record.validation_samples
        )
    })?;
    let paired = if args.paired { " --paired" } else { "" };
    say(&format!(
        "To score it beside baselines: flawlab eval --data {}{paired} --task {} --model {folder}",
        args.data, args.task
    ));
    Ok(())
}
