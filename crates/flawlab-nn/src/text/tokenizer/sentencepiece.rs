//! A sentencepiece model as the same steps in the `tokenizers` library.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::Value;
use tokenizers::decoders::byte_fallback::ByteFallback;
use tokenizers::decoders::fuse::Fuse;
use tokenizers::decoders::strip::Strip;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::models::unigram::Unigram;
use tokenizers::normalizers::replace::{Replace, ReplacePattern};
use tokenizers::normalizers::{Precompiled, Sequence};
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::{AddedToken, ModelWrapper, Result, Tokenizer, decoders};

use super::TokenizerClass;
use super::proto::{Piece, PieceKind, SentencePieceModel};

const SPACE: char = '▁';
/// PLBART's languages. Its `base` models know the first three.
const LANGUAGES: [&str; 7] = ["java", "python", "en_XX", "javascript", "php", "ruby", "go"];
/// The most sentinel tokens that are added. T5 has a hundred.
const MOST_SENTINELS: u64 = 10_000;

pub(super) fn tokenizer(
    bytes: &[u8],
    class: TokenizerClass,
    tokenizer_config: &Value,
) -> Result<Tokenizer> {
    let mut model = SentencePieceModel::read(bytes)?;
    if class == TokenizerClass::Plbart {
        number_as_fairseq(&mut model.pieces)?;
    }
    let mut tokenizer = Tokenizer::new(splitter(&model)?);
    tokenizer.with_normalizer(normalizer(&model)?)?;

    let scheme = match class {
        _ if !model.add_space_first => PrependScheme::Never,
        TokenizerClass::Llama if tokenizer_config["add_prefix_space"] == false => {
            PrependScheme::Never
        }
        TokenizerClass::Llama if tokenizer_config["legacy"] != true => PrependScheme::First,
        _ => PrependScheme::Always,
    };
    // Where runs of spaces are kept, a piece can be such a run.
    let by_word = model.split_at_spaces && model.squeeze_spaces;
    tokenizer.with_pre_tokenizer(Some(Metaspace::new(SPACE, scheme, by_word)));
    tokenizer.with_decoder(Some(decoders::sequence::Sequence::new(vec![
        Replace::new(SPACE.to_string(), " ")?.into(),
        ByteFallback::new().into(),
        Fuse::new().into(),
        Strip::new(' ', usize::from(scheme != PrependScheme::Never), 0).into(),
    ])));

    // No merge leads to a piece that the model's author defined, so it is looked for first.
    let built_in = model.pieces.iter().filter_map(|piece| match piece.kind {
        PieceKind::Control | PieceKind::Unknown => Some(AddedToken::from(&piece.text, true)),
        PieceKind::UserDefined if model.is_bpe => {
            Some(AddedToken::from(&piece.text, false).normalized(false))
        }
        _ => None,
    });
    let appended =
        appended(class, tokenizer_config).into_iter().map(|text| AddedToken::from(text, true));
    tokenizer.add_tokens(built_in.chain(appended))?;
    Ok(tokenizer)
}

/// PLBART was trained with four special tokens where its sentencepiece model has three.
fn number_as_fairseq(pieces: &mut Vec<Piece>) -> Result<()> {
    let [unknown, start, end, ..] = &pieces[..] else { return Err("it has no pieces".into()) };
    let padding = Piece { text: "<pad>".into(), score: 0.0, kind: PieceKind::Control };
    let first = [start.clone(), padding, end.clone(), unknown.clone()];
    pieces.splice(..3, first);
    Ok(())
}

/// The tokens that the Python class numbers after the model's own.
fn appended(class: TokenizerClass, tokenizer_config: &Value) -> Vec<String> {
    let tag = |language: &&str| format!("__{language}__");
    match class {
        TokenizerClass::T5 => {
            let count = tokenizer_config["extra_ids"].as_u64().unwrap_or(100).min(MOST_SENTINELS);
            (0..count).rev().map(|number| format!("<extra_id_{number}>")).collect()
        }
        TokenizerClass::Plbart if is_multilingual(tokenizer_config) => {
            LANGUAGES.iter().map(tag).collect()
        }
        TokenizerClass::Plbart => {
            LANGUAGES[..3].iter().map(tag).chain(["<mask>".to_owned()]).collect()
        }
        _ => Vec::new(),
    }
}

fn is_multilingual(tokenizer_config: &Value) -> bool {
    tokenizer_config["language_codes"] == "multi"
}

/// The tag that ends PLBART's input.
pub(super) fn language_tag(tokenizer_config: &Value) -> Option<String> {
    let language = tokenizer_config["src_lang"]
        .as_str()
        .or(is_multilingual(tokenizer_config).then_some("en_XX"))?;
    Some(format!("__{}__", language.trim_matches('_')))
}

fn splitter(model: &SentencePieceModel) -> Result<ModelWrapper> {
    let pieces = &model.pieces;
    let unknown = pieces.iter().position(|piece| piece.kind == PieceKind::Unknown);
    let unknown = unknown.ok_or("it has no piece for unknown text")?;
    let ids: Vocab = pieces.iter().map(|piece| piece.text.clone()).zip(0..).collect();
    if ids.len() != pieces.len() {
        return Err("it has a piece twice".into());
    }
    if !model.is_bpe {
        let scored = pieces.iter().map(|piece| (piece.text.clone(), f64::from(piece.score)));
        return Ok(Unigram::from(scored.collect(), Some(unknown), model.byte_fallback)?.into());
    }
    let builder = BPE::builder().vocab_and_merges(ids, merges(pieces));
    let builder = builder.unk_token(pieces[unknown].text.clone()).fuse_unk(true);
    Ok(builder.byte_fallback(model.byte_fallback).build()?.into())
}

/// Sentencepiece joins the two neighbours that make the piece with the highest score.
fn merges(pieces: &[Piece]) -> Vec<(String, String)> {
    let normal = || pieces.iter().filter(|piece| piece.kind == PieceKind::Normal);
    let known: HashSet<&str> = normal().map(|piece| &*piece.text).collect();
    let mut merges = Vec::new();
    for Piece { text, score, .. } in normal() {
        let cuts = text.char_indices().skip(1).map(|(at, _)| text.split_at(at));
        let cuts = cuts.filter(|(left, right)| known.contains(left) && known.contains(right));
        merges.extend(cuts.map(|(left, right)| (*score, left, right)));
    }
    // Among equal scores, such as those of runs of spaces, longer parts go first.
    merges.sort_by_key(|(_, left, right)| Reverse([left, right].map(|part| part.chars().count())));
    merges.sort_by(|(a, ..), (b, ..)| b.total_cmp(a));
    merges.into_iter().map(|(_, left, right)| (left.to_owned(), right.to_owned())).collect()
}

fn normalizer(model: &SentencePieceModel) -> Result<Option<Sequence>> {
    let mut steps = Vec::new();
    if !model.character_map.is_empty() {
        steps.push(Precompiled::from(&model.character_map)?.into());
    }
    if model.squeeze_spaces {
        for (pattern, replacement) in [(r"\A +| +\z", ""), (" {2,}", " ")] {
            steps.push(Replace::new(ReplacePattern::Regex(pattern.into()), replacement)?.into());
        }
    }
    Ok((!steps.is_empty()).then(|| Sequence::new(steps)))
}
