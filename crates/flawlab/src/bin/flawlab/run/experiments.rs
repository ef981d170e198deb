//! The commands that train, ask and score models.

use std::path::{Path, PathBuf};

use flawlab::commands::eval::PlannedEval;
use flawlab::commands::study::{ReadableFile, StudyResult};
use flawlab::commands::{self, CommandError, CommandOutput, Host, RunResult};
use flawlab::request::eval::EvalRequest;
use flawlab::request::probe::ProbeRequest;
use flawlab::request::report::ReportRequest;
use flawlab::request::study::StudyRequest;
use flawlab::request::train::TrainRequest;
use flawlab_report::{Content, Format};
use flawlab_run::trained::TrainingRecord;
use flawlab_store::StoreError;

use crate::terminal::{log, print, print_json, print_result};

pub fn eval(request: &EvalRequest, host: &Host) -> Result<(), CommandError> {
    let folder = print_run(commands::eval::run(request, host)?, request.json, request.full)?;
    let folder = folder.display();
    log(&format!("For charts and every answer: flawlab report {folder} -o report.html"));
    Ok(())
}

pub fn show_prompts(request: &EvalRequest, host: &Host) -> Result<(), CommandError> {
    let planned = PlannedEval::new(request, host)?;
    let (prompts, mut shown) = (planned.prompts()?, Ok(()));
    print(|out| {
        for prompt in prompts {
            match prompt {
                Ok(prompt) => serde_json::to_writer(&mut *out, &prompt)?,
                Err(cause) => {
                    shown = Err(cause);
                    break;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    })?;
    Ok(shown?)
}

pub fn probe(request: &ProbeRequest, host: &Host) -> Result<(), CommandError> {
    let folder = print_run(commands::probe::run(request, host)?, request.json, false)?;
    let folder = folder.display();
    log(&format!("For the curve by layer and more: flawlab report {folder} -o report.html"));
    log(&format!("To use the probe: flawlab eval --model {folder}"));
    Ok(())
}

/// Prints a run's scores, and returns its folder if it is finished.
fn print_run(
    output: CommandOutput<RunResult>,
    as_json: bool,
    is_full: bool,
) -> Result<PathBuf, CommandError> {
    if let Some(scored) = &output.result.scored {
        let format = if as_json { Format::Json } else { Format::Text };
        print(|out| scored.write_with(format, &Content { is_full, ..Content::default() }, out))?;
    }
    Ok(output.into_result()?.folder)
}

pub fn report(request: &ReportRequest, host: &Host) -> Result<(), CommandError> {
    let output = commands::report::run(request, host)?;
    if request.output.is_none() {
        let format = request.output_format()?;
        print(|out| output.result.write_with(format, &request.content(), out))?;
    }
    output.into_result().map(drop)
}

pub fn train(request: &TrainRequest, host: &Host) -> Result<(), CommandError> {
    let record = commands::train::run(request, host)?;
    let folder = request.out.display();
    if request.json {
        print_json(&record)?;
    } else {
        print(|out| writeln!(out, "{}", training_summary(request, &record)))?;
    }
    let paired = if request.paired { " --paired" } else { "" };
    log(&format!(
        "To score it beside baselines: flawlab eval --data {}{paired} --task {} --model {folder}",
        request.data, request.task
    ));
    Ok(())
}

/// Says in a sentence what a training has left in its folder.
pub fn training_summary(request: &TrainRequest, record: &TrainingRecord) -> String {
    let (kept, epochs) = (record.best_epoch.unwrap_or(0), record.epochs.len());
    format!(
        "{} holds epoch {kept} of {epochs}, the best by {} on {} validation samples.",
        request.out.display(),
        record.metric,
        record.validation_samples
    )
}

pub fn study(request: &StudyRequest, host: &Host) -> Result<(), CommandError> {
    let program = std::env::current_exe().map_err(StoreError::reading(Path::new("flawlab")))?;
    let output = commands::study::run(request, &program, host)?;
    match &output.result {
        StudyResult::Slurm(forecast) if !request.json => {
            print(|out| forecast.arrays.iter().try_for_each(|array| writeln!(out, "{array}")))?;
        }
        StudyResult::Forecast(forecast) | StudyResult::Slurm(forecast) => {
            print_result(forecast, request.json)?;
        }
        StudyResult::Report { report, files } => {
            if request.json {
                print_json(report)?;
            } else if !report.runs.is_empty() {
                print(|out| {
                    flawlab_report::write(
                        Format::Text,
                        &Content::default(),
                        &report.scores,
                        &report.runs,
                        out,
                    )
                })?;
            }
            for ReadableFile { title, path } in files {
                log(&format!("{title}: {}", path.display()));
            }
        }
        StudyResult::TaskDone => {}
    }
    output.into_result().map(drop)
}
