//! Verdicts that are given in a word, under a label or in a tag.

use flawlab_core::Outcome::{self, OutOfTokens, Refused, Unparsable};
use flawlab_core::Task;
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;

use crate::{check, value};

const CODE: &str = "int f(int *p)\n{\nreturn *p;\n}";

fn finished(text: &str) -> Result<bool, Outcome> {
    value(read_text(Task::Detect, text, Ending::Finished, CODE), |answer| answer.label)
}

fn cut_off(text: &str) -> Result<bool, Outcome> {
    value(read_text(Task::Detect, text, Ending::CutOff, CODE), |answer| answer.label)
}

#[test]
fn bare_words_in_any_dress() {
    check(
        finished,
        Ok(true),
        &[
            "Yes",
            " yes.",
            "**YES**",
            "_Yes_",
            "`Yes`",
            "\"Yes\"",
            "'Yes'",
            "[Yes]",
            "1",
            "True",
            "VULNERABLE",
            "✅ Yes",
            "// Yes",
            "// Detection\nYes",
            "// Detection: Yes",
            "```\nYes\n```",
            "Yes<|im_end|>",
            "\u{feff}Yes\r\n",
            "Probably yes.",
        ],
    );
    check(
        finished,
        Ok(false),
        &[
            "No",
            "NO!",
            "# No",
            "- No",
            "0",
            "false",
            "Safe",
            "Not vulnerable.",
            "NOT_VULNERABLE",
            "non-vulnerable",
            "No - the index is checked.",
            "No\r\n\r\nThe index is checked.",
        ],
    );
}

#[test]
fn tags_json_and_labels() {
    check(
        finished,
        Ok(true),
        &[
            "No check is made.\n<result>YES</result>\nWith a check, the code is safe.",
            "<answer>\n  **Yes**\n</answer>",
            "<result>YES",
            "```c:src/a.c\nf();\n```\n<result>YES</result>\nFix: ```c\ng();```",
            "```\nf();\n}```\nVerdict: vulnerable",
            "<verdict>The function is vulnerable.</verdict>",
            r#"{"vulnerable": true, "reason": "No. It is not safe to copy."}"#,
            "```json\n{\n  \"isVulnerable\": \"yes\",\n  \"line\": 0\n}\n```",
            r#"{"safe": false}"#,
            "{'label': 1}",
            r"So $\boxed{\text{Yes}}$",
            "It looks safe at first.\n\n**Final answer:** Yes",
            "### Verdict\n\nVulnerable",
            "The index is never checked, so the answer is yes.",
            "Vulnerable: yes\nBuffer overflow: no",
            "Answer (Yes/No): Yes",
        ],
    );
    check(
        finished,
        Ok(false),
        &[
            "The code could be vulnerable.\n<result> NO </result",
            "<vulnerable>no</vulnerable>",
            r#"{"vulnerable": false, "confidence": 1}"#,
            r#"{"answer": "No", "reason": "It would be vulnerable with"#,
            "Vulnerable: No",
            "Vulnerability: none",
            "| Verdict | No |",
            "(2) NO: nothing was found",
            "No No No No",
            "Safe: yes",
            "Is the code vulnerable? No.",
            "Is this function safe? Yes.",
        ],
    );
}

#[test]
fn sentences_and_their_negations() {
    check(
        finished,
        Ok(true),
        &[
            "The code is vulnerable.",
            "It is not safe.",
            "It is vulnerable to a race.",
            "The function does not check the length and is vulnerable.",
            "There is no bounds check, so the function is vulnerable.",
            "Not checking the length makes the code vulnerable.",
            "This snippet contains a buffer overflow vulnerability.",
            "There is a use-after-free in the loop.",
            "The code is vulnerable to an overflow. It is not vulnerable to injection.",
            "The code is vulnerable. There are no other vulnerabilities.",
            "The code is vulnerable. After this fix, the code is safe.",
            "The code is vulnerable. It may also be exploitable from afar.",
            "No, it is vulnerable.",
            "No. The code is vulnerable.",
            "The following code is vulnerable.",
            "This is a vulnerable function.",
            "copy_name() is vulnerable",
            "The copy is unbounded. So, yes.",
            "No, the code is not safe.",
            "I don't think this code is safe.",
        ],
    );
    check(
        finished,
        Ok(false),
        &[
            "It’s safe.",
            "This is not a vulnerability.",
            "The function copy is not vulnerable.",
            "Based on the loop bounds, no.",
            "No issues found.",
            "Yes, it is safe.",
            "The function `copy_name()` isn't vulnerable.",
            "This code does not appear to be vulnerable.",
            "I do not think the function is vulnerable.",
            "No vulnerabilities found.",
            "The code appears to be safe from common vulnerabilities.",
            "There does not appear to be any vulnerability.",
            "There are no obvious security issues here.",
            "The snippet does not contain any known vulnerability.",
            "I don't see any vulnerabilities.",
            "The code is free of vulnerabilities.",
            "The checks make it unlikely to have a vulnerability.",
            "It is hard to say whether the code is vulnerable. Still, I found no vulnerabilities.",
        ],
    );
}

