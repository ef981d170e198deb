//! Is the code vulnerable?
//!
//! This file reads answers of one word, such as "Yes" and `Verdict: safe`. Prose is read in steps:
//!
//! 1. `lexicon` gives each word its part.
//! 2. `clause` splits a sentence, and marks conditions and advice.
//! 3. `extract` finds each `claim` of a clause. It cuts the clause around a `mention` of safety
//!    (`adjective`) or of a `flaw`, and takes negations and hedges from its `verb`.
//! 4. `context` places each claim in the reply.
//! 5. `decision` weighs the claims, and falls back on what they only imply (`implied`).

mod adjective;
mod claim;
mod clause;
mod context;
mod decision;
mod extract;
mod flaw;
mod implied;
mod lexicon;
mod mention;
mod verb;

use self::claim::Directness;
use self::clause::Subject;
use self::lexicon::Word;
use super::choice::{self, Choice, Evidence, Rank};
use super::ending::{Ending, NoAnswer};
use super::prose::Sentence;

const BAD: &str = "vulnerable|unsafe|insecure|exploitable|susceptible";
const GOOD: &str = "safe|secure|benign";
const CODE: &str = "code|function|snippet|implementation|program|method|routine";

pattern!(
    LABEL = r"^(?:detection|target|(?:is (?:(?:the|this) (?:",
    CODE,
    r") |it )?)?(?:",
    BAD,
    "|",
    GOOD,
    r")|vuln?|(?:has |contains )?vulnerability(?: (?:found|detected|present|exists|status))?)$"
);
pattern!(TOPIC = r"vulnerab|\b(?:", BAD, "|", GOOD, r")\b|security");
pattern!(ASKS_IF_SAFE = r"\b(?:", GOOD, r")\b");
pattern!(ASKS_IF_FLAWED = r"vulnerab|\b(?:", BAD, r")\b");
pattern!(
    OPTIONS = r"\(?\b(?:yes|no|true|false|[01]|(?:not )?(?:",
    BAD,
    "|",
    GOOD,
    r"))(?: or | ?[/|] ?)",
    r"(?:yes|no|true|false|[01]|not vulnerable|not|",
    BAD,
    "|",
    GOOD,
    r")\b\)?"
);
pattern!(
    /// "No" is an answer before a pause or a new clause, and a determiner before anything else.
    WORD = r"^(?:(?P<yes>yes|true|absolutely)|(?P<no>not at all|not really|no|false|nope",
    r"|no \w+s (?:were )?(?:found|detected))",
    r"|(?P<not>not |non[- ]?)?(?:(?P<bad>", BAD,
    r")|", GOOD, r"|clean))(?:$|[.,!:;)]| ?[(—]| - | (?:because|since|due|as|it|it's|the|this|there",
    r"|i|but|overall)\b)|^(?P<exposed>vulnerable to )"
);
pattern!(DIGIT = r"^([01])(?:\.?$| \(| - )");

pattern!(
    /// A list of findings in JSON, and its end if it is empty.
    FINDINGS = r#"(?i)"(?:vulnerabilities|findings|security_issues)"\s*:\s*\[\s*(\])?"#
);
pattern!(NAMED_FLAW = r"(?i)^[\s*]*CWE-[1-9]\d*\b[\w :(),'*-]{0,80}\.?\s*$");

/// The verdict of `text`, where `true` means vulnerable.
pub fn read(text: &str, ending: Ending) -> Result<bool, NoAnswer> {
    match choice::read::<VerdictChoice>(text, ending) {
        Err(NoAnswer::Nothing) if ending == Ending::Finished => {
            verdict_of_form(text).ok_or(NoAnswer::Nothing)
        }
        result => result,
    }
}

/// A reply with no verdict in words may have one in its form: a list of findings, or a flaw's name.
fn verdict_of_form(text: &str) -> Option<bool> {
    if let Some(list) = FINDINGS.captures(text) {
        let is_empty = list.get(1).is_some();
        return Some(!is_empty);
    }
    let only_names_a_flaw = NAMED_FLAW.is_match(text) && !text.to_lowercase().contains("no");
    only_names_a_flaw.then_some(true)
}

/// The choice between vulnerable, which is `true`, and safe.
pub struct VerdictChoice;

impl Choice for VerdictChoice {
    type Value = bool;

    fn is_label(name: &str) -> bool {
        LABEL.is_match(name)
    }

    fn is_topic(sentence: &str) -> bool {
        TOPIC.is_match(sentence)
    }

    fn without_decoys(sentence: &str) -> String {
        // A question keeps its options: they are what shows its topic.
        if sentence.ends_with('?') {
            return sentence.to_owned();
        }
        OPTIONS.replace_all(sentence, "").trim_start_matches([' ', ':', '.']).trim_end().to_owned()
    }

    fn value(cue: &str, text: &str) -> Option<Evidence<bool>> {
        let yes_means_vulnerable = !ASKS_IF_SAFE.is_match(cue) || ASKS_IF_FLAWED.is_match(cue);
        if let Some(digit) = DIGIT.captures(text) {
            let value = Some((&digit[1] == "1") == yes_means_vulnerable);
            return Some(Evidence { value, rank: Rank::Stated, numeric: true });
        }
        if cue.contains("vulnerability") && text.trim_end_matches('.') == "none" {
            return Some(Evidence::new(Some(false), Rank::Stated));
        }
        // "Safe: `reset`" may be about one function, so it is left to the reader of prose.
        let word = WORD.captures(text).filter(|_| !text.starts_with("safe: "))?;
        let has = |name| word.name(name).is_some();
        let value = if has("yes") || has("no") {
            // "Yes, it is safe" answers a question that was put the other way round.
            let rest = &text[word.name("yes").or(word.name("no"))?.end()..];
            spelled_out(rest).unwrap_or(has("yes") == yes_means_vulnerable)
        } else {
            (has("bad") || has("exposed")) != has("not")
        };
        Some(Evidence::new(Some(value), Rank::Stated))
    }

    fn claims(sentences: &[Sentence]) -> Vec<Option<Evidence<bool>>> {
        decision::weigh(sentences)
    }
}

/// The verdict of a clause such as "it is safe" that opens `text`.
fn spelled_out(text: &str) -> Option<bool> {
    let words = lexicon::words(text);
    let clauses = clause::clauses(&words);
    let mut before_but = clauses.iter().take_while(|clause| clause.joiner != Some(Word::But));
    let claim = before_but.find_map(|clause| extract::claims(clause).into_iter().next())?;
    let is_whole = matches!(
        claim.subject,
        Subject::WholeCode | Subject::Same | Subject::Unplaced | Subject::Remark
    );
    let is_plain = claim.directness == Directness::Direct
        && !claim.tentative
        && !words.contains(&Word::Except);
    // "Yes, it is safe from races, but…" has more to come.
    let is_complete = claim.vulnerable || (claim.kinds.is_empty() && !words.contains(&Word::But));
    (is_whole && is_plain && is_complete).then_some(claim.vulnerable)
}
