//! The settings, the baseline and the ignore files of the commit at which the agent began.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flawlab_core::Cancel;
use flawlab_repo::{Revision, tracked_files};
use flawlab_store::StoreError;
use flawlab_store::text::{decode_file, decode_lossy};
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::scan::paths::is_source;
use crate::scan::{Baseline, ScanError, Settings};

/// Where two disagree, the later one wins.
const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

pub(super) struct Rules {
    pub settings: Settings,
    pub baseline: Option<Baseline>,
    ignored: Arc<Ignored>,
    /// The patterns that hold even for a file that git tracks.
    always_ignored: Ignored,
    /// The ignored source files that git tracks, or that it tracked in the commit.
    tracked: BTreeSet<PathBuf>,
}

/// The patterns of each folder that has some.
struct Ignored {
    root: PathBuf,
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl Rules {
    /// The rules for work in `folder`. With `only`, they are good for that one file.
    pub fn of(
        revision: &Revision,
        folder: &Path,
        only: Option<&Path>,
        cancel: &Cancel,
    ) -> Result<Self, ScanError> {
        let text_of = |path: &Path| {
            let Some(bytes) = revision.read(path)? else { return Ok::<_, ScanError>(None) };
            let not_text = |cause| StoreError::NotText { path: path.to_owned(), cause };
            Ok(Some(decode_file(&bytes).map_err(not_text)?.text.into_owned()))
        };
        let above = folder.ancestors().map(|folder| folder.join(crate::scan::SETTINGS_FILE));
        let settings = match above.into_iter().find(|place| revision.has(place)) {
            Some(path) => Settings::parse(&path, &text_of(&path)?.unwrap_or_default())?,
            None => Settings::default(),
        };
        // A baseline that was never committed accepts nothing.
        let mut baseline = None;
        if let Some(path) = &settings.baseline
            && let Some(text) = text_of(path)?
        {
            baseline = Some(Baseline::parse(path, &text)?);
        }
        let ignored = Arc::new(Ignored::of(revision, &IGNORE_FILES, only)?);
        let always_ignored = Ignored::of(revision, &[".ignore"], only)?;
        let mut tracked = BTreeSet::new();
        // An ordinary edit is of a file that is not ignored, and need not wait for git.
        if only.is_none_or(|file| ignored.covers(file)) {
            let committed = revision.paths().map(Path::to_owned);
            let all = tracked_files(revision.root(), cancel)?.into_iter().chain(committed);
            tracked.extend(all.filter(|path| is_source(path) && ignored.covers(path)));
        }
        Ok(Self { settings, baseline, ignored, always_ignored, tracked })
    }

    /// Whether a file is to be checked.
    pub fn cover(&self, file: &Path) -> bool {
        let ignored =
            if self.tracked.contains(file) { &self.always_ignored } else { &*self.ignored };
        !self.settings.exclusions.excludes(file) && !ignored.covers(file)
    }

    /// All source files and headers in the working tree that are neither hidden nor ignored.
    pub fn files(&self) -> BTreeSet<PathBuf> {
        let ignored = Arc::clone(&self.ignored);
        let mut walk = WalkBuilder::new(&ignored.root);
        walk.standard_filters(false).hidden(true).filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !ignored.has(entry.path(), is_folder) && !holds_packages(entry.path())
        });
        // A folder that cannot be read must not stop the check of all others.
        let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
        let is_wanted =
            |path: &PathBuf| is_source(path) && !self.settings.exclusions.excludes(path);
        let tracked = self.tracked.iter().filter(|path| self.cover(path) && !self.is_hidden(path));
        paths.chain(tracked.cloned()).filter(|path| is_wanted(path) && path.is_file()).collect()
    }

    fn is_hidden(&self, file: &Path) -> bool {
        let inside = file.strip_prefix(&self.ignored.root).unwrap_or(file);
        inside.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
    }
}

/// A virtual environment of Python is ignored by a file of its own, which no commit holds.
fn holds_packages(folder: &Path) -> bool {
    folder.ends_with("site-packages")
        && folder.ancestors().take(4).any(|above| above.join("pyvenv.cfg").is_file())
}

impl Ignored {
    fn of(revision: &Revision, names: &[&str], only: Option<&Path>) -> Result<Self, ScanError> {
        let is_ignore_file = |path: &&Path| names.iter().any(|name| path.ends_with(name));
        let folders = revision.paths().filter(is_ignore_file).filter_map(Path::parent);
        let mut by_folder = HashMap::new();
        for folder in folders.filter(|folder| only.is_none_or(|file| file.starts_with(folder))) {
            let mut builder = GitignoreBuilder::new(folder);
            for name in names {
                let bytes = revision.read(&folder.join(name))?.unwrap_or_default();
                for line in decode_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                    // git passes over a pattern that it cannot read, too.
                    let _ = builder.add_line(None, line);
                }
            }
            by_folder.extend(builder.build().map(|patterns| (folder.to_owned(), patterns)));
        }
        Ok(Self { root: revision.root().to_owned(), by_folder })
    }

    /// Whether a file is ignored, or any folder above it.
    fn covers(&self, file: &Path) -> bool {
        let folders = file.ancestors().skip(1);
        let mut folders = folders.take_while(|folder| folder.starts_with(&self.root));
        self.has(file, false) || folders.any(|folder| self.has(folder, true))
    }

    /// The nearest folder that has a pattern for the path decides.
    fn has(&self, path: &Path, is_folder: bool) -> bool {
        let lists = path.ancestors().skip(1).filter_map(|folder| self.by_folder.get(folder));
        let mut matches = lists.map(|patterns| patterns.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}
