use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use flawlab_data::{DataError, DataSet, ReadOptions, load};
use serde_json::Value;

/// Flawed on line 4.
pub const FLAWED: &str =
    "void greet(char *name)\n{\n\tchar text[8];\n\tstrcpy(text, name);\n\tputs(\"hi, \");\n}";
pub const FIXED: &str =
    "void greet(char *name)\n{\n\tchar text[8];\n\tstrlcpy(text, name, 8);\n\tputs(\"hi, \");\n}";
pub const SAFE: &str = "int one(void)\n{\n\treturn 1;\n}";

pub fn load_path(path: &Path, options: &ReadOptions) -> Result<DataSet, DataError> {
    let data = load(path.to_str().unwrap(), options)?;
    let summary = &data.summary;
    assert_eq!(summary.rows, summary.kept + summary.dropped.values().sum::<u64>());
    assert_eq!(summary.samples, data.samples.len() as u64);
    Ok(data)
}

/// The file has no extension: everything is recognised from content.
pub fn try_read(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<DataSet, DataError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), bytes).unwrap();
    load_path(file.path(), options)
}

pub fn read(bytes: impl AsRef<[u8]>) -> DataSet {
    try_read(bytes, &ReadOptions::default()).unwrap()
}

pub fn read_folder(files: &[(&str, String)]) -> DataSet {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    load_path(folder.path(), &ReadOptions::default()).unwrap()
}

#[track_caller]
pub fn assert_refused(result: Result<DataSet, DataError>, words: &[&str]) {
    let error = result.map(|data| data.summary).unwrap_err();
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(!error.is_resumable());
}

pub fn mapping(map: &[(&str, &str)]) -> ReadOptions {
    let map = map.iter().map(|(field, column)| (field.to_string(), column.to_string())).collect();
    ReadOptions { map, ..ReadOptions::default() }
}

pub fn ids(data: &DataSet) -> Vec<&str> {
    data.samples.iter().map(|sample| sample.id.as_str()).collect()
}

pub fn jsonl(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

pub fn table(separator: u8, rows: &[&[&str]]) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(*row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

pub fn csv(rows: &[&[&str]]) -> String {
    table(b',', rows)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
