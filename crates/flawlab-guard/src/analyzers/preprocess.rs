//! Reading a preprocessor's output, and from it which lines of which files reach an analyzer.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use super::analyzer::Analyzer;
use super::job::AnalysisJob;
use super::program::{WorkDir, output_text};

/// This name is put after the text, so output that lacks it was cut short.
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
    /// What an analyzer reads that preprocesses nothing.
    pub(super) fn whole(text: &str) -> Self {
        Self { lines: (1..=text.lines().count() as u32).collect(), ..Self::default() }
    }

    pub(super) fn joined(mut self, other: Self) -> Self {
        self.lines.extend(other.lines);
        for (header, lines) in other.headers {
            self.headers.entry(header).or_default().extend(lines);
        }
        Self { hash: self.hash.rotate_left(1) ^ other.hash, ..self }
    }
}

/// Runs the analyzer's preprocessor. If that fails, the analysis will fail too, and say why.
pub(super) fn preprocess(analyzer: &dyn Analyzer, job: &AnalysisJob<'_>) -> Option<Preprocessed> {
    let standards = analyzer.standards(job.context);
    let job = AnalysisJob { standard_flags: standards.first()?, ..*job };
    let folder = WorkDir::with_suffix(&job, &format!("\n\n{END}\n")).ok()?;
    let output = folder.run(analyzer.program()?, &analyzer.preprocessor_arguments(&job)?).ok()?;
    if !output.succeeded || !output.stdout.contains(END) {
        return None;
    }
    let (mut found, mut hasher) = (Preprocessed::default(), DefaultHasher::new());
    for Section { file, lines } in sections(&output.stdout, job.file_name()) {
        let numbers = if job.is_main_file(file) {
            &mut found.lines
        } else {
            found.headers.entry(unescaped(file)).or_default()
        };
        for (number, line) in lines {
            numbers.insert(number);
            (number, line).hash(&mut hasher);
        }
    }
    Some(Preprocessed { hash: hasher.finish(), ..found })
}

/// The part of a preprocessor's output between two line markers, which all comes from one file.
pub(super) struct Section<'a> {
    /// The file's path, as the marker spells it.
    pub file: &'a str,
    /// The lines that are not blank, each with its number in that file.
    pub lines: Vec<(u32, &'a str)>,
}

/// Splits the output of `-E` at its line markers. What precedes the first is from `main_file`.
pub(super) fn sections<'a>(output: &'a str, main_file: &'a str) -> Vec<Section<'a>> {
    let mut sections = Vec::new();
    let mut current = Section { file: main_file, lines: Vec::new() };
    let mut number = 1_u32;
    for line in output.lines() {
        if let Some((next_number, file)) = line_marker(line) {
            sections.push(std::mem::replace(&mut current, Section { file, lines: Vec::new() }));
            number = next_number;
            continue;
        }
        if !line.trim().is_empty() {
            current.lines.push((number, line));
        }
        number = number.saturating_add(1);
    }
    sections.push(current);
    sections
}

/// Reads `# 12 "a.h" 1`, or Cppcheck's `#line 12 "a.h"`.
fn line_marker(line: &str) -> Option<(u32, &str)> {
    let rest = line.strip_prefix("# ").or_else(|| line.strip_prefix("#line "))?;
    let (number, rest) = rest.split_once(" \"")?;
    let (file, _flags) = rest.rsplit_once('"')?;
    Some((number.parse().ok()?, file))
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
            [] => return output_text(&bytes).into(),
        };
        bytes.push(byte);
        rest = after;
    }
}
