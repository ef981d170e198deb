//! Fitting the probe and its controls on the same folds.

use flawlab_core::embedder::{Pooling, Site};
use flawlab_core::variant::Readout;
use flawlab_core::{Answer, seed};
use flawlab_eval::RunContext;
use flawlab_leaks::{Example, Shortcut};
use flawlab_run::probe::{FORMAT, Fit, Fold, Probe, SHUFFLED, SavedProbe, TOKENS};
use flawlab_store::StoreError;
use rayon::prelude::*;

use crate::answers::AnswerLog;
use crate::cache::CacheEntry;
use crate::direction::norm;
use crate::input::question_of;
use crate::model::weights_hash;
use crate::plan::{Probing, control};
use crate::search::{Pair, Search, SearchResult};

impl Probing {
    /// Stores and returns what it finds. `None` if it was cancelled.
    pub(crate) fn fit(
        &self,
        entries: &[CacheEntry],
        context: &RunContext<'_>,
    ) -> Result<Option<Fit>, StoreError> {
        let Some(found) = self.search("probes", &self.data.pairs, entries, context)? else {
            return Ok(None);
        };
        // Its scores come in the order of the shuffled labels, so that is what they are scored against.
        let shuffled =
            self.search("probes of shuffled labels", &self.shuffled(), entries, context)?;
        let Some(shuffled) = shuffled else { return Ok(None) };

        let fold = |(outer_fold, probe): (usize, Probe)| {
            let site = Site { pooling: Pooling::Last, ..probe.site };
            let length =
                |index: usize| Ok(norm(entries[index].vector(site)?.into_iter().map(f64::from)));
            let lengths = self.learnt_in(outer_fold).flat_map(|pair| pair.halves).map(length);
            let lengths: Vec<_> = lengths.collect::<Result<_, StoreError>>()?;
            Ok(Fold { probe, usual_length: lengths.iter().sum::<f64>() / lengths.len() as f64 })
        };
        let tested = &self.data.pairs[..self.data.tested / 2];
        let fold_of_pair: Vec<_> = tested.iter().map(|pair| pair.fold.unwrap_or(0)).collect();
        let fit = Fit {
            format: FORMAT,
            ids: self.data.under_test().iter().map(|function| function.id.clone()).collect(),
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
        context.folder.keep_fit(&self.saved(found.whole), &fit)?;
        Ok(Some(fit))
    }

    pub(crate) fn keep_scores(&self, fit: &Fit, log: &AnswerLog<'_>) {
        for (key, scores) in [
            (self.key(Readout::Probe), &fit.scores),
            (control(TOKENS), &fit.token_scores),
            (control(SHUFFLED), &fit.shuffled_scores),
        ] {
            for (function, &score) in self.data.under_test().iter().zip(scores) {
                log.keep(&key, &function.id, function.input.noting_cut(Answer::scored(score)));
            }
        }
    }

    fn search(
        &self,
        work: &str,
        pairs: &[Pair],
        entries: &[CacheEntry],
        context: &RunContext<'_>,
    ) -> Result<Option<SearchResult>, StoreError> {
        if context.cancel.is_cancelled() {
            return Ok(None);
        }
        let sites: Vec<_> = self.model.embedder.shape().sites().collect();
        let vectors = |site| {
            context.progress.advance(false);
            entries.iter().map(|entry| entry.vector(site)).collect()
        };
        context.progress.begin(work, 0, sites.len());
        let search = Search { pairs, folds: self.settings.folds, fit_on: self.settings.fit_on };
        let found = search.run(&sites, vectors, context.cancel);
        context.progress.end();
        found
    }

    fn draw(&self, purpose: &str, pair: &Pair) -> u64 {
        let id = &self.data.functions[pair.halves[0]].id;
        seed::number(self.manifest.settings.seed, &[purpose, id])
    }

    fn shuffled(&self) -> Vec<Pair> {
        let swap = |pair: &Pair| match (self.draw("shuffled labels", pair) % 2, pair.halves) {
            (0, _) => *pair,
            (_, [flawed, fixed]) => Pair { halves: [fixed, flawed], ..*pair },
        };
        self.data.pairs.iter().map(swap).collect()
    }

    fn steered_pairs(&self) -> Vec<usize> {
        let mut pairs = Vec::from_iter(0..self.data.tested / 2);
        pairs.sort_by_cached_key(|&index| self.draw("steered", &self.data.pairs[index]));
        pairs.truncate(self.settings.steering.as_ref().map_or(0, |steering| steering.pairs));
        pairs
    }

    /// The pairs that the probe of one outer fold learns from.
    fn learnt_in(&self, outer_fold: usize) -> impl Iterator<Item = &Pair> {
        let left_out = self.data.is_cross_validated().then_some(outer_fold);
        self.data.pairs.iter().filter(move |pair| pair.fold.is_some() && pair.fold != left_out)
    }

    fn token_scores(&self, folds: usize, fold_of_pair: &[usize]) -> Vec<f64> {
        let code = |index: usize| self.data.functions[index].input.code();
        let detector = |outer_fold| {
            let halves = self
                .learnt_in(outer_fold)
                .flat_map(|pair| pair.halves.into_iter().zip([true, false]));
            let example = |(index, label)| Example { source: code(index), project: None, label };
            Shortcut::Tokens.fit(&Vec::from_iter(halves.map(example)))
        };
        let detectors: Vec<_> = (0..folds).into_par_iter().map(detector).collect();
        let score =
            |index: usize| detectors[fold_of_pair[index / 2]].probability(code(index), None);
        (0..self.data.tested).map(score).collect()
    }

    fn saved(&self, probe: Probe) -> SavedProbe {
        let settings = &self.manifest.settings;
        SavedProbe {
            format: FORMAT,
            flawlab: env!("CARGO_PKG_VERSION").to_owned(),
            model: self.model.address.clone(),
            weights_hash: weights_hash(&*self.model.embedder),
            normalize: settings.normalize,
            max_input: settings.max_input,
            system: self.prompt.system(None),
            template: question_of(&self.prompt, None),
            groups: self.data.links.iter().map(|link| format!("{link:016x}")).collect(),
            probe,
        }
    }
}
