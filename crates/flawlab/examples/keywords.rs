//! Scores a keyword rule on two tasks, and writes one page for both.
//!
//! `cargo run --example keywords -- [DATA]`

use std::fs::File;
use std::io::{Write, stdout};

use flawlab::{Answer, Evaluation, Report, Task};

fn is_risky(code: &str) -> bool {
    ["strcpy", "sprintf", "memcpy", "system", "free"].iter().any(|call| code.contains(call))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::env::args().nth(1).unwrap_or_else(|| "starter".into());
    let runs = ["flawlab-runs/keywords-detect", "flawlab-runs/keywords-locate"];
    Evaluation::new(&data, Task::Detect)
        .paired()
        .run("keywords", runs[0], |code| Answer::verdict(is_risky(code)))?;
    Evaluation::new(&data, Task::Locate).run("keywords", runs[1], |code| {
        Answer::lines(
            (1..).zip(code.lines()).filter(|(_, line)| is_risky(line)).map(|(number, _)| number),
        )
    })?;

    let report = Report::open(runs)?;
    report.write_html(File::create("flawlab-runs/keywords.html")?)?;
    Ok(write!(stdout(), "{report}")?)
}
