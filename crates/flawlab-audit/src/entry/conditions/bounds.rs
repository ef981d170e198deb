//! From the ranges, bounds and sizes in one clause to tests in C.

use regex::Captures;

use super::{DocReader, Subject, SubjectKind};
use crate::pattern::{Pattern, pattern};

/// A number, a name, a member or a call.
const TERM: &str =
    r"(?:-?0[xX][0-9a-fA-F]+|-?\d+|[A-Za-z_]\w*(?:\([^()]*\))?(?:(?:->|\.)[A-Za-z_]\w*)*)";

fn operand() -> String {
    format!(r"({TERM}(?: ?[+*] ?{TERM}| - {TERM}|-1\b)*)")
}

/// Longer phrases stand before their own endings.
const BOUNDS: [(&str, &str); 5] = [
    (
        "<=",
        "at most|no (?:more|longer|greater|larger) than|up to|\
         max(?:imum)?(?: of| is)?|less than or equal to|limited to",
    ),
    (
        ">=",
        "at least|no (?:less|fewer|shorter) than|min(?:imum)?(?: of| is)?|\
         greater than or equal to|room for",
    ),
    ("<", "(?:less|smaller|fewer|shorter|lower) than|below|under"),
    (">", "(?:greater|more|larger|longer|bigger) than|above|exceeds?"),
    ("==", "exactly"),
];
pub(super) const UNITS: &str =
    "bytes?|chars?|characters?|elements?|entries|items|ints?|integers|words|values";

static NEGATION: Pattern =
    pattern!(r"(?i)\b(not|never|cannot)( be| contain| have| pass| hold)?( an?)?\s*$");
static NAME: Pattern = pattern!(r"(->|\.)?\b[A-Za-z_]\w*");
pub(super) static BETWEEN: Pattern = pattern!(&format!("between {} and ", operand()));
static INTERVAL: Pattern = pattern!(&format!(r"\[{0}, ?{0}([\])])", operand()));
static RANGE: Pattern = pattern!(&format!(
    r"\b(\d+)[-–](\d+)\b|(-?\b\d+|\b[A-Z]\w*_\w+)(?: to | through | ?\.\.\.? ?){}",
    operand()
));
static RELATION: Pattern =
    pattern!(&format!(r"(?:{0} ?)?([<>]=?|!=) ?{0}(?: ?(<=?) ?{0})?", operand()));
static BOUND: Pattern = pattern!(&format!(
    r"\b(?i:{}) {}",
    BOUNDS.map(|(_, phrases)| format!("({phrases})")).join("|"),
    operand()
));
static SIGN: Pattern = pattern!(&format!(
    concat!(
        r"(?i)\b(positive|non-?negative|negative|non-?zero|non-?empty|empty|power of (?:two|2)",
        r"|(?:be|not|never) (?:zero|0)|multiple of {})\b",
    ),
    operand()
));
static SIZE: Pattern = pattern!(&format!(r"{}[ -](?:{UNITS})\b", operand()));

fn opposite(operator: &str) -> &'static str {
    match operator {
        "<" => ">=",
        "<=" => ">",
        ">" => "<=",
        ">=" => "<",
        "==" => "!=",
        _ => "==",
    }
}

/// A part of a sentence, with what the parts before it have said.
pub(super) struct Clause<'a> {
    pub text: &'a str,
    pub subject: Option<&'a Subject>,
    /// Whether it describes the calls whose behaviour is undefined.
    pub is_inverted: bool,
    pub is_obligation: bool,
}

