//! Files that are whole or absent.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::StoreError;
use crate::draft::{Draft, folder_of};

/// What a written file must survive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The file survives a power cut.
    Synced,
    /// The file survives a kill, which is enough for what can be made again.
    Buffered,
}

/// Lets `fill` write a file beside `path`, then moves it into place. Missing folders are made.
pub fn write_atomically(
    path: &Path,
    durability: Durability,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), StoreError> {
    let write = || {
        // A link is written through. A device or pipe, such as /dev/stdout, cannot be replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            let mut out = BufWriter::new(File::create(path)?);
            return fill(&mut out).and_then(|()| out.flush());
        }
        fs::create_dir_all(folder_of(&target))?;
        let draft = Draft::beside(&target)?;
        let mut out = BufWriter::new(draft.file());
        fill(&mut out)?;
        out.flush()?;
        drop(out);
        if durability == Durability::Synced {
            draft.file().sync_all()?;
        }
        draft.move_to(&target)
    };
    write().map_err(StoreError::writing(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write_atomically(&path, Durability::Synced, |out| out.write_all(b"old")).unwrap();
        let error = write_atomically(&path, Durability::Synced, |out| {
            out.write_all(b"half")?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(error.unwrap_err().is_out_of_space());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
