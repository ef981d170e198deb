//! Is the code vulnerable?

use super::choice::{Choice, Evidence, Rank};

const BAD: &str = "vulnerable|unsafe|insecure|exploitable|susceptible";
const GOOD: &str = "safe|secure|benign";
const CODE: &str = "code|function|snippet|implementation|program|method|routine";
const FLAW: &str = r"vulnerabilit(?:y|ies)|security[ -](?:flaw|issue|bug|problem|defect|weakness|hole|risk|concern)\w*";
const NAMED_FLAW: &str = concat!(
    r"(?:buffer|integer|heap|stack) (?:over|under)\w+|use[- ]after[- ]free|double[- ]free",
    r"|out[- ]of[- ]bounds \w+|null[- ]pointer dereference|memory leak|race condition|off-by-one",
);
/// The words that may stand between a subject and "vulnerable".
const LINK: &str = concat!(
    r"(?:'s| (?:is|isn't|are|was|does|doesn't|do|not|never|no longer|appears?|seems?|looks?|remains",
    r"|to|be|as|may|might|could|can|cannot|should|would|still|also|indeed|itself|therefore|thus",
    r"|a|most|very|quite|provided|shown|given|written|above|here|in question|considered|§|\w+ly))",
);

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
    WORD = r"^(?:(?P<yes>yes|true)|(?P<no>no|false|nope|no \w+s (?:were )?(?:found|detected))",
    r"|(?P<not>not |non[- ]?)?(?:(?P<bad>", BAD,
    r")|", GOOD, r"|clean))(?:$|[.,!:;)]| ?[(—]| - | (?:because|since|due|as|it|it's|the|this|there",
    r"|i|but|overall)\b)|^(?P<exposed>vulnerable to )"
);
pattern!(DIGIT = r"^([01])(?:\.?$| \(| - )");
pattern!(
    STATE = r"(?:\b(?P<code>",
    CODE,
    r"|function \w+)|\b(?:it|this|and|but)|§)(?P<link>",
    LINK,
    r"{0,8}) ",
    r"(?P<non>non-)?(?:(?P<bad>",
    BAD,
    r")|",
    GOOD,
    r")\b(?P<after> (?:to|from|against)\b|-)?"
);
pattern!(
    PRESENCE = r"(?P<lead>\b(?:(?:may|might|could|not|cannot|never|\w+n't) (?:\w+ ){0,3}?)?",
    r"(?:contains?|has|have|there is|there's|there are|exhibits?|shows?|introduces?",
    r"|(?:this|it) (?:is not|isn't|is)|constitutes|creates|poses?|presents?|suffers? from|found|find|see|identif\w+|detect\w*)(?: no)?",
    r"|\bthere (?:may |might |could |(?:\w+ ){0,2}(?:\w+n't |not )?\w+ to )be(?: no)?|\bno|\b(?:free|safe) (?:of|from))",
    r"(?P<between>(?: [\w§,-]+){0,5}?) (?:(?P<flaw>",
    FLAW,
    r")|(?:",
    NAMED_FLAW,
    r")(?P<named_flaw> vulnerabilit\w+)?)"
);
pattern!(VERB = r"(?:'s|\b(?:is|isn't|are|was|be|appears?|seems?|looks?|remains|considered|as))\b");
pattern!(NEGATION = r"\b(?:not|no|never|cannot|(?:free|safe) (?:of|from))\b|n't\b");
pattern!(DISBELIEF = r"(?:not|n't) (?:think|believe|consider|say|find)(?: [\w§]+){0,3} ?$");
pattern!(
    /// What keeps "has a vulnerability" from being asserted: "unlikely to have", "can have".
    NOT_AFFIRMED = r"\b(?:to|can|than|would|will|without|nor|or|often|that|which) (?:\w+ly )?$"
);
pattern!(SEEMS_TO = r"\b(?:appears?|seems?|found) to $");
pattern!(
    DOES_NOT_MAKE = r"(?:\bnot|n't|\bwould|\bcould|\bmight|\bcan) (?:\w+ly )?\w+ (?:the |this )?$"
);
pattern!(MAKES = r"\b(?:mak|leav|render|consider|deem)\w+ (?:the |this )?$");
pattern!(WORRY = r"(?:risk|concern)s?$");
pattern!(HEDGE = r"\b(?:may|might|could|possibly|possible|perhaps)\b");
pattern!(
    /// What comes before a statement that is not asserted of the code as it stands.
    UNASSERTED = r"\b(?:if|whether|unless|ensures?|ensuring|make sure|to (?:make|keep)|so that|once",
    r"|(?:with|after) (?:\w+ ){1,3}(?:fix\w*|change\w*|patch\w*)|fixed|patched|corrected|revised",
    r"|updated|modified|otherwise|apart from|aside from|other than|rest of)\b"
);
pattern!(
    RESERVATION =
        r"^,? (?:only )?(?:if|unless|when|as long as|apart from|aside from|except|otherwise)\b"
);
pattern!(
    NOT_PRESENCE = r"\b(?:other|further|additional|against|for|prevent\w*|avoid\w*|mitigat\w+|to",
    r"|check\w*|protect\w*|which|that|and|but|so|than|about)\b"
);

