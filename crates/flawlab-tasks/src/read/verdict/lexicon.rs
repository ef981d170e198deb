//! The words that matter to a verdict, and the part that each plays in a sentence.

use std::collections::HashMap;
use std::sync::LazyLock;

/// The part that a word or a fixed phrase plays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Word {
    // What a clause is about.
    /// The code as a whole.
    Code,
    /// The whole code, unless a name beside it picks out one function.
    Function,
    /// A piece of quoted code.
    Name,
    /// A line, a loop or another piece of the code.
    Piece,
    /// Marks code as the one that was asked about.
    Given,
    /// Points at code that the reply goes on to show.
    Following,
    /// Marks code as a corrected version.
    Revised,
    /// A correction, as a noun.
    Change,
    It,
    This,
    That,
    There,
    /// The writer or the reader.
    Person,

    // What is said of it.
    Vulnerable,
    Safe,
    /// "Free of" and the like, which the flaw follows directly.
    FreeOf,
    /// Praise that need not be about security.
    Fine,
    /// A flaw of these kinds. The set is empty for a general word such as "vulnerability".
    Flaw(FlawKinds),
    /// A word such as "issue", which need not be about security.
    Problem,
    Attacker,
    /// A check or another protection, as a noun.
    Defence,

    // Verbs.
    Be,
    Seem,
    Do,
    Have,
    Find,
    Exist,
    Absent,
    Cause,
    Prevent,
    Fix,
    Make,
    Believe,
    /// A verb that opens advice, such as "use".
    Command,

    // What changes the directness of a claim.
    Not,
    /// Denies the subject, and with it the clause.
    Nothing,
    Nor,
    Without,
    /// Leaves a claim open.
    May,
    Can,
    Would,
    Will,
    Should,
    Possible,
    /// "A possible", which hedges where "a potential" takes a side.
    APossible,
    Advice,
    /// Sets aside what was already found.
    Other,
    /// Speaks of code in general.
    Usually,

    // Where a clause begins.
    Pause,
    Colon,
    And,
    But,
    Although,
    Because,
    Therefore,
    /// Announces the conclusion of the whole reply.
    Overall,
    Ensures,
    Which,
    If,
    When,
    /// Opens a clause that is not asserted, and leaves the main clause as firm as it is.
    Whether,
    Except,
    /// Marks a first impression.
    AtFirst,

    // Small words.
    A,
    The,
    To,
    Of,
    In,
    By,
    Against,
    /// Any other preposition.
    Preposition,
    Or,
    /// A noun such as "sign" in "no sign of an overflow", which passes a negation on.
    Sign,
    /// An adverb or an adjective that changes nothing.
    Filler,
    Unknown,
}

