//! The plan of a run of `probe`: one model, asked about the same pairs in several ways.

mod asking;
mod fitting;
mod material;
mod steering;

use flawlab_core::Task;
use flawlab_core::embedder::{Embedder, SEGMENT_TOKENS};
use flawlab_core::probe::{FitOn, ProbeSettings, SHUFFLED, TOKENS, Way};
use flawlab_core::run::{
    Case, Manifest, ModelIdentity, Protocol, Run, Series, SeriesKey, Settings,
};
use flawlab_probe::{Shelf, oracle};
use flawlab_store::StoreError;

use self::asking::Ledger;
use self::material::Material;
use crate::prompt::Presenter;
use crate::{Baseline, EvalError, Evaluation, Model, NamedModel, Selection, Session, Templates};

/// The model under study.
pub struct Subject {
    pub name: String,
    /// How a saved probe finds it again.
    pub address: String,
    pub embedder: Box<dyn Embedder>,
    /// The same model as `eval` asks it, where the pass that yields its activations yields no
    /// verdict: a classifier, or a generator that writes freely.
    pub answerer: Option<Model>,
    pub oracle: Option<Box<dyn Embedder>>,
}

pub struct Probing {
    subject: Subject,
    /// The baselines that need no activations, and the subject's answerer.
    evaluation: Evaluation,
    material: Material,
    manifest: Manifest,
    settings: ProbeSettings,
}

impl Probing {
    /// Refuses what cannot work before any weights are loaded. `settings.probe` must be set.
    pub fn new(
        data: String,
        selection: Selection,
        mut subject: Subject,
        templates: Templates,
        settings: Settings,
    ) -> Result<Self, EvalError> {
        let own =
            settings.probe.clone().ok_or_else(|| EvalError::Usage("nothing to probe".into()))?;
        let (name, embedder) = (&subject.name, &*subject.embedder);
        let is_prompted = embedder.generator().is_some();
        if own.steering.is_some() && !is_prompted {
            return Err(EvalError::Usage(format!(
                "--steer needs a model that answers in words, and {name} does not"
            )));
        }
        if let Some((oracle, named)) = subject.oracle.as_ref().zip(own.oracle.as_ref()) {
            oracle::check(&**oracle).map_err(EvalError::of_model(&named.name))?;
        }
        let reading = Presenter::settings(settings.max_input, settings.skip_long);
        let presenter = Presenter::new(embedder, &selection, &templates, &reading);
        let presenter = presenter.map_err(EvalError::of_model(name))?;
        let material = Material::new(&selection, &presenter, &settings, own.folds, name)?;

        let answerer = subject.answerer.take().filter(|model| model.answers(Task::Detect));
        let answerer =
            Vec::from_iter(answerer.map(|model| NamedModel { name: name.clone(), model }));
        let mut evaluation = Evaluation::new(
            data,
            selection,
            answerer,
            templates,
            settings,
            Protocol::default(),
            None,
        )?;
        for series in evaluation.manifest.series.iter_mut().filter(|series| series.named) {
            let way = if is_prompted { Way::Text } else { Way::Logits };
            (series.key.variant, series.way) = (Some(way.name().into()), Some(way));
        }
        evaluation.stand_beside(Task::Detect, Baseline::beside(Task::Detect, true));

        let mut manifest = evaluation.manifest.clone();
        manifest.warnings.extend(material.warnings.clone());
        if manifest.settings.models.is_empty() {
            manifest
                .settings
                .models
                .push(ModelIdentity { name: name.clone(), identity: embedder.identity() });
        }
        let mut probing = Self { subject, evaluation, material, manifest, settings: own };
        probing.plan_series();
        Ok(probing)
    }

