//! A sample's code, its fix and its prompts, each without what another place already holds.

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::data_set::{AnswerColumn, DataSet};

/// After this, a diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// Holds what the sample browser shows of one sample, apart from the answers.
#[derive(Serialize)]
pub struct Code<'a> {
    code: &'a str,
    lines: &'a [u32],
    description: Option<&'a str>,
    facts: Vec<(&'static str, String)>,
    /// The edits that lead to the fix, for a vulnerable function whose fix is known.
    edits: Option<Vec<Edit<'a>>>,
    /// The distinct middles of this sample's prompts.
    middles: Vec<&'a str>,
    /// The prompt in each table and column.
    prompts: Vec<Vec<Option<Splice>>>,
}

/// Holds the zero-based line where an edit starts, how many lines it removes, and the lines it adds.
type Edit<'a> = (usize, usize, Vec<&'a str>);

/// Rebuilds a prompt from its column's first prompt. It holds how many lines to take from the start
/// of that, the position of the middle that follows them, and how many lines to take from the end.
type Splice = (usize, usize, usize);

pub fn of<'a>(data_set: &DataSet<'a>, position: usize) -> Code<'a> {
    let sample = &data_set.cases[position].sample;
    let partner = data_set.partners[position].map(|other| &*data_set.cases[other].sample.code);
    let fix = partner.or(sample.fixed.as_deref()).filter(|_| sample.label != Some(false));
    let mut middles = Vec::new();
    let mut splice = |column: &AnswerColumn<'a>| {
        let (head, middle, tail) =
            without_shared_ends(column.prompts[position]?, column.first_prompt());
        let known = middles.iter().position(|&known| known == middle).unwrap_or_else(|| {
            middles.push(middle);
            middles.len() - 1
        });
        Some((head, known, tail))
    };
    let tables = data_set.tables.iter();
    let prompts = tables.map(|table| table.columns.iter().map(&mut splice).collect()).collect();
    let facts = [
        ("CVSS", sample.cvss.map(|score| format!("{score:.1}"))),
        ("File", sample.file.clone()),
        ("Fixed by", sample.commit.clone()),
        ("Date", sample.date.clone()),
    ];
    Code {
        code: &sample.code,
        lines: &sample.lines,
        description: sample.description.as_deref(),
        facts: facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        edits: fix.map(|fix| edits(&sample.code, fix)),
        middles,
        prompts,
    }
}

/// Ignores the white space around each line, which data sets often lose from one half only.
fn edits<'a>(code: &str, fix: &'a str) -> Vec<Edit<'a>> {
    let fix: Vec<_> = fix.lines().collect();
    let old: Vec<_> = code.lines().map(str::trim).collect();
    let new: Vec<_> = fix.iter().map(|line| line.trim()).collect();
    let deadline = Some(Instant::now() + DIFF_TIME);
    let mut kept_up_to = 0;
    let mut edits = Vec::new();
    for operation in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
        let (tag, removed, added) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            edits.push((kept_up_to, removed.len(), fix[added].to_vec()));
        }
        kept_up_to += removed.len();
    }
    edits
}

/// Counts the lines that `text` shares with the start and with the end of `other`, and returns
/// what lies between them. Lines keep their line breaks.
fn without_shared_ends<'a>(text: &'a str, other: &str) -> (usize, &'a str, usize) {
    let shared = |pairs: &mut dyn Iterator<Item = (&str, &str)>| {
        let same = pairs.take_while(|(a, b)| a == b);
        same.fold((0, 0), |(lines, bytes), (line, _)| (lines + 1, bytes + line.len()))
    };
    let (head, start) = shared(&mut text.split_inclusive('\n').zip(other.split_inclusive('\n')));
    let rest = &text[start..];
    let (tail, end) =
        shared(&mut rest.split_inclusive('\n').rev().zip(other.split_inclusive('\n').rev()));
    (head, &rest[..rest.len() - end], tail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_keeps_only_its_own_lines() {
        let first = "Task\nExample\nint a;\nAnswer:";
        assert_eq!(
            without_shared_ends("Task\nExample\nint é;\nAnswer:", first),
            (2, "int é;\n", 1)
        );
        assert_eq!(without_shared_ends(first, first), (4, "", 0));
        assert_eq!(without_shared_ends("other", first), (0, "other", 0));
    }

    #[test]
    fn a_diff_ignores_indentation_and_line_ends() {
        let edits = edits("a\r\n  b\r\nc\r\nd", "a\nb\n  check\nc\ne");
        assert_eq!(edits, [(2, 0, vec!["  check"]), (3, 1, vec!["e"])]);
    }
}
