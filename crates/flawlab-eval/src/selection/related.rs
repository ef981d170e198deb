//! The related code that prompts show, and as much unrelated code as its control.

use std::collections::{BTreeMap, HashSet};

use flawlab_core::predictor::RelatedCode;
use flawlab_core::variant::AddedCode;
use flawlab_core::{Related, Relation, counted, seed};
use flawlab_lang::{Language, Normalize, Source, Transform};
use flawlab_run::{Case, RelatedMode, RelatedSettings, RunSettings, Warning};
use rayon::prelude::*;

use super::draw::ShownCode;
use super::error::SelectionError;
use super::family;
use super::samples::{Grouped, Samples};

/// Unrelated code may be longer or shorter than what it stands for by this share.
const LENGTH_TOLERANCE: f64 = 0.1;
/// Of the definitions that are nearest in length, so many are looked at.
const CANDIDATES: usize = 64;

/// What the prompts about one function, or about both halves of a pair, can show.
#[derive(Clone, Default)]
struct UnitCode {
    related: Vec<Related>,
    unrelated: Vec<Related>,
    /// The positions of its cases. A function that is in no pair stands twice.
    halves: [usize; 2],
}

/// The added code of each case. It is empty in a run without `--related`.
#[derive(Default)]
pub(super) struct AddedCodeOfCases(Vec<UnitCode>);

impl AddedCodeOfCases {
    pub fn new(
        cases: &[Case],
        shown: &[ShownCode],
        samples: &Samples,
        settings: &RunSettings,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, SelectionError> {
        let Some(RelatedSettings { mode, bytes, .. }) = settings.related else {
            return Ok(Self::default());
        };
        if cases.iter().all(|case| case.sample.related.is_empty()) {
            return Err(SelectionError::NoRelatedCode);
        }
        let donors =
            (mode == RelatedMode::Compare).then(|| Donors::new(samples, settings.normalize));
        // A caller would still use the name that a transformation hides.
        let shows_callers = !settings.transforms.contains(&Transform::RenameFunction);
        let of_unit = |unit: &Vec<usize>| {
            let (first, language) = (&cases[unit[0]], shown[unit[0]].language);
            let is_shared = |definition: &&Related| {
                unit.iter().all(|&half| cases[half].sample.related.contains(definition))
            };
            let all = first
                .sample
                .related
                .iter()
                .filter(is_shared)
                .filter(|it| shows_callers || it.role != Relation::Caller);
            let related = within(
                bytes,
                all.map(|definition| normalized(definition, language, settings.normalize)),
            );
            let unrelated = donors.as_ref().map(|donors| {
                let halves = Vec::from_iter(unit.iter().map(|&half| &cases[half]));
                donors.like(
                    &related,
                    &halves,
                    language,
                    seed::number(settings.seed, &["unrelated", first.sample.unit()]),
                )
            });
            UnitCode {
                related,
                unrelated: unrelated.unwrap_or_default(),
                halves: [unit[0], unit[unit.len() - 1]],
            }
        };
        let units = flawlab_core::units(&Vec::from_iter(cases.iter().map(|case| &case.sample)));
        let mut all = vec![UnitCode::default(); cases.len()];
        for (unit, code) in units.iter().zip(units.par_iter().map(of_unit).collect::<Vec<_>>()) {
            unit.iter().for_each(|&half| all[half] = code.clone());
        }

        let differs = |unit: &&Vec<usize>| {
            unit.iter().any(|&half| cases[half].sample.related != cases[unit[0]].sample.related)
        };
        if let uneven @ 1.. = units.iter().filter(differs).count() {
            let pairs = counted(uneven, "pair");
            warnings.push(Warning::general(format!("In {pairs} the halves have different related code, and prompts show only what both have.")));
        }
        if let without @ 1.. = all.iter().filter(|code| code.related.is_empty()).count() {
            let samples = counted(cases.len(), "sample");
            warnings.push(Warning::general(format!(
                "{without} of {samples} have no related code to show, and are asked without any."
            )));
        }
        Ok(Self(all))
    }

    /// `code_of` gives a case's code in the variant that is asked.
    pub fn get<'a>(
        &'a self,
        case: usize,
        added: AddedCode,
        code_of: impl Fn(usize) -> &'a str,
    ) -> Option<RelatedCode<'a>> {
        let UnitCode { related, unrelated, halves } = self.0.get(case)?;
        let shown = if added == AddedCode::Related { related } else { unrelated };
        let mut halves = halves.map(code_of);
        halves.sort_by_key(|code| seed::short_hash(code));
        Some(RelatedCode { shown, measured: &related[..shown.len()], halves })
    }

    pub fn hash(&self) -> String {
        let all = self.0.iter().flat_map(|code| code.related.iter().chain(&code.unrelated));
        seed::hash(all.map(|definition| definition.text.as_str()))
    }
}