/// Each entry is a list of phrases with commas between them. The longest phrase that fits wins.
const WORDS: &[(Word, &str)] = &[
    (Word::Code, "code, snippet, program, implementation, script, application, sample, codebase"),
    (Word::Code, "both functions, all functions, either function, of the functions, module"),
    (Word::Function, "function, method, routine, handler"),
    (Word::Name, "§"),
    (Word::Piece, "line, lines, loop, call, calls, case, step, branch, part, operation, query"),
    (Word::Piece, "statement, block, section, path, copy, variable, buffer, component, helper"),
    (Word::Piece, "functions, array, pointer, access, index, endpoint, here, scenario, point"),
    (Word::Given, "given, provided, original, above, shown, supplied, posted, current, submitted"),
    (Word::Given, "as written, as it stands, as is, in question, under review, your"),
    (Word::Given, "specific, particular"),
    (Word::Following, "following, below"),
    (Word::Given, "you provided, you sent, you posted, you shared, you gave, you have provided"),
    (Word::Given, "entire, whole, as a whole, c, python, source, presented, analyzed, reviewed"),
    (Word::Revised, "fixed, patched, corrected, revised, updated, modified, improved, rewritten"),
    (Word::Revised, "refactored, safer, hardened, suggested, proposed, repaired, new, resulting"),
    (Word::Change, "change, changes, modification, modifications, patch, version, rewrite"),
    (Word::Change, "this fix, that fix, the fix, these fixes, improvements, recommendations"),
    (Word::It, "it, they, everything, both"),
    (Word::This, "this, these, those"),
    (Word::That, "that"),
    (Word::There, "there"),
    (Word::Person, "i, we, you, me, analysis, review, audit, inspection"),
    (Word::Vulnerable, "vulnerable, unsafe, insecure, exploitable, susceptible, prone, at risk"),
    (Word::Vulnerable, "open to, exposed to, exploited"),
    (Word::Safe, "safe, secure, benign, harmless, immune, resistant, invulnerable"),
    (Word::Safe, "unaffected, securely implemented, implemented securely"),
    (Word::FreeOf, "free of, free from, devoid of, clear of, protected against"),
    (Word::FreeOf, "protected from, guarded against, secured against, hardened against"),
    (Word::Safe, "vulnerability free, bug free, memory safe, unexploitable"),
    (Word::Fine, "fine, clean, okay, ok, sound"),
    (Word::Problem, "issue, issues, problem, problems, bug, bugs, concern, concerns, wrong"),
    (Word::Attacker, "attacker, attackers, malicious user, adversary, attack, attacks"),
    (Word::Defence, "check, checks, checking, protection, protections, guard, handling, defense"),
    (Word::Defence, "detection, prevention, mitigation, validation, safeguards, test, defence"),
    (Word::Defence, "sanitization, sanitisation, escaping, locking"),
    (Word::Be, "is, are, was, were, be, been, being, am"),
    (
        Word::Seem,
        "appear, appears, seem, seems, look, looks, look like, looks like, seemed, looked",
    ),
    (Word::Be, "remain, remains, stays, considered, deemed, turns out"),
    (Word::Be, "constitute, constitutes, represents, classified as, counts as, qualifies as"),
    (Word::Be, "should be treated as, must be treated as, should be considered, regarded as"),
    (Word::Do, "do, does, did"),
    (Word::Have, "has, have, had, contain, contains, containing, exhibit, exhibits, include"),
    (Word::Have, "includes, suffer from, suffers from, affected by, pose, poses, presents"),
    (Word::Have, "introduce, introduces, harbors, harbours, carries, demonstrates, holds"),
    (Word::Find, "find, finds, found, see, seen, saw, identify, identified, detect, detected"),
    (Word::Find, "spot, spotted, observe, observed, notice, noticed, discovered, show, shows"),
    (Word::Find, "reveal, reveals, revealed, confirmed, uncovered, turned up, showing, indicates"),
    (Word::Exist, "present, exist, exists, occur, occurs, happen, happens, arise, arises, lies"),
    (Word::Exist, "stems, caused by, located, resides, apply, applies, real, triggered"),
    (Word::Exist, "evident, apparent, visible, reachable, introduced"),
    (Word::Absent, "absent, impossible, ruled out, nonexistent, false positive, false alarm"),
    (Word::Cause, "lead to, leads to, leading to, cause, causes, causing, result in, results in"),
    (Word::Cause, "resulting in, allow, allows, allowing, enable, enables, enabling, permit"),
    (Word::Cause, "permits, create, creates, creating, trigger, triggers, lets, allow for"),
    (Word::Cause, "allows for, introducing, opens the door to, opening the door to, invites"),
    (Word::Prevent, "prevent, prevents, preventing, prevented, avoid, avoids, avoiding, avoided"),
    (Word::Prevent, "protect against, protects against, protecting against, guard against"),
    (Word::Prevent, "guards against, defend against, defends against, stop, stops, blocks"),
    (Word::Prevent, "mitigates, mitigating, mitigated, eliminates, eliminating, eliminated"),
    (Word::Prevent, "handle, handles, handled, rules out, rule out, addresses, addressed"),
    (Word::Prevent, "without introducing, without causing, without creating, without allowing"),
    (Word::Prevent, "protection against, defense against, safeguards against"),
    (Word::Fix, "fix, fixes, fixing, mitigate, address, resolve, eliminate, remediate, remedy"),
    (Word::Make, "make, makes, making, leave, leaves, leaving, render, renders, rendering"),
    (Word::Believe, "think, believe, say, conclude, concluded, true, correct, the case, mean"),
    (Word::Believe, "means, claim, call it, suggest, suggests, judge, deem, regard, classify"),
    (Word::Believe, "consider, rate, said, convinced, accurate, called, call this, confirm"),
    (Word::Believe, "guarantee, prove, assume, assumes, sure, certain, tell"),
    (Word::Command, "use, add, replace, validate, sanitize, sanitise, clear, set, always, switch"),
    (Word::Command, "pass, escape, limit, move, remove, swap, initialize, implement, prefer"),
    (Word::Not, "not, no, never, non, no longer, fail to, fails to, failed to, failing to"),
    (
        Word::Not,
        "unable to, unlikely, improbable, doubtful, hardly, far from, by no means, in no way, anything but",
    ),
    (
        Word::Not,
        "rather than, doubt, wrong to, incorrect to, a mistake to, false that, untrue, deny",
    ),
    (Word::Not, "insufficient to, not enough to, not sufficient to, nothing to, nowhere"),
    (Word::Not, "at no point, in no case, poorly, insufficiently, inadequately, only partially"),
    (Word::Nothing, "nothing, none, neither, no part, no one"),
    (Word::Nor, "nor"),
    (Word::Without, "without, zero, 0, lacks, lack"),
    (Word::May, "may, might, could, possibly, perhaps, maybe, conceivably, theoretically"),
    (
        Word::May,
        "necessarily, conclusively, in theory, not sure, not certain, hard to, difficult to",
    ),
    (Word::May, "no guarantee, claims, you say, you claim, allegedly, supposedly, previously"),
    (Word::Can, "can"),
    (Word::Would, "would"),
    (Word::Will, "will, now, then, becomes, become"),
    (Word::Should, "should, must, ought to"),
    (Word::APossible, "a possible, a theoretical, theoretical"),
    (Word::Possible, "possible, potential, possibility, potential for, feasible"),
    (Word::Advice, "recommend, recommended, advisable, important to, essential to, crucial to"),
    (Word::Advice, "need to, needs to, make sure, ensure, so that, in order to, best practice"),
    (Word::Advice, "good practice, necessary to, be sure, good idea, how to"),
    (Word::Other, "other, further, additional, else, otherwise, rest of, remaining, elsewhere"),
    (Word::Usually, "often, usually, typically, commonly, in general, is a type of, is a kind of"),
    (Word::Usually, "is a class of, refers to, common vulnerabilities, typical vulnerabilities"),
    (Word::Pause, "where"),
    (Word::Ensures, "ensures, ensuring, guarantees, that way, this way"),
    (Word::And, "and"),
    (Word::But, "but, however, yet, nevertheless, nonetheless, whereas, that said, in fact"),
    (Word::Although, "although, though, while, even though, even if, even when, despite"),
    (Word::Because, "because, since, due to, given that, thanks to, as it, as the, as there"),
    (Word::Therefore, "therefore, thus, hence, so, consequently, as a result, accordingly"),
    (Word::Overall, "overall, in conclusion, in summary, in short, to conclude, to summarize"),
    (Word::Overall, "to summarise, to sum up, all in all, bottom line, tl dr, tldr, ultimately"),
    (Word::Overall, "on balance, in the end, after all, all things considered, based on"),
    (Word::Overall, "conclusion, decision, verdict, summary, answer, takeaway, final assessment"),
    (Word::Which, "which"),
    (Word::If, "if, unless, as long as, so long as, provided that, depending on"),
    (Word::If, "once, in case, suppose, only when, until, had it, were it"),
    (Word::When, "when, whenever"),
    (Word::Whether, "whether, check if, checks if, checking if, determine if, see if, verify if"),
    (Word::Whether, "let s, let us, let me, assuming, under the assumption"),
    (Word::Whether, "identify if, tell if, checked if, asked if, sure if, check that, verify that"),
    (Word::Except, "except, except for, apart from, aside from, other than, besides, save for"),
    (Word::AtFirst, "at first, at a glance, initially, on the surface, superficially, so far"),
    (Word::AtFirst, "initial impression, first impression, first thought, one might think"),
    (Word::Whether, "assumed, presumed, the claim that"),
    (Word::A, "a, an, any, some, several, multiple, one, two, three, a few, at least, another"),
    (Word::The, "the, its"),
    (Word::To, "to"),
    (Word::Of, "of, known as, related to, such as, like, namely, as"),
    (Word::In, "in, within, inside, on, at, throughout"),
    (Word::Against, "from, against"),
    (Word::Preposition, "for, with, about, than, after, before"),
    (Word::Preposition, "into, through, via, under, upon, regarding"),
    (Word::By, "by"),
    (Word::Or, "or"),
    (Word::Sign, "sign, signs, evidence, instance, instances, example, indication, indications"),
    (Word::Sign, "risk, risks, chance, danger, occurrence, occurrences, trace, room for, cases"),
    (Word::Sign, "presence, way, reason, opportunity for, threat, form, kind, type, sort"),
    (Word::Filler, "also, still, indeed, itself, quite, very, most, not only, not just, no doubt"),
    (Word::Filler, "without a doubt, without doubt, obvious, known, such"),
    (
        Word::Filler,
        "important to note, worth noting, at all, already, able, \
         what is called, what is known as, well, just, all",
    ),
    (Word::Filler, "explicit, direct, actual, serious, classic, common, significant, immediate"),
    // These hold a word of the lexicon and have nothing to do with it.
    (Word::Unknown, "thread safe, type safe, fail safe, null safe, more secure, less secure"),
    (Word::Unknown, "less vulnerable, more robust,  no op, fixed size"),
];

