//! Decoding: how each kind of request turns logits into a reply. A request with an output
//! constraint gets constrained decoding, and any other gets sampling or beam search.
//!
//! A [`DecodingStrategy`] names the continuations that it wants scored, is shown the logits after
//! each, and extends its sequence or ends. It knows nothing of batches or caches.

mod beams;
mod choice;
mod free;
mod logits;
mod numbers;
mod scorer;

use flawlab_core::generator::{OutputConstraint, Request, Stop};

pub(crate) use logits::Logits;

use crate::error::{Error, RequestError, Result};
use crate::model::{TokenTree, check_tokens};
use crate::text::PromptEncoder;

/// The widest beam search. It is far above the ten that studies use, and each beam is a row in
/// every step.
const MOST_BEAMS: u32 = 64;

/// What decoding needs to know of a model.
pub(crate) struct DecodingContext {
    pub prompts: PromptEncoder,
    pub end_tokens: Vec<u32>,
    /// How many tokens have logits. A tokenizer may know more.
    pub vocab_size: usize,
    /// The context window, in tokens.
    pub window: usize,
    /// The most continuations that are scored in one pass.
    pub tree_nodes: usize,
}

/// A finished reply.
pub(crate) struct Generated {
    pub text: String,
    pub stop: Stop,
    pub log_probs: Vec<f64>,
    pub tokens: usize,
}

/// Which logits a strategy needs next. An engine that runs elsewhere sends no more than that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Those of a whole new tree.
    Tree,
    /// Those of the token after its sequence.
    NextToken,
    /// Only this many of the highest, for the token after its sequence or after each beam.
    TopTokens(usize),
}

impl Needs {
    pub(crate) fn top(self) -> Option<usize> {
        match self {
            Self::TopTokens(count) => Some(count),
            Self::Tree | Self::NextToken => None,
        }
    }
}

/// The state of one reply that is being decoded.
pub(crate) trait DecodingStrategy: Send {
    /// The continuations of the sequence to try next.
    fn tree(&self) -> &TokenTree;

    fn needs(&self) -> Needs;

    /// Takes the logits after each new node of the tree. It may lengthen or shorten `sequence`,
    /// which starts as the prompt.
    fn advance(
        &mut self,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<Generated>>;
}

impl DecodingContext {
    /// Refuses a request that no prompt could make right.
    pub(crate) fn check(&self, request: &Request) -> Result<()> {
        if !(0.0..f64::INFINITY).contains(&request.temperature) {
            return Err(RequestError::Temperature(request.temperature).into());
        }
        if matches!(&request.constraint, Some(OutputConstraint::Choice(choices)) if choices.is_empty())
        {
            return Err(RequestError::NoChoices.into());
        }
        if request.beams.is_some_and(|beams| !(1..=MOST_BEAMS).contains(&beams)) {
            return Err(RequestError::BeamCount { most: MOST_BEAMS }.into());
        }
        if beams(request) > 1 && request.temperature > 0.0 {
            return Err(RequestError::BeamsWithSampling.into());
        }
        let max_output = request.max_output as usize;
        if request.constraint.is_none() && max_output >= self.window {
            return Err(RequestError::OutputFillsWindow { max_output, window: self.window }.into());
        }
        Ok(())
    }

    /// The decoding strategy for a request, or how the request ends if it cannot start.
    pub(crate) fn strategy<'a>(
        &'a self,
        request: &'a Request,
        prompt: &[u32],
    ) -> Result<Box<dyn DecodingStrategy + 'a>, Stop> {
        let too_long = || {
            let (length, window) = (prompt.len(), self.window);
            Stop::TooLong(format!(
                "a prompt of {length} tokens leaves no room in a window of {window}"
            ))
        };
        let room = self.window.checked_sub(prompt.len()).filter(|&room| room > 0);
        let room = room.ok_or_else(too_long)?;
        if prompt.is_empty() {
            return Err(Stop::Failed("the prompt is empty".into()));
        }
        self.check_tokens(prompt).map_err(failed)?;
        let budget = room.min(request.max_output as usize);
        let sampler = logits::Sampler::new(request);
        let answers = |texts: &mut dyn Iterator<Item = String>| {
            let paths = texts.map(|text| self.prompts.encode_reply(&text));
            let paths = paths.collect::<Result<Vec<_>>>().map_err(failed)?;
            paths.iter().try_for_each(|path| self.check_tokens(path)).map_err(failed)?;
            if paths.iter().any(|path| path.len() > room) { Err(too_long()) } else { Ok(paths) }
        };
        Ok(match request.constraint {
            Some(OutputConstraint::Choice(ref choices)) => {
                let paths = answers(&mut choices.iter().cloned())?;
                Box::new(choice::ConstrainedChoice::new(self, choices, paths, sampler))
            }
            Some(OutputConstraint::Numbers { last: 0, .. }) => {
                return Err(Stop::Failed("there is no number to choose".into()));
            }
            // The numbers stand for lines of the prompt, and each takes a row to score.
            Some(OutputConstraint::Numbers { last, .. }) if last as usize > self.window => {
                return Err(Stop::TooLong(format!(
                    "{last} numbers are more than the window holds"
                )));
            }
            Some(OutputConstraint::Numbers { last, most }) => {
                let paths = answers(&mut (1..=last).map(|number| number.to_string()))?;
                Box::new(numbers::ConstrainedNumbers::new(
                    self,
                    paths,
                    most as usize,
                    budget,
                    sampler,
                ))
            }
            None if budget == 0 => return Err(Stop::Length),
            None => Box::new(free::FreeDecoding::new(self, request, prompt.len(), budget, sampler)),
        })
    }

    fn check_tokens(&self, tokens: &[u32]) -> Result<()> {
        check_tokens(tokens, self.vocab_size)
    }

    fn encode_continuation(&self, text: &str) -> Result<Vec<u32>> {
        let tokens = self.prompts.vocabulary.encode_continuation(text)?;
        self.check_tokens(&tokens)?;
        Ok(tokens)
    }
}

/// The number of beams of a request. Constrained decoding does not search, and so has one.
pub(crate) fn beams(request: &Request) -> usize {
    request.beams.filter(|_| request.constraint.is_none()).unwrap_or(1) as usize
}

pub(crate) fn failed(error: Error) -> Stop {
    Stop::Failed(error.to_string())
}