fn normalized(definition: &Related, language: Language, steps: Normalize) -> Related {
    Related {
        text: Source::new(&definition.text, language).normalize(steps).text,
        ..definition.clone()
    }
}

/// Takes whole definitions in their order, and passes over those that no longer fit.
fn within(mut bytes: usize, definitions: impl Iterator<Item = Related>) -> Vec<Related> {
    let fits = |definition: &Related| {
        let left = bytes.checked_sub(definition.text.len()).filter(|_| !definition.text.is_empty());
        left.inspect(|&left| bytes = left).is_some()
    };
    definitions.filter(fits).collect()
}

/// A definition that can stand in another function's prompt.
struct Donor {
    definition: Related,
    group: u32,
    /// Whether it is one of flawlab's own functions, which serve where the data has too little.
    is_spare: bool,
}

/// The related code of all the data, by language and in the order of its length.
struct Donors(BTreeMap<Language, Vec<Donor>>);

impl Donors {
    fn new(samples: &Samples, steps: Normalize) -> Self {
        let mut seen = HashSet::new();
        let of_data = samples
            .all()
            .iter()
            .flat_map(|known| known.sample.related.iter().map(move |it| (known, it)));
        let of_data = of_data
            .filter(|(_, it)| seen.insert((&it.file, &it.name)))
            .map(|(known, it)| (known, it.clone(), false));
        let spare = |known: &Grouped| {
            let text = known.sample.fixed.as_ref().unwrap_or(&known.sample.code).clone();
            Related { role: Relation::Callee, name: String::new(), file: String::new(), text }
        };
        let mut by_language = BTreeMap::<Language, Vec<Donor>>::new();
        for (known, definition, is_spare) in
            of_data.chain(samples.starter().iter().map(|known| (known, spare(known), true)))
        {
            let language = known.sample.source().language;
            let donor = Donor {
                definition: normalized(&definition, language, steps),
                group: known.group,
                is_spare,
            };
            by_language
                .entry(family(language))
                .or_default()
                .extend((!donor.definition.text.is_empty()).then_some(donor));
        }
        by_language
            .values_mut()
            .for_each(|donors| donors.sort_by_key(|donor| donor.definition.text.len()));
        Self(by_language)
    }

    /// For each of the `related` definitions, one of the same length that has nothing to do with the
    /// `halves`.
    fn like(
        &self,
        related: &[Related],
        halves: &[&Case],
        language: Language,
        seed: u64,
    ) -> Vec<Related> {
        let Some(donors) = self.0.get(&family(language)).or(self.0.get(&Language::C)) else {
            return Vec::new();
        };
        let samples = || halves.iter().map(|half| &half.sample);
        let mut names: HashSet<&str> =
            samples().flat_map(|sample| sample.source().tokens()).collect();
        names.extend(
            samples().flat_map(|sample| &sample.related).map(|definition| definition.name.as_str()),
        );
        names.remove("");
        let own_name = halves[0].sample.function.as_deref();
        let is_unrelated = |donor: &Donor| {
            let Related { name, text, .. } = &donor.definition;
            donor.group != halves[0].group
                && !names.contains(name.as_str())
                && own_name.is_none_or(|own| !text.contains(own))
        };

        let mut used = HashSet::new();
        let mut nearest = |role: Relation, length: usize| {
            let middle = donors.partition_point(|donor| donor.definition.text.len() < length);
            let usable = |&at: &usize| is_unrelated(&donors[at]);
            let shorter = (0..middle).rev().filter(usable).take(CANDIDATES);
            let best = shorter
                .chain((middle..donors.len()).filter(usable).take(CANDIDATES))
                .min_by_key(|at| {
                    let Donor { definition, is_spare, .. } = &donors[*at];
                    let misfit = definition.text.len().abs_diff(length) as f64
                        / length as f64
                        / LENGTH_TOLERANCE;
                    (
                        used.contains(at),
                        *is_spare,
                        misfit as usize,
                        definition.role != role,
                        seed::number(seed, &[&definition.name]),
                    )
                })?;
            used.insert(best);
            Some(&donors[best].definition)
        };
        let stand_in = |wanted: &Related| {
            let length = wanted.text.len();
            let mut found = nearest(wanted.role, length)?.clone();
            while (found.text.len() as f64) < length as f64 * (1.0 - LENGTH_TOLERANCE) {
                let more = nearest(wanted.role, length - found.text.len())?;
                found.text.extend(["\n", &more.text]);
            }
            if found.text.len() as f64 > length as f64 * (1.0 + LENGTH_TOLERANCE) {
                found.text.truncate(found.text.floor_char_boundary(length));
            }
            let file = if found.file.is_empty() { wanted.file.clone() } else { found.file };
            Some(Related { role: wanted.role, file, ..found })
        };
        related.iter().map_while(stand_in).collect()
    }
}
