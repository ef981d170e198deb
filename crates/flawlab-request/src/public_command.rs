//! The form of a `cmd:` line that may be stored and shown.
//!
//! A command line can hold a key anywhere, so a word is kept only if it is of a kind that is known to
//! be harmless: a flag's name, a path, a small number, a short plain word or a model's name.

use std::path::Path;

use flawlab_core::seed;
use flawlab_endpoint::public_url;

/// The value of a flag or variable is a secret if a word of its name is one of these…
const SECRET_WORDS: [&str; 13] = [
    "key", "token", "pass", "pw", "pwd", "pin", "sig", "user", "login", "header", "session", "otp",
    "pat",
];
/// …or if its name holds one of these anywhere.
const SECRET_PARTS: [&str; 9] =
    ["secret", "passw", "passphrase", "apikey", "auth", "cred", "bearer", "cookie", "jwt"];
/// These usually give a key, a password, a token, a login or a header.
const SECRET_LETTERS: [&str; 5] = ["-k", "-p", "-t", "-u", "-H"];
const KEY_PREFIXES: [&str; 6] = ["sk-", "sk_", "hf_", "pk-", "xox", "key-"];
/// The values of these are names of models or modules, which may be long and irregular.
const NAMING_WORDS: [&str; 6] = ["model", "checkpoint", "tokenizer", "adapter", "base", "m"];
const COUNTING_WORDS: [&str; 10] =
    ["seed", "max", "min", "limit", "len", "length", "size", "step", "steps", "budget"];
const FILE_ENDINGS: [&str; 12] =
    ["py", "sh", "json", "jsonl", "txt", "log", "csv", "pt", "bin", "pkl", "toml", "yaml"];

/// Hides each word of `line` that may be a secret. A line that is all harmless stays as it was typed.
pub fn public_command(line: &str) -> String {
    if Path::new(line).is_file() {
        return line.to_owned();
    }
    let Some(words) = shlex::split(line) else { return hidden(line) };
    let previous_words = [""].into_iter().chain(words.iter().map(String::as_str));
    let public: Vec<_> =
        previous_words.zip(&words).map(|(before, word)| public_word(before, word)).collect();
    // A comment is in the line, but not among its words.
    if public == words && !line.contains('#') { line.to_owned() } else { public.join(" ") }
}

fn public_word(before: &str, word: &str) -> String {
    let is_name = |name: &str| {
        name.len() <= 40 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let flag = Some(before).filter(|before| before.starts_with('-') && !before.contains('='));
    match word.split_once('=') {
        // Base64 ends in `=`, and is no variable.
        Some((name, value))
            if is_name(name)
                && !value.trim_matches('=').is_empty()
                && !flag.is_some_and(is_secret) =>
        {
            format!("{name}={}", public_value(name, value))
        }
        _ if is_flag(word) => word.to_owned(),
        _ if before.is_empty() && is_name(word) => word.to_owned(),
        _ => public_value(flag.unwrap_or_default(), word),
    }
}

/// A single dash may have a value right after its letter, as in `-psecret`.
fn is_flag(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(name) => {
            name.len() <= 40
                && name
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
        }
        None => word.starts_with('-') && word.len() <= 3,
    }
}

fn words_of(name: &str) -> Vec<String> {
    name.split(['-', '_', '.']).map(str::to_lowercase).collect()
}

fn is_secret(name: &str) -> bool {
    let lower = name.to_lowercase();
    SECRET_LETTERS.contains(&name)
        || SECRET_PARTS.iter().any(|part| lower.contains(part))
        || lower.ends_with("token")
        || words_of(name).iter().any(|word| SECRET_WORDS.contains(&&**word))
}

/// `name` is the flag or variable that `value` belongs to, if any.
fn public_value(name: &str, value: &str) -> String {
    let is_variable = !name.is_empty() && !name.starts_with('-') && name == name.to_uppercase();
    let is_naming = words_of(name).last().is_some_and(|word| NAMING_WORDS.contains(&&**word));
    let is_key = KEY_PREFIXES.iter().any(|prefix| value.starts_with(prefix));
    match value {
        _ if Path::new(value).exists() => value.to_owned(),
        _ if is_count(name, value) => value.to_owned(),
        _ if SECRET_LETTERS.contains(&name) && (is_small_number(value) || is_new_file(value)) => {
            value.to_owned()
        }
        // A rotated key must not rename the model, so nothing of it is kept.
        _ if is_secret(name) || is_key => "[hidden]".to_owned(),
        _ if value.starts_with("http://") || value.starts_with("https://") => public_url(value),
        _ if value.is_empty() || value.split(',').all(is_small_number) || is_new_file(value) => {
            value.to_owned()
        }
        _ if is_naming && is_model_name(value) || !is_variable && is_plain(value) => {
            value.to_owned()
        }
        _ => hidden(value),
    }
}

