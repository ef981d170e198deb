//! The few fields of a sentencepiece model's protocol buffer that decide its tokens.

use prost::Message;

use super::character_map;

/// Why a sentencepiece model cannot be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum SentencePieceError {
    #[error("it is cut short, or not a sentencepiece model")]
    Decode(#[from] prost::DecodeError),
    #[error("it is cut short, or not a sentencepiece model")]
    Incomplete,
    #[error("it is neither a BPE nor a unigram model")]
    ModelType,
    #[error("it puts spaces at the end of its pieces")]
    SpacesAsSuffix,
    #[error("its table of characters is broken")]
    CharacterMap,
}

/// A sentencepiece model, checked and with the format's defaults filled in.
pub(super) struct SentencePieceModel {
    pub pieces: Vec<Piece>,
    /// Whether it is a BPE model. Else it is a unigram model.
    pub is_bpe: bool,
    pub byte_fallback: bool,
    /// Whether no piece reaches across a space.
    pub split_at_spaces: bool,
    /// Replacements of characters, compiled into a trie.
    pub character_map: Vec<u8>,
    pub add_space_first: bool,
    pub squeeze_spaces: bool,
}

/// An entry of the vocabulary.
#[derive(Clone)]
pub(super) struct Piece {
    pub text: String,
    pub score: f32,
    pub kind: PieceKind,
}

/// Whether a piece stands for text or has a special role.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PieceKind {
    Normal,
    Unknown,
    Control,
    UserDefined,
    /// A byte, or unused.
    Other,
}

impl SentencePieceModel {
    pub(super) fn read(bytes: &[u8]) -> Result<Self, SentencePieceError> {
        let proto = ModelProto::decode(bytes)?;
        // The two specs come last, so a file that was cut between two pieces lacks them.
        let (Some(trainer), Some(normalizer)) = (proto.trainer_spec, proto.normalizer_spec) else {
            return Err(SentencePieceError::Incomplete);
        };
        let is_bpe = match trainer.model_type {
            None | Some(UNIGRAM) => false,
            Some(BPE) => true,
            Some(_) => return Err(SentencePieceError::ModelType),
        };
        if trainer.treat_whitespace_as_suffix {
            return Err(SentencePieceError::SpacesAsSuffix);
        }
        let character_map = normalizer.precompiled_charsmap;
        if !character_map.is_empty() && !character_map::is_sound(&character_map) {
            return Err(SentencePieceError::CharacterMap);
        }
        Ok(Self {
            pieces: proto.pieces.into_iter().map(Piece::from_proto).collect::<Result<_, _>>()?,
            is_bpe,
            byte_fallback: trainer.byte_fallback,
            split_at_spaces: trainer.split_by_whitespace.unwrap_or(true),
            character_map,
            add_space_first: normalizer.add_dummy_prefix.unwrap_or(true),
            squeeze_spaces: normalizer.remove_extra_whitespaces.unwrap_or(true),
        })
    }
}

impl Piece {
    fn from_proto(proto: PieceProto) -> Result<Self, SentencePieceError> {
        if proto.piece.is_empty() || !proto.score.is_finite() {
            return Err(SentencePieceError::Incomplete);
        }
        let kind = match proto.kind {
            0 | 1 => PieceKind::Normal,
            2 => PieceKind::Unknown,
            3 => PieceKind::Control,
            4 => PieceKind::UserDefined,
            _ => PieceKind::Other,
        };
        Ok(Self { text: proto.piece, score: proto.score, kind })
    }
}

// The messages below follow `sentencepiece_model.proto`, and leave out what flawlab does not read.

const UNIGRAM: i32 = 1;
const BPE: i32 = 2;

#[derive(Message)]
struct ModelProto {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<PieceProto>,
    #[prost(message, optional, tag = "2")]
    trainer_spec: Option<TrainerSpec>,
    #[prost(message, optional, tag = "3")]
    normalizer_spec: Option<NormalizerSpec>,
}

#[derive(Message)]
struct PieceProto {
    #[prost(string, tag = "1")]
    piece: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, tag = "3")]
    kind: i32,
}

#[derive(Message)]
struct TrainerSpec {
    #[prost(int32, optional, tag = "3")]
    model_type: Option<i32>,
    #[prost(bool, optional, tag = "22")]
    split_by_whitespace: Option<bool>,
    #[prost(bool, tag = "24")]
    treat_whitespace_as_suffix: bool,
    #[prost(bool, tag = "35")]
    byte_fallback: bool,
}

#[derive(Message)]
struct NormalizerSpec {
    #[prost(bytes = "vec", tag = "2")]
    precompiled_charsmap: Vec<u8>,
    #[prost(bool, optional, tag = "3")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4")]
    remove_extra_whitespaces: Option<bool>,
}
