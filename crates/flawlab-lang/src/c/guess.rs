//! Telling C++ from C by its tokens.

use std::sync::LazyLock;

use regex::Regex;

use super::tokens::tokens;
use crate::token::is_name;

const CPP_HEADERS: [&str; 5] = ["iostream", "vector", "cstdio", "cstdlib", "cstring"];

/// Whether `text` has a declaration, a statement or an expression that only C++ has.
pub(super) fn looks_like_cpp(text: &str) -> bool {
    // Every rule below needs one of these words, and most C has none, which saves lexing it.
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let keywords = "auto|class|delete|include|namespace|new|nullptr|template|throw|try";
        Regex::new(&format!(r"(?-u)::|_cast|\b({keywords})\b")).expect("the pattern is a constant")
    });
    if !WORDS.is_match(text) {
        return false;
    }
    // A header of C may spell its casts and null pointers differently for users of C++.
    let serves_both =
        text.contains("__cplusplus") && tokens(text).any(|token| token == "__cplusplus");
    let windows = tokens(text).scan([""; 3], |window, next| {
        *window = [window[1], window[2], next];
        Some(*window)
    });
    windows.skip(2).any(|[before, token, next]| {
        is_cpp_declaration(before, token, next)
            || (!serves_both && hints_at_cpp(token, next) && is_keyword(before, token, next))
    })
}

/// Whether two tokens in a row are likelier to be C++ than C. It is only a hint, since C may use the
/// keywords of C++ as names, and `::` in inline assembly. That suits a caller that can try both.
///
/// The graph builder picks its first grammar by this, so a change here changes stored graphs.
pub fn hints_at_cpp(token: &str, next: &str) -> bool {
    match token {
        "::" => next != ":",
        "nullptr" | "template" | "static_cast" | "reinterpret_cast" | "const_cast" => next != "->",
        "new" | "delete" | "throw" | "auto" => is_name(next) || next.starts_with('$'),
        "try" => next == "{",
        _ => false,
    }
}

/// Whether a `token` that hints at C++ stands where a name of C could not.
fn is_keyword(before: &str, token: &str, next: &str) -> bool {
    let starts_statement = matches!(before, ";" | "{" | "}" | ")" | "else");
    match token {
        "static_cast" | "reinterpret_cast" | "const_cast" => next == "<",
        // In inline assembly, `::` follows a string or another colon.
        "::" => is_name(next) && !before.ends_with(['"', ':']),
        "new" => matches!(before, "=" | "(" | "return"),
        "nullptr" => matches!(before, "=" | "==" | "!=" | "(" | "," | "return"),
        "delete" | "throw" | "try" => starts_statement,
        _ => false,
    }
}

fn is_cpp_declaration(first: &str, second: &str, third: &str) -> bool {
    match (first, second, third) {
        ("using", "namespace", _) | ("template", "<", _) | ("class" | "namespace", _, "{") => true,
        (scope, "::", _) => scope.starts_with(char::is_alphabetic) && scope != "volatile",
        ("include", "<", header) => CPP_HEADERS.contains(&header),
        // In C, `auto` is followed by a type.
        ("auto", name, "=") => is_name(name),
        _ => false,
    }
}
