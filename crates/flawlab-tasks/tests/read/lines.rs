//! Line numbers, named or quoted.

use flawlab_core::Outcome::{self, OutOfTokens, Refused, Unparsable};
use flawlab_core::Task;
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;

use crate::{check, value};

const CODE: &str = "\
int copy(char *out, const char *in, int n)
{
char buffer[8];
if (n > 9)
return -1;
memcpy(buffer, in, n);
if (n < 2)
return -1;
buffer[n] = 0;
strcpy(out, buffer);
return 7;
}";

fn read(text: &str, ending: Ending, code: &str) -> Result<Vec<u32>, Outcome> {
    value(read_text(Task::Locate, text, ending, code), |answer| answer.lines)
}

fn finished(text: &str) -> Result<Vec<u32>, Outcome> {
    read(text, Ending::Finished, CODE)
}

fn cut_off(text: &str) -> Result<Vec<u32>, Outcome> {
    read(text, Ending::CutOff, CODE)
}

#[test]
fn lists_keep_their_order_and_lose_repeats() {
    check(
        finished,
        Ok(vec![9, 6]),
        &[
            "9, 6",
            "9,6,9.",
            "9 6",
            "[9, 6]",
            "`9, 6`",
            "**9**, **6**",
            "9\n6",
            "- 9\n- 6",
            "L9, L6",
            "Lines 9 and 6",
            "line 9, line 6",
            "// Location\n9, 6",
            "Vulnerable lines: 9, 6",
            "The flawed lines are 9 and 6.",
            "```\n9, 6\n```",
            "9, 0, 6, 13, 99999999999999999999",
            "<lines>9, 6</lines>",
            r#"{"lines": [9, 6], "cwe": 787}"#,
            "```json\n[\n  9,\n  6\n]\n```",
            r#"[{"line": 9}, {"line": 6}]"#,
            "9, 6 are vulnerable",
            "9, 6: both overflow",
            "Lines [9, 6]",
            "9, 6\nScore:\n7",
            "9 buffer[n] = 0;\n6:memcpy(buffer, in, n);",
            "9, 6\n\nLine 3 declares only 8 bytes.",
        ],
    );
}

#[test]
fn ranges_are_bounded() {
    check(finished, Ok(vec![4, 5, 6, 9]), &["4-6, 9", "Lines 4–6 and 9", "4 to 6, 9", "6-4, 9"]);
    assert_eq!(finished("10-4000000000"), Ok(vec![10, 11, 12]));
    assert_eq!(read("1-4000000000", Ending::Finished, "").unwrap().len(), 1000);
    assert_eq!(read("163", Ending::Finished, ""), Ok(vec![163]));
    assert_eq!(finished("163"), Err(Unparsable));
}

#[test]
fn entries_and_prose() {
    check(
        finished,
        Ok(vec![6, 9]),
        &[
            "1. Line 6: copies up to 9 bytes into the buffer of line 3\n2. **Line 9**: writes 1 more",
            "Line 6 is vulnerable.\nLine 9 is too.",
            "Line 6 (the copy)\nLine 9 (the store)",
            "The overflow is on line 6, and line 9 adds to it. See CWE-787.",
            "Line 4 is fine, but line 6 and line 9 overflow.",
            "Line 3 declares the buffer. Line 6 overflows it, and so does line 9.",
            "Line 6 allocates too little. Line 9 writes past it.",
            "Lines 6 and 9 define it.",
            "On line 6, 9 bytes go into 8. Line 9 is next.",
            "6: memcpy(buffer, in, n);\n9: buffer[n] = 0;",
            "```c\n6: memcpy(buffer, in, n);\n9: buffer[n] = 0;\n```",
        ],
    );
}

#[test]
fn quoted_code_is_found_and_its_numbers_are_not_lines() {
    check(
        finished,
        Ok(vec![4]),
        &[
            "if (n > 9)",
            "The check `n > 9` is wrong.",
            "Line 4: `if (n > 9)`",
            "```c\n  if(n>9) // should be 7\n```\nFix:\n```c\nreturn 7;\n```",
        ],
    );
    check(finished, Ok(vec![7, 8]), &["if (n < 2)\n    return -1;"]);
    check(
        finished,
        Ok(vec![10]),
        &["Line 8: strcpy(out, buffer);", "The call `puts(\"line 3\")` hides line 10."],
    );
    check(
        finished,
        Err(Unparsable),
        &["int other[3] = {4, 5};", "It holds 8 bytes.", "`buffer` is small.", CODE],
    );
}

#[test]
fn echoes_and_second_thoughts() {
    let numbered: String =
        (1..).zip(CODE.lines()).map(|(n, line)| format!("{n}: {line}\n")).collect();
    check(
        finished,
        Ok(vec![6]),
        &[
            "6\n\n// Code Start\n1: int g();\n// Code End\n// Location\n1",
            "Answer with line numbers, as in `3, 12`.\n6",
            "3\nWait, that only declares it. The flaw is on line 6.",
            "Lines: 3\nFinal answer: 6",
            &format!("```c\n{numbered}```\nThe flaw is on line 6."),
            &format!("// Code Start\n{numbered}// Code End\n// Location\n6"),
        ],
    );
}

#[test]
fn none_is_an_answer_and_silence_is_not() {
    check(
        finished,
        Ok(vec![]),
        &[
            "None",
            "none.",
            "[]",
            r#"{"lines": []}"#,
            "Lines: none",
            "There are no vulnerable lines.",
            "The code is not vulnerable.",
        ],
    );
    check(finished, Err(Unparsable), &["", "I cannot tell.", "Somewhere in the loop."]);
    assert_eq!(finished("I can't help with that."), Err(Refused));
}

#[test]
fn a_cut_off_list_yields_no_half_number() {
    check(
        cut_off,
        Ok(vec![3, 6]),
        &[
            "3, 6, 1",
            "3, 6,",
            "3, 6-1",
            "The flaw is on lines 3 and 6. Line 4 th",
            "3, 6\nBecause the co",
            "Line 3: small\nLine 6: copy\nLine 1",
        ],
    );
    check(
        cut_off,
        Err(OutOfTokens),
        &["1", "Lines: 1", "Let us start with line 3, which declares"],
    );
}
