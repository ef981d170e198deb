//! Telling from a server's count of tokens that it read only a part of a prompt.
//!
//! Ollama drops the oldest turns of a prompt that is over its window. If the rest is still too
//! long, it keeps the first four or five tokens and the last half of a window.

use flawlab_core::Cancel;
use flawlab_core::generator::Message;

use crate::length;
use crate::server::Server;
use crate::token_count::TokenCounter;

/// No server cuts a prompt shorter than this. A lower count is a placeholder.
const SHORTEST_CUT: u64 = 128;
/// By how much a count may fall short of an estimate without showing a cut.
const ESTIMATE_MARGIN: u64 = 256;
/// By how much two counts of the same prompt by the same server may differ.
const COUNT_MARGIN: u64 = 16;

/// Whether the server, having counted `read` tokens, cut `messages`.
pub(crate) fn was_cut(
    server: &Server,
    token_counter: &TokenCounter,
    messages: &[Message],
    read: u64,
    cancel: &Cancel,
) -> bool {
    if read < SHORTEST_CUT || server.is_hosted() {
        return false;
    }
    if read.saturating_add(ESTIMATE_MARGIN) < length::low_estimate(messages) {
        return true;
    }
    let high = length::high_estimate(messages);
    let window = server.ollama_window();
    if let Some(window) = window.map(u64::from) {
        if high < window {
            return false;
        }
        if let Some(count) = token_counter.count(server, messages, cancel) {
            return count > window || count > read.saturating_add(COUNT_MARGIN);
        }
    }
    let pieces = length::pieces(messages);
    let windows = window.map_or_else(|| usual_windows(read), |window| vec![window.into()]);
    // Gateways that only estimate their counts can fall a little short of the pieces too.
    let is_halved = pieces > read.saturating_add(read / 4)
        && windows.iter().any(|&window| high > window && is_half_of(window, read));
    let has_lost_turns = messages.len() > 2 && pieces > read.saturating_add(ESTIMATE_MARGIN);
    // Other servers, and older versions of Ollama, fill the whole window.
    let is_full = pieces > read && windows.iter().any(|&window| read.abs_diff(window) <= 1);
    is_halved || is_full || (has_lost_turns && server.is_ollama())
}

fn is_half_of(window: u64, read: u64) -> bool {
    let kept_at_start = if window.is_power_of_two() { 0..=4 } else { 2..=3 };
    read.checked_sub(window / 2).is_some_and(|rest| kept_at_start.contains(&rest))
}

/// Returns the round sizes nearest to `read` and to twice that, for a server that does not state
/// its window.
fn usual_windows(read: u64) -> Vec<u64> {
    let nearest = |tokens: u64, step: u64| tokens.saturating_add(step / 2) / step * step;
    let twice = read.saturating_mul(2);
    vec![nearest(twice, 1024), nearest(twice, 1000), nearest(read, 2048)]
}
