//! The commands that make a data set out of others.

use std::path::{Path, PathBuf};

use flawlab_core::Sample;
use flawlab_data::{DataSet, Provenance, Summary, column_key};
use flawlab_lang::{Normalize, Source};
use flawlab_leaks::{PoolOutcome, SplitOutcome};
use flawlab_request::data::{ConvertRequest, OutputOptions, PoolRequest, SplitRequest};
use flawlab_request::options::DataOptions;

use super::mine::relate;
use super::names::short_names;
use crate::commands::exclude::remove_overlap;
use crate::error::{CommandError, InputError};
use crate::files::{is_same_file, load_with_columns, write_samples};
use crate::host::Host;

/// Writes a data set in flawlab's own layout, and returns the summary of what was read.
pub fn convert(request: &ConvertRequest, host: &Host) -> Result<Summary, CommandError> {
    request.check()?;
    let output = &request.target.output;
    let DataSet { mut samples, summary } =
        load(&request.data, &request.data_options, &request.target, host)?;
    refuse_unknown_columns(&request.target.keep, &[&summary], &samples)?;
    let mut steps = vec!["convert".to_owned()];
    if let Some(path) =
        request.exclude.iter().map(Path::new).find(|path| is_same_file(path, output))
    {
        return Err(InputError::OverwritesInput { path: path.to_owned() }.into());
    }
    steps.extend(remove_overlap(&mut samples, &request.exclude, &request.data_options, host)?);
    if request.paired {
        if summary.with_fix == 0 && summary.pairs == 0 {
            return Err(InputError::NoFixes { data: request.data.clone() }.into());
        }
        samples = flawlab_data::add_fixes(samples)?;
        steps.push("add each fix as a safe sample".into());
    }
    if request.related {
        relate(&mut samples, &request.repos, host)?;
        steps.push("add related code".into());
    }
    if request.normalize != Normalize::NONE {
        for sample in &mut samples {
            normalize_sample(sample, request.normalize);
        }
        steps.push(format!("normalize {}", request.normalize));
    }
    write_samples(
        output,
        &samples,
        &Provenance { sources: vec![summary.clone()], steps, advisories: None },
        host,
    )?;
    Ok(summary)
}

/// Flaw lines move with their text. A text that is only comments stays, since an empty one would be
/// dropped when the file is read.
fn normalize_sample(sample: &mut Sample, steps: Normalize) {
    let language = sample.source().language;
    let normalize = |text: &str| {
        let normalized = Source::new(text, language).normalize(steps);
        (!normalized.text.trim().is_empty()).then_some(normalized)
    };
    if let Some(code) = normalize(&sample.code) {
        let moved = sample.lines.iter().filter_map(|line| code.line_map.binary_search(line).ok());
        sample.lines = moved.map(|index| index as u32 + 1).collect();
        sample.code = code.text;
    }
    if let Some(fixed) = sample.fixed.as_deref().and_then(normalize) {
        sample.fixed = Some(fixed.text);
    }
    for definition in &mut sample.related {
        if let Some(normalized) = normalize(&definition.text) {
            definition.text = normalized.text;
        }
    }
}

/// Splits a data set 80/10/10 into train, validation and test.
pub fn split(request: &SplitRequest, host: &Host) -> Result<SplitOutcome, CommandError> {
    request.check()?;
    let (output, options) = (&request.target.output, request.split_options());
    let DataSet { samples, summary } =
        load(&request.data, &request.data_options, &request.target, host)?;
    refuse_unknown_columns(&request.target.keep, &[&summary], &samples)?;
    let keeps_splits = !options.resplit && samples.iter().all(|sample| sample.split.is_some());
    if let Some(flag) = flag_that_divides(request)
        && keeps_splits
    {
        return Err(InputError::AlreadySplit { data: request.data.clone(), flag }.into());
    }
    let Summary { vulnerable, safe, .. } = summary;
    if options.undersample && (vulnerable == 0 || safe == 0) {
        return Err(InputError::OneClass { data: request.data.clone(), vulnerable, safe }.into());
    }
    let split = flawlab_leaks::split(samples, &options)?;
    let mut step = format!("split --by {} --seed {}", options.by.name(), options.seed);
    if options.undersample {
        step += " --undersample";
    }
    if options.resplit {
        step += " --resplit";
    }
    let provenance = Provenance { sources: vec![summary], steps: vec![step], advisories: None };
    write_samples(output, &split.samples, &provenance, host)?;
    Ok(split.outcome)
}

