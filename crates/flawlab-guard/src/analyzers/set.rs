//! The analyzers that the user chose, run side by side.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use flawlab_core::Cancel;
use flawlab_lang::Language;
use flawlab_process::Bounds;
use flawlab_sast::Rules;

use super::analysis::{Analysis, AnalyzerFailure};
use super::analyzer::KnownAnalyzer;
use super::columns::Columns;
use super::compiler::Compiler;
use super::custom::{Custom, SarifCommand};
use super::error::AnalyzerError;
use super::installed::{Health, Installed};
use super::job::{AnalysisJob, AnalyzerReport};
use super::own::Own;
use super::preprocess::{Preprocessed, preprocess};
use super::program::{DEFAULT_BOUNDS, Program};
use super::registry::AnalyzerId;
use crate::suppressions::strip_suppressions;
use crate::{BuildContext, GuardError, Trust, parallel};

/// A set of installed analyzers. Clones share their installations, so each is tested only once.
#[derive(Clone)]
pub struct Analyzers {
    chosen: Vec<Arc<Installed>>,
    /// Every analyzer that flawlab knows. One that was not chosen is looked for only when it is
    /// needed, as a compiler is to say whether a text compiles.
    known: Arc<BTreeMap<AnalyzerId, OnceLock<Option<Arc<Installed>>>>>,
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
    /// that are installed, and flawlab's own is always among them.
    pub fn find(wanted: &[AnalyzerId], bounds: Bounds) -> Result<Self, GuardError> {
        let known = Arc::new(AnalyzerId::all().map(|id| (id, OnceLock::new())).collect());
        let mut set = Self { chosen: Vec::new(), known, bounds };
        for id in AnalyzerId::all().filter(|id| wanted.is_empty() || wanted.contains(id)) {
            match set.installed(id).cloned() {
                Some(installed) => set.chosen.push(installed),
                None if wanted.is_empty() => {}
                None => return Err(not_installed(id)),
            }
        }
        Ok(set)
    }

    /// The empty set, which passes no text.
    pub fn none() -> Self {
        Self { chosen: Vec::new(), known: Arc::default(), bounds: DEFAULT_BOUNDS }
    }

    /// Adds the user's own analyzers. It fails if the program of one is missing.
    pub fn with_sarif(mut self, commands: &[SarifCommand]) -> Result<Self, GuardError> {
        for command in commands {
            let id = AnalyzerId::custom(command.name());
            if self.ids().contains(&id) {
                return Err(GuardError::SameName { name: id.name() });
            }
            let analyzer = Custom::find(command).ok_or_else(|| not_installed(id))?;
            self.chosen.push(Arc::new(Installed::new(id, Box::new(analyzer))));
        }
        self.chosen.sort_by_key(|installed| installed.id);
        Ok(self)
    }

    /// Gives flawlab's own analyzer the user's rules, which then show in [`Self::versions`].
    pub fn with_rules(mut self, rules: &Rules) -> Self {
        for own in self.chosen.iter_mut().filter(|installed| installed.id.name() == Own::NAME) {
            *own = Arc::new(Installed::new(own.id, Box::new(Own::with_rules(rules))));
        }
        self
    }

    pub fn ids(&self) -> Vec<AnalyzerId> {
        self.chosen.iter().map(|installed| installed.id).collect()
    }

    /// The analyzers of this set that read the language.
    pub fn ids_for(&self, language: Language) -> Vec<AnalyzerId> {
        self.reading(language).map(|installed| installed.id).collect()
    }

    /// The analyzers that flawlab knows for the language, and that this machine lacks.
    pub fn not_installed(&self, language: Language) -> Vec<AnalyzerId> {
        let is_missing = |id| self.installed(id).is_none_or(|found| !found.reads(language));
        AnalyzerId::all().filter(|&id| id.reads(language) && is_missing(id)).collect()
    }

    /// The subset that reads any of these languages.
    pub fn for_languages(&self, languages: &[Language]) -> Self {
        let mut subset = self.clone();
        subset.chosen.retain(|found| languages.iter().any(|&language| found.reads(language)));
        subset
    }

    /// The subset for which `keep` is true.
    pub fn only(&self, keep: impl Fn(AnalyzerId) -> bool) -> Self {
        let mut subset = self.clone();
        subset.chosen.retain(|installed| keep(installed.id));
        subset
    }

