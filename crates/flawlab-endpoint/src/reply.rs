//! From a server's completion to the reply that is stored.

use flawlab_core::Cancel;
use flawlab_core::generator::{Reply, Request, Stop};
use flawlab_core::read::without_reasoning;

use crate::wire::Completion;
use crate::word_scores::{Token, word_scores};
use crate::{Endpoint, complaint, length, truncation};

/// The most tokens that `request` can cost.
pub(crate) fn highest_cost(request: &Request) -> u64 {
    length::high_estimate(&request.messages) + u64::from(request.max_output)
}

/// Charges the budget, then scores, cuts and redacts the completion.
pub(crate) fn finish(
    endpoint: &Endpoint,
    request: &Request,
    completion: Completion,
    cancel: &Cancel,
) -> Reply {
    let Endpoint { credentials, options, record, .. } = endpoint;
    let Completion { mut text, reasoning, mut stop, tokens, usage, tool_use, served_by } =
        completion;

    if stop == Stop::Finished && reasoning.is_empty() && tool_use.is_none() {
        if text.trim().is_empty() && usage.is_some_and(|usage| usage.total() == 0) {
            stop = Stop::Failed("the server sent an empty reply, and counted no tokens".into());
        } else if complaint::is_outage_notice(&text) {
            stop = Stop::Failed(std::mem::take(&mut text));
        }
    }
    let usage = usage.filter(|usage| usage.total() > 0);
    options.budget.add(match usage {
        Some(usage) => usage.total(),
        None => {
            if options.budget.is_capped() {
                record.warn("the server did not count tokens, so --token-budget went by estimates");
            }
            let output = length::high_estimate_of(&text) + length::high_estimate_of(&reasoning);
            length::high_estimate(&request.messages) + output
        }
    });
    let probably_truncated = usage.is_some_and(|usage| {
        truncation::was_cut(endpoint, &request.messages, usage.input_tokens, cancel)
    });
    if probably_truncated {
        record.warn(
            "the server read only a part of some prompts; raise its window (num_ctx in Ollama), \
             or give the true one with --window",
        );
    }

    let log_probs = match (&stop, without_reasoning(&text)) {
        (Stop::Finished | Stop::Length, Some(visible)) => {
            word_scores(visible, &tokens, &request.score_words)
        }
        _ => Vec::new(),
    };
    if !request.score_words.is_empty()
        && !tokens.is_empty()
        && tokens.iter().all(Token::is_hard_label)
    {
        record.warn(
            "the server's log-probabilities were only 0 and a placeholder, which ranks nothing, \
             so those answers have no scores",
        );
    }
    if let Some(end) = stop_position(&text, &request.stop) {
        text.truncate(end);
        if stop == Stop::Length {
            stop = Stop::Finished;
        }
    }
    if let Stop::Refused(why) | Stop::Failed(why) = &mut stop {
        *why = endpoint.quote(why);
    }
    Reply {
        text: credentials.redact_reply(&text),
        reasoning: (!reasoning.is_empty()).then(|| credentials.redact_reply(&reasoning)),
        stop,
        log_probs,
        usage,
        probably_truncated,
        served_by: served_by.model,
        fingerprint: served_by.fingerprint,
        tool_use: tool_use.and_then(|calls| {
            let text = serde_json::to_string(&calls).ok()?;
            serde_json::from_str(&credentials.redact_reply(&text)).ok()
        }),
        ..Reply::default()
    }
}

/// Where a stop text ends the reply, for servers that rejected or ignored it.
fn stop_position(text: &str, stops: &[String]) -> Option<usize> {
    let visible = without_reasoning(text)?.trim_start();
    let start = text.rfind(visible)?;
    let stops = stops.iter().filter(|stop| !stop.is_empty());
    stops.filter_map(|stop| visible.find(stop)).min().map(|at| start + at)
}
