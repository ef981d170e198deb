//! Measuring the shortcuts of each data set.

use std::collections::BTreeMap;

use flawlab_core::Sample;
use flawlab_lang::{Language, Normalize, Source};
use rayon::prelude::*;
use strum::VariantArray;

use super::report::{Auc, DataSetCheck, ShortcutCheck};
use super::table::unpaired_fix;
use crate::models::{Example, GroupedExamples, Shortcut, cross_validate};
use crate::reservoir::{Priority, Reservoir};

/// This many are enough to know an AUC to about 0.02 where one function in twenty is vulnerable.
const MAX_SAMPLES: usize = 20_000;

/// What the shortcuts need of a sample that was drawn.
struct Kept {
    code: String,
    language: Language,
    fix: Option<String>,
    project: Option<String>,
    label: bool,
}

/// The counts of one data set, and a sample of its functions.
pub(super) struct DataSet {
    pub source: String,
    /// What tells it from other data sets of that source.
    pub member: String,
    samples: usize,
    vulnerable: usize,
    safe: usize,
    kept: Reservoir<Kept>,
}

impl DataSet {
    pub fn new(source: &str, member: String) -> Self {
        let kept = Reservoir::new(MAX_SAMPLES);
        Self { source: source.to_owned(), member, samples: 0, vulnerable: 0, safe: 0, kept }
    }

    pub fn name(&self, all: &[Self]) -> String {
        let alone = all.iter().filter(|set| set.source == self.source).count() == 1;
        if alone || self.member.is_empty() {
            self.source.clone()
        } else {
            format!("{}/{}", self.source.trim_end_matches('/'), self.member)
        }
    }

    pub fn add(&mut self, priority: Priority, sample: Sample) {
        self.samples += 1;
        let Some(label) = sample.label else { return };
        if label {
            self.vulnerable += 1;
        } else {
            self.safe += 1;
        }
        let language = sample.source().language;
        let has_fix = unpaired_fix(&sample).is_some();
        let fix = sample.fixed.filter(|_| has_fix);
        let bytes = sample.code.len() + fix.as_ref().map_or(0, String::len);
        let kept = Kept { code: sample.code, language, fix, project: sample.project, label };
        self.kept.offer(priority, kept, bytes);
    }

    /// A set with no safe function of its own is measured against its fixes, as under `--paired`.
    fn grouped(&self, groups: &[u32]) -> GroupedExamples<'_> {
        let mut grouped = GroupedExamples::default();
        for (row, kept) in self.kept.drawn() {
            let fix = kept.fix.as_deref().filter(|_| self.safe == 0).map(|fix| (fix, false));
            for (code, label) in [(kept.code.as_str(), kept.label)].into_iter().chain(fix) {
                let source = Source::new(code, kept.language);
                grouped.examples.push(Example { source, project: kept.project.as_deref(), label });
                grouped.groups.push(groups[row]);
            }
        }
        grouped
    }

    pub fn measure(&self, name: String, groups: &[u32], seed: u64) -> DataSetCheck {
        let raw = self.grouped(groups);
        let texts: Vec<_> = raw
            .examples
            .par_iter()
            .map(|example| example.source.normalize(Normalize::FULL).text)
            .collect();
        let examples = raw
            .examples
            .iter()
            .zip(&texts)
            .map(|(raw, text)| Example { source: Source { text, ..raw.source }, ..*raw });
        let normalized =
            GroupedExamples { examples: examples.collect(), groups: raw.groups.clone() };

        let measure = |shortcut: &Shortcut| {
            let on_raw = cross_validate(*shortcut, &raw, seed);
            let on_normalized = match shortcut {
                Shortcut::Whitespace | Shortcut::Tokens => {
                    cross_validate(*shortcut, &normalized, seed)
                }
                // These see neither comments nor whitespace.
                Shortcut::Length | Shortcut::Names | Shortcut::Project => on_raw,
            };
            let (raw, normalized) = (Auc::from(on_raw), Auc::from(on_normalized));
            (shortcut.name(), ShortcutCheck { raw, normalized, dataset: None })
        };
        DataSetCheck {
            name,
            samples: self.samples,
            vulnerable: self.vulnerable,
            safe: self.safe,
            measured_on: raw.examples.len(),
            subsampled: !self.kept.is_complete(),
            fixes_as_safe: self.safe == 0 && raw.examples.iter().any(|example| !example.label),
            shortcuts: Shortcut::VARIANTS.par_iter().map(measure).collect(),
        }
    }
}

/// Returns each shortcut in the set where it is most surely strong. Pooling the sets instead would
/// hide one set's leak, and invent others from the differences between sets.
pub(super) fn strongest(sets: &[DataSetCheck]) -> BTreeMap<&'static str, ShortcutCheck> {
    let strongest = |name: &'static str| {
        let measured = sets.iter().filter_map(|set| {
            let check = set.shortcuts.get(name)?;
            Some((check.raw.low?, set, check))
        });
        let best = measured.max_by(|(a, ..), (b, ..)| a.total_cmp(b));
        let named =
            best.map(|(_, set, check)| ShortcutCheck { dataset: Some(set.name.clone()), ..*check });
        (name, named.unwrap_or_default())
    };
    Shortcut::VARIANTS.iter().map(|shortcut| strongest(shortcut.name())).collect()
}
