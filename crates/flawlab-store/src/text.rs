//! The one way to turn bytes into text, and edited text back into a file's bytes.
//!
//! The decoder is Firefox's: `chardetng` names the encoding, and `encoding_rs` reads it. A byte-order
//! mark decides, valid UTF-8 is always UTF-8, damaged UTF-8 is refused, and any other bytes are in the
//! likeliest legacy encoding.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::bounded::read_bounded;
use crate::error::StoreError;
use crate::limit::SizeLimit;
pub use crate::text_error::TextError;

/// The detector takes its prior as a top-level domain. With a Western one, a few accents in English
/// text are read as Windows-1252, in which Excel saves a CSV file, and not as a similar code page.
const WESTERN: &[u8] = b"uk";

/// A text, and the encoding that it was read from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    encoding: &'static Encoding,
}

impl Decoded<'_> {
    /// Whether the bytes were UTF-8, so that the encoding was not a guess.
    pub fn was_utf8(&self) -> bool {
        self.encoding == UTF_8
    }
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    // The detector reads only megabytes a second, and would give the same answer.
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let guess = detector.guess(Some(WESTERN), Utf8Detection::Allow);
    // One bad byte rules UTF-8 out for the detector, which would garble every good character. Text
    // in a multibyte encoding holds some UTF-8 by chance, so it takes more to overrule that guess.
    let good = bytes.utf8_chunks().flat_map(|run| run.valid().chars()).filter(|c| !c.is_ascii());
    let bad = bytes.utf8_chunks().filter(|run| !run.invalid().is_empty()).count();
    if good.count() >= bad * if guess.is_single_byte() { 1 } else { 3 } { UTF_8 } else { guess }
}

/// Decodes a whole text, such as a file or a line of a program's output. A byte-order mark is not part
/// of the result.
pub fn decode(bytes: &[u8]) -> Result<Decoded<'_>, TextError> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (detect(bytes), 0));
    decode_as(&bytes[mark..], encoding)
}

fn decode_as<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Result<Decoded<'a>, TextError> {
    match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) => Ok(Decoded { text, encoding }),
        None if encoding == UTF_8 => Err(TextError::StrayByte { line: None }),
        None => Err(TextError::Malformed { encoding: encoding.name() }),
    }
}

/// Decodes a file whose format prescribes Unicode, such as a tokenizer's vocabulary. Bytes that are
/// not valid there are damage, and no sign of another encoding.
pub fn decode_unicode(bytes: &[u8]) -> Result<Cow<'_, str>, TextError> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if is_malformed { Err(TextError::Malformed { encoding: encoding.name() }) } else { Ok(text) }
}

/// Decodes a part of a larger text, such as a table's cell, where a byte-order mark is a character
/// like any other. Each part is detected by itself, since mined data sets mix encodings.
pub fn decode_part(bytes: &[u8]) -> Result<Decoded<'_>, TextError> {
    decode_as(bytes, detect(bytes))
}

/// As [`decode_part`], for text that is only shown or looked at, such as a compiler's message. A
/// stray byte becomes U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    detect(bytes).decode_without_bom_handling(bytes).0
}

/// Decodes the content of a text file, and refuses that of a binary one.
pub fn decode_file(bytes: &[u8]) -> Result<Decoded<'_>, TextError> {
    let decoded = decode(bytes).map_err(|cause| match cause {
        TextError::StrayByte { .. } if bytes.contains(&0) => TextError::Binary,
        TextError::StrayByte { .. } => {
            let lines = bytes[..Encoding::utf8_valid_up_to(bytes)].split(|byte| *byte == b'\n');
            TextError::StrayByte { line: Some(lines.count()) }
        }
        other => other,
    })?;
    if decoded.text.contains('\0') {
        return Err(TextError::Binary);
    }
    Ok(decoded)
}

/// As [`decode_file`], for source code that is analysed. Old files mix encodings in their comments,
/// which compilers accept. Windows-1252 has a character for every byte, so an edit loses none.
pub fn decode_source(bytes: &[u8]) -> Result<Decoded<'_>, TextError> {
    match decode_file(bytes) {
        Err(TextError::StrayByte { .. }) if Encoding::for_bom(bytes).is_none() => {
            decode_as(bytes, WINDOWS_1252)
        }
        decoded => decoded,
    }
}

/// Reads a whole text file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: SizeLimit) -> Result<String, StoreError> {
    let bytes = read_bounded(path, limit)?;
    let decoded = decode_file(&bytes)
        .map_err(|cause| StoreError::NotText { path: path.to_owned(), cause })?;
    Ok(decoded.text.into_owned())
}

/// Prepares a stream to be split at ASCII separators, into parts for [`decode_part`]. The byte-order
/// mark is dropped, UTF-16 becomes UTF-8, and all other bytes pass unchanged.
pub fn splittable(stream: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream)
}

/// The bytes that save `edited` as the file with the content `original` is saved: in the same
/// encoding, and with the same byte-order mark. It fails if any other byte of the file would change.
pub fn encode_like(original: &[u8], edited: &str) -> Result<Vec<u8>, TextError> {
    let Decoded { text, encoding } = decode_source(original)?;
    let mark = &original[..Encoding::for_bom(original).map_or(0, |(_, length)| length)];
    let saved = |text: &str| Some([mark, &encode(text, encoding)?].concat());
    // Some legacy encodings have two spellings of one character, and only one of them is written.
    let is_lossless = saved(&text).is_some_and(|bytes| bytes == original);
    saved(edited)
        .filter(|_| is_lossless)
        .ok_or(TextError::Unencodable { encoding: encoding.name() })
}

