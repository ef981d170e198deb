//! What a reader does with the page, on a desk and on a phone.

use std::path::PathBuf;

use flawlab_core::{Answer, Task};
use flawlab_run::Case;
use serde_json::json;

use super::browser::Browser;
use super::study::{Study, flagged};

const PHONE: u32 = 390;

/// The pages that the checks share.
struct Pages {
    two_detectors: PathBuf,
    several_data_sets: PathBuf,
    crowd: PathBuf,
}

fn pages(browser: &str) -> Pages {
    let page = |name: &str, runs: &[_]| super::page(&format!("{browser}-{name}"), runs).1;
    let is_flawed = |case: &Case| case.sample.label == Some(true);
    let one_line = |case: &Case| Answer {
        lines: Some(vec![5]),
        ranking: Some(
            [5].into_iter().chain(case.line_map.iter().copied().filter(|&it| it != 5)).collect(),
        ),
        ..Answer::default()
    };
    // `sharp` is right on the first forty pairs, and `blunt` on the first ten.
    let mut study = Study::new("alpha", 60, &[Task::Detect, Task::Locate])
        .detector("sharp", |case| flagged(is_flawed(case) && case.group < 40))
        .detector("blunt", |case| flagged(case.group >= 10 || is_flawed(case)))
        .detector("null:none", |_| flagged(false))
        .answering("sharp", Task::Locate, one_line)
        .answering("null:longest-lines", Task::Locate, one_line);
    study.run.manifest.series.iter_mut().for_each(|it| it.named |= it.key.model == "null:none");
    for case in &mut study.run.cases {
        let cwe = ["CWE-200", "CWE-20", "CWE-787", "CWE-78"][case.group as usize % 4];
        let cve = if case.group == 7 {
            "CVE-2020-1000".into()
        } else {
            format!("CVE-2020-1000{}", case.group)
        };
        (case.sample.cwe, case.sample.cve) = (vec![cwe.into()], Some(cve));
    }

    let tasks = [Task::Detect, Task::Assess, Task::Locate];
    let mut starter = Study::new("starter", 20, &tasks[..2]).model("everywhere", 0.5);
    starter.run.manifest.data = "starter set (model-labelled)".into();
    let both = Study::new("alpha", 20, &tasks).model("everywhere", 0.5).model("only here", 0.2);
    let add = |study: Study, n| study.model(&format!("hf:Lab/A-Model-With-A-Long-Name-{n}B"), 0.3);
    Pages {
        two_detectors: page("two", &[study.run]),
        several_data_sets: page("several", &[both.run, starter.run]),
        crowd: page("crowd", &[(1..=30).fold(Study::new("alpha", 20, &[Task::Detect]), add).run]),
    }
}

