//! Hashes of files.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::{Durability, StoreError, write_atomically};

/// A smaller file is hashed in a blink.
const WORTH_REMEMBERING: u64 = 16 << 20;
/// File times are coarse: a file this fresh could change again and keep its times.
const SETTLED: Duration = Duration::from_secs(3);

/// The hash that `sha256sum` prints.
pub fn sha256_of_file(path: &Path) -> Result<String, StoreError> {
    let file = File::open(path).map_err(StoreError::reading(path))?;
    // A device or a pipe may never end, and would not give the same bytes again.
    if !file.metadata().map_err(StoreError::reading(path))?.is_file() {
        return Err(StoreError::reading(path)(io::Error::other("it is not a regular file")));
    }
    let mut reader = BufReader::with_capacity(1 << 20, file);
    let mut hasher = Sha256::new();
    loop {
        let chunk = reader.fill_buf().map_err(StoreError::reading(path))?;
        if chunk.is_empty() {
            return Ok(hexadecimal(&hasher.finalize()));
        }
        hasher.update(chunk);
        let read = chunk.len();
        reader.consume(read);
    }
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Changes whenever the file does.
pub fn stamp(file: &Metadata) -> String {
    #[cfg(unix)]
    let node = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let node = file.created().ok();
    format!("{} {:?} {node:?}", file.len(), file.modified().ok())
}

pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The SHA-256 of a file, remembered under `cache` so that gigabytes are not read again for each run.
pub fn content_hash(path: &Path, cache: &Path) -> Result<String, StoreError> {
    let file = fs::metadata(path).map_err(StoreError::reading(path))?;
    let age = file.modified().ok().and_then(|time| time.elapsed().ok());
    if file.len() < WORTH_REMEMBERING || age.is_none_or(|age| age < SETTLED) {
        return sha256_of_file(path);
    }
    let real = fs::canonicalize(path).map_err(StoreError::reading(path))?;
    let key = hexadecimal(&Sha256::digest(format!("{}\n{}", real.display(), stamp(&file))));
    let note = cache.join("file-hashes-1").join(key);
    if let Some(hash) = fs::read_to_string(&note).ok().filter(|hash| is_sha256(hash)) {
        return Ok(hash);
    }
    let hash = sha256_of_file(path)?;
    // Without the note, the next run only starts more slowly.
    let _ = write_atomically(&note, Durability::Buffered, |out| out.write_all(hash.as_bytes()));
    Ok(hash)
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_hash_is_remembered_until_the_file_changes() {
        let folder = tempfile::tempdir().unwrap();
        let (path, cache) = (folder.path().join("weights"), folder.path().join("cache"));
        let long_ago = SystemTime::now() - 100 * SETTLED;
        let write = |start: &str| {
            let draft = folder.path().join("draft");
            fs::write(&draft, start).unwrap();
            let file = File::options().write(true).open(&draft).unwrap();
            file.set_len(WORTH_REMEMBERING).unwrap();
            file.set_modified(long_ago).unwrap();
            fs::rename(draft, &path).unwrap();
        };
        write("old");
        assert_eq!(content_hash(&path, &cache).unwrap(), sha256_of_file(&path).unwrap());

        let note = fs::read_dir(cache.join("file-hashes-1")).unwrap().next().unwrap().unwrap();
        fs::write(note.path(), "0".repeat(64)).unwrap();
        assert_eq!(content_hash(&path, &cache).unwrap(), "0".repeat(64));

        write("new");
        assert_eq!(content_hash(&path, &cache).unwrap(), sha256_of_file(&path).unwrap());
    }
}
