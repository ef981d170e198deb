//! The warning that comes first: how much a model left unanswered, why, and what would help.

use std::cmp::Reverse;

use flawlab_core::Outcome;
use flawlab_run::{Missing, VerdictSource, Warning};

use crate::model_name;
use crate::report::Scored;

/// A smaller share of unanswered questions seldom changes a conclusion.
const LARGE_SHARE: f64 = 0.02;

/// Warns of each result with many unanswered questions, starting with the one that has the largest share.
pub fn warnings(results: &[Scored]) -> Vec<Warning> {
    let is_large = |result: &&Scored| share(result) >= LARGE_SHARE;
    incomplete(results)
        .into_iter()
        .filter(is_large)
        .map(|result| warning(result, results))
        .collect()
}

/// Warns of the other results with unanswered questions.
pub fn minor_warnings(results: &[Scored]) -> Vec<Warning> {
    let is_small = |result: &&Scored| share(result) < LARGE_SHARE;
    incomplete(results)
        .into_iter()
        .filter(is_small)
        .map(|result| warning(result, results))
        .collect()
}

fn share(result: &Scored) -> f64 {
    unanswered(result) as f64 / asked(result) as f64
}

fn incomplete(results: &[Scored]) -> Vec<&Scored> {
    let mut incomplete: Vec<_> = results
        .iter()
        .filter(|result| unanswered(result) > 0 && !has_only_errors(result))
        .collect();
    incomplete.sort_by(|a, b| share(b).total_cmp(&share(a)));
    incomplete
}

/// `results` are all those of the report.
fn warning(result: &Scored, results: &[Scored]) -> Warning {
    let has_several_data_sets = results.iter().any(|result| result.data != results[0].data);
    let place = if has_several_data_sets { format!(" on {}", result.data) } else { String::new() };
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

/// Gives a sentence to each outcome, the commonest first.
fn causes(result: &Scored) -> String {
    let mut outcomes: Vec<_> = result.outcomes.iter().collect();
    outcomes.sort_by_key(|&(_, count)| Reverse(count));
    let sentence = |(&outcome, count): (&Outcome, &usize)| {
        Some(format!("{count} {}: {}.", outcome.name(), advice(outcome, result)?))
    };
    outcomes.into_iter().filter_map(sentence).collect::<Vec<_>>().join(" ")
}

fn advice(outcome: Outcome, result: &Scored) -> Option<&'static str> {
    let is_file = model_name::is_file(&result.model);
    let is_external = model_name::is_external(&result.model);
    let read = result.protocol.read;
    Some(match outcome {
        Outcome::Answered => return None,
        Outcome::OutOfTokens if is_external => {
            "the reply met its token limit, so raise that where it was made (flawlab's own \
             is --max-output)"
        }
        Outcome::OutOfTokens => "the reply met the token limit, so raise --max-output",
        Outcome::Unparsable if read == VerdictSource::Judge => {
            "the judge found no verdict, so compare with --read text"
        }
        Outcome::Unparsable if result.descriptor().has_verdicts => {
            "no verdict could be read, and --judge MODEL may read more"
        }
        Outcome::Unparsable if is_external => {
            "no answer could be read; --missing drop scores the rest"
        }
        Outcome::Unparsable => "no answer could be read, so ask for a plainer one with --prompts",
        Outcome::Refused if is_external => "the model declined; --missing drop scores the rest",
        Outcome::Refused => "the model declined, and other wording in --prompts may help",
        Outcome::TooLong => {
            "the prompt did not fit, so use --too-long cut, with --window or --max-input set to \
             what the model takes"
        }
        Outcome::NotAnalysed if read == VerdictSource::Logits => {
            "there is no score for --read logits, so use --read text"
        }
        Outcome::NotAnalysed if is_file => {
            "the file has no answer for them, so check its ids (--answer-map) and --split, or \
             pass --missing drop if it is meant to cover only some"
        }
        Outcome::NotAnalysed => "the model gave nothing for them; --missing drop scores the rest",
        Outcome::Error => {
            "the request failed, and the same command asks again (see --retries and --timeout)"
        }
    })
}
