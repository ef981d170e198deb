//! Runs the examples in the README and the manual, and checks their links.
//!
//! Each page's commands run in order, in a fresh folder. A page controls its test through its fences:
//!
//! - In a `sh` block, every `flawlab` command runs and must succeed. A comment such as `# exits with 1`
//!   expects another status.
//! - A block such as `python file=detect.py` is saved under that name.
//! - A `text output` block must equal what the last command printed, and `text output paragraphs=3` must
//!   equal its first three paragraphs. `UPDATE_DOCS=1` rewrites these blocks instead.
//!
//! What a test cannot have, such as a published data set, is replaced from the tables in `stand_ins.rs`.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod examples;
#[allow(dead_code, reason = "the command-line tests use the rest")]
#[path = "../cli/history.rs"]
mod history;
#[allow(dead_code, reason = "the command-line tests use the rest")]
#[path = "../cli/lab.rs"]
mod lab;
mod links;
mod markdown;
#[allow(dead_code, reason = "the command-line tests use the rest")]
#[path = "../cli/server.rs"]
mod server;
mod stand_ins;

use markdown::Page;

/// Declares a test for each page, and lists the pages in `TESTED_PAGES`.
macro_rules! pages {
    ($($(#[$attribute:meta])* $test:ident: $path:literal,)*) => {
        const TESTED_PAGES: &[&str] = &[$($path),*];
        $(
            #[test]
            $(#[$attribute])*
            fn $test() {
                examples::run(&Page::read($path));
            }
        )*
    };
}

pages! {
    readme: "README.md",
    #[ignore = "needs Cppcheck"]
    analyzers: "docs/analyzers.md",
    answer_files: "docs/answer-files.md",
    #[ignore = "needs the audit's sandbox and tools"]
    audit: "docs/audit.md",
    #[ignore = "needs gcc, clang and Cppcheck"]
    complete: "docs/complete.md",
    cost: "docs/cost.md",
    data: "docs/data.md",
    endpoints: "docs/endpoints.md",
    eval: "docs/eval.md",
    #[ignore = "needs gcc, clang and Cppcheck"]
    gate: "docs/gate.md",
    graph_models: "docs/graph-models.md",
    graphs: "docs/graphs.md",
    install: "docs/install.md",
    leaks: "docs/leaks.md",
    local_models: "docs/local-models.md",
    #[ignore = "needs git"]
    mining: "docs/mining.md",
    papers: "docs/papers.md",
    probe: "docs/probe.md",
    prompts: "docs/prompts.md",
    pytorch: "docs/pytorch.md",
    reading_answers: "docs/reading-answers.md",
    #[ignore = "needs gcc, clang and Cppcheck"]
    repair: "docs/repair.md",
    reports: "docs/reports.md",
    #[ignore = "needs the audit's sandbox and tools"]
    results: "docs/results.md",
    runs: "docs/runs.md",
    sast: "docs/sast.md",
    #[ignore = "needs gcc, clang and Cppcheck"]
    scan: "docs/scan.md",
    scores: "docs/scores.md",
    starter_set: "docs/starter-set.md",
    study: "docs/study.md",
    #[ignore = "needs bubblewrap, gcc and python"]
    tested_code: "docs/tested-code.md",
    train: "docs/train.md",
    transformations: "docs/transformations.md",
    #[ignore = "needs Python 3"]
    tutorial: "docs/tutorial.md",
}

#[test]
fn exactly_the_pages_with_a_flawlab_command_have_a_test() {
    for page in Page::manual() {
        assert_eq!(
            examples::has_flawlab_command(&page),
            TESTED_PAGES.contains(&page.path.as_str()),
            "{} belongs in `pages!` if and only if it has a flawlab command",
            page.path
        );
    }
}

#[test]
fn every_stand_in_is_used() {
    let manual: String = Page::manual().into_iter().map(|page| page.text).collect();
    for name in stand_ins::names() {
        assert!(manual.contains(name), "no page mentions `{name}`");
    }
}
