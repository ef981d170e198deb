//! Reading a data set: find its files, plan how to read each, then stream its samples.

mod evidence;
mod file;
mod first_pass;
mod first_rows;
mod kept;
mod label;
mod language;
mod pipeline;
mod plan;
mod predictions;
mod row;
mod sample;

use std::error::Error;
use std::ops::ControlFlow;
use std::path::Path;

use flawlab_core::{Sample, printable};
use serde_json::{Map, Value};

use crate::container::{self, RawRow, Selection};
use crate::error::{DataError, FileError, RowError};
use crate::layout::{Field, Layout, LayoutChoice, Pairs};
use crate::source::{self, DataFile};
use crate::summary::{FileSummary, Summary, SummaryBuilder, counts_by_language};
use crate::value::names::split_in_path;
use crate::{Limits, ReadOptions, output};
use file::FileReader;
use language::PairLanguages;
use plan::ReadPlan;
pub use predictions::read_predictions;

/// A data set in memory.
#[derive(Debug, Clone, Default)]
pub struct DataSet {
    pub samples: Vec<Sample>,
    pub summary: Summary,
}

/// Reads a file, a folder, a pipe, a hub address or a short name into memory.
pub fn load(source: &str, options: &ReadOptions) -> Result<DataSet, DataError> {
    let mut samples = Vec::new();
    let summary = stream(source, options, &mut |sample| samples.push(sample))?;
    Ok(DataSet { samples, summary })
}

/// Works as [`load`], but passes each sample to `take`, in order and with its final id. Memory
/// grows only with the ids. After an error, the samples already taken are not the whole data set.
pub fn stream(
    source: &str,
    options: &ReadOptions,
    take: &mut dyn FnMut(Sample),
) -> Result<Summary, DataError> {
    let choice = LayoutChoice::new(options)?;
    let opened = source::open(source, options)?;
    let source::DataFiles { inputs, is_collection, mut warnings, mut left_out, .. } = opened;
    let files = plan_files(&inputs, &choice, options, &mut left_out)?;
    refuse_two_forms(source, &files)?;

    let mut builder = SummaryBuilder::new(source);
    let mut pair_languages = PairLanguages::new();
    for (input, plan) in &files {
        let name = (files.len() > 1).then_some(input.name.as_str());
        let split = split_in_path(&input.name).filter(|_| is_collection);
        tracing::info!(
            "reading {} as the layout {}",
            printable(&input.shown),
            plan.mapping.layout.name
        );
        let rows_before = builder.summary.rows;
        FileReader { plan, options, name, split }
            .read(input, &mut builder, &mut pair_languages, take)
            .map_err(|error| error.in_file(&input.shown))?;

        let sha256 = input.origin.sha256()?;
        let provenance = if input.is_zip_member() {
            None
        } else {
            output::read_sidecar(&input.origin.path, &sha256, &mut warnings)
        };
        let label_hint = plan.label_hint.as_ref().map(|hint| {
            let text =
                format!("No column of {} is known to hold the label. {}", input.name, hint.advice);
            if hint.names_column {
                warnings.push(text.clone());
            }
            text
        });
        let column = |field: Field| Some((field.name().to_owned(), plan.column(field)?.to_owned()));
        builder.add_transforms(transforms(plan, split.is_some()));
        builder.summary.files.push(FileSummary {
            name: input.name.clone(),
            sha256,
            layout: plan.mapping.layout.name.to_owned(),
            rows: builder.summary.rows - rows_before,
            columns: Field::all().filter_map(column).collect(),
            header: plan.header.clone(),
            label_hint,
            provenance,
        });
    }

    let mut summary = builder.finish();
    if summary.samples == 0 && !summary.dropped_languages.is_empty() {
        let wanted = Vec::from_iter(options.languages.iter().map(|language| language.id()));
        let found = counts_by_language(&summary.dropped_languages);
        return Err(FileError::NoLanguage { wanted: wanted.join(", "), found }.in_file(source));
    }
    if summary.samples == 0 {
        return Err(FileError::NoSamples { warnings: summary.warnings }.in_file(source));
    }
    warnings.extend(release_warning(&summary));
    summary.warnings.extend(left_out.iter().map(|files| format!("left out {files}")));
    summary.warnings.extend(warnings);
    summary.left_out = left_out;
    Ok(summary)
}

/// Plans how to read each file. Beside data sets lie other tables and JSON files, which are left
/// out.
fn plan_files<'a>(
    inputs: &'a [DataFile],
    choice: &LayoutChoice,
    options: &ReadOptions,
    left_out: &mut Vec<String>,
) -> Result<Vec<(&'a DataFile, ReadPlan)>, DataError> {
    let (mut files, mut unknown) = (Vec::new(), Vec::new());
    for input in inputs {
        match plan::plan(input, choice, options) {
            Ok(plan) => files.push((input, plan)),
            Err(error @ (FileError::UnknownLayout { .. } | FileError::NotRows)) => {
                unknown.push(error.in_file(&input.shown))
            }
            Err(FileError::Empty) if input.sheet.is_some() && inputs.len() > 1 => {
                unknown.push(FileError::SheetWithoutRows.in_file(&input.shown))
            }
            Err(error) => return Err(error.in_file(&input.shown)),
        }
    }
    // A sheet that explains the columns has their names in its cells too.
    let is_sheet_of_code =
        |(input, plan): &(&DataFile, ReadPlan)| input.sheet.is_some() && plan.shows_code;
    if files.iter().any(is_sheet_of_code) {
        let notes = files.extract_if(.., |(input, plan)| input.sheet.is_some() && !plan.shows_code);
        unknown.extend(notes.map(|(input, _)| FileError::SheetWithoutCode.in_file(&input.shown)));
    }
    if files.is_empty() && !unknown.is_empty() {
        return Err(unknown.swap_remove(0));
    }
    left_out.extend(unknown.iter().map(ToString::to_string));
    Ok(files)
}

