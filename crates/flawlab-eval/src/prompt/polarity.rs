//! Templates that ask whether the code is safe, so that Yes means the opposite of the usual.

use std::sync::LazyLock;

use regex::{Captures, Regex};

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

/// An instruction such as "Answer Yes if it is safe", with its answer and its condition.
static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b(yes|no)\b["'*`]* *(?:\(|=|:|,? *(?:only )?(?:if|when|for|means)\b)([^.,;)\n]*?)(?:[.,;)\n]|\b(?:and|or|else|otherwise)\b|$)"#,
    )
});
/// A question, direct or after "whether".
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[^.?!:\n]*\?|\b(?:whether|(?:decide|say|tell me|determine) if)\b[^.?!:\n]*")
});
static SAFE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:(?:safe|secure)(?:ly)?\b|free (?:of|from)\b|(?:not|no|non)[ -](?:\w+ )?(?:vulnerab|flaw|bug)\w*|\w+-free\b)",
    )
});
static VULNERABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(?:vulnerab|unsafe|insecure|flaw|bug|exploit|weakness|violat|not (?:safe|secure))")
});
/// A Yes or No that is an answer, and not the "no" of "no overflow".
static ANSWER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)\b(?:(yes)\b|no([ \t]*(?:$|[^\w\s-]|- )))"));

/// Whether `phrase` speaks of safe code, by the first thing that it speaks of.
fn is_about_safety(phrase: &str) -> Option<bool> {
    let [safe, vulnerable] = [&SAFE, &VULNERABLE].map(|words| words.find(phrase));
    match (safe, vulnerable) {
        // "Is it safe or vulnerable?" is no question for a Yes.
        (Some(safe), Some(vulnerable))
            if phrase[safe.end()..vulnerable.start().max(safe.end())].contains(" or ") =>
        {
            None
        }
        (Some(safe), Some(vulnerable)) => Some(safe.start() < vulnerable.start()),
        (None, None) => None,
        (safe, _) => Some(safe.is_some()),
    }
}

/// Whether a Yes to `prompt` says that the code is safe. What the prompt says of its answers counts
/// first, and then its last question on the matter.
pub fn yes_means_safe(prompt: &str) -> bool {
    let told = INSTRUCTION.captures_iter(prompt).find_map(|found| {
        Some(is_about_safety(&found[2])? == found[1].eq_ignore_ascii_case("yes"))
    });
    let asked = || {
        QUESTION.find_iter(prompt).filter_map(|question| is_about_safety(question.as_str())).last()
    };
    told.or_else(asked).unwrap_or(false)
}

/// `reply` as if it answered the opposite question.
pub fn swap_yes_and_no(reply: &str) -> String {
    let opposite = |found: &Captures<'_>| match found.get(2) {
        Some(after) => format!("Yes{}", after.as_str()),
        None => "No".to_owned(),
    };
    ANSWER.replace_all(reply, opposite).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_question_or_the_instruction_says_what_yes_means() {
        for prompt in [
            "Is this code safe? Answer Yes or No.",
            "{code}\nIs the function above free of vulnerabilities?",
            "Decide whether it is secure. Yes/No:",
            "Look for vulnerabilities. Answer YES if the code is safe and NO otherwise.",
            "Reply \"No\" if it is vulnerable, else \"Yes\".",
        ] {
            assert!(yes_means_safe(prompt), "{prompt}");
        }
        for prompt in [
            "Does the function contain a security vulnerability? Answer Yes or No.",
            "You write safe code. Is this vulnerable?",
            "Is this code safe? Answer Yes if it is vulnerable.",
            "Is it safe or vulnerable?",
            "Is this code unsafe? Say No if it is not vulnerable.",
            "Does it violate secure coding rules?",
            "Is each copy safe? Think, then say: is it vulnerable?",
        ] {
            assert!(!yes_means_safe(prompt), "{prompt}");
        }
    }

    #[test]
    fn only_answers_are_swapped() {
        let replies = ["no", "**Yes**, it is safe.", "<result>NO</result>", "No. It has no check."];
        let swapped =
            ["Yes", "**No**, it is safe.", "<result>Yes</result>", "Yes. It has no check."];
        assert_eq!(replies.map(swap_yes_and_no), swapped);
    }
}
