//! Placing each claim in its reply: what "it" stands for, and whether the claim is a step of the
//! argument, its conclusion, or part of the advice.

use super::claim::{Claim, Directness};
use super::clause::{self, Clause, Mood, Subject};
use super::extract;
use super::lexicon::{self, FlawKinds, Word};
use crate::read::prose::{SECOND_THOUGHT, Sentence};

/// The part that a claim plays in the argument, from the least final to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Step,
    /// It follows "therefore" or the like, and may conclude only one step.
    Inference,
    /// It follows "overall" or "wait", or stands under a heading such as "Conclusion".
    Conclusion,
}

/// A claim, and what its place in the reply says about its weight.
#[derive(Debug, Clone, Copy)]
pub struct PlacedClaim {
    pub claim: Claim,
    /// The index of its sentence.
    pub sentence: usize,
    /// It stands in one of the last two sentences.
    pub is_closing: bool,
    pub role: Role,
    /// Its sentence sets it against what came before, with "but" or "wait".
    pub contrasts: bool,
    /// It says only how the code looks.
    pub is_impression: bool,
    /// Its subject was "it", which is easy to mistake.
    pub by_pronoun: bool,
    /// Advice or a correction has come since the last finding.
    pub after_advice: bool,
    /// Its sentence shows other code, or says by what means something comes about.
    pub may_be_about_fix: bool,
}

impl PlacedClaim {
    /// How many sentences at the start of a reply may hold its answer.
    const OPENING_SENTENCES: usize = 2;
    /// How many sentences a short reply has at most.
    const SHORT_REPLY: usize = 12;

    pub fn is_opening(&self) -> bool {
        self.sentence < Self::OPENING_SENTENCES
    }

    /// Whether it stands far into a long analysis, which weighs many points both ways.
    pub fn is_in_long_analysis(&self) -> bool {
        self.sentence >= Self::SHORT_REPLY
    }

    /// Whether it concludes the whole reply, and not only one step.
    pub fn is_final(&self) -> bool {
        self.role == Role::Conclusion || (self.role == Role::Inference && self.is_closing)
    }
}

/// Every claim of a reply, in order.
pub fn claims(sentences: &[Sentence]) -> Vec<PlacedClaim> {
    let mut context = ReplyContext::default();
    let mut claims = Vec::new();
    for (index, sentence) in sentences.iter().enumerate() {
        claims.extend(context.read(sentence, index, index + 2 >= sentences.len()));
    }
    claims
}

/// What earlier sentences say about the next one.
#[derive(Default)]
struct ReplyContext {
    in_conclusion: bool,
    after_advice: bool,
    second_thought: bool,
    /// What "it" stands for.
    topic: Option<Subject>,
    /// The verdict that "it is" would give, straight after a question.
    question: Option<bool>,
    /// The last heading named one function.
    in_part: bool,
    /// The whole code has been called safe.
    called_safe: bool,
    /// The reply opened with "Yes".
    opened_with_yes: bool,
}

/// What holds for all the claims of one sentence.
struct SentenceContext<'a> {
    words: &'a [Word],
    role: Role,
    has_exception: bool,
    /// What "in `parse`," has named so far in this sentence.
    place: Option<Subject>,
}

impl ReplyContext {
    fn read(&mut self, sentence: &Sentence, index: usize, is_closing: bool) -> Vec<PlacedClaim> {
        let words = lexicon::words(&sentence.text);
        if sentence.text.ends_with('?') {
            self.topic = None;
            self.question = asks_if_vulnerable(&words);
            return Vec::new();
        }
        self.opened_with_yes |= index == 0 && sentence.text.starts_with("yes");
        let role = self.begin(sentence, &words);
        let has_exception = words.contains(&Word::Except);
        let mut current = SentenceContext { words: &words, role, has_exception, place: None };
        let clauses = clause::clauses(&words);
        let may_be_about_fix = may_be_about_fix(&current, &clauses);
        let mut contrasts = self.second_thought;
        let mut placed: Vec<PlacedClaim> = Vec::new();
        for clause in &clauses {
            contrasts |= clause.joiner == Some(Word::But);
            if clause.words.first() == Some(&Word::In) {
                current.place = clause::place(clause.words).or(current.place);
            }
            let mut claims = extract::claims(clause);
            claims.extend(
                self.short_answer(clause)
                    .or_else(|| empty_search(clause, &words))
                    .or_else(|| exception(clause, placed.last()?.claim)),
            );
            // A heading such as "Buffer overflow:" only names what comes next.
            for written in claims
                .iter()
                .filter(|claim| !sentence.is_heading || claim.directness != Directness::Implied)
            {
                let claim =
                    self.resolve(*written, clause, &current, index == 0 && placed.is_empty());
                // "The index is masked, so the code is safe."
                let ends_argument = is_closing
                    && clause.joiner == Some(Word::Therefore)
                    && claim.subject == Subject::WholeCode;
                self.called_safe |= !claim.vulnerable && claim.subject == Subject::WholeCode;
                self.after_advice &= !(claim.vulnerable && claim.directness == Directness::Direct);
                placed.push(PlacedClaim {
                    claim,
                    sentence: index,
                    is_closing,
                    role: if ends_argument { role.max(Role::Inference) } else { role },
                    contrasts,
                    is_impression: clause.words.contains(&Word::Seem),
                    by_pronoun: written.subject == Subject::Same,
                    after_advice: self.after_advice,
                    may_be_about_fix,
                });
            }
            self.follow(clause, &claims);
        }
        self.second_thought &=
            placed.iter().all(|placed| placed.claim.directness != Directness::Direct);
        placed
    }

