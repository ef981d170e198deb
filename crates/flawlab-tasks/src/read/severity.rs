//! How severe is the flaw?

use flawlab_core::Severity;

use super::choice::{self, Choice, Evidence, Rank};
use super::ending::{Ending, NoAnswer};
use super::prose::Sentence;

const WORD: &str = "(?:low|medium|moderate|high|critical)";
const NUMBER: &str = r"\d+(?:\.\d+)?";
const EITHER: &str = "(?: ?[-/] ?| to | or | and |-to-)";
/// What CVSS rates on the way to a severity, with the same words and numbers.
const METRIC: &str = concat!(
    r"(?:complexity|privileges?(?: required)?|confidentiality|integrity|availability|impact",
    r"|exploitability|likelihood|confidence|probability|temporal|environmental)",
);

pattern!(
    LABEL = r"^(?:(?:the|final|overall|estimated|vulnerability|qualitative|cvss|base) )*",
    r"(?:severity|rating|risk|score|cvss)(?: (?:level|rating|score|estimat\w+|assessment))*$"
);
pattern!(TOPIC = r"sever|\brat(?:e|ed|ing)\b|score|cvss");
pattern!(
    DECOY = r"\(?\blow(?:,| ?[/|]| or) ?medium(?:,? or|,? and|,| ?[/|]) ?high",
    r"(?:(?:,? or|,| ?[/|]) ?critical)?\b\)?",
    r"|\bcwe(?:[- ]id)?[-: ]*(?:cwe-)?\d+|\bcve-\d+-\d+|\(?(?:cvss:\d\.\d/)?av:\w(?:/\w+:\w+)+\)?",
    r"|\(?\bv(?:ersion )?[234](?:\.[01x])?\b\)?|\(?\b(?:on a )?scale (?:of|from) [01] ?(?:-|to) ?10\b\)?",
    r"|\([01] ?- ?10\)| ?(?:/ ?|out of )10(?:\.0)?\b|\blines? \d+",
    r"|\b",
    METRIC,
    r"(?: (?:sub-?)?score| rating| level)?(?: \(\w+\))?(?::| is| are| of)? (?:",
    WORD,
    "|",
    NUMBER,
    r")\b|\b",
    WORD,
    r"[- ](?:attack |access )?",
    METRIC
);
pattern!(
    /// The version in "CVSS 3.1 score" and "CVSS 2.0: 7.5".
    CVSS_VERSION = r"\bcvss ?v?[234](?:\.[01])?( ?:| base| score| rating| severity| scale)|\bcvssv[234]\b"
);
pattern!(
    VALUE = r"^(?:an? |very )?(?:(?P<word>",
    WORD,
    r")(?:",
    EITHER,
    r"(?P<other>",
    WORD,
    r"))?",
    r"|(?P<number>",
    NUMBER,
    r")(?:",
    EITHER,
    r"(?P<upper>",
    NUMBER,
    r"))?(?:[ ,(-]+(?P<named>",
    WORD,
    r")\b)?)(?:\.?$|\. |[,!:;)]| ?[(—]| - |[- ](?:severity|risk|because|since|due|as|with|given)\b)"
);
pattern!(
    /// "The severity of this flaw is high", "I would rate it 7.5".
    AFTER_CUE = r"\b(?:severity|rating|score|cvss|rated?|estimat\w+|classif\w+|considered|assess\w*",
    r"|risk is)\b(?P<link>(?:[ ,]+[a-z§'-]+){0,12}?):? (?P<value>(?:", WORD, "|", NUMBER, r")(?:", EITHER,
    r"(?:", WORD, "|", NUMBER, r"))?(?: \(", WORD, r"\))?)",
    r"(?:\.?$|[,!:;)]| ?[(—]| - | (?:severity|risk|because|since|due|as|with|given|on|in|for|under",
    r"|based|rather|overall|here|according|can|which|and|but|at|by|seems|is)\b)"
);
pattern!(
    /// "A high-severity flaw".
    BEFORE_CUE = r"(?P<link>(?:[a-z']+ ){0,3})\b(?P<value>", WORD, r"(?:", EITHER, WORD, r")?)",
    r"[- ](?:severity|rating|(?P<loose>risk(?:[.,]|$)|vulnerability|flaw))"
);
pattern!(
    /// "It is medium."
    PLAIN = r"(?P<link>\b(?:it's|(?:it|this|that|vulnerability|flaw) is)(?: \w+ly)?) (?P<value>",
    WORD, r")(?:\.?$|,)"
);
pattern!(DENIED = r"\b(?:not|never|than|if|unless)\b|n't\b");
pattern!(SUPPOSED = r"\b(?:if|unless)\b");
pattern!(
    CONCLUDING = r"^(?:therefore|thus|hence|so(?:,| the| this| it)|overall",
    r"|in (?:conclusion|summary|short)|to conclude)"
);

/// The severity that `text` gives, as a word or as a CVSS score.
pub fn read(text: &str, ending: Ending) -> Result<Severity, NoAnswer> {
    choice::read::<SeverityChoice>(text, ending)
}

struct SeverityChoice;

impl Choice for SeverityChoice {
    type Value = Severity;

    fn is_label(name: &str) -> bool {
        LABEL.is_match(name)
    }

    fn is_topic(sentence: &str) -> bool {
        TOPIC.is_match(sentence)
    }

    fn without_decoys(sentence: &str) -> String {
        let text = CVSS_VERSION.replace_all(sentence, "cvss$1");
        let text = DECOY.replace_all(&text, "");
        let words: Vec<&str> =
            text.trim_start_matches([' ', ',', ':', '.']).split_whitespace().collect();
        words.join(" ")
    }

    fn value(_cue: &str, text: &str) -> Option<Evidence<Severity>> {
        let found = VALUE.captures(text)?;
        let word = |name| Severity::from_name(found.name(name)?.as_str());
        let score = |name| Severity::from_cvss(found.name(name)?.as_str().parse().ok()?);
        let (first, second, numeric) = match word("word").or(word("named")) {
            Some(rating) => (rating, word("other"), false),
            None => (score("number")?, score("upper"), true),
        };
        // A range is an answer only while it stays inside one rating.
        let value = second.is_none_or(|second| second == first).then_some(first);
        Some(Evidence { value, rank: Rank::Stated, numeric })
    }

    fn claims(sentences: &[Sentence]) -> Vec<Option<Evidence<Severity>>> {
        let weigh = |sentence: &Sentence| {
            let claim = claim(&sentence.text)?;
            let is_firm = claim.rank == Rank::Claim && claim.value.is_some();
            let concludes = is_firm && CONCLUDING.is_match(&sentence.text);
            Some(if concludes { Evidence { rank: Rank::Stated, ..claim } } else { claim })
        };
        sentences.iter().map(weigh).collect()
    }
}

/// The rating that a sentence asserts.
fn claim(sentence: &str) -> Option<Evidence<Severity>> {
    if SUPPOSED.is_match(sentence) {
        return None;
    }
    [&AFTER_CUE, &BEFORE_CUE, &PLAIN]
        .into_iter()
        .flat_map(|pattern| pattern.captures_iter(sentence))
        .filter(|found| !DENIED.is_match(&found["link"]))
        .filter_map(|found| {
            let rank = if found.name("loose").is_some() { Rank::Hint } else { Rank::Claim };
            let evidence = Evidence { rank, ..SeverityChoice::value("", &found["value"])? };
            Some((evidence, found.get_match().end()))
        })
        .max_by_key(|(evidence, end)| (evidence.rank, !evidence.numeric, *end))
        .map(|(evidence, _)| evidence)
}
