//! `--exclude`: removing from a data set whatever overlaps another.

use flawlab_core::{Sample, counted};
use flawlab_data::{DataError, DataSet};
use flawlab_request::options::DataOptions;

use crate::error::{CommandError, InputError};
use crate::files::load_data;
use crate::host::Host;

/// Removes the samples that overlap any of the `excluded` data sets. Returns a sentence on each, which
/// the host is told too.
pub(super) fn remove_overlap(
    samples: &mut Vec<Sample>,
    excluded: &[String],
    options: &DataOptions,
    host: &Host,
) -> Result<Vec<String>, CommandError> {
    let mut sentences = Vec::new();
    for name in excluded {
        let other = load(name, options, host)?.samples;
        let (before, mut overlaps) =
            (samples.len(), flawlab_leaks::overlapping(samples, &other).into_iter());
        samples.retain(|_| overlaps.next() == Some(false));
        if samples.is_empty() {
            return Err(InputError::AllExcluded { other: name.clone() }.into());
        }
        let sentence = format!(
            "left out {} of {} that overlap {name}",
            before - samples.len(),
            counted(before, "sample")
        );
        host.status(&sentence);
        sentences.push(sentence);
    }
    Ok(sentences)
}

/// `--map` and `--layout` describe the main data set, and the other one is seldom laid out like it.
fn load(name: &str, options: &DataOptions, host: &Host) -> Result<DataSet, DataError> {
    let options = options.for_other_data();
    let as_it_is = DataOptions { map: Vec::new(), layout: None, ..options.clone() };
    match load_data(name, &options, host) {
        Err(_) if as_it_is != options => load_data(name, &as_it_is, host),
        loaded => loaded,
    }
}
