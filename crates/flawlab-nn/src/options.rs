//! Where a local model is, and how it is loaded.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use flawlab_torch::Torch;

/// Where a checkpoint is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ModelSource {
    Hub { repo: String, revision: Option<String> },
    Folder(PathBuf),
}

/// The source as a user names it.
impl fmt::Display for ModelSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub { repo, revision: None } => write!(out, "hf:{repo}"),
            Self::Hub { repo, revision: Some(revision) } => write!(out, "hf:{repo}@{revision}"),
            Self::Folder(path) => path.display().fmt(out),
        }
    }
}

/// The precision of the weight matrices. The native engine's arithmetic is always in `f32`, and
/// PyTorch's is in the type of the weights.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Dtype {
    /// Weights are not rounded. In the native engine, those stored in 16 bits stay that small in
    /// memory, since widening them is exact.
    #[default]
    F32,
    Bf16,
    F16,
    /// The four bits of QLoRA, which only PyTorch has.
    Nf4,
}

/// The engine that runs a model.
#[derive(Clone, Default)]
pub enum EngineChoice {
    #[default]
    Native,
    /// PyTorch where it sees a GPU or the native engine lacks the model, and otherwise that one.
    Auto(Arc<Torch>),
    Torch(Arc<Torch>),
}

/// A callback that takes one-line notices for the user, such as that a download has begun.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

/// The options for opening a local model.
#[derive(Clone, Default)]
pub struct LocalOptions {
    pub engine: EngineChoice,
    /// Without one, it is bf16 on a GPU that has that, and f32 elsewhere.
    pub dtype: Option<Dtype>,
    /// The checkpoints whose own Python code may be run.
    pub trusted: Vec<ModelSource>,
    pub notify: Option<Notify>,
}

impl LocalOptions {
    pub(crate) fn notify_user(&self, notice: &str) {
        if let Some(notify) = &self.notify {
            notify(notice);
        }
    }

    /// Trusting a repository without a revision trusts all its revisions.
    pub(crate) fn trusts(&self, source: &ModelSource) -> bool {
        self.trusted.iter().any(|trusted| match (trusted, source) {
            (ModelSource::Hub { repo, revision: None }, ModelSource::Hub { repo: named, .. }) => {
                repo == named
            }
            (ModelSource::Folder(a), ModelSource::Folder(b)) => {
                a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
            }
            _ => trusted == source,
        })
    }
}
