//! Hashes of files.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::{Durability, StoreError, write_atomically};

/// A smaller file is hashed so quickly that its hash is not cached.
const MIN_CACHED_BYTES: u64 = 16 << 20;
/// File times are coarse, so a younger file could change again and keep its times.
const MIN_CACHED_AGE: Duration = Duration::from_secs(3);

/// Returns the hash that `sha256sum` prints.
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
            return Ok(hex(&hasher.finalize()));
        }
        hasher.update(chunk);
        let read = chunk.len();
        reader.consume(read);
    }
}

/// Writes `bytes` as hexadecimal digits in lower case.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns a text that changes whenever the file does, made of its size, times and inode.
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

/// Whether `text` has the form of a SHA-256 hash.
pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns the SHA-256 of a file. It is kept under `cache`, so that gigabytes are not read again
/// for each run.
pub fn content_hash(path: &Path, cache: &Path) -> Result<String, StoreError> {
    let file = fs::metadata(path).map_err(StoreError::reading(path))?;
    let age = file.modified().ok().and_then(|time| time.elapsed().ok());
    if file.len() < MIN_CACHED_BYTES || age.is_none_or(|age| age < MIN_CACHED_AGE) {
        return sha256_of_file(path);
    }
    let real = fs::canonicalize(path).map_err(StoreError::reading(path))?;
    let key = hex(&Sha256::digest(format!("{}\n{}", real.display(), stamp(&file))));
    let entry = cache.join("file-hashes-1").join(key);
    if let Some(hash) = fs::read_to_string(&entry).ok().filter(|hash| is_sha256(hash)) {
        tracing::debug!("using the cached hash of {}", path.display());
        return Ok(hash);
    }
    tracing::info!("hashing {}", path.display());
    let hash = sha256_of_file(path)?;
    // Without the entry, the next run only starts more slowly.
    let _ = write_atomically(&entry, Durability::Buffered, |out| out.write_all(hash.as_bytes()));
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
        let long_ago = SystemTime::now() - 100 * MIN_CACHED_AGE;
        let write = |start: &str| {
            let draft = folder.path().join("draft");
            fs::write(&draft, start).unwrap();
            let file = File::options().write(true).open(&draft).unwrap();
            file.set_len(MIN_CACHED_BYTES).unwrap();
            file.set_modified(long_ago).unwrap();
            fs::rename(draft, &path).unwrap();
        };
        write("old");
        assert_eq!(content_hash(&path, &cache).unwrap(), sha256_of_file(&path).unwrap());

        let entry = fs::read_dir(cache.join("file-hashes-1")).unwrap().next().unwrap().unwrap();
        fs::write(entry.path(), "0".repeat(64)).unwrap();
        assert_eq!(content_hash(&path, &cache).unwrap(), "0".repeat(64));

        write("new");
        assert_eq!(content_hash(&path, &cache).unwrap(), sha256_of_file(&path).unwrap());
    }
}
