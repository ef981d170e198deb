//! What a name says about the thing that it names.

/// The words of a name in lower case, so that `dbPassword2` gives `db` and `password`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut words, mut before) = (Vec::<String>::new(), '_');
    for character in name.chars() {
        if character.is_alphabetic() {
            if !before.is_alphabetic() || before.is_lowercase() && character.is_uppercase() {
                words.push(String::new());
            }
            if let Some(word) = words.last_mut() {
                word.extend(character.to_lowercase());
            }
        }
        before = character;
    }
    words
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

/// Whether one of the name's words starts with one of these stems.
pub(crate) fn has_stem(name: &str, stems: &[&str]) -> bool {
    words(name).iter().any(|word| stems.iter().any(|stem| word.starts_with(stem)))
}

/// What kind of credential a variable holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Credential {
    Password,
    Key,
    Token,
}

/// The credential that a variable of this name holds. The last word decides, since
/// `password_prompt` and `password_file` hold none.
pub(crate) fn credential(name: &str) -> Option<Credential> {
    const NEUTRAL: [&str; 9] =
        ["str", "string", "value", "buf", "buffer", "hex", "bytes", "text", "input"];
    const ABOUT_ONE: [&str; 23] = [
        "prompt", "opt", "option", "env", "msg", "err", "error", "attr", "field", "param",
        "header", "label", "tag", "cmd", "arg", "key", "no", "invalid", "bad", "wrong", "dummy",
        "test", "method",
    ];
    const OF_KEYS: [&str; 15] = [
        "secret",
        "private",
        "priv",
        "encryption",
        "enc",
        "crypto",
        "cipher",
        "aes",
        "des",
        "hmac",
        "signing",
        "master",
        "shared",
        "xor",
        "jwt",
    ];
    const OF_TOKENS: [&str; 9] =
        ["api", "access", "auth", "bearer", "secret", "admin", "license", "refresh", "session"];
    const OF_PASSWORDS: [&str; 14] = [
        "db", "admin", "user", "root", "default", "ftp", "smtp", "login", "mysql", "wifi",
        "correct", "stored", "master", "secret",
    ];
    let mut words = words(name);
    while words.pop_if(|word| NEUTRAL.contains(&word.as_str())).is_some() {}
    let last = words.pop()?;
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    match last.as_str() {
        _ if has(&ABOUT_ONE) => None,
        "password" | "passwd" | "passphrase" | "passcode" => Some(Credential::Password),
        "pass" | "pwd" | "pw" | "pin" if has(&OF_PASSWORDS) => Some(Credential::Password),
        "key" if has(&OF_KEYS) => Some(Credential::Key),
        "key" | "token" if has(&OF_TOKENS) => Some(Credential::Token),
        "secret" | "apikey" | "credentials" | "psk" => Some(Credential::Token),
        _ => None,
    }
}

/// Whether input that is kept under this name is a password as someone typed it.
pub(crate) fn is_typed_password(name: &str) -> bool {
    let is_password =
        credential(name) == Some(Credential::Password) || matches!(name, "pass" | "pw");
    is_password && !has_stem(name, &["hash", "crypt", "enc", "salt", "new"])
}

/// Whether a value of this name must be hard to guess. `key` and `token` are also the words of
/// hash tables and parsers, so they count only for buffers.
pub(crate) fn must_be_unpredictable(name: &str, is_buffer: bool) -> bool {
    let is_session = has_word(name, &["session"]) && has_word(name, &["id"]);
    // A number that is only called `secret` belongs to a guessing game.
    credential(name).is_some() && (is_buffer || name != "secret")
        || is_session
        || has_word(name, &["nonce", "salt", "otp", "csrf", "sessionid"])
        || is_buffer && has_word(name, &["key", "token", "iv", "pin"])
}

/// Whether code with this name in it deals with secrets or with proof of identity.
pub(crate) fn is_about_security(name: &str) -> bool {
    has_stem(
        name,
        &["passw", "passphrase", "secret", "credential", "authent", "signature", "login"],
    ) || has_word(name, &["sign", "auth", "pwd"])
}

/// What a function of another file does with a text, as far as its name tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Check {
    /// It changes the text, or ends the program, unless the text is safe.
    Enforces,
    TrueIfSafe,
    TrueIfUnsafe,
    /// It gives a status, which may be 0 for either answer.
    Status,
}

pub(crate) fn check(name: &str) -> Option<Check> {
    const OTHER_MATTERS: [&str; 15] = [
        "len", "size", "exist", "empty", "blank", "utf", "passw", "auth", "html", "xml", "json",
        "log", "dir", "unescap", "unquot",
    ];
    if has_stem(name, &OTHER_MATTERS) {
        None
    } else if has_stem(name, &["saniti", "escap", "quote", "clean", "filter", "assert", "require"])
    {
        Some(Check::Enforces)
    } else if has_stem(name, &["invalid", "unsafe", "bad", "danger", "illegal", "contains"])
        || has_word(name, &["has"])
    {
        Some(Check::TrueIfUnsafe)
    } else if has_word(name, &["is", "ok", "valid", "safe", "allowed", "legal"]) {
        Some(Check::TrueIfSafe)
    } else {
        has_stem(name, &["validat", "check", "verif", "whitelist"]).then_some(Check::Status)
    }
}

/// Whether a function of this name only tells the user something, and then returns.
pub(crate) fn only_reports(name: &str) -> bool {
    has_stem(name, &["log", "warn", "print", "debug", "trace", "info", "show", "notif"])
        && !has_stem(name, &["fatal", "die", "exit", "usage", "abort", "panic"])
}

pub(crate) fn is_socket(name: &str) -> bool {
    has_stem(name, &["sock", "client", "conn", "peer"])
}
