//! A sample of cases for a reviewer who must not know their outcomes.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flawlab_core::{seed, spreadsheet_text};

use crate::case::AuditCase;
use crate::folder::AuditFolder;
use crate::outcome::CaseOutcome;
use crate::settings::AuditSettings;

/// The id under which a reviewer sees a case. It names no CVE and no row, and `audit agree` knows it.
pub fn blind_id(audit: &AuditFolder, id: &str) -> String {
    blind(audit.settings(), id)
}

fn blind(settings: &AuditSettings, id: &str) -> String {
    format!("review-{}", &seed::hash([&*settings.data_hash, id])[..10])
}

/// Draws equally many cases of each measured outcome, as far as each has them, and shuffles them.
/// The undecided ones keep a reviewer from knowing that every case has a clear answer.
pub fn draw(cases: Vec<AuditCase>, size: usize, seed: u64) -> Vec<AuditCase> {
    let mut strata: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for case in cases {
        strata.entry(case.status().outcome).or_default().push(case);
    }
    strata.remove(&CaseOutcome::NotMeasured);
    let mut ranked = Vec::new();
    for mut stratum in strata.into_values().rev() {
        stratum.sort_by_key(|case| seed::number(seed, &["review", case.id()]));
        ranked.extend(stratum.into_iter().enumerate());
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut drawn: Vec<_> = ranked.into_iter().take(size).map(|(_, case)| case).collect();
    drawn.sort_by_key(|case| seed::number(seed, &["order", case.id()]));
    drawn
}

/// Writes the cases as CSV or JSON Lines, with an empty `label` to fill in.
pub fn write_sheet(cases: &[AuditCase], as_csv: bool, out: &mut dyn Write) -> io::Result<()> {
    const COLUMNS: [&str; 5] = ["id", "label", "function", "code", "fix"];
    let rows = cases.iter().filter_map(|case| {
        let source = case.source().ok()?;
        Some([
            blind(&case.settings, case.id()),
            String::new(),
            source.function.clone(),
            source.old.clone(),
            source.diff.clone(),
        ])
    });
    if !as_csv {
        for row in rows {
            writeln!(out, "{}", serde_json::Value::from_iter(COLUMNS.into_iter().zip(row)))?;
        }
        return Ok(());
    }
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    for row in rows {
        writer.write_record(row.map(|cell| spreadsheet_text(&cell)))?;
    }
    writer.flush()
}
