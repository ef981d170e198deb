//! Working on several cases at once.

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use flawlab_core::{Cancel, Progress};

use crate::case::AuditCase;
use crate::error::{AuditError, Result};
use crate::folder::AuditFolder;

/// Does `work` on the cases with these ids, on `jobs` threads. No case is begun after one has failed.
pub(crate) fn for_each_case(
    audit: &AuditFolder,
    ids: &[&str],
    jobs: NonZero<usize>,
    cancel: &Cancel,
    progress: &dyn Progress,
    work: impl Fn(&mut AuditCase) -> Result<()> + Sync,
) -> Result<()> {
    let work_on = |id: &str| {
        let mut case = audit.case(id)?;
        if cancel.is_cancelled() { Err(AuditError::Cancelled) } else { work(&mut case) }
    };
    let (next, first_failure) = (AtomicUsize::new(0), OnceLock::new());
    let worker = || {
        while first_failure.get().is_none()
            && let Some(&id) = ids.get(next.fetch_add(1, Ordering::SeqCst))
        {
            match work_on(id) {
                Ok(()) => progress.advance(false),
                Err(cause) => {
                    first_failure
                        .get_or_init(|| AuditError::InCase { id: id.into(), source: cause.into() });
                }
            }
        }
    };
    progress.begin("cases", 0, ids.len());
    std::thread::scope(|scope| {
        for _ in 0..jobs.get() {
            scope.spawn(worker);
        }
    });
    progress.end();
    match first_failure.into_inner() {
        Some(failure) => Err(failure),
        None => Ok(()),
    }
}
