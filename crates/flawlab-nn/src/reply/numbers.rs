//! A reply that is a list of distinct numbers, such as `3, 12, 7`.
//!
//! Every number is scored for the first place, as a whole. The rest of the list is written token
//! by token, among the tokens that keep it legal.

use flawlab_core::generator::Stop;

use super::logits::{Sampler, any_of};
use super::probe::Probe;
use super::{Language, Logits, Writer, Written};
use crate::error::Result;
use crate::model::Tree;
use crate::text::NumberTokens;

pub(super) struct Numbers<'a> {
    language: &'a Language,
    tokens: &'a NumberTokens,
    most: usize,
    budget: usize,
    sampler: Sampler,
    probe: Probe<'a>,
    /// Of each number standing first. Empty until the probe is done.
    log_probs: Vec<f64>,
    /// The tokens of `, 1`, `, 2` and so on.
    items: Vec<Vec<u32>>,
    /// Indices, from 0.
    listed: Vec<usize>,
    /// The tokens that `listed` took.
    spent: usize,
    /// The tokens of the item being written.
    partial: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    /// A token of the current item.
    Write(u32),
    /// The token that starts a new item.
    Separate(u32),
    End,
}

impl<'a> Numbers<'a> {
    /// `paths` has the tokens of each number from 1 up, at the start of a reply.
    pub(super) fn new(
        language: &'a Language,
        paths: Vec<Vec<u32>>,
        most: usize,
        budget: usize,
        sampler: Sampler,
    ) -> Self {
        let tokens = language.chat.vocabulary.number_tokens();
        let probe = Probe::new(paths, Some(&tokens.starting_with_digit));
        let (log_probs, items, listed, spent, partial) = Default::default();
        Self {
            language,
            tokens,
            most,
            budget,
            sampler,
            probe,
            log_probs,
            items,
            listed,
            spent,
            partial,
        }
    }

    fn list_first(&mut self, log_probs: Vec<f64>, sequence: &mut Vec<u32>) -> Result<()> {
        let first = self.sampler.pick(log_probs.iter().copied());
        sequence.extend(self.probe.path(first));
        (self.listed, self.spent) = (vec![first], self.probe.path(first).len());
        let item = |number| self.language.encode_continuation(&format!(", {number}"));
        self.items = (1..=log_probs.len()).map(item).collect::<Result<_>>()?;
        self.log_probs = log_probs;
        Ok(())
    }

    /// The items that are not listed yet and fit after `spent` tokens.
    fn open_items(&self, spent: usize) -> impl Iterator<Item = (usize, &[u32])> {
        let items = self.items.iter().map(Vec::as_slice).enumerate();
        items.filter(move |(index, item)| {
            !self.listed.contains(index) && spent + item.len() <= self.budget
        })
    }

    /// The number that the current item is, if it ends here.
    fn finished_item(&self) -> Option<usize> {
        let mut items = self.open_items(self.spent);
        items.find(|(_, item)| *item == self.partial).map(|(index, _)| index)
    }

    fn moves(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        let finished = self.finished_item();
        if self.partial.is_empty() || finished.is_some() {
            moves.push(Move::End);
            if self.listed.len() + finished.iter().count() < self.most {
                let next = self.open_items(self.spent + self.partial.len());
                let mut next = next.filter(|&(index, _)| Some(index) != finished);
                moves.extend(next.find_map(|(_, item)| item.first().copied().map(Move::Separate)));
            }
        }
        if !self.partial.is_empty() {
            for (_, item) in self.open_items(self.spent) {
                let next = item.strip_prefix(&*self.partial).and_then(<[u32]>::first);
                moves.extend(
                    next.map(|&token| Move::Write(token)).filter(|new| !moves.contains(new)),
                );
            }
        }
        moves
    }

    fn log_prob(&self, step: Move, logits: &Logits<'_>) -> f64 {
        let NumberTokens { starting_with_digit: digits, starting_with_comma: commas } = self.tokens;
        match step {
            Move::Write(token) => logits.log_prob(token),
            Move::Separate(_) => any_of(commas.iter().map(|&token| logits.log_prob(token))),
            Move::End => logits.log_prob_except(&[digits, commas]),
        }
    }

    /// Returns whether the list goes on.
    fn play(&mut self, step: Move, sequence: &mut Vec<u32>) -> bool {
        if !matches!(step, Move::Write(_)) {
            self.listed.extend(self.finished_item());
            self.spent += std::mem::take(&mut self.partial).len();
        }
        let (Move::Write(token) | Move::Separate(token)) = step else { return false };
        self.partial.push(token);
        sequence.push(token);
        true
    }
}

impl Writer for Numbers<'_> {
    fn tree(&self) -> &Tree {
        self.probe.tree()
    }

    fn advance(
        &mut self,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<Written>> {
        let mut going = true;
        if self.listed.is_empty() {
            let Some(log_probs) = self.probe.advance(logits) else { return Ok(None) };
            self.list_first(log_probs, sequence)?;
        } else {
            let moves = self.moves();
            let scores: Vec<_> =
                moves.iter().map(|&step| self.log_prob(step, &logits[0])).collect();
            let step = moves.get(self.sampler.pick(scores.into_iter()));
            going = self.play(step.copied().unwrap_or(Move::End), sequence);
        }
        // Where there is no choice, the model need not be asked.
        while going && let [only] = self.moves()[..] {
            going = self.play(only, sequence);
        }
        Ok((!going).then(|| {
            let numbers: Vec<_> = self.listed.iter().map(|index| (index + 1).to_string()).collect();
            let log_probs = std::mem::take(&mut self.log_probs);
            Written {
                text: numbers.join(", "),
                stop: Stop::Finished,
                log_probs,
                tokens: self.spent,
            }
        }))
    }
}