    /// The version of each analyzer, by its name. It covers the user's rules and commands too. This
    /// starts each program once, so [`Self::for_languages`] can save time first.
    pub fn versions(&self) -> BTreeMap<String, String> {
        let version = |installed: &Arc<Installed>| {
            (installed.id.to_string(), installed.analyzer.version().to_owned())
        };
        parallel::map(&self.chosen, version).into_iter().collect()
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

    /// Does as [`Self::analyse`], but passes the text only if a compiler also accepts it. Python
    /// needs none, since its analyzers parse it.
    pub fn check(&self, text: &str, context: &BuildContext, cancel: &Cancel) -> Analysis {
        self.run(text, context, true, cancel)
    }

    /// The compiler for texts in this context, if one is installed.
    pub(crate) fn compiler<'a>(
        &'a self,
        context: &'a BuildContext,
        cancel: &'a Cancel,
    ) -> Option<Compiler<'a>> {
        let (installed, program) = self.compiler_for(context.language())?;
        let standards = installed.analyzer.standards(context);
        Some(Compiler { program, context, standards, bounds: self.bounds, cancel })
    }

    /// The lines that the chosen compilers read, or with none of those, the next best preprocessor.
    /// If no analyzer follows the flags, they are all the lines, and no process is started.
    pub(crate) fn preprocess(
        &self,
        text: &str,
        context: &BuildContext,
        cancel: &Cancel,
    ) -> Option<Preprocessed> {
        let chosen = || self.reading(context.language());
        if !chosen().any(|installed| installed.analyzer.follows_flags()) {
            return chosen().next().map(|_| Preprocessed::whole(text));
        }
        // A `#line` would change the numbers, so it is taken out even where suppressions are allowed.
        let stripping = BuildContext { trust: Trust::Includes, ..BuildContext::default() };
        let copy = strip_suppressions(text, &stripping).ok()?;
        let job = AnalysisJob::new(&copy, context, self.bounds, cancel);
        let mut used = Vec::from_iter(chosen().filter(|installed| installed.id.is_compiler()));
        if used.is_empty() {
            let other = chosen()
                .find(|installed| installed.analyzer.preprocessor_arguments(&job).is_some());
            let compiler = || self.compiler_for(context.language()).map(|(installed, _)| installed);
            used.extend(other.or_else(compiler));
        }
        let outputs = parallel::map(used, |installed| preprocess(&*installed.analyzer, &job));
        outputs.into_iter().flatten().reduce(Preprocessed::joined)
    }

    fn installed(&self, id: AnalyzerId) -> Option<&Arc<Installed>> {
        self.known.get(&id)?.get_or_init(|| Installed::find(id).map(Arc::new)).as_ref()
    }

    fn reading(&self, language: Language) -> impl Iterator<Item = &Installed> {
        self.chosen.iter().map(Arc::as_ref).filter(move |installed| installed.reads(language))
    }

    fn compiler_for(&self, language: Language) -> Option<(&Installed, &Program)> {
        let compilers = AnalyzerId::all().filter(|id| id.is_compiler() && id.reads(language));
        let installed =
            compilers.filter_map(|id| self.installed(id)).find(|found| found.reads(language))?;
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
        let language = context.language();
        let readers = self.ids_for(language);
        let must_compile = must_compile && !context.is_python;
        let compiler = if must_compile { self.compiler_for(language) } else { None };
        let mut analysis = if readers.is_empty() {
            Analysis::failed(format!(
                "no analyzer for {} is installed or chosen; `flawlab doctor` says more",
                language.name()
            ))
        } else if must_compile && compiler.is_none() {
            Analysis::failed("neither gcc nor clang is installed to compile it")
        } else {
            Analysis::default()
        };
        if !context.is_python {
            analysis.failures.extend(context.problems.iter().map(AnalyzerFailure::of_guard));
        }

        let mut passes = Vec::new();
        if let Some((installed, program)) = compiler
            && !readers.contains(&installed.id)
        {
            passes.push(Pass::Compile(installed, program));
        }
        passes.extend(self.reading(language).map(Pass::Analyse));
        let reports = parallel::map(&passes, |&pass| match pass {
            Pass::Analyse(installed) => installed.analyse(&job),
            Pass::Compile(installed, program) => installed.compile(program, &job),
        });

        let (original, mut has_compiler_run) = (Columns::of(text), false);
        for (pass, AnalyzerReport { findings, error }) in passes.into_iter().zip(reports) {
            let (Pass::Analyse(installed) | Pass::Compile(installed, _)) = pass;
            let name = installed.id.name();
            let findings =
                findings.into_iter().map(|finding| job.in_original(finding, name, &original));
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
        analysis.merged_in(text, language)
    }
}

fn not_installed(id: AnalyzerId) -> GuardError {
    GuardError::NotInstalled { analyzer: id.name(), advice: id.how_to_install() }
}
