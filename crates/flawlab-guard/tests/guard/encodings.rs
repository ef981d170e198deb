//! A file that is written back changes only where it was edited, whatever its encoding.

use std::fs;

use flawlab_core::Cancel;
use flawlab_guard::scan::{Fixing, Scanner, Selection};
use flawlab_guard::{GuardError, SourceFile, Trust};

use crate::{analyzers, id};

/// `バッファの長さを確認する表`, whose last byte is that of a backslash.
const SHIFT_JIS: &[u8] = b"\x83o\x83b\x83t\x83@\x82\xcc\x92\xb7\x82\xb3\x82\xf0\
    \x8am\x94F\x82\xb7\x82\xe9\x95\\";
/// `检查缓冲区的长度`
const GBK: &[u8] = b"\xbc\xec\xb2\xe9\xbb\xba\xb3\xe5\xc7\xf8\xb5\xc4\xb3\xa4\xb6\xc8";

/// A program that reads with `format`, and has `comment` on that line.
fn program(comment: &[u8], format: &str) -> Vec<u8> {
    let start = b"#include <stdio.h>\r\nint main(void) {\r\n    char name[50];\n    /* ";
    let end = format!(" */ return scanf(\"{format}\", name);\r\n}}");
    [start, comment, end.as_bytes()].concat()
}

/// The program as each kind of file holds it.
fn files(format: &str) -> Vec<Vec<u8>> {
    let comments: [&[u8]; 7] = [
        "café 😀".as_bytes(),
        b"caf\xc3\xa9, and a stray \xe9",
        b"a stray \x81\xff, and caf\xc3\xa9",
        b"\x93caf\xe9\x94 \x96 5 \x80",
        b"\xcf\xf0\xee\xe2\xe5\xf0\xea\xe0 \xe4\xeb\xe8\xed\xfb",
        SHIFT_JIS,
        GBK,
    ];
    let mut files = Vec::new();
    for comment in comments {
        files.push(program(comment, format));
        files.push([b"\xef\xbb\xbf", &program(comment, format)[..]].concat());
    }
    let text = format!("\u{feff}{}", String::from_utf8(program(comments[0], format)).unwrap());
    files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    files
}

#[test]
fn an_edit_changes_no_other_byte() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.c");
    for (before, after) in files("%s").into_iter().zip(files("%49s")) {
        fs::write(&path, &before).unwrap();
        let file = SourceFile::read(&path).unwrap();
        assert!(file.text.starts_with("#include"), "{}", before.escape_ascii());
        file.replace(&file.text.replace("%s", "%49s")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), after, "{}", before.escape_ascii());
    }
}

#[test]
fn an_edit_that_cannot_be_saved_exactly_leaves_the_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.c");
    // Windows-1252 lacks `長`. Shift-JIS has two spellings of `≒`, and would write the other one.
    let second_spelling = [SHIFT_JIS, b"\x87\x90"].concat();
    for (comment, edit) in [(&b"caf\xe9"[..], "長"), (&second_spelling, "%49s")] {
        let before = program(comment, "%s");
        fs::write(&path, &before).unwrap();
        let file = SourceFile::read(&path).unwrap();
        let error = file.replace(&file.text.replace("%s", edit)).unwrap_err();
        assert!(matches!(error, GuardError::Unencodable { .. }), "{error}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[test]
#[ignore = "needs gcc, clang and Cppcheck"]
fn a_scan_fixes_files_in_every_encoding() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [folder.path().join("a.c")];
    let cppcheck = analyzers().only(|analyzer| analyzer == id("cppcheck"));
    for (before, after) in files("%s").into_iter().zip(files("%49s")) {
        fs::write(&paths[0], &before).unwrap();
        let (selection, cancel) =
            (Selection::of(&paths, &[], &Trust::Includes).unwrap(), Cancel::default());
        let scanned =
            Scanner::new(&selection, &cppcheck, Fixing::Write, &cancel).scan(&selection.targets[0]);
        assert_eq!(fs::read(&paths[0]).unwrap(), after, "{scanned:?}");
    }
}
