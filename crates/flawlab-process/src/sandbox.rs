//! Running untrusted code: no network, none of the user's files, and limits.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::capture::watch;
use crate::{Bounds, Captured, Ending};

/// What programs need of the system. Nothing here belongs to a user.
const SYSTEM: [&str; 9] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf.d",
];
/// Empty and writable at the start of every run.
const SCRATCH: [&str; 3] = ["/tmp", "/var", "/srv"];
const LARGEST_FILE: u64 = 4 << 30;
const WATCH_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    Bubblewrap,
    Docker,
    Podman,
}

impl Isolation {
    pub const ALL: [Self; 3] = [Self::Bubblewrap, Self::Docker, Self::Podman];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{} cannot isolate code here: {cause}", isolation.name())]
pub struct NoIsolation {
    pub isolation: Isolation,
    pub cause: String,
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    pub isolation: Isolation,
    /// Of Docker and Podman. It is never pulled.
    pub image: String,
    /// Further folders to show read-only, with their `bin` first on the `PATH`.
    pub toolchains: Vec<PathBuf>,
    /// Of all its processes together. Address space is not capped, since sanitizers need terabytes.
    pub memory_bytes: u64,
    pub processes: usize,
    /// Of each of its two streams.
    pub output_bytes: u64,
}

#[derive(Debug, Clone)]
pub struct Mount {
    host: PathBuf,
    inside: PathBuf,
    is_writable: bool,
}

impl Mount {
    pub fn read_only(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { host: host.into(), inside: inside.into(), is_writable: false }
    }

    pub fn writable(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { is_writable: true, ..Self::read_only(host, inside) }
    }
}

impl Sandbox {
    /// Starts an empty program, since an installed back end may still be forbidden to work.
    pub fn check(&self) -> Result<(), NoIsolation> {
        let cause = match self.run(&[], &["true"], Duration::from_secs(120), &|| false) {
            Ok(ran) if ran.succeeded() => return Ok(()),
            Ok(ran) => String::from_utf8_lossy(&ran.stderr).trim().to_owned(),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => "it is not installed".into(),
            Err(cause) => cause.to_string(),
        };
        Err(NoIsolation { isolation: self.isolation, cause })
    }

