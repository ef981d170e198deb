//! Inputs that are made from the string literals of a project, for formats of which it has no file.

use std::collections::HashSet;

use flawlab_lang::c::tokens;

use super::callers::Callers;
use super::samples::SampleFile;
use crate::source::project::Project;

const MOST_SIGNATURES: usize = 30;
const MOST_FROM_TESTS: usize = 200;
const PADDED_LENGTH: usize = 128;

/// A short text near the function may be a format's signature. The texts in the tests of a parser are
/// mostly what it parses.
pub(crate) fn made_up_samples(project: &Project, callers: &Callers<'_>) -> Vec<SampleFile> {
    let near = distinct_literals(callers.near_texts().iter().copied());
    let signatures = near.into_iter().filter(|text| (2..=8).contains(&text.len()));
    let padded = signatures.take(MOST_SIGNATURES).map(|mut bytes| {
        let name = format!("\"{}\" and zeros", bytes.escape_ascii());
        bytes.resize(PADDED_LENGTH, 0);
        (name, bytes)
    });
    let tests = project.files.iter().filter(|file| file.is_test).map(|file| &*file.text);
    let mut in_tests = distinct_literals(tests);
    in_tests.retain(|text| text.len() > 3);
    let step = in_tests.len().div_ceil(MOST_FROM_TESTS).max(1);
    let in_tests = in_tests.into_iter().enumerate().step_by(step);
    let in_tests = in_tests.map(|(at, bytes)| (format!("text {} of the tests", at + 1), bytes));
    let plain = [("letters".into(), vec![b'A'; 64]), ("numbers".into(), b"1 2 3\n".into())];
    // Some tools add an ending of their own to a name that has none.
    let sample =
        |(path, bytes)| SampleFile { path, ending: "bin".into(), bytes, is_from_fix: false };
    plain.into_iter().chain(padded).chain(in_tests).map(sample).collect()
}

/// Literals that stand next to each other are one.
fn distinct_literals<'a>(sources: impl Iterator<Item = &'a str>) -> Vec<Vec<u8>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for source in sources {
        let words = Vec::from_iter(tokens(source));
        for run in words.split(|word| !word.starts_with('"')).filter(|run| !run.is_empty()) {
            let bytes = Vec::from_iter(run.iter().flat_map(|literal| value(literal)));
            if seen.insert(bytes.clone()) {
                found.push(bytes);
            }
        }
    }
    found
}

fn value(literal: &str) -> Vec<u8> {
    let inside = literal.get(1..literal.len().saturating_sub(1)).unwrap_or_default();
    let (mut bytes, mut rest) = (Vec::new(), inside.bytes().peekable());
    while let Some(byte) = rest.next() {
        let escaped = if byte == b'\\' { rest.next() } else { None };
        let mut number = |radix: u32, first: u32| {
            let digit = |byte: &u8| char::from(*byte).to_digit(radix);
            let digits = std::iter::from_fn(|| digit(&rest.next_if(|it| digit(it).is_some())?));
            digits.take(2).fold(first, |all, digit| all * radix + digit) as u8
        };
        bytes.push(match escaped {
            None => byte,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'x') => number(16, 0),
            Some(first @ b'0'..=b'7') => number(8, (first - b'0').into()),
            Some(other) => other,
        });
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_joined_and_decoded() {
        let source = r#"f("<a>\n" "\x41\101\0\\\"", 1, "b", "b"); // "c""#;
        assert_eq!(distinct_literals([source].into_iter()), [&b"<a>\nAA\0\\\""[..], b"b"]);
    }
}
