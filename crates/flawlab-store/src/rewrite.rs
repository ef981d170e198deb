//! Changing the bytes of a user's file, and nothing else about it.
//!
//! A draft that has the file's attributes takes its place in one step. That cannot be done for a
//! file with hard links, one whose owner we cannot give to a draft, or one in a folder that we may
//! not write. Such a file is overwritten, and a journal in the cache lets a write that was cut
//! short be undone.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::draft::{Draft, folder_of, remove_abandoned_drafts};
use crate::error::is_out_of_space;
use crate::hash::hex;
use crate::{Durability, SizeLimit, StoreError, attributes, read_bounded, write_atomically};

/// Replaces the content `old` of the file at `path` by `new`. After an error it still holds `old`.
pub fn rewrite(path: &Path, old: &[u8], new: &[u8], cache: &Path) -> Result<(), StoreError> {
    let failed = StoreError::writing(path);
    let refuse = |kind, why: &str| Err(failed(io::Error::new(kind, why)));
    let metadata = fs::metadata(path).map_err(&failed)?;
    if !metadata.is_file() {
        return refuse(ErrorKind::InvalidInput, "it is not a regular file");
    }
    // The superuser may write any file, and still should not write this one.
    if metadata.permissions().readonly() {
        return refuse(ErrorKind::PermissionDenied, "it is read-only");
    }
    let target = fs::canonicalize(path).map_err(&failed)?;
    let file = File::options().read(true).write(true).open(&target).map_err(&failed)?;
    if read_bounded(&target, SizeLimit::TABLE)? != old {
        return Err(StoreError::Changed { path: path.to_owned() });
    }
    if !has_hard_links(&metadata) {
        match replace(&file, &target, new) {
            Ok(()) => return Ok(()),
            Err(cause) if is_out_of_space(&cause) => return Err(failed(cause)),
            Err(cause) => tracing::debug!("overwriting {} in place: {cause}", path.display()),
        }
    }

    let journal = journal_of(&target, cache);
    let written = write_atomically(&journal, Durability::Synced, |out| {
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            // A journal holds source code, which other users may have no right to read.
            fs::set_permissions(folder_of(&journal), fs::Permissions::from_mode(0o700))?;
        }
        out.write_all(&(old.len() as u64).to_le_bytes())?;
        out.write_all(old)?;
        out.write_all(new)
    });
    // A cache that is read-only stops no repair. The journal only guards against a kill within
    // the one system call that writes the file.
    if written.as_ref().is_err_and(StoreError::is_out_of_space) {
        return written;
    }
    let outcome = overwrite(&file, new);
    if outcome.is_ok() || overwrite(&file, old).is_ok() {
        let _ = fs::remove_file(journal);
    }
    outcome.map_err(failed)
}

/// Clears up after a [`rewrite`] of `path` that was killed: its draft is removed, and a file that
/// is part new and part old becomes the old one.
pub fn recover(path: &Path, cache: &Path) -> Result<(), StoreError> {
    let Ok(target) = fs::canonicalize(path) else { return Ok(()) };
    remove_abandoned_drafts(folder_of(&target));
    let journal = journal_of(&target, cache);
    let Ok(entry) = read_bounded(&journal, SizeLimit::TABLE) else { return Ok(()) };
    let versions = entry.split_first_chunk().and_then(|(length, both)| {
        both.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)
    });
    if let Some((old, new)) = versions
        && is_torn(&read_bounded(&target, SizeLimit::TABLE)?, old, new)
    {
        tracing::info!("restoring {}, whose last write was cut short", path.display());
        let file = File::options().write(true).open(&target);
        file.and_then(|file| overwrite(&file, old)).map_err(StoreError::writing(path))?;
    }
    fs::remove_file(&journal).map_err(StoreError::writing(&journal))
}

/// Whether `found` starts as `new` and goes on as `old`. Anything else is somebody's later edit.
fn is_torn(found: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = found.iter().zip(new).take_while(|(found, new)| found == new).count();
    found != old && found != new && found[written..] == *old.get(written..).unwrap_or_default()
}

fn journal_of(target: &Path, cache: &Path) -> PathBuf {
    let name = hex(&Sha256::digest(target.as_os_str().as_encoded_bytes()));
    cache.join("rewrites-1").join(name)
}

fn has_hard_links(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(metadata) > 1;
    #[cfg(not(unix))]
    return metadata.is_file();
}

fn replace(file: &File, target: &Path, new: &[u8]) -> io::Result<()> {
    let draft = Draft::beside(target)?;
    // The attributes are copied before the write, so that no more users can read the draft than the
    // file. They are copied again after it, since a write clears the set-id bits.
    attributes::copy(file, draft.file())?;
    draft.file().write_all(new)?;
    attributes::copy(file, draft.file())?;
    draft.file().sync_all()?;
    draft.move_to(target)
}

fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    use super::*;

    #[test]
    fn a_file_keeps_its_owner_mode_links_and_attributes() {
        for has_hard_link in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let [file, hard, soft, cache] =
                ["file", "hard", "soft", "cache"].map(|name| folder.path().join(name));
            fs::write(&file, "the old text").unwrap();
            symlink("file", &soft).unwrap();
            if has_hard_link {
                fs::hard_link(&file, &hard).unwrap();
            }
            // Only the superuser can give a file away, and not every file system has attributes.
            let _ = chown(&file, Some(1234), Some(4321));
            let _ =
                rustix::fs::setxattr(&file, "user.tag", b"kept", rustix::fs::XattrFlags::empty());
            fs::set_permissions(&file, PermissionsExt::from_mode(0o2750)).unwrap();
            let facts = || {
                let (found, mut tag) = (fs::metadata(&file).unwrap(), [0_u8; 4]);
                let _ = rustix::fs::getxattr(&file, "user.tag", &mut tag[..]);
                (found.uid(), found.gid(), found.mode() & 0o777, found.nlink(), tag)
            };
            let before = facts();

            rewrite(&soft, b"the old text", b"new", &cache).unwrap();
            assert_eq!((facts(), fs::read(&file).unwrap()), (before, b"new".to_vec()));
            assert!(soft.is_symlink());
            assert_eq!(fs::read(&hard).ok(), has_hard_link.then(|| b"new".to_vec()));
            let stale = rewrite(&file, b"the old text", b"newer", &cache);
            assert!(matches!(stale, Err(StoreError::Changed { .. })));
        }
    }

    #[test]
    fn a_torn_file_is_restored_and_a_whole_or_edited_one_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let (file, cache) = (folder.path().join("file"), folder.path().join("cache"));
        for (new, found, expected) in [
            ("ABCDEFGH", "ABCdef", "abcdef"),
            ("ABCDEFGH", "ABCDEFG", "abcdef"),
            ("AB", "ABcdef", "abcdef"),
            ("ABCDEFGH", "ABCDEFGH", "ABCDEFGH"),
            ("ABCDEFGH", "ABC edited", "ABC edited"),
        ] {
            fs::write(&file, found).unwrap();
            let journal = journal_of(&file.canonicalize().unwrap(), &cache);
            fs::create_dir_all(folder_of(&journal)).unwrap();
            fs::write(&journal, [&6_u64.to_le_bytes()[..], b"abcdef", new.as_bytes()].concat())
                .unwrap();
            recover(&file, &cache).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), expected);
            assert!(!journal.exists());
        }
    }
}