fn refuse_two_forms(source: &str, files: &[(&DataFile, ReadPlan)]) -> Result<(), DataError> {
    let names = files.iter().map(|(input, _)| input.name.as_str());
    let Some([first, second]) = source::two_forms(names) else { return Ok(()) };
    let advice = if Path::new(source).is_file() {
        "Keep one of them, or save it as a file of its own".to_owned()
    } else {
        format!("Name one file or subfolder, such as {}/{first}", source.trim_end_matches('/'))
    };
    Err(FileError::TwoForms { first: first.into(), second: second.into(), advice }.in_file(source))
}

/// Says what was done to a file's rows beyond copying their cells.
fn transforms(plan: &ReadPlan, split_from_name: bool) -> impl Iterator<Item = &'static str> {
    let has = |field| plan.column(field).is_some();
    let pairs = plan.mapping.layout.pairs;
    let has_fixes = has(Field::Fixed) || has(Field::Pair) || pairs == Pairs::Alternate;
    let only_text = has(Field::LineText) && !has(Field::LineIndices) && !has(Field::MarkedCode);
    let candidates = [
        (true, "line ends made LF"),
        (!has(Field::Id), "ids are row numbers"),
        (
            has(Field::Id) && !plan.uses_file_ids,
            "ids are row numbers: the source's repeat or are missing",
        ),
        (plan.label.is_some(), "labels come from the layout or the file's name"),
        (has(Field::Lines), "flaw lines read as one-based"),
        (has(Field::LineIndices), "flaw lines read as zero-based, and made one-based"),
        (has(Field::MarkedCode), "flaw lines read from the //flaw_line_below: markers"),
        (only_text, "flaw lines found by their text"),
        (has_fixes && plan.derives_lines(), "flaw lines derived from the fix, ignoring whitespace"),
        (pairs == Pairs::InRow, "each row split into a function and its fix"),
        (pairs == Pairs::Alternate, "each vulnerable row paired with the safe row after it"),
        (plan.mapping.has_replies() && has(Field::Label), "labels are the replies to the prompts"),
        (split_from_name && !has(Field::Split), "splits come from file names"),
    ];
    candidates.into_iter().filter_map(|(applies, text)| applies.then_some(text))
}

fn release_warning(summary: &Summary) -> Option<String> {
    let Summary { layout, rows, .. } = summary;
    // Other data sets have borrowed `func_before` from Big-Vul, but not its label's column.
    let has_vul = |file: &FileSummary| file.columns.get("label").is_some_and(|name| name == "vul");
    if layout == "bigvul" && !summary.files.iter().all(has_vul) {
        return None;
    }
    let released = Layout::named(layout)?.released_rows.filter(|released| released != rows)?;
    Some(format!(
        "the {layout} release has {released} rows and this has {rows}, so it is a part or an \
         altered copy"
    ))
}

/// A function that takes a record's one-based row and its cells, or says why it does not.
type RecordSink<'a> =
    dyn FnMut(u64, Map<String, Value>) -> Result<(), Box<dyn Error + Send + Sync>> + 'a;

/// Reads any container as plain records, such as a table of posts.
///
/// `take` gets the one-based row and its cells. Keys are trimmed and in lower case, with `_` for
/// spaces and hyphens. Every cell of a CSV file is a string, blank ones too, and so is an integer
/// past 64 bits. A file with no rows is an error.
pub fn read_records(
    path: &Path,
    limits: &Limits,
    take: &mut RecordSink<'_>,
) -> Result<(), DataError> {
    let shown = path.display().to_string();
    let is_header = |columns: &[String]| columns.iter().any(|column| column == "id");
    let mut rows = 0;
    for input in source::inputs_in(&shown, "", path, *limits)? {
        let selection = Selection { columns: None, values: None, is_header: &is_header };
        let scanned =
            container::scan(&input, &selection, &mut |RawRow { place, cells, .. }| {
                rows += 1;
                let taken = cells.and_then(|cells| {
                    let cells =
                        cells.into_iter().map(|(key, cell)| (key.to_string(), cell)).collect();
                    take(place.row, cells).map_err(|cause| RowError::Rejected(cause.into()))
                });
                taken.map(ControlFlow::Continue).map_err(|cause| FileError::Row { place, cause })
            });
        scanned.map_err(|error| error.in_file(&input.shown))?;
    }
    if rows == 0 { Err(FileError::Empty.in_file(&shown)) } else { Ok(()) }
}
