//! Analysing each file under each of its commands, and perhaps repairing it.

use std::collections::HashSet;

use flawlab_core::{Cancel, Progress};
use flawlab_lang::c::Dialect;
use flawlab_store::StoreError;
use parking_lot::Mutex;
use rayon::prelude::*;
use similar::TextDiff;
use tracing::info;

use super::cache::{Cache, Subject};
use super::coverage::Coverage;
use super::paths::real_path;
use super::project::Target;
use super::report::{Report, Scanned};
use super::selection::Selection;
use crate::analyzers::Preprocessed;
use crate::fix::{Fix, Fixer, advise};
use crate::{Analysis, AnalyzerId, Analyzers, BuildContext, GuardError, SourceFile};

/// The most programs that are analysed for one file, where its commands make different ones.
const MOST_CONFIGURATIONS: usize = 16;

/// The analyzer that needs no build, and so can read a header on its own.
const OWN_ANALYZER: &str = "flawlab";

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
    pub(super) selection: &'a Selection,
    analyzers: &'a Analyzers,
    fixing: Fixing,
    cancel: &'a Cancel,
    cache: Option<&'a Cache>,
    coverage: Mutex<Coverage>,
}

/// The ways in which one text is compiled.
#[derive(Default)]
struct Configurations {
    /// There is one context for each different program.
    distinct: Vec<BuildContext>,
    /// The lines that the preprocessor read in each of those contexts, unless it failed.
    read: Vec<Option<Preprocessed>>,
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
        Self { selection, analyzers, fixing, cancel, cache: None, coverage }
    }

    pub fn with_cache(self, cache: Option<&'a Cache>) -> Self {
        Self { cache, ..self }
    }

    /// Scans the whole selection. After a cancel, the report lacks the files that were not begun.
    pub fn scan_all(&self, progress: Option<&dyn Progress>) -> Report {
        let Selection { targets, headers, exclusions, .. } = self.selection;
        if targets.len() > 1 {
            progress.inspect(|progress| progress.begin("files", 0, targets.len()));
        }
        let mut files: Vec<_> = targets
            .par_iter()
            .with_max_len(1)
            .filter(|_| !self.cancel.is_cancelled())
            .map(|target| self.scan(target))
            .inspect(|_| progress.iter().for_each(|progress| progress.advance(false)))
            .collect();
        let reads_headers = self.analyzers.ids().iter().any(|id| id.name() == OWN_ANALYZER);
        let alone = headers.par_iter().filter(|_| reads_headers && !self.cancel.is_cancelled());
        let alone = alone.map(|header| self.look_at(&self.selection.target(header), true));
        files.par_extend(alone.filter(|it| !it.findings.is_empty() || !it.failures.is_empty()));
        progress.inspect(|progress| progress.end());

        for file in &mut files {
            let is_excluded = |header: &str| exclusions.excludes(header.as_ref());
            file.findings.retain(|finding| !finding.file.as_deref().is_some_and(is_excluded));
        }
        let coverage = self.coverage.lock();
        let unread_branches = coverage.unread_branches(&files, exclusions);
        let mut skipped = self.selection.skipped.clone();
        // A header is as well read on its own, unless another analyzer would have followed an include.
        let others = self.analyzers.ids_for(Dialect::C.language());
        if others.iter().any(|id| id.name() != OWN_ANALYZER) {
            let included = &self.selection.included;
            let mut headers = headers.clone();
            headers.retain(|header| !included.contains_key(&real_path(header)));
            skipped.extend(coverage.unread_headers(&headers));
        }
        let languages = self.selection.languages();
        let mut report = Report::new(&self.analyzers.for_languages(&languages), files);
        report.looked_at.extend(headers.iter().map(|header| real_path(header)));
        Report { unread_branches, skipped, ..report }
    }

    /// Analyses a file on the side. It repairs nothing, and does not count as read in the report.
    pub(super) fn look_at(&self, target: &Target, may_cache: bool) -> Scanned {
        let analyzers =
            self.analyzers.only(|id| !target.is_header_alone || id.name() == OWN_ANALYZER);
        let scanner = Scanner::new(self.selection, &analyzers, Fixing::No, self.cancel);
        scanner.with_cache(self.cache.filter(|_| may_cache)).scan(target)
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

    fn scan_text(&self, target: &Target, file: &SourceFile) -> Scanned {
        let mut found = self.configurations(target, &file.text);
        let (distinct, left_out) = (found.distinct.clone(), found.left_out);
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
        let analyse =
            |(context, read): (_, &Option<_>)| self.reuse(&file.text, context, read.as_ref());
        let analyses = distinct.iter().zip(&found.read).map(analyse).collect();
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
            found = self.configurations(target, &after.text);
            Scanned { fixes, diff: Some(diff), ..report(after) }
        };
        let mut coverage = self.coverage.lock();
        for (context, read) in found.distinct.iter().zip(found.read) {
            if let Some(read) = read.filter(|_| !context.is_python) {
                coverage.add(&file.path, context.dialect, read);
            }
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
                found.read.push(preprocessed);
                found.distinct.push(context);
            }
        }
        found
    }

    /// Analyses a text, or takes that from the cache. `read` tells which headers it includes.
    fn reuse(&self, text: &str, context: &BuildContext, read: Option<&Preprocessed>) -> Analysis {
        // Nothing tells when the rules of a user's own analyzer have changed, so it always runs.
        let is_known = |id| AnalyzerId::all().any(|known| known == id);
        let (known, own) = (self.analyzers.only(is_known), self.analyzers.only(|id| !is_known(id)));
        let reads = |analyzers: &Analyzers| !analyzers.ids_for(context.language()).is_empty();
        let Some((cache, preprocessed)) = self.cache.zip(read).filter(|_| reads(&known)) else {
            return self.analyse(self.analyzers, text, context);
        };
        let must_compile = self.fixing != Fixing::No;
        let subject = Subject { text, context, preprocessed, analyzers: &known, must_compile };
        let analysis = cache.get_or(&subject, || self.analyse(&known, text, context));
        if !reads(&own) {
            return analysis;
        }
        analysis.joined(own.analyse(text, context, self.cancel)).merged_in(text, context.language())
    }

    fn analyse(&self, analyzers: &Analyzers, text: &str, context: &BuildContext) -> Analysis {
        match self.fixing {
            Fixing::No => analyzers.analyse(text, context, self.cancel),
            _ => analyzers.check(text, context, self.cancel),
        }
    }

    /// The edits that one configuration calls for are kept only if no other is the worse for them.
    fn fix(&self, mut current: Version, contexts: &[BuildContext]) -> (Version, Vec<Fix>) {
        let mut fixes = Vec::new();
        // With some of its flags lost, the text that was analysed is not the one that is built.
        let is_unknown = |context: &BuildContext| !context.problems.is_empty();
        if self.fixing == Fixing::No || contexts.iter().any(|it| it.is_python || is_unknown(it)) {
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
                    self.analyse(analyzers, &fixed.text, context)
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
