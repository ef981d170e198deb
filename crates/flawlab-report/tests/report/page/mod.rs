//! The HTML page: its markup, and its behaviour in Chromium.

mod chromium;
mod content;
mod in_browser;
mod large;
mod study;

use flawlab_core::run::Run;
use flawlab_report::Format;

/// Also leaves the page in `target/tmp/NAME.html`, to look at.
fn page(name: &str, runs: &[Run]) -> (String, std::path::PathBuf) {
    let mut html = Vec::new();
    flawlab_report::write(Format::Html, &flawlab_score::score(runs, 200), runs, &mut html).unwrap();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.html"));
    std::fs::write(&path, &html).unwrap();
    (String::from_utf8(html).unwrap(), path)
}
