//! Analysing each file under each of its commands, and perhaps repairing it.

use std::collections::HashSet;

use flawlab_core::Cancel;
use flawlab_lang::c::Dialect;
use flawlab_store::StoreError;
use parking_lot::Mutex;
use similar::TextDiff;
use tracing::info;

use super::coverage::Coverage;
use super::project::Target;
use super::report::{Report, Scanned};
use super::selection::Selection;
use crate::analyzers::Preprocessed;
use crate::fix::{Fix, Fixer, advise};
use crate::{Analysis, Analyzers, BuildContext, GuardError, SourceFile};

/// The most programs that are analysed for one file, where its commands make different ones.
const MOST_CONFIGURATIONS: usize = 16;

/// What a scan does with the repairs that need no model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fixing {
    /// It does not look for any.
    No,
    /// It shows them, and reports on the file as it stays.
    Preview,
    /// It writes them to the file, and reports on the result.
    Write,
}

/// Scans the targets of a selection. Several threads may share one scanner.
pub struct Scanner<'a> {
    selection: &'a Selection,
    analyzers: &'a Analyzers,
    fixing: Fixing,
    cancel: &'a Cancel,
    coverage: Mutex<Coverage>,
}

/// The ways in which one text is compiled.
#[derive(Default)]
struct Configurations {
    /// There is one context for each different program.
    distinct: Vec<BuildContext>,
    /// The lines that the preprocessor read in each of those contexts.
    read: Vec<(Dialect, Preprocessed)>,
    /// How many different programs there are beyond the limit.
    left_out: usize,
}

/// A text, with an analysis for each configuration.
#[derive(Clone)]
struct Version {
    text: String,
    analyses: Vec<Analysis>,
}

impl<'a> Scanner<'a> {
    pub fn new(
        selection: &'a Selection,
        analyzers: &'a Analyzers,
        fixing: Fixing,
        cancel: &'a Cancel,
    ) -> Self {
        let coverage = Mutex::new(Coverage::new(selection.roots.clone()));
        Self { selection, analyzers, fixing, cancel, coverage }
    }

    /// Scans one file. A file that cannot be read or written is reported as that, and stops no
    /// other.
    pub fn scan(&self, target: &Target) -> Scanned {
        info!("scanning {}", target.path.display());
        let recovered = match self.fixing {
            Fixing::Write => flawlab_store::recover(&target.path, &flawlab_store::cache_dir()),
            _ => Ok(()),
        };
        let file = target.content.clone().map_or_else(|| SourceFile::read(&target.path), Ok);
        let scanned = match file {
            Ok(file) => self.scan_text(target, &file),
            Err(cause) => {
                let failed = Analysis::failed(cause);
                Scanned::new(&target.path, String::new(), Dialect::C, failed)
            }
        };
        match recovered {
            Ok(()) => scanned,
            Err(cause) => with_write_error(scanned, &cause.into()),
        }
    }

    /// Makes the report from what [`Self::scan`] gave for the targets of the selection.
    pub fn report(self, files: Vec<Scanned>) -> Report {
        let coverage = self.coverage.into_inner();
        let unread_branches = coverage.unread_branches(&files);
        let mut skipped = self.selection.skipped.clone();
        skipped.extend(coverage.unread_headers(&self.selection.headers));
        Report { unread_branches, skipped, ..Report::new(self.analyzers, files) }
    }

    fn scan_text(&self, target: &Target, file: &SourceFile) -> Scanned {
        let Configurations { distinct, mut read, left_out } =
            self.configurations(target, &file.text);
        let report = |version: Version| {
            let beyond = (left_out > 0).then(|| {
                let reason = format!(
                    "its commands make {left_out} more programs than the limit of \
                     {MOST_CONFIGURATIONS}"
                );
                Analysis::failed(reason)
            });
            let all = version.analyses.into_iter().chain(beyond).reduce(Analysis::joined);
            let dialect = distinct.first().map_or(Dialect::C, |context| context.dialect);
            let mut all = all.unwrap_or_default();
            if let Some(context) = distinct.first() {
                advise(&version.text, context, &mut all.findings);
            }
            Scanned::new(&file.path, version.text, dialect, all)
        };
        let analyses = distinct.iter().map(|context| self.analyse(&file.text, context)).collect();
        let before = Version { text: file.text.clone(), analyses };
        let (after, fixes) = self.fix(before.clone(), &distinct);
        let name = file.path.display().to_string();
        let diff = TextDiff::from_lines(&file.text, &after.text)
            .unified_diff()
            .header(&name, &name)
            .to_string();
        let scanned = if fixes.is_empty() {
            report(after)
        } else if self.cancel.is_cancelled() {
            report(before)
        } else if self.fixing == Fixing::Preview {
            Scanned { fixes, diff: Some(diff), ..report(before) }
        } else if let Err(cause) = file.replace(&after.text) {
            with_write_error(report(before), &cause)
        } else {
            read = self.configurations(target, &after.text).read;
            Scanned { fixes, diff: Some(diff), ..report(after) }
        };
        let mut coverage = self.coverage.lock();
        for (dialect, preprocessed) in read {
            coverage.add(&file.path, dialect, preprocessed);
        }
        scanned
    }

