//! The warning that comes first: how much a model left unanswered, why, and what would help.

use std::cmp::Reverse;

use flawlab_core::run::{Missing, Read, Warning};
use flawlab_core::{Outcome, Task};

use crate::Scored;

/// One for each result with unanswered questions, the most silent model first.
pub fn warnings(results: &[Scored]) -> Vec<Warning> {
    let share = |result: &Scored| unanswered(result) as f64 / asked(result) as f64;
    let mut silent: Vec<_> = results
        .iter()
        .filter(|result| unanswered(result) > 0 && !has_only_errors(result))
        .collect();
    silent.sort_by(|a, b| share(b).total_cmp(&share(a)));
    let has_several_data_sets = results.iter().any(|result| result.data != results[0].data);
    let warning = |result: &Scored| {
        let place =
            if has_several_data_sets { format!(" on {}", result.data) } else { String::new() };
        let text = format!(
            "{} left {} of {} {} questions{place} unanswered ({:.1}%), and {}. {}",
            result.title(),
            unanswered(result),
            asked(result),
            result.task,
            100.0 * share(result),
            consequence(result.protocol.missing),
            causes(result)
        );
        Warning::on(result.task, text)
    };
    silent.into_iter().map(warning).collect()
}

/// Such a model was never reached, which the warning on unfinished runs says.
fn has_only_errors(result: &Scored) -> bool {
    result.outcomes.keys().all(|&outcome| outcome == Outcome::Error)
}

fn asked(result: &Scored) -> usize {
    result.outcomes.values().sum()
}

fn unanswered(result: &Scored) -> usize {
    asked(result) - result.answered()
}

fn consequence(missing: Missing) -> &'static str {
    match missing {
        Missing::Abstain => "they earn nothing",
        Missing::Drop => "--missing drop leaves them out, which may flatter it",
        Missing::Safe => "--missing safe counts them as safe",
        Missing::Wrong => "--missing wrong counts them as wrong",
    }
}

/// A sentence for each outcome, the commonest first.
fn causes(result: &Scored) -> String {
    let mut outcomes: Vec<_> = result.outcomes.iter().collect();
    outcomes.sort_by_key(|&(_, count)| Reverse(count));
    let sentence = |(&outcome, count): (&Outcome, &usize)| {
        Some(format!("{count} {}: {}.", outcome.name(), advice(outcome, result)?))
    };
    outcomes.into_iter().filter_map(sentence).collect::<Vec<_>>().join(" ")
}

fn advice(outcome: Outcome, result: &Scored) -> Option<&'static str> {
    let is_file = result.model.starts_with("file:");
    let is_external = is_file || result.model.starts_with("cmd:");
    let read = result.protocol.read;
    Some(match outcome {
        Outcome::Answered => return None,
        Outcome::OutOfTokens if is_external => {
            "the reply met its token limit, so raise that where it was made (flawlab's own is --max-output)"
        }
        Outcome::OutOfTokens => "the reply met the token limit, so raise --max-output",
        Outcome::Unparsable if read == Read::Judge => {
            "the judge found no verdict, so compare with --read text"
        }
        Outcome::Unparsable if result.task == Task::Detect => {
            "no verdict could be read, and --judge MODEL may read more"
        }
        Outcome::Unparsable if is_external => {
            "no answer could be read; --missing drop scores the rest"
        }
        Outcome::Unparsable => "no answer could be read, so ask for a plainer one with --prompts",
        Outcome::Refused if is_external => "the model declined; --missing drop scores the rest",
        Outcome::Refused => "the model declined, and other wording in --prompts may help",
        Outcome::TooLong => {
            "the prompt did not fit, so use --too-long cut, with --window or --max-input set to what the model takes"
        }
        Outcome::NotAnalysed if read == Read::Logits => {
            "there is no score for --read logits, so use --read text"
        }
        Outcome::NotAnalysed if is_file => {
            "the file has no answer for them, so check its ids (--answer-map) and --split, or pass --missing drop if it is meant to cover only some"
        }
        Outcome::NotAnalysed => "the model gave nothing for them; --missing drop scores the rest",
        Outcome::Error => {
            "the request failed, and the same command asks again (see --retries and --timeout)"
        }
    })
}
