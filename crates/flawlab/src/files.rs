//! Reading and writing the data sets and templates that requests name.

use std::path::Path;

use flawlab_core::Sample;
use flawlab_data::{DataError, DataSet, Provenance, ReadOptions, Summary};
use flawlab_eval::{EvalError, Templates};
use flawlab_request::options::{DataOptions, named_strategy};
use flawlab_store::SizeLimit;
use flawlab_store::text::read_text;

use crate::error::CommandError;
use crate::host::Host;

/// Loads a data set, and tells the host what was kept of it.
pub(crate) fn load_data(
    name: &str,
    options: &DataOptions,
    host: &Host,
) -> Result<DataSet, DataError> {
    load_with_columns(name, options, &[], host)
}

/// Does the same, and keeps these other columns in each sample.
pub(crate) fn load_with_columns(
    name: &str,
    options: &DataOptions,
    columns: &[String],
    host: &Host,
) -> Result<DataSet, DataError> {
    let options = ReadOptions { keep: columns.to_vec(), ..options.read_options() };
    let mut samples = Vec::new();
    let summary = read(name, &options, host, &mut |sample| samples.push(sample))?;
    describe(&summary, host);
    Ok(DataSet { samples, summary })
}

/// Does the same without keeping the samples, which go to `take` one by one.
pub(crate) fn stream_data(
    name: &str,
    options: &DataOptions,
    host: &Host,
    take: &mut dyn FnMut(Sample),
) -> Result<Summary, DataError> {
    read_data(name, options, host, take).inspect(|summary| describe(summary, host))
}

/// Does the same without telling the host.
pub(crate) fn read_data(
    name: &str,
    options: &DataOptions,
    host: &Host,
    take: &mut dyn FnMut(Sample),
) -> Result<Summary, DataError> {
    read(name, &options.read_options(), host, take)
}

fn read(
    name: &str,
    options: &ReadOptions,
    host: &Host,
    take: &mut dyn FnMut(Sample),
) -> Result<Summary, DataError> {
    let Some(file) = host.data_files.get(name) else {
        return flawlab_data::stream(name, options, take);
    };
    let summary = flawlab_data::stream(&file.to_string_lossy(), options, take)?;
    Ok(Summary { source: name.to_owned(), ..summary })
}

fn describe(summary: &Summary, host: &Host) {
    let Summary { source, layout, rows, samples, vulnerable, .. } = summary;
    let mut line = format!(
        "{source}: {rows} rows in the {layout} layout gave {samples} samples, {vulnerable} vulnerable"
    );
    for (reason, count) in &summary.dropped {
        line += &format!("; dropped {count} as {reason}");
    }
    host.status(&line);
    for (note, noted) in &summary.notes {
        let first = noted.ids.first().map_or(String::new(), |id| format!(" (first: {id})"));
        host.status(&format!("  noted {}: {note}{first}", noted.count));
    }
    for warning in &summary.warnings {
        host.status(&format!("  warning: {warning}"));
    }
}

/// The templates in a file of `--prompts`, or in the strategy that stands in its place.
pub(crate) fn load_templates(path: &Path) -> Result<Templates, CommandError> {
    let text = match named_strategy(path) {
        Some(text) => text.to_owned(),
        None => read_text(path, SizeLimit::TEXT)?,
    };
    let named = |source| EvalError::Template { path: path.to_owned(), source: Box::new(source) };
    Ok(Templates::parse(&text).map_err(named)?)
}

/// Whether both paths lead to one file that exists.
pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

/// Writes samples with their provenance, and tells the host so.
pub(crate) fn write_samples(
    path: &Path,
    samples: &[Sample],
    provenance: &Provenance,
    host: &Host,
) -> Result<(), DataError> {
    flawlab_data::write(path, samples, provenance)?;
    host.status(&format!("wrote {} samples to {}", samples.len(), path.display()));
    Ok(())
}
