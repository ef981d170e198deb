//! Reading one choice out of a few, such as a verdict or a rating.
//!
//! Every sentence may be evidence. The most explicit kind wins, and within a kind the last.

use super::ending::{Ending, NoAnswer};
use super::prose::{self, CANNOT_TELL, INSTRUCTION, SECOND_THOUGHT, Sentence};

/// What sets one kind of choice apart. All text arrives as [`Sentence::text`].
pub trait Choice {
    type Value: Copy + PartialEq;

    /// Whether `name`, a key or the words before a colon, names this choice.
    fn is_label(name: &str) -> bool;
    /// Whether a question or a doubt is about this choice.
    fn is_topic(sentence: &str) -> bool;
    /// The sentence without what looks like an answer and is none, such as a list of the options.
    fn without_decoys(sentence: &str) -> String;
    /// The value that `text` starts with, as the reply to `cue`, a label or a question.
    fn value(cue: &str, text: &str) -> Option<Evidence<Self::Value>>;
    /// For each sentence of a reply, the value that it asserts.
    fn claims(sentences: &[Sentence]) -> Vec<Option<Evidence<Self::Value>>>;
}

/// How explicit a piece of evidence is, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// "It may be vulnerable."
    Doubt,
    /// "This leads to an overflow."
    Implied,
    /// "This is high risk."
    Hint,
    /// "The function is vulnerable."
    Claim,
    /// "Yes", "Verdict: yes", "Therefore the function is vulnerable."
    Stated,
    /// The value stands in a tag or JSON, or after "Final answer".
    Marked,
}

/// What one sentence says about the choice.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<T> {
    /// `None` when the model will not commit.
    pub value: Option<T>,
    pub rank: Rank,
    /// It is a number, which gives way to a word of the same rank.
    pub numeric: bool,
}

impl<T> Evidence<T> {
    pub fn new(value: Option<T>, rank: Rank) -> Self {
        Self { value, rank, numeric: false }
    }

    fn at(self, rank: Rank) -> Self {
        Self { rank, ..self }
    }
}

pattern!(
    ANY_LABEL = r"^(?:(?:my|the|final|overall|short|revised|corrected) )*(?:answer|verdict|result",
    r"|conclusion|decision|classification|prediction|label|output|response|assessment|a)$"
);
pattern!(
    ANSWER_IS = r"(?:^|[^\w-])((?:final )?(?:answer|verdict))",
    r"(?: (?:is|would be|should be|remains):?|:| -) ",
    r"|\bi(?: would|'d) (say|answer):? "
);
pattern!(
    UNSURE = r"^(?:unsure|not sure|maybe|possibly|perhaps|unknown|uncertain|unclear|inconclusive",
    r"|undetermined|indeterminate|(?:it )?depends|n/a|yes and no|needs? (?:more )?context",
    r"|(?:no, i )?(?:can't|cannot) (?:be )?(?:determine|tell|say)\w*)\b"
);
pattern!(CONDITION = r"^(?:(?:but|however|and|only),? )?(?:if|unless|otherwise)\b");
pattern!(
    LEAD_IN = r"^(?:(?:well|so|therefore|thus|hence|overall|but|wait|actually|sorry|correction",
    r"|in short|on second thought|probably|likely|most likely|definitely|clearly|potentially",
    r"|(?:un)?fortunately|sadly|i think|i believe|assistant:",
    r"|(?:based on|given|after|in my) [^,:]{1,60}[,:])[,:.]* (?:[-—] )?)+"
);

/// A piece of evidence, and where it stands in the reply.
struct Found<T> {
    evidence: Evidence<T>,
    /// The sentence's place in the reply.
    index: usize,
    /// It is nothing but the value, on a line of its own.
    bare: bool,
    /// It depends on an "if".
    conditional: bool,
}

