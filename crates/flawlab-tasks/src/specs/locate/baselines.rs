//! Ways of naming lines that understand nothing.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use flawlab_core::predictor::Input;
use flawlab_core::{Answer, Sample};
use rand::seq::SliceRandom;

use crate::spec::RuleBaseline;

/// The baselines that rank every line flag this many, as their methods say.
const FLAGGED_LINES: usize = 3;
/// A shorter word, such as `a` or `if`, is in a hint and in a line by chance.
const TELLING_LETTERS: usize = 3;

pub const RULES: &[RuleBaseline] = &[
    RuleBaseline {
        name: "all",
        method: "flags everything",
        answer: |input, _| Answer::flagging(input.line_map.to_vec()),
    },
    RuleBaseline {
        name: "none",
        method: "flags nothing",
        answer: |_, _| Answer::flagging(Vec::new()),
    },
    RuleBaseline {
        name: "random-lines",
        method: "ranks lines at random and flags 3",
        answer: |input, random| {
            let mut ranking = input.line_map.to_vec();
            ranking.shuffle(&mut random());
            flag_first(ranking, FLAGGED_LINES)
        },
    },
    RuleBaseline {
        name: "longest-lines",
        method: "ranks the longest lines first and flags 3",
        answer: |input, _| {
            let mut lines: Vec<_> = input.code.lines().zip(input.line_map).collect();
            lines.sort_by_key(|(text, _)| Reverse(text.trim().len()));
            flag_first(lines.into_iter().map(|(_, &line)| line).collect(), FLAGGED_LINES)
        },
    },
];

/// Line numbers do not carry over to another function, so lines are ranked by the share of words
/// that they have in common with a flaw line of `neighbour`. As many are flagged as that has.
pub fn lines_like(neighbour: &Sample, input: &Input<'_>) -> Answer {
    let flaw_lines: Vec<_> = (1..)
        .zip(neighbour.code.lines())
        .filter(|(number, _)| neighbour.lines.contains(number))
        .map(|(_, line)| words(line))
        .collect();
    let similarity = |line| {
        let words = words(line);
        flaw_lines.iter().map(|flaw_line| jaccard(&words, flaw_line)).fold(0.0, f64::max)
    };
    let mut scored: Vec<_> = input.code.lines().map(similarity).zip(input.line_map).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    flag_first(scored.into_iter().map(|(_, &line)| line).collect(), flaw_lines.len())
}

/// Ranks lines by the words that they share with `hint`, of which one that few lines have counts more.
/// It flags those that tie for the best, and is `None` if no line shares a word.
pub fn lines_named_by(hint: &str, input: &Input<'_>) -> Option<Answer> {
    let lines = Vec::from_iter(input.code.lines().map(words));
    let mut scores = vec![0.0; lines.len()];
    // A fixed order keeps the sums, and so the ties, the same from run to run.
    for word in
        BTreeSet::from_iter(words(hint)).into_iter().filter(|word| word.len() >= TELLING_LETTERS)
    {
        let having = Vec::from_iter((0..lines.len()).filter(|&line| lines[line].contains(word)));
        having.iter().for_each(|&line| scores[line] += 1.0 / having.len() as f64);
    }
    let mut scored = Vec::from_iter(scores.into_iter().zip(input.line_map));
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let best = scored.first().map(|&(score, _)| score).filter(|&score| score > 0.0)?;
    let count = scored.iter().take_while(|&&(score, _)| score == best).count();
    Some(flag_first(scored.into_iter().map(|(_, &line)| line).collect(), count))
}

fn flag_first(ranking: Vec<u32>, count: usize) -> Answer {
    let lines = ranking.iter().copied().take(count).collect();
    Answer { ranking: Some(ranking), ..Answer::flagging(lines) }
}

fn words(line: &str) -> HashSet<&str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

fn jaccard(a: &HashSet<&str>, b: &HashSet<&str>) -> f64 {
    a.intersection(b).count() as f64 / a.union(b).count().max(1) as f64
}
