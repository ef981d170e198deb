//! The commands that only read data sets.

use flawlab_data::Summary;
use flawlab_leaks::{Check, Checker};
use flawlab_request::data::{CheckRequest, StatsRequest};

use super::names::short_names;
use crate::error::CommandError;
use crate::files::{read_data, stream_data};
use crate::host::Host;

/// Counts a data set's rows, samples, classes and pairs.
pub fn stats(request: &StatsRequest, host: &Host) -> Result<Summary, CommandError> {
    request.check()?;
    Ok(read_data(&request.data, &request.data_options, host, &mut drop)?)
}

/// Finds duplicates, contradictions, leaks across splits, and shortcuts to the label.
pub fn check(request: &CheckRequest, host: &Host) -> Result<Check, CommandError> {
    request.check()?;
    let mut checker = Checker::new(request.seed);
    for (data, name) in request.data.iter().zip(short_names(&request.data)?) {
        stream_data(data, &request.data_options, host, &mut |sample| checker.add(name, sample))?;
    }
    Ok(checker.finish())
}
