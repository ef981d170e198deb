//! A tokenizer from whichever files a checkpoint has.
//!
//! `tokenizer.json` says everything. The older files hold only a vocabulary, and leave the rest to
//! a Python class that the settings name.

mod added;
mod character_map;
mod proto;
mod sentencepiece;
mod word_lists;

use flawlab_core::seed;
use serde_json::Value;
use tokenizers::Tokenizer;
use tokenizers::processors::template::{SpecialToken, TemplateProcessing};

use super::special_tokens::named_token;
use crate::checkpoint::{ADDED_TOKENS, Checkpoint, Directory, TokenizerFiles};
use crate::error::{CheckpointError, Result, Unsupported};

/// The Python classes that flawlab can stand in for.
#[derive(Clone, Copy, PartialEq)]
enum TokenizerClass {
    Bert,
    Gpt2,
    Llama,
    Plbart,
    Qwen2,
    Roberta,
    T5,
}

/// The tokenizer, and a hash of all that made it. `tokenizer_config` is `tokenizer_config.json`.
pub(super) fn read(
    checkpoint: &Checkpoint,
    tokenizer_config: &Value,
) -> Result<(Tokenizer, String)> {
    let (directory, files) = checkpoint.tokenizer()?;
    let mut sorted = tokenizer_config.clone();
    sorted.sort_all_objects();
    if let TokenizerFiles::Whole(name) = files {
        let json = directory.text(name)?;
        let tokenizer =
            whole(&json, tokenizer_config).map_err(|cause| directory.damaged(name, cause))?;
        return Ok((tokenizer, seed::hash([&*json, &sorted.to_string()])));
    }

    let (class, class_name) = TokenizerClass::of(tokenizer_config, &checkpoint.config()?)?;
    let added = directory.json(ADDED_TOKENS)?;
    let mut parts = vec![class_name, sorted.to_string(), added.to_string()];
    for name in files.names() {
        parts.push(flawlab_store::sha256_of_file(&directory.path(name))?);
    }
    let mut tokenizer = assemble(directory, files, class, tokenizer_config)?;
    added::add_listed(&mut tokenizer, tokenizer_config, &added)
        .and_then(|()| added::add_special(&mut tokenizer, tokenizer_config, class))
        .and_then(|()| set_post_processor(&mut tokenizer, tokenizer_config, class))
        .map_err(CheckpointError::TokenizerFilesDisagree)?;
    Ok((tokenizer, seed::hash(parts.iter().map(String::as_str))))
}

fn whole(json: &str, tokenizer_config: &Value) -> tokenizers::Result<Tokenizer> {
    // The library panics on some files that are not JSON.
    serde_json::from_str::<serde::de::IgnoredAny>(json)?;
    let mut tokenizer = Tokenizer::from_bytes(json)?;
    tokenizer.with_padding(None).with_truncation(None)?;
    added::add_listed(&mut tokenizer, tokenizer_config, &Value::Null)?;
    Ok(tokenizer)
}

fn assemble(
    directory: &Directory,
    files: TokenizerFiles,
    class: TokenizerClass,
    tokenizer_config: &Value,
) -> Result<Tokenizer> {
    use TokenizerClass::*;
    match (files, class) {
        (TokenizerFiles::Merges { vocabulary, merges }, Gpt2 | Qwen2 | Roberta) => {
            word_lists::byte_pairs(directory, [vocabulary, merges], class, tokenizer_config)
        }
        (TokenizerFiles::WordPieces(name), Bert) => {
            word_lists::word_pieces(&directory.text(name)?, tokenizer_config)
                .map_err(|cause| directory.damaged(name, cause))
        }
        (TokenizerFiles::SentencePiece(name), Llama | Plbart | T5) => {
            sentencepiece::tokenizer(&directory.bytes(name)?, class, tokenizer_config)
                .map_err(|cause| directory.damaged(name, cause))
        }
        _ => Err(CheckpointError::WrongTokenizerClass { files: files.names() }.into()),
    }
}