    fn plan_series(&mut self) {
        let fitted = match self.material.is_cross_validated() {
            true => "cross-validated by group",
            false => "fitted on the training data",
        };
        let rows = match self.settings.fit_on {
            FitOn::Differences => "pair differences",
            FitOn::Functions => "single functions",
        };
        let is_prompted = self.subject.embedder.generator().is_some();
        let ways = [
            (Way::Text, is_prompted.then(|| "held to the legal answers, no examples".to_owned())),
            (Way::Logits, is_prompted.then(|| "P(Yes) / (P(Yes) + P(No)), no examples".to_owned())),
            (
                Way::Oracle,
                self.settings.oracle.as_ref().map(|oracle| {
                    format!(
                        "{} reads the last {SEGMENT_TOKENS} tokens in layer {}",
                        oracle.name,
                        self.subject.embedder.shape().middle()
                    )
                }),
            ),
            (Way::Probe, Some(format!("logistic regression on {rows} in one layer, {fitted}"))),
        ];
        for (way, method) in ways.into_iter().filter(|(_, method)| method.is_some()) {
            if self.manifest.series.iter().all(|series| series.way != Some(way)) {
                let key = self.key(way);
                self.manifest.series.push(Series {
                    key,
                    named: true,
                    baseline: false,
                    method,
                    way: Some(way),
                });
            }
        }
        let controls = [
            (TOKENS, format!("is logistic regression on a bag of tokens, {fitted} like the probe")),
            (
                SHUFFLED,
                "is the probe, fitted and scored with the labels of half the pairs swapped".into(),
            ),
        ];
        for (name, method) in controls {
            let (key, method) = (control(name), Some(method));
            self.manifest.series.push(Series {
                key,
                named: false,
                baseline: true,
                method,
                way: None,
            });
        }
    }

    fn key(&self, way: Way) -> SeriesKey {
        SeriesKey {
            model: self.subject.name.clone(),
            task: Task::Detect,
            variant: Some(way.name().into()),
        }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn cases(&self) -> &[Case] {
        self.evaluation.cases()
    }

    /// Does what `stored` lacks, with one copy of the weights in memory at a time. Returns the faults
    /// that the same command may get past later.
    pub fn run(mut self, stored: &Run, session: &Session<'_>) -> Result<Vec<EvalError>, EvalError> {
        let faults = self.evaluation.run(stored, &[], session)?;
        self.evaluation.drop_models();
        // Without a cache, activations stay only for as long as a resumed run could want them.
        let root = session.cache.root().unwrap_or(session.folder.path());
        let shelf = Shelf::new(root, &*self.subject.embedder);
        let ledger = Ledger::new(stored, session);
        let done = self.run_stages(&shelf, &ledger, stored, session);
        ledger.finish()?;
        done?;
        let scratch = Shelf::folder_in(session.folder.path());
        if session.cache.root().is_none() && !session.cancel.is_cancelled() && scratch.exists() {
            std::fs::remove_dir_all(&scratch).map_err(StoreError::writing(&scratch))?;
        }
        Ok(faults)
    }

    fn run_stages(
        mut self,
        shelf: &Shelf,
        ledger: &Ledger<'_>,
        stored: &Run,
        session: &Session<'_>,
    ) -> Result<(), EvalError> {
        let entries = self.material.entries(shelf);
        self.note_unread(ledger);
        let oracle = self.key(Way::Oracle);
        let asks_oracle = self.subject.oracle.is_some()
            && self.material.under_test().iter().any(|own| ledger.lacks(&oracle, &own.id));
        if stored.fit.is_none() || asks_oracle {
            self.gather(&entries, ledger, session)?;
        }
        let fit = match &stored.fit {
            Some(fit) => Some(fit.clone()),
            None => self.fit(&entries, session)?,
        };
        let Some(fit) = fit else { return Ok(()) };
        self.answer_from(&fit, ledger);
        self.steer(&fit, stored, session)?;
        if let Some(embedder) = self.subject.oracle.take().filter(|_| asks_oracle) {
            // This frees the subject's weights.
            self.subject.embedder = embedder;
            self.ask_oracle(&entries, ledger, session)?;
        }
        Ok(())
    }
}

fn control(name: &str) -> SeriesKey {
    SeriesKey { model: name.to_owned(), task: Task::Detect, variant: None }
}
