//! From documentation in English to conditions that a program can check. An obligation that is
//! not understood is reported as unchecked, and never taken as kept.

mod bounds;

use regex::Captures;

use self::bounds::{BETWEEN, Clause, UNITS};
use crate::pattern::{Pattern, pattern};

const NUMERALS: &str = "one|two|three|four|five|six|seven|eight|nine|ten|\
    eleven|twelve|thirteen|fourteen|fifteen|sixteen";

static NUMERAL: Pattern = pattern!(&format!(r"(?i)\b({NUMERALS})([ -](?:{UNITS}))"));
/// This matches the words that explain a number, as in "0 (Sunday) to 6 (Saturday)".
static GLOSS: Pattern = pattern!(r"(\b\d+) (?:\([A-Za-z ]+\)|(?:=|for) [A-Z][a-z]+)");
/// These are the delimiters of comments, quotes and Doxygen's markup.
static MARKS: Pattern =
    pattern!(r#"(?m)/\*+[!<]?|\*+/|//[/!]?<?|^[ \t]*\*+|[`'"]|[@\\]([pacbe]|ref|em) "#);
static ITEM: Pattern = pattern!(r"(?m)^\s*$|[@\\]\w+|^\s*@?\w+\s*(:|--?)\s|^\s*[-*] ");
static SUBJECT: Pattern =
    pattern!(r"^(?:[@\\]param(?:\[[\w, ]*\])?\s+(\w+)|@?(\w+)\s*(?::|--?)\s)");
static SENTENCE_END: Pattern = pattern!(r"([^.])[.;](\s|$)");
/// These words state an obligation by themselves.
static STRONG: Pattern = pattern!(concat!(
    r"(?i)\b(must|shall|ha(s|ve) to|pre-?conditions?|undefined|unchecked|not (range.",
    r"|bounds.)?checked|no (\w+ )?check\w*|does not (check|validate)",
    r"|caller('?s)? (\w+ )?(ensures?|guarantees?|checks?|responsib\w+|promises?|keeps?",
    r"|makes sure)|(do not|dont|never) (pass|call)|(is|are) assumed|only (valid|call|after",
    r"|defined|meaningful|works|accepts|safe|makes sense)|(valid|defined|meaningful|safe) only",
    r"|(caller|programm\w+|usage)s? (error|bug)|an error to|forbid\w*|not (allowed|permitted",
    r"|validated)|already (been )?(checked|validated)|up to (the caller|you)",
    r"|your responsibility)\b|[@\\]pre\b|^\s*((\w+_\w+(\(\))? )?(requires|assumes|expects)",
    r"|requires?|assumes?|expects?|call\b.*\b(first|before|after))\b",
));
/// These words state one only in a sentence that names a parameter and makes no promise.
static WEAK: Pattern = pattern!(
    r"(?i)\b(should|expect\w*|needs?|require[sd]?|assum\w+|may not|cannot|never|always)\b"
);
/// These words say that the function does not check something.
static DISCLAIMER: Pattern = pattern!(concat!(
    r"(?i)undefined|unchecked|not (\w+.)?checked|no (\w+ )?check|not (check|validate)|responsib",
    r"|(caller|programm\w+|usage)s? (error|bug)|not validated|up to (the caller|you)",
    r"|ensures? (this|it)|guarantees? (this|it)",
));
/// These words say how the function itself deals with a case.
static PROMISE: Pattern = pattern!(concat!(
    r"(?i)\b(if|when|unless|otherwise|reject\w*|refus\w*|truncat\w*|clamp\w*|ignor\w*|fails?",
    r"|error|cut|any)\b",
));
/// What the usual contract checks anyway, and what is about the time after the call.
static USUAL: Pattern = pattern!(concat!(
    r"(?i)null|\bnul\b|terminat|\b(free[sd]?|releas\w+|clos\w+|destro\w+|delet\w+|owne\w+",
    r"|outlive|readable|writable|overlap\w*|thread\w*)\b|(remain|stay|be) valid",
    r"|valid (only )?(until|while)|valid (\w+ )?(pointer|string|handle)|check the (return",
    r"|result)|modif\w+ the (return|result)",
));
/// A length that is said to be its buffer's.
static TRUE_LENGTH: Pattern =
    pattern!(r"(?i)(size|length|capacity) of|number of (bytes|char|elem)|buffer");
/// A clause with a verb of its own is no part of the obligation before it.
static STATEMENT: Pattern = pattern!(r"^(\w+ ){0,2}(is|are|may|can|will|returns?) ");
static NULLABLE: Pattern = pattern!(r"(?i)\bnull\b([^-]|$)|optional");
static NEVER_NULL: Pattern = pattern!(concat!(
    r"(?i)(non-?|(not|never|cannot)( be| pass)? )null\b([^-]|$)|null\b.*undefined",
    r"|undefined.*\bnull\b",
));
static STRING: Pattern = pattern!(r"(?i)terminated|\bC string");
static NO_STRING: Pattern = pattern!(r"(?i)\b(not|un|non|no|without)[\w -]{0,24}terminat");
static ORDER: Pattern = pattern!(r"(?i)\b(after|first|before|from|by|with|via|using)\b");
static VAGUE: Pattern = pattern!(concat!(
    r"(?i)\b(valid|legal|allowed|range|in bounds|within|sorted|one of|returned|obtained|existing",
    r"|only)\b|\b\d+\b.*\b\d+\b",
));
static WORD: Pattern = pattern!(r"[A-Za-z_]\w*");

/// A parameter or a member of one, as documentation can speak of it.
#[derive(Debug, Clone, Default)]
pub(super) struct Subject {
    /// The definition's name for it, and those in the headers.
    pub words: Vec<String>,
    pub expression: String,
    pub kind: SubjectKind,
}

/// What a bound on a subject would measure.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum SubjectKind {
    #[default]
    Number,
    /// The length of a buffer.
    Length,
    Text,
    /// `element` is the size of what it points to.
    Memory {
        element: String,
        length: Option<String>,
    },
    Other,
}