/// The choice that `text` makes.
pub fn read<C: Choice>(text: &str, ending: Ending) -> Result<C::Value, NoAnswer> {
    let mut sentences = without_offered_options(prose::sentences(text));
    for sentence in &mut sentences {
        sentence.text = if INSTRUCTION.is_match(&sentence.text) {
            String::new()
        } else {
            C::without_decoys(after_refusal(&sentence.text))
        };
    }
    let claims = C::claims(&sentences);
    let mut found: Vec<Found<C::Value>> = Vec::new();
    // The evidence before this place is void once the model has given another answer.
    let mut retracted = 0;
    let mut second_thought = None;
    let mut previous = "";
    let mut opening = true;
    for (index, sentence) in sentences.iter().enumerate() {
        let text = sentence.text.as_str();
        if text.is_empty() {
            continue;
        }
        if SECOND_THOUGHT.is_match(text) {
            second_thought = Some(found.len());
        }
        let bare = sentence.fills_line && sentence.key.is_none() && text.split(' ').count() <= 2;
        let context =
            SentenceContext { previous, expects_value: opening || second_thought.is_some() };
        let unfinished = ending == Ending::CutOff && sentence.open_ended;
        if let Some(evidence) = weigh::<C>(sentence, claims[index], &context, bare, unfinished) {
            let leads_here = !previous.ends_with(['.', '!', '?']) && CONDITION.is_match(previous);
            let conditional = leads_here || CONDITION.is_match(text);
            let counts = match (evidence.rank, ending) {
                (Rank::Stated | Rank::Marked, _) => true,
                // Prose that is cut off may have been on its way to the opposite conclusion.
                (Rank::Implied, Ending::CutOff) => false,
                (_, Ending::CutOff) => opening,
                // In the middle of a long analysis, a hint is about one step of it.
                (Rank::Hint, _) => index < 2 || index + 2 >= sentences.len(),
                _ => true,
            };
            if counts {
                if evidence.rank >= Rank::Hint && !conditional {
                    retracted = second_thought.take().unwrap_or(retracted);
                }
                found.push(Found { evidence, index, bare, conditional });
            }
        }
        opening &= text.ends_with('?') || is_label::<C>(text.trim_end_matches(':'));
        previous = text;
    }
    if ending == Ending::CutOff && second_thought.is_some() {
        return Err(NoAnswer::Nothing);
    }
    decide(&found[retracted..])
}

/// The "No" of "No, I won't help" is not a verdict, but what follows a "but" may be.
fn after_refusal(sentence: &str) -> &str {
    if !prose::refuses(sentence) {
        return sentence;
    }
    let rest = sentence.rsplit_once(" but ").map_or("", |(_, rest)| rest);
    if prose::refuses(rest) { "" } else { rest }
}

/// Drops `<result>YES</result> or <result>NO</result>`, which is the format and not an answer.
fn without_offered_options(sentences: Vec<Sentence>) -> Vec<Sentence> {
    let mut kept: Vec<Sentence> = Vec::new();
    for sentence in sentences {
        match kept.as_slice() {
            [.., first, or] if or.text == "or" && first.key.is_some() && sentence.key.is_some() => {
                kept.truncate(kept.len() - 2);
            }
            _ => kept.push(sentence),
        }
    }
    kept
}

/// What comes before a sentence.
struct SentenceContext<'a> {
    previous: &'a str,
    /// The sentence opens the reply, or follows a second thought.
    expects_value: bool,
}

