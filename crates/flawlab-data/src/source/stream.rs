//! Readers that wrap other readers.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::rc::Rc;

use encoding_rs::{Decoder, UTF_16BE, UTF_16LE};

use crate::Limits;
use crate::error::{Fault, is_out_of_space};

pub type Stream<'a> = Box<dyn Read + 'a>;

/// Returns the first bytes of a stream, and the stream with those bytes still in it.
pub fn peek(mut stream: Stream<'_>, count: u64) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let mut head = Vec::new();
    stream.by_ref().take(count).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// Counts the bytes that come from the disk.
pub struct Counted<R> {
    pub inner: R,
    pub count: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.count.set(self.count.get() + count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Counted<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

/// Stops a decompressor that gives too much for what it took from the disk.
pub struct Unpacked<R> {
    inner: R,
    packed: Rc<Cell<u64>>,
    unpacked: u64,
    limits: Limits,
}

impl<'a, R: Read + 'a> Unpacked<R> {
    pub fn stream(inner: R, packed: &Rc<Cell<u64>>, limits: Limits) -> Stream<'a> {
        Box::new(Self { inner, packed: Rc::clone(packed), unpacked: 0, limits })
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer).map_err(|cause| {
            let is_ours = cause.get_ref().is_some_and(|inner| inner.is::<Fault>());
            if is_ours || is_out_of_space(&cause) || cause.kind() == io::ErrorKind::Interrupted {
                return cause;
            }
            let cause = format!("the compressed data is damaged or cut short ({cause})");
            io::Error::other(Fault::Unreadable(cause))
        })?;
        self.unpacked += count as u64;
        if !self.limits.allows_expansion(self.packed.get(), self.unpacked) {
            return Err(io::Error::other(Fault::Expansion(self.limits.expansion)));
        }
        Ok(count)
    }
}

/// Turns UTF-16 into UTF-8.
pub struct FromUtf16<R> {
    inner: R,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
}

impl<R: Read> FromUtf16<R> {
    pub fn new(inner: R, big_endian: bool) -> Self {
        let encoding = if big_endian { UTF_16BE } else { UTF_16LE };
        Self { inner, decoder: Some(encoding.new_decoder()), decoded: Cursor::default() }
    }
}

impl<R: Read> Read for FromUtf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const CHUNK: usize = 16 << 10;
        loop {
            let count = self.decoded.read(buffer)?;
            let Some(decoder) = self.decoder.as_mut().filter(|_| count == 0 && !buffer.is_empty())
            else {
                return Ok(count);
            };
            let mut chunk = [0; CHUNK];
            let read = self.inner.read(&mut chunk)?;
            // Two bytes become at most three, so the decoder always takes the whole chunk.
            let mut text = vec![0; 2 * CHUNK];
            let (_, _, written, _) = decoder.decode_to_utf8(&chunk[..read], &mut text, read == 0);
            text.truncate(written);
            self.decoded = Cursor::new(text);
            if read == 0 {
                self.decoder = None;
            }
        }
    }
}
