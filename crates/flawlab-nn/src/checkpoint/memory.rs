//! Checking that a model fits in memory, before the system would kill the process for it.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{MemoryShortage, Result, Unsupported};

/// The bytes that are left once `needed` are taken.
pub(crate) fn spare_memory(needed: u64) -> Result<u64> {
    Ok(memory_left_after(needed).map_err(Unsupported::Memory)?)
}

/// Like [`spare_memory`], for a caller that has other advice to give.
pub(crate) fn memory_left_after(needed: u64) -> Result<u64, MemoryShortage> {
    let free = free_memory().unwrap_or(u64::MAX);
    free.checked_sub(needed).ok_or(MemoryShortage { needed, free })
}

fn free_memory() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    let pid = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    // A container or a cluster job has its own limit. Its cached files would give way.
    let limits = system.process(pid).and_then(|process| process.cgroup_limits());
    let allowed = limits.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    Some(system.available_memory()).filter(|&free| free > 0).map(|free| free.min(allowed))
}
