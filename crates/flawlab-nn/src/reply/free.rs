//! A reply in the model's own words.

use flawlab_core::generator::{Request, Stop};
use flawlab_core::read::{answer_position, without_reasoning};

use super::beams::{Ended, Search};
use super::logits::{Sampler, any_of};
use super::probe::Probe;
use super::{Language, Logits, Writer, Written};
use crate::error::Result;
use crate::model::Tree;

pub(super) struct Free<'a> {
    language: &'a Language,
    request: &'a Request,
    prompt_length: usize,
    budget: usize,
    sampler: Sampler,
    /// Empty unless the request is to fill a gap.
    fill_ends: Vec<u32>,
    /// Takes the place of the sampler where there are several beams.
    search: Option<Search<'a>>,
    /// Set once the reply is whole, if it gives one of the words to be scored.
    scoring: Option<Scoring<'a>>,
}

struct Scoring<'a> {
    written: Written,
    probe: Probe<'a>,
    /// For each of the probe's paths, the word that it spells.
    words: Vec<usize>,
}

impl<'a> Free<'a> {
    pub(super) fn new(
        language: &'a Language,
        request: &'a Request,
        prompt_length: usize,
        budget: usize,
        sampler: Sampler,
    ) -> Self {
        let beams = super::beams(request);
        let search = (beams > 1).then(|| Search::new(beams, budget, &language.end_tokens));
        let fill_ends =
            if request.fills { language.chat.vocabulary.fill_ends() } else { Vec::new() };
        Self { language, request, prompt_length, budget, sampler, fill_ends, search, scoring: None }
    }

    fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.language.chat.vocabulary.decode_continuation(tokens)
    }

    /// Where the first stop string starts. Whitespace before the first word ends nothing.
    fn stop_in(&self, text: &str) -> Option<usize> {
        let start = text.len() - text.trim_start().len();
        let stops = self.request.stop.iter().filter(|stop| !stop.is_empty());
        stops.filter_map(|stop| text[start..].find(stop)).min().map(|at| start + at)
    }

    /// Decodes only the end of the reply until that holds a stop string.
    fn has_stopped(&self, reply: &[u32]) -> Result<bool> {
        let Some(longest) = self.request.stop.iter().map(String::len).max() else {
            return Ok(false);
        };
        let end = self.decode(&reply[reply.len().saturating_sub(longest + 4)..])?;
        let suspect = self.request.stop.iter().any(|stop| end.contains(stop));
        Ok(suspect && self.stop_in(&self.decode(reply)?).is_some())
    }

    /// Adds a token to the sequence. If that ends the reply, returns why and after how many tokens.
    fn draw(
        &mut self,
        sequence: &mut Vec<u32>,
        logits: &Logits<'_>,
    ) -> Result<Option<(Stop, usize)>> {
        let token = self.sampler.pick(logits.all()) as u32;
        let spent = sequence.len() + 1 - self.prompt_length;
        let ended = self.language.end_tokens.contains(&token) || self.fill_ends.contains(&token);
        if !ended {
            sequence.push(token);
        }
        Ok(match ended || self.has_stopped(&sequence[self.prompt_length..])? {
            true => Some((Stop::Finished, spent)),
            false => (spent >= self.budget).then_some((Stop::Length, spent)),
        })
    }

    /// Like [`Self::draw`], but the sequence gets the whole reply once the search is over.
    fn search(
        &mut self,
        mut search: Search<'a>,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<(Stop, usize)>> {
        let ended = search.advance(logits, |reply| self.has_stopped(reply))?;
        self.search = ended.is_none().then_some(search);
        Ok(ended.map(|Ended { reply, stop, spent }| {
            sequence.extend(reply);
            (stop, spent)
        }))
    }

    /// Winds the sequence back to the token in which the answer starts, at byte `at` of `text`,
    /// and asks for each word there, however it is capitalised.
    fn ask_for_words(
        &self,
        sequence: &mut Vec<u32>,
        text: &str,
        at: usize,
        written: Written,
    ) -> Result<Scoring<'a>> {
        let reply = &sequence[self.prompt_length..];
        let counts: Vec<usize> = (1..=reply.len()).collect();
        let kept = counts.partition_point(|&count| {
            self.decode(&reply[..count])
                .is_ok_and(|start| start.trim_end_matches(char::REPLACEMENT_CHARACTER).len() <= at)
        });
        let lead = text.get(self.decode(&reply[..kept])?.len()..at).unwrap_or_default();
        sequence.truncate(self.prompt_length + kept);

        let (mut paths, mut words) = (Vec::new(), Vec::new());
        for (index, word) in self.request.score_words.iter().enumerate() {
            let lower = word.to_lowercase();
            let (initial, rest) = lower.split_at(lower.ceil_char_boundary(1));
            let title = initial.to_uppercase() + rest;
            let mut spellings = vec![word.clone(), word.to_uppercase(), title, lower];
            spellings.sort();
            spellings.dedup();
            for spelling in spellings {
                paths.push(self.language.encode_continuation(&format!("{lead}{spelling}"))?);
                words.push(index);
            }
        }
        Ok(Scoring { written, probe: Probe::new(paths, None), words })
    }
}

impl Writer for Free<'_> {
    fn tree(&self) -> &Tree {
        let scoring = self.scoring.as_ref().map(|scoring| scoring.probe.tree());
        scoring.or(self.search.as_ref().map(Search::tree)).unwrap_or(Tree::ROOT)
    }

    fn advance(
        &mut self,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<Written>> {
        if let Some(scoring) = &mut self.scoring {
            let Some(by_spelling) = scoring.probe.advance(logits) else { return Ok(None) };
            return Ok(self.scoring.take().map(|Scoring { written, words, .. }| {
                let of_word = |word| {
                    let own = words.iter().zip(&by_spelling).filter(|&(&other, _)| other == word);
                    any_of(own.map(|(_, &log_prob)| log_prob))
                };
                let log_probs = (0..self.request.score_words.len()).map(of_word).collect();
                Written { log_probs, ..written }
            }));
        }

        let ending = match self.search.take() {
            Some(search) => self.search(search, sequence, logits)?,
            None => self.draw(sequence, &logits[0])?,
        };
        let Some((stop, tokens)) = ending else { return Ok(None) };
        let mut text = self.decode(&sequence[self.prompt_length..])?;
        text.truncate(self.stop_in(&text).unwrap_or(text.len()));
        let shown = text.strip_prefix(' ').unwrap_or(&text).to_owned();
        let written = Written { text: shown, stop, log_probs: Vec::new(), tokens };
        let Some(at) = find_answer(&text, &self.request.score_words) else {
            return Ok(Some(written));
        };
        self.scoring = Some(self.ask_for_words(sequence, &text, at, written)?);
        Ok(None)
    }
}

/// The byte at which `text` gives one of `words` as its answer, outside any reasoning.
fn find_answer(text: &str, words: &[String]) -> Option<usize> {
    let visible = without_reasoning(text)?;
    Some(text.rfind(visible)? + answer_position(visible, words)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_found_after_the_reasoning_and_never_in_it() {
        let words = ["Yes".to_owned(), "No".to_owned()];
        // The caret marks the answer.
        for marked in [" ^Yes", "<think>Yes. Or no.</think>\n^No", "<think>Yes.", ""] {
            assert_eq!(find_answer(&marked.replace('^', ""), &words), marked.find('^'), "{marked}");
        }
    }
}