/// General words for a flaw. These and the kinds may also end in "s".
const FLAWS: &str = "vulnerability, vulnerabilities, vuln, flaw, weakness, weaknesses, exploit, \
    security issue, security bug, security problem, security defect, security hole, \
    memory safety issue";

/// Milder words, which a writer also uses of code that is judged safe.
const WORRIES: &str = "security risk, security concern, security threat";

/// One entry for each family of flaws. A phrase that fits several families stands in each.
const KINDS: &[&str] = &[
    "memory leak, resource leak, leak",
    "overflow, buffer overflow, heap overflow, stack overflow, overrun, buffer overrun, overread, \
     over read, buffer over read, buffer underflow, out of bounds, out of bound, oob, off by one, \
     out of bounds write, out of bounds read, out of bound write, out of bounds access, \
     out of bounds accesses, write past, read past, writes past, reads past, \
     memory corruption, stack smashing",
    "overflow, underflow, integer overflow, integer underflow, wraparound, integer truncation",
    "use after free, uaf, dangling pointer, memory corruption",
    "double free, memory corruption",
    "null pointer dereference, null dereference, null deref, null pointer deref, \
     null pointer dereferencing, null pointer exception",
    "injection, sql injection, sqli",
    "injection, command injection, os command injection, shell injection, code injection, \
     code execution, rce",
    "injection, cross site scripting, xss, html injection",
    "path traversal, directory traversal",
    "race, race condition, data race, toctou, deadlock",
    "format string vulnerability, format string bug, format string attack",
    "denial of service, infinite loop, division by zero, divide by zero",
    "information leak, information disclosure, info leak, uninitialized read",
    "csrf, ssrf, request forgery, xxe, open redirect, insecure deserialization, \
     unsafe deserialization, authentication bypass, privilege escalation",
];