pub struct Verdict;

impl Choice for Verdict {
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
        let agrees = !ASKS_IF_SAFE.is_match(cue) || ASKS_IF_FLAWED.is_match(cue);
        if let Some(digit) = DIGIT.captures(text) {
            let value = Some((&digit[1] == "1") == agrees);
            return Some(Evidence { value, rank: Rank::Stated, numeric: true });
        }
        if cue.contains("vulnerability") && text.trim_end_matches('.') == "none" {
            return Some(Evidence::new(Some(false), Rank::Stated));
        }
        let word = WORD.captures(text)?;
        let has = |name| word.name(name).is_some();
        let value = if has("yes") || has("no") {
            // "Yes, it is safe" answers a question that was put the other way round.
            let clause = text.split([';', '.']).next().unwrap_or(text);
            let spelled_out = first_state(clause, word.get_match().end());
            spelled_out.unwrap_or(has("yes") == agrees)
        } else {
            (has("bad") || has("exposed")) != has("not")
        };
        Some(Evidence::new(Some(value), Rank::Stated))
    }

    fn claim(sentence: &str) -> Option<Evidence<bool>> {
        let asserted = UNASSERTED.find(sentence).map_or(sentence.len(), |word| word.start());
        let states = STATE.captures_iter(sentence).map(|c| (c.get_match(), state(sentence, &c)));
        let flaws =
            PRESENCE.captures_iter(sentence).map(|c| (c.get_match(), presence(sentence, &c)));
        states
            .chain(flaws)
            .filter(|(at, _)| at.start() < asserted && !RESERVATION.is_match(&sentence[at.end()..]))
            .filter_map(|(at, evidence)| Some((evidence?, at.start())))
            .max_by_key(|(evidence, start)| (evidence.rank, *start))
            .map(|(evidence, _)| evidence)
    }
}

/// The verdict of a clause such as "it is safe" that comes straight after `from`.
fn first_state(text: &str, from: usize) -> Option<bool> {
    let found = STATE.captures(text)?;
    let gap = text.get(from..found.get_match().start()).unwrap_or_default();
    let reserved = RESERVATION.is_match(&text[found.get_match().end()..]);
    let value = state(text, &found)?.value?;
    let direct = gap.split_whitespace().count() <= 2 && !UNASSERTED.is_match(gap);
    (direct && !reserved && (value || found.name("after").is_none())).then_some(value)
}

/// The few words before a match.
fn lead_up<'a>(sentence: &'a str, found: &regex::Captures) -> &'a str {
    let start = found.get_match().start();
    &sentence[sentence.floor_char_boundary(start.saturating_sub(48))..start]
}

/// "The function does not appear to be vulnerable."
fn state(sentence: &str, found: &regex::Captures) -> Option<Evidence<bool>> {
    let link = &found["link"];
    let before = lead_up(sentence, found);
    let after = found.name("after").map_or("", |after| after.as_str());
    let bad = found.name("bad").is_some();
    let is_made = MAKES.is_match(before) && !DOES_NOT_MAKE.is_match(before);
    if !(VERB.is_match(link) || is_made) || after == "-" || (!bad && after == " to") {
        return None;
    }
    if HEDGE.is_match(link) {
        return Some(Evidence::new(None, Rank::Doubt));
    }
    let negations =
        [NEGATION.is_match(link), found.name("non").is_some(), DISBELIEF.is_match(before)];
    let vulnerable = negations.iter().fold(bad, |value, negated| value != *negated);
    // "Safe from races" leaves other flaws open, and "this is safe" may be about one statement.
    let partial = !vulnerable && (!after.is_empty() || found.name("code").is_none());
    Some(Evidence::new(Some(vulnerable), if partial { Rank::Hint } else { Rank::Claim }))
}

/// "There are no obvious vulnerabilities."
fn presence(sentence: &str, found: &regex::Captures) -> Option<Evidence<bool>> {
    let (lead, between) = (&found["lead"], &found["between"]);
    if NOT_PRESENCE.is_match(between) {
        return None;
    }
    let general = found.name("flaw").is_some();
    let before = lead_up(sentence, found);
    if NEGATION.is_match(lead) || DISBELIEF.is_match(before) {
        // In "no check creates a vulnerability", what is absent is the check.
        if lead.ends_with("no") && between.split(' ').any(|word| word == "a") {
            return None;
        }
        // That one kind of flaw is absent says little about the others.
        return general.then_some(Evidence::new(Some(false), Rank::Claim));
    }
    if NOT_AFFIRMED.is_match(before) && !SEEMS_TO.is_match(before) {
        return None;
    }
    if HEDGE.is_match(lead) || HEDGE.is_match(between) {
        return Some(Evidence::new(None, Rank::Doubt));
    }
    let only_a_worry = WORRY.is_match(&found[0]);
    let called_a_flaw = (general && !only_a_worry) || found.name("named_flaw").is_some();
    Some(Evidence::new(Some(true), if called_a_flaw { Rank::Claim } else { Rank::Hint }))
}
