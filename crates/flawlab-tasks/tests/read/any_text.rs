//! What holds for every reply, however odd.

use std::collections::HashSet;

use flawlab_core::{Outcome, Task};
use flawlab_tasks::read::{Ending, without_reasoning};
use flawlab_tasks::read_text;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::READ_TASKS;

const CODE: &str = "int f(int *p)\n{\nreturn p[1];\n}";

/// Pieces that the readers react to, since random characters seldom reach far into them.
const PIECES: &str = "Yes|no|High|7.5|3|-|0|99999999999|line |Line 2:|, |. | |\n|\r\n|:|?|`|```|**|\"|{|}\
    |<result>|</result>|<think>|</think>|\"lines\": [|\\boxed{|// Code Start|// Code End|// Location\
    |Answer:|Question:|Description:|the code is |not |vulnerable|severity |Wait|If |return p[1];|/*\
    |é|İ|’|–|◁|😀|I can't help";

fn text() -> impl Strategy<Value = String> {
    let piece = prop::sample::select(PIECES.split('|').map(String::from).collect::<Vec<_>>());
    let piece = prop_oneof![9 => piece, 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_consistent_answer(text in text(), cut_off: bool) {
        let ending = if cut_off { Ending::CutOff } else { Ending::Finished };
        prop_assert!(without_reasoning(&text).is_none_or(|visible| text.contains(visible)));
        for task in READ_TASKS {
            let read = read_text(task, &text, ending, CODE);
            let answered = read.outcome == Outcome::Answered;
            let values = [
                read.label.is_some(),
                read.severity.is_some(),
                read.lines.is_some(),
                read.description.is_some(),
            ];
            prop_assert_eq!(values, READ_TASKS.map(|other| answered && other == task));
            prop_assert_eq!(read.reason.is_none(), answered);
            prop_assert_eq!(read.text.as_ref(), Some(&text));
            let lines = read.lines.unwrap_or_default();
            prop_assert!(lines.iter().all(|line| (1..=4).contains(line)));
            prop_assert_eq!(lines.iter().collect::<HashSet<_>>().len(), lines.len());
        }
    }

    #[test]
    fn reasoning_never_changes_the_verdict(thought in text()) {
        let text = format!("<think>{}</think>No", thought.replace("</think>", ""));
        prop_assert_eq!(read_text(Task::Detect, &text, Ending::Finished, CODE).label, Some(false));
    }
}

#[test]
fn an_answer_is_found_after_a_megabyte() {
    let filler = "The loop copies one more byte of the name into the buffer that it was given, ";
    let text = filler.repeat(14_000) + "\nFinal answer: 3";
    assert_eq!(read_text(Task::Locate, &text, Ending::Finished, CODE).lines, Some(vec![3]));
}