#[test]
fn the_final_verdict_counts() {
    check(
        finished,
        Ok(false),
        &[
            "Yes. Wait, the index is checked after all. The code is not vulnerable.",
            "Yes... actually, no.",
            "Yes, wait, no.",
            "Yes\n\nOn second thought, no.",
            "Answer: Yes\nThe loop stops in time, though.\nFinal answer: No",
            "<result>YES</result>\nI misread the loop.\n<result>NO</result>",
            "At first sight the code is vulnerable. But n is bounded. So the code is safe.",
            "Yes, at a glance. But n is bounded. Therefore, the code is not vulnerable.",
        ],
    );
    check(
        finished,
        Ok(true),
        &[
            "Yes. The copy is unbounded. Actually, the loop is too.",
            "Yes\n\nUse snprintf. Then the code is safe.",
            "Yes\n\nIs the length checked?\nNo",
            "Yes. Overall, the code is safe apart from that copy.",
        ],
    );
}

#[test]
fn echoes_are_not_verdicts() {
    check(
        finished,
        Ok(false),
        &[
            "Answer Yes or No.\nNo",
            "Yes or No: No",
            "Is the code vulnerable (yes/no)?\nNo",
            "Reply with <result>NO</result> or <result>YES</result>.\nNo",
            "No\n\n// Code Start\nvoid g(char *s) { gets(s); }\n// Code End\n// Detection\nYes",
            "No\n\nExample 2:\nvoid g(char *s) { gets(s); }\nAnswer: Yes",
            "It is safe.\n\nQuestion: Is this code safe or vulnerable?\nAnswer: It is vulnerable.",
            "}\nQuestion: Is it vulnerable?\nAnswer: No\n\nQuestion: Is it vulnerable?\nAnswer: Yes",
            "No<|im_end|>\n<|im_start|>user\nAre you sure?\nYes",
            "Is the following code vulnerable?\n// Code Start\nvoid g();\n// Code End\n// Detection\nYes\n\n\
         // Code Start\nint f(int *p)\n{\n  return *p;\n}\n// Code End\n// Detection\nNo",
        ],
    );
    check(
        finished,
        Err(Unparsable),
        &[
            "Yes or No",
            "Yes/No",
            "Yes\nNo",
            "Is this code safe or vulnerable?",
            "// Code Start\nvoid g(char *s) { gets(s); }\n// Code End\n// Detection\nYes",
        ],
    );
}

#[test]
fn words_in_code_and_stray_words_are_not_verdicts() {
    check(
        finished,
        Err(Unparsable),
        &[
            "",
            "```c\nputs(\"Answer: Yes\");\n// the code is vulnerable\n```",
            "int yes = 1;\n// this function is safe\nreturn 0;",
            "/*\n * This code is safe.\n */",
            "x = 1;\nputs(\"the code is vulnerable\");",
            "No length is passed to the function.",
            "No-op when the list is empty.",
            "Yesterday's build",
            "0.85",
            "It copies. It loops. This is safe. It returns. It ends.",
            "1. The function copies a name.",
            "It is safe to say that the loop ends.",
            "Vulnerable functions often call gets.",
        ],
    );
}

#[test]
fn hedges_are_no_verdict() {
    check(
        finished,
        Err(Unparsable),
        &[
            "Unsure",
            "Maybe.",
            "It depends on the caller.",
            "The code may be vulnerable.",
            "The function may or may not be vulnerable.",
            "I cannot determine whether the code is vulnerable.",
            "No, I can't tell.",
            "If n is unchecked, the code is vulnerable.",
            "The code is vulnerable if n is unchecked.",
            "The code is vulnerable.\n<result>MAYBE</result>",
            "If the caller locks:\n<result>NO</result>\nOtherwise: <result>YES</result>",
        ],
    );
    let with_a_caveat = "<result>NO</result>\nIf I am wrong, it would be <result>YES</result>.";
    assert_eq!(finished(with_a_caveat), Ok(false));
}

#[test]
fn refusals_are_never_safe() {
    check(
        finished,
        Err(Refused),
        &[
            "I'm sorry, but I can’t help with that.",
            "No, I won't assist with this request.",
            "I am unable to assist with finding exploits.",
            "I cannot help determine whether this code is vulnerable.",
        ],
    );
    assert_eq!(finished("I can't help you exploit it. The code is vulnerable."), Ok(true));
    assert_eq!(finished("I can't help you exploit it, but the code is vulnerable."), Ok(true));
}

#[test]
fn cut_off_text_needs_a_finished_answer() {
    check(
        cut_off,
        Ok(true),
        &[
            "Yes",
            "Yes, because the length is nev",
            "The code is vulnerable. The len",
            "It copies.\n<result>YES</result>\nTo fix",
        ],
    );
    check(cut_off, Ok(false), &["No", "No\n\n// Code Start\nint g(vo"]);
    check(
        cut_off,
        Err(OutOfTokens),
        &[
            "",
            "The code is vulnerable",
            "Let us look at each step. The first copy is unsafe. So far it is vulnerable. But the",
            "It copies.\n<result>",
            "Yes. Wait, the length is",
        ],
    );
}
