//! Analysing each file under each of its commands, and perhaps repairing it.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use flawlab_core::Cancel;
use flawlab_store::StoreError;
use similar::TextDiff;

use super::coverage::Coverage;
use super::{Fixing, Report, Scanned, Selection, Target};
use crate::analyzers::Preprocessed;
use crate::fix::{Fix, Mender, advise};
use crate::{Analysis, Analyzers, Context, Language, SourceFile};

/// The most programs that are analysed for one file, where its commands make different ones.
const MOST_CONFIGURATIONS: usize = 16;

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
    /// One for each different program.
    distinct: Vec<Context>,
    read: Vec<(Language, Preprocessed)>,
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

    /// A file that cannot be read or written is reported as that, and stops no other.
    pub fn scan(&self, target: &Target) -> Scanned {
        let recovered = match self.fixing {
            Fixing::Write => flawlab_store::recover(&target.path, &flawlab_store::cache_dir()),
            _ => Ok(()),
        };
        let file = target.content.clone().map_or_else(|| SourceFile::read(&target.path), Ok);
        let scanned = match file {
            Ok(file) => self.scan_text(target, &file),
            Err(cause) => {
                let failed = Analysis::failed("flawlab", cause);
                Scanned::new(&target.path, String::new(), Language::C, failed)
            }
        };
        recovered.err().into_iter().fold(scanned, Scanned::unwritten)
    }

    /// Takes what [`Self::scan`] gave for the selection's targets.
    pub fn report(self, files: Vec<Scanned>) -> Report {
        let coverage = self.coverage.into_inner().unwrap_or_else(PoisonError::into_inner);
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
                let reason = format!("its commands make {left_out} more programs than the limit of {MOST_CONFIGURATIONS}");
                Analysis::failed("flawlab", reason)
            });
            let all = version.analyses.into_iter().chain(beyond).reduce(Analysis::joined);
            let language = distinct.first().map_or(Language::C, |context| context.language);
            let mut all = all.unwrap_or_default();
            if let Some(context) = distinct.first() {
                advise(&version.text, context, &mut all.findings);
            }
            Scanned::new(&file.path, version.text, language, all)
        };
        let analyses = distinct.iter().map(|context| self.analyse(&file.text, context)).collect();
        let before = Version { text: file.text.clone(), analyses };
        let (after, fixes) = self.mend(before.clone(), &distinct);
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
            report(before).unwritten(cause)
        } else {
            read = self.configurations(target, &after.text).read;
            Scanned { fixes, diff: Some(diff), ..report(after) }
        };
        let mut coverage = self.coverage.lock().unwrap_or_else(PoisonError::into_inner);
        for (language, preprocessed) in read {
            coverage.add(&file.path, language, preprocessed);
        }
        scanned
    }

    /// Many commands differ only by macros that the file never uses, such as those of a library's
    /// shared and static builds.
    fn configurations(&self, target: &Target, text: &str) -> Configurations {
        let (mut found, mut seen) = (Configurations::default(), HashSet::new());
        for context in target.contexts(text) {
            let preprocessed = self.analyzers.preprocess(text, &context, self.cancel);
            let bare_flags = context.flags.iter().filter(|(_, value)| value.is_empty());
            let is_new = preprocessed.as_ref().is_none_or(|preprocessed| {
                let flags = Vec::from_iter(bare_flags.map(|(flag, _)| *flag));
                let dialect = (context.language.flag(), context.standard().map(str::to_owned));
                seen.insert((preprocessed.hash, dialect, flags, context.problems.clone()))
            });
            if is_new && found.distinct.len() == MOST_CONFIGURATIONS {
                found.left_out += 1;
            } else if is_new {
                found.read.extend(preprocessed.map(|lines| (context.language, lines)));
                found.distinct.push(context);
            }
        }
        found
    }

    fn analyse(&self, text: &str, context: &Context) -> Analysis {
        match self.fixing {
            Fixing::No => self.analyzers.analyse(text, context, self.cancel),
            _ => self.analyzers.check(text, context, self.cancel),
        }
    }

    /// The edits that one configuration calls for are kept only if no other is the worse for them.
    fn mend(&self, mut current: Version, contexts: &[Context]) -> (Version, Vec<Fix>) {
        let mut fixes = Vec::new();
        // With some of its flags lost, the text that was analysed is not the one that is built.
        if self.fixing == Fixing::No || contexts.iter().any(|context| !context.problems.is_empty())
        {
            return (current, fixes);
        }
        for (at, context) in contexts.iter().enumerate() {
            let Self { analyzers, cancel, .. } = *self;
            let mended = Mender { analyzers, context, cancel, accepts: &|_| true }
                .mend_all(&current.text, current.analyses[at].clone());
            if mended.fixes.is_empty() {
                current.analyses[at] = mended.analysis;
                continue;
            }
            let again = |(other, context)| match other == at {
                true => mended.analysis.clone(),
                false => self.analyse(&mended.text, context),
            };
            let analyses = Vec::from_iter(contexts.iter().enumerate().map(again));
            let mut pairs = current.analyses.iter().zip(&analyses).enumerate();
            if pairs.all(|(other, (before, after))| other == at || is_no_worse(before, after)) {
                current = Version { text: mended.text, analyses };
                fixes.extend(mended.fixes);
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

impl Scanned {
    fn unwritten(self, cause: StoreError) -> Self {
        let can_resume = cause.is_out_of_space() || matches!(cause, StoreError::Changed { .. });
        Self {
            write_error: Some(cause.to_string()),
            can_resume: self.can_resume || can_resume,
            ..self
        }
    }
}
