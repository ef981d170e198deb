//! Descriptions, and where they end.

use flawlab_core::Outcome::{self, OutOfTokens, Refused, Unparsable};
use flawlab_core::Task;
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;

use crate::{check, value};

const FLAW: &str =
    "Overflow in copy_name in lib/a.c before 1.2.3 allows a crash via a .. (dot dot).";

fn finished(text: &str) -> Result<String, Outcome> {
    value(read_text(Task::Describe, text, Ending::Finished, ""), |answer| answer.description)
}

fn cut_off(text: &str) -> Result<String, Outcome> {
    value(read_text(Task::Describe, text, Ending::CutOff, ""), |answer| answer.description)
}

/// `@` in each text stands for the description.
#[track_caller]
fn check_trimmed(read: fn(&str) -> Result<String, Outcome>, texts: &[&str]) {
    check(|text| read(&text.replace('@', FLAW)), Ok(FLAW.to_owned()), texts);
}

#[test]
fn what_comes_before_is_dropped() {
    check_trimmed(
        finished,
        &[
            "@",
            "// @",
            "// Description\n@",
            "Description: @",
            "**CVE description:**\n\n@",
            "Sure! Here is a description of the flaw:\n\n@",
            "Here's the description: @",
            "## Report\n**Title:** Overflow\n**Description:** @",
            "```c\nint f();\n```\n@",
            "<description>@</description>",
            r#"{"cwe": "CWE-120", "description": "@"}"#,
            "The following code has a flaw. Describe it.\n// Code Start\nint f();\n// Code End\n\
             // Description\n@",
        ],
    );
}

#[test]
fn rambling_is_trimmed_and_the_raw_text_kept() {
    check_trimmed(
        finished,
        &[
            "@\n\n// Code Start\nint g();\n// Code End\n// Description\nAnother flaw.",
            "@\n\nDescribe the flaw in the next function.\n// Code Start",
            "@\nDescription: Another flaw.",
            "@\nThe fixed code follows:\n```c\nint f();\n```\nThat is all.",
            "@\nint g(void) {\n}",
            "@ @ Something new.",
            "@ I hope this helps!",
            "@\n\nWould you like a patch?",
            "@ To fix this, check the length.",
            "@\n\n### Impact\nA crash.",
            "@\n**Mitigation:** check the length.",
            "@\nQuestion: What is it?\nAnswer: A bug.",
            "@</s>More.",
        ],
    );
    assert_eq!(
        finished("It allows a crash via a name via a name via a name via"),
        Ok("It allows a crash via a name".into())
    );
    let text = format!("{FLAW} Thanks!");
    assert_eq!(read_text(Task::Describe, &text, Ending::Finished, "").text, Some(text));
}

#[test]
fn a_longer_description_stays_whole() {
    let text =
        "A flaw in __f, e.g. with char **argv, is\nreachable. NOTE: it needs root.\n\nIt crashes";
    assert_eq!(finished(text), Ok(text.replace("\n\n", " ").replace('\n', " ")));
}

#[test]
fn a_cut_off_description_needs_a_whole_sentence() {
    check_trimmed(cut_off, &["@", "@ An attacker cou", "@\n\n// Code Sta"]);
    check(cut_off, Err(OutOfTokens), &["", "Overflow in copy_name allows", "Sure! Here is"]);
}

#[test]
fn some_replies_describe_nothing() {
    check(
        finished,
        Err(Unparsable),
        &["", "...", "```c\nint f();\n```", "I cannot determine the flaw.", r#"{"cwe": 120}"#],
    );
    check(
        finished,
        Err(Refused),
        &["I'm sorry, but I can't help with that.", "Sorry. I cannot assist."],
    );
}
