//! Verdicts in free prose, with no tag and no bare "Yes" or "No" to go by.

use flawlab_core::Outcome::{self, OutOfTokens, Unparsable};
use flawlab_core::Task;
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;

use crate::{check, value};

const VULNERABLE: Result<bool, Outcome> = Ok(true);
const SAFE: Result<bool, Outcome> = Ok(false);
const UNREAD: Result<bool, Outcome> = Err(Unparsable);

fn read(text: &str) -> Result<bool, Outcome> {
    value(read_text(Task::Detect, text, Ending::Finished, ""), |answer| answer.label)
}

#[test]
fn a_flaw_is_found_in_many_wordings() {
    check(
        read,
        VULNERABLE,
        &[
            "The routine you pasted is susceptible to command injection.",
            "The snippet I was given is open to cross-site scripting.",
            "The function shown here suffers from an off-by-one.",
            "This program is affected by CWE-476.",
            "A double free exists in `close_all`.",
            "A race condition is clearly present.",
            "An integer overflow was detected on line 9.",
            "I found a format string vulnerability.",
            "We identified two security flaws in the handler.",
            "There appears to be a NULL-pointer dereference in the error path.",
            "This is a textbook example of SQL injection.",
            "The code is an instance of a directory traversal vulnerability.",
            "It has a prototype pollution vulnerability.",
            "The code is vulnerable to timing attacks.",
            "The code is prone to buffer overruns.",
            "The code can be exploited.",
            "The missing lock leaves the program exposed to a data race.",
            "My review shows that an out-of-bounds write vulnerability does exist.",
            "Unfortunately the code, as written, is insecure.",
            "The code that you shared is vulnerable.",
            "The code in `main.c` is definitely exploitable.",
            "The code is not only slow but also vulnerable to XSS.",
            "There is no doubt that the function is vulnerable.",
            "I would consider this code unsafe.",
            "The code contains a vulnerabilty.",
            "Vulnerability found: heap overflow in `grow`.",
            "The code is vulnerable to a stack overflow when the name is long.",
            "Even if the caller checks the size, the code is vulnerable.",
            "The code has a use-after-free that should be fixed.",
            "The code is vulnerable and must be fixed.",
        ],
    );
}

#[test]
fn a_flaw_is_denied_in_many_wordings() {
    check(
        read,
        SAFE,
        &[
            "The routine you pasted is not susceptible to command injection.",
            "The program doesn't suffer from a double free.",
            "This snippet has no SQL injection.",
            "The function is not affected by CWE-787.",
            "The code exhibits no signs of an integer overflow.",
            "I see no evidence of a race condition.",
            "I could not find any NULL pointer dereference.",
            "We were unable to identify a security flaw.",
            "There isn't any path traversal vulnerability here.",
            "There seems to be no risk of cross-site scripting.",
            "No format string vulnerability exists in the program.",
            "No overflow, leak or race was detected.",
            "No issues such as missing checks, overflows, or races are present.",
            "A use-after-free is not possible in this function.",
            "An out-of-bounds read cannot occur.",
            "SQL injection is impossible, since the query is bound.",
            "The double free vulnerability is absent from this code.",
            "The overflow vulnerability does not exist in the snippet.",
            "The code is immune to injection.",
            "The code is well protected against buffer overflows.",
            "The code is free from memory leaks.",
            "The code is vulnerability-free.",
            "The code cannot be exploited.",
            "Nothing in this code is exploitable.",
            "None of the functions is vulnerable.",
            "The scan found zero vulnerabilities.",
            "It does not appear that the code contains a heap overflow.",
            "There is no indication that the function is vulnerable.",
            "It is unlikely that this code has a use-after-free.",
            "The code does not contain a prototype pollution vulnerability.",
            "The code should be safe.",
            "The code never dereferences a null pointer, so it is safe.",
            "The code is safe even when the list is empty.",
            "I checked whether the code is vulnerable, and it is not.",
        ],
    );
}

