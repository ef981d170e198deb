//! Takes a report's page apart into the text that a reader sees and the data that its script loads.

use std::io::read_to_string;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use regex::Regex;

/// Gives one line for each paragraph, heading, table row or chart.
pub fn visible_text(page: &str) -> String {
    let mut text = page.to_owned();
    for (pattern, with) in [
        (r"(?s)<script.*?</script>|<style.*?</style>", ""),
        (r"\s+", " "),
        (r"</(p|h\d|tr|li|div|summary|caption|figure|figcaption|pre|nav)>", "\n"),
        (r"</t[dh]>", " | "),
        (r"<[^>]*>", " "),
        (r" +", " "),
        ("&#x2f;", "/"),
        ("&#x27;", "'"),
    ] {
        text = Regex::new(pattern).unwrap().replace_all(&text, with).into_owned();
    }
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("\n")
}

/// Gives the id and the JSON text of each compressed block.
pub fn embedded_data(page: &str) -> Vec<(String, String)> {
    let block = Regex::new(r#"<script type="application/gzip" id="([^"]*)">([^<]*)<"#).unwrap();
    let unpack = |encoded: &str| {
        let compressed = BASE64_STANDARD.decode(encoded).unwrap();
        read_to_string(GzDecoder::new(&compressed[..])).unwrap()
    };
    block.captures_iter(page).map(|found| (found[1].to_owned(), unpack(&found[2]))).collect()
}
