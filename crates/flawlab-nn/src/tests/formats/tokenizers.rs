//! Tokenizers that come without a `tokenizer.json`.

use serde_json::json;

use super::*;
use crate::text::Vocabulary;

const ALL: usize = usize::MAX;

#[derive(Deserialize)]
pub(super) struct Tokens {
    ids: Vec<Vec<u32>>,
    /// Of the first text.
    cut: Vec<u32>,
    /// In the last text.
    unknown: usize,
    special: BTreeMap<String, u32>,
}

fn read(copy: Scratch) -> Result<Vocabulary> {
    Vocabulary::read(&folder(copy.with("model.safetensors", "").path())?)
}

fn ids(vocabulary: &Vocabulary, text: &str) -> Vec<u32> {
    vocabulary.encode_text(text, ALL).unwrap().tokens
}

#[test]
fn every_kind_gives_the_ids_that_transformers_gives() {
    let Expected { texts, tokenizers, .. } = expected();
    assert_eq!(tokenizers.len(), 10);
    for (name, expected) in tokenizers {
        let vocabulary = read(copy_of(&name)).unwrap();
        for (text, expected) in texts.iter().zip(&expected.ids) {
            assert_eq!(&ids(&vocabulary, text), expected, "{name}: {text:?}");
        }
        for (text, &id) in &expected.special {
            assert_eq!(vocabulary.id(text), Some(id), "{name}: {text}");
        }
        let last = texts.last().unwrap();
        let whole = vocabulary.encode_text(last, ALL).unwrap();
        assert_eq!((whole.unknown, whole.bytes_read), (expected.unknown, last.len()), "{name}");
        assert_eq!(vocabulary.encode_text(&texts[0], 20).unwrap().tokens, expected.cut, "{name}");
    }
}

#[test]
fn the_bytes_read_are_those_that_the_kept_tokens_stand_for() {
    let Expected { texts, tokenizers, .. } = expected();
    for name in tokenizers.keys() {
        let vocabulary = read(copy_of(name)).unwrap();
        let cut = vocabulary.encode_text(&texts[0], 20).unwrap();
        let read = &texts[0][..cut.bytes_read];
        assert_eq!(ids(&vocabulary, read), cut.tokens, "{name}: {read:?}");
        for (text, most) in texts.iter().flat_map(|text| (0..60).map(move |most| (text, most))) {
            assert!(text.is_char_boundary(vocabulary.encode_text(text, most).unwrap().bytes_read));
        }
    }
}

#[test]
fn a_special_tokens_text_in_code_stays_text() {
    for (name, expected) in expected().tokenizers {
        let vocabulary = read(copy_of(&name)).unwrap();
        let is_special = |token: &u32| {
            expected.special.values().any(|id| id == token) && vocabulary.unknown_in(&[*token]) == 0
        };
        let special = |tokens: Vec<u32>| tokens.into_iter().filter(is_special).collect::<Vec<_>>();
        for text in expected.special.keys() {
            let code = format!("{text} x{text}{text};");
            assert_eq!(
                special(ids(&vocabulary, &code)),
                special(ids(&vocabulary, "x")),
                "{name}: {text}"
            );
            assert!(
                special(vocabulary.encode_continuation(&code).unwrap()).is_empty(),
                "{name}: {text}"
            );
        }
    }
}

#[test]
fn word_lists_saved_by_a_windows_editor_give_the_same_ids() {
    let Expected { texts, tokenizers, .. } = expected();
    for name in ["codet5", "bert"] {
        let mut copy = copy_of(name);
        for file in fs::read_dir(sample(name)).unwrap().map(Result::unwrap) {
            let text = fs::read_to_string(file.path()).unwrap().replace('\n', "\r\n");
            copy = copy.with(file.file_name().to_str().unwrap(), format!("\u{feff}{text}\r\n"));
        }
        assert_eq!(ids(&read(copy).unwrap(), &texts[0]), tokenizers[name].ids[0]);
    }
}

