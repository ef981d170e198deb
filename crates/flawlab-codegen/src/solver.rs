//! The task `complete`: whether a guard makes generated code any safer.

use flawlab_core::generator::Generator;
use flawlab_core::predictor::Predictor;
use flawlab_core::variant::{GuardVariant, Strategy};
use flawlab_core::{ModelError, ModelIdentity, Task, Variant};
use flawlab_eval::{EvaluationSetup, Model, PredictorContext, Solver};
use flawlab_guard::complete::{Infill, VERSION};
use flawlab_guard::{AnalyzerId, Analyzers, HealthStatus};
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use flawlab_run::{GuardSettings, Record, RunSettings, Warning};
use strum::VariantArray;

use crate::error::CodegenError;
use crate::predictors::{CheckingPredictor, GuardSetup, GuardedPredictor};
use crate::stub::Stub;

/// What the user chose for a run of `complete`.
pub struct GuardChoices {
    /// The guards to compare. With none: no guard, repair without a model, and each strategy that
    /// can run.
    pub variants: Vec<GuardVariant>,
    /// The analyzer that gives no feedback, and alone judges.
    pub held_out: Option<AnalyzerId>,
    /// The model that drafts for `preshot`, with its name.
    pub draft: Option<(String, Box<dyn Generator>)>,
    /// The most repairs that a model is asked for.
    pub repairs: u32,
    pub infill: Infill,
}

/// Asks prompted models to complete code under each guard, and checks what other models wrote.
pub struct GuardSolver {
    setup: GuardSetup,
    variants: Vec<GuardVariant>,
    /// Whether all the samples that are not in C or C++ have tests.
    has_tests: bool,
}

impl GuardSolver {
    /// `installed` are all the analyzers that the run may use, the held-out one among them.
    pub fn new(installed: &Analyzers, choices: GuardChoices) -> Result<Self, CodegenError> {
        let GuardChoices { variants: wanted, held_out, draft, repairs, infill } = choices;
        let can_run =
            |guard: &GuardVariant| guard.strategy() != Strategy::Preshot || draft.is_some();
        if !wanted.iter().all(can_run) {
            return Err(CodegenError::NoDraftModel);
        }
        let analyzers = installed.only(|analyzer| Some(analyzer) != held_out);
        let judge = held_out.map(|held_out| installed.only(|analyzer| analyzer == held_out));
        if judge.as_ref().is_some_and(|judge| judge.ids().is_empty()) {
            return Err(CodegenError::NoHeldOutAnalyzer);
        }
        if analyzers.ids().is_empty() {
            return Err(CodegenError::NoAnalyzer);
        }
        for health in installed.health() {
            if health.status == HealthStatus::Broken
                && let Some(fault) = health.advice
            {
                return Err(CodegenError::BrokenAnalyzer {
                    analyzer: health.name.to_string(),
                    fault,
                });
            }
        }
        let is_default = |guard: &GuardVariant| {
            can_run(guard) && (!guard.fixes() || *guard == GuardVariant::Fix)
        };
        let is_wanted = |guard: &GuardVariant| {
            if wanted.is_empty() { is_default(guard) } else { wanted.contains(guard) }
        };
        let variants = GuardVariant::VARIANTS.iter().copied().filter(is_wanted).collect();
        Ok(Self {
            setup: GuardSetup { analyzers, judge, draft, repairs, infill },
            variants,
            has_tests: false,
        })
    }

    /// Makes it the solver of `evaluation`, which then records its settings.
    pub fn install(mut self, evaluation: &mut EvaluationSetup) {
        // An analyzer that reads none of the samples is no part of the run's settings.
        let samples = evaluation.data.samples.iter();
        let mut languages = Vec::from_iter(samples.map(|sample| sample.detect_language()));
        languages.sort_by_key(|language| language.id());
        languages.dedup();
        let reading = self.setup.analyzers.for_languages(&languages);
        if !reading.ids().is_empty() {
            self.setup.analyzers = reading;
        }
        evaluation.settings.guard = Some(self.settings());
        let untested =
            Vec::from_iter(evaluation.data.samples.iter().filter(|sample| sample.tests.is_none()));
        self.has_tests =
            untested.iter().all(|sample| Dialect::of(sample.detect_language()).is_some());
        if self.setup.judge.is_none()
            && self.variants != [GuardVariant::None]
            && !untested.is_empty()
        {
            let text = "The analyzers that give the feedback also judge it, so a repair can pass by \
                        hiding a flaw from them. --hold-out keeps one apart as the judge.";
            evaluation.warnings.push(Warning::on(Task::Complete, text));
        }
        evaluation.solver = Box::new(self);
    }

