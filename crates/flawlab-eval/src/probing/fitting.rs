//! Fitting the probe and its controls on the same folds.

use flawlab_core::embedder::{Pooling, Site};
use flawlab_core::probe::{FORMAT, Fit, Fold, Probe, SHUFFLED, SavedProbe, TOKENS, Way};
use flawlab_core::seed;
use flawlab_leaks::{Example, Shortcut};
use flawlab_probe::{Entry, Found, Pair, Search, steering};
use flawlab_store::StoreError;
use rayon::prelude::*;

use super::asking::Ledger;
use super::{Probing, control};
use crate::Session;
use crate::models::{scored, weights_hash};

impl Probing {
    /// Stores and returns what it finds. `None` if it was cancelled.
    pub(super) fn fit(
        &self,
        entries: &[Entry],
        session: &Session<'_>,
    ) -> Result<Option<Fit>, StoreError> {
        let Some(found) = self.search("probes", &self.material.pairs, entries, session)? else {
            return Ok(None);
        };
        // Its scores come in the order of the shuffled labels, so that is what they are scored against.
        let shuffled =
            self.search("probes of shuffled labels", &self.shuffled(), entries, session)?;
        let Some(shuffled) = shuffled else { return Ok(None) };

        let fold = |(turn, probe): (usize, Probe)| {
            let site = Site { pooling: Pooling::Last, ..probe.site };
            let length = |at: usize| {
                Ok(steering::length(entries[at].vector(site)?.into_iter().map(f64::from)))
            };
            let lengths = self.learnt_in(turn).flat_map(|pair| pair.halves).map(length);
            let lengths: Vec<_> = lengths.collect::<Result<_, StoreError>>()?;
            Ok(Fold { probe, usual_length: lengths.iter().sum::<f64>() / lengths.len() as f64 })
        };
        let tested = &self.material.pairs[..self.material.tested / 2];
        let fold_of_pair: Vec<_> = tested.iter().map(|pair| pair.fold.unwrap_or(0)).collect();
        let fit = Fit {
            format: FORMAT,
            ids: self.material.under_test().iter().map(|own| own.id.clone()).collect(),
            token_scores: self.token_scores(found.probes.len(), &fold_of_pair),
            folds: found
                .probes
                .into_iter()
                .enumerate()
                .map(fold)
                .collect::<Result<_, StoreError>>()?,
            fold_of_pair,
            scores: found.scores,
            shuffled_scores: shuffled.scores,
            sites: found.sites,
            steered_pairs: self.steered_pairs(),
        };
        session.folder.keep_fit(&self.saved(found.whole), &fit)?;
        Ok(Some(fit))
    }

    pub(super) fn answer_from(&self, fit: &Fit, ledger: &Ledger<'_>) {
        for (key, scores) in [
            (self.key(Way::Probe), &fit.scores),
            (control(TOKENS), &fit.token_scores),
            (control(SHUFFLED), &fit.shuffled_scores),
        ] {
            for (function, &score) in self.material.under_test().iter().zip(scores) {
                ledger.keep(&key, &function.id, function.presented.noting_cut(scored(score)));
            }
        }
    }

    fn search(
        &self,
        work: &str,
        pairs: &[Pair],
        entries: &[Entry],
        session: &Session<'_>,
    ) -> Result<Option<Found>, StoreError> {
        if session.cancel.is_cancelled() {
            return Ok(None);
        }
        let sites: Vec<_> = self.subject.embedder.shape().sites().collect();
        let vectors = |site| {
            session.progress.advance(false);
            entries.iter().map(|entry| entry.vector(site)).collect()
        };
        session.progress.begin(work, 0, sites.len());
        let search = Search { pairs, folds: self.settings.folds, fit_on: self.settings.fit_on };
        let found = search.run(&sites, vectors, session.cancel);
        session.progress.end();
        found
    }

    fn draw(&self, purpose: &str, pair: &Pair) -> u64 {
        let id = &self.material.functions[pair.halves[0]].id;
        seed::number(self.manifest.settings.seed, &[purpose, id])
    }

    fn shuffled(&self) -> Vec<Pair> {
        let swap = |pair: &Pair| match (self.draw("shuffled labels", pair) % 2, pair.halves) {
            (0, _) => *pair,
            (_, [flawed, fixed]) => Pair { halves: [fixed, flawed], ..*pair },
        };
        self.material.pairs.iter().map(swap).collect()
    }

    fn steered_pairs(&self) -> Vec<usize> {
        let mut pairs = Vec::from_iter(0..self.material.tested / 2);
        pairs.sort_by_cached_key(|&at| self.draw("steered", &self.material.pairs[at]));
        pairs.truncate(self.settings.steering.as_ref().map_or(0, |steering| steering.pairs));
        pairs
    }

    /// The pairs that the probe of one turn learns from.
    fn learnt_in(&self, turn: usize) -> impl Iterator<Item = &Pair> {
        let left_out = self.material.is_cross_validated().then_some(turn);
        self.material.pairs.iter().filter(move |pair| pair.fold.is_some() && pair.fold != left_out)
    }

    fn token_scores(&self, turns: usize, fold_of_pair: &[usize]) -> Vec<f64> {
        let code = |at: usize| self.material.functions[at].presented.code();
        let detector = |turn| {
            let halves =
                self.learnt_in(turn).flat_map(|pair| pair.halves.into_iter().zip([true, false]));
            let example = |(at, label)| Example { code: code(at), project: None, label };
            Shortcut::Tokens.fit(&Vec::from_iter(halves.map(example)))
        };
        let detectors: Vec<_> = (0..turns).into_par_iter().map(detector).collect();
        let score = |at: usize| detectors[fold_of_pair[at / 2]].probability(code(at), None);
        (0..self.material.tested).map(score).collect()
    }

    fn saved(&self, probe: Probe) -> SavedProbe {
        let (settings, templates) = (&self.manifest.settings, &self.evaluation.templates);
        SavedProbe {
            format: FORMAT,
            flawlab: env!("CARGO_PKG_VERSION").to_owned(),
            model: self.subject.address.clone(),
            weights_hash: weights_hash(&*self.subject.embedder),
            normalize: settings.normalize.clone(),
            max_input: settings.max_input,
            system: templates.system.clone(),
            template: templates.detect.clone(),
            groups: self.material.links.iter().map(|link| format!("{link:016x}")).collect(),
            probe,
        }
    }
}