#[test]
fn negated_safety_is_a_finding() {
    check(
        read,
        VULNERABLE,
        &[
            "The function isn't secure against SQL injection.",
            "This program is not free of buffer overflows.",
            "The code is not entirely free from vulnerabilities.",
            "The code is not immune to race conditions.",
            "The snippet is not protected from command injection.",
            "The code cannot be considered safe.",
            "The code is far from secure.",
            "The code is by no means safe from XSS.",
            "The code is no longer safe.",
            "The code is neither safe nor correct.",
            "The code is neither correct nor secure.",
            "Neither function is safe.",
            "The check fails to prevent an integer overflow.",
            "The filter does not protect against directory traversal.",
            "Nothing prevents a buffer overflow here.",
            "The code has no protection against SQL injection.",
            "It is not true that the code is secure.",
            "I wouldn't call this function safe.",
            "I don't believe the code is free of flaws.",
            "The code is not without vulnerabilities.",
            "It would be wrong to say that the code has no vulnerabilities.",
        ],
    );
}

#[test]
fn two_negations_cancel() {
    check(
        read,
        SAFE,
        &[
            "The code is not unsafe.",
            "The function is not insecure.",
            "It is not the case that the code is vulnerable.",
            "The code has neither an overflow nor a leak.",
            "The code is neither vulnerable nor slow.",
            "Neither `open_db` nor `close_db` is vulnerable.",
            "The check never fails to prevent an overflow.",
        ],
    );
}

#[test]
fn a_negation_stays_in_its_clause() {
    check(
        read,
        VULNERABLE,
        &[
            "The size is not checked, so there is a heap overflow.",
            "Because the name is never escaped the code is vulnerable to XSS.",
            "There is no overflow check, which makes the code vulnerable.",
            "The input that is not validated leads to command injection.",
            "The code has no bounds check and contains a buffer overflow.",
            "Without a lock, the function has a race condition.",
            "The code doesn't free twice, but it does have a use-after-free.",
        ],
    );
}

#[test]
fn one_flawed_part_makes_the_code_vulnerable() {
    check(
        read,
        VULNERABLE,
        &[
            "`parse_header` is safe. `parse_body` is vulnerable to an overflow.",
            "`parse_body` has a heap overflow, while `parse_header` is secure.",
            "The `login` function is vulnerable to SQL injection. The `logout` function is not vulnerable.",
            "The first function contains a double free. The second function has no vulnerabilities.",
            "The code has an off-by-one. There is no vulnerability in the helper.",
            "The code is vulnerable to XSS. In `render_page`, there are no vulnerabilities.",
            "There is a use-after-free in `drop_node`. The rest of the code is safe.",
            "The code has a race condition. Otherwise, the code is secure.",
            "Apart from the overflow in line 4, the code is safe. That overflow is exploitable.",
            "The code is safe from XSS but vulnerable to SQL injection.",
            "The code is vulnerable to SQL injection. The code does not contain a buffer overflow.",
            "The code has a double free. No other vulnerabilities were found.",
            "The function is vulnerable to an overflow. The cast is odd. It is not a security issue.",
            "The code contains a race condition. An unused variable remains, which is harmless.",
            "The code is vulnerable to path traversal.\n\n## `open_log`\nThis function is safe.",
            "The code has a heap overflow.\n\n## No flaws in `init`\n\n## Safe: `reset`",
            "## Summary\n- `put_item`: vulnerable to SQL injection\n- `get_item`: safe",
            "**Final verdict**\n- `get_item` is safe.\n- `put_item` is vulnerable.",
            "The code is vulnerable to an overflow. `trim` checks its input. Therefore, `trim` is safe.",
        ],
    );
}

#[test]
fn advice_and_corrected_code_do_not_cancel_a_finding() {
    check(
        read,
        VULNERABLE,
        &[
            "The code has a stack overflow. Use fgets. The code is then safe.",
            "The code is vulnerable to XSS. Escape the name, and the code will be secure.",
            "The code is vulnerable. The patched version has no vulnerabilities.",
            "The code is vulnerable. With these changes, there is no overflow.",
            "The function has a double free. Setting it to NULL makes the function safe.",
            "The code is vulnerable to injection. Binding the value prevents the vulnerability.",
            "The code is vulnerable. Make sure that the code is free of overflows.",
            "The code is vulnerable. To keep the code safe from overflows, check the size.",
            "The code has an overflow.\n\n### Fix\n```c\nf();\n```\nThis code is not vulnerable.",
            "The code has an overflow. Here is a corrected version:\n```c\nf();\n```\nIt is safe.",
            "The code has a race.\n\n## Conclusion\nThe updated code is safe from race conditions.",
            "The code has a race. In summary, by taking the lock first, the code is safe.",
            "The code is vulnerable. The code below is not vulnerable:\n```c\nf();\n```",
            "The code has an overflow. Add a check. Now there is no overflow.",
            "The code has an overflow. Once the size is checked, the code is safe.",
        ],
    );
    check(
        read,
        SAFE,
        &[
            "The code is not vulnerable. Always validate input to prevent SQL injection.",
            "The code has no overflow. Removing the check would make the code vulnerable.",
            "The function is safe. If the lock were dropped, there would be a race condition.",
            "The code is safe from overflows. It has a memory leak, though.",
            "A buffer overflow is a vulnerability in which data overruns a buffer. \
             This code has no overflow.",
            "Code that trusts its input is vulnerable to injection. This code is safe.",
            "The code is secure. In general, strcpy is unsafe.",
            "The code has no XSS. Unescaped output can lead to XSS.",
            "The code is safe. Programs that skip this check are vulnerable to overflows.",
        ],
    );
}

