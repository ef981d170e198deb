//! Running the user's own tests on a copy of their project.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flawlab_core::Cancel;
use ignore::WalkBuilder;

use crate::error::ExecError;
use crate::python::Python;
use crate::report::{combined_output, exceeded_limit};
use crate::sandbox::{Mount, Sandbox};
use crate::script::{fixed_addresses, scratch_folder};

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 1 << 30;
/// So much from each end of the tests' output is kept, since a model is to read it.
const KEPT_BYTES: usize = 1000;

/// A command that passes or fails a version of one file.
pub struct ProjectTests {
    sandbox: Sandbox,
    command: String,
    time: Duration,
    python: Option<Python>,
    folder: PathBuf,
    /// The paths within `folder` of all that is copied, and of the file that is tested.
    entries: Vec<PathBuf>,
    file: PathBuf,
}

impl ProjectTests {
    /// The project is the working folder if that holds `file`, and else the file's own folder. Hidden
    /// files and those that git ignores are not copied, since that is where keys lie.
    pub fn new(
        sandbox: Sandbox,
        command: &str,
        time: Duration,
        file: &Path,
    ) -> Result<Self, ExecError> {
        sandbox.check()?;
        let (file, here) = (file.canonicalize()?, Path::new(".").canonicalize()?);
        let folder =
            if file.starts_with(&here) { here } else { file.parent().unwrap_or(&file).to_owned() };
        let within = |path: &Path| path.strip_prefix(&folder).unwrap_or(path).to_owned();
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for entry in WalkBuilder::new(&folder).require_git(false).build().skip(1) {
            let entry = entry?;
            bytes += entry.metadata()?.len();
            entries.push(within(entry.path()));
            if entries.len() > MOST_FILES || bytes > MOST_BYTES {
                return Err(ExecError::ProjectTooLarge { folder, limit: "100,000 files or 1 GiB" });
            }
        }
        // A project of C may have no use for Python.
        let python = Python::find(&sandbox).ok();
        Ok(Self {
            sandbox,
            command: command.to_owned(),
            time,
            python,
            entries,
            file: within(&file),
            folder,
        })
    }

    /// Says how the tests fail when the file has this text. It is `None` if they pass.
    pub fn failure(&self, text: &str, cancel: &Cancel) -> Result<Option<String>, ExecError> {
        let copy = scratch_folder()?;
        self.copy_to(copy.path(), text)?;
        // The copy stands where the project does, so that absolute paths in its files still hold.
        let mut mounts = vec![Mount::writable(copy.path(), &self.folder)];
        mounts.extend(self.python.iter().flat_map(Python::mounts));
        let (executable, packages) = self.python.as_ref().map_or_else(Default::default, |python| {
            (
                python.executable.as_str(),
                Vec::from_iter(python.packages.iter().map(|path| path.to_string_lossy())).join(":"),
            )
        });
        let script = format!(
            "[ -z \"$3\" ] || {{ mkdir /var/bin; ln -s \"$3\" /var/bin/python3; ln -s \"$3\" /var/bin/python; }}\n\
             export PATH=\"/var/bin:$PATH\" PYTHONPATH=\"$4\" LC_ALL=C.UTF-8\n\
             {}\ncd \"$1\" && exec $fixed sh -c \"$2\" 2>&1",
            fixed_addresses()
        );
        let command = [
            "sh",
            "-c",
            &script,
            "sh",
            &self.folder.to_string_lossy(),
            &self.command,
            executable,
            &packages,
        ];
        let output = self.sandbox.run(&mounts, &command, self.time, &|| cancel.is_cancelled())?;
        if cancel.is_cancelled() {
            return Err(ExecError::Cancelled);
        }
        let status = || format!("they exit with status {}", output.code().unwrap_or(-1));
        let ending = exceeded_limit(output.ending, "--test-seconds").unwrap_or_else(status);
        Ok((!output.succeeded()).then(|| {
            format!("{ending}\n{}", both_ends(combined_output(&output).trim())).trim().to_owned()
        }))
    }

    fn copy_to(&self, copy: &Path, text: &str) -> std::io::Result<()> {
        for entry in self.entries.iter().filter(|entry| **entry != self.file) {
            let (from, to) = (self.folder.join(entry), copy.join(entry));
            let kind = from.symlink_metadata()?.file_type();
            if kind.is_dir() {
                fs::create_dir(to)?;
            } else if kind.is_file() {
                fs::copy(from, to)?;
            } else if kind.is_symlink() {
                // A link that leads out of the project leads nowhere in the sandbox.
                #[cfg(unix)]
                std::os::unix::fs::symlink(from.read_link()?, to)?;
            }
        }
        let file = copy.join(&self.file);
        fs::create_dir_all(file.parent().unwrap_or(copy))?;
        fs::write(&file, text)?;
        // The file may be a script that the tests start.
        let original = self.folder.join(&self.file).metadata()?.permissions();
        fs::set_permissions(file, original)
    }
}

fn both_ends(text: &str) -> String {
    let (head, tail) = (
        text.floor_char_boundary(KEPT_BYTES),
        text.floor_char_boundary(text.len().saturating_sub(KEPT_BYTES)),
    );
    if head < tail {
        format!("{}\n[…]\n{}", &text[..head], &text[tail..])
    } else {
        text.to_owned()
    }
}
