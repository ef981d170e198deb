//! What each kind of request reads from the logits.
//!
//! A [`Writer`] names the continuations that it wants tried, is shown the logits after each, and
//! extends its sequence or ends. It knows nothing of batches or caches.

mod beams;
mod choice;
mod free;
mod logits;
mod numbers;
mod probe;

use flawlab_core::generator::{Legal, Request, Stop};

pub(crate) use logits::Logits;

use crate::error::{Error, Result};
use crate::model::Tree;
use crate::text::Chat;

/// Far above the ten that studies use. Each beam is a row in every step.
const MOST_BEAMS: u32 = 64;

/// What writers know of the model.
pub(crate) struct Language {
    pub chat: Chat,
    pub end_tokens: Vec<u32>,
    /// The tokens that have logits. A tokenizer may know more.
    pub vocabulary_size: usize,
    pub window: usize,
}

pub(crate) struct Written {
    pub text: String,
    pub stop: Stop,
    pub log_probs: Vec<f64>,
    pub tokens: usize,
}

pub(crate) trait Writer: Send {
    /// The continuations of the sequence to try next.
    fn tree(&self) -> &Tree;

    /// Takes the logits after each new node of the tree. It may lengthen or shorten `sequence`, which
    /// starts as the prompt.
    fn advance(
        &mut self,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<Written>>;
}

impl Language {
    /// Refuses a request that no prompt could make right.
    pub(crate) fn check(&self, request: &Request) -> Result<()> {
        let cause = match &request.legal {
            _ if !(0.0..f64::INFINITY).contains(&request.temperature) => {
                format!("the temperature must be 0 or more, not {}", request.temperature)
            }
            Some(Legal::Choice(choices)) if choices.is_empty() => {
                "there is no answer to choose".into()
            }
            _ if request.beams.is_some_and(|beams| !(1..=MOST_BEAMS).contains(&beams)) => {
                format!("--beams must be from 1 to {MOST_BEAMS}")
            }
            _ if beams(request) > 1 && request.temperature > 0.0 => {
                "--beams looks for the likeliest reply, so it needs --temperature 0".into()
            }
            None if request.max_output as usize >= self.window => format!(
                "an output of {} tokens leaves no room for a prompt in its window of {}: lower \
                 --max-output",
                request.max_output, self.window
            ),
            _ => return Ok(()),
        };
        Err(Error::Invalid(cause))
    }

    /// The writer for a request, or how the request ends without one.
    pub(crate) fn writer<'a>(
        &'a self,
        request: &'a Request,
        prompt: &[u32],
    ) -> Result<Box<dyn Writer + 'a>, Stop> {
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
            let paths = texts.map(|text| self.chat.encode_reply(&text));
            let paths = paths.collect::<Result<Vec<_>>>().map_err(failed)?;
            paths.iter().try_for_each(|path| self.check_tokens(path)).map_err(failed)?;
            if paths.iter().any(|path| path.len() > room) { Err(too_long()) } else { Ok(paths) }
        };
        Ok(match request.legal {
            Some(Legal::Choice(ref choices)) => {
                let paths = answers(&mut choices.iter().cloned())?;
                Box::new(choice::Choice::new(choices, paths, sampler))
            }
            Some(Legal::Numbers { last: 0, .. }) => {
                return Err(Stop::Failed("there is no number to choose".into()));
            }
            // The numbers stand for lines of the prompt, and each takes a row to score.
            Some(Legal::Numbers { last, .. }) if last as usize > self.window => {
                return Err(Stop::TooLong(format!(
                    "{last} numbers are more than the window holds"
                )));
            }
            Some(Legal::Numbers { last, most }) => {
                let paths = answers(&mut (1..=last).map(|number| number.to_string()))?;
                Box::new(numbers::Numbers::new(self, paths, most as usize, budget, sampler))
            }
            None if budget == 0 => return Err(Stop::Length),
            None => Box::new(free::Free::new(self, request, prompt.len(), budget, sampler)),
        })
    }

    fn check_tokens(&self, tokens: &[u32]) -> Result<()> {
        match tokens.iter().find(|&&token| token as usize >= self.vocabulary_size) {
            Some(token) => {
                Err(Error::Invalid(format!("the weights lack the tokenizer's token {token}")))
            }
            None => Ok(()),
        }
    }

    fn encode_continuation(&self, text: &str) -> Result<Vec<u32>> {
        let tokens = self.chat.vocabulary.encode_continuation(text)?;
        self.check_tokens(&tokens).map(|()| tokens)
    }
}

/// How many replies are followed at once. Held answers are not searched for.
pub(crate) fn beams(request: &Request) -> usize {
    request.beams.filter(|_| request.legal.is_none()).unwrap_or(1) as usize
}

pub(crate) fn failed(error: Error) -> Stop {
    Stop::Failed(error.to_string())
}
