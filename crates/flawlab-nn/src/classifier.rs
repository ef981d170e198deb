//! A checkpoint as a [`Classifier`].

use std::collections::BTreeMap;
use std::time::Instant;

use flawlab_core::classifier::{ClassSink, Classified, Classifier};
use flawlab_core::{Cancel, ModelError};
use rayon::prelude::*;

use crate::backend::{Backend, ChosenBackend};
use crate::checkpoint::Checkpoint;
use crate::error::{Error, RequestError, Result, Unsupported};
use crate::lazy::{LazyExclusive, unless_cancelled};
use crate::model::{
    ClassToken, Network, PASS_TOKENS, SequenceChunk, TokenTree, check_tokens, passes,
};
use crate::native::NativeCheckpoint;
use crate::opened::{OpenedCheckpoint, Runner};
use crate::outline::Classes;
use crate::text::Vocabulary;
use crate::torch::{TorchCheckpoint, row_of};

/// Texts are encoded this many at a time, which bounds the wait for a first result.
const ENCODED_TOGETHER: usize = 64;

/// A sequence classifier that runs on this machine. Its weights load when they are first needed.
pub struct LocalClassifier {
    pub(crate) opened: OpenedCheckpoint,
    classes: Vec<String>,
    vocabulary: Vocabulary,
    identity: BTreeMap<String, String>,
    /// The network, and the most tokens of one text that memory can hold.
    network: LazyExclusive<(Box<dyn ClassifierNetwork>, usize)>,
}

/// A function as the tokens that a classifier reads.
pub(crate) struct ClassifierInput {
    pub tokens: Vec<u32>,
    /// See [`SequenceChunk::encoder_len`].
    pub encoder_len: usize,
    /// The part of the result that is known before the model runs.
    result: Classified,
}

/// A [`Network`] on any backend.
pub(crate) trait ClassifierNetwork: Send {
    /// The class logits of each text. The texts are computed in one pass, without padding.
    fn class_logits(&self, texts: &[ClassifierInput], cancel: &Cancel) -> Result<Vec<Vec<f32>>>;
}

impl<B: Backend> ClassifierNetwork for Network<B> {
    fn class_logits(&self, texts: &[ClassifierInput], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let mut caches = vec![self.empty_cache(); texts.len()];
        let mut chunks = Vec::new();
        for (ClassifierInput { tokens, encoder_len, .. }, cache) in texts.iter().zip(&mut caches) {
            // A decoder's window can be far longer than the activations that memory holds.
            let (encoder_len, mut cached) = (*encoder_len, 0);
            while self.config.is_causal() && tokens.len() - cached.max(encoder_len) > PASS_TOKENS {
                let end = cached.max(encoder_len) + PASS_TOKENS;
                let part = SequenceChunk {
                    cache: &mut *cache,
                    encoder_len,
                    cached,
                    tokens: &tokens[cached..end],
                    tree: None,
                };
                rayon::scope(|_| self.forward(&mut [part], cancel))?;
                cached = end;
            }
            chunks.push(SequenceChunk {
                cache,
                encoder_len,
                cached,
                tokens: &tokens[cached..],
                tree: Some(TokenTree::ROOT),
            });
        }
        // Running on one of the pool's threads keeps the others awake between kernels.
        let logits = rayon::scope(|_| self.forward(&mut chunks, cancel))?;
        Ok(logits.values().chunks(logits.columns()).map(<[f32]>::to_vec).collect())
    }
}

impl LocalClassifier {
    pub(crate) fn new(
        checkpoint: &Checkpoint,
        opened: OpenedCheckpoint,
        classes: &Classes,
    ) -> Result<Self> {
        if matches!(classes.token, ClassToken::EachToken) {
            return Err(Unsupported::TokenClassifier.into());
        }
        let vocabulary = Vocabulary::read(checkpoint)?;
        let identity = opened.identity(checkpoint, &vocabulary)?;
        let classes = match &classes.labels[..] {
            [only] => vec![format!("not {only}"), only.clone()],
            several => several.to_vec(),
        };
        Ok(Self { opened, classes, vocabulary, identity, network: LazyExclusive::new() })
    }

    fn classify_on_torch(
        &self,
        torch: &TorchCheckpoint,
        codes: &[&str],
        max_tokens: Option<u32>,
        cancel: &Cancel,
        sink: &ClassSink<'_>,
    ) -> Result<()> {
        let texts = codes.par_iter().map(|code| self.encode(code, max_tokens));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let row = |ClassifierInput { tokens, .. }: &ClassifierInput| {
            let last = tokens.len() - 1..tokens.len();
            row_of(tokens, 0, vec![last])
        };
        torch.load(cancel)?.read(&Vec::from_iter(texts.iter().map(row)), |index, output| {
            let log_probs = log_probs(output.logits[0])?;
            sink(
                index,
                Classified { log_probs, seconds: output.seconds, ..texts[index].result.clone() },
            );
            Ok(())
        })
    }