    /// Notes a heading or a second thought, and gives the role of the sentence.
    fn begin(&mut self, sentence: &Sentence, words: &[Word]) -> Role {
        let announces = words.iter().take(3).chain(words.last()).any(|word| *word == Word::Overall);
        if sentence.is_heading {
            self.in_part = words.contains(&Word::Name);
            self.in_conclusion = announces || (self.in_conclusion && self.in_part);
            self.after_advice |= words.iter().any(|word| matches!(word, Word::Fix | Word::Change));
        }
        self.second_thought |= SECOND_THOUGHT.is_match(&sentence.text);
        match words.first() {
            _ if self.in_conclusion || self.second_thought || announces => Role::Conclusion,
            Some(Word::Therefore) => Role::Inference,
            _ => Role::Step,
        }
    }

    /// The claim with the subject that it has in this reply.
    fn resolve(
        &self,
        claim: Claim,
        clause: &Clause,
        current: &SentenceContext,
        opens_reply: bool,
    ) -> Claim {
        use Subject::{Part, Remark, Rest, Revision, Same, Unplaced, WholeCode};

        let follows_fix =
            self.opened_with_yes && self.after_advice && current.role != Role::Conclusion;
        // "Races: the code has none" is one item of a checklist.
        let is_item = !opens_reply
            && current.role == Role::Step
            && matches!(current.words, [Word::Flaw(kinds), Word::Colon, ..] if !kinds.is_empty());
        let subject = match (claim.subject, current.place) {
            (_, Some(Revision)) => Revision,
            _ if follows_fix && !claim.vulnerable => Revision,
            (WholeCode | Same | Unplaced, _) if current.has_exception && !claim.vulnerable => Rest,
            (WholeCode | Same | Unplaced, _) if is_item && !claim.vulnerable => Part,
            (WholeCode, _) if self.in_part && !clause.words.contains(&Word::Code) => Part,
            (Same | Unplaced, Some(place)) => place,
            (Same, None) => self.topic.unwrap_or(WholeCode),
            (Remark, None) if opens_reply => WholeCode,
            (subject, _) => subject,
        };
        // Of code that was called safe, "without the check" describes another version.
        let is_supposed = self.called_safe && current.words.first() == Some(&Word::Without);
        Claim { subject, tentative: claim.tentative || is_supposed, ..claim }
    }

    /// "It is not" and "it does", in reply to a question.
    fn short_answer(&self, clause: &Clause) -> Option<Claim> {
        let agrees = match clause.words {
            [Word::It | Word::There, Word::Be | Word::Do] => true,
            [Word::It | Word::There, Word::Be | Word::Do, Word::Not] => false,
            _ => return None,
        };
        Some(Claim {
            vulnerable: self.question.filter(|_| clause.mood == Mood::Asserted)? == agrees,
            subject: Subject::WholeCode,
            kinds: FlawKinds::default(),
            directness: Directness::Direct,
            tentative: false,
        })
    }

    /// Notes what a clause was about, for the clauses that follow.
    fn follow(&mut self, clause: &Clause, claims: &[Claim]) {
        self.question =
            asks_if_vulnerable(clause.words).filter(|_| clause.joiner == Some(Word::Whether));
        // A subject is short, and comes first.
        let opening = &clause.words[..clause.words.len().min(4)];
        let subject =
            claims.first().map_or_else(|| clause::subject(opening), |claim| claim.subject);
        let is_main =
            !matches!(clause.joiner, Some(Word::Because | Word::If | Word::Which | Word::When));
        if is_main && matches!(subject, Subject::WholeCode | Subject::Part | Subject::Revision) {
            self.topic = Some(subject);
        }
        self.after_advice |= clause.mood == Mood::Advice || subject == Subject::Revision;
    }
}

/// "The code below is safe", "this makes it safe", "with a lock, it is safe".
fn may_be_about_fix(current: &SentenceContext, clauses: &[Clause]) -> bool {
    current.words.iter().any(|word| matches!(word, Word::Following | Word::Make))
        || (current.role != Role::Conclusion && current.words.first() == Some(&Word::Preposition))
        || clauses.iter().any(|clause| clause.words.first() == Some(&Word::By))
}

/// The denial in "I looked for flaws, and found none".
fn empty_search(clause: &Clause, sentence: &[Word]) -> Option<Claim> {
    let names_flaw = sentence.iter().any(|word| matches!(word, Word::Flaw(_)));
    let is_empty = matches!(
        clause.words,
        [Word::Find, Word::Nothing] | [Word::Person, Word::Find, Word::Nothing]
    );
    (names_flaw && is_empty && clause.mood == Mood::Asserted).then_some(Claim {
        vulnerable: false,
        subject: Subject::Unplaced,
        kinds: FlawKinds::default(),
        directness: Directness::Direct,
        tentative: false,
    })
}

/// The finding in "safe from injection, but not from races" and "not a leak but a race".
fn exception(clause: &Clause, denial: Claim) -> Option<Claim> {
    let ([Word::Not, Word::Against | Word::Of, Word::Flaw(kinds), ..]
    | [Word::A, Word::Flaw(kinds)]) = *clause.words
    else {
        return None;
    };
    let excepts =
        clause.joiner == Some(Word::But) && !denial.vulnerable && !denial.kinds.is_empty();
    excepts.then_some(Claim { vulnerable: true, kinds, ..denial })
}

/// Whether a question asks if the code is vulnerable, or if it is safe.
fn asks_if_vulnerable(words: &[Word]) -> Option<bool> {
    for word in words {
        match word {
            Word::Vulnerable | Word::Flaw(_) => return Some(true),
            Word::Safe | Word::FreeOf | Word::Prevent => return Some(false),
            // A negated question, or one about a check, can be taken either way.
            Word::Not | Word::Defence => return None,
            _ => {}
        }
    }
    None
}
