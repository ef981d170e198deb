//! Writing the source of one build to a folder.

use std::collections::BTreeSet;
use std::path::Path;

use flawlab_core::Cancel;
use flawlab_lang::c::Definition;
use flawlab_repo::closest_definition;

use super::case_source::{CaseSource, Revision};
use super::files::mask_invalid_utf8;
use crate::error::{Result, SourceError};
use crate::evidence::BuildKind;
use crate::plan::Route;

/// Text to put into a file under `/src`, within a line.
pub(crate) struct Insertion {
    pub file: String,
    pub offset: usize,
    pub text: String,
}

impl Insertion {
    pub fn apply_all(insertions: &[Self], folder: &Path) -> Result<()> {
        // From the end of each file, so that the earlier offsets still hold.
        let mut ordered = Vec::from_iter(insertions);
        ordered.sort_by_key(|insertion| std::cmp::Reverse(insertion.offset));
        for Self { file, offset, text } in ordered {
            let mut bytes = std::fs::read(folder.join(file))?;
            let offset = bytes.len().min(*offset);
            bytes.splice(offset..offset, text.bytes());
            std::fs::write(folder.join(file), bytes)?;
        }
        Ok(())
    }
}

/// The source of one build, as it was written to a folder.
pub(crate) struct Checkout {
    /// The paths of all its files.
    pub files: BTreeSet<String>,
    /// The path of the audited function's file.
    pub file: String,
    /// The text of that file.
    pub text: String,
    /// Where the function is in that text.
    pub function: Option<Definition>,
}

impl Checkout {
    /// `control` goes at the start of the function in a [`BuildKind::PositiveControl`].
    pub fn write(
        source: &CaseSource,
        route: Route,
        build_kind: BuildKind,
        control: &str,
        folder: &Path,
        cancel: &Cancel,
    ) -> Result<Self> {
        // The revision of the project, and that of the function in it.
        let (project_revision, function_revision) = match build_kind {
            BuildKind::Old | BuildKind::Fuzz | BuildKind::Traced => (Revision::Old, Revision::Old),
            BuildKind::Fixed | BuildKind::PositiveControl => (Revision::Fixed, Revision::Fixed),
            BuildKind::OldWithFixedFunction => (Revision::Old, Revision::Fixed),
            BuildKind::FixedWithOldFunction | BuildKind::FuzzWithOldFunction => {
                (Revision::Fixed, Revision::Old)
            }
        };
        let file = source.file(route);
        let locate = |bytes: &[u8], revision| {
            let wanted = source.text(revision);
            let found = wanted.and_then(|text| {
                closest_definition(&mask_invalid_utf8(bytes), &source.function, text)
            });
            found.ok_or(SourceError::NotInBothRevisions)
        };

        let (files, mut bytes) = match source.history.as_ref().filter(|_| route == Route::Project) {
            Some(fix) => {
                let repository = fix.repository(cancel)?;
                let commit = fix.commit(project_revision);
                repository.check_out(commit, folder)?;
                let files = repository.files(commit)?;
                let mut bytes =
                    if files.contains(file) { repository.read(commit, file)? } else { Vec::new() };
                if project_revision != function_revision {
                    if source.fixed.is_none() {
                        return Err(SourceError::NotInBothRevisions.into());
                    }
                    let replaced = locate(&bytes, project_revision)?;
                    let other = repository.read(fix.commit(function_revision), file)?;
                    let replacement = locate(&other, function_revision)?;
                    bytes.splice(replaced.span, other[replacement.span].iter().copied());
                }
                (files, bytes)
            }
            None => {
                let text = source.text(function_revision).ok_or(SourceError::NotInBothRevisions)?;
                (BTreeSet::from([file.to_owned()]), format!("{text}\n").into_bytes())
            }
        };
        if build_kind == BuildKind::PositiveControl {
            let body = locate(&bytes, function_revision)?.opening_brace + 1;
            bytes.splice(body..body, control.bytes());
        }
        if files.contains(file) {
            std::fs::write(folder.join(file), &bytes)?;
        }
        Ok(Self {
            files,
            file: file.to_owned(),
            function: locate(&bytes, function_revision).ok(),
            text: mask_invalid_utf8(&bytes),
        })
    }

    /// The one-based line and column, in bytes, of an offset in `text`.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let before = &self.text.as_bytes()[..offset];
        let column = before.iter().rev().take_while(|byte| **byte != b'\n').count();
        (before.iter().filter(|byte| **byte == b'\n').count() as u32 + 1, column as u32 + 1)
    }

    /// Whether the one-based `line` of its file is one of the audited function's.
    pub fn function_has_line(&self, line: u32) -> bool {
        let Some(function) = &self.function else { return false };
        let (first, _) = self.position(function.span.start);
        let (last, _) = self.position(function.span.end);
        (first..=last).contains(&line)
    }
}
