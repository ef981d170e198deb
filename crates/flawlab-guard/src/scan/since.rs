//! Leaving out of a report all that a commit had already.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use flawlab_core::finding::{Finding, Status};
use flawlab_lang::Source;
use rayon::prelude::*;

use super::baseline::Baseline;
use super::changes::Changes;
use super::error::ScanError;
use super::identity::{Identity, identities};
use super::ignore_comments::suppress;
use super::matching::are_old;
use super::past::Past;
use super::paths::{is_compiled, is_included, language_of, path_from, real_path};
use super::project::Target;
use super::report::{Report, Scanned};
use super::scanner::Scanner;
use super::shared_comments::keep_meaning;
use crate::statements::Statements;

/// Who wrote the changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// Comments have silenced findings of the report, and so they do in the commit.
    User,
    /// No comment counts. What the user had silenced in the commit is old anyway.
    Model,
}

/// Compares a report with the commit. The commit is analysed only as far as needed: not at all for
/// a report with no findings, and beyond the files that have some only for those that look new.
pub fn leave_out_old(
    report: &mut Report,
    changes: &Changes<'_>,
    scanner: &Scanner<'_>,
    baseline: Option<&Baseline>,
    author: Author,
) -> Result<(), ScanError> {
    let root = changes.revision.root();
    let mut past = Past::new(changes, scanner);
    for file in &mut report.files {
        keep_meaning(file, &mut past)?;
    }
    let mut comparison = Comparison {
        changes,
        scanner,
        author,
        past,
        files: BTreeSet::new(),
        current: report.identities(root),
        accepted: baseline.map(|baseline| baseline.within(report, root)).unwrap_or_default(),
    };
    let paths_with = |wanted: fn(&Scanned) -> bool| {
        let files = report.files.iter().filter(|file| wanted(file));
        BTreeSet::from_iter(files.map(|file| real_path(file.path.as_ref())))
    };
    let mut untouched = paths_with(|file| !file.failures.is_empty());
    untouched.retain(|path| !changes.has_changed(path));
    comparison.past.analyse(untouched.clone())?;
    comparison.add(paths_with(|file| !file.findings.is_empty()), &scanner.selection.targets)?;

    let count = comparison.current.len();
    let mut is_old = comparison.are_old();
    let new = comparison.current.iter().zip(&is_old).filter(|(_, is_old)| !**is_old);
    let new = Vec::from_iter(new.map(|(identity, _)| identity.clone()));
    if !new.is_empty() {
        comparison.look_elsewhere(&new)?;
        is_old = comparison.are_old();
        is_old.truncate(count);
    }
    for ((file, finding), is_old) in report.findings().zip(&mut is_old) {
        *is_old = *is_old || comparison.was_out_of_sight(file, finding);
    }
    changes.check()?;

    report.leave_out_old(&is_old);
    let before = report.files.len();
    report.files.retain(|file| {
        let path = real_path(file.path.as_ref());
        let failed_before = comparison.past.get(&path).is_none_or(|old| !old.failures.is_empty());
        let is_as_before = untouched.contains(&path) && failed_before && file.write_error.is_none();
        file.status != Status::NotAnalysed || !is_as_before
    });
    report.since = changes.revision.commit().map(str::to_owned);
    report.unchanged_files = Some(changes.unchanged_files + before - report.files.len());
    Ok(())
}

struct Comparison<'a> {
    changes: &'a Changes<'a>,
    scanner: &'a Scanner<'a>,
    author: Author,
    past: Past<'a>,
    /// The files whose findings are known on both sides.
    files: BTreeSet<PathBuf>,
    /// The report's findings, and after them those of other files that are compared.
    current: Vec<Identity>,
    accepted: Vec<Identity>,
}

