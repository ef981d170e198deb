//! A sliding view of a text file that never grows much past the limit on one record.

use std::io::Read;

use crate::error::{Fault, Place};

const CHUNK: u64 = 1 << 20;

pub struct Window<'a> {
    reader: &'a mut dyn Read,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    limit: u64,
    line: u64,
    rows: u64,
}

impl<'a> Window<'a> {
    pub fn new(reader: &'a mut dyn Read, limit: u64) -> Result<Self, Fault> {
        let mut window =
            Self { reader, buffer: Vec::new(), start: 0, ended: false, limit, line: 1, rows: 0 };
        window.read_more()?;
        if window.rest().starts_with(b"\xef\xbb\xbf") {
            window.advance(3);
        }
        Ok(window)
    }

    /// What has been read and not yet passed.
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn advance(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.rest()[..count]).count() as u64;
        self.start += count;
    }

    /// The place of a row that starts here.
    pub fn place(&self) -> Place {
        Place { row: self.rows + 1, line: Some(self.line) }
    }

    pub fn advance_row(&mut self, count: usize) {
        self.rows += 1;
        self.advance(count);
    }

    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault::Row { place: self.place(), cause: cause.into() }
    }

    /// Passes the bytes that `is_filler` accepts, and returns the next, if there is one.
    pub fn skip(&mut self, is_filler: impl Fn(u8) -> bool) -> Result<Option<u8>, Fault> {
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
    /// here. Its second argument says that there is no more. `None` if the file ends first.
    pub fn measure(
        &mut self,
        mut find_end: impl FnMut(&[u8], bool) -> Option<usize>,
    ) -> Result<Option<usize>, Fault> {
        loop {
            let end = find_end(self.rest(), self.ended);
            self.check(end.unwrap_or(self.rest().len()) as u64)?;
            if end.is_some() || self.ended {
                return Ok(end);
            }
            self.read_more()?;
        }
    }

    fn check(&self, length: u64) -> Result<(), Fault> {
        if length > self.limit {
            return Err(Fault::RecordTooLarge { place: self.place(), limit: self.limit });
        }
        Ok(())
    }

    fn read_more(&mut self) -> Result<(), Fault> {
        self.buffer.drain(..self.start);
        self.start = 0;
        // Doubling keeps the repeated search of a long record linear.
        let held = self.buffer.len() as u64;
        let wanted = held.min(self.limit.saturating_sub(held)).max(CHUNK);
        self.buffer.reserve_exact(wanted as usize);
        self.ended = (self.reader.take(wanted).read_to_end(&mut self.buffer)? as u64) < wanted;
        Ok(())
    }
}