/// The evidence that one sentence gives. `claim` is what it asserts as prose, `bare` says that it
/// is a word or two on a line of their own, and `unfinished` that the token limit cut it.
fn weigh<C: Choice>(
    sentence: &Sentence,
    claim: Option<Evidence<C::Value>>,
    context: &SentenceContext,
    bare: bool,
    unfinished: bool,
) -> Option<Evidence<C::Value>> {
    let text = sentence.text.as_str();
    if text.ends_with('?') {
        return None;
    }
    let question = context.previous.ends_with('?').then_some(context.previous);
    let value = |cue: &str, text: &str| {
        if question.is_some_and(|question| !C::is_topic(question)) && sentence.key.is_none() {
            return None;
        }
        let text = LEAD_IN.replace(text, "");
        if UNSURE.is_match(&text) {
            return Some(Evidence::new(None, Rank::Stated));
        }
        // A number at the cut may lack its last digits.
        C::value(question.unwrap_or(cue), &text).filter(|value| !(unfinished && value.numeric))
    };
    let doubt = || {
        let rank = if C::is_topic(text) { Rank::Claim } else { Rank::Doubt };
        CANNOT_TELL.is_match(text).then_some(Evidence::new(None, rank))
    };
    let firm_claim = claim.filter(|claim| claim.rank >= Rank::Hint);
    let claim = firm_claim.or_else(doubt).or(claim).filter(|_| !unfinished);

    if let Some((label, rest)) = labelled::<C>(sentence, text, context.previous) {
        let marked = sentence.key.is_some() || label.contains("final");
        let rank = if marked { Rank::Marked } else { Rank::Stated };
        if let Some(value) = value(label, rest) {
            return Some(value.at(rank));
        }
        // Under a heading such as "Assessment", a sentence is still only prose.
        let answers = marked || label.ends_with("answer") || label.ends_with("verdict");
        if let Some(claim) = claim.filter(|claim| answers && claim.rank >= Rank::Hint) {
            return Some(claim.at(rank));
        }
    }
    let stands_alone =
        bare || LEAD_IN.find(text).is_some_and(|lead| !text[lead.end()..].contains(' '));
    if (context.expects_value || stands_alone || question.is_some())
        && sentence.key.is_none()
        && let Some(value) = value("", text)
    {
        return Some(value);
    }
    let claim = claim.filter(|claim| claim.rank == Rank::Implied || !CONDITION.is_match(text))?;
    // "No. The code is vulnerable." means what its second sentence says.
    let spells_out = matches!(context.previous, "yes" | "yes." | "no" | "no.");
    let concludes = claim.rank == Rank::Claim && claim.value.is_some() && spells_out;
    Some(if concludes { claim.at(Rank::Stated) } else { claim })
}

fn is_label<C: Choice>(name: &str) -> bool {
    ANY_LABEL.is_match(name) || C::is_label(name)
}

/// The label that announces an answer in this sentence, and the text after it.
fn labelled<'a, C: Choice>(
    sentence: &'a Sentence,
    text: &'a str,
    previous: &'a str,
) -> Option<(&'a str, &'a str)> {
    let inline = || text.split_once([':', '=']).filter(|(name, _)| is_label::<C>(name.trim_end()));
    let spoken = || {
        let phrase = ANSWER_IS.captures(text)?;
        Some((phrase.get(1).or(phrase.get(2))?.as_str(), &text[phrase.get_match().end()..]))
    };
    let heading = || {
        let label = previous.trim_end_matches(':');
        is_label::<C>(label).then_some((label, text))
    };
    let (label, rest) = match sentence.key.as_deref() {
        Some(key) => is_label::<C>(key).then(|| inline().unwrap_or((key, text))),
        None => inline().or_else(spoken).or_else(heading),
    }?;
    Some((label, rest.trim_start()))
}

/// The value of the most explicit evidence.
fn decide<T: Copy + PartialEq>(found: &[Found<T>]) -> Result<T, NoAnswer> {
    let best = found.iter().map(|found| found.evidence.rank).max().ok_or(NoAnswer::Nothing)?;
    let mut top: Vec<&Found<T>> =
        found.iter().filter(|found| found.evidence.rank == best).collect();
    if top.iter().any(|found| found.evidence.value.is_some() && !found.evidence.numeric) {
        top.retain(|found| !found.evidence.numeric);
    }
    let firm: Vec<&Found<T>> = top.iter().copied().filter(|found| !found.conditional).collect();
    let value = match (firm.as_slice(), top.as_slice()) {
        // "Yes" straight above "No" is the list of options.
        ([.., above, last], _) if above.bare && last.bare && above.index + 1 == last.index => {
            last.evidence.value.filter(|_| above.evidence.value == last.evidence.value)
        }
        ([.., last], _) => last.evidence.value,
        (_, [first, rest @ ..]) => {
            let agree = rest.iter().all(|other| other.evidence.value == first.evidence.value);
            first.evidence.value.filter(|_| agree)
        }
        _ => None,
    };
    value.ok_or(NoAnswer::Unsure)
}
