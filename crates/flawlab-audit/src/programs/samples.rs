//! The files of a project that its programs could read.

use std::collections::{BTreeMap, HashSet};

use flawlab_repo::{Blob, RepoError, Repository};

use crate::error::Result;
use crate::pattern::{Pattern, pattern};
use crate::source::files::{is_header, is_source};
use crate::source::{FixCommit, Revision};

const MOST_SAMPLES: usize = 120;
/// No more files than this are read to find the small ones.
const MOST_READ: usize = 1500;
const LARGEST_SAMPLE: usize = 128 << 10;

static NO_SAMPLE: Pattern = pattern!(concat!(
    r"(?i)(^|/)(\.|(\w*makefile|cmakelists|configure|readme|copying|licen[cs]e|change|news|authors",
    r"|install|todo|thanks)[^/]*$)|\.(ac|am|in|m4|cmake|mk|mak|sh|bat|cmd|md|rst|[1-9]|y|l|s|asm|def",
    r"|rc|sln|\w*proj|filters|ds[pw]|spec|pc|map|yml|build|patch)$",
));
static SAMPLE_FOLDER: Pattern =
    pattern!(r"(?i)(^|/)[^/]*(test|sample|data|example|corpus|image|fuzz|regress)[^/]*/");

/// A file that may be valid input to one of the project's programs.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SampleFile {
    pub path: String,
    /// The ending of its name, in lower case, or nothing.
    pub ending: String,
    pub bytes: Vec<u8>,
    /// Whether the fix added or changed it, most likely for a test of this very flaw.
    pub is_from_fix: bool,
}

/// Whether the path could be a sample's, and is not that of code, a build file or a project's notes.
pub(crate) fn has_sample_name(path: &str) -> bool {
    !is_source(path) && !is_header(path) && !NO_SAMPLE.is_match(path)
}

/// The fix's own files first, and then the smallest of each format in turn.
pub(crate) fn sample_files(repository: &Repository, fix: &FixCommit) -> Result<Vec<SampleFile>> {
    let before = HashSet::<Blob>::from_iter(repository.blobs(fix.commit(Revision::Old))?);
    let mut blobs = repository.blobs(fix.commit(Revision::Fixed))?;
    blobs.retain(|blob| has_sample_name(&blob.path));
    blobs.sort_by_key(|blob| (before.contains(blob), !SAMPLE_FOLDER.is_match(&blob.path)));

    let mut by_format: BTreeMap<_, Vec<SampleFile>> = BTreeMap::new();
    for blob in blobs.into_iter().take(MOST_READ) {
        let bytes = match repository.object(&blob.id) {
            Err(RepoError::MissingObject { .. }) => continue,
            bytes => bytes?,
        };
        let decoded =
            blob.path.strip_suffix(".uu").and_then(|name| Some((name, uudecode(&bytes)?)));
        let (name, bytes) = decoded.unwrap_or((&blob.path, bytes));
        if (1..=LARGEST_SAMPLE).contains(&bytes.len()) {
            let (ending, is_from_fix) = (ending(name), !before.contains(&blob));
            let format = (!SAMPLE_FOLDER.is_match(&blob.path), ending.clone());
            let sample = SampleFile { path: blob.path, ending, bytes, is_from_fix };
            by_format.entry(format).or_default().push(sample);
        }
    }
    let mut ranked = Vec::new();
    for ((is_elsewhere, _), mut samples) in by_format {
        samples.sort_by_key(|sample| sample.bytes.len());
        let count = std::cmp::Reverse(samples.len());
        ranked.extend(samples.into_iter().enumerate().map(|(turn, sample)| {
            ((!sample.is_from_fix, is_elsewhere && turn > 0, turn, is_elsewhere, count), sample)
        }));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked.into_iter().map(|(_, sample)| sample).take(MOST_SAMPLES).collect())
}

/// It goes into a command line, so it has letters and digits only.
fn ending(path: &str) -> String {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_plain = ending.len() <= 8 && ending.chars().all(|c| c.is_ascii_alphanumeric());
    if is_plain { ending.to_ascii_lowercase() } else { String::new() }
}

/// Older projects keep their binary samples as uuencoded text.
fn uudecode(text: &[u8]) -> Option<Vec<u8>> {
    let mut lines = text.split(|byte| *byte == b'\n');
    lines.find(|line| line.starts_with(b"begin "))?;
    let value = |byte: u8| u32::from(byte.wrapping_sub(b' ') & 63);
    let mut bytes = Vec::new();
    for line in lines.take_while(|line| line.trim_ascii() != b"end") {
        let Some((length, groups)) = line.split_first() else { continue };
        let decoded = groups.as_chunks::<4>().0.iter().flat_map(|group| {
            let [_, three @ ..] =
                group.iter().fold(0, |all, it| all << 6 | value(*it)).to_be_bytes();
            three
        });
        bytes.extend(decoded.take(value(*length) as usize));
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_told_by_name_and_decoded() {
        let paths = "t/a.TIF t/b.rb Makefile.vc src/a.c .travis.yml doc/tool.1 README.txt t/run.sh";
        let samples = Vec::from_iter(paths.split(' ').filter(|path| has_sample_name(path)));
        assert_eq!(samples, ["t/a.TIF", "t/b.rb"]);
        assert_eq!(["t/a.TIF", "t.d/a", "a.x;y"].map(ending), ["tif", "", ""]);
        assert_eq!(uudecode(b"begin 644 a\n$0V%T<P``\n`\nend\n").unwrap(), b"Cats");
    }
}