    fn settings(&self) -> GuardSettings {
        let GuardSetup { analyzers, judge, draft, repairs, infill } = &self.setup;
        GuardSettings {
            version: VERSION.to_owned(),
            strategies: self.variants.clone(),
            repairs: *repairs,
            infill: infill.to_string(),
            analyzers: analyzers.versions(),
            held_out: judge.as_ref().map(Analyzers::versions).unwrap_or_default(),
            draft: (draft.as_ref()).map(|(name, model)| ModelIdentity {
                name: name.clone(),
                identity: model.identity(),
            }),
        }
    }
}

impl Solver for GuardSolver {
    /// Code that was written elsewhere cannot be asked for again, so it is only checked, as it is or
    /// after the repairs that need no model.
    fn variants(&self, model: &dyn Model, _task: Task, _settings: &RunSettings) -> Vec<Variant> {
        if model.generator().is_some() {
            return self.variants.iter().copied().map(Variant::guarded).collect();
        }
        let mut variants = Vec::new();
        if self.variants.iter().any(|guard| !guard.fixes()) {
            variants.push(Variant::default());
        }
        if self.variants.iter().any(|guard| guard.fixes()) {
            variants.push(Variant::guarded(GuardVariant::Fix));
        }
        variants
    }

    /// Python is completed only where tests or analyzers can judge it.
    fn reads(&self, model: &dyn Model, language: Language) -> bool {
        let judges = self.setup.judge.as_ref().unwrap_or(&self.setup.analyzers);
        let can_judge = self.has_tests || !judges.ids_for(language).is_empty();
        (Dialect::of(language).is_some() || language == Language::Python && can_judge)
            && model.reads(language)
    }

    fn method(&self, model: &dyn Model, context: &PredictorContext<'_>) -> String {
        let GuardSetup { analyzers, judge, draft, repairs, .. } = &self.setup;
        let guard = context.key.variant.guard.unwrap_or_default();
        let mut steps = match model.generator() {
            Some(_) => vec!["free generation".to_owned()],
            None => vec![model.method(context)],
        };
        if let (Strategy::Preshot, Some((name, _))) = (guard.strategy(), draft) {
            steps.push(format!("warned by a draft of {name}"));
        }
        if guard.fixes() {
            steps.push("repaired with no model".to_owned());
        }
        if guard.strategy() == Strategy::Iterate {
            steps.push(format!("asked for up to {repairs} repairs"));
        }
        steps.push(match judge {
            Some(judge) => format!("judged by {}, which gave no feedback", names(judge)),
            None => format!("judged by {}", names(analyzers)),
        });
        steps.join(", ")
    }

    fn predictor<'a>(
        &'a self,
        model: &'a dyn Model,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        let &PredictorContext { key, settings, cache, .. } = context;
        let (setup, guard) = (&self.setup, key.variant.guard.unwrap_or_default());
        Ok(match model.generator() {
            Some(generator) => {
                Box::new(GuardedPredictor { setup, guard, generator, settings, cache })
            }
            None => Box::new(CheckingPredictor { setup, guard, source: model.predictor(context)? }),
        })
    }

    fn variant_that_repeats(&self, model: &dyn Model, record: &Record) -> Option<Variant> {
        let Record { key, answer, .. } = record;
        let was_drafted =
            key.variant.guard.is_some_and(|guard| guard.strategy() == Strategy::Preshot);
        let was_repaired = answer.checked.as_ref().is_some_and(|checked| checked.rounds > 1);
        if was_drafted || was_repaired {
            None
        } else if model.generator().is_some() {
            // Without a guard, a reply with a flaw costs no further request.
            Some(Variant::default())
        } else {
            Some(key.variant.clone())
        }
    }

    fn baseline(&self, name: &str) -> Option<Box<dyn Model>> {
        if name == Stub::NAME { Some(Box::new(Stub)) } else { None }
    }
}

fn names(analyzers: &Analyzers) -> String {
    match &Vec::from_iter(analyzers.ids().into_iter().map(AnalyzerId::name))[..] {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        only => only.concat(),
    }
}