    /// Finds the different programs that a file's commands make. Many commands differ only by
    /// macros that the file never uses, such as those of a library's shared and static builds.
    fn configurations(&self, target: &Target, text: &str) -> Configurations {
        let (mut found, mut seen) = (Configurations::default(), HashSet::new());
        for context in target.contexts(text) {
            let preprocessed = self.analyzers.preprocess(text, &context, self.cancel);
            let bare_flags = context.flags.iter().filter(|(_, value)| value.is_empty());
            let is_new = preprocessed.as_ref().is_none_or(|preprocessed| {
                let flags = Vec::from_iter(bare_flags.map(|(flag, _)| *flag));
                let standard = (context.dialect, context.standard().map(str::to_owned));
                seen.insert((preprocessed.hash, standard, flags, context.problems.clone()))
            });
            if is_new && found.distinct.len() == MOST_CONFIGURATIONS {
                found.left_out += 1;
            } else if is_new {
                found.read.extend(preprocessed.map(|lines| (context.dialect, lines)));
                found.distinct.push(context);
            }
        }
        found
    }

    fn analyse(&self, text: &str, context: &BuildContext) -> Analysis {
        match self.fixing {
            Fixing::No => self.analyzers.analyse(text, context, self.cancel),
            _ => self.analyzers.check(text, context, self.cancel),
        }
    }

    /// The edits that one configuration calls for are kept only if no other is the worse for them.
    fn fix(&self, mut current: Version, contexts: &[BuildContext]) -> (Version, Vec<Fix>) {
        let mut fixes = Vec::new();
        // With some of its flags lost, the text that was analysed is not the one that is built.
        if self.fixing == Fixing::No || contexts.iter().any(|context| !context.problems.is_empty())
        {
            return (current, fixes);
        }
        for (at, context) in contexts.iter().enumerate() {
            let Self { analyzers, cancel, .. } = *self;
            let fixed = Fixer { analyzers, context, cancel, accepts: &|_| true }
                .fix_all(&current.text, current.analyses[at].clone());
            if fixed.fixes.is_empty() {
                current.analyses[at] = fixed.analysis;
                continue;
            }
            let again = |(other, context)| {
                if other == at {
                    fixed.analysis.clone()
                } else {
                    self.analyse(&fixed.text, context)
                }
            };
            let analyses = Vec::from_iter(contexts.iter().enumerate().map(again));
            let mut pairs = current.analyses.iter().zip(&analyses).enumerate();
            if pairs.all(|(other, (before, after))| other == at || is_no_worse(before, after)) {
                current = Version { text: fixed.text, analyses };
                fixes.extend(fixed.fixes);
            }
        }
        (current, fixes)
    }
}

fn is_no_worse(before: &Analysis, after: &Analysis) -> bool {
    let count = |analysis: &Analysis, family| {
        analysis.findings.iter().filter(|finding| finding.family() == family).count()
    };
    let mut families = after.findings.iter().map(|finding| finding.family());
    after.errors.is_empty()
        && after.failures.len() <= before.failures.len()
        && families.all(|family| count(after, family) <= count(before, family))
}

fn with_write_error(mut scanned: Scanned, cause: &GuardError) -> Scanned {
    let has_changed = matches!(cause, GuardError::Store(StoreError::Changed { .. }));
    scanned.can_resume |= cause.is_resumable() || has_changed;
    scanned.write_error = Some(cause.to_string());
    scanned
}
