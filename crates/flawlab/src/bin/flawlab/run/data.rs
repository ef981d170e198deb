//! `flawlab data`

use std::fmt::Display;
use std::path::Path;

use flawlab::commands::{CommandError, Host, data};
use flawlab_store::StoreError;
use serde::Serialize;

use crate::arguments::DataCommand;
use crate::terminal::{log, print_result};

pub fn command(command: &DataCommand, host: &Host) -> Result<(), CommandError> {
    match command {
        DataCommand::Stats(request) => print_result(&data::stats(request, host)?, request.json)?,
        DataCommand::Check(request) => print_result(&data::check(request, host)?, request.json)?,
        DataCommand::Mine(request) => {
            let output = data::mine(request, host)?;
            print_beside_samples(&output.result, &request.output, request.json)?;
            output.into_result()?;
        }
        DataCommand::Convert(request) => {
            let summary = data::convert(request, host)?;
            if request.target.json {
                print_beside_samples(&summary, &request.target.output, request.target.json)?;
            }
        }
        DataCommand::Split(request) => {
            print_beside_samples(
                &data::split(request, host)?,
                &request.target.output,
                request.target.json,
            )?;
        }
        DataCommand::Pool(request) => {
            print_beside_samples(
                &data::pool(request, host)?,
                &request.target.output,
                request.target.json,
            )?;
        }
        DataCommand::Prompts(request) => {
            let counts = data::prompts(request, host)?;
            if !flawlab_data::is_stream(&request.output) {
                print_result(&counts, request.json)?;
            }
        }
    }
    Ok(())
}

/// Prints `result`, on stderr if the samples themselves went to stdout.
fn print_beside_samples(
    result: &(impl Serialize + Display),
    output: &Path,
    json: bool,
) -> Result<(), StoreError> {
    if output != Path::new("/dev/stdout") {
        return print_result(result, json);
    }
    if json {
        log(&serde_json::json!(result).to_string());
    } else {
        log(result.to_string().trim_end());
    }
    Ok(())
}
