//! From a server's completion to the reply that is stored.

use flawlab_core::generator::{Reply, Request, Stop};
use flawlab_core::{Cancel, Usage};
use flawlab_tasks::read::without_reasoning;

use crate::server::Server;
use crate::token_count::TokenCounter;
use crate::wire::Completion;
use crate::word_scores::{Token, word_scores};
use crate::{api_error, length, truncation};

/// Returns the most tokens that `request` can use.
pub(crate) fn highest_usage(request: &Request) -> Usage {
    let input_tokens = length::high_estimate(&request.messages);
    Usage { input_tokens, output_tokens: request.max_output.into() }
}

/// Charges the budget, then scores, cuts and redacts the completion.
pub(crate) fn finish(
    server: &Server,
    token_counter: &TokenCounter,
    request: &Request,
    completion: Completion,
    cancel: &Cancel,
) -> Reply {
    let Server { credentials, options, state, .. } = server;
    let Completion { mut text, reasoning, mut stop, tokens, usage, tool_use, served_by } =
        completion;

    if stop == Stop::Finished && reasoning.is_empty() && tool_use.is_none() {
        if text.trim().is_empty() && usage.is_some_and(|usage| usage.total() == 0) {
            stop = Stop::Failed("the server sent an empty reply, and counted no tokens".into());
        } else if api_error::is_outage_notice(&text) {
            stop = Stop::Failed(std::mem::take(&mut text));
        }
    }
    let usage = usage.filter(|usage| usage.total() > 0);
    // A server that counts nothing may have reasoned unseen, up to the limit.
    options.charge_cost(usage.unwrap_or_else(|| highest_usage(request)));
    let estimate = || {
        if options.budget.is_capped() {
            state.warn("the server did not count tokens, so --token-budget went by estimates");
        }
        if options.cost_meter.is_some() {
            state.warn("the server did not count tokens, so --max-cost took each reply to use all of --max-output");
        }
        let output_tokens = length::high_estimate_of(&text) + length::high_estimate_of(&reasoning);
        Usage { output_tokens, ..highest_usage(request) }
    };
    options.budget.add(usage.unwrap_or_else(estimate).total());
    let probably_truncated = usage.is_some_and(|usage| {
        truncation::was_cut(server, token_counter, &request.messages, usage.input_tokens, cancel)
    });
    if probably_truncated {
        state.warn(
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
        state.warn(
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
        *why = server.quote(why);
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

/// Returns where a stop text ends the reply, for servers that rejected or ignored it.
fn stop_position(text: &str, stops: &[String]) -> Option<usize> {
    let visible = without_reasoning(text)?.trim_start();
    let start = text.rfind(visible)?;
    let stops = stops.iter().filter(|stop| !stop.is_empty());
    stops.filter_map(|stop| visible.find(stop)).min().map(|at| start + at)
}
