//! A sliding view of a text file that never grows much past the limit on one record.

use std::io::{ErrorKind, Read};

use crate::error::{FileError, Place, RowError};

/// The size of the first read, in which the header or the shape of the JSON must show.
const HEAD: usize = 1 << 20;
/// Later reads are small enough to be parsed while they are still in the processor's cache.
const CHUNK: usize = 128 << 10;

/// The unread part of a text file that is in memory, and the place where it starts.
pub struct ReadBuffer<'a> {
    reader: &'a mut dyn Read,
    bytes: Vec<u8>,
    /// The part of `bytes` that has been read and not yet passed.
    start: usize,
    end: usize,
    ended: bool,
    limit: u64,
    line: u64,
    rows: u64,
}

impl<'a> ReadBuffer<'a> {
    pub fn new(reader: &'a mut dyn Read, limit: u64) -> Result<Self, FileError> {
        let mut buffer = Self {
            reader,
            bytes: Vec::new(),
            start: 0,
            end: 0,
            ended: false,
            limit,
            line: 1,
            rows: 0,
        };
        buffer.fill(HEAD)?;

        Ok(buffer)
    }

    /// Returns the bytes that have been read and not yet passed.
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    pub fn advance(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.rest()[..count]).count() as u64;
        self.start += count;
    }

    /// Returns the place of a row that starts here.
    pub fn place(&self) -> Place {
        Place { row: self.rows + 1, line: Some(self.line) }
    }

    pub fn advance_row(&mut self, count: usize) {
        self.rows += 1;
        self.advance(count);
    }

    /// Returns the error for a row that starts here.
    pub fn error(&self, cause: RowError) -> FileError {
        FileError::Row { place: self.place(), cause }
    }

    /// Passes the bytes that `is_filler` accepts, and returns the next, if there is one.
    pub fn skip(&mut self, is_filler: impl Fn(u8) -> bool) -> Result<Option<u8>, FileError> {
        let mut skipped = 0;
        loop {
            let count = self.rest().iter().take_while(|byte| is_filler(**byte)).count();
            self.advance(count);
            skipped += count as u64;
            if self.ended || !self.rest().is_empty() {
                return Ok(self.rest().first().copied());
            }
            self.check(skipped)?;
            self.read_more()?;
        }
    }

    /// Shows `find_end` more and more text until it finds the length of the record that starts
    /// here. Its second argument says that there is no more. Returns `None` if the file ends first.
    pub fn measure(
        &mut self,
        mut find_end: impl FnMut(&[u8], bool) -> Option<usize>,
    ) -> Result<Option<usize>, FileError> {
        loop {
            let end = find_end(self.rest(), self.ended);
            self.check(end.unwrap_or(self.rest().len()) as u64)?;
            if end.is_some() || self.ended {
                return Ok(end);
            }
            self.read_more()?;
        }
    }

    fn check(&self, length: u64) -> Result<(), FileError> {
        if length > self.limit {
            return Err(FileError::RecordTooLarge { place: self.place(), limit: self.limit });
        }
        Ok(())
    }

    fn read_more(&mut self) -> Result<(), FileError> {
        // Doubling keeps the repeated search of a long record linear.
        let held = self.rest().len();
        let room = self.limit.saturating_sub(held as u64).min(held as u64) as usize;
        self.fill(room.max(CHUNK))
    }

    /// Reads `count` more bytes, or as many as are left.
    fn fill(&mut self, count: usize) -> Result<(), FileError> {
        let held = self.rest().len();
        let goal = held + count;
        if goal > self.bytes.len() {
            let mut larger = vec![0; goal];
            larger[..held].copy_from_slice(self.rest());
            self.bytes = larger;
        } else {
            self.bytes.copy_within(self.start..self.end, 0);
        }
        (self.start, self.end) = (0, held);
        while self.end < goal && !self.ended {
            match self.reader.read(&mut self.bytes[self.end..goal]) {
                Ok(0) => self.ended = true,
                Ok(count) => self.end += count,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(())
    }
}
