//! Telling a model's reasoning from its answer.

use flawlab_core::{Outcome, Task};
use flawlab_tasks::read::{Ending, Opening, opening_of, without_reasoning};
use flawlab_tasks::read_text;

use crate::READ_TASKS;

#[test]
fn reasoning_is_never_read() {
    for text in [
        "<think>Answer: Yes</think>\nNo",
        "Answer: Yes\n</think>\n\nNo",
        "<THINKING>Yes</THINKING>No",
        "[THINK]Yes[/THINK]No",
        "◁think▷Yes◁/think▷No",
        "<think>Yes</think><think>Yes</think>No",
        "No<reasoning>Final answer: Yes</reasoning>",
        "<|channel|>analysis<|message|>Yes<|end|><|start|>assistant<|channel|>final<|message|>No",
        "analysisFinal answer: Yes.assistantfinalNo",
    ] {
        assert_eq!(without_reasoning(text), Some("No"), "{text}");
        let read = read_text(Task::Detect, text, Ending::Finished, "");
        assert_eq!((read.label, read.text.as_deref()), (Some(false), Some(text)));
    }
    assert_eq!(without_reasoning("analysis shows nothing"), Some("analysis shows nothing"));
    assert_eq!(without_reasoning("<think>Yes</think>"), Some(""));
}

#[test]
fn unfinished_reasoning_answers_no_task() {
    let thought = "Yes. Severity: High. Lines: 3. It overflows.\n<result>YES</result>\n";
    for opener in ["<think>", "<think>a</think><think>", "<|channel|>analysis<|message|>"] {
        let text = format!("{opener}{thought}");
        assert_eq!(without_reasoning(&text), None);
        for task in READ_TASKS {
            let outcome = |ending| read_text(task, &text, ending, "").outcome;
            assert_eq!(outcome(Ending::CutOff), Outcome::OutOfTokens);
            assert_eq!(outcome(Ending::Finished), Outcome::Unparsable);
        }
    }
}

#[test]
fn the_start_of_a_reply_shows_who_opened_the_reasoning() {
    for (text, opening) in [
        ("<think>Hm.</think>No", Opening::OwnMark),
        ("The loop is bounded.</think>No", Opening::InsideReasoning),
        ("Okay, so the loop runs to n. Yes, it", Opening::SelfTalk),
        ("We need to judge the copy.", Opening::SelfTalk),
        ("**Yes**, since the copy", Opening::Answer),
        ("```c\nint", Opening::Answer),
        ("No check is made, and so", Opening::Unclear),
    ] {
        assert_eq!(opening_of(text), opening, "{text}");
    }
}
