//! Whether fresh answers to stored questions come from the model that gave the stored ones.

use std::collections::{BTreeMap, HashSet};

use flawlab_core::{Answer, ModelError, Outcome, Severity};

/// The most requests that one command spends on checking one model on a server.
pub const SERVER_REQUESTS: usize = 3;
/// A program costs no money to ask, so it gets a fifth of its stored questions, within these bounds.
const PROGRAM_QUESTIONS: [usize; 2] = [5, 20];

/// How far rounding and batching move a score. A server batches with other people's requests.
const SERVER_TOLERANCE: f64 = 0.15;
const PROGRAM_TOLERANCE: f64 = 0.02;
/// A smaller move counts too, if the server then repeats the new score exactly.
const STEADY_TOLERANCE: f64 = 0.05;
/// Two texts of one model about one function share at least this much of their words.
const SHARED_WORDS: f64 = 0.4;
/// An answer that never came in this many samples is unlikely to come by chance.
const ENOUGH_SAMPLES: usize = 10;

/// What asking stored questions again has shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drift {
    Same,
    /// The replies differ as sampling might explain, and a new model would explain better.
    Doubtful,
    Changed,
}

/// The answer, as far as it falls in one of a few classes.
fn class(answer: &Answer) -> (Outcome, Option<bool>, Option<Severity>, Option<&str>) {
    let by_score = answer.score.map(|score| score >= 0.5);
    (answer.outcome, answer.label.or(by_score), answer.severity, answer.cwe.as_deref())
}

/// The positions of up to `count` answers to ask for again. The classes take turns, since a model
/// that always says Yes agrees with every stored Yes. Within a class the surest answers come first,
/// as noise is least likely to overturn them.
pub fn choose(stored: &[&Answer], count: usize) -> Vec<usize> {
    let confidence =
        |position: usize| stored[position].score.map_or(0.0, |score| (score - 0.5).abs());
    let mut classes = BTreeMap::<_, Vec<usize>>::new();
    for (position, answer) in stored.iter().enumerate() {
        classes.entry(class(answer)).or_default().push(position);
    }
    // Failures are the least repeatable answers, so they serve only where there is little else.
    let answered = stored.iter().filter(|answer| answer.outcome == Outcome::Answered).count();
    classes.retain(|(outcome, ..), _| *outcome == Outcome::Answered || 2 * answered < stored.len());
    for members in classes.values_mut() {
        members.sort_by(|&a, &b| confidence(b).total_cmp(&confidence(a)));
    }
    let turns =
        (0..count).flat_map(|turn| classes.values().filter_map(move |members| members.get(turn)));
    turns.take(count).copied().collect()
}

/// Whether two answers to one question differ by more than `tolerance` and wording explain.
fn differ(a: &Answer, b: &Answer, tolerance: f64) -> bool {
    let scores = a.score.zip(b.score);
    let has_moved = |(a, b): (f64, f64)| (a - b).abs() > tolerance * a.abs().max(b.abs()).max(1.0);
    let is_near_tie =
        |(a, b): (f64, f64)| a != b && (a - 0.5).abs().max((b - 0.5).abs()) < tolerance / 3.0;
    if class(a) != class(b) && !scores.is_some_and(is_near_tie) || scores.is_some_and(has_moved) {
        return true;
    }
    if let (Some(a), Some(b)) = (&a.lines, &b.lines) {
        return a.first() != b.first() && !a.iter().any(|line| b.contains(line));
    }
    let writing =
        |answer| written(answer).filter(|_| class(answer) == (Outcome::Answered, None, None, None));
    writing(a).zip(writing(b)).is_some_and(|(a, b)| shared_words(a, b) < SHARED_WORDS)
}

/// Whether two answers with one verdict differ in their score or in most of their words.
fn differ_in_detail(a: &Answer, b: &Answer) -> bool {
    let has_moved = a.score.zip(b.score).is_some_and(|(a, b)| (a - b).abs() > STEADY_TOLERANCE);
    let is_reworded = written(a).zip(written(b)).is_some_and(|(a, b)| {
        a.split_whitespace().chain(b.split_whitespace()).count() > 4
            && shared_words(a, b) < SHARED_WORDS
    });
    has_moved || is_reworded
}

fn written(answer: &Answer) -> Option<&str> {
    [&answer.text, &answer.description, &answer.code].into_iter().find_map(Option::as_deref)
}

