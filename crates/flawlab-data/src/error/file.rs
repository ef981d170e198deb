//! What can be wrong with a file or a folder.

use std::io;

use calamine::XlsxError;
use flawlab_store::hub::HubError;
use parquet::errors::ParquetError;
use zip::result::ZipError;

use super::row::{Place, RowError};
use crate::text::{excerpt, list_columns};

/// What is wrong with a file or a folder. A message calls it "it", since its name goes in front.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    // Finding the files.
    #[error("{0}")]
    Io(#[source] io::Error),
    #[error("no such file or folder")]
    NotFound,
    #[error("no such file or folder, and not one of {known}")]
    UnknownDataSet { known: String },
    #[error("only hf://datasets/ORG/NAME is fetched. Download it and give the local file")]
    UnfetchedUrl,
    #[error("{0}")]
    Hub(#[source] Box<HubError>),
    #[error("the hub lists no data file there")]
    NothingOnHub,
    #[error("the server sent a web page in place of {name}")]
    WebPageFromHub { name: String },
    #[error("it holds no data files ({})", endings.join(", "))]
    NoDataFiles { endings: &'static [&'static str] },
    #[error("it holds no data files. Left out {left_out}")]
    OnlyOtherFiles { left_out: String },
    #[error(
        "{first} and {second} are two forms of the same data, whose functions would count twice. \
         {advice}"
    )]
    TwoForms { first: String, second: String, advice: String },

    // Unpacking a file.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    #[error("the compressed data is damaged or cut short ({0})")]
    Decompression(#[source] io::Error),
    #[error("it unpacks to more than {0} times its size. If that is right, raise --max-expansion")]
    Expansion(u64),
    #[error("the zip archive cannot be read ({0})")]
    Zip(#[from] ZipError),
    #[error("the Parquet file cannot be read ({0})")]
    Parquet(#[from] ParquetError),
    #[error("the Parquet file cannot be read (a damaged page, or a column of an unknown type)")]
    ParquetPage,
    #[error("the SQLite file cannot be read ({0})")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the workbook cannot be read ({0})")]
    Workbook(#[from] XlsxError),

    // Finding its rows.
    #[error("it is empty: there are no rows")]
    Empty,
    #[error("it does not start with a header row or JSON")]
    NoHeader,
    #[error("it is JSON, and neither an object for each row nor columns of one length")]
    NotRows,
    #[error("it has more than {limit} cells. Save it with orient=\"records\"")]
    TooManyCells { limit: usize },
    #[error(
        "JSON that holds whole columns is read at once, and this is longer than {limit} bytes. \
         Raise --max-record-bytes, or save it from pandas with orient=\"records\""
    )]
    ColumnsTooLarge { limit: u64 },
    #[error("a row has more cells than a sheet has columns")]
    SheetTooWide,
    #[error("the sheet has no rows under known column names")]
    SheetWithoutRows,
    #[error("the sheet's first rows hold no code")]
    SheetWithoutCode,
    #[error(
        "{place} is longer than {limit} bytes. Look for an unclosed quote, or raise \
         --max-record-bytes"
    )]
    RecordTooLarge { place: Place, limit: u64 },
    #[error("{place}: {cause}")]
    Row {
        place: Place,
        #[source]
        cause: RowError,
    },

    // Understanding its columns.
    #[error("two columns are named {}", excerpt(name))]
    RepeatedColumn { name: String },
    #[error("no column is known to hold code; the columns are {}. {advice}", list_columns(columns))]
    UnknownLayout { columns: Vec<String>, advice: String },
    #[error("it is not --layout {layout}; the columns are {}", list_columns(columns))]
    WrongLayout { layout: &'static str, columns: Vec<String> },
    #[error(
        "--map names the column {}, and the columns are {}",
        excerpt(column),
        list_columns(columns)
    )]
    NoSuchColumn { column: String, columns: Vec<String> },
    #[error(
        "`{first}` and `{second}` often give opposite labels. Name the true one with \
         --map label={first} or --map label={second}"
    )]
    OppositeLabels { first: String, second: String },
    #[error("no function is left. {}", warnings.join("; "))]
    NoSamples { warnings: Vec<String> },
    #[error("no function is in a language that --language names ({wanted}). The data has {found}")]
    NoLanguage { wanted: String, found: String },
}

/// Readers pass a `FileError` up through `io::Read`, wrapped in an `io::Error`.
impl From<io::Error> for FileError {
    fn from(cause: io::Error) -> Self {
        cause.downcast().unwrap_or_else(Self::Io)
    }
}

/// A format that is often taken for a data set and is not read. The message says what to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("only gzip, zstd and zip are unpacked. Unpack this archive first")]
    Archive,
    #[error("it is an archive within an archive. Unpack it first")]
    NestedArchive,
    #[error(
        "it is a document, a workbook with a password, or a workbook in another format than \
         .xlsx. Save it as .xlsx or CSV"
    )]
    Document,
    #[error(
        "it is in Arrow's format, as from `save_to_disk` or `to_feather`. Save it with `to_parquet`"
    )]
    Arrow,
    #[error("Parquet that is compressed with Brotli is not read. Save it with Snappy or zstd")]
    BrotliParquet,
    #[error("it is a Python pickle. Export it as CSV, JSON Lines or Parquet")]
    Pickle,
    #[error("it is a Git LFS pointer, not the data. Run `git lfs pull`")]
    LfsPointer,
    #[error("it is a web page, not a data set. Download the file itself")]
    WebPage,
    #[error(
        "it is not CSV, TSV, JSON, JSON Lines, Parquet, SQLite or .xlsx. If it is text in UTF-32, \
         or in UTF-16 without a byte-order mark, save it as UTF-8"
    )]
    Binary,
}
