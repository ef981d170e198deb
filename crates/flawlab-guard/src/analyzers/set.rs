//! The analyzers that the user chose, run side by side.

use std::collections::BTreeMap;
use std::sync::Arc;

use flawlab_core::Cancel;
use flawlab_lang::c::Dialect;
use flawlab_process::Bounds;

use super::analysis::{Analysis, AnalyzerFailure};
use super::compiler::Compiler;
use super::error::AnalyzerError;
use super::installed::{Health, Installed};
use super::job::{AnalysisJob, AnalyzerReport};
use super::merge::merge;
use super::preprocess::{Preprocessed, preprocess};
use super::program::{DEFAULT_BOUNDS, Program};
use super::registry::AnalyzerId;
use crate::suppressions::strip_suppressions;
use crate::{BuildContext, GuardError, Trust, parallel};

/// A set of installed analyzers. Clones share their installations, so each is tested only once.
#[derive(Clone)]
pub struct Analyzers {
    chosen: Vec<Arc<Installed>>,
    /// The analyzers that can say whether a text compiles, whether or not they were chosen.
    compilers: Vec<Arc<Installed>>,
    bounds: Bounds,
}

/// One run of one analyzer on a text.
#[derive(Clone, Copy)]
enum Pass<'a> {
    Analyse(&'a Installed),
    /// The compiler was not chosen as an analyzer, and only says whether the text compiles.
    Compile(&'a Installed, &'a Program),
}

impl Analyzers {
    /// Finds the `wanted` analyzers, and fails if one is missing. If none is named, it finds all
    /// that are installed, which may be none.
    pub fn find(wanted: &[AnalyzerId], bounds: Bounds) -> Result<Self, GuardError> {
        let is_chosen = |id: AnalyzerId| wanted.is_empty() || wanted.contains(&id);
        let needed = AnalyzerId::all().filter(|&id| is_chosen(id) || id.is_compiler());
        let found = parallel::map(needed, Installed::find).into_iter().flatten();
        let mut found = Vec::from_iter(found.map(Arc::new));
        let is_missing = |id: &&AnalyzerId| found.iter().all(|installed| installed.id != **id);
        if let Some(missing) = wanted.iter().find(is_missing) {
            let (analyzer, advice) = (missing.name(), missing.how_to_install());
            return Err(GuardError::NotInstalled { analyzer, advice });
        }
        let compilers =
            found.iter().filter(|installed| installed.id.is_compiler()).cloned().collect();
        found.retain(|installed| is_chosen(installed.id));
        Ok(Self { chosen: found, compilers, bounds })
    }

    /// The empty set, which passes no text.
    pub fn none() -> Self {
        Self { chosen: Vec::new(), compilers: Vec::new(), bounds: DEFAULT_BOUNDS }
    }

    pub fn ids(&self) -> Vec<AnalyzerId> {
        self.chosen.iter().map(|installed| installed.id).collect()
    }

    /// The analyzers of this set that read the language.
    pub fn ids_for(&self, dialect: Dialect) -> Vec<AnalyzerId> {
        self.reading(dialect).map(|installed| installed.id).collect()
    }

    /// The subset for which `keep` is true.
    pub fn only(&self, keep: impl Fn(AnalyzerId) -> bool) -> Self {
        let mut subset = self.clone();
        subset.chosen.retain(|installed| keep(installed.id));
        subset
    }

    /// The version of each analyzer, by its name.
    pub fn versions(&self) -> BTreeMap<String, String> {
        let versions =
            self.chosen.iter().map(|installed| (installed.id, installed.analyzer.version()));
        versions.map(|(id, version)| (id.to_string(), version.to_owned())).collect()
    }

    /// Tests every analyzer that flawlab knows. One that is not in this set counts as missing.
    pub fn health(&self) -> Vec<Health> {
        parallel::map(AnalyzerId::all(), |id| {
            Health::of(id, self.chosen.iter().map(Arc::as_ref).find(|installed| installed.id == id))
        })
    }

    /// Runs every analyzer on `text`. If `cancel` gets set, the result is no verdict.
    pub fn analyse(&self, text: &str, context: &BuildContext, cancel: &Cancel) -> Analysis {
        self.run(text, context, false, cancel)
    }

    /// Does as [`Self::analyse`], but passes the text only if a compiler also accepts it.
    pub fn check(&self, text: &str, context: &BuildContext, cancel: &Cancel) -> Analysis {
        self.run(text, context, true, cancel)
    }

