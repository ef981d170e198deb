//! What the user chooses.

use std::path::PathBuf;
use std::sync::Arc;

/// Where a checkpoint is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Hub { repo: String, revision: Option<String> },
    Folder(PathBuf),
}

/// The precision of the weight matrices. Arithmetic is always in `f32`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dtype {
    /// No rounding. 16-bit weights stay that small in memory, since widening them is exact.
    #[default]
    F32,
    Bf16,
    F16,
}

impl Dtype {
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::Bf16 => "bf16",
            Self::F16 => "f16",
        }
    }
}

/// Takes one-line notices for the user, such as that a download has begun.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Default)]
pub struct LocalOptions {
    pub dtype: Dtype,
    pub notify: Option<Notify>,
}

impl LocalOptions {
    pub(crate) fn tell(&self, notice: &str) {
        if let Some(notify) = &self.notify {
            notify(notice);
        }
    }
}
