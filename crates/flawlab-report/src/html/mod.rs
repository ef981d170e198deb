//! The report as one self-contained page.
//!
//! Text, tables and charts are made here, and show without JavaScript. The samples follow them in
//! compressed chunks that the page unpacks only when it needs one.

mod board;
mod chart;
mod names;
mod samples;
mod sections;
mod verdict;
mod view;
mod words;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flawlab_core::run::Run;
use flawlab_score::{Report, grouped};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use sha2::{Digest, Sha256};

use self::board::Board;
use self::names::Names;

const STYLE: &str =
    concat!(include_str!("../../assets/page.css"), include_str!("../../assets/samples.css"));
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("../../assets/js/dom.js"),
    include_str!("../../assets/js/sort.js"),
    include_str!("../../assets/js/tabs.js"),
    include_str!("../../assets/js/save.js"),
    include_str!("../../assets/js/store.js"),
    include_str!("../../assets/js/filter.js"),
    include_str!("../../assets/js/code.js"),
    include_str!("../../assets/js/detail.js"),
    include_str!("../../assets/js/list.js"),
    include_str!("../../assets/js/main.js"),
);
const TEMPLATES: [(&str, &str); 3] = [
    ("page.html", include_str!("../../assets/page.html")),
    ("parts.html", include_str!("../../assets/parts.html")),
    ("samples.html", include_str!("../../assets/samples.html")),
];

/// Takes the runs that `report` was scored from.
pub fn write(report: &Report, runs: &[Run], out: &mut dyn Write) -> io::Result<()> {
    let names = Names::new(&report.results);
    let boards = Board::all(report, &names);
    let samples = samples::Samples::new(&boards, runs);
    // Browsers hash the text after turning CRLF into LF, and a checkout may have either.
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace("\r\n", "\n"));
    let page = context! {
        subject => subject(&boards),
        version => env!("CARGO_PKG_VERSION"),
        resamples => words::count(report.resamples),
        verdict => Serde(verdict::of(report, &boards, &names)),
        sections => Serde(sections::results(report, &boards, &names)),
        browser => Serde(samples.summary()),
        appendix => Serde(sections::appendix(&boards, runs)),
        style_hash => hash(&style),
        script_hash => hash(&script),
        style,
        script,
    };
    out.write_all(render(page).map_err(io::Error::other)?.as_bytes())?;
    samples.write(out)?;
    out.write_all(b"</body>\n</html>\n")
}

fn render(page: minijinja::Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    environment.get_template("page.html")?.render(page)
}

/// Such as `4 models on pairvul`.
fn subject(boards: &[Board]) -> String {
    let models = grouped(boards.iter().flat_map(|board| &board.models), |m| &m.result.model);
    let data_sets = grouped(boards, |board| board.data_hash);
    let who = match &models[..] {
        [] => return "No results".into(),
        [only] if only[0].result.variant.is_none() => only[0].name.short.clone(),
        _ => words::counted(models.len(), "model"),
    };
    match &data_sets[..] {
        [only] => format!("{who} on {}", only[0].data),
        _ => format!("{who} on {} data sets", data_sets.len()),
    }
}

/// The Content-Security-Policy admits the page's own style and script by these, and nothing else.
fn hash(text: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(text))
}
