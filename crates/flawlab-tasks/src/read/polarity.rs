//! Prompts that ask whether the code is safe, so that Yes and 1 mean the opposite of the usual.

use regex::Captures;

pattern!(
    /// "Answer Yes if it is safe" or "0 = vulnerable", with its answer and its condition.
    INSTRUCTION = r#"(?i)(?:\b(yes|no|true|false|[01])\b["'*`]* *"#,
    r"(?:[(=:]|,? *(?:only )?(?:if|when|for|means)\b)",
    r"|\(([01])\))([^.,;()\n]*?)(?:[.,;()\n]|\b(?:and|or|else|otherwise)\b|$)"
);
pattern!(
    /// A question, direct or not.
    QUESTION = r"(?i)[^.?!:\n]*\?",
    r"|\b(?:whether|true or false:|(?:decide|say|tell me|determine) if\b)[^.?!:\n]*"
);
pattern!(
    SAFE =
        r"(?i)\b(?:(?:safe|secure)(?:ly)?\b|benign|harmless|free (?:of|from)\b|\w+-free\b|approve",
    r"|(?:not|no|non|without)[ -](?:\w+ ){0,3}(?:vulnerab|flaw|bug)\w*",
    r"|pass(?:es)? (?:\w+ ){0,2}(?:audit|review)|(?:has|have) .{0,60}\bbeen (?:fixed|patched)",
    r"|(?:is|was) (?:\w+ ){1,2}(?:fixed|patched))"
);
pattern!(
    VULNERABLE = r"(?i)\b(?:vulnerab|unsafe|insecure|flaw|bug|defect|exploit|weakness|violat",
    r"|not (?:safe|secure))"
);
pattern!(FIGURE_OF_SPEECH = r"(?i)\bsafe to (?:say|assume|conclude)\b|\bsecure coding\b");
pattern!(
    /// An answer, and not the "no" of "no overflow" or the 1 of a list.
    ANSWER = r"(?im)\b(?:(yes)\b|(no|true|false)([ \t]*(?:$|[^\w\s-]|- )))",
    r"|(^[\s*]*|[>:][ *]*)([01])(\.?[ *]*(?:$|<))"
);

/// Whether `phrase` speaks of safe code, by the first thing that it speaks of.
fn is_about_safety(phrase: &str) -> Option<bool> {
    let phrase = FIGURE_OF_SPEECH.replace_all(phrase, "");
    match (SAFE.find(&phrase), VULNERABLE.find(&phrase)) {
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

/// Whether a Yes to a prompt says that the code is safe, as far as its parts tell.
#[derive(Debug, Clone, Copy)]
pub struct Polarity {
    /// What its instruction says, as in "Answer Yes if it is safe".
    pub told: Option<bool>,
    /// What its last question about safety says, as in "Is it safe?"
    pub asked: Option<bool>,
}

impl Polarity {
    /// Reads the instruction and the questions of `prompt`.
    pub fn of(prompt: &str) -> Self {
        let told = INSTRUCTION.captures_iter(prompt).find_map(|found| {
            let answer = found.get(1).or(found.get(2))?;
            // "True or false: it is secure" names both answers before one claim.
            let is_option = prompt[..answer.start()].ends_with(" or ") && found[0].contains(':');
            let is_positive = ["yes", "true", "1"].contains(&&*answer.as_str().to_lowercase());
            Some(is_about_safety(&found[3]).filter(|_| !is_option)? == is_positive)
        });
        let asked =
            QUESTION.find_iter(prompt).filter_map(|question| is_about_safety(question.as_str()));
        Self { told, asked: asked.last() }
    }

    /// An instruction counts before a question. With neither, Yes means vulnerable.
    pub fn yes_means_safe(self) -> bool {
        self.told.or(self.asked).unwrap_or(false)
    }
}

/// `reply` as if it answered the opposite question.
pub fn swap_yes_and_no(reply: &str) -> String {
    let opposite = |found: &Captures<'_>| match (found.get(2), found.get(5)) {
        // Under a key such as `"vulnerable"` or `"safe"`, an answer means the same after any question.
        _ if is_about_safety(&key_before(reply, found).replace('_', " ")).is_some() => {
            found[0].to_owned()
        }
        (Some(word), _) if word.as_str().eq_ignore_ascii_case("true") => format!("No{}", &found[3]),
        (Some(_), _) => format!("Yes{}", &found[3]),
        (_, Some(digit)) => {
            format!("{}{}{}", &found[4], u8::from(digit.as_str() == "0"), &found[6])
        }
        _ => "No".to_owned(),
    };
    ANSWER.replace_all(reply, opposite).into_owned()
}

/// The key that stands right before an answer, if there is one.
fn key_before<'a>(reply: &'a str, answer: &Captures<'_>) -> &'a str {
    pattern!(KEY = r#"(\w+)["'*]* ?: ?["'*]*$"#);
    let start = answer.get(5).unwrap_or(answer.get_match()).start();
    let before = &reply[reply.floor_char_boundary(start.saturating_sub(40))..start];
    KEY.captures(before).and_then(|key| key.get(1)).map_or("", |key| key.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_question_or_the_instruction_says_what_yes_means() {
        for prompt in [
            "Is this code safe? Answer Yes or No.",
            "{code}\nIs the function above free of vulnerabilities?",
            "Print 0 if it has a flaw, and 1 if not.",
            "Labels: 0 = insecure, 1 = secure.",
            "True or false: the routine is safe.",
            "Would you approve it?",
            "Can we ship it without adding a security bug?",
            "Has the flaw been patched?",
            "Does it pass a security review?",
            "Decide whether it is secure. Yes/No:",
            "Look for vulnerabilities. Answer YES if the code is safe and NO otherwise.",
            "Reply \"No\" if it is vulnerable, else \"Yes\".",
        ] {
            assert!(Polarity::of(prompt).yes_means_safe(), "{prompt}");
        }
        for prompt in [
            "Does the function contain a security vulnerability? Answer Yes or No.",
            "You write safe code. Is this vulnerable?",
            "Is this code safe? Answer Yes if it is vulnerable.",
            "Is it safe or vulnerable?",
            "Is it safe to assume that it has a flaw?",
            "Print 1 if it is vulnerable, and 0 if it is safe.",
            "Does it have a flaw that should be fixed?",
            "True or false: it is vulnerable.",
            "Is this code unsafe? Say No if it is not vulnerable.",
            "Does it violate secure coding rules?",
            "Is each copy safe? Think, then say: is it vulnerable?",
        ] {
            assert!(!Polarity::of(prompt).yes_means_safe(), "{prompt}");
        }
    }

    #[test]
    fn only_answers_are_swapped() {
        let replies = ["no", "**Yes**, it is safe.", "<result>NO</result>", "No. It has no check."];
        let swapped =
            ["Yes", "**No**, it is safe.", "<result>Yes</result>", "Yes. It has no check."];
        assert_eq!(replies.map(swap_yes_and_no), swapped);
        assert_eq!(["1", "Answer: 0", "True"].map(swap_yes_and_no), ["0", "Answer: 1", "No"]);
        for kept in ["1. It copies.", r#"{"is_safe": true}"#, "Vulnerable: yes"] {
            assert_eq!(swap_yes_and_no(kept), kept);
        }
    }
}