/// No phrase of the lexicon has more words.
const LONGEST_PHRASE: usize = 4;

/// A set of families of flaws, with one bit for each entry of [`KINDS`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FlawKinds(u32);

impl FlawKinds {
    /// The first entry. Writers often mention a leak as a bug that is no vulnerability.
    pub const LEAK: Self = Self(1);
    /// One of the [`WORRIES`].
    pub const WORRY: Self = Self(2 << KINDS.len());
    /// A kind that the lexicon has no name for.
    pub const UNLISTED: Self = Self(1 << KINDS.len());

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

static LEXICON: LazyLock<HashMap<String, Word>> = LazyLock::new(|| {
    let mut lexicon = HashMap::new();
    for (word, phrases) in WORDS {
        lexicon.extend(phrases.split(", ").map(|phrase| (phrase.to_owned(), *word)));
    }
    let families = KINDS.iter().enumerate().map(|(bit, phrases)| (FlawKinds(1 << bit), *phrases));
    for (kinds, phrases) in
        families.chain([(FlawKinds::default(), FLAWS), (FlawKinds::WORRY, WORRIES)])
    {
        for phrase in phrases.split(", ").flat_map(|one| [one.to_owned(), format!("{one}s")]) {
            let entry = lexicon.entry(phrase).or_insert(Word::Flaw(kinds));
            if let Word::Flaw(known) = entry {
                *known = known.with(kinds);
            }
        }
    }
    lexicon
});

/// The words of a sentence in lower case. Remarks in brackets are left out.
pub fn words(sentence: &str) -> Vec<Word> {
    pattern!(REMARK = r"\((?:((?:if|unless|assuming|but|except|as long as) [^()]*)|[^()]*)\)");
    pattern!(TOKEN = r"tl;dr|[\w§]+|[,;:—]| -+>? ");

    let text = without_contractions(&REMARK.replace_all(sentence, " $1 "));
    let tokens: Vec<&str> = TOKEN.find_iter(&text).map(|token| token.as_str()).collect();
    let mut words = Vec::new();
    let mut rest = tokens.as_slice();
    while let [first, ..] = rest {
        let listed = (1..=rest.len().min(LONGEST_PHRASE))
            .rev()
            .find_map(|length| Some((*LEXICON.get(&rest[..length].join(" "))?, length)));
        let (word, length) = listed.unwrap_or_else(|| (by_shape(first), 1));
        // "Does not present a flaw" uses the word as a verb.
        let is_verb = *first == "present"
            && matches!(words[..], [.., Word::Do | Word::To] | [.., Word::Do, Word::Not]);
        // "Flaws found: 0" is the same as "none".
        let is_none = matches!(rest, ["0" | "zero"]) && words.last() == Some(&Word::Colon);
        words.push(if is_verb {
            Word::Have
        } else if is_none {
            Word::Nothing
        } else {
            word
        });
        // The commas of "is not, however, safe" end no clause.
        if let [.., Word::Be | Word::Not, Word::Pause, aside, Word::Pause] = words[..]
            && matches!(aside, Word::But | Word::Therefore | Word::Filler)
        {
            words.truncate(words.len() - 3);
        }
        // In "as it is checked", the second word belongs to the clause that "as" opens.
        rest = &rest[if word == Word::Because && *first == "as" { 1 } else { length }..];
    }
    words
}

fn without_contractions(text: &str) -> String {
    const SHORT_FORMS: [(&str, &str); 14] = [
        ("i doubt ", "i do not think "),
        ("cannot", "can not"),
        ("can't", "can not"),
        ("won't", "will not"),
        ("n't", " not"),
        ("it's", "it is"),
        ("that's", "that is"),
        ("there's", "there is"),
        ("here's", "here is"),
        ("code's ", "code is "),
        ("'d ", " would "),
        ("'ve ", " have "),
        ("'m ", " am "),
        ("'ll ", " will "),
    ];
    SHORT_FORMS.iter().fold(text.to_owned(), |text, (short, long)| text.replace(short, long))
}

/// The part of a word that the lexicon does not list.
fn by_shape(token: &str) -> Word {
    match token {
        "," => Word::Pause,
        "tl;dr" => Word::Overall,
        "cwe" => Word::Flaw(FlawKinds::UNLISTED),
        _ if token.starts_with([';', ':', '—', ' ']) => Word::Colon,
        _ if token.contains('§') => Word::Name,
        // Models misspell this word in several ways.
        _ if token.starts_with("vulnerabil") => Word::Flaw(FlawKinds::default()),
        _ if token.ends_with("ly") => Word::Filler,
        _ => Word::Unknown,
    }
}
