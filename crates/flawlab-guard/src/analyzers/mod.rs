//! The analyzers that are installed, side by side.

mod clang;
mod compiler;
mod cppcheck;
mod gcc;
mod infer;
mod merge;
mod run;
mod sarif;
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
use self::run::{Job, Said, Trouble};
use self::tool::Installed;
pub use self::tool::{Health, Tool};
use crate::disarm::disarm;
use crate::{Context, GuardError};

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

    /// Of the same text, by other analyzers.
    pub fn joined(mut self, other: Self) -> Self {
        self.findings.extend(other.findings);
        self.analysed_by.extend(other.analysed_by);
        self.failures.extend(other.failures);
        let errors = if self.errors.is_empty() { other.errors } else { self.errors };
        Self { findings: merge::merge(self.findings), errors, ..self }
    }
}

#[derive(Clone)]
pub struct Analyzers {
    chosen: Vec<Arc<Installed>>,
    /// What says whether a text compiles, chosen or not.
    compiler: Option<Arc<Installed>>,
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
        let compiler = chosen.iter().find(|own| own.tool.compiles()).cloned();
        chosen.retain(|own| wanted.is_empty() || wanted.contains(&own.tool));
        Ok(Self { chosen, compiler, bounds })
    }

    /// For going on where [`Self::find`] failed: it passes nothing.
    pub fn none() -> Self {
        Self { chosen: Vec::new(), compiler: None, bounds: DEFAULT_BOUNDS }
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.chosen.iter().map(|own| own.tool).collect()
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
        let job = Job { text: &copy, context, bounds: self.bounds, cancel };
        let fit = self.chosen.iter().filter(|own| own.tool.reads(context.language));
        let mut work: Vec<_> = fit.map(|own| (&**own, true)).collect();
        let mut analysis = match (work.is_empty(), &self.compiler) {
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
        let is_idle =
            |own: &&Installed| must_compile && work.iter().all(|(other, _)| other.tool != own.tool);
        if let Some(compiler) = self.compiler.as_deref().filter(is_idle) {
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
                    if let (Trouble::Rejected(errors), false) = (trouble, has_verdict) {
                        analysis.errors = errors;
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
