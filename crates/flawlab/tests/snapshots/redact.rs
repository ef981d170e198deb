//! Removes what differs between two runs of the same command, and shortens what is too long to read.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::lab::Lab;

static REPLACEMENTS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let patterns = [
        (r"127\.0\.0\.1:\d+", "127.0.0.1:[port]"),
        (r"-[0-9a-f]{16}-\d+\.jsonl", "-*.jsonl"),
        (r"\b\d+(\.\d+)? (second|minute|hour|day|year)s?\b", "[duration]"),
    ];
    patterns.into_iter().map(|(pattern, with)| (Regex::new(pattern).unwrap(), with)).collect()
});

static DECIMAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"-?\b\d+\.\d{4,}(e-?\d+)?\b").unwrap());

/// Replaces the paths of this machine, ports, durations, the names of logs and flawlab's version.
pub fn redact(lab: &Lab, text: &str) -> String {
    let folder = lab.path("");
    let mut text = text
        .replace(env!("CARGO_BIN_EXE_flawlab"), "[flawlab]")
        .replace(folder.canonicalize().unwrap().to_str().unwrap(), "[lab]")
        .replace(folder.to_str().unwrap().trim_end_matches('/'), "[lab]")
        .replace(env!("CARGO_PKG_VERSION"), "[version]")
        .replace('\r', "[CR]");
    for (pattern, with) in REPLACEMENTS.iter() {
        text = pattern.replace_all(&text, *with).into_owned();
    }
    text
}

/// Rounds a number to at most `decimals` places, and keeps a point so that it still reads as a float.
pub fn round(number: f64, decimals: i32) -> String {
    let scale = 10_f64.powi(decimals);
    // Adding zero turns a negative zero into a positive one.
    format!("{:?}", (number * scale).round() / scale + 0.0)
}

/// Rounds the long numbers in a text that is not JSON.
pub fn round_all(text: &str, decimals: i32) -> String {
    let rounded = |number: &Captures<'_>| round(number[0].parse().unwrap(), decimals);
    DECIMAL.replace_all(text, rounded).into_owned()
}

/// Stands for `text` in a snapshot, and keeps the text where a reviewer can look it up.
pub fn digest(text: &str) -> String {
    let name = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("digests");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(&name), text).unwrap();
    format!("[digest {name}]")
}
