//! Constrained decoding of a list of distinct numbers, such as `3, 12, 7`.
//!
//! Every number is scored for the first place, as a whole. The rest of the list is written token by
//! token, among the tokens that keep it valid.

use flawlab_core::generator::Stop;

use super::logits::{Sampler, log_sum_exp};
use super::scorer::ContinuationScorer;
use super::{DecodingContext, DecodingStrategy, Generated, Logits, Needs};
use crate::error::Result;
use crate::model::TokenTree;
use crate::text::NumberTokens;

/// The strategy that writes a list of at most `most` numbers.
pub(super) struct ConstrainedNumbers<'a> {
    decoding: &'a DecodingContext,
    tokens: &'a NumberTokens,
    most: usize,
    budget: usize,
    sampler: Sampler,
    scorer: ContinuationScorer<'a>,
    /// The log-probability of each number standing first. It is empty until the scorer is done.
    log_probs: Vec<f64>,
    /// The tokens of `, 1`, `, 2` and so on.
    items: Vec<Vec<u32>>,
    /// The numbers that are listed so far, each less one.
    listed: Vec<usize>,
    /// The tokens that `listed` took.
    spent: usize,
    /// The tokens of the item being written.
    partial: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum ListAction {
    /// A token of the current item.
    Write(u32),
    /// The token that starts a new item.
    Separate(u32),
    End,
}

impl<'a> ConstrainedNumbers<'a> {
    /// `paths` has the tokens of each number from 1 up, at the start of a reply.
    pub(super) fn new(
        decoding: &'a DecodingContext,
        paths: Vec<Vec<u32>>,
        most: usize,
        budget: usize,
        sampler: Sampler,
    ) -> Self {
        let tokens = decoding.prompts.vocabulary.number_tokens();
        let scorer =
            ContinuationScorer::new(paths, Some(&tokens.starting_with_digit), decoding.tree_nodes);

        Self {
            decoding,
            tokens,
            most,
            budget,
            sampler,
            scorer,
            log_probs: Vec::new(),
            items: Vec::new(),
            listed: Vec::new(),
            spent: 0,
            partial: Vec::new(),
        }
    }

    fn list_first(&mut self, log_probs: Vec<f64>, sequence: &mut Vec<u32>) -> Result<()> {
        let first = self.sampler.pick(log_probs.iter().copied());
        sequence.extend(self.scorer.path(first));
        (self.listed, self.spent) = (vec![first], self.scorer.path(first).len());
        let item = |number| self.decoding.encode_continuation(&format!(", {number}"));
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

    fn legal_actions(&self) -> Vec<ListAction> {
        let mut legal_actions = Vec::new();
        let finished = self.finished_item();
        if self.partial.is_empty() || finished.is_some() {
            legal_actions.push(ListAction::End);
            if self.listed.len() + finished.iter().count() < self.most {
                let next = self.open_items(self.spent + self.partial.len());
                let mut next = next.filter(|&(index, _)| Some(index) != finished);
                legal_actions.extend(
                    next.find_map(|(_, item)| item.first().copied().map(ListAction::Separate)),
                );
            }
        }
        if !self.partial.is_empty() {
            for (_, item) in self.open_items(self.spent) {
                if let Some(&[next, ..]) = item.strip_prefix(&*self.partial)
                    && !legal_actions.contains(&ListAction::Write(next))
                {
                    legal_actions.push(ListAction::Write(next));
                }
            }
        }
        legal_actions
    }

    fn log_prob(&self, step: ListAction, logits: &Logits<'_>) -> f64 {
        let NumberTokens { starting_with_digit: digits, starting_with_comma: commas } = self.tokens;
        match step {
            ListAction::Write(token) => logits.log_prob(token),
            ListAction::Separate(_) => {
                log_sum_exp(commas.iter().map(|&token| logits.log_prob(token)))
            }
            ListAction::End => logits.log_prob_except(&[digits, commas]),
        }
    }

    /// Carries out an action, and returns whether the list goes on.
    fn apply(&mut self, step: ListAction, sequence: &mut Vec<u32>) -> bool {
        if !matches!(step, ListAction::Write(_)) {
            self.listed.extend(self.finished_item());
            self.spent += std::mem::take(&mut self.partial).len();
        }
        let (ListAction::Write(token) | ListAction::Separate(token)) = step else { return false };
        self.partial.push(token);
        sequence.push(token);
        true
    }
}

impl DecodingStrategy for ConstrainedNumbers<'_> {
    fn tree(&self) -> &TokenTree {
        self.scorer.tree()
    }

    fn needs(&self) -> Needs {
        if self.listed.is_empty() { Needs::Tree } else { Needs::NextToken }
    }

    fn advance(
        &mut self,
        sequence: &mut Vec<u32>,
        logits: &[Logits<'_>],
    ) -> Result<Option<Generated>> {
        let mut goes_on = true;
        if self.listed.is_empty() {
            let Some(log_probs) = self.scorer.advance(logits) else { return Ok(None) };
            self.list_first(log_probs, sequence)?;
        } else {
            let legal_actions = self.legal_actions();
            let scores: Vec<_> =
                legal_actions.iter().map(|&step| self.log_prob(step, &logits[0])).collect();
            let step = legal_actions.get(self.sampler.pick(scores.into_iter()));
            goes_on = self.apply(step.copied().unwrap_or(ListAction::End), sequence);
        }
        // Where there is no choice, the model need not be asked.
        while goes_on && let [only] = self.legal_actions()[..] {
            goes_on = self.apply(only, sequence);
        }
        Ok((!goes_on).then(|| {
            let numbers: Vec<_> = self.listed.iter().map(|index| (index + 1).to_string()).collect();
            let log_probs = std::mem::take(&mut self.log_probs);
            Generated {
                text: numbers.join(", "),
                stop: Stop::Finished,
                log_probs,
                tokens: self.spent,
            }
        }))
    }
}
