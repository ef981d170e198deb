//! One data file, with its packing and its encoding taken off.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use tempfile::NamedTempFile;
use zip::ZipArchive;
use zip::result::ZipError;

use super::is_data_file;
use super::magic::{HEAD_BYTES, Kind, WORKBOOK};
use super::origin::Origin;
use super::stream::{Counted, FromUtf16, Stream, Unpacked, peek};
use crate::Limits;
use crate::error::Fault;

/// A file that was compressed twice by mistake is read. One that contains itself is not.
const MAX_LAYERS: usize = 3;

pub struct Input {
    /// The path within the data set, which starts ids and may name a split.
    pub name: String,
    /// What messages call it.
    pub shown: String,
    pub origin: Rc<Origin>,
    pub limits: Limits,
    zip_member: Option<usize>,
    /// Parquet and SQLite need a file of their own to seek in.
    extracted: OnceCell<NamedTempFile>,
}

pub enum Content<'a> {
    /// UTF-8, or a one-byte encoding.
    Text(&'a mut dyn Read),
    Parquet(&'a Path),
    Sqlite(&'a Path),
}

impl Input {
    pub(super) fn new(name: &str, path: &Path, limits: Limits) -> Result<Self, Fault> {
        Ok(Self {
            name: name.to_owned(),
            shown: path.display().to_string(),
            origin: Origin::open(path)?,
            limits,
            zip_member: None,
            extracted: OnceCell::new(),
        })
    }

    pub fn is_zip_member(&self) -> bool {
        self.zip_member.is_some()
    }

    pub(super) fn unzipped(self, prefix: &str) -> Result<Vec<Self>, Fault> {
        let (head, _) = peek(Box::new(self.origin.reader()?), HEAD_BYTES)?;
        if Kind::of(&head) != Kind::Zip {
            return Ok(vec![self]);
        }
        let file = File::open(self.origin.whole()?)?;
        let packed = file.metadata()?.len();
        let mut archive = ZipArchive::new(BufReader::new(file)).map_err(bad_zip)?;
        let (mut members, mut unpacked) = (Vec::new(), 0_u64);
        for index in 0..archive.len() {
            let member = archive.by_index_raw(index).map_err(bad_zip)?;
            let name = member.name().map_err(bad_zip)?.replace('\\', "/");
            if matches!(name.as_str(), "[Content_Types].xml" | "META-INF/manifest.xml") {
                return Err(Fault::Unreadable(WORKBOOK.into()));
            }
            if member.is_file() {
                members.push((name, index, member.size()));
            }
        }
        if members.len() > 1 {
            members.retain(|(name, ..)| is_data_file(name));
        }
        members.sort();
        let mut inputs = Vec::new();
        for (name, index, size) in members {
            unpacked = unpacked.saturating_add(size);
            if !self.limits.allows_expansion(packed, unpacked) {
                return Err(Fault::Expansion(self.limits.expansion));
            }
            inputs.push(Self {
                name: format!("{prefix}{name}"),
                shown: format!("{}/{name}", self.shown),
                origin: Rc::clone(&self.origin),
                limits: self.limits,
                zip_member: Some(index),
                extracted: OnceCell::new(),
            });
        }
        Ok(inputs)
    }

    /// Lends the content, from its start, to `read`.
    pub fn open(&self, read: impl FnOnce(Content<'_>) -> Result<(), Fault>) -> Result<(), Fault> {
        let count = Rc::new(Cell::new(0));
        let mut archive;
        let mut stream: Stream<'_> = if let Some(index) = self.zip_member {
            let inner = BufReader::new(File::open(self.origin.whole()?)?);
            archive = ZipArchive::new(Counted { inner, count: count.clone() }).map_err(bad_zip)?;
            Unpacked::stream(archive.by_index(index).map_err(bad_zip)?, &count, self.limits)
        } else {
            Box::new(Counted { inner: self.origin.reader()?, count: count.clone() })
        };

        for layer in 0..=MAX_LAYERS {
            let (head, mut rest) = peek(stream, HEAD_BYTES)?;
            stream = match Kind::of(&head) {
                Kind::Gzip => Unpacked::stream(MultiGzDecoder::new(rest), &count, self.limits),
                Kind::Zstd => Unpacked::stream(zstd::Decoder::new(rest)?, &count, self.limits),
                Kind::Utf8 => return read(Content::Text(&mut rest)),
                Kind::Utf16 { big_endian } => {
                    return read(Content::Text(&mut FromUtf16::new(rest, big_endian)));
                }
                kind @ (Kind::Parquet | Kind::Sqlite) => {
                    let path = if layer == 0 && self.zip_member.is_none() {
                        self.origin.whole()?
                    } else {
                        self.extract(rest)?.to_owned()
                    };
                    let content =
                        if kind == Kind::Parquet { Content::Parquet } else { Content::Sqlite };
                    return read(content(&path));
                }
                Kind::Zip => break,
                Kind::Html => {
                    let cause = "it is a web page, not a data set. Download the file itself";
                    return Err(Fault::Unreadable(cause.into()));
                }
                Kind::Other(cause) => return Err(Fault::Unreadable(cause.into())),
            };
        }
        Err(Fault::Unreadable("it is an archive within an archive. Unpack it first".into()))
    }

    fn extract(&self, mut stream: Stream<'_>) -> io::Result<&Path> {
        if let Some(file) = self.extracted.get() {
            return Ok(file.path());
        }
        let mut file = NamedTempFile::new()?;
        io::copy(&mut stream, &mut file)?;
        Ok(self.extracted.get_or_init(|| file).path())
    }
}

fn bad_zip(cause: ZipError) -> Fault {
    Fault::Unreadable(format!("the zip archive cannot be read ({cause})"))
}