    /// The compiler for texts in this context, if one is installed.
    pub(crate) fn compiler<'a>(
        &'a self,
        context: &'a BuildContext,
        cancel: &'a Cancel,
    ) -> Option<Compiler<'a>> {
        let (installed, program) = self.compiler_for(context.dialect)?;
        let standards = installed.analyzer.standards(context);
        Some(Compiler { program, context, standards, bounds: self.bounds, cancel })
    }

    /// The lines that the chosen compilers read, or with none of those, the next best preprocessor.
    pub(crate) fn preprocess(
        &self,
        text: &str,
        context: &BuildContext,
        cancel: &Cancel,
    ) -> Option<Preprocessed> {
        // A `#line` would change the numbers, so it is taken out even where suppressions are allowed.
        let stripping = BuildContext { trust: Trust::Includes, ..BuildContext::default() };
        let copy = strip_suppressions(text, &stripping).ok()?;
        let job = AnalysisJob::new(&copy, context, self.bounds, cancel);
        let chosen = || self.reading(context.dialect);
        let mut used = Vec::from_iter(chosen().filter(|installed| installed.id.is_compiler()));
        if used.is_empty() {
            let other = chosen()
                .find(|installed| installed.analyzer.preprocessor_arguments(&job).is_some());
            let compiler = || self.compiler_for(context.dialect).map(|(installed, _)| installed);
            used.extend(other.or_else(compiler));
        }
        let outputs = parallel::map(used, |installed| preprocess(&*installed.analyzer, &job));
        outputs.into_iter().flatten().reduce(Preprocessed::joined)
    }

    fn reading(&self, dialect: Dialect) -> impl Iterator<Item = &Installed> {
        self.chosen
            .iter()
            .map(Arc::as_ref)
            .filter(move |installed| installed.analyzer.reads(dialect))
    }

    fn compiler_for(&self, dialect: Dialect) -> Option<(&Installed, &Program)> {
        let installed =
            self.compilers.iter().find(|installed| installed.analyzer.reads(dialect))?;
        Some((installed, installed.analyzer.program()?))
    }

    fn run(
        &self,
        text: &str,
        context: &BuildContext,
        must_compile: bool,
        cancel: &Cancel,
    ) -> Analysis {
        let copy = match strip_suppressions(text, context) {
            Ok(copy) => copy,
            Err(error) => {
                return Analysis { errors: vec![error.clone()], ..Analysis::failed(error.message) };
            }
        };
        let job = AnalysisJob::new(&copy, context, self.bounds, cancel);
        let readers = self.ids_for(context.dialect);
        let compiler = self.compiler_for(context.dialect);
        let mut analysis = if readers.is_empty() {
            Analysis::failed(format!(
                "no analyzer for {} is installed or chosen; `flawlab doctor` says more",
                context.dialect.language().name()
            ))
        } else if must_compile && compiler.is_none() {
            Analysis::failed("neither gcc nor clang is installed to compile it")
        } else {
            Analysis::default()
        };
        analysis.failures.extend(context.problems.iter().map(AnalyzerFailure::of_guard));

        let mut passes = Vec::new();
        if let Some((installed, program)) = compiler
            && must_compile
            && !readers.contains(&installed.id)
        {
            passes.push(Pass::Compile(installed, program));
        }
        passes.extend(self.reading(context.dialect).map(Pass::Analyse));
        let reports = parallel::map(&passes, |&pass| match pass {
            Pass::Analyse(installed) => installed.analyse(&job),
            Pass::Compile(installed, program) => installed.compile(program, &job),
        });

        let mut has_compiler_run = false;
        for (pass, AnalyzerReport { findings, error }) in passes.into_iter().zip(reports) {
            let (Pass::Analyse(installed) | Pass::Compile(installed, _)) = pass;
            let name = installed.id.name();
            let findings = findings.into_iter().map(|finding| job.in_original(finding, name, text));
            analysis.findings.extend(findings);
            if let Some(error) = error {
                analysis.failures.push(AnalyzerFailure::of_analyzer(name, &error));
                if let Some(errors) = error.compile_errors()
                    && !has_compiler_run
                {
                    analysis.errors = errors;
                }
                if matches!(error, AnalyzerError::NoSpace(_)) {
                    analysis.lack_of_space = Some(error.to_string());
                }
            } else if matches!(pass, Pass::Analyse(_)) {
                analysis.analysed_by.push(name);
            }
            has_compiler_run |= installed.id.is_compiler();
        }
        Analysis { findings: merge(analysis.findings), ..analysis }
    }
}
