//! Unconstrained decoding, by sampling or by beam search.

use flawlab_core::generator::{Request, Stop};
use flawlab_tasks::read::{answer_position, without_reasoning};

use super::beams::{BeamSearch, Hypothesis};
use super::logits::{Sampler, log_sum_exp};
use super::scorer::ContinuationScorer;
use super::{DecodingContext, DecodingStrategy, Generated, Logits, Needs};
use crate::error::Result;
use crate::model::TokenTree;

/// The strategy that writes until an end token, a stop string or its budget.
pub(super) struct FreeDecoding<'a> {
    decoding: &'a DecodingContext,
    request: &'a Request,
    prompt_length: usize,
    budget: usize,
    sampler: Sampler,
    /// Further end tokens, if the request is to fill in the middle.
    fim_end_tokens: Vec<u32>,
    /// The search that replaces the sampler where there are several beams.
    search: Option<BeamSearch<'a>>,
    /// It is set once the reply is whole, if that gives one of the words to be scored.
    scoring: Option<WordScoring<'a>>,
}

struct WordScoring<'a> {
    generated: Generated,
    scorer: ContinuationScorer<'a>,
    /// For each of the probe's paths, the word that it spells.
    words: Vec<usize>,
}

impl<'a> FreeDecoding<'a> {
    pub(super) fn new(
        decoding: &'a DecodingContext,
        request: &'a Request,
        prompt_length: usize,
        budget: usize,
        sampler: Sampler,
    ) -> Self {
        let beams = super::beams(request);
        let search = (beams > 1).then(|| BeamSearch::new(beams, budget, &decoding.end_tokens));
        let fim_end_tokens =
            if request.fills { decoding.prompts.vocabulary.fim_end_tokens() } else { Vec::new() };
        Self {
            decoding,
            request,
            prompt_length,
            budget,
            sampler,
            fim_end_tokens,
            search,
            scoring: None,
        }
    }

    fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.decoding.prompts.vocabulary.decode_continuation(tokens)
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
        let token = logits.token_at(self.sampler.pick(logits.all()));
        let spent = sequence.len() + 1 - self.prompt_length;
        let ended =
            self.decoding.end_tokens.contains(&token) || self.fim_end_tokens.contains(&token);
        if !ended {
            sequence.push(token);
        }
        if ended || self.has_stopped(&sequence[self.prompt_length..])? {
            return Ok(Some((Stop::Finished, spent)));
        }
        Ok((spent >= self.budget).then_some((Stop::Length, spent)))
    }

    /// Like [`Self::draw`], but the sequence gets the whole reply once the search is over.
    fn search(
        &mut self,
        mut search: BeamSearch<'a>,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<(Stop, usize)>> {
        let ended = search.advance(logits, |reply| self.has_stopped(reply))?;
        self.search = ended.is_none().then_some(search);
        Ok(ended.map(|Hypothesis { reply, stop, spent, .. }| {
            sequence.extend(reply);
            (stop, spent)
        }))
    }

    /// Rewinds the sequence to the token in which the answer starts, at byte `at` of `text`, and
    /// scores each word there in every capitalisation.
    fn ask_for_words(
        &self,
        sequence: &mut Vec<u32>,
        text: &str,
        at: usize,
        generated: Generated,
    ) -> Result<WordScoring<'a>> {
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
                paths.push(self.decoding.encode_continuation(&format!("{lead}{spelling}"))?);
                words.push(index);
            }
        }
        let scorer = ContinuationScorer::new(paths, None, self.decoding.tree_nodes);
        Ok(WordScoring { generated, scorer, words })
    }
}

impl DecodingStrategy for FreeDecoding<'_> {
    fn tree(&self) -> &TokenTree {
        let scoring = self.scoring.as_ref().map(|scoring| scoring.scorer.tree());
        scoring.or(self.search.as_ref().map(BeamSearch::tree)).unwrap_or(TokenTree::ROOT)
    }

    fn needs(&self) -> Needs {
        match &self.search {
            _ if self.scoring.is_some() => Needs::Tree,
            Some(search) => Needs::TopTokens(search.candidates_wanted()),
            None if self.request.temperature == 0.0 => Needs::TopTokens(1),
            None => Needs::NextToken,
        }
    }

    fn advance(
        &mut self,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<Generated>> {
        if let Some(scoring) = &mut self.scoring {
            let Some(by_spelling) = scoring.scorer.advance(logits) else { return Ok(None) };
            return Ok(self.scoring.take().map(|WordScoring { generated, words, .. }| {
                let of_word = |word| {
                    let spellings =
                        words.iter().zip(&by_spelling).filter(|&(&other, _)| other == word);
                    log_sum_exp(spellings.map(|(_, &log_prob)| log_prob))
                };
                let log_probs = (0..self.request.score_words.len()).map(of_word).collect();
                Generated { log_probs, ..generated }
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
        let generated = Generated { text: shown, stop, log_probs: Vec::new(), tokens };
        let Some(at) = find_answer(&text, &self.request.score_words) else {
            return Ok(Some(generated));
        };
        self.scoring = Some(self.ask_for_words(sequence, &text, at, generated)?);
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