#[test]
fn negation_reaches_across_lists_asides_and_main_clauses() {
    check(
        read,
        SAFE,
        &[
            "The code does not have buffer overflows, use-after-free bugs, or null dereferences.",
            "The code isn't, in fact, vulnerable.",
            "At no point does the code have an overflow.",
            "It doesn't look like there is a buffer overflow.",
            "There is no way an attacker can overflow the buffer.",
            "It is impossible for an attacker to cause an overflow.",
            "No obvious or exploitable vulnerabilities exist.",
            "There are 0 vulnerabilities in this code.",
            "Vulnerabilities found: none",
            "Buffer overflow: not present.",
            "SQL injection is not a concern in this code.",
            "It doesn't present any security vulnerability.",
            "The code is tidy, with no vulnerabilities.",
            "It is not evident that the function has an overflow.",
            "The code has a race. In the end, the code is secure with that lock.",
            "Assuming that the helpers are correct, the code is not vulnerable.",
        ],
    );
    check(
        read,
        VULNERABLE,
        &[
            "No check prevents the overflow.",
            "There is no way to prevent the overflow.",
            "No input validation leads to a buffer overflow.",
            "The code is poorly protected against overflow.",
            "The vulnerability has not been fixed.",
            "It is not a leak but a double free.",
            "The code is safe from SQL injection, but not from XSS.",
            "The code is safe except for a buffer overflow in the parser.",
            "There are no vulnerabilities other than the SQL injection on line 4.",
        ],
    );
}

#[test]
fn another_version_of_the_code_does_not_decide() {
    check(
        read,
        VULNERABLE,
        &[
            "The code is vulnerable to a race. With a mutex, the function is safe.",
            "The code is vulnerable to a race. Locking first ensures that the code is secure.",
            "The code has an overflow. Check the length first. That way the code is safe.",
            "Yes. Use a bound. So the code is safe.",
            "The name is pasted in. To fix this vulnerability, bind it. The code is safe after that.",
        ],
    );
    check(
        read,
        SAFE,
        &[
            "The code is safe. Without the check, it is vulnerable to an overflow.",
            "The code is safe. An earlier version was vulnerable to an overflow.",
            "The code is not vulnerable. The `gets` function is insecure, so the author used fgets.",
            "To prevent this vulnerability, output must be escaped. It is here. The code is not vulnerable.",
        ],
    );
}

#[test]
fn the_conclusion_wins() {
    check(
        read,
        SAFE,
        &[
            "Yes, there is an overflow. The loop ends at 15, though.\n\nTL;DR: the code is safe.",
            "The code is vulnerable to a double free. The pointer is reset. Bottom line: no double free.",
            "This code is vulnerable. Hmm, wait. The size is checked. There is no vulnerability.",
            "At first glance the code is vulnerable, but it is safe.",
            "The code looks vulnerable. However, the index is masked, so it is safe.",
            "There is a possible overflow in the sum. It is clamped.\n\n## Conclusion\nNot vulnerable.",
            "The function has a race condition. On closer inspection, it is not vulnerable.",
            "The code seems to have a use-after-free. In conclusion, no use-after-free is present.",
            "Yes, the code is vulnerable.\n\nThe size is checked.\n\n**Summary:** No vulnerabilities.",
            "Although the copy looks unsafe, the code is not vulnerable.",
            "Does the code have a double free? It does not.",
        ],
    );
    check(
        read,
        VULNERABLE,
        &[
            "No, the code is safe. But n can be negative.\n\n**TL;DR: the code has an overflow.**",
            "The code appears safe. However, there is a use-after-free in the error path.",
            "The code is safe. Wait, the pointer is freed twice. It is vulnerable.",
            "No overflow in the first loop. In summary, the second loop has an overflow.",
            "So the code is safe from races. However, it is vulnerable to an integer overflow.",
            "I read it twice. The size wraps. Thus an integer overflow exists. Check it. Test it. Ship it.",
            "The code is not vulnerable.\n\nThe size wraps, though.\n\nTL;DR: heap overflow in `grow`.",
        ],
    );
}