fn shared_words(a: &str, b: &str) -> f64 {
    let a: HashSet<_> = a.split_whitespace().collect();
    let b: HashSet<_> = b.split_whitespace().collect();
    if a == b { 1.0 } else { a.intersection(&b).count() as f64 / a.union(&b).count() as f64 }
}

/// Asks a server about some of the `stored` questions again, with at most `requests` requests.
/// `ask` takes a position in `stored`, and gives `None` once the work is cancelled. `is_sampled` is
/// read after each reply, since a server may turn out to sample whatever it was told.
pub fn ask_server(
    stored: &[&Answer],
    requests: &mut usize,
    is_sampled: &dyn Fn() -> bool,
    ask: &dyn Fn(usize) -> Result<Option<Answer>, ModelError>,
) -> Result<Drift, ModelError> {
    let mut failure = None;
    let mut ask = |position: usize| -> Result<Option<Answer>, ModelError> {
        let Some(left) = requests.checked_sub(1) else { return Ok(None) };
        *requests = left;
        let (failed, fresh) = match ask(position)? {
            Some(answer) if answer.outcome == Outcome::Error => (answer.reason, None),
            fresh => (None, fresh),
        };
        failure = failure.take().or(failed);
        Ok(fresh)
    };
    let known: HashSet<_> = stored.iter().map(|answer| class(answer)).collect();
    let (mut compared, mut unheard_of, mut other_class, mut repeats_exactly) = (0, 0, 0, true);
    for position in choose(stored, SERVER_REQUESTS) {
        let (earlier, Some(fresh)) = (stored[position], ask(position)?) else { continue };
        compared += 1;
        if is_sampled() {
            unheard_of += usize::from(!known.contains(&class(&fresh)));
            other_class += usize::from(class(earlier) != class(&fresh));
        } else if differ(earlier, &fresh, SERVER_TOLERANCE) {
            // Noise seldom strays to the same answer twice. Without a request left to see that, one
            // difference counts only from a server that has repeated itself word for word.
            let is_confirmed = ask(position)?.map_or(repeats_exactly, |again| {
                differ(earlier, &again, SERVER_TOLERANCE)
                    && !differ(&fresh, &again, SERVER_TOLERANCE)
            });
            if is_confirmed {
                return Ok(Drift::Changed);
            }
            repeats_exactly = false;
        } else if differ_in_detail(earlier, &fresh) {
            let is_repeated =
                |again: Answer| (again.text, again.score) == (fresh.text.clone(), fresh.score);
            if ask(position)?.is_some_and(is_repeated) {
                return Ok(Drift::Changed);
            }
            repeats_exactly = false;
        } else {
            repeats_exactly &= earlier.text == fresh.text;
        }
    }
    match compared {
        0 => Err(unanswered(failure)),
        // Sampled replies may differ in any way, except in being of a kind that never came before.
        2.. if unheard_of == compared && stored.len() >= ENOUGH_SAMPLES => Ok(Drift::Changed),
        SERVER_REQUESTS if other_class == compared => Ok(Drift::Doubtful),
        _ => Ok(Drift::Same),
    }
}

/// Whether a server gave names or fingerprints both then and now, and none of them is the same.
pub fn are_all_new<'a>(earlier: impl IntoIterator<Item = &'a String>, now: &[String]) -> bool {
    let mut earlier = earlier.into_iter().peekable();
    !now.is_empty() && earlier.peek().is_some() && !earlier.any(|name| now.contains(name))
}

/// The answers of one start of a program. It takes positions in the stored answers, each with the
/// number of its copy: copy 0 is the question exactly as it was stored, and others differ in their id.
pub type AskProgram<'a> = dyn Fn(&[(usize, u32)]) -> Result<Vec<Answer>, ModelError> + 'a;