/// A flag that was given, and that has an effect only on samples without a split.
fn flag_that_divides(request: &SplitRequest) -> Option<&'static str> {
    if request.by.is_some() {
        return Some("--by");
    }
    // Undersampling draws by the seed, even where the splits stay.
    (request.seed.is_some() && !request.undersample).then_some("--seed")
}

/// Merges data sets. Duplicates are removed, and contradictions go into a file of their own.
pub fn pool(request: &PoolRequest, host: &Host) -> Result<PoolOutcome, CommandError> {
    request.check()?;
    let output = &request.target.output;
    let contradictions = contradictions_path(output);
    let (mut sets, mut provenance) = (Vec::new(), Provenance::default());
    for (data, name) in request.data.iter().zip(short_names(&request.data)?) {
        let DataSet { samples, summary } =
            load(data, &request.data_options, &request.target, host)?;
        refuse_overwrite(&contradictions, &summary)?;
        sets.push((name.to_owned(), samples));
        provenance.sources.push(summary);
    }
    let pooled = flawlab_leaks::pool(sets);
    refuse_unknown_columns(
        &request.target.keep,
        &Vec::from_iter(&provenance.sources),
        &pooled.samples,
    )?;
    provenance.steps =
        vec!["pool: remove duplicates, and set aside bodies labelled both ways".into()];
    write_samples(output, &pooled.samples, &provenance, host)?;

    if pooled.contradictions.is_empty() {
        // An earlier pool's contradictions must not pass for this one's.
        flawlab_data::remove(&contradictions)?;
    } else if flawlab_data::is_stream(output) {
        host.status("the contradictions are not written, since -o is not a file");
    } else {
        provenance.steps = vec!["pool: keep only the bodies labelled both ways".into()];
        write_samples(&contradictions, &pooled.contradictions, &provenance, host)?;
    }
    Ok(pooled.outcome)
}

fn contradictions_path(output: &Path) -> PathBuf {
    let name = output.file_name().unwrap_or_default().to_string_lossy();
    let mut stem = &*name;
    for ending in [".gz", ".zst", ".zstd", ".jsonl", ".ndjson"] {
        stem = stem.strip_suffix(ending).unwrap_or(stem);
    }
    output.with_file_name(format!("{stem}.contradictions.jsonl"))
}

/// Loads a data set from which the `target` is to be made.
fn load(
    name: &str,
    options: &DataOptions,
    target: &OutputOptions,
    host: &Host,
) -> Result<DataSet, CommandError> {
    flawlab_data::check_ending(&target.output)?;
    let data = load_with_columns(name, options, &target.keep, host)?;
    refuse_overwrite(&target.output, &data.summary)?;
    Ok(data)
}

fn refuse_unknown_columns(
    kept: &[String],
    read: &[&Summary],
    samples: &[Sample],
) -> Result<(), InputError> {
    let is_unknown = |name: &&String| {
        let (key, mut files) = (column_key(name), read.iter().flat_map(|summary| &summary.files));
        !files.any(|file| file.header.contains(&key))
            && !samples.iter().any(|sample| sample.columns.contains_key(&key))
    };
    let Some(column) = kept.iter().find(is_unknown) else { return Ok(()) };
    let data = Vec::from_iter(read.iter().map(|summary| summary.source.as_str())).join(" or ");
    Err(InputError::UnknownColumn { data, column: column.clone() })
}

/// Columns that flawlab does not keep would be gone for good.
fn refuse_overwrite(output: &Path, read: &Summary) -> Result<(), InputError> {
    if !output.is_file() {
        return Ok(());
    }
    let mut files = read.files.iter().map(|file| Path::new(&read.source).join(&file.name));
    // A file's ancestors include the zip archive that holds it, and a source that is one file.
    if files.any(|file| file.ancestors().any(|path| is_same_file(path, output))) {
        return Err(InputError::OverwritesInput { path: output.to_owned() });
    }
    Ok(())
}
