//! `data check` as text.

use std::fmt::{self, Formatter};

use comfy_table::CellAlignment::Left;
use flawlab_core::{counted, printable};
use strum::VariantArray;

use super::report::{Auc, Check, DataSetCheck, Share, ShortcutCheck};
use crate::models::Shortcut;
use crate::wording::table;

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

/// One sentence of a section, such as "2 pairs are broken", and the ids behind it.
struct Statement<'a> {
    count: usize,
    noun: &'a str,
    /// The verb for a count of one, and for any other.
    verb: (&'a str, &'a str),
    rest: &'a str,
    ids: &'a [Vec<String>],
}

impl<'a> Statement<'a> {
    /// Makes a statement with the verb "is" or "are".
    fn new(count: usize, noun: &'a str, rest: &'a str, ids: &'a [Vec<String>]) -> Self {
        Self { count, noun, verb: ("is", "are"), rest, ids }
    }

    fn with_verb(self, singular: &'a str, plural: &'a str) -> Self {
        Self { verb: (singular, plural), ..self }
    }
}

/// Writes the statements whose count is not zero, or else `clean`.
fn section(
    f: &mut Formatter<'_>,
    title: &str,
    statements: &[Statement<'_>],
    clean: &str,
) -> fmt::Result {
    writeln!(f, "\n{title}")?;
    if statements.iter().all(|statement| statement.count == 0) {
        return writeln!(f, "  {clean}");
    }
    for statement in statements.iter().filter(|statement| statement.count > 0) {
        let Statement { count, noun, verb: (singular, plural), rest, ids: sets } = *statement;
        let verb = if count == 1 { singular } else { plural };
        writeln!(f, "  {} {verb} {rest}:", counted(count, noun))?;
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
        let reformatted = match found.reformatted {
            0 => String::new(),
            count => format!(" ({count} only in whitespace or comments)"),
        };
        let near = format!("of an earlier one{reformatted}");
        let statements = [
            Statement::new(found.exact, "sample", "of an earlier one", &ids.exact)
                .with_verb("is an exact copy", "are exact copies"),
            Statement::new(found.near, "sample", &near, &ids.near)
                .with_verb("is a near copy", "are near copies"),
            Statement::new(
                found.across_datasets,
                "body",
                "in more than one data set",
                &ids.across_datasets,
            ),
        ];
        section(f, "Duplicates", &statements, "No sample repeats another.")
    }

    fn write_contradictions(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.contradictions, &self.contradictions.ids);
        let among = format!("of the {} labelled vulnerable", found.vulnerable_bodies);
        let (among_is, among_are) = (format!("{among} is"), format!("{among} are"));
        let across = "disputed between data sets";
        let statements = [
            Statement::new(found.bodies, "body", "also labelled safe", &ids.bodies)
                .with_verb(&among_is, &among_are),
            Statement::new(found.across_datasets, "body", across, &ids.across_datasets),
        ];
        section(f, "Contradictions", &statements, "No body is labelled both ways.")
    }

    fn write_leaks(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.leaks, &self.leaks.ids);
        let cross = "in more than one split";
        let statements = [
            Statement::new(found.groups, "group", cross, &ids.groups),
            Statement::new(found.pairs, "pair", cross, &ids.pairs),
            Statement::new(found.commits, "commit", cross, &ids.commits),
            Statement::new(found.cves, "CVE", cross, &ids.cves),
            Statement::new(found.bodies, "body", cross, &ids.bodies),
            Statement::new(found.descriptions, "description", cross, &ids.descriptions),
            Statement::new(found.near, "sample", "of an earlier one in another split", &ids.near)
                .with_verb("is a near copy", "are near copies"),
        ];
        let clean = match found.splits {
            0 | 1 => "The data has fewer than two splits, so there is nothing to compare.",
            _ => "No group, description or near copy crosses a split.",
        };
        section(f, "Leaks between splits", &statements, clean)
    }

    fn write_pairs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.pairs, &self.pairs.ids);
        if found.whole + found.broken == 0 {
            return Ok(());
        }
        let broken = "broken (not one vulnerable and one safe row)";
        let equal = "the same body in both halves";
        let statements = [
            Statement::new(found.broken, "pair", broken, &ids.broken),
            Statement::new(found.equal_bodies, "pair", equal, &ids.equal_bodies)
                .with_verb("has", "have"),
        ];
        section(f, "Pairs", &statements, "Every pair has two halves that differ.")?;
        if let Share { value: Some(value), low: Some(low), high: Some(high) } =
            found.shorter_is_vulnerable
        {
            let [value, low, high] = [value, low, high].map(|share| 100.0 * share);
            let pairs = counted(found.whole, "pair");
            writeln!(
                f,
                "  Calling the shorter half vulnerable is right for {value:.0}% ({low:.0} to \
                 {high:.0}) of {pairs}."
            )?;
        }
        Ok(())
    }

    fn write_malformed(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (found, ids) = (&self.malformed, &self.malformed.ids);
        let unbalanced = std::slice::from_ref(&ids.unbalanced);
        let no_code = std::slice::from_ref(&ids.no_code);
        let statements = [
            Statement::new(found.unbalanced, "function", "unbalanced brackets", unbalanced)
                .with_verb("has", "have"),
            Statement::new(found.no_code, "sample", "nothing but comments", no_code)
                .with_verb("holds", "hold"),
        ];
        section(f, "Malformed functions", &statements, "Every function's brackets are balanced.")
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
        let row = |shortcut: &Shortcut| {
            let result = self.shortcuts.get(shortcut.name())?.describe()?;
            Some(vec![shortcut.name().to_owned(), result])
        };
        let rows = Shortcut::VARIANTS.iter().filter_map(row).collect();
        writeln!(f, "{}", table(&[Left, Left], rows))
    }
}

impl ShortcutCheck {
    /// Returns `None` if the shortcut could not be measured.
    fn describe(&self) -> Option<String> {
        let Auc { auc: Some(auc), low: Some(low), high: Some(high), strong } = self.raw else {
            return None;
        };
        let mut text = format!("AUC {auc:.2} ({low:.2} to {high:.2})");
        if let Some(normalized) = self.normalized.auc.filter(|other| (other - auc).abs() >= 0.01) {
            text += &format!(", {normalized:.2} after normalising");
        }
        if self.normalized.strong {
            text += ". Warning: this shortcut alone predicts the label.";
        } else if strong {
            text += ". Warning: a shortcut unless the code is normalised.";
        }
        Some(text)
    }
}
