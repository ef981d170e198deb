//! A tokenizer from whichever files a checkpoint has.
//!
//! `tokenizer.json` says everything. The older files hold only a vocabulary, and leave the rest to
//! a Python class that the settings name.

mod added;
mod proto;
mod sentencepiece;
mod word_lists;

use flawlab_core::seed;
use serde_json::Value;
use tokenizers::Tokenizer;
use tokenizers::processors::template::{SpecialToken, TemplateProcessing};

use super::named_token;
use crate::checkpoint::{ADDED_TOKENS, Directory, Folder, TokenizerFiles};
use crate::error::{Error, Result};

/// The Python classes that flawlab can stand in for.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Bert,
    Gpt2,
    Llama,
    Plbart,
    Qwen2,
    Roberta,
    T5,
}

/// The tokenizer, and a hash of all that made it. `settings` is `tokenizer_config.json`.
pub(super) fn read(folder: &Folder, settings: &Value) -> Result<(Tokenizer, String)> {
    let (directory, files) = folder.tokenizer()?;
    let mut sorted = settings.clone();
    sorted.sort_all_objects();
    if let TokenizerFiles::Whole(name) = files {
        let json = directory.text(name)?;
        let tokenizer = whole(&json, settings).map_err(|cause| directory.damaged(name, cause))?;
        return Ok((tokenizer, seed::hash([&*json, &sorted.to_string()])));
    }

    let (class, class_name) = Class::of(settings, &folder.config()?)?;
    let added = directory.json(ADDED_TOKENS)?;
    let mut parts = vec![class_name, sorted.to_string(), added.to_string()];
    for name in files.names() {
        parts.push(flawlab_store::sha256_of_file(&directory.path(name))?);
    }
    let mut tokenizer = assemble(directory, files, class, settings)?;
    added::add_listed(&mut tokenizer, settings, &added)
        .and_then(|()| added::add_special(&mut tokenizer, settings, class))
        .and_then(|()| frame(&mut tokenizer, settings, class))
        .map_err(|cause| Error::Invalid(format!("its tokenizer's files disagree: {cause}")))?;
    Ok((tokenizer, seed::hash(parts.iter().map(String::as_str))))
}

fn whole(json: &str, settings: &Value) -> tokenizers::Result<Tokenizer> {
    // The library panics on some files that are not JSON.
    serde_json::from_str::<serde::de::IgnoredAny>(json)?;
    let mut tokenizer = Tokenizer::from_bytes(json)?;
    tokenizer.with_padding(None).with_truncation(None)?;
    added::add_listed(&mut tokenizer, settings, &Value::Null)?;
    Ok(tokenizer)
}

fn assemble(
    directory: &Directory,
    files: TokenizerFiles,
    class: Class,
    settings: &Value,
) -> Result<Tokenizer> {
    use Class::*;
    match (files, class) {
        (TokenizerFiles::Merges { vocabulary, merges }, Gpt2 | Qwen2 | Roberta) => {
            word_lists::byte_pairs(directory, [vocabulary, merges], class, settings)
        }
        (TokenizerFiles::WordPieces(name), Bert) => {
            word_lists::word_pieces(&directory.text(name)?, settings)
                .map_err(|cause| directory.damaged(name, cause))
        }
        (TokenizerFiles::SentencePiece(name), Llama | Plbart | T5) => {
            sentencepiece::tokenizer(&directory.bytes(name)?, class, settings)
                .map_err(|cause| directory.damaged(name, cause))
        }
        _ => Err(Error::Invalid(format!(
            "its kind of tokenizer does not use {}: set tokenizer_class in tokenizer_config.json, \
             or add a tokenizer.json",
            files.names().join(" and ")
        ))),
    }
}

/// Sets the special tokens that go before and after a text.
fn frame(tokenizer: &mut Tokenizer, settings: &Value, class: Class) -> tokenizers::Result<()> {
    let token = |role| class.token(settings, role).map(str::to_owned);
    let asked = |key: &str, usual: bool| settings[key].as_bool().unwrap_or(usual);
    let (leading, trailing) = match class {
        Class::Bert | Class::Roberta => (token("cls_token"), [token("sep_token"), None]),
        Class::T5 => (None, [token("eos_token"), None]),
        Class::Plbart => (None, [token("eos_token"), sentencepiece::language_tag(settings)]),
        Class::Gpt2 | Class::Llama | Class::Qwen2 => (
            token("bos_token").filter(|_| asked("add_bos_token", class == Class::Llama)),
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

impl Class {
    /// The class, and the name that it was known by.
    fn of(settings: &Value, config: &Value) -> Result<(Self, String)> {
        let names =
            [&settings["tokenizer_class"], &config["tokenizer_class"], &config["model_type"]];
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
                _ => {
                    let cause = format!("flawlab needs a tokenizer.json for its tokenizer, {name}");
                    return Err(Error::Unsupported(cause));
                }
            };
        Ok((class, name.to_owned()))
    }

    /// The token for a role such as `bos_token`: the one in the settings, else the class's own.
    fn token<'a>(self, settings: &'a Value, role: &str) -> Option<&'a str> {
        if settings.get(role).is_some() {
            return named_token(settings, role);
        }
        use Class::*;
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
