//! The analyzers that are installed, side by side.

mod clang;
mod compiler;
mod cppcheck;
mod dialect;
mod gcc;
mod infer;
mod merge;
mod preprocess;
mod run;
mod sarif;
mod taint;
mod tool;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_core::finding::{Finding, Status};
use flawlab_process::Bounds;
use serde::Serialize;

pub(crate) use self::compiler::Compiler;
pub(crate) use self::merge::{is_same_fault, subject};
pub(crate) use self::preprocess::Preprocessed;
pub(crate) use self::run::missing_header;
use self::run::{Job, Said, Trouble};
use self::tool::Installed;
pub use self::tool::{Health, Tool};
use crate::disarm::disarm;
use crate::{Context, GuardError, Language, Trust};

pub const DEFAULT_BOUNDS: Bounds =
    Bounds { time: Duration::from_secs(60), memory_bytes: 4 << 30, output_bytes: 64 << 20 };

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CompileError {
    /// `None` where it lies in another file, whose text is then no business of a model's.
    pub line: Option<u32>,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub analyzer: &'static str,
    pub reason: String,
}

#[derive(Debug, Clone, Default)]
pub struct Analysis {
    /// By place.
    pub findings: Vec<Finding>,
    pub analysed_by: Vec<&'static str>,
    pub failures: Vec<Failure>,
    /// Those of gcc, or of clang where gcc did not read the text.
    pub errors: Vec<CompileError>,
    /// Why an analyzer could not write its temporary files. It is among the failures too.
    pub lack_of_space: Option<String>,
}

impl Analysis {
    pub fn failed(analyzer: &'static str, reason: impl ToString) -> Self {
        Self { failures: vec![Failure { analyzer, reason: reason.to_string() }], ..Self::default() }
    }

    /// One failure is enough to withhold a pass: its silence may hide what only it can find.
    pub fn status(&self) -> Status {
        match (self.findings.is_empty(), self.failures.is_empty()) {
            (false, _) => Status::Findings,
            (true, false) => Status::NotAnalysed,
            (true, true) => Status::NoneFound,
        }
    }

    /// Of the same text, by other analyzers or under other flags.
    pub fn joined(mut self, mut other: Self) -> Self {
        other.analysed_by.retain(|analyzer| !self.analysed_by.contains(analyzer));
        other.failures.retain(|failure| !self.failures.contains(failure));
        self.findings.extend(other.findings);
        self.analysed_by.extend(other.analysed_by);
        self.failures.extend(other.failures);
        let errors = if self.errors.is_empty() { other.errors } else { self.errors };
        let lack_of_space = self.lack_of_space.or(other.lack_of_space);
        Self { findings: merge::merge(self.findings), errors, lack_of_space, ..self }
    }
}

#[derive(Clone)]
pub struct Analyzers {
    chosen: Vec<Arc<Installed>>,
    /// Those that can say whether a text compiles, chosen or not.
    compilers: Vec<Arc<Installed>>,
    bounds: Bounds,
}

impl Analyzers {
    /// With none `wanted`, all that are installed, which may be none.
    pub fn find(wanted: &[Tool], bounds: Bounds) -> Result<Self, GuardError> {
        let is_needed = |tool: &Tool| wanted.is_empty() || wanted.contains(tool) || tool.compiles();
        let found = side_by_side(Tool::ALL.into_iter().filter(is_needed), Installed::find);
        let mut chosen: Vec<_> = found.into_iter().flatten().map(Arc::new).collect();
        if let Some(lacking) =
            wanted.iter().find(|&&tool| chosen.iter().all(|own| own.tool != tool))
        {
            return Err(GuardError::Usage(format!(
                "{} is not installed. {}",
                lacking.name(),
                lacking.advice()
            )));
        }
        let compilers = chosen.iter().filter(|own| own.tool.compiles()).cloned().collect();
        chosen.retain(|own| wanted.is_empty() || wanted.contains(&own.tool));
        Ok(Self { chosen, compilers, bounds })
    }

    /// For going on where [`Self::find`] failed: it passes nothing.
    pub fn none() -> Self {
        Self { chosen: Vec::new(), compilers: Vec::new(), bounds: DEFAULT_BOUNDS }
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.chosen.iter().map(|own| own.tool).collect()
    }

    /// Those that read this language.
    pub fn tools_for(&self, language: Language) -> Vec<Tool> {
        self.reading(language).map(|analyzer| analyzer.tool).collect()
    }

    fn reading(&self, language: Language) -> impl Iterator<Item = &Installed> {
        self.chosen.iter().map(|analyzer| &**analyzer).filter(move |it| it.reads(language))
    }

    fn compiler_for(&self, language: Language) -> Option<&Installed> {
        self.compilers.iter().map(|compiler| &**compiler).find(|it| it.reads(language))
    }

