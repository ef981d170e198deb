//! The wait that an error's body asks for, where a server sends no `Retry-After`.

use std::time::Duration;

use serde_json::Value;

const PREFIXES: [&str; 6] = [
    "retry in ",
    "retry after ",
    "try again in ",
    "try again after ",
    "reset after ",
    "resets in ",
];

/// Returns the longest wait in `message` or in Google's `details`, which round it down.
pub(crate) fn asked_for(message: &str, details: &[Value]) -> Option<Duration> {
    let message = message.to_lowercase();
    let in_words = PREFIXES.iter().filter_map(|prefix| Some(message.split_once(prefix)?.1));
    let in_details = details.iter().filter_map(|detail| detail["retryDelay"].as_str());
    in_words.chain(in_details).filter_map(leading_duration).max()
}

/// Reads `55.9s`, `1m30s` or `20 seconds` at the start of `text`.
fn leading_duration(mut text: &str) -> Option<Duration> {
    let mut total = None;
    while let Some((seconds, rest)) = leading_amount(text) {
        total = Some(total.unwrap_or(0.0) + seconds);
        text = rest;
    }
    total.map(|seconds: f64| Duration::from_secs_f64(seconds.min(f64::from(u32::MAX))))
}

/// Reads one number with its unit as seconds, and returns the text after it too.
fn leading_amount(text: &str) -> Option<(f64, &str)> {
    let (number, rest) = split_while(text, |letter| letter.is_ascii_digit() || letter == '.');
    let (unit, rest) = split_while(rest, char::is_alphabetic);
    let unit_seconds = match unit {
        "ms" | "millisecond" | "milliseconds" => 0.001,
        "s" | "sec" | "second" | "seconds" => 1.0,
        "m" | "min" | "minute" | "minutes" => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => return None,
    };
    Some((number.parse::<f64>().ok()? * unit_seconds, rest))
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_are_read_in_each_providers_words() {
        for (message, milliseconds) in [
            ("Quota exceeded.\nPlease retry in 41.25s.", Some(41_250)),
            ("Please try again in 1m7.5s. Need more?", Some(67_500)),
            ("Try again in 250ms.", Some(250)),
            ("Please retry after 9 seconds.", Some(9000)),
            ("Please try again in a moment.", None),
        ] {
            assert_eq!(asked_for(message, &[]), milliseconds.map(Duration::from_millis));
        }
    }
}
