//! Which lines of which files reach an analyzer, as its own preprocessor tells.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use super::cppcheck;
use super::dialect::dialects;
use super::run::Job;
use super::tool::{Installed, Tool};

/// It is put after the text. Output that lacks it was cut short.
const END: &str = "flawlab_end_of_text";

/// The lines that gave the analyzers any tokens.
#[derive(Debug, Clone, Default)]
pub(crate) struct Preprocessed {
    pub lines: BTreeSet<u32>,
    /// Every header that was included is here, even one that gave no tokens.
    pub headers: BTreeMap<PathBuf, BTreeSet<u32>>,
    /// Two sets of macros that give the same hash give the same program.
    pub hash: u64,
}

impl Preprocessed {
    pub(super) fn joined(mut self, other: Self) -> Self {
        self.lines.extend(other.lines);
        for (header, lines) in other.headers {
            self.headers.entry(header).or_default().extend(lines);
        }
        Self { hash: self.hash.rotate_left(1) ^ other.hash, ..self }
    }
}

/// `None` if it failed. The analysis will then fail too, and say why.
pub(super) fn preprocess(analyzer: &Installed, job: &Job<'_>) -> Option<Preprocessed> {
    let dialect = dialects(analyzer, job.context).into_iter().next()?;
    let job = Job { dialect: &dialect, ..*job };
    let arguments = match analyzer.tool {
        Tool::Cppcheck => cppcheck::arguments(&job, &["-E"]),
        _ => job.compiler_arguments(&["-E", "-w"]),
    };
    let ran = job.folder(&format!("\n\n{END}\n")).ok()?.run(&analyzer.program, arguments).ok()?;
    (ran.succeeded && ran.stdout.contains(END)).then(|| read(&ran.stdout, &job))
}

fn read(output: &str, job: &Job<'_>) -> Preprocessed {
    let (mut all, mut hasher) = (Preprocessed::default(), DefaultHasher::new());
    let (mut lines, mut number) = (&mut all.lines, 1_u32);
    for line in output.lines() {
        if let Some((next, file)) = line_marker(line) {
            number = next;
            lines = match job.is_own(file) {
                true => &mut all.lines,
                false => all.headers.entry(unescaped(file)).or_default(),
            };
            continue;
        }
        if !line.trim().is_empty() {
            lines.insert(number);
            (number, line).hash(&mut hasher);
        }
        number = number.saturating_add(1);
    }
    Preprocessed { hash: hasher.finish(), ..all }
}

/// Reads `# 12 "a.h" 1`, or Cppcheck's `#line 12 "a.h"`.
pub(super) fn line_marker(line: &str) -> Option<(u32, &str)> {
    let rest = line.strip_prefix("# ").or_else(|| line.strip_prefix("#line "))?;
    let (number, rest) = rest.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}

/// A marker spells its path as a string of C, in which clang writes other bytes than ASCII in octal.
fn unescaped(spelt: &str) -> PathBuf {
    let (mut bytes, mut rest) = (Vec::new(), spelt.as_bytes());
    loop {
        let (byte, after) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
            [] => return String::from_utf8_lossy(&bytes).into_owned().into(),
        };
        bytes.push(byte);
        rest = after;
    }
}
