//! Measures the page with 20 models of 20,000 answers each. It needs Chromium and chromedriver.
//!
//! Run it with `cargo run --release -p flawlab-report --example large_page`.
#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "a measurement reports on stderr")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/report/page/browser.rs"]
mod browser;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/report/page/study.rs"]
mod study;

use std::time::Instant;

use flawlab_core::{Answer, Task, seed};
use flawlab_report::Format;
use flawlab_run::Case;

use self::browser::Browser;
use self::study::{Study, chance, flagged};

/// Makes up about 1.5 kB of words, the common ones far more often than the rare, as in prose.
fn essay(vocabulary: &[String], words: &[&str]) -> String {
    let mut state = seed::number(0, words) | 1;
    let word = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let rank = (vocabulary.len() as f64).powf((state >> 11) as f64 / (1_u64 << 53) as f64);
        vocabulary[rank as usize - 1].as_str()
    };
    (0..(100.0 + 300.0 * chance(words)) as u32).map(word).collect::<Vec<_>>().join(" ")
}

fn main() {
    let word = |n: usize| seed::short_hash(&n.to_string())[..2 + n % 7].to_owned();
    let vocabulary: Vec<_> = (0..2000).map(word).collect();
    let add = |study: Study, n: u32| {
        let name = format!("model-{n}");
        let answer = |case: &Case| {
            let words = [&*name, &case.sample.id];
            let text = Some(essay(&vocabulary, &words));
            Answer { text, ..flagged(chance(&words) < f64::from(n + 1) / 22.0) }
        };
        study.detector(&name, answer)
    };
    let runs = [(0..20).fold(Study::new("large", 10_000, &[Task::Detect]), add).run];
    let texts = runs[0].records.iter().filter_map(|record| record.answer.text.as_ref());
    eprintln!("answers: {} MB", texts.map(String::len).sum::<usize>() / 1_000_000);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("large.html");
    timed("score and write", || {
        let report = flawlab_score::score(&runs, 200);
        let mut out = std::fs::File::create(&file).unwrap();
        flawlab_report::write(Format::Html, &Default::default(), &report, &runs, &mut out).unwrap();
    });
    eprintln!("page: {} MB", file.metadata().unwrap().len() / 1_000_000);
    drop(runs);

    let chromium = Browser::chromium();
    timed("load, and open the first sample", || {
        chromium.open(&file);
        chromium.await_text("#detail h3", "p0");
    });
    let paint = "performance.getEntriesByName('first-contentful-paint')[0].startTime / 1000";
    eprintln!("first paint: {:.2} s", chromium.eval(paint).as_f64().unwrap());
    timed("filter", || {
        chromium.click("#pick-filter [value=reversed]");
        chromium.await_text("#count", "pairs");
    });
    chromium.click("#pick-filter [value=all]");
    timed("search all code", || {
        chromium.press("#search", "_9999_copy");
        chromium.await_text("#detail h3", "p9999");
    });
    chromium.eval("all('#search')[0].value = '_9998_copy'");
    timed("search all answers", || {
        chromium.click("#search-answers");
        chromium.await_text("#detail h3", "p9998");
    });
    assert_eq!(chromium.console(), [""; 0]);
}

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    eprintln!("{what}: {:.2} s", start.elapsed().as_secs_f64());
    result
}
