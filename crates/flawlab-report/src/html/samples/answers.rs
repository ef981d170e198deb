//! The answers to one sample, with their raw text.

use std::borrow::Cow;

use flawlab_core::finding::{Checked, Finding};
use flawlab_core::{Answer, Outcome};
use serde::Serialize;

use super::data_set::{AnswerColumn, AnswerTable, DataSet};
use crate::html::words;

/// The browser marks the first lines of a ranking only, as Top-k does.
const RANKED: usize = 20;

/// Holds one answer as the sample browser shows it.
#[derive(Serialize)]
pub struct Reply<'a> {
    /// Why it does not count as an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    judgement: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    /// What is still wrong with a completion, a line for each.
    #[serde(skip_serializing_if = "Option::is_none")]
    faults: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    credit: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranking: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
}

/// The reply in each column of the table to the sample at this position, with texts cut to `longest`.
pub fn to<'a>(
    table: &AnswerTable<'a>,
    sample: usize,
    longest: Option<usize>,
) -> Vec<Option<Reply<'a>>> {
    let reply = |column: &AnswerColumn<'a>| {
        let mark = column.marks[sample].as_ref()?;
        let answer = mark.answer?;
        let failure = |outcome| match &answer.reason {
            Some(reason) => format!("{}: {reason}", words::outcome(outcome)),
            None => words::outcome(outcome),
        };
        let [text, reasoning, judgement] = texts(answer, column.judgements[sample])
            .map(|text| Some(shortened(text?, longest.unwrap_or(usize::MAX))));
        let shorter = |number: Option<f64>| {
            number.map(|number| number as f32).filter(|number| number.is_finite())
        };
        Some(Reply {
            failure: mark.outcome.filter(|&outcome| outcome != Outcome::Answered).map(failure),
            text,
            reasoning,
            judgement,
            faults: answer.checked.as_deref().map(|checked| {
                let failure =
                    answer.tested.as_ref().and_then(|tested| tested.result.failure.clone());
                [failure.unwrap_or_default(), faults(checked)].join("\n").trim().to_owned()
            }),
            score: shorter(answer.score),
            credit: shorter(mark.credit),
            lines: answer.lines.as_deref(),
            ranking: answer.ranking.as_deref().map(|lines| &lines[..lines.len().min(RANKED)]),
            cut: answer.cut,
        })
    };
    table.columns.iter().map(reply).collect()
}

fn faults(checked: &Checked) -> String {
    let in_words = |finding: &Finding| {
        format!("line {}: {} [{}]", finding.line, finding.message, finding.analyzer)
    };
    let findings = checked.findings.iter().map(in_words);
    Vec::from_iter(findings.chain(checked.problems.iter().cloned())).join("\n")
}

/// The answer's own text, its reasoning, and the judge's reply.
fn texts<'a>(answer: &'a Answer, judgement: Option<&'a str>) -> [Option<&'a str>; 3] {
    let text = answer.code.as_deref().or(answer.text.as_deref()).or(answer.description.as_deref());
    [text, answer.reasoning.as_deref(), judgement]
}

pub fn text_lengths(data_set: &DataSet) -> Vec<usize> {
    let mut lengths = Vec::new();
    for column in data_set.tables.iter().flat_map(|table| &table.columns) {
        for (mark, &judgement) in column.marks.iter().zip(&column.judgements) {
            let answer = mark.as_ref().and_then(|mark| mark.answer);
            let texts = answer.into_iter().flat_map(|answer| texts(answer, judgement));
            lengths.extend(texts.flatten().map(str::len));
        }
    }
    lengths
}

/// The length to cut texts to so that they fit `budget` together, or `None` if they fit as they are.
pub fn longest_within(mut lengths: Vec<usize>, mut budget: usize) -> Option<usize> {
    lengths.sort_unstable();
    for (done, &length) in lengths.iter().enumerate() {
        let fair_share = budget / (lengths.len() - done);
        if length > fair_share {
            return Some(fair_share);
        }
        budget -= length;
    }
    None
}

/// Keeps both ends, since a verdict comes first or last.
fn shortened(text: &str, longest: usize) -> Cow<'_, str> {
    if text.len() <= longest {
        return text.into();
    }
    let start = text.floor_char_boundary(longest / 2);
    let end = text.ceil_char_boundary(text.len() - longest / 2);
    let left_out = words::count(end - start);
    format!("{}\n[… {left_out} bytes left out of this page …]\n{}", &text[..start], &text[end..])
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_longest_texts_give_way_to_the_budget() {
        assert_eq!(longest_within(vec![500, 10, 90, 400], 1000), None);
        assert_eq!(longest_within(vec![500, 10, 90, 400], 600), Some(250));
    }

    #[test]
    fn a_long_text_keeps_whole_characters_at_both_ends() {
        assert_eq!(shortened("ééé and ééé", 6), "é\n[… 13 bytes left out of this page …]\né");
        assert_eq!(shortened("short", 6), "short");
    }
}