    /// However it ends, all that the program started is gone afterwards.
    pub fn run(
        &self,
        mounts: &[Mount],
        program: &[&str],
        time: Duration,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Captured> {
        let scratch = tempfile::Builder::new().prefix("flawlab-").tempdir()?;
        let mut mounts = mounts.to_vec();
        for inside in SCRATCH {
            let host = scratch.path().join(&inside[1..]);
            std::fs::create_dir(&host)?;
            mounts.push(Mount::writable(host, inside));
        }
        mounts.extend(self.toolchains.iter().map(|folder| Mount::read_only(folder, folder)));
        let name = scratch.path().file_name().unwrap_or_default();

        let mut command = match self.isolation {
            Isolation::Bubblewrap => bubblewrap(&mounts)?,
            _ => self.container(&mounts, name, time),
        };
        command.args(["/usr/bin/env", "-i", "HOME=/tmp", "LC_ALL=C"]).arg(self.path());
        command.args(["/bin/sh", "-c", &self.limits(), "sh"]).args(program);

        let bounds =
            Bounds { time, memory_bytes: self.memory_bytes, output_bytes: self.output_bytes };
        let (mut system, mut looked) = (System::new(), Instant::now());
        let ran = watch(command, bounds, &mut |child| {
            if is_cancelled() {
                return Some(Ending::Cancelled);
            }
            (looked.elapsed() > WATCH_EVERY).then(|| looked = Instant::now())?;
            self.overuse(&mut system, child)
        })?;
        if self.isolation != Isolation::Bubblewrap && !matches!(ran.ending, Ending::Exited(_)) {
            // A container outlives its client.
            let mut kill = Command::new(self.isolation.name());
            kill.arg("kill").arg(name).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        }
        Ok(ran)
    }

    fn path(&self) -> OsString {
        let mut path = OsString::from("PATH=");
        for folder in &self.toolchains {
            path.push(folder.join("bin"));
            path.push(":");
        }
        path.push("/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");
        path
    }

    /// The kernel's limit on processes stops a burst between two looks. It also counts threads, and
    /// on old kernels all of the user's, so it is far above ours. Shells differ on its flag.
    fn limits(&self) -> String {
        let (blocks, tasks) = (LARGEST_FILE / 512, self.processes + 4096);
        format!(
            "{{ ulimit -c 0; ulimit -s 8192; ulimit -f {blocks}; ulimit -u {tasks} || ulimit -p {tasks}; }} \
             2>/dev/null; cd /tmp && exec \"$@\""
        )
    }

    fn container(&self, mounts: &[Mount], name: &std::ffi::OsStr, time: Duration) -> Command {
        let mut command = Command::new(self.isolation.name());
        command.args(["run", "--rm", "--pull=never", "--network=none", "--read-only", "--name"]);
        command.arg(name).args(["--cap-drop=all", "--security-opt=no-new-privileges"]);
        command.arg(format!("--memory={}", self.memory_bytes));
        command.arg(format!("--pids-limit={}", self.processes));
        // Podman maps its root to the user. Docker's root would own what it writes.
        #[cfg(unix)]
        if self.isolation == Isolation::Docker {
            let (user, group) = (rustix::process::getuid(), rustix::process::getgid());
            command.arg(format!("--user={}:{}", user.as_raw(), group.as_raw()));
        }
        for Mount { host, inside, is_writable } in mounts {
            let mode = if *is_writable { "rw" } else { "ro" };
            command.arg(format!("--volume={}:{}:{mode}", host.display(), inside.display()));
        }
        // This ends it even if flawlab is killed.
        let seconds = (time.as_secs() + 10).to_string();
        command.args(["--entrypoint=timeout", "--", &self.image, "--signal=KILL", &seconds]);
        command
    }

    /// Clusters seldom delegate cgroups, so the child's descendants are counted from outside.
    fn overuse(&self, system: &mut System, child: u32) -> Option<Ending> {
        let memory_only = ProcessRefreshKind::nothing().with_memory().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory_only);
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for process in system.processes().values() {
            children.entry(process.parent()).or_default().push(process);
        }
        let (mut parents, mut count, mut memory) = (vec![Pid::from_u32(child)], 0, 0);
        while let Some(parent) = parents.pop() {
            for process in children.remove(&Some(parent)).unwrap_or_default() {
                (count, memory) = (count + 1, memory + process.memory());
                parents.push(process.pid());
            }
        }
        let crowded = (count > self.processes).then_some(Ending::TooManyProcesses);
        crowded.or((memory > self.memory_bytes).then_some(Ending::TooMuchMemory))
    }
}

fn bubblewrap(mounts: &[Mount]) -> io::Result<Command> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut programs = std::env::split_paths(&folders).map(|folder| folder.join("bwrap"));
    let program = programs.find(|path| path.is_file()).ok_or(io::ErrorKind::NotFound)?;
    let mut command = Command::new(program);
    // Its own environment can be read from inside, in /proc.
    command.env_clear();
    command.args(["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]);
    command.args(["--hostname", "sandbox", "--cap-drop", "ALL", "--die-with-parent"]);
    command.args(["--new-session", "--proc", "/proc", "--dev", "/dev"]);
    for path in SYSTEM.map(Path::new) {
        match path.read_link() {
            Ok(target) => command.arg("--symlink").arg(target).arg(path),
            Err(_) => command.arg("--ro-bind-try").args([path, path]),
        };
    }
    // A toolchain may lie under a scratch folder, so the order of mounts matters.
    for Mount { host, inside, is_writable } in mounts {
        command.arg(if *is_writable { "--bind" } else { "--ro-bind" }).args([host, inside]);
    }
    // Both are held in memory, which files would use up unseen.
    command.args(["--remount-ro", "/", "--remount-ro", "/dev", "--"]);
    Ok(command)
}