impl Comparison<'_> {
    /// Analyses the commit's version of the `files`, and of the `targets` that included any of them.
    fn add(&mut self, mut files: BTreeSet<PathBuf>, targets: &[Target]) -> Result<(), ScanError> {
        self.files.extend(files.clone());
        if files.iter().any(|path| is_included(path)) {
            let includers = targets
                .par_iter()
                .filter(|target| !self.changes.read_before(target).is_disjoint(&files));
            let includers: Vec<_> = includers.map(|target| real_path(&target.path)).collect();
            files.extend(includers);
        }
        Ok(self.past.analyse(files)?)
    }

    /// A finding that looks new may have come from another file, or lie in a header whose flaw
    /// showed only through a file that has not changed.
    fn look_elsewhere(&mut self, new: &[Identity]) -> Result<(), ScanError> {
        let root = self.changes.revision.root();
        let statements: HashSet<_> = new.iter().map(|it| it.statement.as_str()).collect();
        let held_one = |path: &PathBuf| {
            let Some(old) = self.past.source(path) else { return false };
            let old = Statements::of(Source::new(&old.text, language_of(path, &old.text)));
            (0..old.len()).any(|at| statements.contains(&*old.spelt(at)))
        };
        let mut files: BTreeSet<_> = new.iter().map(|it| root.join(&it.path)).collect();
        files.extend(self.changes.changed_sources().into_iter().map(Path::to_owned));
        let files: BTreeSet<_> = files.into_par_iter().filter(held_one).collect();

        // What such a file still has is accounted for, and excuses no copy.
        let others = files.iter().filter(|path| !self.files.contains(*path) && path.is_file());
        let still_there = |path: &PathBuf| {
            let mut file = self.scanner.look_at(&self.scanner.selection.target(path), true);
            file.findings.retain(|finding| finding.file.is_none());
            let findings = std::mem::take(&mut file.findings);
            self.identities(path, file.source(), findings)
        };
        let others = Vec::from_iter(others).into_par_iter().flat_map(still_there);
        self.current.extend(others.collect::<Vec<_>>());

        let mut targets = Vec::new();
        if self.changes.follows_includes() && files.iter().any(|path| is_included(path)) {
            let all = self.changes.revision.paths().filter(|path| is_compiled(path));
            targets.extend(all.map(|path| self.scanner.selection.target(path)));
        }
        self.add(files, &targets)
    }

    fn identities(
        &self,
        path: &Path,
        source: Source<'_>,
        mut findings: Vec<Finding>,
    ) -> Vec<Identity> {
        if self.author == Author::User {
            suppress(source, &mut findings);
        }
        identities(&path_from(self.changes.revision.root(), path), source, &findings)
    }

    fn are_old(&self) -> Vec<bool> {
        let mut old = Vec::new();
        for (path, findings) in self.past.findings() {
            if !self.files.contains(&path) {
                continue;
            }
            // A header that no commit holds, such as a generated one, is taken to be as it was.
            let on_disk = || crate::SourceFile::read(&path).ok();
            let Some(file) = self.past.source(&path).or_else(on_disk) else { continue };
            let source = Source::new(&file.text, language_of(&path, &file.text));
            old.extend(self.identities(&path, source, findings));
        }
        // A finding that both the commit and the baseline have still accounts for only one.
        let is_in_both = are_old(&self.accepted, &old);
        let others = self.accepted.iter().zip(is_in_both).filter(|(_, is_in_both)| !is_in_both);
        old.extend(others.map(|(identity, _)| identity.clone()));
        are_old(&self.current, &old)
    }

    /// Whether the finding's analyzer could not read the file in the commit, and its function has
    /// not changed. Mending a file's build does not make all its flaws new.
    fn was_out_of_sight(&self, file: &Scanned, finding: &Finding) -> bool {
        let Some(old) = self.past.get(&real_path(file.path.as_ref())) else { return false };
        let has_failed =
            |name: &String| old.failures.iter().any(|failure| failure.analyzer == name.as_str());
        if !has_failed(&finding.analyzer) || !finding.also.iter().all(has_failed) {
            return false;
        }
        let lines_before = file.text.split_inclusive('\n').take(finding.line as usize);
        let end: usize = lines_before.map(str::len).sum();
        let functions = file.source().functions();
        functions.iter().rfind(|function| function.span.start < end).is_some_and(|function| {
            let now = Source::new(&file.text[function.span.clone()], file.source().language);
            let namesakes =
                old.source().functions().into_iter().filter(|it| it.name == function.name);
            namesakes.into_iter().any(|it| now.same_body(&old.text[it.span]))
        })
    }
}