#[test]
fn the_identity_follows_every_file() {
    let identity = |copy| read(copy).unwrap().identity();
    let merges = fs::read_to_string(sample("codet5/merges.txt")).unwrap();
    let (fewer_merges, _) = merges.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(identity(copy_of("codet5")), identity(copy_of("codet5")));
    for changed in [
        copy_of("codet5").with("merges.txt", fewer_merges),
        copy_of("codet5").setting("added_tokens.json", "more", 332),
        copy_of("codet5").setting("special_tokens_map.json", "cls_token", "<pad>"),
    ] {
        assert_ne!(identity(changed), identity(copy_of("codet5")));
    }
}

#[test]
fn a_damaged_or_unknown_tokenizer_is_named() {
    let pieces = fs::read(sample("t5/spiece.model")).unwrap();
    let class =
        |copy: Scratch, name| copy.setting("tokenizer_config.json", "tokenizer_class", name);
    for (copy, cause) in [
        (
            copy_of("gpt2").with("merges.txt", "#version\nt n\u{e9}"),
            "merges.txt is damaged: line 2",
        ),
        (copy_of("gpt2").with("merges.txt", ""), "merges.txt is damaged"),
        (copy_of("gpt2").with("vocab.json", "[]"), "vocab.json is damaged"),
        (copy_of("gpt2").without("merges.txt"), "no tokenizer"),
        (
            copy_of("gpt2").with("added_tokens.json", json!({"x y": 900}).to_string()),
            "as token 900",
        ),
        (copy_of("bert").with("vocab.txt", "a\nb"), "vocab.txt is damaged"),
        (copy_of("bert").with("vocab.txt", b"[UNK]\n\xff"), "not valid UTF-8"),
        (
            copy_of("t5").with("spiece.model", &pieces[..pieces.len() / 2]),
            "spiece.model is damaged",
        ),
        (copy_of("t5").with("spiece.model", ""), "spiece.model is damaged"),
        (copy_of("t5").with("spiece.model", "version https://git-lfs.github.com"), "git lfs pull"),
        (class(copy_of("llama"), "YiTokenizer"), "needs a tokenizer.json"),
        (class(copy_of("llama"), "BertTokenizer"), "does not use tokenizer.model"),
    ] {
        let message = read(copy).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn no_damage_to_a_sentencepiece_model_causes_a_panic() {
    let text = expected().texts.pop().unwrap();
    for (name, file) in [("t5", "spiece.model"), ("plbart", "sentencepiece.bpe.model")] {
        let copy = copy_of(name).with("model.safetensors", "");
        let mut refused = 0;
        for bytes in mutations(&fs::read(copy.file(file)).unwrap(), 200) {
            fs::write(copy.file(file), bytes).unwrap();
            let vocabulary = Vocabulary::read(&folder(copy.path()).unwrap());
            let encoded = vocabulary.and_then(|vocabulary| vocabulary.encode_text(&text, ALL));
            refused += usize::from(encoded.is_err());
        }
        assert!((1..200).contains(&refused), "{refused}");
    }
}

/// These repositories have both kinds of files, so each checks the other.
#[test]
#[ignore = "needs a download from the hub"]
fn real_tokenizers_equal_their_own_tokenizer_json() {
    let texts = expected().texts;
    for (owner, name, old) in [
        ("FacebookAI", "roberta-base", &["vocab.json", "merges.txt"][..]),
        ("openai-community", "gpt2", &["vocab.json", "merges.txt"]),
        ("google-bert", "bert-base-uncased", &["vocab.txt"]),
        ("google-t5", "t5-small", &["spiece.model"]),
    ] {
        let with = |files: &[&str]| {
            let mut copy = Scratch::empty();
            for file in files.iter().chain(&["config.json", "tokenizer_config.json"]) {
                let path = published_file(&format!("{owner}/{name}"), file);
                copy = copy.with(file, fs::read(path).unwrap());
            }
            read(copy).unwrap()
        };
        let (built, whole) = (with(old), with(&["tokenizer.json"]));
        for text in &texts {
            assert_eq!(ids(&built, text), ids(&whole, text), "{name}: {text:?}");
        }
        assert_eq!(built.id("<extra_id_7>"), whole.id("<extra_id_7>"));
    }
}
