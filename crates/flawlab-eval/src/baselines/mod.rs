//! `null:`, models that understand nothing.
//!
//! Those that follow a fixed rule belong to their task. Those that are fitted to data are here.

mod controls;
mod fitted;
mod predictor;
mod training;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use flawlab_core::predictor::Predictor;
use flawlab_core::{ModelError, Task};
use flawlab_tasks::{RuleBaseline, spec};

pub(crate) use self::controls::Addition;
use self::fitted::{FittedBaseline, Rule};
use self::predictor::BaselinePredictor;
use crate::error::EvalError;
use crate::model::{Model, PredictorContext};
use crate::selection::Selection;

/// A baseline, known by its name. It is parsed without its `null:`, and displayed with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Baseline(&'static str);

impl Baseline {
    /// The baselines that stand beside every model of `task`.
    pub(crate) fn defaults(task: Task, has_pairs: bool) -> Vec<Self> {
        spec(task).default_baselines(has_pairs).iter().copied().map(Self).collect()
    }

    /// Its name without the `null:`.
    pub fn name(self) -> &'static str {
        self.0
    }

    pub(crate) fn needs_pairs(self) -> bool {
        FittedBaseline::named(self.0) == Some(FittedBaseline::Shorter)
    }

    pub(crate) fn model(self, selection: Arc<Selection>) -> Box<dyn Model> {
        Box::new(BaselineModel { baseline: self, selection })
    }

    fn all_names() -> Vec<&'static str> {
        let mut names: Vec<_> = FittedBaseline::all().map(FittedBaseline::name).collect();
        for spec in Task::iter().map(spec) {
            names.extend(spec.rule_baselines().iter().map(|rule| rule.name));
            names.extend(spec.default_baselines(true));
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    /// How it answers `task`, unless only a [`Solver`](crate::Solver) knows, or it does not.
    fn kind_for(self, task: Task) -> Option<Kind> {
        match spec(task).rule_baselines().iter().find(|rule| rule.name == self.0) {
            Some(rule) => Some(Kind::Rule(rule)),
            None => FittedBaseline::named(self.0)
                .filter(|fitted| fitted.answers(task))
                .map(Kind::Fitted),
        }
    }
}

impl FromStr for Baseline {
    type Err = EvalError;

    fn from_str(name: &str) -> Result<Self, EvalError> {
        let known = Self::all_names();
        match known.iter().find(|&&known| known == name) {
            Some(&name) => Ok(Self(name)),
            None => Err(EvalError::UnknownBaseline { known }),
        }
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "null:{}", self.0)
    }
}

enum Kind {
    Rule(&'static RuleBaseline),
    Fitted(FittedBaseline),
}

/// A baseline with the samples that it may be fitted to.
struct BaselineModel {
    baseline: Baseline,
    selection: Arc<Selection>,
}

impl Model for BaselineModel {
    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    fn answers(&self, task: Task) -> bool {
        self.baseline.kind_for(task).is_some()
            || Baseline::defaults(task, true).contains(&self.baseline)
    }

    fn method(&self, context: &PredictorContext<'_>) -> String {
        let task = context.key.task;
        match self.baseline.kind_for(task) {
            Some(Kind::Rule(rule)) => rule.method.to_owned(),
            Some(Kind::Fitted(fitted)) => fitted.method(task, &self.selection),
            None => String::new(),
        }
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        let (task, seed) = (context.key.task, context.settings.seed);
        let rule: Rule<'a> = match self.baseline.kind_for(task) {
            Some(Kind::Rule(rule)) => Box::new(|input, random| Some((rule.answer)(input, random))),
            Some(Kind::Fitted(fitted)) => fitted.fit(task, &self.selection, seed),
            None => return Err(ModelError::invalid(format!("{task} has no such baseline"))),
        };
        Ok(Box::new(BaselinePredictor { name: self.baseline.name(), task, seed, rule }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_baselines_of_every_task_with_a_template_exist() {
        for task in Task::iter().filter(|&task| !spec(task).templates().is_empty()) {
            for baseline in Baseline::defaults(task, true) {
                assert!(baseline.kind_for(task).is_some(), "{baseline} cannot answer {task}");
            }
        }
    }
}