fn check_all(browser: &Browser, name: &str) {
    let pages = pages(name);
    for width in [1280, PHONE] {
        browser.resize(width);
        browser.open(&pages.several_data_sets);
        a_radar_keeps_its_shapes_and_labels(browser);
        browser.open(&pages.crowd);
        browser.await_text("#count", "samples");
        names_stay_and_what_is_cut_says_so(browser, width);

        browser.open(&pages.two_detectors);
        browser.await_text("#count", "of 120 samples");
        the_headline_names_the_model(browser);
        baselines_have_curves_of_their_own(browser);
        a_whole_id_matches_only_itself(browser);
        pairs_show_both_halves_and_who_was_right(browser);
        named_lines_differ_from_ranked_ones(browser);
        browser.open(&pages.several_data_sets);
        browser.back();
        the_menu_and_the_list_agree(browser);
    }
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn in_chromium() {
    check_all(&Browser::chromium(), "chromium");
}

#[test]
#[ignore = "needs Firefox and geckodriver"]
fn in_firefox() {
    check_all(&Browser::firefox(), "firefox");
}

fn the_headline_names_the_model(browser: &Browser) {
    assert_eq!(browser.texts("h1"), ["2 models on alpha"]);
    assert!(browser.texts(".summary")[0].contains("sharp and blunt clearly beat a detector"));
}

fn search(browser: &Browser, text: &str, count: &str) {
    browser.eval("all('#search')[0].value = ''");
    browser.press("#search", text);
    browser.await_text("#count", count);
}

fn a_whole_id_matches_only_itself(browser: &Browser) {
    for (text, count, first) in [
        ("CWE-20", "30 samples", "p1"),
        ("CVE-2020-1000", "2 samples", "p7"),
        ("cwe-78", "30 samples", "p3"),
        ("p5", "1 sample", "p5"),
    ] {
        search(browser, text, count);
        browser.await_text("#detail h3", first);
    }
    search(browser, " ", "of 120 samples");
}

fn pairs_show_both_halves_and_who_was_right(browser: &Browser) {
    browser.click("#pick-filter [value=beatsOnPairs]");
    browser.await_text("#count", "30 pairs");
    browser.await_text("#detail h3", "p10");
    assert_eq!(browser.texts("#sample-list li:first-child .chip"), ["V", "S", "V", "V"]);
    let readings = browser.texts("#detail .halves .reading b");
    assert_eq!(readings, ["sharp", "blunt", "sharp", "blunt"]);
    let answers = browser.texts("#detail .halves pre");
    assert_eq!(
        Vec::from_iter(answers.iter().map(|it| it.starts_with("Yes"))),
        [true, true, false, true]
    );
    assert_eq!(browser.texts("#detail [role=tab]")[..2], ["Code", "The fix"]);
    assert_eq!(browser.eval(OVERFLOW), 0);

    browser.click("#pick-model [value='1']");
    browser.await_text("#detail", "No sample matches.");
    browser.click("#pick-filter [value=beats]");
    browser.await_text("#count", "20 samples");
}

fn named_lines_differ_from_ranked_ones(browser: &Browser) {
    browser.click("#pick-board [value='0-1']");
    browser.await_text("#count", "of 60 samples");
    browser.await_text("#detail .key.named", "named by the model");
    assert_eq!(browser.texts(".code .named").len(), 1);
    assert_eq!(
        browser.eval("all('.code div').filter(it => it.dataset.margin.includes('#')).length"),
        20
    );
    assert!(browser.texts("#detail .key").contains(&"# its place in the model's ranking".into()));
}

fn the_menu_and_the_list_agree(browser: &Browser) {
    browser.await_text("#count", "of 60 samples");
    assert_eq!(browser.texts("#pick-board :checked"), ["Location"]);
}

fn baselines_have_curves_of_their_own(browser: &Browser) {
    let looks = browser.eval(
        "all('[data-file^=top-k] g').filter(it => it.textContent.startsWith('null:') && all('polyline', it).length)
            .map(it => [all('polyline', it)[0].getAttribute('stroke-dasharray'), it.lastChild.tagName])",
    );
    let [one, other] = &looks.as_array().unwrap()[..] else { panic!("{looks}") };
    assert!(one[0] != other[0] && one[1] != other[1], "{looks}");
}

fn a_radar_keeps_its_shapes_and_labels(browser: &Browser) {
    let corners = browser.eval(
        "all('[data-file^=across-tasks] g').filter(it => it.textContent === 'only here')
            .flatMap(it => all('polyline', it)).map(line => line.getAttribute('points').split(' '))",
    );
    let corners = corners[0].as_array().unwrap();
    assert!(corners.len() == 4 && corners.first() == corners.last(), "{corners:?}");
    let labels = browser.texts("[data-file^=across-tasks] text");
    assert!(labels.contains(&"starter set".into()) && !labels.concat().contains('…'), "{labels:?}");
}

const OVERFLOW: &str =
    "document.documentElement.scrollWidth - document.documentElement.clientWidth";

fn names_stay_and_what_is_cut_says_so(browser: &Browser, width: u32) {
    assert!(browser.eval("innerWidth").as_u64().unwrap() <= width.into());
    assert_eq!(browser.eval(OVERFLOW), 0);
    let signs = browser.eval(
        "all('.scroll, .chart').filter(box => box.checkVisibility())
            .map(box => [box.scrollWidth > box.clientWidth + 1, !box.previousElementSibling.hidden])",
    );
    let signs = signs.as_array().unwrap();
    assert!(signs.iter().all(|both| both[0] == both[1]), "{signs:?}");
    assert!(width != PHONE || signs.contains(&json!([true, true])));

    let unseen = browser.eval(
        "(box => {
            box.scrollLeft = box.scrollWidth;
            const edge = box.getBoundingClientRect();
            const isUnseen = name => name.left < edge.left - 1 || name.right > edge.left + 0.6 * edge.width;
            return all('th[scope=row]', box).map(name => name.getBoundingClientRect()).filter(isUnseen).length;
        })(all('.ranked')[0].parentElement)",
    );
    assert_eq!(unseen, 0);
}
