//! Reading messages. `lsp-server`'s own reader ends at the first one that is malformed.

use std::io::{self, BufRead, Read};

use lsp_server::{ErrorCode, Message};
use serde_json::Value;

const LENGTH: &str = "content-length:";
const LARGEST: u64 = 64 << 20;

/// A message that could not be read.
pub(crate) struct Malformed {
    pub id: Value,
    pub code: ErrorCode,
    pub cause: String,
}

/// `None` once the input has ended.
pub(crate) fn read(input: &mut impl BufRead) -> Option<Result<Message, Malformed>> {
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        input.by_ref().take(LARGEST).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // Whatever is left of a broken message stands before the next header, on the same line.
        match (line.rsplit_once(LENGTH), length) {
            (Some((_, number)), _) => length = number.trim().parse::<u64>().ok(),
            (None, Some(length)) if line.trim().is_empty() => break length,
            _ => {}
        }
    };
    let malformed = |id, code, cause: String| Malformed { id, code, cause };
    if length > LARGEST {
        return Some(Err(malformed(
            Value::Null,
            ErrorCode::InvalidRequest,
            "a message may have 64 MiB at most".into(),
        )));
    }
    let mut body = Vec::new();
    io::copy(&mut input.by_ref().take(length), &mut body).ok()?;
    Some(match serde_json::from_slice::<Value>(&body) {
        Err(cause) => Err(malformed(Value::Null, ErrorCode::ParseError, cause.to_string())),
        Ok(json) => {
            let id = json["id"].clone();
            serde_json::from_value(json).map_err(|_| {
                malformed(id, ErrorCode::InvalidRequest, "it is no JSON-RPC message".into())
            })
        }
    })
}
