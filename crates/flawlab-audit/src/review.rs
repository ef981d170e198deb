//! A sample of cases for a reviewer who must not know their outcomes.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flawlab_core::{seed, spreadsheet_text};

use crate::case::Case;
use crate::folder::Folder;
use crate::verdict::Outcome;

/// It names no CVE and no row, and `audit agree` knows it.
pub fn blind_id(audit: &Folder, id: &str) -> String {
    format!("review-{}", &seed::hash([&*audit.settings().data_hash, id])[..10])
}

/// Equally many of each outcome that was measured, as far as each has them, in a shuffled order.
/// The undecided ones keep a reviewer from knowing that every case has a clear answer.
pub fn draw(cases: Vec<Case<'_>>, size: usize, seed: u64) -> Vec<Case<'_>> {
    let mut strata: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for case in cases {
        strata.entry(case.standing().outcome).or_default().push(case);
    }
    strata.remove(&Outcome::NotMeasured);
    let mut turns = Vec::new();
    for mut stratum in strata.into_values().rev() {
        stratum.sort_by_key(|case| seed::number(seed, &["review", case.id()]));
        turns.extend(stratum.into_iter().enumerate());
    }
    turns.sort_by_key(|(turn, _)| *turn);
    let mut drawn: Vec<_> = turns.into_iter().take(size).map(|(_, case)| case).collect();
    drawn.sort_by_key(|case| seed::number(seed, &["order", case.id()]));
    drawn
}

/// As CSV or JSON Lines, with an empty `label` to fill in.
pub fn write_sheet(cases: &[Case<'_>], as_csv: bool, out: &mut dyn Write) -> io::Result<()> {
    const COLUMNS: [&str; 5] = ["id", "label", "function", "code", "fix"];
    let rows = cases.iter().filter_map(|case| {
        let binding = case.binding().ok()?;
        Some([
            blind_id(case.audit, case.id()),
            String::new(),
            binding.function.clone(),
            binding.old.clone(),
            binding.diff.clone(),
        ])
    });
    if !as_csv {
        return rows.into_iter().try_for_each(|row| {
            writeln!(out, "{}", serde_json::Value::from_iter(COLUMNS.into_iter().zip(row)))
        });
    }
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    rows.into_iter()
        .try_for_each(|row| writer.write_record(row.map(|cell| spreadsheet_text(&cell))))?;
    writer.flush()
}
