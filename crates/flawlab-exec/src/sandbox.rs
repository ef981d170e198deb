//! Running untrusted code: no network, none of the user's files, and limits.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use flawlab_process::{Bounds, Captured, Ending, capture, capture_watched};
use strum::{Display, EnumString, IntoStaticStr};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Programs need these parts of the system, none of which belongs to a user.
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
/// These folders are empty and writable at the start of every run.
const SCRATCH: [&str; 3] = ["/tmp", "/var", "/srv"];
const LARGEST_FILE: u64 = 4 << 30;
/// Starting or stopping a container may take this long.
const STARTING: Duration = Duration::from_secs(120);
const WATCH_EVERY: Duration = Duration::from_millis(100);

/// The program that isolates a [`Sandbox`] from the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Isolation {
    Bubblewrap,
    Docker,
    Podman,
}

impl Isolation {
    pub const ALL: [Self; 3] = [Self::Bubblewrap, Self::Docker, Self::Podman];

    /// Its name on the command line and in stored evidence.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Why a sandbox cannot start on this machine.
#[derive(Debug, thiserror::Error)]
pub enum IsolationError {
    #[error("{isolation} cannot isolate code here: it is not installed")]
    NotInstalled { isolation: Isolation },
    #[error("{isolation} cannot isolate code here: {source}")]
    CannotStart { isolation: Isolation, source: io::Error },
    /// It started, and failed with this message.
    #[error("{isolation} cannot isolate code here: {stderr}")]
    Failed { isolation: Isolation, stderr: String },
}

/// A way to run untrusted programs with no network, none of the user's files, and limits.
#[derive(Debug, Clone)]
pub struct Sandbox {
    pub isolation: Isolation,
    /// The local image that Docker or Podman runs. It is never pulled.
    pub image: String,
    /// Further folders to show read-only, with their `bin` first on the `PATH`.
    pub toolchains: Vec<PathBuf>,
    /// The limit on the memory of all its processes together. Address space is not capped, since
    /// sanitizers need terabytes.
    pub memory_bytes: u64,
    /// How many processes may run at once.
    pub processes: usize,
    /// The most that a program may write to each of its two streams.
    pub output_bytes: u64,
}

/// A file or folder of the host, and the path at which a sandbox sees it.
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
    pub fn check(&self) -> Result<(), IsolationError> {
        let isolation = self.isolation;
        match self.run(&[], &["true"], STARTING, &|| false) {
            Ok(captured) if captured.succeeded() => Ok(()),
            Ok(captured) => {
                let stderr = String::from_utf8_lossy(&captured.stderr).trim().to_owned();
                Err(IsolationError::Failed { isolation, stderr })
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(IsolationError::NotInstalled { isolation })
            }
            Err(source) => Err(IsolationError::CannotStart { isolation, source }),
        }
    }

    /// Runs `program`, which is a name and its arguments, for `time` at most. However it ends, all
    /// that it started is gone afterwards.
    pub fn run(
        &self,
        mounts: &[Mount],
        program: &[&str],
        time: Duration,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Captured> {
        let scratch = tempfile::Builder::new().prefix("flawlab-").tempdir()?;
        let (wanted, mut mounts) = (mounts, Vec::new());
        for inside in SCRATCH {
            let host = scratch.path().join(&inside[1..]);
            std::fs::create_dir(&host)?;
            mounts.push(Mount::writable(host, inside));
        }
        mounts.extend_from_slice(wanted);
        mounts.extend(self.toolchains.iter().map(|folder| Mount::read_only(folder, folder)));
        let name = scratch.path().file_name().unwrap_or_default();

        let mut command = match self.isolation {
            Isolation::Bubblewrap => bubblewrap(&mounts)?,
            Isolation::Docker | Isolation::Podman => self.container(&mounts, name, time),
        };
        command.args(["/usr/bin/env", "-i", "HOME=/tmp", "LC_ALL=C"]).arg(self.path());
        command.args(["/bin/sh", "-c", &self.limits(), "sh"]).args(program);

        let bounds =
            Bounds { time, memory_bytes: self.memory_bytes, output_bytes: self.output_bytes };
        let (mut system, mut last_check) = (System::new(), Instant::now());
        let captured = capture_watched(command.into(), bounds, &mut |child| {
            if is_cancelled() {
                return Some(Ending::Cancelled);
            }
            if last_check.elapsed() <= WATCH_EVERY {
                return None;
            }
            last_check = Instant::now();
            self.exceeded_limit(&mut system, child)
        })?;
        if self.isolation != Isolation::Bubblewrap && !matches!(captured.ending, Ending::Exited(_))
        {
            // A container outlives its client.
            let mut kill = Command::new(self.isolation.name());
            kill.arg("kill").arg(name);
            capture(kill, Bounds { time: STARTING, ..bounds }, &|| false)?;
        }
        Ok(captured)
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

    /// The shell script that sets the kernel's limits. That on processes stops a burst between two
    /// checks. It also counts threads, and on old kernels all of the user's, so it is far above
    /// ours. Shells differ on its flag.
    fn limits(&self) -> String {
        let (blocks, tasks) = (LARGEST_FILE / 512, self.processes + 4096);
        format!(
            "{{ ulimit -c 0; ulimit -s 8192; ulimit -f {blocks}; \
             ulimit -u {tasks} || ulimit -p {tasks}; }} \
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

    /// The limit that the child's descendants exceed, if any. Clusters seldom delegate cgroups, so
    /// they are counted from outside.
    fn exceeded_limit(&self, system: &mut System, child: u32) -> Option<Ending> {
        let memory_only = ProcessRefreshKind::nothing().with_memory().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory_only);
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for process in system.processes().values() {
            children.entry(process.parent()).or_default().push(process);
        }
        let (mut parents, mut count, mut memory) = (vec![Pid::from_u32(child)], 0, 0);
        while let Some(parent) = parents.pop() {
            for process in children.remove(&Some(parent)).unwrap_or_default() {
                count += 1;
                memory += process.memory();
                parents.push(process.pid());
            }
        }
        if count > self.processes {
            return Some(Ending::TooManyProcesses);
        }
        (memory > self.memory_bytes).then_some(Ending::TooMuchMemory)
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
    // A toolchain or a project may lie under a scratch folder, so the order of mounts matters.
    for Mount { host, inside, is_writable } in mounts {
        command.arg(if *is_writable { "--bind" } else { "--ro-bind" }).args([host, inside]);
    }
    // Both are held in memory, which files would use up unseen.
    command.args(["--remount-ro", "/", "--remount-ro", "/dev", "--"]);
    Ok(command)
}
