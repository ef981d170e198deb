//! Whether a model fits, asked before the system would kill the process for it.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Error, Result};

/// The bytes that are left once `needed` are taken.
pub(crate) fn spare_memory(needed: u64) -> Result<u64> {
    memory_left_after(needed).map_err(Error::Unsupported)
}

/// Like [`spare_memory`], for a caller with another way out. The error says what is lacking.
pub(crate) fn memory_left_after(needed: u64) -> Result<u64, String> {
    let free = free_memory().unwrap_or(u64::MAX);
    free.checked_sub(needed).ok_or_else(|| {
        let [needed, free] = [needed, free].map(|bytes| bytes as f64 / f64::from(1 << 30));
        format!("it needs {needed:.1} GiB of memory, and {free:.1} GiB are free")
    })
}

fn free_memory() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    // A container or a cluster job has its own limit. Its cached files would give way.
    let limits = system.process(own).and_then(|process| process.cgroup_limits());
    let allowed = limits.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    Some(system.available_memory()).filter(|&free| free > 0).map(|free| free.min(allowed))
}
