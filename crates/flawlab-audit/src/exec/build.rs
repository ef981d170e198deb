//! A clean build of one revision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use flawlab_exec::{Mount, combined_output, exceeded_limit};

use super::artifacts::read_artifact;
use super::failure;
use super::runner::PlanRunner;
use crate::error::{AuditError, Result};
use crate::evidence::{BuildKind, BuildRecord};
use crate::source::files::is_source;
use crate::source::{Checkout, Insertion};

/// A build that succeeded, and can be run.
pub(crate) struct Build {
    pub build_kind: BuildKind,
    pub(super) checkout: Checkout,
    /// This folder holds `src`, `out` and `profile`.
    pub(super) folder: PathBuf,
}

impl PlanRunner<'_> {
    /// Builds from a fresh checkout with the `insertions` made. There is always a record, and a
    /// build only if it succeeded.
    pub fn build(
        &self,
        build_kind: BuildKind,
        insertions: &[Insertion],
    ) -> Result<(BuildRecord, Option<Build>)> {
        let failed =
            |why: String| Ok((BuildRecord { failure: Some(why), ..BuildRecord::default() }, None));
        // The traced build can be made more than once. Each folder goes with the runner's.
        let folder = tempfile::tempdir_in(self.scratch.path())?.keep();
        let part = |name| {
            let path = folder.join(name);
            std::fs::create_dir(&path).map(|()| path)
        };
        let (src, out, record) = (part("src")?, part("out")?, part("record")?);
        part("profile")?;
        let control = self.plan.oracle.control(self.plan.forbidden.as_deref().unwrap_or_default());
        let checkout = match Checkout::write(
            self.source,
            self.route,
            build_kind,
            &control,
            &src,
            &self.executor.cancel,
        ) {
            Err(AuditError::Source(cause)) => return failed(cause.to_string()),
            checkout => checkout?,
        };
        Insertion::apply_all(insertions, &src)?;

        // Many projects build only in their own folder, so it is writable, and watched.
        let audited: Vec<_> = checkout
            .files
            .iter()
            .filter(|path| is_source(path) || **path == checkout.file)
            .collect();
        // flawlab's own build sets their dates, and runs no controller's script that could hide an edit.
        let is_own_build = self.plan.build.is_none();
        let mark = |path: &Path| {
            if is_own_build { (None, content_hash(path)) } else { (stamp(path), None) }
        };
        let stamps = || Vec::from_iter(audited.iter().map(|path| mark(&src.join(path))));
        let before = stamps();
        let mut mounts = vec![
            Mount::writable(&src, "/src"),
            Mount::writable(out, "/out"),
            Mount::writable(&record, "/record"),
        ];
        // What a controller's script could write there would end up in other builds.
        if let Some(fix) = self.source.history.as_ref().filter(|_| is_own_build) {
            mounts.push(Mount::writable(self.executor.build_cache(&fix.repo)?, "/cache"));
        }
        let mode = match build_kind {
            BuildKind::Fuzz | BuildKind::FuzzWithOldFunction => "search",
            BuildKind::Traced => "trace",
            BuildKind::Fixed | BuildKind::FixedWithOldFunction
                if self.plan.explanation.is_some() =>
            {
                "digest"
            }
            _ => "measure",
        };
        let output = self.execute(mounts, &["/kit/build", mode], self.executor.timeouts.build)?;
        let log = combined_output(&output);
        self.log(format!("{build_kind}-build"), &log);

        if let Some(at) = before.iter().zip(stamps()).position(|(before, after)| *before != after) {
            return failed(format!("the build changed the audited source: {}", audited[at]));
        }
        if !output.succeeded() {
            return failed(
                exceeded_limit(output.ending, "--build-seconds")
                    .unwrap_or_else(|| failure::cause(&log)),
            );
        }
        let commands = read_artifact(&record.join("commands")).unwrap_or_default();
        let options = options(&String::from_utf8_lossy(&commands), &checkout.file);
        let digests = read_artifact(&record.join("digests")).unwrap_or_default();
        let digests =
            BTreeSet::from_iter(String::from_utf8_lossy(&digests).lines().map(str::to_owned));
        let digests = if digests.contains("failed") { Vec::new() } else { Vec::from_iter(digests) };
        Ok((
            BuildRecord { failure: None, options, digests },
            Some(Build { build_kind, checkout, folder }),
        ))
    }
}

/// A link could lead to a file of the user's, so it has no content here.
fn content_hash(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    flawlab_store::sha256_of_file(path).ok()
}

/// No program can set the time of a file's last change, so an edit shows even if it is undone.
#[cfg(unix)]
fn stamp(path: &Path) -> Option<(u64, u64, i64, i64)> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.symlink_metadata().ok()?;
    Some((metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
}

#[cfg(not(unix))]
fn stamp(path: &Path) -> Option<std::time::SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

/// The compiler's options that decide the code of the harness and of the function. Paths are left
/// out, since a fix may add files and folders.
fn options(commands: &str, file: &str) -> Vec<String> {
    let name = file.rsplit('/').next().unwrap_or(file);
    let matters =
        |word: &str| word.starts_with("/harness/") || word.rsplit('/').next() == Some(name);
    let commands = commands.lines().filter(|line| line.split(' ').any(matters));
    let is_kept = |word: &&str| {
        ["/harness/", "-D", "-U", "-f", "-m", "-std", "-include"]
            .iter()
            .any(|prefix| word.starts_with(prefix))
    };
    let words: BTreeSet<_> = commands.flat_map(|line| line.split(' ').filter(is_kept)).collect();
    words.into_iter().map(str::to_owned).collect()
}