/// Asks a program about some of the `stored` questions again. If an answer differs, it gets each
/// question twice more, which tells a changed program from one that answers at random.
pub fn ask_program(stored: &[&Answer], ask: &AskProgram<'_>) -> Result<Drift, ModelError> {
    let differ = |a: &Answer, b: &Answer| {
        let has_failed = [a, b].iter().any(|answer| answer.outcome == Outcome::Error);
        let is_reworded = class(a) == (Outcome::Answered, None, None, None)
            && (written(a), &a.lines, &a.ranking) != (written(b), &b.lines, &b.ranking);
        !has_failed && (is_reworded || differ(a, b, PROGRAM_TOLERANCE))
    };
    let chosen =
        choose(stored, (stored.len() / 5).clamp(PROGRAM_QUESTIONS[0], PROGRAM_QUESTIONS[1]));
    let copies = |copy: u32| chosen.iter().map(move |&position| (position, copy));
    let fresh = ask(&Vec::from_iter(copies(0)))?;
    if fresh.iter().all(|answer| answer.outcome == Outcome::Error) {
        return Err(unanswered(fresh.into_iter().find_map(|answer| answer.reason)));
    }
    let has_moved = |nth: usize| differ(stored[chosen[nth]], &fresh[nth]);
    if !(0..chosen.len()).any(has_moved) {
        return Ok(Drift::Same);
    }
    let again = ask(&Vec::from_iter(copies(1).chain(copies(2))))?;
    let is_steady = |nth: usize| {
        [nth, nth + chosen.len()].iter().all(|&copy| !differ(&fresh[nth], &again[copy]))
    };
    let steadily_moved = (0..chosen.len()).filter(|&nth| has_moved(nth) && is_steady(nth)).count();
    let is_changed = (0..chosen.len()).all(is_steady)
        || 5 * steadily_moved >= 4 * chosen.len().max(PROGRAM_QUESTIONS[0]);
    Ok(if is_changed { Drift::Changed } else { Drift::Same })
}

/// A model could not be checked. The same command may manage it later.
#[derive(Debug, thiserror::Error)]
#[error(
    "it answered none of the questions that show whether it is still the same model: {}",
    reason.as_deref().unwrap_or("it was interrupted")
)]
struct Unanswered {
    reason: Option<String>,
}

fn unanswered(reason: Option<String>) -> ModelError {
    ModelError::unavailable(Unanswered { reason })
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use flawlab_core::seed;
    use rand::RngExt;

    use super::*;

    fn verdict(flagged: bool) -> Answer {
        Answer { label: Some(flagged), text: Some(flagged.to_string()), ..Answer::default() }
    }

    /// The drift on 40 stored answers, of which every fourth is a flag.
    fn on_server(is_sampled: bool, fresh: impl Fn(usize) -> bool) -> Drift {
        let stored: Vec<_> = (0..40).map(|position| verdict(position % 4 == 0)).collect();
        let (mut left, sent) = (SERVER_REQUESTS, Cell::new(0));
        let ask = |position| {
            sent.set(sent.get() + 1);
            Ok(Some(verdict(fresh(position))))
        };
        let drift = ask_server(&Vec::from_iter(&stored), &mut left, &|| is_sampled, &ask);
        assert!(sent.get() <= SERVER_REQUESTS && sent.get() + left == SERVER_REQUESTS);
        drift.unwrap()
    }

    #[test]
    fn a_constant_model_is_noticed_whichever_answer_it_gives() {
        assert_eq!(on_server(false, |position| position % 4 == 0), Drift::Same);
        assert_eq!(on_server(false, |_| true), Drift::Changed);
        assert_eq!(on_server(false, |_| false), Drift::Changed);
    }

    #[test]
    fn one_stray_reply_and_sampled_replies_are_no_new_model() {
        let is_first = Cell::new(true);
        let strays_once = |position: usize| position.is_multiple_of(4) != is_first.replace(false);
        assert_eq!(on_server(false, strays_once), Drift::Same);
        assert_eq!(on_server(true, |_| true), Drift::Same);
        assert_eq!(on_server(true, |position| position % 4 != 0), Drift::Doubtful);
    }

    #[test]
    fn scores_may_drift_but_not_jump() {
        let scored = |score| Answer { score: Some(score), ..verdict(score >= 0.5) };
        let pairs = [(0.9, 0.86), (0.49, 0.51), (0.9, 0.6), (0.44, 0.56)];
        let found = pairs.map(|(a, b)| differ(&scored(a), &scored(b), SERVER_TOLERANCE));
        assert_eq!(found, [false, false, true, true]);
    }

    #[test]
    fn a_program_that_tosses_coins_is_seldom_taken_for_a_new_one() {
        let stream = RefCell::new(seed::stream(0, &["coins"]));
        let toss = || verdict(stream.borrow_mut().random_bool(0.5));
        let is_changed = |_: &usize| {
            let stored: Vec<_> = (0..20).map(|_| toss()).collect();
            let ask = |asked: &[(usize, u32)]| Ok(asked.iter().map(|_| toss()).collect());
            ask_program(&Vec::from_iter(&stored), &ask).unwrap() == Drift::Changed
        };
        assert!((0..1000).filter(is_changed).count() < 10);
    }
}
