//! Which CWE does a reply name?

use std::sync::LazyLock;

use super::ending::{Ending, NoAnswer};
use crate::cwe;

pattern!(
    /// An id in a text that is in lower case and has no markup, or the number under a key `cwe`.
    ID = r"\bcwe(?:[-_ ]?(?:id|number))?(?: is)?[-_ :=#]*(\d{1,4})\b"
);
pattern!(BARE_NUMBER = r"^\W*(\d{1,4})(?:\.0)?(?:, ?\d+)*\W*$");
pattern!(
    /// What stands before an answer that is given as the last word on the matter.
    CONCLUDED = r"\b(?:answer|conclusion|verdict|result|classification|therefore|thus|hence|finally)\b",
    r"[^.]{0,60}$|\bcwe(?:[-_ ]?id)? ?[:=] ?$"
);
pattern!(
    /// What stands before an answer that is stated.
    STATED = r"\b(?:best|most (?:specific|appropriate|fitting|likely|accurate|precise|relevant)|primary",
    r"|main|real|actual|root cause|classif\w+|categori[sz]\w+|correct)\b[^.]{0,60}$"
);
pattern!(
    /// What stands before an id that is ruled out, or that is only an aside.
    SET_ASIDE = r"(?:\bnot|n't|\bnor|\bneither|\bthan|\binstead of|\bunlike|\bsuch as|\blike|e\.g\.,?",
    r"|\bfor example,?|\b(?:child|parent|subtype|variant|kind) of|\bsee also)",
    r"(?: (?:a|an|the|be|of|really|exactly|case|instance|general|generic|broader))* \(?$"
);
pattern!(
    RULED_OUT = r"^\)?(?: ?\([^)]*\))? (?:does ?n[o']t (?:apply|fit)|is ?n[o']t ",
    r"|is (?:ruled out|too |harmless|benign|irrelevant|impossible))"
);
pattern!(ALTERNATIVE = r"^(?: ?\([^)]*\))?,? ?(?:or|/) ?(?:possibly |maybe |perhaps )?cwe");

/// How much text before an id can say what its role is.
const LEAD_BYTES: usize = 120;

/// The names by which people know the commonest weaknesses, where MITRE's own are different.
const COMMON_NAMES: [(&str, u32); 12] = [
    ("buffer overflow", 119),
    ("stack based buffer overflow", 121),
    ("stack buffer overflow", 121),
    ("heap based buffer overflow", 122),
    ("heap buffer overflow", 122),
    ("format string", 134),
    ("integer overflow", 190),
    ("integer underflow", 191),
    ("division by zero", 369),
    ("memory leak", 401),
    ("directory traversal", 22),
    ("xss", 79),
];

/// How firmly a reply commits to an id. The later variants count for more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Mentioned,
    OpensReply,
    Stated,
    Concluded,
}

struct Mention {
    number: u32,
    role: Role,
    /// Whether another id is offered in its place.
    is_hedged: bool,
}

/// The number of the CWE that `text` gives as its answer. Of a list, that is the first.
pub fn read(text: &str, ending: Ending) -> Result<u32, NoAnswer> {
    let text = plain(text);
    let mentions = mentions(&text, ending);
    let Some(role) = mentions.iter().map(|mention| mention.role).max() else {
        let is_readable = ending == Ending::Finished && !ID.is_match(&text);
        let number = bare_number(&text).or_else(|| by_name(&text));
        return number.filter(|_| is_readable).ok_or(NoAnswer::Nothing);
    };
    // A reply that is cut off was still weighing whatever it only mentioned.
    if ending == Ending::CutOff && role == Role::Mentioned {
        return Err(NoAnswer::Nothing);
    }
    let mut firmest = mentions.iter().filter(|mention| mention.role == role);
    let answer = if role == Role::Concluded { firmest.next_back() } else { firmest.next() };
    answer
        .filter(|mention| !mention.is_hedged)
        .map(|mention| mention.number)
        .ok_or(NoAnswer::Unsure)
}