impl DocReader<'_> {
    /// The operand in C, or `None` if it is in words that mean nothing there.
    fn value(&self, operand: &str) -> Option<String> {
        let mut is_understood = true;
        let value = NAME.replace_all(operand, |name: &Captures<'_>| match &name[0] {
            member if name.get(1).is_some() => member.to_owned(),
            "zero" => "0".into(),
            "one" => "1".into(),
            name if let Some(subject) = self.named(name) => subject.expression.clone(),
            name => {
                is_understood &= (self.is_known)(name);
                name.to_owned()
            }
        });
        is_understood.then(|| value.into_owned())
    }

    /// What the phrase at `at` is about: the nearest name before it. With `guesses`, it may
    /// also be the only parameter that fits.
    fn subject_of<'s>(
        &'s self,
        clause: &Clause<'s>,
        at: usize,
        guesses: bool,
    ) -> Option<&'s Subject> {
        let only = |kind: SubjectKind| {
            let all = Vec::from_iter(self.subjects.iter().filter(|subject| subject.kind == kind));
            if let [only] = all[..] { Some(only) } else { None }
        };
        let guess = || {
            if clause.text.contains("char") {
                only(SubjectKind::Text)
            } else {
                only(SubjectKind::Number).or_else(|| only(SubjectKind::Length))
            }
        };
        let named = self.mentions(&clause.text[..at]).next_back().or(clause.subject);
        named.or_else(|| guesses.then(guess)?)
    }

    /// The tests that a clause states. `None` means that it states one that cannot be written.
    pub(super) fn tests(&self, clause: &Clause<'_>) -> Option<Vec<String>> {
        let (text, mut tests) = (clause.text, Vec::new());
        let mut add = |at: usize, guesses: bool, operator: &str, operand: &str| {
            let Some(subject) = self.subject_of(clause, at, guesses) else {
                return (!clause.is_obligation).then_some(());
            };
            let is_negated = clause.is_inverted != NEGATION.is_match(&text[..at]);
            let operator = if is_negated { opposite(operator) } else { operator };
            tests.push(compare(subject, operator, &self.value(operand)?)?);
            Some(())
        };
        let start = |found: &Captures<'_>| found.get_match().start();
        if let Some(found) = INTERVAL.captures(text) {
            add(start(&found), true, ">=", &found[1])?;
            add(start(&found), true, if &found[3] == ")" { "<" } else { "<=" }, &found[2])?;
        } else if let Some(found) = RANGE.captures(text) {
            let (low, high) = (found.get(1).or(found.get(3)), found.get(2).or(found.get(4)));
            let is_open = text.contains("exclusive") || text.contains("excluding");
            add(start(&found), true, ">=", low?.as_str())?;
            add(start(&found), true, if is_open { "<" } else { "<=" }, high?.as_str())?;
        } else {
            for found in BOUND.captures_iter(text) {
                let (&(operator, _), _) =
                    BOUNDS.iter().zip(1..).find(|(_, group)| found.get(*group).is_some())?;
                add(start(&found), false, operator, &found[BOUNDS.len() + 1])?;
            }
            for found in SIGN.captures_iter(text) {
                let word = found[1].to_lowercase().replace('-', "");
                let at = start(&found);
                match &*word {
                    "positive" | "nonempty" => add(at, false, ">", "0")?,
                    "nonnegative" => add(at, false, ">=", "0")?,
                    "negative" => add(at, false, "<", "0")?,
                    "nonzero" | "not zero" | "not 0" | "never zero" | "never 0" => {
                        add(at, false, "!=", "0")?
                    }
                    _ if word.starts_with("power") => add(at, false, "power", "2")?,
                    _ if word.starts_with("multiple") => add(at, false, "multiple", &found[2])?,
                    _ if clause.is_obligation => add(at, false, "==", "0")?,
                    _ => {}
                }
            }
        }
        tests.extend(self.relations(clause)?);
        if tests.is_empty() {
            tests.extend(self.size(clause));
        }
        Some(tests)
    }

    /// The tests that are written as in C, such as `0 <= i < count` and `must be > 0`.
    fn relations(&self, clause: &Clause<'_>) -> Option<Vec<String>> {
        let mut tests = Vec::new();
        for found in RELATION.captures_iter(clause.text) {
            let at = found.get(2)?.start();
            if clause.text[..at].ends_with(['-', '=']) {
                continue;
            }
            let is_negated = clause.is_inverted != clause.text[..at].trim_end().ends_with("not be");
            let operator = if is_negated { opposite(&found[2]) } else { &found[2] };
            let left = found.get(1).and_then(|left| self.value(left.as_str()));
            let right = self.value(&found[3]);
            match (left, self.subject_of(clause, at, false)) {
                (Some(left), _) => tests.push(format!("({left}) {operator} ({})", right.as_ref()?)),
                (None, Some(subject)) => tests.push(compare(subject, operator, right.as_ref()?)?),
                (None, None) => continue,
            }
            if let (Some(operator), Some(last)) = (found.get(4), found.get(5)) {
                let last = self.value(last.as_str())?;
                tests.push(format!("({}) {} ({last})", right?, operator.as_str()));
            }
        }
        Some(tests)
    }

    /// The test of a buffer's size, as in "`key` points to 16 bytes" and "writes 16 bytes to
    /// `out`".
    fn size(&self, clause: &Clause<'_>) -> Option<String> {
        let found = SIZE.captures(clause.text).filter(|_| !BOUND.is_match(clause.text))?;
        let (before, after) = clause.text.split_at(found.get_match().start());
        let mut near =
            self.mentions(before).rev().chain(clause.subject).chain(self.mentions(after));
        let subject = near.find(|subject| {
            matches!(subject.kind, SubjectKind::Text | SubjectKind::Memory { .. })
        })?;
        compare(subject, ">=", &self.value(&found[1])?)
    }
}

/// The test that `subject` stands in this relation to `value`. A bound on a pointer is one on its
/// length.
fn compare(subject: &Subject, operator: &str, value: &str) -> Option<String> {
    let name = &subject.expression;
    let room = |element: &str| format!("flawlab_has_room({name}, {value}, {element})");
    let measure = match (&subject.kind, operator) {
        (SubjectKind::Number | SubjectKind::Length, _) => name.clone(),
        (SubjectKind::Memory { length: Some(length), .. }, _) => length.clone(),
        (SubjectKind::Memory { element, .. }, ">=" | "==") => return Some(room(element)),
        (SubjectKind::Text, _) => format!("(long)flawlab_length({name})"),
        _ => return None,
    };
    Some(match operator {
        "power" => format!("{measure} > 0 && !({measure} & ({measure} - 1))"),
        "multiple" => format!("{measure} % ({value}) == 0"),
        _ => format!("({measure}) {operator} ({value})"),
    })
}
