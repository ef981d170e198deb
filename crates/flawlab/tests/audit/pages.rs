//! An audit's pages in a browser, on a desk and on a phone.

use flawlab_audit::{AuditFolder, write_pages};
use serde_json::json;

use crate::browser::Browser;
use crate::lab::{Lab, fixture};

fn check(browser: &Browser) {
    let (lab, stored) = (Lab::new(), fixture("tests/fixtures/audit-format-2"));
    let copy = format!(
        "cp -R '{stored}' audit && chmod -R u+w audit && rm audit/index.html audit/cases/*/index.html"
    );
    assert!(lab.shell(&copy).status().unwrap().success());
    write_pages(&AuditFolder::open(&lab.path("audit")).unwrap()).unwrap();
    let overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
    for width in [1280, 390] {
        browser.resize(width);
        browser.open(&lab.path("audit/index.html"));
        let cases = browser.eval(
            "all('.cases tr:has(a)').map(row => row.getBoundingClientRect())
                .map(box => box.height < innerHeight / 2 && box.right <= innerWidth)",
        );
        assert_eq!(
            (cases, browser.eval(overflow)),
            (json!([true, true, true]), json!(0)),
            "at {width}"
        );

        browser.click(".cases tr:has(.confirmed) a");
        browser.await_text("h2", "The oracle's report");
        assert!(browser.texts("h2 + pre")[0].contains("AddressSanitizer"));
        assert_eq!(browser.eval(overflow), 0, "at {width}");
    }
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn in_chromium_each_case_is_readable_and_shows_its_report() {
    check(&Browser::chromium());
}

#[test]
#[ignore = "needs Firefox and geckodriver"]
fn in_firefox_each_case_is_readable_and_shows_its_report() {
    check(&Browser::firefox());
}
