//! The plan of a run of `probe`: one model, asked about the same pairs in several ways.

use flawlab_core::embedder::{Embedder, SEGMENT_TOKENS};
use flawlab_core::variant::Readout;
use flawlab_core::{ModelIdentity, Task, Variant};
use flawlab_eval::{
    AnswerSource, EvalError, Evaluation, EvaluationSetup, Model, NamedSource, SelectionError,
    Solver, Templates,
};
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use flawlab_run::probe::{FitOn, ProbeSettings, SHUFFLED, TOKENS};
use flawlab_run::{Case, Manifest, RunSettings, Series, SeriesKey};

use crate::error::ProbeError;
use crate::input::InputWriter;
use crate::oracle;
use crate::pairs::ProbeData;

/// The model under study.
pub struct ProbedModel {
    pub name: String,
    /// How a saved probe finds it again.
    pub address: String,
    pub embedder: Box<dyn Embedder>,
    /// The same model as `eval` asks it, where the pass that yields its activations yields no
    /// verdict: a classifier, or a generator that writes freely.
    pub detector: Option<Box<dyn Model>>,
    /// The same model under the adapter of an activation oracle.
    pub oracle: Option<Box<dyn Embedder>>,
}

/// A run of `probe` that is planned.
pub struct Probing {
    pub(crate) model: ProbedModel,
    /// It asks the model's detector, and the baselines that need no activations.
    pub(crate) evaluation: Evaluation,
    pub(crate) data: ProbeData,
    /// A probe reads one prompt, which it is saved with.
    pub(crate) prompt: Templates,
    pub(crate) manifest: Manifest,
    pub(crate) settings: ProbeSettings,
}

/// Names the detector's answers by how they are read out.
struct ReadOut(Readout);

impl Solver for ReadOut {
    fn variants(&self, _model: &dyn Model, _task: Task, _settings: &RunSettings) -> Vec<Variant> {
        vec![Variant::read_by(self.0)]
    }
}

impl Probing {
    /// Refuses what cannot work before any weights are loaded. `setup` gives the data, the templates
    /// and the settings; its models are replaced by `model`.
    pub fn new(
        mut setup: EvaluationSetup,
        mut model: ProbedModel,
        settings: ProbeSettings,
    ) -> Result<Self, ProbeError> {
        let name = model.name.clone();
        let takes_prompts = model.embedder.generator().is_some();
        if settings.steering.is_some() && !takes_prompts {
            return Err(ProbeError::CannotSteer { model: name });
        }
        if let Some((oracle, identity)) = model.oracle.as_ref().zip(settings.oracle.as_ref()) {
            oracle::check(&**oracle).map_err(EvalError::of_model(&identity.name))?;
        }

        let detector = model.detector.take().filter(|detector| detector.answers(Task::Detect));
        let named =
            |detector| NamedSource { name: name.clone(), source: AnswerSource::Model(detector) };
        setup.sources = Vec::from_iter(detector.map(named));
        setup.solver =
            Box::new(ReadOut(if takes_prompts { Readout::Text } else { Readout::Logits }));
        setup.only_pairs = true;
        setup.settings.probe = Some(settings.clone());
        let mut evaluation = match Evaluation::new(setup) {
            Err(EvalError::Selection(SelectionError::NoPairs)) => return Err(ProbeError::NoPairs),
            planned => planned?,
        };
        evaluation.add_baselines(Task::Detect);

        let mut manifest = evaluation.manifest().clone();
        let prompt = fixed_prompt(&evaluation);
        let limits = InputWriter::limits(manifest.settings.max_input, manifest.settings.skip_long);
        let writer = InputWriter::new(&*model.embedder, &prompt, &limits)
            .map_err(EvalError::of_model(&name))?;
        let data = ProbeData::new(
            evaluation.selection(),
            &writer,
            &manifest.settings,
            settings.folds,
            &name,
        )?;
        manifest.warnings.extend(data.warning.clone());
        if manifest.settings.models.is_empty() {
            manifest
                .settings
                .models
                .push(ModelIdentity { name, identity: model.embedder.identity() });
        }
        let mut probing = Self { model, evaluation, data, prompt, manifest, settings };
        probing.plan_series();
        Ok(probing)
    }

    /// Adds the series that come from activations.
    fn plan_series(&mut self) {
        let fitted = if self.data.is_cross_validated() {
            "cross-validated by group"
        } else {
            "fitted on the training data"
        };
        let rows = match self.settings.fit_on {
            FitOn::Differences => "pair differences",
            FitOn::Functions => "single functions",
        };
        let mut readouts = Vec::new();
        if self.model.embedder.generator().is_some() {
            readouts.push((Readout::Text, "held to the legal answers, no examples".to_owned()));
            readouts.push((Readout::Logits, "P(Yes) / (P(Yes) + P(No)), no examples".to_owned()));
        }
        if let Some(ModelIdentity { name, .. }) = &self.settings.oracle {
            let layer = self.model.embedder.shape().middle();
            let method = format!("{name} reads the last {SEGMENT_TOKENS} tokens in layer {layer}");
            readouts.push((Readout::Oracle, method));
        }
        readouts.push((
            Readout::Probe,
            format!("logistic regression on {rows} in one layer, {fitted}"),
        ));
        for (readout, method) in readouts {
            self.add_series(self.key(readout), method);
        }
        let tokens = format!("is logistic regression on a bag of tokens, {fitted} like the probe");
        self.add_series(control(TOKENS), tokens);
        let shuffled = "is the probe, fitted and scored with the labels of half the pairs swapped";
        self.add_series(control(SHUFFLED), shuffled.to_owned());
        for series in &mut self.manifest.series {
            series.readout = series.key.variant.readout;
        }
    }

    /// A series that the detector answers already stays as it is.
    fn add_series(&mut self, key: SeriesKey, method: String) {
        if self.manifest.series.iter().all(|series| series.key != key) {
            let is_control = key.variant.is_plain();
            let (named, baseline) = (!is_control, is_control);
            self.manifest.series.push(Series {
                named,
                baseline,
                method: Some(method),
                ..Series::named(key)
            });
        }
    }

    /// The series in which the model under study is read out in this way.
    pub(crate) fn key(&self, readout: Readout) -> SeriesKey {
        SeriesKey {
            model: self.model.name.clone(),
            task: Task::Detect,
            variant: Variant::read_by(readout),
        }
    }

    /// What the run's folder starts with.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The samples that are asked about.
    pub fn cases(&self) -> &[Case] {
        self.evaluation.cases()
    }
}

/// The series of the control with this name.
pub(crate) fn control(name: &str) -> SeriesKey {
    SeriesKey { model: name.to_owned(), task: Task::Detect, variant: Variant::default() }
}

/// The detection prompt, as a saved probe keeps it. One that is fitted on C and C++ alone names them.
fn fixed_prompt(evaluation: &Evaluation) -> Templates {
    let is_c = |case: &Case| Dialect::of(case.sample.source().language).is_some();
    let language = evaluation.cases().iter().all(is_c).then_some(Language::C);
    let templates = evaluation.templates();
    let question = templates.question(Task::Detect, &Variant::default(), language).concat();
    Templates::for_detection(&templates.system(language), &question)
}
