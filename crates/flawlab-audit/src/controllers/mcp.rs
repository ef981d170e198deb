//! The operations as an MCP server on stdio, for an outside agent. It needs four methods of the
//! protocol, which is too little to bring in an async SDK for.

use std::io::{self, BufRead, Read, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{RequestError, Result};
use crate::exec::Executor;
use crate::folder::AuditFolder;
use crate::operations::{NoArguments, Operation, rules_as_prompt};
use crate::page::write_case_page;
use crate::schema::tool_schema;

/// The versions of the protocol, newest first. Tools that give text are the same in all of them.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const LONGEST_MESSAGE: u64 = 64 << 20;
const MOST_CASES_LISTED: usize = 100;

/// An error of JSON-RPC, with one of the codes that its standard defines.
#[derive(Serialize)]
struct RpcError {
    code: i32,
    message: String,
}

impl RpcError {
    const PARSE_ERROR: i32 = -32700;
    const METHOD_NOT_FOUND: i32 = -32601;
}

/// Answers requests, one on each line, until the client closes its end.
pub fn serve(
    audit: &AuditFolder,
    executor: &Executor,
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut line = Vec::new();
    while input.by_ref().take(LONGEST_MESSAGE).read_until(b'\n', &mut line)? > 0 {
        let parsed = serde_json::from_slice::<Value>(&line);
        let is_blank = std::mem::take(&mut line).trim_ascii().is_empty();
        let (id, answer) = match parsed {
            _ if is_blank => continue,
            Err(cause) => (
                Value::Null,
                Err(RpcError { code: RpcError::PARSE_ERROR, message: cause.to_string() }),
            ),
            // Notifications and responses get no answer.
            Ok(message) if message.get("id").and(message.get("method")).is_none() => continue,
            Ok(message) => (message["id"].clone(), answer(audit, executor, &message)),
        };
        let response = match answer {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        };
        writeln!(output, "{response}").and_then(|()| output.flush())?;
    }
    Ok(())
}

fn answer(audit: &AuditFolder, executor: &Executor, request: &Value) -> Result<Value, RpcError> {
    let params = &request["params"];
    match request["method"].as_str().unwrap_or_default() {
        "initialize" => {
            let requested =
                VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
            Ok(json!({
                "protocolVersion": requested.unwrap_or(VERSIONS[0]),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "flawlab", "version": env!("CARGO_PKG_VERSION")},
                "instructions": rules_as_prompt(),
            }))
        }
        "ping" => Ok(json!({})),
        "tools/list" => Ok(json!({"tools": tools()})),
        "tools/call" => {
            let name = params["name"].as_str().unwrap_or_default();
            let result = call(audit, executor, name, params["arguments"].clone());
            let is_error = result.is_err();
            let text = result.unwrap_or_else(|cause| cause.to_string());
            Ok(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
        }
        other => Err(RpcError {
            code: RpcError::METHOD_NOT_FOUND,
            message: format!("there is no method {other:?}"),
        }),
    }
}

/// The tool that lists the cases, and each operation with an argument for the case that it is on.
fn tools() -> Vec<Value> {
    let mut all = vec![json!({
        "name": "cases",
        "description": "The cases that still take an attempt, and where each stands.",
        "inputSchema": tool_schema::<NoArguments>(),
    })];
    for mut tool in Operation::tools() {
        tool.schema["properties"]["case"] =
            json!({"type": "string", "description": "The case's id."});
        if let Some(required) = tool.schema["required"].as_array_mut() {
            required.push(json!("case"));
        }
        all.push(
            json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema}),
        );
    }
    all
}

fn call(
    audit: &AuditFolder,
    executor: &Executor,
    name: &str,
    mut arguments: Value,
) -> Result<String> {
    if name == "cases" {
        return list_open_cases(audit);
    }
    let Some(Value::String(id)) =
        arguments.as_object_mut().and_then(|object| object.remove("case"))
    else {
        return Err(RequestError::CallWithoutCase.into());
    };
    let mut case = audit.case(&id)?;
    let text = Operation::of_call(name, arguments)?.apply(&mut case, executor, "outside")?;
    write_case_page(&case)?;
    Ok(text)
}

fn list_open_cases(audit: &AuditFolder) -> Result<String> {
    let mut lines = Vec::new();
    for id in audit.ids() {
        let case = audit.case(id)?;
        if case.is_open() {
            lines.push(json!(case.status()).to_string());
        }
        if lines.len() == MOST_CASES_LISTED {
            break;
        }
    }
    lines.push(format!("[{MOST_CASES_LISTED} open cases at most are listed]"));
    Ok(lines.join("\n"))
}
