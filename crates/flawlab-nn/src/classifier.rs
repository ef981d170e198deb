//! A checkpoint as a [`Classifier`].

use std::collections::BTreeMap;
use std::time::Instant;

use flawlab_core::classifier::{ClassSink, Classified, Classifier};
use flawlab_core::{Cancel, ModelError};
use rayon::prelude::*;

use crate::backend::{Backend, Chosen};
use crate::checkpoint::Folder;
use crate::error::{Error, Result};
use crate::model::{Classes, Network, PASS_TOKENS, Piece, Tree, passes};
use crate::opened::{InTurns, Opened};
use crate::text::Vocabulary;

/// Texts are encoded this many at a time, which bounds the wait for a first result.
const ENCODED_TOGETHER: usize = 64;

/// A sequence classifier that runs in this process. Its weights load when they are first needed.
pub struct LocalClassifier {
    pub(crate) opened: Opened,
    head: Classes,
    classes: Vec<String>,
    vocabulary: Vocabulary,
    identity: BTreeMap<String, String>,
    /// With the most tokens of one text that memory can hold.
    network: InTurns<(Box<dyn Logits>, usize)>,
}

pub(crate) struct Text {
    pub tokens: Vec<u32>,
    /// See [`Piece::source`].
    pub source: usize,
    /// All of the result that is known before the model runs.
    result: Classified,
}

/// A [`Network`] on any backend.
pub(crate) trait Logits: Send {
    /// Those of each text, which is computed beside the others without padding.
    fn of(&self, texts: &[Text], cancel: &Cancel) -> Result<Vec<Vec<f32>>>;
}

impl<B: Backend> Logits for Network<B> {
    fn of(&self, texts: &[Text], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let mut caches = vec![self.empty_cache(); texts.len()];
        let mut pieces = Vec::new();
        for (Text { tokens, source, .. }, cache) in texts.iter().zip(&mut caches) {
            // A decoder's window can be far longer than the activations that memory holds.
            let (source, mut known) = (*source, 0);
            while self.config.is_causal() && tokens.len() - known.max(source) > PASS_TOKENS {
                let end = known.max(source) + PASS_TOKENS;
                let part = Piece {
                    cache: &mut *cache,
                    source,
                    known,
                    tokens: &tokens[known..end],
                    tree: None,
                };
                rayon::scope(|_| self.forward(&mut [part], cancel))?;
                known = end;
            }
            pieces.push(Piece {
                cache,
                source,
                known,
                tokens: &tokens[known..],
                tree: Some(Tree::ROOT),
            });
        }
        // On one of the pool's threads, the others stay awake between the kernels.
        let logits = rayon::scope(|_| self.forward(&mut pieces, cancel))?;
        Ok(logits.values().chunks(logits.columns()).map(<[f32]>::to_vec).collect())
    }
}

impl LocalClassifier {
    pub(crate) fn new(folder: &Folder, opened: Opened, head: Classes) -> Result<Self> {
        if opened.config.head.labels_tokens() {
            let cause = "it is a ForTokenClassification model that `flawlab train` did not make, so it neither writes nor classifies a text";
            return Err(Error::Unsupported(cause.into()));
        }
        let vocabulary = Vocabulary::read(folder)?;
        let identity = opened.identity(folder, &vocabulary)?;
        let classes = match &head.labels[..] {
            [only] => vec![format!("not {only}"), only.clone()],
            several => several.to_vec(),
        };
        Ok(Self { opened, head, classes, vocabulary, identity, network: InTurns::new() })
    }

    fn load(&self, cancel: &Cancel) -> Result<(Box<dyn Logits>, usize)> {
        let backend = Chosen::from_environment()?;
        let longest = self.opened.limits(&backend)?.longest_prompt;
        let network: Box<dyn Logits> = match backend {
            Chosen::Fast(backend) => Box::new(self.opened.network(backend, cancel)?),
            Chosen::Plain(backend) => Box::new(self.opened.network(backend, cancel)?),
        };
        Ok((network, longest))
    }

    pub(crate) fn encode(&self, code: &str, max_tokens: Option<u32>) -> Result<Text> {
        let config = &self.opened.config;
        let most = max_tokens.map_or(config.window, |most| config.window.min(most as usize));
        let encoded = self.vocabulary.encode_text(code, most)?;
        let result = Classified {
            bytes_read: encoded.bytes_read,
            tokens: encoded.tokens.len() as u32,
            unknown_tokens: encoded.unknown as u32,
            ..Classified::default()
        };
        let (tokens, source) = self.head.sequence(encoded.tokens);
        if let Some(token) = tokens.iter().find(|&&token| token as usize >= config.vocabulary) {
            return Err(Error::Invalid(format!("the weights lack the tokenizer's token {token}")));
        }
        Ok(Text { tokens, source, result })
    }
}

/// Passes on the result of each text, with its index among them.
fn classify_in_batches(
    network: &dyn Logits,
    texts: &[Text],
    cancel: &Cancel,
    sink: impl Fn(usize, Classified),
) -> Result<()> {
    let mut first = 0;
    for batch in passes(texts, |text| text.tokens.len()) {
        let started = Instant::now();
        let logits = network.of(batch, cancel)?;
        let rows: usize = batch.iter().map(|text| text.tokens.len()).sum();
        let seconds_per_row = started.elapsed().as_secs_f64() / rows as f64;
        for (index, (text, logits)) in (first..).zip(batch.iter().zip(logits)) {
            let (log_probs, seconds) =
                (log_probs(&logits)?, seconds_per_row * text.tokens.len() as f64);
            sink(index, Classified { log_probs, seconds, ..text.result.clone() });
        }
        first += batch.len();
    }
    Ok(())
}

pub(crate) fn log_probs(logits: &[f32]) -> Result<Vec<f64>> {
    if !logits.iter().all(|logit| logit.is_finite()) {
        let cause =
            "its logits are not finite: its weights are broken, or too large for this --dtype";
        return Err(Error::Invalid(cause.into()));
    }
    // A sigmoid is the softmax of 0 and the logit.
    let zero = (logits.len() == 1).then_some(0.0);
    let logits: Vec<f64> = zero.into_iter().chain(logits.iter().copied().map(f64::from)).collect();
    let highest = logits.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = logits.iter().map(|logit| (logit - highest).exp()).sum();
    Ok(logits.iter().map(|logit| logit - highest - total.ln()).collect())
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
        let work = |(network, longest): &mut (Box<dyn Logits>, usize)| {
            for (first, codes) in
                (0..).step_by(ENCODED_TOGETHER).zip(codes.chunks(ENCODED_TOGETHER))
            {
                let texts = codes.par_iter().map(|code| self.encode(code, max_tokens));
                let texts = texts.collect::<Result<Vec<_>>>()?;
                if let Some(text) = texts.iter().find(|text| text.result.tokens as usize > *longest)
                {
                    return Err(Error::Invalid(format!(
                        "memory has room for {longest} tokens, not {}: lower --max-input",
                        text.result.tokens
                    )));
                }
                classify_in_batches(&**network, &texts, cancel, |index, result| {
                    sink(first + index, result)
                })?;
            }
            Ok(())
        };
        Ok(self.network.run(cancel, || self.load(cancel), work)?)
    }
}