/// Sets the special tokens that go before and after a text.
fn set_post_processor(
    tokenizer: &mut Tokenizer,
    tokenizer_config: &Value,
    class: TokenizerClass,
) -> tokenizers::Result<()> {
    let token = |role| class.token(tokenizer_config, role).map(str::to_owned);
    let asked = |key: &str, usual: bool| tokenizer_config[key].as_bool().unwrap_or(usual);
    let (leading, trailing) = match class {
        TokenizerClass::Bert | TokenizerClass::Roberta => {
            (token("cls_token"), [token("sep_token"), None])
        }
        TokenizerClass::T5 => (None, [token("eos_token"), None]),
        TokenizerClass::Plbart => {
            (None, [token("eos_token"), sentencepiece::language_tag(tokenizer_config)])
        }
        TokenizerClass::Gpt2 | TokenizerClass::Llama | TokenizerClass::Qwen2 => (
            token("bos_token").filter(|_| asked("add_bos_token", class == TokenizerClass::Llama)),
            [token("eos_token").filter(|_| asked("add_eos_token", false)), None],
        ),
    };
    let run = |name: &str, texts: Vec<String>| {
        let id = |text: &String| tokenizer.token_to_id(text).ok_or(format!("{text} has no id"));
        SpecialToken::new(name.to_owned(), texts.iter().map(id).collect::<Result<_, _>>()?, texts)
    };
    let runs = vec![
        run("leading", leading.into_iter().collect())?,
        run("trailing", trailing.into_iter().flatten().collect())?,
    ];
    let mut template = TemplateProcessing::builder();
    template.try_single("leading $A trailing")?.special_tokens(runs);
    tokenizer.with_post_processor(Some(template.build()?));
    Ok(())
}

impl TokenizerClass {
    /// The class, and the name that it was known by.
    fn of(tokenizer_config: &Value, config: &Value) -> Result<(Self, String)> {
        let names = [
            &tokenizer_config["tokenizer_class"],
            &config["tokenizer_class"],
            &config["model_type"],
        ];
        let name = names.into_iter().find_map(Value::as_str).unwrap_or("not named");
        let class =
            match &*name.trim_end_matches("Fast").trim_end_matches("Tokenizer").to_lowercase() {
                "bert" => Self::Bert,
                "gpt2" | "codegen" | "gpt_bigcode" | "phi" => Self::Gpt2,
                "llama" | "codellama" | "mistral" => Self::Llama,
                "plbart" => Self::Plbart,
                "qwen2" | "qwen3" => Self::Qwen2,
                "roberta" | "bart" => Self::Roberta,
                "t5" => Self::T5,
                _ => return Err(Unsupported::TokenizerClass(name.to_owned()).into()),
            };
        Ok((class, name.to_owned()))
    }

    /// The token for a role such as `bos_token`: the one in the settings, else the class's own.
    fn token<'a>(self, tokenizer_config: &'a Value, role: &str) -> Option<&'a str> {
        if tokenizer_config.get(role).is_some() {
            return named_token(tokenizer_config, role);
        }
        use TokenizerClass::*;
        Some(match (self, role.strip_suffix("_token")?) {
            (Bert, "unk") => "[UNK]",
            (Bert, "sep") => "[SEP]",
            (Bert, "pad") => "[PAD]",
            (Bert, "cls") => "[CLS]",
            (Bert, "mask") => "[MASK]",
            (Gpt2, "bos") | (Gpt2 | Qwen2, "eos" | "unk") => "<|endoftext|>",
            (Llama | Plbart | Roberta, "bos") | (Roberta, "cls") => "<s>",
            (Llama | Plbart | Roberta | T5, "eos") | (Roberta, "sep") => "</s>",
            (Llama | Plbart | Roberta | T5, "unk") => "<unk>",
            (Plbart | Roberta | T5, "pad") => "<pad>",
            (Roberta, "mask") => "<mask>",
            _ => return None,
        })
    }
}
