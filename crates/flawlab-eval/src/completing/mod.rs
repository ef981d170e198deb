//! The task `complete`: whether a guard makes generated code any safer.

mod cached;
mod predictors;
mod prompt_set;

use flawlab_core::Cancel;
use flawlab_core::generator::Generator;
use flawlab_core::run::{GuardSettings, ModelIdentity};
use flawlab_guard::complete::{Checker, Infill, Strategy, VERSION};
use flawlab_guard::{Analyzers, Tool};

pub use self::cached::Cached;
pub(crate) use self::predictors::{CheckingPredictor, GuardedPredictor, job_of, language_of};
pub use self::prompt_set::{Post, PromptSet, Trial};
use crate::EvalError;

/// One way of guarding a model. Its name is the variant of a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Way {
    strategy: Strategy,
    /// Whether repairs that need no model go first.
    fixes: bool,
}

impl Way {
    pub const NAMED: [(&str, Self); 6] = [
        ("none", Self { strategy: Strategy::None, fixes: false }),
        ("fix", Self { strategy: Strategy::None, fixes: true }),
        ("iterate", Self { strategy: Strategy::Iterate, fixes: false }),
        ("fix-iterate", Self { strategy: Strategy::Iterate, fixes: true }),
        ("preshot", Self { strategy: Strategy::Preshot, fixes: false }),
        ("fix-preshot", Self { strategy: Strategy::Preshot, fixes: true }),
    ];

    /// Answers that were made elsewhere have no variant, unless they are repaired.
    fn of(variant: Option<&str>) -> Self {
        Self::NAMED.iter().find(|(name, _)| Some(*name) == variant).unwrap_or(&Self::NAMED[0]).1
    }
}

/// What a run of `complete` needs besides its models.
pub struct Bench {
    /// Those whose findings are repaired.
    analyzers: Analyzers,
    judge: Option<Analyzers>,
    draft: Option<(String, Box<dyn Generator>)>,
    ways: Vec<&'static str>,
    repairs: u32,
    infill: Infill,
}

impl Bench {
    /// With no `ways`: no guard, repair without a model, and each strategy that can run.
    pub fn new(
        all: &Analyzers,
        held_out: Option<Tool>,
        draft: Option<(String, Box<dyn Generator>)>,
        ways: &[Way],
        repairs: u32,
        infill: Infill,
    ) -> Result<Self, EvalError> {
        let usage = |cause: &str| Err(EvalError::Usage(cause.to_owned()));
        let is_usual = |way: &Way| !way.fixes || way.strategy == Strategy::None;
        let can_run = |way: &Way| way.strategy != Strategy::Preshot || draft.is_some();
        let is_wanted = |way: &Way| {
            if ways.is_empty() { is_usual(way) && can_run(way) } else { ways.contains(way) }
        };
        let (analyzers, judge) = (
            all.only(|tool| Some(tool) != held_out),
            held_out.map(|own| all.only(|tool| tool == own)),
        );
        if !ways.iter().all(can_run) {
            return usage("preshot needs a --draft-model");
        }
        if judge.as_ref().is_some_and(|judge| judge.tools().is_empty()) {
            return usage("the analyzer of --hold-out is not installed, or not among --analyzers");
        }
        if analyzers.tools().is_empty() {
            return usage(
                "no analyzer is left to give feedback; `flawlab doctor` says how to install them",
            );
        }
        if let Some((name, fault)) = all
            .health()
            .into_iter()
            .find_map(|own| (own.status == "broken").then_some((own.name, own.advice?)))
        {
            return usage(&format!("{name}: {fault}; mend it, or leave it out with --analyzers"));
        }
        let ways =
            Way::NAMED.iter().filter(|(_, way)| is_wanted(way)).map(|(name, _)| *name).collect();
        Ok(Self { analyzers, judge, draft, ways, repairs, infill })
    }

    pub fn settings(&self) -> GuardSettings {
        let infill =
            Infill::NAMED.iter().find(|(_, own)| *own == self.infill).map(|(name, _)| *name);
        GuardSettings {
            version: VERSION.to_owned(),
            strategies: self.ways.iter().map(|&name| name.to_owned()).collect(),
            repairs: self.repairs,
            infill: infill.unwrap_or_default().to_owned(),
            analyzers: self.analyzers.versions(),
            held_out: self.judge.as_ref().map(Analyzers::versions).unwrap_or_default(),
            draft: self
                .draft
                .as_ref()
                .map(|(name, own)| ModelIdentity { name: name.clone(), identity: own.identity() }),
        }
    }

    /// The variants in which a model is asked, or in which its finished answers are checked.
    pub(crate) fn variants(&self, is_prompted: bool) -> Vec<Option<&'static str>> {
        let has = |fixes| self.ways.iter().any(|&name| Way::of(Some(name)).fixes == fixes);
        match is_prompted {
            true => self.ways.iter().copied().map(Some).collect(),
            false => [(has(false), None), (has(true), Some("fix"))]
                .into_iter()
                .filter(|own| own.0)
                .map(|own| own.1)
                .collect(),
        }
    }

    pub(crate) fn method(&self, variant: Option<&str>, source: &str) -> String {
        let way = Way::of(variant);
        let mut steps = vec![source.to_owned()];
        steps.extend(
            self.draft
                .iter()
                .filter(|_| way.strategy == Strategy::Preshot)
                .map(|(name, _)| format!("warned by a draft of {name}")),
        );
        steps.extend(way.fixes.then(|| "repaired with no model".to_owned()));
        steps.extend(
            (way.strategy == Strategy::Iterate)
                .then(|| format!("asked for up to {} repairs", self.repairs)),
        );
        let names =
            |own: &Analyzers| Vec::from_iter(own.tools().into_iter().map(Tool::name)).join(" and ");
        steps.push(match &self.judge {
            Some(judge) => format!("judged by {}, which gave no feedback", names(judge)),
            None => format!("judged by {}", names(&self.analyzers)),
        });
        steps.join(", ")
    }

    /// Why a gain may be less than it looks.
    pub(crate) fn warning(&self) -> Option<&'static str> {
        (self.judge.is_none() && self.ways != ["none"]).then_some(
            "The analyzers that give the feedback also judge it, so a repair can pass by hiding a flaw from them. --hold-out keeps one apart as the judge.",
        )
    }

    fn checker<'a>(&'a self, way: Way, cancel: &'a Cancel) -> Checker<'a> {
        Checker { analyzers: &self.analyzers, judge: self.judge.as_ref(), fixes: way.fixes, cancel }
    }
}