/// A precondition of an entry that a program can test.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Condition {
    /// An expression in C.
    pub test: String,
    /// What it stands for, in the project's words.
    pub text: String,
}

/// A documented rule that one of some functions must be called before an entry.
#[derive(Debug, Clone)]
pub(super) struct EarlierCall {
    pub one_of: Vec<String>,
    pub sentence: String,
}

/// What the documentation of an entry demands. The lists of subjects hold their expressions.
#[derive(Debug, Default)]
pub(super) struct Documented {
    pub conditions: Vec<Condition>,
    pub nullable: Vec<String>,
    pub never_null: Vec<String>,
    pub strings: Vec<String>,
    pub unterminated: Vec<String>,
    pub earlier_calls: Vec<EarlierCall>,
    /// The obligations that were not understood.
    pub unchecked: Vec<String>,
}

/// Reads documentation about the given subjects.
pub(super) struct DocReader<'a> {
    pub subjects: &'a [Subject],
    /// Whether a name is a constant or a function that the entry can use.
    pub is_known: &'a dyn Fn(&str) -> bool,
    /// Whether it is another function of the project.
    pub is_function: &'a dyn Fn(&str) -> bool,
}

pub(super) fn is_obligation(sentence: &str) -> bool {
    STRONG.is_match(sentence)
}

/// The paragraphs of a comment, of which each tag and each item of a list begins one.
fn items(comment: &str) -> Vec<String> {
    let text = MARKS.replace_all(comment, "").replace('≤', "<=").replace('≥', ">=");
    let text = GLOSS.replace_all(&text, "$1");
    let text = NUMERAL.replace_all(&text, |word: &Captures<'_>| {
        let value = NUMERALS.split('|').position(|numeral| numeral.eq_ignore_ascii_case(&word[1]));
        format!("{}{}", value.unwrap_or_default() + 1, &word[2])
    });
    let starts = ITEM.find_iter(&text).map(|found| found.start());
    let cuts = Vec::from_iter(std::iter::once(0).chain(starts).chain([text.len()]));
    let squeezed =
        |&[start, end]: &[usize; 2]| Vec::from_iter(text[start..end].split_whitespace()).join(" ");
    cuts.array_windows().map(squeezed).filter(|item| !item.is_empty()).collect()
}

pub(super) fn sentences(comment: &str) -> Vec<String> {
    items(comment).iter().flat_map(|item| split_sentences(item)).collect()
}

fn split_sentences(item: &str) -> Vec<String> {
    SENTENCE_END.replace_all(item, "$1\n").lines().map(|line| line.trim().to_owned()).collect()
}

