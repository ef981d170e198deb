//! The commands that work on source files.

use std::io;

use flawlab::commands::{self, CommandError, Host};
use flawlab::request::complete::CompleteRequest;
use flawlab::request::graph::{GraphFormat, GraphInput, GraphRequest};
use flawlab::request::hook::HookRequest;
use flawlab::request::lsp::LspRequest;
use flawlab::request::scan::ScanRequest;
use flawlab_core::Usage;
use flawlab_core::finding::Checked;
use flawlab_graph::{Dot, Graph};
use flawlab_guard::complete::Completion;
use flawlab_guard::scan::write_findings;
use serde::Serialize;

use crate::exit::Exit;
use crate::terminal::{log, print, print_code, print_json, print_result};

pub fn scan(request: &ScanRequest, host: &Host) -> Result<Exit, CommandError> {
    let output = commands::scan::run(request, host)?;
    if request.output.is_none() {
        print(|out| output.result.write(out))?;
    }
    Ok(Exit::with_findings(output.into_result()?.has_findings()))
}

pub fn hook(request: &HookRequest, host: &Host) -> Result<(), CommandError> {
    let answer = commands::hook::run(request, io::stdin().lock(), host)?;
    Ok(print(|out| writeln!(out, "{answer}"))?)
}

/// What `complete --json` prints.
#[derive(Serialize)]
struct CompletionJson<'a> {
    code: &'a str,
    #[serde(flatten)]
    checked: &'a Checked,
    usage: Option<Usage>,
    seconds: f64,
}

pub fn complete(request: &CompleteRequest, host: &Host) -> Result<Exit, CommandError> {
    let output = commands::complete::run(request, host)?;
    let Completion { code, checked, usage, seconds, .. } = &output.result;
    if request.json {
        print_json(&CompletionJson { code, checked, usage: *usage, seconds: *seconds })?;
    } else {
        print_code(code)?;
        // A closed stderr stops nothing.
        let _ = write_findings(&mut io::stderr(), "completed", code, &checked.findings);
        for problem in &checked.problems {
            log(problem);
        }
    }
    let checked = output.into_result()?.checked;
    log(&format!("{}, after {} requests", checked.status, checked.rounds));
    Ok(Exit::with_findings(!checked.findings.is_empty()))
}

pub fn lsp(request: &LspRequest, host: &Host) -> Result<Exit, CommandError> {
    if !commands::lsp::serve(request, io::stdin(), io::stdout(), host)? {
        // This is the protocol's own status for an end without `shutdown`.
        std::process::exit(1);
    }
    Ok(Exit::Done)
}

pub fn graph(request: &GraphRequest, host: &Host) -> Result<(), CommandError> {
    match request.input()? {
        GraphInput::File(path) => {
            let print_graph = |graph: &Graph<'_>| {
                print(|out| match request.format {
                    GraphFormat::Dot => write!(out, "{}", Dot(graph)),
                    GraphFormat::Json => {
                        serde_json::to_writer(&mut *out, graph)?;
                        writeln!(out)
                    }
                })
            };
            let printed = commands::graph::of_file(path, request, host, print_graph)?;
            Ok(printed?)
        }
        GraphInput::Data(data) => {
            let output = commands::graph::of_data(data, request, host)?;
            print_result(&output.result, request.json)?;
            output.into_result().map(drop)
        }
    }
}
