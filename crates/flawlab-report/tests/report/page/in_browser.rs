//! The page in Chromium.

use std::io::ErrorKind;
use std::net::TcpListener;

use flawlab_core::{Answer, Outcome, Task};
use flawlab_run::{Case, Run};
use serde_json::json;

use super::browser::Browser;
use super::study::{self, HOSTILE, Study, flagged};

const ENTER: &str = "\u{e007}";
const RIGHT: &str = "\u{e014}";
const DOWN: &str = "\u{e015}";

/// Opens the page, lets `visit` use it, and checks that it stayed silent and asked for nothing.
fn visit(chromium: &Browser, name: &str, runs: &[Run], visit: impl FnOnce()) {
    chromium.requests();
    chromium.open(&super::page(name, runs).1);
    chromium.await_text("#count", "samples");
    visit();
    assert_eq!(chromium.console(), [""; 0]);
    let requests = chromium.requests();
    assert!(
        matches!(&requests[..], [only] if only.ends_with(&format!("{name}.html"))),
        "{requests:?}"
    );
}

/// On 100 pairs, `eager` flags all but ten fixes, and `careful` flags only thirty flaws and
/// refuses one fix.
fn eager_and_careful() -> [Run; 1] {
    let is_flawed = |case: &Case| case.sample.label == Some(true);
    let careful = |case: &Case| match &*case.sample.id {
        "p99:fixed" => Answer::failed(Outcome::Refused, "against policy"),
        _ => flagged(is_flawed(case) && case.group < 30),
    };
    let study = Study::new("alpha", 100, &[Task::Detect])
        .detector("file:answers/eager.jsonl", |case| flagged(is_flawed(case) || case.group >= 10))
        .detector("file:answers/careful.jsonl", careful);
    [study.run]
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_reader_sorts_filters_opens_a_sample_and_saves_a_chart() {
    let chromium = Browser::chromium();
    let runs = eager_and_careful();
    visit(&chromium, "two-detectors", &runs, || {
        sorts(&chromium);
        filters(&chromium);
        opens_a_sample(&chromium, &runs[0]);
        chromium.click("[data-file^=detector-map] button");
    });
    chromium.open(&chromium.await_download("detector-map-alpha.svg"));
    assert_eq!(chromium.eval("document.documentElement.tagName"), "svg");
    let labels = chromium.texts("text");
    assert!(["eager", "careful", "null:all"].iter().all(|name| labels.contains(&name.to_string())));
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_located_sample_shows_true_and_named_lines() {
    let chromium = Browser::chromium();
    let run = Study::new("alpha", 40, &Task::STANDARD).model("knowing", 1.0).run;
    let flaw = run.cases[0].sample.lines[0];
    visit(&chromium, "located", &[run], || {
        chromium.click("#pick-board [value='0-2']");
        chromium.await_text("#count", "40 samples");
        chromium.await_text("#detail .key.named", "named by the model");
        assert_eq!(chromium.texts(".code .named").len(), 3);
        let margins = chromium.eval("all('.code .flawed.named').map(line => line.dataset.margin)");
        assert_eq!(margins, json!([format!("{flaw:2} ●  #1")]));
    });
}

fn sorts(chromium: &Browser) {
    let ranking = || chromium.texts(".ranked tbody tr:first-child > :nth-child(-n + 2)").join(" ");
    assert_eq!(ranking(), "1 careful 2 eager 3 null:all");
    chromium.click(".ranked th:nth-child(5) button");
    assert_eq!(chromium.texts(".ranked [aria-sort=descending]"), ["F1"]);
    assert_eq!(ranking(), "1 eager 2 null:all 3 careful");
    // Each control has moved with its model: flagging 95% at random gives F1 0.95 / 1.45, and
    // 15% gives 0.15 / 0.65.
    assert_eq!(chromium.texts(".ranked .control > :nth-child(5)"), ["0.655", "0.231"]);
    chromium.press(".ranked th:nth-child(5) button", ENTER);
    assert_eq!(ranking(), "3 careful 2 null:all 1 eager");
}

fn filters(chromium: &Browser) {
    let show = |filter: &str, count: &str| {
        chromium.click(&format!("#pick-filter [value={filter}]"));
        chromium.await_text("#count", count);
    };
    chromium.await_text("#count", "1–50 of 200 samples");
    chromium.click("#next");
    chromium.await_text("#detail h3", "p25");
    // Seventy flaws that only one flags, and ninety fixes less the one that the other refused.
    show("disagree", "of 159 samples");
    show("unanswered", "1 sample");
    chromium.await_text("#detail h3", "p99:fixed");
    chromium.click("#pick-model [value='1']");
    chromium.await_text("#detail .reading", "careful gave no answer (refused: against policy).");
    show("correct", "30 pairs");
    show("reversed", "0 pairs");
    show("wrong", "of 70 samples");
    show("all", "of 200 samples");
    chromium.press("#search", "length is UNCHECKED");
    chromium.await_text("#detail", "No sample matches.");
    chromium.click("#search-answers");
    chromium.await_text("#count", "30 samples");
    chromium.eval("all('#search')[0].value = ''");
    chromium.press("#search", "_77_copy(");
    chromium.await_text("#count", "2 samples");
}

fn opens_a_sample(chromium: &Browser, run: &Run) {
    let (flawed, fixed) = (&run.cases[2 * 77], &run.cases[2 * 77 + 1]);
    chromium.await_text("#detail h3", "p77");
    assert_eq!(chromium.texts("[aria-label=Code].code div").join("\n"), flawed.sample.code);
    assert_eq!(chromium.texts(".code .flawed"), ["\tmemcpy(to, from, n);"]);
    assert_eq!(chromium.texts(".answer pre"), ["No, it looks fine."]);
    chromium.press("#sample-list [aria-current=true]", DOWN);
    chromium.await_text("#detail h3", "p77:fixed");
    chromium.press("#detail [role=tab]", RIGHT);
    let shown = "#detail [role=tabpanel]:not([hidden])";
    assert_eq!(
        chromium.texts(&format!("{shown} :is(.removed, .added)")),
        ["\tmemcpy(to, from, n);", "\tif (n < SIZE) memcpy(to, from, n);"]
    );
    chromium.click("#detail [role=tab]:last-child");
    assert_eq!(chromium.texts(&format!("{shown} pre")), [study::prompt(fixed)]);
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn hostile_text_stays_text_and_the_network_is_closed() {
    let chromium = Browser::chromium();
    visit(&chromium, "hostile", &study::hostile(), || {
        chromium.await_text("#detail h3", HOSTILE);
        for place in [".warnings li", ".answer pre", ".description", ".code div:last-child"] {
            assert!(chromium.texts(place).iter().any(|text| text.ends_with(HOSTILE)), "{place}");
        }
        assert_eq!(chromium.eval("all('.verdicts b')[0].title"), HOSTILE);
        assert_eq!(chromium.eval("all('img, [onerror]').length"), 0);
        assert_eq!(chromium.eval("all('script:not([type])').length"), 1);
        chromium.click("[data-file^=detector-map] button");
    });

    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    chromium.eval(&format!("fetch('http://{}/').catch(() => 0)", server.local_addr().unwrap()));
    assert!(chromium.console().iter().any(|line| line.contains("Content Security Policy")));
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let file = chromium.eval("all('[data-file^=detector-map]')[0].dataset.file");
    chromium.open(&chromium.await_download(file.as_str().unwrap()));
    assert_eq!(chromium.eval("all('parsererror, img, script, b').length"), 0);
    assert!(chromium.texts("title").contains(&HOSTILE.replace('\u{1}', " ")));
}

/// Upright labels of one chart that overlap each other or its edge.
const CLASHES: &str = "all('.chart svg').flatMap(chart => {
    const edge = chart.getBoundingClientRect();
    const labels = all('text:not([transform])', chart).map(t => [t.textContent, t.getBoundingClientRect()]);
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    const isOut = a => a.left < edge.left - 1 || a.right > edge.right + 1
        || a.top < edge.top - 1 || a.bottom > edge.bottom + 1;
    const clashes = ([, a], at) => isOut(a) || labels.slice(at + 1).some(([, b]) => overlap(a, b));
    return labels.filter(clashes).map(([text]) => `${chart.parentElement.ariaLabel}: ${text}`);
})";

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn labels_keep_apart_and_a_narrow_window_does_not_scroll_sideways() {
    let chromium = Browser::chromium();
    let add = |study: Study, n: u32| {
        let name = format!("hf:Lab/Wide-Model-With-A-Long-Name-{}B-Instruct", n + 1);
        study.model(&name, f64::from(n % 4) / 20.0)
    };
    let crowd = |models| {
        vec![(0..models).fold(Study::new("alpha", 40, &[Task::Detect, Task::Locate]), add).run]
    };
    for (name, runs) in [("study", study::everything()), ("ten", crowd(10)), ("thirty", crowd(30))]
    {
        chromium.resize(1280);
        visit(&chromium, name, &runs, || {
            chromium.eval("all('[role=tabpanel]').forEach(panel => panel.hidden = false)");
            assert_eq!(chromium.eval(CLASHES), json!([]), "in {name}");
            chromium.resize(390);
            let overflow =
                "document.documentElement.scrollWidth - document.documentElement.clientWidth";
            assert_eq!(chromium.eval(overflow), 0, "in {name}");
        });
    }
}
