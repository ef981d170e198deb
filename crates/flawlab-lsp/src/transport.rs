//! Reading messages. The reader of `lsp-server` is not used, as it ends at the first malformed one.

use std::io::{BufRead, Read};

use lsp_server::Message;
use serde_json::Value;

use crate::error::RequestError;

const LENGTH_HEADER: &[u8] = b"content-length:";
/// The most bytes in a message, or in one line of its headers.
const MOST_BYTES: u64 = 64 << 20;

/// A message that could not be read.
pub(crate) struct Malformed {
    /// Its id, or null if that could not be read either.
    pub id: Value,
    pub error: RequestError,
}

/// Reads the next message, or returns `None` once the input has ended.
pub(crate) fn read(input: &mut impl BufRead) -> Option<Result<Message, Malformed>> {
    let length = read_headers(input)?;
    if length > MOST_BYTES {
        let error = RequestError::TooLarge { limit_mib: MOST_BYTES >> 20 };
        return Some(Err(Malformed { id: Value::Null, error }));
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok()?;
    Some(parse(&body))
}

/// Reads up to the blank line that follows a valid length, and returns that length.
fn read_headers(input: &mut impl BufRead) -> Option<u64> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MOST_BYTES).read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
        // Whatever is left of a broken message stands before the next header, on the same line.
        let mut windows = line.windows(LENGTH_HEADER.len());
        if let Some(at) = windows.rposition(|window| window.eq_ignore_ascii_case(LENGTH_HEADER)) {
            let number = str::from_utf8(&line[at + LENGTH_HEADER.len()..]).ok();
            length = number.and_then(|number| number.trim().parse().ok());
        } else if length.is_some() && line.trim_ascii().is_empty() {
            return length;
        }
    }
}

fn parse(body: &[u8]) -> Result<Message, Malformed> {
    let json: Value = serde_json::from_slice(body)
        .map_err(|cause| Malformed { id: Value::Null, error: RequestError::NotJson(cause) })?;
    let id = json["id"].clone();
    serde_json::from_value(json)
        .map_err(|cause| Malformed { id, error: RequestError::NotJsonRpc(cause) })
}
