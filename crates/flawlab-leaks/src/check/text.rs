//! `data check` as text.

use std::fmt::{self, Formatter};

use flawlab_core::printable;

use super::report::{Auc, Check, DataSetCheck, Share};
use crate::Shortcut;
use crate::wording::counted;

const SHOWN_SETS: usize = 2;
const SHOWN_IDS: usize = 3;

impl fmt::Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", counted(self.samples, "sample"), counted(self.groups, "group"))?;
        if self.datasets.len() > 1 {
            write!(f, ", from {}", counted(self.datasets.len(), "data set"))?;
        }
        writeln!(f, ".")?;
        self.write_duplicates(f)?;
        self.write_contradictions(f)?;
        self.write_leaks(f)?;
        self.write_pairs(f)?;
        self.write_malformed(f)?;
        self.datasets.iter().try_for_each(|set| set.write_shortcuts(f))?;
        write!(
            f,
            "\nA shortcut's AUC is cross-validated by group, with its 95% interval; chance is 0.50."
        )?;
        write!(f, "\n--json lists every id.")
    }
}

/// A count, the noun it counts, what is said of one and of several, and the ids behind it.
struct Finding<'a>(usize, &'a str, [&'a str; 2], &'a [Vec<String>]);

fn section(
    f: &mut Formatter<'_>,
    title: &str,
    findings: &[Finding<'_>],
    clean: &str,
) -> fmt::Result {
    writeln!(f, "\n{title}")?;
    if findings.iter().all(|finding| finding.0 == 0) {
        return writeln!(f, "  {clean}");
    }
    for Finding(count, noun, said, sets) in findings.iter().filter(|finding| finding.0 > 0) {
        writeln!(f, "  {} {}:", counted(*count, noun), said[usize::from(*count != 1)])?;
        // Rows that share both a function and its fix are listed for each; once is enough here.
        let sets: Vec<_> = sets.chunk_by(|a, b| a == b).map(|same| &same[0]).collect();
        for ids in sets.iter().take(SHOWN_SETS) {
            let shown: Vec<_> = ids.iter().take(SHOWN_IDS).map(|id| printable(id)).collect();
            match ids.len() - shown.len() {
                0 => writeln!(f, "    {}", shown.join(", "))?,
                more => writeln!(f, "    {} and {more} more", shown.join(", "))?,
            }
        }
        if sets.len() > SHOWN_SETS {
            writeln!(f, "    ...")?;
        }
    }
    Ok(())
}

impl Check {
    fn write_duplicates(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.duplicates, &self.duplicates.ids);
        let exact = ["is an exact copy of an earlier one", "are exact copies of an earlier one"];
        let reformatted = match found.reformatted {
            0 => String::new(),
            count => format!(" ({count} only in whitespace or comments)"),
        };
        let near = ["is a near copy", "are near copies"]
            .map(|said| format!("{said} of an earlier one{reformatted}"));
        let shared = ["is in more than one data set", "are in more than one data set"];
        let findings = [
            Finding(found.exact, "sample", exact, &ids.exact),
            Finding(found.near, "sample", [&near[0], &near[1]], &ids.near),
            Finding(found.across_datasets, "body", shared, &ids.across_datasets),
        ];
        section(f, "Duplicates", &findings, "No sample repeats another.")
    }

    fn write_contradictions(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.contradictions, &self.contradictions.ids);
        let both = ["is", "are"].map(|verb| {
            format!(
                "of the {} labelled vulnerable {verb} also labelled safe",
                found.vulnerable_bodies
            )
        });
        let across = ["is disputed between data sets", "are disputed between data sets"];
        let findings = [
            Finding(found.bodies, "body", [&both[0], &both[1]], &ids.bodies),
            Finding(found.across_datasets, "body", across, &ids.across_datasets),
        ];
        section(f, "Contradictions", &findings, "No body is labelled both ways.")
    }

    fn write_leaks(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.leaks, &self.leaks.ids);
        let cross = ["is in more than one split", "are in more than one split"];
        let near = [
            "is a near copy of an earlier one in another split",
            "are near copies of an earlier one in another split",
        ];
        let findings = [
            Finding(found.groups, "group", cross, &ids.groups),
            Finding(found.pairs, "pair", cross, &ids.pairs),
            Finding(found.commits, "commit", cross, &ids.commits),
            Finding(found.cves, "CVE", cross, &ids.cves),
            Finding(found.bodies, "body", cross, &ids.bodies),
            Finding(found.descriptions, "description", cross, &ids.descriptions),
            Finding(found.near, "sample", near, &ids.near),
        ];
        let clean = match found.splits {
            0 | 1 => "The data has fewer than two splits, so there is nothing to compare.",
            _ => "No group, description or near copy crosses a split.",
        };
        section(f, "Leaks between splits", &findings, clean)
    }

    fn write_pairs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.pairs, &self.pairs.ids);
        if found.whole + found.broken == 0 {
            return Ok(());
        }
        let broken = ["is", "are"]
            .map(|verb| format!("{verb} broken (not one vulnerable and one safe row)"));
        let equal = ["has the same body in both halves", "have the same body in both halves"];
        let findings = [
            Finding(found.broken, "pair", [&broken[0], &broken[1]], &ids.broken),
            Finding(found.equal_bodies, "pair", equal, &ids.equal_bodies),
        ];
        section(f, "Pairs", &findings, "Every pair has two halves that differ.")?;
        if let Share { value: Some(value), low: Some(low), high: Some(high) } =
            found.shorter_is_vulnerable
        {
            let [value, low, high] = [value, low, high].map(|share| 100.0 * share);
            let pairs = counted(found.whole, "pair");
            writeln!(
                f,
                "  Calling the shorter half vulnerable is right for {value:.0}% ({low:.0} to {high:.0}) of {pairs}."
            )?;
        }
        Ok(())
    }

    fn write_malformed(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.malformed, &self.malformed.ids);
        let unbalanced = ["has unbalanced brackets", "have unbalanced brackets"];
        let empty = ["holds nothing but comments", "hold nothing but comments"];
        let findings = [
            Finding(
                found.unbalanced,
                "function",
                unbalanced,
                std::slice::from_ref(&ids.unbalanced),
            ),
            Finding(found.no_code, "sample", empty, std::slice::from_ref(&ids.no_code)),
        ];
        section(f, "Malformed functions", &findings, "Every function's brackets are balanced.")
    }
}

