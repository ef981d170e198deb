//! The Open Source Vulnerability format.

use flawlab_core::Severity;
use serde_json::Value;

use super::{Advisory, Certainty, Fix, commit_link, day, items, score_of_vector};
use crate::value;

pub fn is_record(record: &Value) -> bool {
    let has = |key: &str| record.get(key).is_some();
    has("id")
        && !has("commit")
        && ["affected", "references", "schema_version", "modified"].into_iter().any(has)
}

pub fn read(record: &Value) -> Advisory {
    let id = value::text(&record["id"]).unwrap_or_default();
    let names = [&record["id"]].into_iter().chain(items(&record["aliases"]));
    // The schema leaves the CWE and the rating to each database.
    let affected = || items(&record["affected"]);
    let specific = affected()
        .flat_map(|package| [&package["database_specific"], &package["ecosystem_specific"]]);
    let specific = Vec::from_iter([&record["database_specific"]].into_iter().chain(specific));
    let cwes =
        specific.iter().flat_map(|it| [&it["cwe_ids"], &it["cwes"], &it["cwe"], &it["CWE"]["id"]]);
    let vectors = [record].into_iter().chain(affected()).flat_map(|it| items(&it["severity"]));
    let scores = Vec::from_iter(vectors.filter_map(|it| score_of_vector(it["score"].as_str()?)));
    let mut advisory = Advisory {
        id,
        cve: names.filter_map(value::cve).find(|name| name.starts_with("CVE-")),
        cwe: cwes.map(value::cwes).find(|found| !found.is_empty()).unwrap_or_default(),
        cvss: scores.iter().find(|(_, version)| *version == Some(3)).or(scores.first()).copied(),
        severity: specific.iter().find_map(|it| Severity::from_name(it["severity"].as_str()?)),
        title: value::text(&record["summary"]),
        description: value::text(&record["details"]),
        published: day(&record["published"])
            .into_iter()
            .chain(day(&record["database_specific"]["nvd_published_at"]))
            .min(),
        is_withdrawn: value::text(&record["withdrawn"]).is_some(),
        ..Advisory::default()
    };

    let mut introduced = Vec::new();
    for range in
        affected().flat_map(|package| items(&package["ranges"])).filter(|it| it["type"] == "GIT")
    {
        // A range that ends where it starts has no flawed commit.
        if range["events"][0]["introduced"].is_string()
            && range["events"][0]["introduced"] == range["events"][1]["fixed"]
        {
            continue;
        }
        for event in items(&range["events"]) {
            // A link to the last flawed commit leads to no fix either.
            introduced.extend(
                ["introduced", "last_affected"].iter().filter_map(|key| value::text(&event[key])),
            );
            let fix = |commit| Fix {
                certainty: Certainty::Stated,
                repo: value::text(&range["repo"]),
                commit,
            };
            // Some hashes were cut out of a link, and still have its end.
            let hash =
                event["fixed"].as_str().and_then(|text| text.trim().split(['.', '#', '?']).next());
            advisory.fixes.extend(hash.map(str::to_owned).map(fix));
        }
    }
    // OSS-Fuzz finds fixes by bisection. Where that fails, it states only the end of a range of commits.
    let ranges = affected().flat_map(|package| items(&package["ranges"]));
    let places = specific.iter().copied().chain(ranges.map(|range| &range["database_specific"]));
    for range in places.filter_map(|it| it["fixed_range"].as_str()) {
        advisory.fixes.retain(|fix| !range.ends_with(&fix.commit));
    }
    for reference in items(&record["references"]) {
        let url = &reference["url"];
        match reference["type"].as_str() {
            Some("FIX") => advisory.add_link(url, Certainty::MarkedLink),
            Some("INTRODUCED") => {
                introduced.extend(url.as_str().and_then(commit_link).map(|(_, commit)| commit))
            }
            Some("EVIDENCE" | "DETECTION") => {}
            _ => advisory.add_link(url, Certainty::Link),
        }
    }
    advisory.drop_links_to(&introduced);
    advisory
}
