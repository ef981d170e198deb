//! The few fields of a sentencepiece model's protocol buffer that decide its tokens.

use std::collections::HashSet;

use tokenizers::Result;

const BROKEN: &str = "it is cut short, or not a sentencepiece model";

#[derive(Default)]
pub(super) struct Model<'a> {
    pub pieces: Vec<Piece>,
    /// Else it is a unigram model.
    pub is_bpe: bool,
    pub byte_fallback: bool,
    /// Whether no piece reaches across a space.
    pub split_at_spaces: bool,
    /// Replacements of characters, compiled into a trie.
    pub character_map: &'a [u8],
    pub add_space_first: bool,
    pub squeeze_spaces: bool,
}

#[derive(Clone)]
pub(super) struct Piece {
    pub text: String,
    pub score: f32,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Normal,
    Unknown,
    Control,
    UserDefined,
    /// A byte, or unused.
    Other,
}

impl<'a> Model<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut model = Self::default();
        let (mut trainer, mut normalizer) = (None, None);
        for field in fields(bytes)? {
            match field {
                (1, Field::Bytes(piece)) => model.pieces.push(Piece::read(piece)?),
                (2, Field::Bytes(spec)) => trainer = Some(fields(spec)?),
                (3, Field::Bytes(spec)) => normalizer = Some(fields(spec)?),
                _ => {}
            }
        }
        // They come last, so a file that was cut between two pieces lacks them.
        let (trainer, normalizer) = trainer.zip(normalizer).ok_or(BROKEN)?;
        model.is_bpe = match number(&trainer, 3) {
            None | Some(1) => false,
            Some(2) => true,
            Some(_) => return Err("it is neither a BPE nor a unigram model".into()),
        };
        if number(&trainer, 24) == Some(1) {
            return Err("it puts spaces at the end of its pieces".into());
        }
        model.byte_fallback = number(&trainer, 35) == Some(1);
        model.split_at_spaces = number(&trainer, 22) != Some(0);
        model.add_space_first = number(&normalizer, 3) != Some(0);
        model.squeeze_spaces = number(&normalizer, 4) != Some(0);
        for field in normalizer {
            if let (2, Field::Bytes(map @ [_, ..])) = field {
                check_character_map(map).ok_or("its table of characters is broken")?;
                model.character_map = map;
            }
        }
        Ok(model)
    }
}

impl Piece {
    fn read(bytes: &[u8]) -> Result<Self> {
        let mut piece = Self { text: String::new(), score: 0.0, kind: Kind::Normal };
        for field in fields(bytes)? {
            match field {
                (1, Field::Bytes(text)) => piece.text = str::from_utf8(text)?.to_owned(),
                (2, Field::Float(score)) => piece.score = score,
                (3, Field::Number(2)) => piece.kind = Kind::Unknown,
                (3, Field::Number(3)) => piece.kind = Kind::Control,
                (3, Field::Number(4)) => piece.kind = Kind::UserDefined,
                (3, Field::Number(5..)) => piece.kind = Kind::Other,
                _ => {}
            }
        }
        if piece.text.is_empty() || !piece.score.is_finite() {
            Err(BROKEN.into())
        } else {
            Ok(piece)
        }
    }
}

enum Field<'a> {
    Number(u64),
    Float(f32),
    Bytes(&'a [u8]),
}

/// The fields of one message, each with its number.
fn fields(mut bytes: &[u8]) -> Result<Vec<(u64, Field<'_>)>> {
    let mut found = Vec::new();
    while !bytes.is_empty() {
        found.push(next_field(&mut bytes).ok_or(BROKEN)?);
    }
    Ok(found)
}

fn next_field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = varint(bytes)?;
    let field = match key & 7 {
        0 => Field::Number(varint(bytes)?),
        1 => Field::Bytes(bytes.split_off(..8)?),
        2 => {
            let length = usize::try_from(varint(bytes)?).ok()?;
            Field::Bytes(bytes.split_off(..length)?)
        }
        5 => Field::Float(f32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?)),
        _ => return None,
    };
    Some((key >> 3, field))
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = 1 + bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

fn number(fields: &[(u64, Field<'_>)], wanted: u64) -> Option<u64> {
    fields.iter().rev().find_map(|field| match field {
        &(key, Field::Number(value)) if key == wanted => Some(value),
        _ => None,
    })
}

/// Follows every link of the double-array trie, which the library would do without checking.
fn check_character_map(map: &[u8]) -> Option<()> {
    let (size, rest) = map.split_first_chunk()?;
    let (trie, texts) = rest.split_at_checked(u32::from_le_bytes(*size) as usize & !3)?;
    let texts = str::from_utf8(texts).ok()?;
    let units = trie.as_chunks().0;
    let unit = |at: usize| units.get(at).map(|unit| u32::from_le_bytes(*unit) as usize);
    let offset = |unit: usize| (unit >> 10) << ((unit & 1 << 9) >> 6);
    let (mut open, mut seen) = (vec![offset(unit(0)?)], HashSet::new());
    while let Some(node) = open.pop() {
        for byte in 1..=255 {
            let child = unit(node ^ byte)?;
            if child & (1 << 31 | 0xff) != byte {
                continue;
            }
            let next = node ^ byte ^ offset(child);
            if child & 1 << 8 != 0 {
                texts.get(unit(next)? & !(1 << 31)..)?;
            }
            open.extend(seen.insert(next).then_some(next));
        }
    }
    Some(())
}
