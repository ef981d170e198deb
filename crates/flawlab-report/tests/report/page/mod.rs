//! The HTML page: its markup, and its behaviour in a browser.

mod browser;
mod content;
mod in_browser;
mod on_any_screen;
pub mod study;

use flawlab_report::Format;
use flawlab_run::Run;

/// Makes the page of `runs`, and also leaves it in `target/tmp/NAME.html`, to look at.
fn page(name: &str, runs: &[Run]) -> (String, std::path::PathBuf) {
    let mut html = Vec::new();
    flawlab_report::write(
        Format::Html,
        &Default::default(),
        &flawlab_score::score(runs, 200),
        runs,
        &mut html,
    )
    .unwrap();
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.html"));
    std::fs::write(&path, &html).unwrap();
    (String::from_utf8(html).unwrap(), path)
}