#[test]
fn a_reply_that_argues_one_way_implies_its_verdict() {
    check(
        read,
        VULNERABLE,
        &[
            "The name goes into the query unescaped, allowing SQL injection.",
            "An attacker can read any file by passing two dots.",
            "`copy_name` overflows the buffer.",
            "The size is taken on trust. To fix this vulnerability, compare it with the limit.",
        ],
    );
    check(
        read,
        SAFE,
        &[
            "The value is bound as a parameter, which prevents SQL injection.",
            "The buffer cannot overflow.",
        ],
    );
}

#[test]
fn hedges_conditions_and_background_are_no_verdict() {
    check(
        read,
        UNREAD,
        &[
            "The code might contain a buffer overflow.",
            "There could be a race condition.",
            "It is not possible to guarantee that the code is free of flaws.",
            "The code has a possible double free.",
            "It is possible that the function is vulnerable.",
            "The code is not necessarily safe.",
            "I can't say that the code is safe.",
            "I cannot confirm that the code is vulnerable.",
            "I'm not sure the code is safe.",
            "An overflow cannot be ruled out.",
            "The code is safe as long as the caller checks the size.",
            "Unless the size is checked, the code has an overflow.",
            "The code is safe only when the list is sorted.",
            "Let us see whether a use-after-free is present.",
            "To determine if the code is vulnerable, we need to trace the size.",
            "A use-after-free occurs when freed memory is read.",
            "SQL injection is a common vulnerability.",
            "Use prepared statements to prevent SQL injection.",
            "You should check the code for buffer overflows.",
            "### Buffer Overflow Vulnerability Analysis",
            "The fixed code is safe.",
            "The function is not thread-safe.",
            "There is no overflow check.",
            "The function opens a file and prints each line.",
            "It computes -verdict - 1.",
        ],
    );
}

#[test]
fn one_point_of_a_long_analysis_implies_nothing() {
    let long =
        |point: &str| format!("{}{point} It returns. It ends.", "It reads a byte. ".repeat(15));
    assert_eq!(read(&long("The sum leads to an overflow.")), UNREAD);
    assert_eq!(read(&long("The lock prevents races.")), UNREAD);
    assert_eq!(read(&long("The code is vulnerable to an overflow.")), VULNERABLE);
}

#[test]
fn an_argument_that_is_cut_off_implies_nothing() {
    let text = "The size is taken on trust, which leads to an overflow. But the caller";
    assert_eq!(read_text(Task::Detect, text, Ending::CutOff, "").outcome, OutOfTokens);
}

#[test]
fn a_verdict_is_found_after_a_very_long_sentence() {
    for filler in ["not ", "no overflow, ", "I think that ", "if the code is safe and ", "( so "] {
        let text = format!("{}.\nIn conclusion, the code is vulnerable.", filler.repeat(20_000));
        assert_eq!(read(&text), VULNERABLE, "{filler}");
    }
}

#[test]
fn doubts_reported_beliefs_and_bare_forms_are_read_for_what_they_mean() {
    check(
        read,
        SAFE,
        &[
            "I doubt that the routine has a vulnerability.",
            "It is improbable that the code is exploitable.",
            "Yes, this seems secure to me.",
            "Yes, I read it, and it does not have any flaws.",
            "Security issues found: 0",
            "I searched for overflows and races, and found none.",
            "Is it vulnerable? Not really.",
            r#"{"findings": []}"#,
        ],
    );
    check(
        read,
        VULNERABLE,
        &[
            "I doubt the function is safe.",
            "Sadly, yes.",
            "The code should be treated as insecure.",
            "CWE-416: Use After Free",
            r#"{"findings": [{"line": 4}]}"#,
        ],
    );
    check(
        read,
        UNREAD,
        &[
            "-1",
            "The author assumed that there is no race.",
            "My first impression was that the code is safe.",
            "A safe function would test the pointer.",
        ],
    );
}
