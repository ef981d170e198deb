//! The operations as an MCP server on stdio, for an outside agent. It needs four methods of the
//! protocol, which is too little to bring in an async SDK for.

use std::io::{self, BufRead, Read, Write};

use serde_json::{Value, json};

use crate::bench::Workshop;
use crate::error::{Result, refuse};
use crate::folder::Folder;
use crate::operations::{Operation, rules_as_prompt};

/// Newest first. Tools that give text are the same in all of them.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const LONGEST_MESSAGE: u64 = 64 << 20;

/// Until the client closes its end.
pub fn serve(
    audit: &Folder,
    workshop: &Workshop,
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let mut line = Vec::new();
    while input.by_ref().take(LONGEST_MESSAGE).read_until(b'\n', &mut line)? > 0 {
        let parsed = serde_json::from_slice::<Value>(&line);
        let is_blank = std::mem::take(&mut line).trim_ascii().is_empty();
        let (id, answer) = match parsed {
            _ if is_blank => continue,
            Err(cause) => (Value::Null, Err((-32700, cause.to_string()))),
            // Notifications and responses get no answer.
            Ok(message) if message.get("id").and(message.get("method")).is_none() => continue,
            Ok(message) => (message["id"].clone(), answer(audit, workshop, &message)),
        };
        let response = match answer {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        };
        writeln!(output, "{response}").and_then(|()| output.flush())?;
    }
    Ok(())
}

fn answer(
    audit: &Folder,
    workshop: &Workshop,
    request: &Value,
) -> std::result::Result<Value, (i32, String)> {
    let given = &request["params"];
    Ok(match request["method"].as_str().unwrap_or_default() {
        "initialize" => json!({
            "protocolVersion": VERSIONS.into_iter().find(|own| given["protocolVersion"] == *own).unwrap_or(VERSIONS[0]),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "flawlab", "version": env!("CARGO_PKG_VERSION")},
            "instructions": rules_as_prompt(),
        }),
        "ping" => json!({}),
        "tools/list" => json!({"tools": tools()}),
        "tools/call" => {
            let done = call(
                audit,
                workshop,
                given["name"].as_str().unwrap_or_default(),
                given["arguments"].clone(),
            );
            let is_error = done.is_err();
            json!({"content": [{"type": "text", "text": done.unwrap_or_else(|cause| cause.to_string())}], "isError": is_error})
        }
        other => return Err((-32601, format!("there is no method {other:?}"))),
    })
}

/// Each operation, with the case that it is for.
fn tools() -> Vec<Value> {
    let mut all = vec![json!({
        "name": "cases", "description": "The cases that still take an attempt, and where each stands.",
        "inputSchema": {"type": "object", "properties": {}},
    })];
    for mut tool in Operation::tools() {
        tool.schema["properties"]["case"] = json!({"type": "string", "description": "Its id"});
        tool.schema["required"]
            .as_array_mut()
            .into_iter()
            .for_each(|names| names.push(json!("case")));
        all.push(
            json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema}),
        );
    }
    all
}

fn call(audit: &Folder, workshop: &Workshop, name: &str, mut arguments: Value) -> Result<String> {
    if name == "cases" {
        let cases = audit.ids().into_iter().map(|id| audit.case(id));
        let open = cases.filter(|case| case.as_ref().map_or(true, |case| case.is_open())).take(100);
        let lines = open.map(|case| Ok(format!("{}\n", json!(case?.standing()))));
        return Ok(format!(
            "{}[100 open cases at most are listed]",
            lines.collect::<Result<String>>()?
        ));
    }
    let Some(Value::String(id)) = arguments.as_object_mut().and_then(|own| own.remove("case"))
    else {
        return refuse("that call needs a `case`");
    };
    let mut case = audit.case(&id)?;
    let text = Operation::of_call(name, arguments)?.apply(&mut case, workshop, "outside")?;
    crate::page::write_case_page(&case).map(|()| text)
}