impl DataSetCheck {
    fn write_shortcuts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { vulnerable, safe, .. } = self;
        writeln!(
            f,
            "\nShortcuts in {} ({vulnerable} vulnerable, {safe} safe)",
            printable(&self.name)
        )?;
        if self.shortcuts.values().all(|check| check.raw.auc.is_none()) {
            return writeln!(f, "  Not measured: that takes several groups with each label.");
        }
        if self.fixes_as_safe {
            writeln!(f, "  The fixes serve as safe functions, as under --paired.")?;
        }
        if self.subsampled {
            writeln!(
                f,
                "  Measured on a seeded sample of {}.",
                counted(self.measured_on, "function")
            )?;
        }
        for shortcut in Shortcut::ALL {
            let Some(check) = self.shortcuts.get(shortcut.name()) else { continue };
            let Auc { auc: Some(auc), low: Some(low), high: Some(high), strong } = check.raw else {
                continue;
            };
            write!(f, "  {:<11} AUC {auc:.2} ({low:.2} to {high:.2})", shortcut.name())?;
            let normalized = check.normalized.auc.filter(|other| (other - auc).abs() >= 0.01);
            if let Some(normalized) = normalized {
                write!(f, ", {normalized:.2} after normalising")?;
            }
            match (strong, check.normalized.strong) {
                (true, false) => {
                    writeln!(f, ". Warning: a shortcut unless the code is normalised.")?
                }
                (_, true) => writeln!(f, ". Warning: this shortcut alone predicts the label.")?,
                (false, false) => writeln!(f)?,
            }
        }
        Ok(())
    }
}
