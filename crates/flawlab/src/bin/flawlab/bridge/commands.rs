//! Calling the library for each command, and sending what it returns.

use std::fmt::Display;
use std::io::{self, Write};

use flawlab::commands::{self, CommandError, CommandOutput, Host, ScoredRuns, data};
use flawlab::request::eval::EvalRequest;
use flawlab::request::report::ReportRequest;
use flawlab::request::scan::ScanFormat;
use flawlab::request::train::TrainRequest;
use flawlab_report::{Content, Format, SampleFormat};
use serde::Serialize;

use super::call::{Call, CommandName};
use super::error::BridgeError;
use super::event::{Event, Rendered};
use crate::run::training_summary;

/// Sends a result even if it is incomplete, and then returns the error that says why it is.
pub fn run(call: &Call, host: &Host) -> Result<(), BridgeError> {
    let (rendered, failure) = match call.command {
        CommandName::Eval => {
            let request: EvalRequest = call.request()?;
            let output = commands::eval::run(&request, host)?;
            let content = Content { is_full: request.full, ..Content::default() };
            (
                output.result.scored.as_ref().map(|scored| of_report(scored, &content)),
                output.failure,
            )
        }
        CommandName::Estimate => {
            (Some(of(&commands::eval::estimate(&call.request()?, host)?)), None)
        }
        CommandName::Report => {
            let request: ReportRequest = call.request()?;
            let content = Content { figure: None, ..request.content() };
            let output = report(request, host)?;
            (Some(of_report(&output.result, &content)), output.failure)
        }
        CommandName::Scan => {
            let output = commands::scan::run(&call.request()?, host)?;
            let text = text_of(|out| output.result.write_as(ScanFormat::Text, out))?;
            (Some(with_text(&output.result.report, text)), output.failure)
        }
        CommandName::Train => {
            let request: TrainRequest = call.request()?;
            let record = commands::train::run(&request, host)?;
            (Some(with_text(&record, training_summary(&request, &record))), None)
        }
        CommandName::Stats => (Some(of(&data::stats(&call.request()?, host)?)), None),
        CommandName::Check => (Some(of(&data::check(&call.request()?, host)?)), None),
        CommandName::Mine => {
            let output = data::mine(&call.request()?, host)?;
            (Some(of(&output.result)), output.failure)
        }
        CommandName::Convert => (Some(of(&data::convert(&call.request()?, host)?)), None),
        CommandName::Split => (Some(of(&data::split(&call.request()?, host)?)), None),
        CommandName::Pool => (Some(of(&data::pool(&call.request()?, host)?)), None),
    };
    if let Some(rendered) = rendered {
        Event::Result(rendered?).send();
    }
    failure.map_or(Ok(()), |failure| Err(failure.into()))
}

/// The caller's results are those of the JSON report, whatever format a file gets.
fn report(request: ReportRequest, host: &Host) -> Result<CommandOutput<ScoredRuns>, CommandError> {
    if request.output.is_some() {
        let output = commands::report::run(&request, host)?;
        // The formats have different results only under other labels.
        if request.labels.is_none() {
            return Ok(output);
        }
    }
    let json = request.metrics.is_empty();
    let request = ReportRequest { output: None, format: None, figure: None, json, ..request };
    commands::report::run(&request, host)
}

fn of(result: &(impl Serialize + Display)) -> io::Result<Rendered> {
    with_text(result, result.to_string())
}

fn with_text(result: &impl Serialize, text: String) -> io::Result<Rendered> {
    Ok(Rendered { json: serde_json::to_string(result)?, text, ..Rendered::default() })
}

fn of_report(scored: &ScoredRuns, content: &Content) -> io::Result<Rendered> {
    let written = |format| text_of(|out| scored.write_with(format, content, out));
    Ok(Rendered {
        html: written(Format::Notebook)?,
        samples: written(Format::Samples(SampleFormat::JsonLines))?,
        runs: scored.runs.iter().map(|run| run.name.as_str().into()).collect(),
        ..with_text(&scored.report, written(Format::Text)?)?
    })
}

fn text_of(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}
