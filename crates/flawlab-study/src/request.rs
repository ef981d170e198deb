//! The typed request of a job.

use clap::Args;
use flawlab_core::ModelSpec;
use flawlab_request::RequestError;
use flawlab_request::audit::{ApplyRequest, AuditRunRequest};
use flawlab_request::data::{
    CheckRequest, ConvertRequest, PoolRequest, PromptsRequest, SplitRequest,
};
use flawlab_request::eval::EvalRequest;
use flawlab_request::options::DataOptions;
use flawlab_request::probe::ProbeRequest;
use flawlab_request::report::ReportRequest;
use flawlab_request::train::TrainRequest;
use serde_json::{Value, from_value};

use crate::kind::Kind;

/// What a job asks of flawlab.
#[derive(Debug, Clone)]
pub enum JobRequest {
    Check(Box<CheckRequest>),
    Convert(Box<ConvertRequest>),
    Split(Box<SplitRequest>),
    Pool(Box<PoolRequest>),
    Prompts(Box<PromptsRequest>),
    Train(Box<TrainRequest>),
    /// The request of an `eval` or a `complete` step. It has one model.
    Eval(Box<EvalRequest>),
    Probe(Box<ProbeRequest>),
    Audit(Box<AuditRunRequest>),
    Apply(Box<ApplyRequest>),
    Report(Box<ReportRequest>),
}

impl JobRequest {
    pub(crate) fn deserialize(kind: Kind, keys: Value) -> serde_json::Result<Self> {
        match kind {
            Kind::Check => from_value(keys).map(Self::Check),
            Kind::Convert => from_value(keys).map(Self::Convert),
            Kind::Split => from_value(keys).map(Self::Split),
            Kind::Pool => from_value(keys).map(Self::Pool),
            Kind::Prompts => from_value(keys).map(Self::Prompts),
            Kind::Train => from_value(keys).map(Self::Train),
            Kind::Eval | Kind::Complete => from_value(keys).map(Self::Eval),
            Kind::Probe => from_value(keys).map(Self::Probe),
            Kind::Audit => from_value(keys).map(Self::Audit),
            Kind::Apply => from_value(keys).map(Self::Apply),
            Kind::Report => from_value(keys).map(Self::Report),
        }
    }

    /// The description of the fields that the request of this kind has.
    pub(crate) fn description(kind: Kind) -> clap::Command {
        let command = clap::Command::new(kind.name());
        match kind {
            Kind::Check => CheckRequest::augment_args(command),
            Kind::Convert => ConvertRequest::augment_args(command),
            Kind::Split => SplitRequest::augment_args(command),
            Kind::Pool => PoolRequest::augment_args(command),
            Kind::Prompts => PromptsRequest::augment_args(command),
            Kind::Train => TrainRequest::augment_args(command),
            Kind::Eval | Kind::Complete => EvalRequest::augment_args(command),
            Kind::Probe => ProbeRequest::augment_args(command),
            Kind::Audit => AuditRunRequest::augment_args(command),
            Kind::Apply => ApplyRequest::augment_args(command),
            Kind::Report => ReportRequest::augment_args(command),
        }
    }

    pub(crate) fn check(&self) -> Result<(), RequestError> {
        match self {
            Self::Check(request) => request.check(),
            Self::Convert(request) => request.check(),
            Self::Split(request) => request.check(),
            Self::Pool(request) => request.check(),
            Self::Prompts(request) => request.check(),
            Self::Train(request) => request.check(),
            Self::Eval(request) => request.check(),
            Self::Probe(request) => request.check(),
            Self::Audit(request) => request.check(),
            Self::Apply(_) => Ok(()),
            Self::Report(request) => request.check(),
        }
    }

    /// How the job reads its data sets, if it can be told.
    pub(crate) fn data_options(&self) -> Option<&DataOptions> {
        match self {
            Self::Check(request) => Some(&request.data_options),
            Self::Convert(request) => Some(&request.data_options),
            Self::Split(request) => Some(&request.data_options),
            Self::Pool(request) => Some(&request.data_options),
            Self::Train(request) => Some(&request.data_options),
            Self::Eval(request) => Some(&request.data_options),
            Self::Probe(request) => Some(&request.data_options),
            Self::Audit(request) => Some(&request.data_options),
            Self::Report(request) => Some(&request.data_options),
            Self::Prompts(_) | Self::Apply(_) => None,
        }
    }

    /// Every model that the job opens, with the default base of a training.
    pub fn models(&self) -> Vec<ModelSpec> {
        let mut models = Vec::new();
        match self {
            Self::Prompts(request) => models.extend(request.model.clone()),
            Self::Train(request) => models.extend(request.base_model()),
            Self::Eval(request) => {
                models.extend(request.models.clone());
                models.extend(request.completion.draft_model.clone());
                models.extend(request.scoring.judge.clone());
            }
            Self::Probe(request) => {
                models.push(request.model.clone());
                models.extend(request.oracle.clone());
            }
            Self::Audit(request) => models.extend(request.model.clone()),
            Self::Report(request) => models.extend(request.scoring.judge.clone()),
            Self::Check(_) | Self::Convert(_) | Self::Split(_) | Self::Pool(_) | Self::Apply(_) => {
            }
        }
        models
    }

    /// The checkpoints whose own code the job may run.
    pub fn trusted_models(&self) -> &[ModelSpec] {
        match self {
            Self::Prompts(request) => &request.model_options.trust_remote_code,
            Self::Train(request) => &request.resources.trust_remote_code,
            Self::Eval(request) => &request.model_options.trust_remote_code,
            Self::Probe(request) => &request.model_options.trust_remote_code,
            Self::Report(request) => &request.model_options.trust_remote_code,
            _ => &[],
        }
    }

    /// Whether the job's run holds the answers of a server or a program, which can change while no
    /// file of the study does.
    pub fn can_change_unseen(&self) -> bool {
        let Self::Eval(request) = self else { return false };
        let is_outside =
            |model: &ModelSpec| model.is_served() || matches!(model, ModelSpec::Program(_));
        !request.model_options.no_recheck && request.models.iter().any(is_outside)
    }

    /// The bootstrap resamples that the job's run is scored with, if it leaves a run.
    pub(crate) fn resamples(&self) -> Option<u32> {
        match self {
            Self::Eval(request) => Some(request.scoring.resamples),
            Self::Probe(request) => Some(request.resamples),
            _ => None,
        }
    }
}
