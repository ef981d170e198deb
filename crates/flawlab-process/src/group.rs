//! A child that is killed together with all that it started.

use std::io;
use std::process::Child;

use crate::invocation::Invocation;

/// A child that leads a process group of its own. Dropping it kills the group.
pub(crate) struct ProcessGroup {
    pub leader: Child,
}

impl ProcessGroup {
    pub fn spawn(mut invocation: Invocation) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut invocation.command, 0);
        Ok(Self { leader: invocation.spawn()? })
    }

    pub fn kill(&mut self) {
        // Each of these fails only when there is nothing left to end.
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.leader),
            rustix::process::Signal::KILL,
        );
        let _ = self.leader.kill();
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
        let _ = self.leader.wait();
    }
}
