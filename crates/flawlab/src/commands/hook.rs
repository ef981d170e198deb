//! `flawlab hook`: answering one event of a coding agent.

use std::io::Read;
use std::path::Path;

use flawlab_guard::hook::{Event, Hook};
use flawlab_guard::scan::Cache;
use flawlab_request::hook::HookRequest;
use flawlab_store::text::decode;
use flawlab_store::{SizeLimit, StoreError};

use super::scan::analyzer_choice;
use crate::error::{CommandError, InputError};
use crate::host::Host;

/// Reads the event from `input`, and returns the answer in the format of its agent.
pub fn run(
    request: &HookRequest,
    input: impl Read,
    host: &Host,
) -> Result<serde_json::Value, CommandError> {
    request.check()?;
    let event = Event::parse(&read_event(input)?).map_err(InputError::from)?;
    let cache = (!request.no_cache).then(Cache::open);
    let hook = Hook {
        analyzers: analyzer_choice(&request.analyzer_options),
        flags: &request.build.compiler_flags(),
        cache: cache.as_ref(),
        cancel: host.start_cancellable_work(),
    };
    let reply = hook.reply(&event);
    if let Some(warning) = &reply.warning {
        host.warn(warning);
    }
    Ok(reply.json)
}

fn read_event(input: impl Read) -> Result<String, StoreError> {
    let (path, limit, mut bytes) = (Path::new("the event"), SizeLimit::TEXT, Vec::new());
    input.take(limit.0 + 1).read_to_end(&mut bytes).map_err(StoreError::reading(path))?;
    if bytes.len() as u64 > limit.0 {
        return Err(StoreError::TooLarge { path: path.into(), limit });
    }
    let decoded =
        decode(&bytes).map_err(|cause| StoreError::NotText { path: path.into(), cause })?;
    Ok(decoded.text.into_owned())
}
