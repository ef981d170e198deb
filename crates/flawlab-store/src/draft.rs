//! A file's next content, written beside it under a hidden name.
//!
//! The writer holds a lock on its draft, and the system frees that after a kill. So a draft that
//! can be locked has been abandoned, and the next process that works in its folder removes it.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::NamedTempFile;

const PREFIX: &str = ".flawlab-";
const RANDOM_CHARACTERS: usize = 6;
/// On a file system with no locks, a draft that nobody wrote to for this long is abandoned.
const MAX_IDLE: Duration = Duration::from_secs(3600);

/// A temporary file that will take the place of another.
pub(crate) struct Draft {
    temporary: NamedTempFile,
}

impl Draft {
    pub(crate) fn beside(target: &Path) -> io::Result<Self> {
        let folder = folder_of(target);
        remove_abandoned_drafts(folder);
        let create = |path: &Path| {
            if !is_draft(path) {
                // This makes tempfile draw another name.
                return Err(ErrorKind::AlreadyExists.into());
            }
            // `create_new` obeys the umask, where tempfile's own files are private to their owner.
            File::create_new(path)
        };
        let draft = tempfile::Builder::new()
            .prefix(PREFIX)
            .rand_bytes(RANDOM_CHARACTERS)
            .make_in(folder, create)?;
        // Without the lock the draft may be removed, and `move_to` copes with that.
        let _ = draft.as_file().try_lock();
        Ok(Self { temporary: draft })
    }

    pub(crate) fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub(crate) fn move_to(self, target: &Path) -> io::Result<()> {
        match self.temporary.persist(target) {
            Ok(_) => Ok(()),
            // It was taken for abandoned, by a process that looked before the lock was taken or
            // that runs on a machine which does not see our locks. It is still open here.
            Err(lost) if lost.error.kind() == ErrorKind::NotFound => {
                let (mut old, new) = (lost.file.as_file(), Self::beside(target)?);
                old.rewind()?;
                io::copy(&mut old, &mut new.file())?;
                crate::attributes::copy(old, new.file())?;
                new.file().sync_all()?;
                Ok(new.temporary.persist(target).map(drop)?)
            }
            Err(failed) => Err(failed.error),
        }
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A plain word such as `.flawlab-config` is never a draft's name, since it may be the user's.
fn is_draft(path: &Path) -> bool {
    let random = path.file_name().and_then(|name| name.to_str()?.strip_prefix(PREFIX));
    random.is_some_and(|random| {
        random.len() == RANDOM_CHARACTERS
            && random.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !random.bytes().all(|byte| byte.is_ascii_lowercase())
    })
}

fn is_abandoned(draft: &Path) -> io::Result<bool> {
    // NFS grants a shared lock only on a file that is open for reading, and that is all we need.
    let file = File::open(draft)?;
    Ok(match file.try_lock_shared() {
        Ok(()) => true,
        Err(TryLockError::WouldBlock) => false,
        Err(TryLockError::Error(_)) => {
            file.metadata()?.modified()?.elapsed().is_ok_and(|idle| idle > MAX_IDLE)
        }
    })
}

/// Removes the drafts that killed processes left in `folder`. A process looks at a folder once.
pub fn remove_abandoned_drafts(folder: &Path) {
    static CLEANED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !CLEANED.lock().insert(folder.to_owned()) {
        return;
    }
    // A draft that cannot be removed is in nobody's way, so no error is passed on.
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if is_draft(&path)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && is_abandoned(&path).unwrap_or(false)
        {
            tracing::debug!("removing the abandoned draft {}", path.display());
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_drafts_that_nobody_holds_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let names = [".flawlab-x7Kq2b", ".flawlab-Held00", ".flawlab-config", ".flawlab-A1.toml"];
        let files = names.map(|name| File::create(folder.path().join(name)).unwrap());
        files[1].lock().unwrap();
        remove_abandoned_drafts(folder.path());
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [false, true, true, true]);
    }

    #[test]
    #[cfg(unix)]
    fn a_draft_that_another_process_removed_still_arrives() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("file");
        let draft = Draft::beside(&target).unwrap();
        draft.file().write_all(b"whole").unwrap();
        fs::remove_file(draft.temporary.path()).unwrap();
        draft.move_to(&target).unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"whole");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