/// Returns `None` if `encoding` lacks one of the characters.
fn encode<'a>(text: &'a str, encoding: &'static Encoding) -> Option<Cow<'a, [u8]>> {
    // `encoding_rs` reads UTF-16 but does not write it.
    if encoding == UTF_16LE {
        return Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    }
    if encoding == UTF_16BE {
        return Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    let (bytes, _, is_lossy) = encoding.encode(text);
    (!is_lossy).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};

    use super::*;

    const CODE: &str = "int first(char *text) { return text[0]; }\r\n";

    fn saved(text: &str, encoding: &'static Encoding) -> Vec<u8> {
        encode(text, encoding).unwrap().into_owned()
    }

    /// Files as editors and spreadsheets save them, each with its text.
    fn files() -> Vec<(Vec<u8>, String)> {
        let mut files = vec![(Vec::new(), String::new())];
        let long = CODE.repeat(500);
        for comment in ["Corrigé", "it’s “new”", "© Jörg Müller", "10 µs – 5 €"] {
            for text in [format!("// {comment}\r\n{long}"), format!("{long}// {comment}")] {
                for encoding in [UTF_8, WINDOWS_1252] {
                    files.push((saved(&text, encoding), text.clone()));
                }
                for encoding in [UTF_8, UTF_16LE, UTF_16BE] {
                    files.push((saved(&format!("\u{feff}{text}"), encoding), text.clone()));
                }
            }
        }
        for (comment, encoding) in
            [("バッファの長さを確認する", SHIFT_JIS), ("检查缓冲区的长度是否正确", GBK)]
        {
            let text = format!("// {comment}\r\n{CODE}");
            files.push((saved(&text, encoding), text));
        }
        files
    }

    #[test]
    fn saved_files_give_their_text() {
        for (bytes, text) in files() {
            assert_eq!(decode_file(&bytes).unwrap().text, text);
        }
    }

    #[test]
    fn valid_utf8_is_never_taken_for_anything_else() {
        for text in ["Ã©Ã¨", "\x1b$B\x1b(B", "a\0b", "# coding: latin-1\né", "\u{fffd}"] {
            let decoded = decode(text.as_bytes()).unwrap();
            assert!(decoded.was_utf8() && decoded.text == text, "{text:?}");
        }
    }

    #[test]
    fn utf8_with_a_stray_byte_or_a_cut_character_is_refused() {
        let texts =
            ["Corrigé", "it’s “new”", "Проверка длины", "バッファの長さ", "检查缓冲区的长度"];
        for text in texts {
            for damage in [&b"\xe9"[..], b"\x92", b"\xa0", b"\xff", &"長".as_bytes()[..2]] {
                let bytes = [text.as_bytes(), damage].concat();
                let refusal = Err(TextError::StrayByte { line: None });
                assert_eq!(decode(&bytes), refusal, "{}", bytes.escape_ascii());
                assert_eq!(decode_part(&bytes), refusal);
                assert_eq!(decode_lossy(&bytes), format!("{text}\u{fffd}"));
            }
        }
    }

    #[test]
    fn legacy_text_that_holds_some_utf8_by_chance_is_read() {
        for (text, encoding) in [("„Gruß“ für Jörg", WINDOWS_1252), ("未知的系统错误", GBK)]
        {
            let bytes = saved(text, encoding);
            assert!(bytes.utf8_chunks().any(|run| !run.valid().is_ascii()), "{text}");
            assert_eq!(decode_part(&bytes).unwrap().text, text);
        }
    }

    #[test]
    fn a_refusal_names_the_file_and_the_cause() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (bytes, cause) in [
            (saved(CODE, UTF_16LE), "UTF-16 without a byte-order mark"),
            (b"\x7fELF\x02\x01\x01\0\0".to_vec(), "is not text"),
            (b"\xef\xbb\xbfcaf\xe9".to_vec(), "line 1 has a stray byte"),
            (b"// caf\xc3\xa9\r\n\r\n// \xe9\r\n".to_vec(), "line 3 has a stray byte"),
            (b"\xff\xfea\0b".to_vec(), "not valid UTF-16LE"),
        ] {
            std::fs::write(&file, bytes).unwrap();
            let message = read_text(file.path(), SizeLimit::TEXT).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
            assert!(message.contains(file.path().to_str().unwrap()), "{message}");
        }
    }

    #[test]
    fn the_lines_of_a_stream_give_the_same_text() {
        for (bytes, text) in files() {
            let mut streamed = Vec::new();
            splittable(&bytes[..]).read_to_end(&mut streamed).unwrap();
            let lines = streamed.split_inclusive(|byte| *byte == b'\n');
            let lines = lines.map(|line| decode_part(line).unwrap().text);
            assert_eq!(lines.collect::<String>(), text);
        }
    }

    #[test]
    fn an_edit_keeps_the_encoding_and_the_mark() {
        for (bytes, text) in files() {
            let edited = format!("{text}\r\n{CODE}");
            let rewritten = encode_like(&bytes, &edited).unwrap();
            assert!(rewritten.starts_with(&bytes));
            assert_eq!(decode_file(&rewritten).unwrap().text, edited);
        }
    }

    #[test]
    fn an_edit_that_would_lose_a_byte_or_a_character_is_refused() {
        let refusal = encode_like(b"// Corrig\xe9", "// Corrigé 中").unwrap_err();
        assert_eq!(refusal, TextError::Unencodable { encoding: "windows-1252" });
        // These two bytes are the second spelling of `≒`.
        let original = [&saved("// バッファの長さを確認する", SHIFT_JIS)[..], b"\x87\x90"].concat();
        let refusal = encode_like(&original, "// edited").unwrap_err();
        assert_eq!(refusal, TextError::Unencodable { encoding: "Shift_JIS" });
    }
}
