//! One data file, with its packing and its encoding taken off.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use flawlab_store::text::splittable;
use tempfile::NamedTempFile;
use zip::ZipArchive;

use super::listing::keep_data_files;
use super::magic::{HEAD_BYTES, Kind};
use super::origin::Origin;
use super::sheet::Workbook;
use super::stream::{CountingReader, ExpansionGuard, Stream, peek};
use crate::error::{FileError, Unsupported};
use crate::options::Limits;

/// A file that was compressed twice by mistake is read. One that contains itself is not.
const MAX_LAYERS: usize = 3;

/// One table's worth of data: a file, a member of a zip archive, or a sheet of a workbook.
#[derive(Clone)]
pub struct DataFile {
    /// The path within the data set, which starts ids and may name a split.
    pub name: String,
    /// What messages call it.
    pub shown: String,
    pub origin: Rc<Origin>,
    pub limits: Limits,
    /// The sheet to read, in a workbook.
    pub sheet: Option<String>,
    zip_member: Option<usize>,
    /// Parquet, SQLite and workbooks need a file of their own to seek in.
    extracted: Rc<OnceCell<NamedTempFile>>,
}

/// What a file holds once it is unpacked.
pub enum Content<'a> {
    /// Text that can be split at ASCII separators. Its cells are not yet decoded.
    Text(&'a mut dyn Read),
    Parquet(&'a Path),
    Sqlite(&'a Path),
    Workbook(&'a Path),
}

impl DataFile {
    pub(super) fn new(name: &str, path: &Path, limits: Limits) -> Result<Self, FileError> {
        Ok(Self {
            name: name.to_owned(),
            shown: path.display().to_string(),
            origin: Origin::open(path)?,
            limits,
            sheet: None,
            zip_member: None,
            extracted: Rc::default(),
        })
    }

    pub fn is_zip_member(&self) -> bool {
        self.zip_member.is_some()
    }

    /// Returns the file itself, or the data files in it if it is a zip archive.
    pub(super) fn unzipped(
        self,
        prefix: &str,
        left_out: &mut Vec<String>,
    ) -> Result<Vec<Self>, FileError> {
        let (head, _) = peek(Box::new(self.origin.reader()?), HEAD_BYTES)?;
        if Kind::of(&head) != Kind::Zip {
            return Ok(vec![self]);
        }
        let path = self.origin.whole()?;
        let (packed, mut archive) = (path.metadata()?.len(), open_zip(&path)?);
        if is_workbook(&archive) {
            return Ok(vec![self]);
        }
        let (mut members, mut unpacked) = (Vec::new(), 0_u64);
        for index in 0..archive.len() {
            let member = archive.by_index_raw(index)?;
            let name = member.name()?.replace('\\', "/");
            if matches!(name.as_str(), "[Content_Types].xml" | "META-INF/manifest.xml") {
                return Err(Unsupported::Document.into());
            }
            if member.is_file() {
                members.push((name, index, member.size()));
            }
        }
        if members.len() > 1 {
            let others = keep_data_files(&mut members, |(name, ..)| name);
            left_out.extend(others.map(|others| format!("in {}, {others}", self.shown)));
        }
        members.sort();
        let mut inputs = Vec::new();
        for (name, index, size) in members {
            unpacked = unpacked.saturating_add(size);
            if !self.limits.allows_expansion(packed, unpacked) {
                return Err(FileError::Expansion(self.limits.expansion));
            }
            inputs.push(Self {
                name: format!("{prefix}{name}"),
                shown: format!("{}/{name}", self.shown),
                zip_member: Some(index),
                extracted: Rc::default(),
                ..self.clone()
            });
        }
        Ok(inputs)
    }

    /// Returns the file itself, or its sheets if it is a workbook. Several sheets are named as the
    /// files of an archive are, after `prefix`.
    pub(super) fn sheets(self, prefix: &str) -> Result<Vec<Self>, FileError> {
        let mut names = Vec::new();
        self.open(|content| {
            if let Content::Workbook(path) = content {
                check_expansion(path, self.limits)?;
                names = Workbook::open(path)?.filled_sheets()?;
            }
            Ok(())
        })?;
        if names.len() <= 1 {
            return Ok(vec![Self { sheet: names.pop(), ..self }]);
        }
        let sheet = |name: String| Self {
            name: format!("{prefix}{name}"),
            shown: format!("{}/{name}", self.shown),
            sheet: Some(name),
            ..self.clone()
        };
        Ok(names.into_iter().map(sheet).collect())
    }

    /// Passes the content, from its start, to `read`.
    pub fn open(
        &self,
        read: impl FnOnce(Content<'_>) -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        let count = Rc::new(Cell::new(0));
        let mut archive;
        let mut stream: Stream<'_> = if let Some(index) = self.zip_member {
            let inner = BufReader::new(File::open(self.origin.whole()?)?);
            archive = ZipArchive::new(CountingReader { inner, count: count.clone() })?;
            ExpansionGuard::stream(archive.by_index(index)?, &count, self.limits)
        } else {
            Box::new(CountingReader { inner: self.origin.reader()?, count: count.clone() })
        };

        for layer in 0..=MAX_LAYERS {
            let (head, rest) = peek(stream, HEAD_BYTES)?;
            stream = match Kind::of(&head) {
                Kind::Gzip => {
                    ExpansionGuard::stream(MultiGzDecoder::new(rest), &count, self.limits)
                }
                Kind::Zstd => {
                    ExpansionGuard::stream(zstd::Decoder::new(rest)?, &count, self.limits)
                }
                Kind::Text => return read(Content::Text(&mut splittable(rest))),
                kind @ (Kind::Parquet | Kind::Sqlite | Kind::Zip) => {
                    let path = if layer == 0 && self.zip_member.is_none() {
                        self.origin.whole()?
                    } else {
                        self.extract(rest)?.to_owned()
                    };
                    return match kind {
                        Kind::Parquet => read(Content::Parquet(&path)),
                        Kind::Sqlite => read(Content::Sqlite(&path)),
                        _ if is_workbook(&open_zip(&path)?) => read(Content::Workbook(&path)),
                        _ => break,
                    };
                }
                Kind::Other(format) => return Err(format.into()),
            };
        }
        Err(Unsupported::NestedArchive.into())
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

fn open_zip(path: &Path) -> Result<ZipArchive<BufReader<File>>, FileError> {
    Ok(ZipArchive::new(BufReader::new(File::open(path)?))?)
}

fn is_workbook(archive: &ZipArchive<BufReader<File>>) -> bool {
    archive.index_for_name("xl/workbook.xml").is_some()
}

/// The library holds all of a workbook's texts in memory, so it is first unpacked to nowhere. The
/// sizes that an archive states may be false.
fn check_expansion(path: &Path, limits: Limits) -> Result<(), FileError> {
    let (mut archive, mut unpacked) = (open_zip(path)?, 0);
    let packed = path.metadata()?.len();
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let mut member = ExpansionGuard::stream(member, &Rc::new(Cell::new(packed)), limits);
        unpacked += io::copy(&mut member, &mut io::sink())?;
        if !limits.allows_expansion(packed, unpacked) {
            return Err(FileError::Expansion(limits.expansion));
        }
    }
    Ok(())
}
