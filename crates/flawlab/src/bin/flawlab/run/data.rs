//! `flawlab data`

use std::fmt::Display;
use std::path::Path;

use flawlab::commands::{CommandError, Host, data};
use flawlab::request::data::OutputOptions;
use flawlab_store::StoreError;
use serde::Serialize;

use crate::arguments::DataCommand;
use crate::terminal::{log, print_result};

pub fn command(command: &DataCommand, host: &Host) -> Result<(), CommandError> {
    match command {
        DataCommand::Stats(request) => print_result(&data::stats(request, host)?, request.json)?,
        DataCommand::Check(request) => print_result(&data::check(request, host)?, request.json)?,
        DataCommand::Convert(request) => {
            let summary = data::convert(request, host)?;
            if request.target.json {
                print_beside_samples(&summary, &request.target)?;
            }
        }
        DataCommand::Split(request) => {
            print_beside_samples(&data::split(request, host)?, &request.target)?;
        }
        DataCommand::Pool(request) => {
            print_beside_samples(&data::pool(request, host)?, &request.target)?;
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
    target: &OutputOptions,
) -> Result<(), StoreError> {
    if target.output != Path::new("/dev/stdout") {
        return print_result(result, target.json);
    }
    if target.json {
        log(&serde_json::json!(result).to_string());
    } else {
        log(result.to_string().trim_end());
    }
    Ok(())
}
