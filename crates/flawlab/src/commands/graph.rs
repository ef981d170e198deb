//! `flawlab graph`: the graph of a file, or how much of a data set gets a graph.

use std::path::Path;

use flawlab_core::Sample;
use flawlab_graph::{Coverage, Graph, GraphStatistics, build};
use flawlab_lang::{Language, Source};
use flawlab_request::graph::GraphRequest;
use flawlab_store::text::read_text;
use flawlab_store::{SizeLimit, StoreError};
use rayon::prelude::*;

use super::output::CommandOutput;
use crate::error::{CommandError, InputError};
use crate::files::stream_data;
use crate::host::Host;

/// Enough functions to keep the threads busy, while the rest stay on disk.
const BATCH: usize = 2048;

/// Builds the graph of the file at `path`, and hands it to `take`, since it borrows the file's text.
pub fn of_file<T>(
    path: &Path,
    request: &GraphRequest,
    host: &Host,
    take: impl FnOnce(&Graph<'_>) -> T,
) -> Result<T, CommandError> {
    request.check()?;
    let limit = SizeLimit(request.data_options.max_function_bytes);
    let text = read_text(path, limit).map_err(|cause| match cause {
        StoreError::TooLarge { .. } => CommandError::from(InputError::FileTooLarge(cause)),
        other => other.into(),
    })?;
    let text = flawlab_data::unify_line_ends(&text);
    let source = Source::new(&text, Language::detect(Some(path), &text));
    let mut graph = build(source, request.max_depth)
        .map_err(|source| InputError::NoGraph { path: path.to_owned(), source })?;
    let Coverage { tokens, understood, statements, placed, capped } = graph.coverage;
    if understood < tokens || placed < statements {
        host.warn(&format!(
            "{understood} of {tokens} tokens were understood, and {placed} of {statements} \
             statements have a step"
        ));
    }
    if capped {
        host.warn("some dependences were left out, because there are too many");
    }
    if !request.edges.is_empty() {
        graph.keep(&request.edges);
    }
    Ok(take(&graph))
}

/// Builds the graph of each function of a data set, and counts how many get one.
pub fn of_data(
    data: &str,
    request: &GraphRequest,
    host: &Host,
) -> Result<CommandOutput<GraphStatistics>, CommandError> {
    request.check()?;
    let (mut statistics, mut batch) = (GraphStatistics::default(), Vec::new());
    let mut count = |batch: &mut Vec<Sample>| {
        let coverage = |sample: &Sample| Ok(build(sample.source(), request.max_depth)?.coverage);
        let outcomes: Vec<_> = batch.par_iter().map(coverage).collect();
        for (sample, outcome) in batch.drain(..).zip(outcomes) {
            statistics.add(&sample.id, sample.label, &outcome);
        }
    };
    stream_data(data, &request.data_options, host, &mut |sample| {
        batch.push(sample);
        if batch.len() == BATCH {
            count(&mut batch);
        }
    })?;
    count(&mut batch);
    let has_no_graph = statistics.all.built == 0;
    let failure = has_no_graph.then(|| InputError::NoGraphs { data: data.into() }.into());
    Ok(CommandOutput { result: statistics, failure })
}
