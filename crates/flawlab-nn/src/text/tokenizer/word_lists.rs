//! Tokenizers that are published as text: `vocab.json` with `merges.txt`, and `vocab.txt`.

use serde_json::Value;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::{BertNormalizer, NFC};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{SplitDelimiterBehavior, Tokenizer, decoders};

use super::TokenizerClass;
use crate::checkpoint::Directory;
use crate::error::Result;

const QWEN_WORDS: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*",
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
);

pub(super) fn byte_pairs(
    directory: &Directory,
    [vocabulary_name, merges_name]: [&str; 2],
    class: TokenizerClass,
    tokenizer_config: &Value,
) -> Result<Tokenizer> {
    let vocabulary: Vocab = serde_json::from_str(&directory.text(vocabulary_name)?)
        .map_err(|cause| directory.damaged(vocabulary_name, cause))?;
    let merges = merges(&directory.text(merges_name)?, &vocabulary);
    merges
        .and_then(|merges| BPE::builder().vocab_and_merges(vocabulary, merges).build())
        .and_then(|model| over_bytes(model, class, tokenizer_config))
        .map_err(|cause| directory.damaged(merges_name, cause))
}

fn merges(text: &str, vocabulary: &Vocab) -> tokenizers::Result<Vec<(String, String)>> {
    let lines = text.lines().zip(1..);
    let lines = lines.filter(|(line, _)| !line.trim().is_empty() && !line.starts_with("#version"));
    let merges = lines.map(|(line, number)| {
        // The library would panic on a pair that is longer than any token.
        let known =
            |(left, right): &(&str, &str)| vocabulary.contains_key(&[*left, right].concat());
        let pair = line.trim_end().split_once(' ').filter(known);
        let (left, right) = pair.ok_or(format!("line {number} is not a token in two parts"))?;
        Ok((left.to_owned(), right.to_owned()))
    });
    let merges = merges.collect::<tokenizers::Result<Vec<_>>>()?;
    if merges.is_empty() { Err("it is empty".into()) } else { Ok(merges) }
}

fn over_bytes(
    model: BPE,
    class: TokenizerClass,
    tokenizer_config: &Value,
) -> tokenizers::Result<Tokenizer> {
    let bytes = ByteLevel::default().add_prefix_space(tokenizer_config["add_prefix_space"] == true);
    let mut tokenizer = Tokenizer::new(model);
    tokenizer.with_decoder(Some(bytes)).with_pre_tokenizer(Some(bytes));
    if class == TokenizerClass::Qwen2 {
        let pattern = SplitPattern::Regex(QWEN_WORDS.into());
        let words = Split::new(pattern, SplitDelimiterBehavior::Isolated, false)?;
        let steps = Sequence::new(vec![words.into(), bytes.use_regex(false).into()]);
        tokenizer.with_pre_tokenizer(Some(steps)).with_normalizer(Some(NFC))?;
    }
    Ok(tokenizer)
}

pub(super) fn word_pieces(text: &str, tokenizer_config: &Value) -> tokenizers::Result<Tokenizer> {
    let vocabulary: Vocab = text.lines().map(|line| line.trim_end().to_owned()).zip(0..).collect();
    let unknown = TokenizerClass::Bert
        .token(tokenizer_config, "unk_token")
        .filter(|text| vocabulary.contains_key(*text));
    let unknown = unknown.ok_or("it has no token for unknown words")?.to_owned();
    let mut tokenizer =
        Tokenizer::new(WordPiece::builder().vocab(vocabulary).unk_token(unknown).build()?);
    let unless_off = |key: &str| tokenizer_config[key] != false;
    tokenizer.with_normalizer(Some(BertNormalizer::new(
        true,
        unless_off("tokenize_chinese_chars"),
        tokenizer_config["strip_accents"].as_bool(),
        unless_off("do_lower_case"),
    )))?;
    tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
    tokenizer.with_decoder(Some(decoders::wordpiece::WordPiece::default()));
    Ok(tokenizer)
}
