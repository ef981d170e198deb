//! Choosing a probe's site and penalty, by cross-validation that never sees the pairs under test.

use flawlab_core::Cancel;
use flawlab_core::embedder::Site;
use flawlab_run::probe::{FitOn, Probe, SiteScores};
use flawlab_store::StoreError;
use rayon::prelude::*;

use crate::regression::{Vectors, fit};

/// The values of scikit-learn's `C` that are tried.
const CS: [f64; 5] = [1e-4, 1e-3, 1e-2, 1e-1, 1.0];

/// A vulnerable function and its fix, among the functions of a search.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    /// The positions of the vulnerable function and of its fix.
    pub halves: [usize; 2],
    /// `None` for a pair that is only tested.
    pub fold: Option<usize>,
}

/// A search over the sites and the penalties, by nested cross-validation.
pub struct Search<'a> {
    /// If any has no fold, those are the pairs under test. Otherwise each fold is, in its turn.
    pub pairs: &'a [Pair],
    /// There must be at least three, each with a pair.
    pub folds: usize,
    pub fit_on: FitOn,
}

/// The probes that a search chose, and their scores on the pairs under test.
pub struct SearchResult {
    /// What scored the pairs under test: one probe for each fold, or only one.
    pub probes: Vec<Probe>,
    /// The probe that learnt from every fold.
    pub whole: Probe,
    /// Two for each pair under test, in order.
    pub scores: Vec<f64>,
    /// The same for a probe that is held to each site.
    pub sites: Vec<SiteScores>,
}

/// How well held-out pairs were ranked. The later field breaks ties.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
struct HeldOutScore {
    ranked_right: f64,
    margin: f64,
}

/// The best probes of one site.
struct Candidates {
    /// With each fold left out, and then with none. Only the last, where other pairs are tested.
    probes: Vec<(HeldOutScore, Probe)>,
    scores: SiteScores,
}

impl Search<'_> {
    /// `vectors` reads one site of every function, so that memory holds one for each thread.
    /// `None` if it was cancelled.
    pub fn run(
        &self,
        sites: &[Site],
        vectors: impl Fn(Site) -> Result<Vec<Vec<f32>>, StoreError> + Sync,
        cancel: &Cancel,
    ) -> Result<Option<SearchResult>, StoreError> {
        let of_site = |&site: &Site| {
            if cancel.is_cancelled() {
                return Ok(None);
            }
            Ok(self.candidates(site, &vectors(site)?, cancel))
        };
        let all: Option<Vec<_>> =
            sites.par_iter().map(of_site).collect::<Result<_, StoreError>>()?;
        Ok(all.and_then(|all| self.choose(all)))
    }

    fn choose(&self, all: Vec<Candidates>) -> Option<SearchResult> {
        let best_for =
            |outer_fold: usize| best(all.iter().map(|site| (site.probes[outer_fold].0, site)));
        let chosen: Vec<_> = (0..all.first()?.probes.len())
            .map(|outer_fold| Some(best_for(outer_fold)?.1))
            .collect::<Option<_>>()?;
        let score = |(index, pair): (usize, &Pair)| {
            let scores = &chosen[pair.fold.unwrap_or(0)].scores.scores;
            [scores[2 * index], scores[2 * index + 1]]
        };
        let scores = self.tested().enumerate().flat_map(score).collect();
        let mut probes: Vec<_> = chosen
            .iter()
            .enumerate()
            .map(|(outer_fold, site)| site.probes[outer_fold].1.clone())
            .collect();
        let whole = probes.last()?.clone();
        probes.truncate(self.folds);
        Some(SearchResult {
            probes,
            whole,
            scores,
            sites: all.into_iter().map(|site| site.scores).collect(),
        })
    }

    fn is_nested(&self) -> bool {
        self.pairs.iter().all(|pair| pair.fold.is_some())
    }

    fn tested(&self) -> impl Iterator<Item = &Pair> {
        let is_nested = self.is_nested();
        self.pairs.iter().filter(move |pair| is_nested || pair.fold.is_none())
    }

    fn candidates(&self, site: Site, vectors: &[Vec<f32>], cancel: &Cancel) -> Option<Candidates> {
        let halves = |pair: &Pair| pair.halves.map(|half| &vectors[half][..]);
        let within = |keep: &dyn Fn(usize) -> bool| -> Vec<Vectors<'_>> {
            self.pairs.iter().filter(|pair| pair.fold.is_some_and(keep)).map(halves).collect()
        };
        let without = |folds: &[usize]| {
            let training = within(&|fold| !folds.contains(&fold));
            (!cancel.is_cancelled()).then(|| fit(site, &training, self.fit_on, &CS))
        };
        let validate = |held_out: &mut [HeldOutScore; CS.len()], probes: &[Probe], fold: usize| {
            for pair in within(&|other| other == fold) {
                held_out.iter_mut().zip(probes).for_each(|(score, probe)| score.add(probe, pair));
            }
        };

        // The inner folds are the other outer ones, so a fit without two folds serves both.
        let (mut outer, mut overall) = (Vec::new(), [HeldOutScore::default(); CS.len()]);
        let mut inner = vec![overall; self.folds];
        for a in 0..self.folds {
            let probes = without(&[a])?;
            validate(&mut overall, &probes, a);
            outer.push(probes);
            for b in (0..a).filter(|_| self.is_nested()) {
                let probes = without(&[a, b])?;
                validate(&mut inner[a], &probes, b);
                validate(&mut inner[b], &probes, a);
            }
        }
        let outer_folds = inner.into_iter().zip(outer).filter(|_| self.is_nested());
        let probes: Vec<_> = outer_folds
            .chain([(overall, without(&[])?)])
            .map(|(held_out, probes)| best(held_out.into_iter().zip(probes)))
            .collect::<Option<_>>()?;
        let score = |pair| halves(pair).map(|half| probes[pair.fold.unwrap_or(0)].1.score(half));
        let scores = SiteScores { site, scores: self.tested().flat_map(score).collect() };
        Some(Candidates { probes, scores })
    }
}

impl HeldOutScore {
    fn add(&mut self, probe: &Probe, [flawed, fixed]: Vectors<'_>) {
        let lead = probe.score(flawed) - probe.score(fixed);
        self.ranked_right += if lead == 0.0 { 0.5 } else { f64::from(lead > 0.0) };
        self.margin += lead;
    }
}

/// The first of those with the highest score.
fn best<T>(all: impl Iterator<Item = (HeldOutScore, T)>) -> Option<(HeldOutScore, T)> {
    all.reduce(|best, next| if next.0 > best.0 { next } else { best })
}
