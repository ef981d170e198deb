//! Rewritten copies of the training samples.

use std::borrow::Cow;

use flawlab_core::{Sample, counted, seed};
use flawlab_lang::{Aligned, Source, Transform};
use flawlab_run::trained::TrainSettings;
use rayon::prelude::*;

use crate::error::SamplesError;
use crate::splits::Splits;

/// Returns the samples, followed by a copy of each training sample for each transformation that can
/// rewrite it. The copies join the training rows. Validation samples get none.
pub(crate) fn augment<'a>(
    samples: &'a [Sample],
    splits: &mut Splits,
    settings: &TrainSettings,
) -> Result<Cow<'a, [Sample]>, SamplesError> {
    let mut all = Cow::Borrowed(samples);
    let originals = Vec::from_iter(splits.training.iter().map(|&row| &samples[row]));
    let units = flawlab_core::units(&originals);
    for &transform in &settings.transforms {
        let rewrite = |unit: &Vec<usize>| {
            let halves = Vec::from_iter(unit.iter().map(|&position| originals[position]));
            copies(&halves, transform, settings)
        };
        let copies: Vec<_> = units.par_iter().filter_map(rewrite).flatten().collect();
        if copies.len() < originals.len() {
            splits.warnings.push(format!(
                "{transform} adds a copy of {} of the {}. It cannot rewrite the others, or \
                 normalising would undo it.",
                copies.len(),
                counted(originals.len(), "training sample")
            ));
        }
        splits.training.extend(all.len()..all.len() + copies.len());
        all.to_mut().extend(copies);
    }
    if !settings.transforms.is_empty() && all.len() == samples.len() {
        return Err(SamplesError::NothingTransformed);
    }
    Ok(all)
}

/// Rewrites a lone function or both halves of a pair, along with their `fixed` texts.
fn copies(
    halves: &[&Sample],
    transform: Transform,
    settings: &TrainSettings,
) -> Option<Vec<Sample>> {
    let first = halves.first()?;
    let language = first.detect_language();
    let codes = halves.iter().map(|half| &half.code);
    let texts = codes.chain(halves.iter().filter_map(|half| half.fixed.as_ref()));
    let sources = Vec::from_iter(texts.map(|text| Source::new(text, language)));
    // Evaluation draws from another stream, so that a model is not tested on the rewrites that it saw.
    let seed = seed::number(settings.seed, &["augmentation", transform.into(), first.unit()]);
    let mut codes = flawlab_transform::rewrite(transform, &sources, seed).ok()?;
    let mut fixes = codes.split_off(halves.len()).into_iter();

    let as_read = |text| Source::new(text, language).normalize(settings.normalize).text;
    if halves.iter().zip(&codes).all(|(half, code)| as_read(&half.code) == as_read(&code.text)) {
        return None;
    }
    let copy = |(&half, Aligned { text, line_map }): (&&Sample, Aligned)| {
        let flawed = (1..).zip(line_map).filter(|(_, original)| half.lines.contains(original));
        Sample {
            id: format!("{}:{transform}", half.id),
            pair: half.pair.as_ref().map(|pair| format!("{pair}:{transform}")),
            code: text,
            lines: flawed.map(|(line, _)| line).collect(),
            fixed: half.fixed.as_ref().and_then(|_| fixes.next()).map(|fix| fix.text),
            ..half.clone()
        }
    };
    Some(halves.iter().zip(codes).map(copy).collect())
}