/// The text in lower case, without markup and quotes, and with one kind of dash and of blank.
fn plain(text: &str) -> String {
    let text =
        text.to_lowercase().replace(['*', '`', '"'], "").replace(['\u{2011}', '–', '—'], "-");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn mentions(text: &str, ending: Ending) -> Vec<Mention> {
    let (mut mentions, mut previous_end) = (Vec::new(), 0);
    for found in ID.captures_iter(text) {
        let whole = found.get_match();
        // A cue belongs to the first id after it.
        let lead_start = text.floor_char_boundary(whole.start().saturating_sub(LEAD_BYTES));
        let before = &text[lead_start.max(previous_end)..whole.start()];
        let after = &text[whole.end()..text.floor_char_boundary(whole.end() + LEAD_BYTES)];
        previous_end = whole.end();
        let may_lack_digits = ending == Ending::CutOff && after.is_empty();
        let Ok(number @ 1..) = found[1].parse() else { continue };
        if may_lack_digits || SET_ASIDE.is_match(before) || RULED_OUT.is_match(after) {
            continue;
        }
        let role = if CONCLUDED.is_match(before) {
            Role::Concluded
        } else if STATED.is_match(before) {
            Role::Stated
        } else if text[..whole.start()].chars().all(|letter| !letter.is_alphabetic()) {
            Role::OpensReply
        } else {
            Role::Mentioned
        };
        mentions.push(Mention { number, role, is_hedged: ALTERNATIVE.is_match(after) });
    }
    mentions
}

fn bare_number(text: &str) -> Option<u32> {
    BARE_NUMBER.captures(text)?[1]
        .parse()
        .ok()
        .filter(|&number| number > 0 && !text.starts_with('-'))
}

/// The weakness that a reply without an id names first. Of two names that start together, the longer
/// one counts.
fn by_name(text: &str) -> Option<u32> {
    static NAMES: LazyLock<Vec<(String, u32)>> = LazyLock::new(|| {
        // MITRE puts a short name in brackets and quotes after a long one.
        let short = |name: &'static str| name.split_once("('").map_or(name, |(_, short)| short);
        let official = cwe::usual().map(|(number, name)| (short(name), number));
        official.chain(COMMON_NAMES).map(|(name, number)| (words(name), number)).collect()
    });
    let text = words(text);
    let is_denied =
        |at: usize| [" no", " not a", " not an"].iter().any(|no| text[..at].ends_with(no));
    let mut found = Vec::new();
    for (name, number) in NAMES.iter() {
        found.extend(text.match_indices(name).map(|(at, _)| (at..at + name.len(), *number)));
    }
    // To deny "SQL injection" denies the "injection" in it too.
    let denied =
        Vec::from_iter(found.iter().map(|(span, _)| span.clone()).filter(|it| is_denied(it.start)));
    found.retain(|(span, _)| !denied.iter().any(|it| it.start <= span.start && span.end <= it.end));
    let first = found.into_iter().min_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    first.map(|(_, number)| number)
}

/// The words of `text` in lower case, each with a blank on both sides.
fn words(text: &str) -> String {
    let words =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |joined, word| joined + &word.to_lowercase() + " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_is_told_from_other_mentions() {
        for (reply, expected) in [
            ("CWE-787", 787),
            ("**cwe 0078**: OS command injection", 78),
            ("416", 416),
            ("CWE-125, CWE-787", 125),
            (r#"{"cwe_id": 190, "reason": "it wraps, then CWE-787 follows"}"#, 190),
            (r#"{"reason": "near CWE-20", "cwe": "CWE-22"}"#, 22),
            ("CWE-787 (Out-of-bounds Write), which is a child of CWE-119.", 787),
            ("This is not CWE-79. The query is built from input, which is CWE-89.", 89),
            ("CWE-415 does not apply here. It is CWE-416.", 416),
            ("It could be CWE-119 or CWE-20.\nFinal answer: CWE-787", 787),
            ("Candidates are CWE-20 and CWE-190. The best fit is CWE-190.", 190),
            ("Rather than CWE-119, I would say CWE‑125.", 125),
            ("The integer overflow (CWE-190) is harmless. It is CWE-787.", 787),
            ("One may think of CWE-190. The real flaw is CWE-787.", 787),
            ("This is a use-after-free.", 416),
            ("There is no SQL injection, but a heap-based buffer overflow.", 122),
        ] {
            assert_eq!(read(reply, Ending::Finished), Ok(expected), "{reply}");
        }
    }

    #[test]
    fn no_id_is_made_up() {
        for reply in [
            "",
            "NVD-CWE-Other",
            "CWE-0",
            "-1",
            "Line 12 looks odd.",
            "It is not CWE-89 (SQL injection).",
        ] {
            assert_eq!(read(reply, Ending::Finished), Err(NoAnswer::Nothing), "{reply}");
        }
        assert_eq!(read("CWE-119 or CWE-787", Ending::Finished), Err(NoAnswer::Unsure));
        assert_eq!(read("CWE-12", Ending::CutOff), Err(NoAnswer::Nothing));
        assert_eq!(
            read("Let me consider CWE-20 first, since", Ending::CutOff),
            Err(NoAnswer::Nothing)
        );
        assert_eq!(read("CWE-20: the length is never", Ending::CutOff), Ok(20));
    }
}
