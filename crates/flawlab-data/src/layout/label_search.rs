//! Labels in columns that no layout names. A wrong guess would give a wrong score, so a column is
//! read only if its name says that it is the truth, and it is plain which value means vulnerable.

use super::field::Field;
use super::mapping::Mapping;
use super::preview::Preview;
use crate::text::{excerpt, has_word, shell_word};
use crate::value::Cells;
use crate::value::reply::WrittenLabel;

/// Names under which 1 means vulnerable.
const FLAW_NAMES: &str = "vuln is_vuln isvul isvuln isvulnerable vul_label vuln_label \
    vulnerability is_vulnerability has_vulnerability has_vuln vulnerability_label buggy is_buggy \
    has_bug insecure is_insecure is_unsafe defective is_defective labels true_label gold_label \
    ground_truth groundtruth y_true";
/// Names of the truth that do not say which value means vulnerable, so the values must.
const CLASS_NAMES: &str = "safety security class category status type tag truth gold safe secure \
    is_safe is_secure security_status security_label safety_label vulnerability_status";
const SAFE_WORDS: &str = "safe secure issafe issecure clean benign non not fixed patched";
const LIKELY_WORDS: &str = "label answer safety security class truth gold y flag status verdict \
    result output response vul vuln vulnerable vulnerability bug bad flaw flawed defect unsafe";
const PREDICTION_WORDS: &str = "pred preds predict predicted prediction predictions model llm gpt \
    guess detected hat";
const ROW_NUMBERS: [&str; 3] = ["idx", "index", "unnamed:_0"];

/// How likely a column is to be the label, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Certain,
    Likely,
    Possible,
    Prediction,
}

/// A column whose first values are labels.
struct Candidate {
    column: String,
    /// Whether a negative and a positive value were seen.
    seen: [bool; 2],
    /// Whether every value names its class, as `vulnerable` does and `1` does not.
    names_classes: bool,
    has_other_values: bool,
}

impl Candidate {
    fn rank(&self) -> Rank {
        let is_among = |names: &str| names.split_whitespace().any(|name| name == self.column);
        let has = |among| has_word(&self.column, among);
        if is_among(FLAW_NAMES) || (self.names_classes && is_among(CLASS_NAMES)) {
            if self.has_other_values { Rank::Likely } else { Rank::Certain }
        } else if has(PREDICTION_WORDS) {
            Rank::Prediction
        } else if self.names_classes || has(LIKELY_WORDS) || has(SAFE_WORDS) {
            Rank::Likely
        } else {
            Rank::Possible
        }
    }

    fn advice(&self) -> String {
        let map = |field| format!("--map {}", shell_word(&format!("{field}={}", self.column)));
        let (column, label, safe) = (excerpt(&self.column), map("label"), map("safe"));
        if self.rank() == Rank::Prediction {
            format!(
                "{column} seems to be a model's prediction. Only if it is the truth, add {label}"
            )
        } else if self.names_classes {
            format!("If {column} is the true label, add {label}")
        } else if has_word(&self.column, SAFE_WORDS) {
            format!("If {column} is the truth, and 1 or yes in it means safe, add {safe}")
        } else {
            format!(
                "If {column} is the true label, add {label} where 1 or yes means vulnerable, or \
                 {safe} where it means safe"
            )
        }
    }
}

/// Follows the columns that could be the label through a whole file.
#[derive(Default)]
pub struct LabelSearch {
    candidates: Vec<Candidate>,
}

impl LabelSearch {
    pub fn new(columns: &[String], preview: &Preview, mapping: &Mapping) -> Self {
        // A conversation holds both the code and the label.
        let taken = mapping.columns_for(Field::all().filter(|field| *field != Field::Code));
        let is_free =
            |column: &&String| !taken.contains(*column) && !ROW_NUMBERS.contains(&&column[..]);
        let found = columns.iter().filter(is_free).filter(|column| preview.holds_labels(column));
        let candidate = |column: &String| Candidate {
            column: column.clone(),
            seen: [false; 2],
            names_classes: true,
            has_other_values: false,
        };
        Self { candidates: found.map(candidate).collect() }
    }

    pub fn columns(&self) -> impl Iterator<Item = String> {
        self.candidates.iter().map(|candidate| candidate.column.clone())
    }

    pub fn add(&mut self, cells: &Cells) {
        self.candidates.retain_mut(|candidate| {
            let cell = cells.iter().find(|(name, _)| **name == candidate.column);
            let verdict = cell.map_or(Ok(None), |(_, value)| WrittenLabel::of_reply(value));
            if let Ok(Some(verdict)) = verdict {
                candidate.seen[usize::from(verdict.is_positive)] = true;
                candidate.names_classes &= verdict.names_class;
            }
            // A likely column is still named, and reading it then names the row of the stray value.
            candidate.has_other_values |= verdict.is_err();
            verdict.is_ok() || candidate.rank() <= Rank::Likely
        });
    }

    fn ranked(&self) -> Vec<&Candidate> {
        let is_informative =
            |found: &&Candidate| found.rank() <= Rank::Likely || found.seen == [true; 2];
        let mut ranked: Vec<_> = self.candidates.iter().filter(is_informative).collect();
        ranked.sort_by_key(|candidate| candidate.rank());
        ranked
    }

    /// Returns the one column that is the label beyond doubt.
    pub fn certain(&self) -> Option<&str> {
        let mut certain = self.candidates.iter().filter(|found| found.rank() == Rank::Certain);
        certain.next().filter(|_| certain.next().is_none()).map(|found| found.column.as_str())
    }

    /// Whether some column's name or values suggest that it is the label.
    pub fn has_likely(&self) -> bool {
        self.candidates.iter().any(|candidate| candidate.rank() <= Rank::Likely)
    }

    /// Says how to read each of the likeliest columns, if any column could be the label.
    pub fn advice(&self) -> Option<String> {
        let advice: Vec<_> = self.ranked().iter().take(3).map(|found| found.advice()).collect();
        (!advice.is_empty()).then(|| advice.join(". "))
    }
}