impl DocReader<'_> {
    pub fn read(&self, comments: &[String]) -> Documented {
        let (mut found, mut disclaimers) = (Documented::default(), Vec::new());
        for item in comments.iter().flat_map(|comment| items(comment)) {
            if item[item.ceil_char_boundary(1)..].starts_with("ret")
                && item.starts_with(['@', '\\'])
            {
                continue;
            }
            let named = SUBJECT.captures(&item).and_then(|groups| groups.get(1).or(groups.get(2)));
            let topic = named.and_then(|name| self.named(name.as_str()));
            for sentence in split_sentences(&item) {
                self.read_sentence(&sentence, topic, &mut found, &mut disclaimers);
            }
        }
        // "This is not checked" is about a condition, which must have been found.
        let numbers = self.subjects.iter().filter(|subject| subject.kind == SubjectKind::Number);
        let is_about_pointers = !(found.never_null.is_empty() && found.strings.is_empty());
        if found.conditions.is_empty() && (!is_about_pointers || numbers.clone().next().is_some()) {
            found.unchecked.extend(disclaimers);
        }
        // Whoever says that an index is less than a count does not mean a negative one.
        for Subject { expression, .. } in numbers {
            let with = |text: String| {
                found.conditions.iter().find(|condition| condition.test.contains(&text)).cloned()
            };
            let lower = [
                format!("({expression}) >"),
                format!("< ({expression})"),
                format!("<= ({expression})"),
            ];
            if let Some(upper) = with(format!("({expression}) <"))
                && lower.into_iter().all(|text| with(text).is_none())
            {
                found
                    .conditions
                    .push(Condition { test: format!("({expression}) >= (0)"), ..upper });
            }
        }
        found
    }

    fn read_sentence(
        &self,
        sentence: &str,
        topic: Option<&Subject>,
        found: &mut Documented,
        disclaimers: &mut Vec<String>,
    ) {
        let mentioned = Vec::from_iter(topic.into_iter().chain(self.mentions(sentence)));
        let expressions = || mentioned.iter().map(|subject| subject.expression.clone());
        if NEVER_NULL.is_match(sentence) {
            found.never_null.extend(expressions());
        } else if NULLABLE.is_match(sentence) && !sentence.to_lowercase().contains("returns null") {
            found.nullable.extend(expressions());
        }
        if NO_STRING.is_match(sentence) {
            found.unterminated.extend(expressions());
        } else if STRING.is_match(sentence) {
            found.strings.extend(expressions());
        }
        let is_obligation = STRONG.is_match(sentence)
            || WEAK.is_match(sentence) && !mentioned.is_empty() && !PROMISE.is_match(sentence);
        if !is_obligation && PROMISE.is_match(sentence) {
            return;
        }

        let is_inverted = sentence.contains("undefined")
            && !["unless", "must", "otherwise", "outside"]
                .iter()
                .any(|word| sentence.contains(word));
        let (sentence, mut subject) = (BETWEEN.replace_all(sentence, "$1 to "), topic);
        let mut has_begun = false;
        for text in sentence.split(" and ").flat_map(|part| part.split(" but ")) {
            has_begun &= !STATEMENT.is_match(text);
            has_begun |= is_obligation && (STRONG.is_match(text) || WEAK.is_match(text));
            let clause = Clause { text, subject, is_inverted, is_obligation: has_begun };
            subject = self.mentions(text).next().or(subject);
            let functions = WORD.find_iter(text).map(|word| word.as_str().to_owned());
            let functions = Vec::from_iter(functions.filter(|name| (self.is_function)(name)));
            let is_about_number =
                subject.is_some_and(|subject| subject.kind == SubjectKind::Number);
            let may_be_about_number = is_about_number
                || subject.is_none()
                    && !text.to_lowercase().starts_with("return")
                    && self.subjects.iter().any(|subject| subject.kind == SubjectKind::Number);
            let is_about_length =
                subject.is_some_and(|subject| subject.kind == SubjectKind::Length);
            match self.tests(&clause) {
                Some(tests) if !tests.is_empty() => found.conditions.extend(
                    tests.into_iter().map(|test| Condition { test, text: sentence.to_string() }),
                ),
                _ if is_about_length && TRUE_LENGTH.is_match(text) => {}
                _ if text.replace('-', "").contains("nonempty") => {
                    found.unchecked.push(sentence.to_string())
                }
                None if has_begun || is_about_number => found.unchecked.push(sentence.to_string()),
                _ if may_be_about_number && !has_begun && VAGUE.is_match(text) => {
                    disclaimers.push(sentence.to_string());
                }
                _ if !has_begun || USUAL.is_match(text) && !is_about_number => {}
                _ if !functions.is_empty() && ORDER.is_match(text) && !text.contains(" not ") => {
                    found
                        .earlier_calls
                        .push(EarlierCall { one_of: functions, sentence: sentence.to_string() });
                }
                _ if DISCLAIMER.is_match(text) && self.mentions(text).next().is_none() => {
                    disclaimers.push(sentence.to_string());
                }
                _ => found.unchecked.push(sentence.to_string()),
            }
        }
    }

    fn named(&self, word: &str) -> Option<&Subject> {
        let is_it = |name: &String| name.eq_ignore_ascii_case(word);
        self.subjects.iter().find(|subject| subject.words.iter().any(is_it))
    }

    fn mentions<'s>(
        &'s self,
        text: &str,
    ) -> impl DoubleEndedIterator<Item = &'s Subject> + use<'s> {
        let words = WORD.find_iter(text).map(|word| word.as_str());
        let words = words.filter(|word| !word.eq_ignore_ascii_case("a"));
        Vec::from_iter(words.filter_map(|word| self.named(word))).into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(comment: &str) -> Documented {
        let subject =
            |word: &str, kind| Subject { words: vec![word.into()], expression: word.into(), kind };
        let memory = SubjectKind::Memory { element: "1".into(), length: None };
        let subjects = [
            subject("slot", SubjectKind::Number),
            subject("name", SubjectKind::Text),
            subject("out", memory),
        ];
        let reader = DocReader {
            subjects: &subjects,
            is_known: &|name| name.contains('_'),
            is_function: &|name| name == "t_open",
        };
        reader.read(&[format!("/* {comment} */")])
    }

    #[test]
    fn ranges_bounds_and_sizes_become_tests() {
        for (comment, wanted) in [
            ("`slot` must be between 1 and 12. This is not checked.", "(slot)>=(1) (slot)<=(12)"),
            ("@param slot the day, 0..6", "(slot)>=(0) (slot)<=(6)"),
            ("Returns the days of a month (1-12).", "(slot)>=(1) (slot)<=(12)"),
            ("slot: in [0, N_SLOTS)", "(slot)>=(0) (slot)<(N_SLOTS)"),
            ("Precondition: 0 <= slot < t_count().", "(0)<=(slot) (slot)<(t_count())"),
            ("slot must be > 0", "(slot)>(0)"),
            ("SLOT must not exceed N_SLOTS - 1", "(slot)<=(N_SLOTS-1) (slot)>=(0)"),
            ("The behaviour is undefined if slot is negative.", "(slot)>=(0)"),
            ("slot must not be zero", "(slot)!=(0)"),
            ("name must not be empty", "((long)flawlab_length(name))!=(0)"),
            ("name has at most 15 characters", "((long)flawlab_length(name))<=(15)"),
            ("out must have room for 32 bytes", "flawlab_has_room(out,32,1)"),
            ("out points to four bytes", "flawlab_has_room(out,4,1)"),
            ("slot is 0 (Sunday) to 6 (Saturday)", "(slot)>=(0) (slot)<=(6)"),
            ("Writes 16 bytes to out.", "flawlab_has_room(out,16,1)"),
        ] {
            let found = read(comment);
            let tests = found.conditions.iter().map(|condition| condition.test.replace(' ', ""));
            assert_eq!(Vec::from_iter(tests).join(" "), wanted, "{comment}");
            assert!(found.unchecked.is_empty(), "{comment}");
        }
    }

    #[test]
    fn a_promise_is_no_condition() {
        for comment in [
            "Returns -1 if slot is greater than 7.",
            "A name of more than 15 characters is rejected.",
            "Copies at most 15 characters of name. The caller must free the result.",
            "@return a score from 0 to 100",
            "name must be a NUL-terminated string, and must not be NULL.",
        ] {
            let found = read(comment);
            assert!(
                found.conditions.is_empty() && found.unchecked.is_empty(),
                "{comment}: {found:?}"
            );
        }
    }

    #[test]
    fn an_obligation_that_is_not_understood_is_unchecked() {
        for comment in [
            "slot must be less than the number of players.",
            "slot is a valid index.",
            "name must be non-NULL and well formed.",
            "The table must not be full.",
            "No checks are made.",
            "t_read expects a whole record.",
            "Checking the size is up to you.",
            "Only meaningful for what t_open gave.",
            "Takes an index that t_open returned.",
            "The stack must not be empty.",
            "Takes the top of a non-empty stack.",
        ] {
            assert_eq!(read(comment).unchecked.len(), 1, "{comment}");
        }
        assert_eq!(read("Must be called after t_open().").earlier_calls[0].one_of, ["t_open"]);
    }
}
