//! A file or a pipe, as something that can be read more than once.

use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::thread::{self, JoinHandle};

use flawlab_store::{StoreError, sha256_of_file};
use tempfile::NamedTempFile;

use crate::DataError;

/// The file or pipe that holds the bytes of one or more tables.
pub struct Origin {
    pub path: PathBuf,
    pipe: Option<RefCell<Pipe>>,
    hashing: RefCell<Option<JoinHandle<Result<String, StoreError>>>>,
    sha256: OnceCell<String>,
}

/// A pipe with a copy of what it has given. It is copied only as far as it has been read, so that
/// an endless pipe still meets the limits.
struct Pipe {
    rest: File,
    copy: NamedTempFile,
}

impl Origin {
    pub fn open(path: &Path) -> io::Result<Rc<Self>> {
        let file = File::open(path)?;
        let pipe = if file.metadata()?.is_file() {
            None
        } else {
            Some(RefCell::new(Pipe { rest: file, copy: NamedTempFile::new()? }))
        };
        let (hashing, sha256) = (RefCell::default(), OnceCell::new());
        Ok(Rc::new(Self { path: path.to_owned(), pipe, hashing, sha256 }))
    }

    /// Reads from the first byte.
    pub fn reader(self: &Rc<Self>) -> io::Result<impl Read + use<>> {
        let mut file = match &self.pipe {
            Some(pipe) => pipe.borrow().copy.reopen()?,
            None => File::open(&self.path)?,
        };
        // On some systems /dev/stdin shares its position with every earlier opening.
        file.seek(SeekFrom::Start(0))?;
        Ok(Reader { origin: Rc::clone(self), file })
    }

    /// Returns the path of a regular file with all the bytes.
    pub fn whole(&self) -> io::Result<PathBuf> {
        let Some(pipe) = &self.pipe else { return Ok(self.path.clone()) };
        let Pipe { rest, copy } = &mut *pipe.borrow_mut();
        io::copy(rest, copy)?;
        Ok(copy.path().to_owned())
    }

    /// Lets another core work out [`Self::sha256`] while the file is parsed.
    pub fn start_hashing(&self) {
        if self.pipe.is_none() && self.sha256.get().is_none() && self.hashing.borrow().is_none() {
            let path = self.path.clone();
            self.hashing.replace(thread::Builder::new().spawn(move || sha256_of_file(&path)).ok());
        }
    }

    pub fn sha256(&self) -> Result<String, DataError> {
        if let Some(known) = self.sha256.get() {
            return Ok(known.clone());
        }
        let hash = match self.hashing.take().and_then(|thread| thread.join().ok()) {
            Some(hash) => hash?,
            None => sha256_of_file(&self.whole().map_err(StoreError::reading(&self.path))?)?,
        };
        Ok(self.sha256.get_or_init(|| hash).clone())
    }
}

struct Reader {
    origin: Rc<Origin>,
    file: File,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.file.read(buffer)?, &self.origin.pipe) {
            (0, Some(pipe)) => {
                let Pipe { rest, copy } = &mut *pipe.borrow_mut();
                let count = rest.read(buffer)?;
                copy.write_all(&buffer[..count])?;
                self.file.seek(SeekFrom::End(0))?;
                Ok(count)
            }
            (count, _) => Ok(count),
        }
    }
}
