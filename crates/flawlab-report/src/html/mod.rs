//! The report as one self-contained page.
//!
//! Text, tables and charts are made here, and show without JavaScript. The samples follow them in
//! compressed chunks that the page unpacks only when it needs one.

mod chart;
mod leaderboard;
mod names;
mod samples;
mod sections;
mod style;
mod verdict;
mod view;
pub mod words;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flawlab_core::counted;
use flawlab_run::Run;
use flawlab_score::model_name::is_null;
use flawlab_score::{Report, grouped};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use sha2::{Digest, Sha256};

pub use self::chart::COLUMN_POINTS;
use self::chart::Medium;
use self::leaderboard::Leaderboard;
use self::names::Names;
pub use self::view::Figure;
use self::view::Part;
pub use self::words::slug;

const STYLE: &str =
    concat!(include_str!("../../assets/page.css"), include_str!("../../assets/samples.css"));
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("../../assets/js/dom.js"),
    include_str!("../../assets/js/sort.js"),
    include_str!("../../assets/js/tabs.js"),
    include_str!("../../assets/js/scroll.js"),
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
    let names = Names::new(report);
    let boards = Leaderboard::all(report, &names, Medium::Page);
    let samples = samples::Samples::new(&boards, runs);
    // Browsers hash the text after turning CRLF into LF, and a checkout may have either.
    let (style, script) = (STYLE.replace("\r\n", "\n"), SCRIPT.replace("\r\n", "\n"));
    let page = context! {
        subject => subject(report, &boards, &names),
        version => env!("CARGO_PKG_VERSION"),
        resamples => words::count(report.resamples),
        verdict => Serde(verdict::of(report, &boards, &names)),
        sections => Serde(sections::results(report, &boards, &names, Medium::Page)),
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

/// The charts of the page, each laid out for a column of a paper.
pub fn figures(report: &Report) -> Vec<Figure> {
    let of = |report: &Report, is_wanted: fn(&str) -> bool| {
        let names = Names::new(report);
        let boards = Leaderboard::all(report, &names, Medium::Paper);
        let sections = sections::results(report, &boards, &names, Medium::Paper).into_iter();
        let parts = sections.filter(|it| is_wanted(&it.id)).flat_map(|section| section.parts);
        Vec::from_iter(parts.flat_map(Part::into_figures))
    };
    if report.summaries.is_empty() {
        return of(report, |_| true);
    }
    // A figure must agree with the table beside it, in which seeds are averaged.
    let mut figures = of(&report.averaged(), |_| true);
    for figure in &mut figures {
        figure.caption += " Scores are means over seeds, and counts are their sums.";
    }
    figures.extend(of(report, |section| ["probe", "protocol"].contains(&section)));
    figures
}

fn render(page: minijinja::Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    environment.get_template("page.html")?.render(page)
}

/// Names what the page is about, such as `4 models on pairvul`.
fn subject(report: &Report, boards: &[Leaderboard], names: &Names) -> String {
    let sections = report.sections();
    let (baselines, models): (Vec<_>, Vec<_>) =
        sections.iter().flatten().partition(|entry| is_null(&entry.first().model));
    let (noun, entries) =
        if models.is_empty() { ("baseline", baselines) } else { ("model", models) };
    let data_sets = grouped(boards, |board| board.data_hash);
    let who = match &grouped(entries, |entry| entry.name)[..] {
        [] => return "No results".into(),
        [only] => names.titles.of_name(only[0].name),
        several => counted(words::count(several.len()), noun),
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