/// Sixteen bits of a hash tell two commands apart, and are too few to give a value away.
fn hidden(value: &str) -> String {
    format!("[hidden-{:.4}]", seed::short_hash(value))
}

/// Whether it is a number too short to be a secret, or one that its name shows to be a setting.
fn is_count(name: &str, value: &str) -> bool {
    let is_setting = words_of(name).iter().any(|word| COUNTING_WORDS.contains(&&**word));
    value.parse::<u64>().is_ok() && (value.len() <= 3 || is_setting)
}

fn is_small_number(value: &str) -> bool {
    value.parse::<f64>().is_ok() && value.split('.').next().is_some_and(|whole| whole.len() <= 5)
}

/// Whether it looks like a file that the program may go on to write.
fn is_new_file(value: &str) -> bool {
    let path = Path::new(value);
    let has_ending =
        path.extension().is_some_and(|ending| FILE_ENDINGS.iter().any(|known| ending == *known));
    let is_in_a_folder = path.parent().is_some_and(|folder| folder != "/" && folder.is_dir());
    !value.contains(|c: char| c.is_whitespace() || ":?=@".contains(c))
        && (has_ending || is_in_a_folder)
}

fn is_model_name(value: &str) -> bool {
    let is_short = |part: &str| part.len() <= 20 && part.chars().all(|c| c.is_ascii_alphanumeric());
    value.split(['-', '_', '.', '/', ':']).all(is_short) && !is_secret(value)
}

/// Whether it is a short plain word, such as `answer`, `zero-shot`, `bf16` or `cuda:0`.
fn is_plain(value: &str) -> bool {
    let is_word = |part: &str| {
        let letters =
            if part.starts_with("python") { part.trim_end_matches(char::is_numeric) } else { part };
        part.len() <= 12 && letters.chars().all(|c| c.is_ascii_lowercase())
    };
    let is_tag = |part: &str| part.len() <= 4 && part.chars().all(|c| c.is_ascii_alphanumeric());
    let parts: Vec<_> = value.split(['-', '_', '.', ':', ',']).collect();
    !value.starts_with('-')
        && parts.len() <= 3
        && parts.iter().all(|part| is_word(part) || is_tag(part))
        && !is_secret(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_commands_stay_as_they_were_typed() {
        for line in [
            "python3 -u detect.py answer weights.pt",
            "env A=1 python3.12 run.py --seed 123456 --max-token 2048 --pass 2",
            "./run --model Qwen/Qwen2.5-Coder-7B-Instruct --device cuda:0 --max-tokens 512 -t 0.5",
            "env CUDA_VISIBLE_DEVICES=0,1 python -m lab.detector --mode=zero-shot --log 'out.log'",
        ] {
            assert_eq!(public_command(line), line);
        }
    }

    #[test]
    fn a_secret_is_hidden_wherever_it_stands() {
        for (line, secret) in [
            ("env TOKEN=swordfish prog", "swordfish"),
            ("env ANYTHING=swordfish prog", "swordfish"),
            ("prog --api-key swordfish", "swordfish"),
            ("prog --password=1234", "1234"),
            ("prog -pswordfish", "swordfish"),
            ("prog --account Zq81xTr0aa", "Zq81"),
            ("prog sk-abc-def", "abc"),
            ("prog dGhpcyBpcyBh==", "dGhp"),
            ("prog https://me:swordfish@host/v1", "swordfish"),
            ("prog postgres://me:swordfish@host/a.db", "swordfish"),
            ("curl -H 'Authorization: Bearer swordfish' x", "swordfish"),
            ("sh -c 'K=swordfish python a.py'", "swordfish"),
            ("prog 'swordfish", "swordfish"),
            ("prog # swordfish", "swordfish"),
        ] {
            assert!(!public_command(line).contains(secret), "{}", public_command(line));
        }
    }

    #[test]
    fn a_rotated_key_keeps_the_name_and_another_setting_does_not() {
        assert_eq!(public_command("env API_KEY=one prog"), public_command("env API_KEY=two prog"));
        assert_ne!(public_command("sh -c 'echo 1'"), public_command("sh -c 'echo 2'"));
    }
}
