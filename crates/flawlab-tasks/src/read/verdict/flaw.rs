//! Claims that a flaw is present or absent, caused or prevented.

use super::claim::{Claim, Directness};
use super::clause::{self, Clause, Subject};
use super::lexicon::FlawKinds;
use super::lexicon::Word::{self, *};
use super::mention::{LeadingWords, Mention};
use super::verb::{self, VerbGroup};

/// What an asserted clause says of the flaw that it mentions.
pub fn claim(mention: &Mention, clause: &Clause) -> Option<Claim> {
    // "No overflow check" is about the check.
    if mention.after.first() == Some(&Defence) {
        return None;
    }
    let lead = LeadingWords::of(mention.before);
    match lead.words {
        [earlier @ .., verb @ (Cause | Prevent | Fix)] => {
            caused_or_prevented(mention, &lead, *verb, earlier)
        }
        _ => as_object(mention, &lead).or_else(|| as_subject(mention, &lead, clause)),
    }
}

/// Advice claims nothing, except that "to fix this vulnerability" takes one for granted.
pub fn to_be_fixed(mention: &Mention) -> Option<Claim> {
    let lead = LeadingWords::of(mention.before);
    let is_known = lead.is_definite() && matches!(mention.phrase[0], Flaw(_));
    // A flaw can be prevented in code that does not have it.
    let (directness, tentative) = match lead.words.last()? {
        Fix => (Directness::Presupposed, false),
        Prevent => (Directness::Implied, true),
        _ => return None,
    };
    let (subject, kinds) = (Subject::Unplaced, mention.kinds());
    is_known.then_some(Claim { vulnerable: true, subject, kinds, directness, tentative })
}

/// "This leads to a race", "it fails to prevent injection". The words `earlier` precede `main_verb`.
fn caused_or_prevented(
    mention: &Mention,
    lead: &LeadingWords,
    main_verb: Word,
    earlier: &[Word],
) -> Option<Claim> {
    let mut verb = VerbGroup::ending(earlier);
    // "No check prevents it", "it lacks protection against it", "the lack of a lock to prevent it".
    let lacks_defence = matches!(earlier, [Not, Defence | Unknown, ..] | [.., Without])
        || (earlier.contains(&Without) && verb.words == [To]);
    verb.negated |= main_verb == Prevent && lacks_defence;
    // "The parts that could cause an overflow" sets out what to look at.
    let sets_out = matches!(verb.subject_words, [_, .., That]) && verb.hedged;
    if sets_out || mention.phrase == [Problem] || (main_verb == Fix && !verb.negated) {
        return to_be_fixed(mention);
    }
    let vulnerable =
        (main_verb == Cause) ^ verb.negated ^ matches!(lead.denial, Some(Not | Nothing));
    let mut claim = mention.claim(vulnerable, verb.subject(), Directness::Implied, &verb);
    // "I cannot rule out an overflow."
    claim.tentative |= verb.subject_words == [Person];
    Some(claim)
}

/// The claim of a clause in which the flaw follows its subject.
fn as_object(mention: &Mention, lead: &LeadingWords) -> Option<Claim> {
    // "Line 4 overflows the buffer."
    if mention.after.first() == Some(&The)
        && lead.modifiers.contains(&Piece)
        && lead.denial.is_none()
    {
        return as_verb(mention, &VerbGroup::ending(mention.before));
    }
    let last = lead.words.last().filter(|_| mention.phrase[0] != Attacker)?;
    let mut verb = VerbGroup::ending(lead.words);
    verb.negated ^= lead.denial.is_some();
    // In "I found the overflow is absent", the flaw has a verb of its own.
    let is_found = verb.has(Find) && mention.after.first() != Some(&Be);
    match last {
        _ if verb.has(Have) || verb.links() || is_found => presence(mention, lead, &verb),
        // "It is tidy, with no flaws."
        Preposition if lead.denial == Some(Not) && mention.calls_it_a_flaw() => {
            Some(mention.claim(false, Subject::Unplaced, Directness::Direct, &verb))
        }
        Name | Function | It | Can | May | Will | Do if lead.modifiers.is_empty() => {
            as_verb(mention, &verb)
        }
        _ => None,
    }
}

/// "The buffer can overflow."
fn as_verb(mention: &Mention, verb: &VerbGroup) -> Option<Claim> {
    let is_noun = mention.after.first().is_some_and(|word| verb::belongs(*word) || *word == Exist);
    (!is_noun && mention.phrase.len() == 1 && !mention.kinds().is_empty())
        .then(|| mention.claim(!verb.negated, verb.subject(), Directness::Implied, verb))
}