    /// Those that pass `keep`.
    pub fn only(&self, keep: impl Fn(Tool) -> bool) -> Self {
        Self {
            chosen: self.chosen.iter().filter(|own| keep(own.tool)).cloned().collect(),
            ..self.clone()
        }
    }

    /// Each one's version.
    pub fn versions(&self) -> BTreeMap<String, String> {
        self.chosen.iter().map(|own| (own.tool.name().to_owned(), own.version.clone())).collect()
    }

    /// Of every tool, installed or not.
    pub fn health(&self) -> Vec<Health> {
        side_by_side(Tool::ALL.into_iter(), |tool| {
            Health::of(tool, self.chosen.iter().find(|own| own.tool == tool).map(|own| &**own))
        })
    }

    /// If `cancel` is set, the result is no verdict.
    pub fn analyse(&self, text: &str, context: &Context, cancel: &Cancel) -> Analysis {
        self.run(text, context, false, cancel)
    }

    /// The same, but with no pass unless a compiler took the text.
    pub fn check(&self, text: &str, context: &Context, cancel: &Cancel) -> Analysis {
        self.run(text, context, true, cancel)
    }

    /// The lines that the chosen compilers read, or with none of those, the next best preprocessor.
    pub(crate) fn preprocess(
        &self,
        text: &str,
        context: &Context,
        cancel: &Cancel,
    ) -> Option<Preprocessed> {
        // A `#line` would change the numbers, so it is taken out even where suppressions are allowed.
        let copy = disarm(text, &Context { trust: Trust::Includes, ..Context::default() }).ok()?;
        let job = Job { text: &copy, context, dialect: &[], bounds: self.bounds, cancel };
        let chosen = || self.reading(context.language);
        let mut used = Vec::from_iter(chosen().filter(|analyzer| analyzer.tool.compiles()));
        if used.is_empty() {
            let cppcheck = chosen().find(|analyzer| analyzer.tool == Tool::Cppcheck);
            used.extend(cppcheck.or_else(|| self.compiler_for(context.language)));
        }
        let outputs = side_by_side(used.into_iter(), |it| preprocess::preprocess(it, &job));
        outputs.into_iter().flatten().reduce(Preprocessed::joined)
    }

    fn run(&self, text: &str, context: &Context, must_compile: bool, cancel: &Cancel) -> Analysis {
        let copy = match disarm(text, context) {
            Ok(copy) => copy,
            Err(error) => {
                return Analysis {
                    errors: vec![error.clone()],
                    ..Analysis::failed("flawlab", error.message)
                };
            }
        };
        let job = Job { text: &copy, context, dialect: &[], bounds: self.bounds, cancel };
        let mut work: Vec<_> = self.reading(context.language).map(|own| (own, true)).collect();
        let compiler = self.compiler_for(context.language);
        let mut analysis = match (work.is_empty(), compiler) {
            (true, _) => Analysis::failed(
                "flawlab",
                format!(
                    "no analyzer for {} is installed or chosen; `flawlab doctor` says more",
                    context.language.name()
                ),
            ),
            (false, None) if must_compile => {
                Analysis::failed("flawlab", "neither gcc nor clang is installed to compile it")
            }
            _ => Analysis::default(),
        };
        let lost = |reason: &String| Failure { analyzer: "flawlab", reason: reason.clone() };
        analysis.failures.extend(context.problems.iter().map(lost));
        let is_idle =
            |own: &&Installed| must_compile && work.iter().all(|(other, _)| other.tool != own.tool);
        if let Some(compiler) = compiler.filter(is_idle) {
            work.insert(0, (compiler, false));
        }

        let said =
            side_by_side(
                work.iter(),
                |&(own, analyses)| if analyses { own.analyse(&job) } else { own.compile(&job) },
            );
        let mut has_verdict = false;
        for (&(own, analyses), Said { findings, trouble }) in work.iter().zip(said) {
            let analyzer = own.tool.name();
            analysis
                .findings
                .extend(findings.into_iter().map(|found| job.placed(found, analyzer, text)));
            match trouble {
                None => analysis.analysed_by.extend(analyses.then_some(analyzer)),
                Some(trouble) => {
                    analysis.failures.push(Failure { analyzer, reason: trouble.to_string() });
                    match trouble {
                        Trouble::Rejected(errors) if !has_verdict => analysis.errors = errors,
                        Trouble::NoSpace(cause) => analysis.lack_of_space = Some(cause),
                        _ => {}
                    }
                }
            }
            has_verdict |= own.tool.compiles();
        }
        Analysis { findings: merge::merge(analysis.findings), ..analysis }
    }
}

/// A thread for each, since they only wait for a process.
fn side_by_side<T: Send, R: Send>(
    items: impl Iterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(items.map(|item| scope.spawn(|| work(item))));
        let results = threads.into_iter().map(|own| own.join());
        results.map(|own| own.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
