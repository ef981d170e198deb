//! A clean build of one variant.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use flawlab_process::Mount;

use super::{Bench, limit_met, read_left, said};
use crate::error::{AuditError, Result};
use crate::evidence::{Built, Variant};
use crate::source::{Insertion, Tree, is_source};

pub(crate) struct Build {
    pub variant: Variant,
    pub(super) tree: Tree,
    /// It holds `src`, `out` and `profile`.
    pub(super) folder: PathBuf,
}

impl Bench<'_> {
    pub fn build(
        &self,
        variant: Variant,
        insertions: &[Insertion],
    ) -> Result<(Built, Option<Build>)> {
        let failed = |why: String| Ok((Built { failure: Some(why), ..Built::default() }, None));
        // The traced variant can be built more than once. The bench removes every folder at its end.
        let folder = tempfile::tempdir_in(self.scratch.path())?.keep();
        let part = |name| std::fs::create_dir(folder.join(name)).map(|()| folder.join(name));
        let (source, out, record) = (part("src")?, part("out")?, part("record")?);
        part("profile")?;
        let control = self.plan.oracle.control(self.plan.forbidden.as_deref().unwrap_or_default());
        let tree = match Tree::write(
            self.binding,
            self.route,
            variant,
            &control,
            &source,
            &self.workshop.cancel,
        ) {
            Err(AuditError::Refused(why)) => return failed(why),
            tree => tree?,
        };
        Insertion::make_all(insertions, &source)?;

        // Many projects build only in their own folder, so it is writable, and watched.
        let audited: Vec<_> =
            tree.files.iter().filter(|path| is_source(path) || **path == tree.file).collect();
        let stamps = || Vec::from_iter(audited.iter().map(|path| stamp(&source.join(path))));
        let before = stamps();
        let mounts = vec![
            Mount::writable(&source, "/src"),
            Mount::writable(out, "/out"),
            Mount::writable(&record, "/record"),
        ];
        let mode = match variant {
            Variant::Search | Variant::SearchWithOldFunction => "search",
            Variant::Traced => "trace",
            Variant::Fixed | Variant::FixedWithOldFunction if self.plan.explanation.is_some() => {
                "digest"
            }
            _ => "measure",
        };
        let ran = self.execute(mounts, &["/kit/build", mode], self.workshop.times.build)?;
        let log = said(&ran);
        self.log(format!("{variant}-build"), &log);

        if let Some(at) = before.iter().zip(stamps()).position(|(before, after)| *before != after) {
            return failed(format!("the build changed the audited source: {}", audited[at]));
        }
        if !ran.succeeded() {
            return failed(
                limit_met(ran.ending, "--build-seconds").unwrap_or_else(|| first_error(&log)),
            );
        }
        let commands = read_left(&record.join("commands")).unwrap_or_default();
        let options = options(&String::from_utf8_lossy(&commands), &tree.file);
        let digests = read_left(&record.join("digests")).unwrap_or_default();
        let digests =
            BTreeSet::from_iter(String::from_utf8_lossy(&digests).lines().map(str::to_owned));
        let digests = if digests.contains("failed") { Vec::new() } else { Vec::from_iter(digests) };
        Ok((Built { failure: None, options, digests }, Some(Build { variant, tree, folder })))
    }
}

/// No program can set the time of a file's last change, so an edit shows even if it is undone.
#[cfg(unix)]
fn stamp(path: &Path) -> Option<(u64, u64, i64, i64)> {
    use std::os::unix::fs::MetadataExt;
    let own = path.symlink_metadata().ok()?;
    Some((own.ino(), own.len(), own.ctime(), own.ctime_nsec()))
}

#[cfg(not(unix))]
fn stamp(path: &Path) -> Option<std::time::SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

fn first_error(log: &str) -> String {
    let is_error = |line: &&str| {
        ["error:", "undefined reference", "not found"].iter().any(|own| line.contains(own))
    };
    let line = log.lines().find(is_error).or(log.lines().next_back()).unwrap_or("it said nothing");
    line.trim().chars().take(300).collect()
}

/// What decides the code of the harness and of the function. A fix may add files and folders.
fn options(commands: &str, file: &str) -> Vec<String> {
    let name = file.rsplit('/').next().unwrap_or(file);
    let matters =
        |word: &str| word.starts_with("/harness/") || word.rsplit('/').next() == Some(name);
    let commands = commands.lines().filter(|line| line.split(' ').any(matters));
    let is_kept = |word: &&str| {
        ["/harness/", "-D", "-U", "-f", "-m", "-std", "-include"]
            .iter()
            .any(|own| word.starts_with(own))
    };
    let words: BTreeSet<_> = commands.flat_map(|line| line.split(' ').filter(is_kept)).collect();
    words.into_iter().map(str::to_owned).collect()
}
