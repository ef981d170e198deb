//! Noticing a tokenizer that was not made for code.

use std::sync::atomic::{AtomicU64, Ordering};

use flawlab_core::classifier::unknown_warning;
use flawlab_core::generator::Observed;

/// Counts how much of its input a model's tokenizer lacks.
#[derive(Default)]
pub struct UnknownTokens {
    unknown: AtomicU64,
    all: AtomicU64,
}

impl UnknownTokens {
    /// Adds an input of `all` tokens, of which `unknown` stand for text outside the vocabulary.
    pub fn note(&self, unknown: u64, all: u64) {
        self.unknown.fetch_add(unknown, Ordering::Relaxed);
        self.all.fetch_add(all, Ordering::Relaxed);
    }

    /// What the run should record, with a warning if too many were unknown. `None` if no token was
    /// counted, as for a model that has no tokenizer.
    pub fn observed(&self) -> Option<Observed> {
        let (unknown, all) =
            (self.unknown.load(Ordering::Relaxed), self.all.load(Ordering::Relaxed));
        let warnings = Vec::from_iter(unknown_warning(unknown, all));
        (all > 0).then(|| Observed { warnings, ..Observed::default() })
    }
}