/// "It has an overflow", "I found no flaw", "there is a race".
fn presence(mention: &Mention, lead: &LeadingWords, verb: &VerbGroup) -> Option<Claim> {
    let vulnerable = !verb.negated;
    let subject = verb.subject();
    // "Designed to detect overflows", "find the flaw" and "XSS is a flaw" say nothing of the code.
    let is_task = verb.words.first() == Some(&To) || (lead.words == [Find] && lead.is_definite());
    let equates = !verb.has(Have) && !verb.has(Find) && subject != Subject::Unplaced;
    let defines =
        equates && subject == Subject::SomethingElse && verb.subject_words.first() != Some(&The);
    if is_task || defines || (vulnerable && !mention.names_flaw()) {
        return None;
    }
    let subject = match subject {
        Subject::Part | Subject::Revision | Subject::Remark | Subject::AnyCode => subject,
        _ if mention.after == [There] => Subject::Part,
        _ => clause::place(mention.after).unwrap_or(subject),
    };
    // A possible overflow, a leak or a "concern" is also found in code that is judged safe.
    let is_possible =
        lead.modifiers.contains(&Possible) || mention.after.first() == Some(&Possible);
    let is_specific = lead.modifiers.contains(&A)
        && (subject != Subject::Unplaced || !mention.kinds().is_empty());
    let is_called_flaw = mention.calls_it_a_flaw() && (!is_possible || is_specific);
    let is_mild = !is_called_flaw
        && (is_possible || [FlawKinds::LEAK, FlawKinds::WORRY].contains(&mention.kinds()));
    let is_aside = equates && !matches!(subject, Subject::WholeCode | Subject::Same);
    let directness =
        Directness::direct_unless(vulnerable && (is_mild || is_aside || verb.has(Can)));
    let mut claim = mention.claim(vulnerable, subject, directness, verb);
    let is_possible_worry = is_possible && mention.kinds() == FlawKinds::WORRY;
    claim.tentative |= vulnerable && (is_possible_worry || lead.modifiers.contains(&APossible));
    Some(claim)
}

/// "The overflow is not present", "no flaws were found", "an attacker can read the file".
fn as_subject(mention: &Mention, lead: &LeadingWords, clause: &Clause) -> Option<Claim> {
    let opens_clause = matches!(lead.words.last(), None | Some(That | Believe | Find));
    if !opens_clause || lead.denial == Some(Without) {
        return None;
    }
    // A place may stand between the flaw and its verb.
    let is_verb = |word: &Word| verb::belongs(*word) || *word == Exist;
    let verb_start = match mention.after {
        after @ [In | Unknown, ..] => after.iter().position(is_verb).unwrap_or(after.len()),
        _ => 0,
    };
    let mut verb = VerbGroup::starting(&mention.after[verb_start..]);
    verb.negated ^= lead.denial.is_some();
    verb.embed_in(lead.words);
    let predicate = &mention.after[verb_start + verb.words.len()..];
    // "An overflow cannot be ruled out."
    verb.hedged |= predicate.first() == Some(&Absent) && verb.has(Can) && verb.negated;

    let (present, directness) = if mention.phrase[0] == Attacker {
        (verb.has(Can) || verb.has(May)).then_some((true, Directness::Implied))?
    } else {
        meaning(predicate, &verb, lead, clause).or_else(|| {
            is_caption(mention, lead, &verb, clause).then_some((true, Directness::Direct))
        })?
    };
    let vulnerable = present ^ verb.negated;
    if vulnerable && mention.phrase == [Problem] {
        return None;
    }
    let is_local = matches!(mention.after, [Piece | There] | [.., Exist | Find | Problem, Piece]);
    let unplaced = if is_local { Subject::Part } else { Subject::Unplaced };
    Some(mention.claim(
        vulnerable,
        clause::place(mention.after).unwrap_or(unplaced),
        directness,
        &verb,
    ))
}

/// Whether a predicate, before any negation, says that the flaw is present, and how directly.
fn meaning(
    predicate: &[Word],
    verb: &VerbGroup,
    lead: &LeadingWords,
    clause: &Clause,
) -> Option<(bool, Directness)> {
    let can = verb.has(Can) && !verb.negated;
    let is_possible = !verb.negated && (verb.has(Possible) || lead.modifiers.contains(&Possible));
    match predicate {
        [Absent, ..] => Some((false, Directness::Direct)),
        [Nothing, ..] if verb.has(Colon) => Some((false, Directness::Direct)),
        // "The flaw can be fixed."
        [Prevent | Revised, ..] if can => {
            lead.is_definite().then_some((true, Directness::Presupposed))
        }
        [Prevent, ..] => Some((false, Directness::Implied)),
        [Revised, ..] if verb.negated => Some((false, Directness::Implied)),
        // "An overflow occurs when…" is a definition.
        [Exist] if verb.words.is_empty() && clause.next == Some(When) && !lead.is_definite() => {
            None
        }
        [Exist | Vulnerable, ..] => Some((true, Directness::direct_unless(can || is_possible))),
        _ if verb.has(Find) => Some((true, Directness::Direct)),
        _ if verb.has(Possible) => Some((true, Directness::direct_unless(is_possible))),
        // "Injection is not a concern."
        [A, Problem | Sign | Flaw(FlawKinds::WORRY), ..] if verb.negated => {
            Some((true, Directness::Direct))
        }
        [There, ..] if verb.links() => Some((true, Directness::Direct)),
        // "The vulnerability is in the loop" takes it for granted.
        [In, ..] if lead.is_definite() && verb.links() && !verb.negated => {
            Some((true, Directness::Implied))
        }
        _ => None,
    }
}

/// Whether a phrase with no verb makes a claim: "no overflow here", "TL;DR: overflow in `grow`",
/// "except for the overflow".
fn is_caption(mention: &Mention, lead: &LeadingWords, verb: &VerbGroup, clause: &Clause) -> bool {
    let has_verb = verb.words.iter().any(|word| *word != Filler);
    let is_announced = matches!(clause.joiner, Some(Overall | Except))
        && clause.next != Some(Colon)
        && !mention.kinds().is_empty();
    match mention.after.iter().find(|word| **word != Filler) {
        _ if has_verb => false,
        None | Some(In | Unknown) => lead.denial.is_some() || is_announced,
        Some(Piece) => lead.denial.is_some(),
        Some(_) => false,
    }
}
