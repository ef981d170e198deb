//! The CVE Record Format, version 5.

use flawlab_core::Severity;
use serde_json::Value;

use super::{Advisory, Certainty, Fix, day, items, score_of_vector};
use crate::value;

/// The keys of the scores, in the order in which they are preferred, with their major versions.
const SCORES: [(&str, u8); 4] =
    [("cvssV3_1", 3), ("cvssV3_0", 3), ("cvssV4_0", 4), ("cvssV2_0", 2)];

pub fn is_record(record: &Value) -> bool {
    record.get("cveMetadata").is_some()
}

pub fn read(record: &Value) -> Advisory {
    let (metadata, cna) = (&record["cveMetadata"], &record["containers"]["cna"]);
    // Other publishers add what the numbering authority left out.
    let in_all = |key: &'static str| {
        [cna]
            .into_iter()
            .chain(items(&record["containers"]["adp"]))
            .flat_map(move |it| items(&it[key]))
    };
    let cve = value::cve(&metadata["cveId"]);
    let is_english =
        |text: &&Value| text["lang"].as_str().is_some_and(|lang| lang.starts_with("en"));
    let description =
        items(&cna["descriptions"]).find(is_english).unwrap_or(&cna["descriptions"][0]);
    let problems = in_all("problemTypes").flat_map(|problem| items(&problem["descriptions"]));
    let cwe_of = |problem: &Value| {
        let named = problem["description"].as_str().filter(|text| text.starts_with("CWE-"));
        problem["cweId"].as_str().or(named).map(Value::from)
    };
    let score = |(key, version): (&str, u8)| {
        in_all("metrics").find_map(|metric| match value::cvss(&metric[key]["baseScore"]) {
            Ok(Some(score)) => Some((score, Some(version))),
            _ => score_of_vector(metric[key]["vectorString"].as_str()?),
        })
    };
    let rating = |metric: &Value| {
        let content = &metric["other"]["content"];
        Severity::from_name(content["text"].as_str().or(content["value"].as_str())?)
    };
    let mut advisory = Advisory {
        id: cve.clone().unwrap_or_default(),
        cve,
        cwe: value::cwes(&problems.filter_map(cwe_of).collect()),
        cvss: SCORES.into_iter().find_map(score),
        severity: in_all("metrics").find_map(rating),
        title: value::text(&cna["title"]),
        description: value::text(&description["value"]),
        published: day(&metadata["datePublished"]).into_iter().chain(day(&cna["datePublic"])).min(),
        is_withdrawn: metadata["state"] == "REJECTED",
        ..Advisory::default()
    };

    let mut introduced = Vec::new();
    for product in items(&cna["affected"]) {
        for range in items(&product["versions"]).filter(|range| range["versionType"] == "git") {
            let is_affected = range["status"] != "unaffected";
            let changes =
                items(&range["changes"]).filter(|change| change["status"] == "unaffected");
            let end = if is_affected { &range["lessThan"] } else { &range["version"] };
            let hashes = [end]
                .into_iter()
                .chain(changes.map(|change| &change["at"]))
                .filter_map(value::text);
            let fix = |commit| Fix {
                certainty: Certainty::Stated,
                repo: value::text(&product["repo"]),
                commit,
            };
            advisory.fixes.extend(hashes.filter(|hash| flawlab_repo::is_hash(hash)).map(fix));
            introduced.extend(value::text(&range["version"]).filter(|_| is_affected));
        }
    }
    for reference in in_all("references") {
        let is_patch = items(&reference["tags"]).any(|tag| tag == "patch");
        advisory.add_link(
            &reference["url"],
            if is_patch { Certainty::MarkedLink } else { Certainty::Link },
        );
    }
    advisory.drop_links_to(&introduced);
    advisory
}
