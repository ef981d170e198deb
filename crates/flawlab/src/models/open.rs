//! From a model's name to a model: one arm for each kind.
//!
//! A new kind of model gets a variant in `crates/flawlab-core/src/model_spec.rs`, and an arm in
//! `open_kind` here. Its implementation of [`Model`](flawlab_eval::Model) may stand in this
//! file too, and `AnalyzerModel` in `flawlab-codegen` is a short example of one. A model that takes
//! prompts implements [`Generator`] instead, and is returned as `Opened::Generator`.

use flawlab_codegen::AnalyzerModel;
use flawlab_core::generator::Generator;
use flawlab_core::{ModelError, ModelSpec};
use flawlab_endpoint::Provider;
use flawlab_eval::{
    AnswerFile, AnswerSource, BatchFunctionModel, EvalError, Judge, NamedSource, Program,
    PromptedModel, Templates,
};
use flawlab_guard::Analyzers;
use flawlab_request::{ModelNameError, find_analyzer, find_baseline, public_name};

use super::engine::local_source;
use super::local::LocalModel;
use super::opener::ModelOpener;
use crate::error::{CommandError, InputError};

/// A model that has just been opened.
enum Opened {
    /// It takes prompts, so it can also judge answers and complete code.
    Generator(Box<dyn Generator>),
    Other(AnswerSource),
}

impl ModelOpener<'_> {
    fn open_kind(&self, spec: &ModelSpec) -> Result<Opened, CommandError> {
        let name = public_name(spec);
        tracing::info!("opening {name}");
        if let Some(function) = self.host.functions.get(&name) {
            let model =
                BatchFunctionModel { function: function.clone(), tasks: self.tasks.clone() };
            return Ok(Opened::Other(AnswerSource::of_model(model)));
        }
        let opened = match spec {
            ModelSpec::Hub { .. } | ModelSpec::Folder(_) => self.open_on_disk(spec),
            ModelSpec::OpenAi(model) => {
                self.open_served(Provider::OpenAi, model).map(Opened::Generator)
            }
            ModelSpec::Anthropic(model) => {
                self.open_served(Provider::Anthropic, model).map(Opened::Generator)
            }
            ModelSpec::Analyzer(analyzer) => self.open_analyzer(analyzer),
            ModelSpec::File(path) => {
                let file = AnswerFile::read(path, &self.limits, &self.tasks, &self.answer_map)?;
                Ok(Opened::Other(AnswerSource::File(Box::new(file))))
            }
            ModelSpec::Program(line) => self.open_program(line),
            ModelSpec::Baseline(baseline) => open_baseline(baseline),
        };
        Ok(opened.map_err(EvalError::of_model(&name))?)
    }

    fn open_on_disk(&self, spec: &ModelSpec) -> Result<Opened, ModelError> {
        let source =
            local_source(spec).ok_or_else(|| ModelError::invalid(ModelNameError::Unknown))?;
        Ok(match self.open_local(&source)? {
            LocalModel::Generator(generator) => Opened::Generator(generator),
            LocalModel::Other(model) => Opened::Other(AnswerSource::Model(model)),
        })
    }

    fn open_analyzer(&self, name: &str) -> Result<Opened, ModelError> {
        let analyzer = find_analyzer(name).map_err(ModelError::invalid)?;
        let installed = Analyzers::find(&[analyzer], self.bounds).map_err(ModelError::invalid)?;
        Ok(Opened::Other(AnswerSource::of_model(AnalyzerModel(installed))))
    }

    fn open_program(&self, line: &str) -> Result<Opened, ModelError> {
        let program = Program::new(line, self.options.max_reply_bytes, self.options.timeout())?;
        Ok(Opened::Other(AnswerSource::of_model(program)))
    }

    /// Opens a model of any kind, under its name without credentials. No question is asked yet.
    pub fn open(&self, spec: &ModelSpec) -> Result<NamedSource, CommandError> {
        let source = match self.open_kind(spec)? {
            Opened::Generator(generator) => AnswerSource::of_model(PromptedModel(generator)),
            Opened::Other(source) => source,
        };
        Ok(NamedSource { name: public_name(spec), source })
    }

    /// Opens a model that must take prompts. `flag` is the one that named it.
    pub fn open_generator(
        &self,
        spec: &ModelSpec,
        flag: &'static str,
    ) -> Result<Box<dyn Generator>, CommandError> {
        match self.open_kind(spec)? {
            Opened::Generator(generator) => Ok(generator),
            Opened::Other(_) => Err(InputError::NoGenerator { flag }.into()),
        }
    }

    /// Opens the model of `--judge`, if there is one.
    pub(crate) fn open_judge(
        &self,
        spec: Option<&ModelSpec>,
        templates: &Templates,
    ) -> Result<Option<Judge>, CommandError> {
        let Some(spec) = spec else { return Ok(None) };
        let generator = self.open_generator(spec, "--judge")?;
        Ok(Some(Judge { name: public_name(spec), generator, templates: templates.clone() }))
    }
}

fn open_baseline(name: &str) -> Result<Opened, ModelError> {
    let baseline = find_baseline(name).map_err(ModelError::invalid)?;
    Ok(Opened::Other(AnswerSource::Baseline(baseline)))
}
