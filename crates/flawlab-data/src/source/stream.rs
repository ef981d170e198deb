//! Readers that wrap other readers.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::rc::Rc;

use flawlab_store::is_out_of_space;

use crate::error::FileError;
use crate::options::Limits;

pub type Stream<'a> = Box<dyn Read + 'a>;

/// Returns the first bytes of a stream, and the stream with those bytes still in it.
pub fn peek(mut stream: Stream<'_>, count: u64) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let mut head = Vec::new();
    stream.by_ref().take(count).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// A reader that counts the bytes that come from the disk.
pub struct CountingReader<R> {
    pub inner: R,
    pub count: Rc<Cell<u64>>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.count.set(self.count.get() + count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for CountingReader<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

/// A reader that stops a decompressor which gives too much for what it took from the disk.
pub struct ExpansionGuard<R> {
    inner: R,
    packed: Rc<Cell<u64>>,
    unpacked: u64,
    limits: Limits,
}

impl<'a, R: Read + 'a> ExpansionGuard<R> {
    pub fn stream(inner: R, packed: &Rc<Cell<u64>>, limits: Limits) -> Stream<'a> {
        Box::new(Self { inner, packed: Rc::clone(packed), unpacked: 0, limits })
    }
}

impl<R: Read> Read for ExpansionGuard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer).map_err(|cause| {
            let is_ours = cause.get_ref().is_some_and(|inner| inner.is::<FileError>());
            if is_ours || is_out_of_space(&cause) || cause.kind() == io::ErrorKind::Interrupted {
                return cause;
            }
            io::Error::other(FileError::Decompression(cause))
        })?;
        self.unpacked += count as u64;
        if !self.limits.allows_expansion(self.packed.get(), self.unpacked) {
            return Err(io::Error::other(FileError::Expansion(self.limits.expansion)));
        }
        Ok(count)
    }
}