    pub(crate) fn encode(&self, code: &str, max_tokens: Option<u32>) -> Result<ClassifierInput> {
        let outline = &self.opened.outline;
        let most = max_tokens.map_or(outline.window, |most| outline.window.min(most as usize));
        let encoded = self.vocabulary.encode_text(code, most)?;
        let result = Classified {
            bytes_read: encoded.bytes_read,
            tokens: encoded.tokens.len() as u32,
            unknown_tokens: encoded.unknown as u32,
            ..Classified::default()
        };
        let (tokens, encoder_len) = outline.sequence(encoded.tokens);
        check_tokens(&tokens, outline.vocab_size)?;
        Ok(ClassifierInput { tokens, encoder_len, result })
    }
}

/// Returns the network, and the most tokens of one text that memory can hold.
fn load(native: &NativeCheckpoint, cancel: &Cancel) -> Result<(Box<dyn ClassifierNetwork>, usize)> {
    let backend = ChosenBackend::from_environment()?;
    let longest = native.limits()?.longest_prompt;
    let network: Box<dyn ClassifierNetwork> = match backend {
        ChosenBackend::Fast(backend) => Box::new(native.network(backend, cancel)?),
        ChosenBackend::Plain(backend) => Box::new(native.network(backend, cancel)?),
    };
    Ok((network, longest))
}

/// Passes on the result of each text, with its index among them.
fn classify_in_batches(
    network: &dyn ClassifierNetwork,
    texts: &[ClassifierInput],
    cancel: &Cancel,
    sink: impl Fn(usize, Classified),
) -> Result<()> {
    let mut first = 0;
    for batch in passes(texts, |text| text.tokens.len()) {
        let started = Instant::now();
        let logits = network.class_logits(batch, cancel)?;
        let rows: usize = batch.iter().map(|text| text.tokens.len()).sum();
        let seconds_per_row = started.elapsed().as_secs_f64() / rows as f64;
        for (index, (text, logits)) in (first..).zip(batch.iter().zip(logits)) {
            let log_probs = log_probs(&logits)?;
            let seconds = seconds_per_row * text.tokens.len() as f64;
            sink(index, Classified { log_probs, seconds, ..text.result.clone() });
        }
        first += batch.len();
    }
    Ok(())
}

/// The log-softmax of `logits`. A single logit stands for two classes.
pub(crate) fn log_probs(logits: &[f32]) -> Result<Vec<f64>> {
    if !logits.iter().all(|logit| logit.is_finite()) {
        return Err(Error::NotFinite("logits"));
    }
    // A sigmoid is the softmax of 0 and the logit.
    let zero = (logits.len() == 1).then_some(0.0);
    let logits: Vec<f64> = zero.into_iter().chain(logits.iter().copied().map(f64::from)).collect();
    let highest = logits.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = logits.iter().map(|logit| (logit - highest).exp()).sum();
    Ok(logits.iter().map(|logit| logit - highest - total.ln()).collect())
}

/// The softmax of `logits`.
pub(crate) fn probabilities(logits: &[f32]) -> Result<Vec<f64>> {
    Ok(log_probs(logits)?.into_iter().map(f64::exp).collect())
}

impl Classifier for LocalClassifier {
    fn identity(&self) -> BTreeMap<String, String> {
        self.identity.clone()
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn classify(
        &self,
        codes: &[&str],
        max_tokens: Option<u32>,
        cancel: &Cancel,
        sink: &ClassSink<'_>,
    ) -> Result<(), ModelError> {
        if codes.is_empty() {
            return Ok(());
        }
        let native = match &self.opened.runner {
            Runner::Native(native) => native,
            Runner::Torch(torch) => {
                let classified = self.classify_on_torch(torch, codes, max_tokens, cancel, sink);
                return Ok(unless_cancelled(classified)?);
            }
        };
        let work = |(network, longest): &mut (Box<dyn ClassifierNetwork>, usize)| {
            for (first, codes) in
                (0..).step_by(ENCODED_TOGETHER).zip(codes.chunks(ENCODED_TOGETHER))
            {
                let texts = codes.par_iter().map(|code| self.encode(code, max_tokens));
                let texts = texts.collect::<Result<Vec<_>>>()?;
                if let Some(text) = texts.iter().find(|text| text.result.tokens as usize > *longest)
                {
                    let needed = text.result.tokens as usize;
                    return Err(RequestError::InputExceedsMemory { room: *longest, needed }.into());
                }
                classify_in_batches(&**network, &texts, cancel, |index, result| {
                    sink(first + index, result)
                })?;
            }
            Ok(())
        };
        Ok(self.network.run(cancel, || load(native, cancel), work)?)
    }
}
