//! A model's name without its credentials, and what is wrong with a name before anything is opened.

use flawlab_core::ModelSpec;
use flawlab_core::model_spec::ServedModel;
use flawlab_endpoint::public_url;
use flawlab_eval::{Baseline, EvalError};
use flawlab_guard::AnalyzerId;

use crate::public_command::public_command;

/// The name to store and to print, which holds no credentials.
pub fn public_name(spec: &ModelSpec) -> String {
    if let ModelSpec::Program(line) = spec {
        return ModelSpec::Program(public_command(line)).as_typed();
    }
    let typed = spec.as_typed();
    if !spec.may_end_in_url() {
        return typed;
    }
    let ServedModel { name, url } = ServedModel::parse(&typed);
    ServedModel { name, url: url.as_deref().map(public_url) }.as_typed()
}

/// Why a name stands for no model.
#[derive(Debug, thiserror::Error)]
pub enum ModelNameError {
    #[error("unknown model, and no such folder; a model is {}", ModelSpec::forms())]
    Unknown,
    #[error("no such file")]
    NoFile,
    #[error(
        "unknown analyzer; sast: takes {}",
        Vec::from_iter(AnalyzerId::all().map(AnalyzerId::name)).join(", ")
    )]
    UnknownAnalyzer,
    #[error(transparent)]
    UnknownBaseline(Box<EvalError>),
}

/// Finds what is wrong with a name without opening the model, so that a study can say so before any
/// work. What this lets pass is found when the model is opened.
pub fn check_model_name(spec: &ModelSpec) -> Result<(), ModelNameError> {
    match spec {
        ModelSpec::Folder(path) if !path.is_dir() => Err(ModelNameError::Unknown),
        ModelSpec::File(path) if !path.exists() => Err(ModelNameError::NoFile),
        ModelSpec::Analyzer(name) => find_analyzer(name).map(drop),
        ModelSpec::Baseline(name) => find_baseline(name).map(drop),
        _ => Ok(()),
    }
}

/// The analyzer that a [`ModelSpec::Analyzer`] names.
pub fn find_analyzer(name: &str) -> Result<AnalyzerId, ModelNameError> {
    name.parse().map_err(|_| ModelNameError::UnknownAnalyzer)
}

/// The baseline that a [`ModelSpec::Baseline`] names.
pub fn find_baseline(name: &str) -> Result<Baseline, ModelNameError> {
    name.parse().map_err(|cause| ModelNameError::UnknownBaseline(Box::new(cause)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_hidden_whatever_the_kind_of_model() {
        for name in [
            "openai:m@https://me:swordfish@host/v1",
            "opnai:m@https://host/v1?key=swordfish",
            "cmd:prog --api-key swordfish",
        ] {
            let public = public_name(&ModelSpec::parse(name));
            assert!(!public.contains("swordfish") && public[..8] == name[..8], "{public}");
        }
    }
}
