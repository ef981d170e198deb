//! A child that stays alive, and is spoken to through its standard streams.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus, Stdio};

use crate::group::ProcessGroup;
use crate::invocation::Invocation;

/// A running child. Dropping it kills the child and all that it started.
pub struct PipedChild(ProcessGroup);

/// The parent's ends of a child's standard streams.
pub struct Pipes {
    pub input: ChildStdin,
    pub output: ChildStdout,
    pub log: ChildStderr,
}

impl PipedChild {
    pub fn spawn(command: impl Into<Invocation>) -> io::Result<(Self, Pipes)> {
        let mut invocation = command.into();
        invocation.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = ProcessGroup::spawn(invocation)?;
        let child = &mut group.leader;
        let pipes = Pipes {
            input: child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?,
            output: child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?,
            log: child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?,
        };
        Ok((Self(group), pipes))
    }

    /// How the child ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.leader.try_wait().ok().flatten()
    }
}
