//! Advisories as the rows of a plain table.

use serde_json::Value;

use super::{Advisory, Certainty, Fix, Record, commit_link, items, score_of_vector};
use crate::layout::Field;
use crate::text::excerpt;
use crate::value::date::{self, DateCell, Order};
use crate::value::{self, Cells};

/// A row's cells, or why they cannot be read, with the row's place.
pub type Row = (String, Result<Cells, String>);

fn commit_columns() -> impl Iterator<Item = &'static str> {
    let more = ["commits", "fix", "fix_commit", "fix_commits", "hash", "sha"];
    [Field::Commit, Field::CommitUrl]
        .into_iter()
        .flat_map(Field::usual_columns)
        .copied()
        .chain(more)
}

pub fn is_header(columns: &[String]) -> bool {
    commit_columns().any(|name| columns.iter().any(|column| column == name))
}

/// The first of these columns that the row has filled.
fn cell(cells: &Cells, names: impl IntoIterator<Item = &'static str>) -> &Value {
    let filled = |name: &str| {
        cells.iter().find(|(column, cell)| **column == *name && value::text(cell).is_some())
    };
    names.into_iter().find_map(filled).map_or(&Value::Null, |(_, cell)| cell)
}

fn field<'a>(cells: &'a Cells, field: Field, more: &[&'static str]) -> &'a Value {
    cell(cells, field.usual_columns().iter().chain(more).copied())
}

fn date_of(cells: &Cells) -> DateCell {
    date::parse(cell(cells, ["date", "published", "publish_date", "published_date"]))
}

/// Takes all the rows of one table, since only they together tell how its dates are written.
pub fn read(rows: Vec<Row>) -> Vec<Record> {
    let order = rows.iter().filter_map(|(_, cells)| cells.as_ref().ok()).find_map(|cells| {
        match date_of(cells) {
            DateCell::Certain { order, .. } => order,
            _ => None,
        }
    });
    let has_commits = |cells: &Cells| {
        commit_columns().any(|name| cells.iter().any(|(column, _)| **column == *name))
    };
    let is_table = rows.iter().any(|(_, cells)| cells.as_ref().is_ok_and(has_commits));
    let record = |(place, cells): Row| match cells {
        Ok(cells) if is_table => Record::Advisory(Box::new(advisory(&cells, &place, order))),
        Ok(_) => Record::Unreadable { place, cause: "it has no `commit`".into() },
        Err(cause) => Record::Unreadable { place, cause },
    };
    rows.into_iter().map(record).collect()
}

fn advisory(cells: &Cells, place: &str, order: Option<Order>) -> Advisory {
    let mut notes = Vec::new();
    let mut unread = |name: &str, cell: &Value| {
        notes.extend(
            value::text(cell).map(|text| format!("its {name} {} is not read", excerpt(&text))),
        );
    };
    let (score, rating) = (field(cells, Field::Cvss, &[]), field(cells, Field::Severity, &[]));
    let version = value::cvss_version(field(cells, Field::CvssVersion, &[])).ok().flatten();
    let cvss = value::cvss(score).ok().flatten().map(|score| (score, version));
    let cvss = cvss.or_else(|| score_of_vector(score.as_str()?));
    if cvss.is_none() {
        unread("cvss", score);
    }
    let severity =
        value::severity(rating).inspect_err(|_| unread("severity", rating)).ok().flatten();
    let published = match (date_of(cells), order) {
        (DateCell::Certain { date, .. }, _)
        | (DateCell::Ambiguous { day_first: date, .. }, Some(Order::DayFirst))
        | (DateCell::Ambiguous { month_first: date, .. }, Some(Order::MonthFirst)) => Some(date),
        (DateCell::Missing, _) => None,
        _ => {
            notes.push("its date is not read; write it as YYYY-MM-DD".into());
            None
        }
    };
    let fixes = fixes(
        cell(cells, commit_columns()),
        value::text(field(cells, Field::Repo, &["repository"])),
    );
    // Rows with one name are merged, which `TBD` and a table's own row number must not cause.
    let is_name =
        |name: &String| name.contains(char::is_numeric) && name.contains(char::is_alphabetic);
    let first_word =
        |names: String| names.split([',', ';', ' ']).next().unwrap_or_default().to_owned();
    let cve = value::cve(field(cells, Field::Cve, &[])).map(first_word).filter(is_name);
    let id = cve
        .clone()
        .or_else(|| value::text(cell(cells, ["advisory", "ghsa", "id"])).filter(is_name));
    Advisory {
        id: id
            .or_else(|| Some(fixes.first()?.commit.chars().take(12).collect()))
            .unwrap_or_else(|| place.to_owned()),
        cve: cve.or_else(|| {
            value::cve(cell(cells, ["advisory", "id"])).filter(|name| name.starts_with("CVE-"))
        }),
        fixes,
        cwe: value::cwes(field(cells, Field::Cwe, &[])),
        cvss,
        severity,
        title: value::text(cell(cells, ["title", "summary"])),
        description: value::description(field(cells, Field::Description, &["details"])),
        other_texts: Vec::new(),
        published,
        is_withdrawn: value::text(cell(cells, ["withdrawn"])).is_some()
            && value::label(cell(cells, ["withdrawn"])) != Ok(Some(false)),
        notes,
    }
}

/// A cell holds hashes or links, as a list or with marks between them.
fn fixes(cell: &Value, repo: Option<String>) -> Vec<Fix> {
    let cell = value::unpacked(cell);
    let texts = Vec::from_iter(
        if cell.is_array() { items(&cell).collect() } else { vec![&*cell] }
            .into_iter()
            .filter_map(value::text),
    );
    let mut fixes = Vec::new();
    for word in texts.iter().flat_map(|text| text.split([' ', '\t', '\n', ',', '|'])) {
        // The links of gitweb have semicolons in them.
        let parts = if word.contains('?') { vec![word] } else { word.split(';').collect() };
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            let (linked_repo, commit) = commit_link(part).unzip();
            let commit = commit.unwrap_or_else(|| part.to_owned());
            fixes.push(Fix {
                certainty: Certainty::Stated,
                repo: repo.clone().or(linked_repo),
                commit,
            });
        }
    }
    fixes
}
