//! The copy of a text that analyzers get. Nothing in it can silence them, and its lines stay where
//! they were.

use std::ops::Range;
use std::path::{Component, Path};

use crate::{CompileError, Context, Trust};

/// Attributes that tell clang's analyzer to look away.
const SILENCERS: [&str; 3] = ["suppress", "analyzer_noreturn", "__analyzer_noreturn__"];
/// Every other directive is blanked, such as `#pragma` and `#line`.
const HARMLESS: [&str; 11] = [
    "define", "undef", "if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif",
    "error",
];
const INCLUDING: [&str; 4] = ["include", "include_next", "import", "embed"];
const INCLUDE_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// Fails on an `#include` that the text may not make.
pub(crate) fn disarm(text: &str, context: &Context) -> Result<String, CompileError> {
    if context.trust == Trust::Suppressions {
        return Ok(text.to_owned());
    }
    let allowed = match &context.trust {
        Trust::Nothing { users_code } => Some(Copy::of(users_code).includes()),
        _ => None,
    };
    let mut copy = Copy::of(text);
    for Directive { name, rest, bytes } in copy.directives() {
        let is_include = INCLUDING.contains(&&*name);
        let is_allowed =
            |allowed: &Vec<String>| allowed.contains(&rest) || is_system_header(&rest, context);
        if is_include && !allowed.as_ref().is_none_or(is_allowed) {
            let line =
                1 + copy.text[..bytes.end].iter().filter(|&&byte| byte == b'\n').count() as u32;
            let message = format!(
                "#{name} {rest:.80} is neither a system header nor one that the given code includes"
            );
            return Err(CompileError { line: Some(line), message });
        }
        let changes_meaning = name == "pragma" && (rest == "once" || rest.starts_with("pack"));
        if !(is_include || changes_meaning || HARMLESS.contains(&&*name)) {
            blank(&mut copy.text[bytes]);
        }
    }
    Ok(String::from_utf8_lossy(&copy.text).into_owned())
}

/// A directive, and the lines that it takes up.
pub(crate) struct DirectiveLine {
    pub name: String,
    pub rest: String,
    pub line: u32,
    pub last_line: u32,
    /// The byte at which it stood in the code that comes with it.
    pub at: usize,
}

/// The code of a text with its directives blanked, and those directives.
pub(crate) fn without_directives(text: &str) -> (String, Vec<DirectiveLine>) {
    let mut copy = Copy::of(text);
    let (mut found, mut line, mut counted) = (Vec::new(), 1, 0);
    for Directive { name, rest, bytes } in copy.directives() {
        let mut line_at = |at: usize| {
            line += copy.text[counted..at].iter().filter(|&&byte| byte == b'\n').count() as u32;
            counted = at;
            line
        };
        // A comment of several lines may stand before the `#`.
        let sign = copy.view[bytes.clone()].iter().position(u8::is_ascii_graphic).unwrap_or(0);
        let (line, last_line) = (line_at(bytes.start + sign), line_at(bytes.end));
        found.push(DirectiveLine { name, rest, line, last_line, at: bytes.start });
        blank(&mut copy.text[bytes]);
    }
    (String::from_utf8_lossy(&copy.text).into_owned(), found)
}

/// The name in `<name>` or `"name"`. A macro in its place could stand for any file.
fn header_name(spelt: &str) -> Option<&str> {
    let name = spelt.strip_prefix('<').and_then(|own| own.strip_suffix('>'));
    name.or_else(|| spelt.strip_prefix('"')?.strip_suffix('"'))
        .filter(|own| !own.contains(['>', '"', '\\']))
}

/// Whether only the compiler's own folders can hold it.
fn is_system_header(spelt: &str, context: &Context) -> bool {
    let Some(name) = header_name(spelt).map(Path::new) else { return false };
    let variables = INCLUDE_VARIABLES.into_iter().filter_map(std::env::var_os);
    let mut folders = variables
        .flat_map(|own| Vec::from_iter(std::env::split_paths(&own)))
        .chain(context.include_folders());
    name.components().all(|part| matches!(part, Component::Normal(_)))
        && !name.to_string_lossy().contains(char::is_whitespace)
        && !folders.any(|folder| folder.join(name).exists())
}

/// Keeps the line ends.
fn blank(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
}

struct Directive {
    name: String,
    rest: String,
    bytes: Range<usize>,
}

/// Two texts of equal length.
struct Copy {
    /// With empty comments.
    text: Vec<u8>,
    /// As a preprocessor sees it: comments and continuations are spaces, so a directive is one line.
    view: Vec<u8>,
}

impl Copy {
    fn of(text: &str) -> Self {
        let text = with_whole_tokens(text);
        let place = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        let mut copy = Self { text: text.clone().into_bytes(), view: Vec::new() };
        for token in flawlab_code::tokens(&text) {
            if SILENCERS.contains(&token) {
                copy.text[place(token).start + 3] = b'Z';
            } else if token.contains('\n') {
                // Compilers disagree on raw strings, and to some these lines would be directives.
                let marks =
                    copy.text[place(token)].iter_mut().filter(|byte| matches!(byte, b'#' | b':'));
                marks.for_each(|byte| *byte = b'.');
            }
        }
        copy.view = copy.text.clone();
        for comment in flawlab_code::comments(&text) {
            let Range { start, end } = place(comment);
            let is_closed =
                comment.len() >= 4 && comment.starts_with("/*") && comment.ends_with("*/");
            blank(&mut copy.text[start + 2..if is_closed { end - 2 } else { end }]);
            copy.view[start..end].fill(b' ');
        }
        for (at, _) in text.match_indices('\\') {
            if let Some(length) = continuation(&text[at..]) {
                copy.view[at..at + length].fill(b' ');
            }
        }
        copy
    }

    fn directives(&self) -> Vec<Directive> {
        let (mut found, mut start) = (Vec::new(), 0);
        for line in self.view.split(|&byte| byte == b'\n') {
            let (text, bytes) = (String::from_utf8_lossy(line), start..start + line.len());
            start = bytes.end + 1;
            let text = text.trim_start_matches(|own: char| !own.is_ascii_graphic());
            if let Some(text) = text.strip_prefix('#').or_else(|| text.strip_prefix("%:")) {
                let text = text.trim_start_matches(|own: char| !own.is_ascii_graphic());
                let (name, rest) = text.split_at(
                    text.find(|own: char| !own.is_alphanumeric() && own != '_')
                        .unwrap_or(text.len()),
                );
                found.push(Directive {
                    name: name.to_owned(),
                    rest: rest.trim().to_owned(),
                    bytes,
                });
            }
        }
        found
    }

    fn includes(&self) -> Vec<String> {
        let own = self.directives().into_iter().filter(|own| INCLUDING.contains(&&*own.name));
        own.map(|own| own.rest).filter(|spelt| header_name(spelt).is_some()).collect()
    }
}

/// The length of the backslash and line end that `text` starts with.
fn continuation(text: &str) -> Option<usize> {
    let rest = text.strip_prefix('\\')?.trim_start_matches([' ', '\t', '\r', '\x0b', '\x0c']);
    Some(text.len() - rest.strip_prefix('\n')?.len())
}

/// Takes out what lets a compiler see other tokens than we do: trigraphs, lone carriage returns, and
/// line breaks inside a token. Those breaks follow the line that they were in.
fn with_whole_tokens(text: &str) -> String {
    let (mut whole, mut rest, mut owed) = (String::with_capacity(text.len()), text, 0);
    while let Some(first) = rest.chars().next() {
        let (mut taken, before) = (first.len_utf8(), whole.chars().next_back().unwrap_or(' '));
        match (first, continuation(rest)) {
            (_, Some(length)) if !before.is_whitespace() => (taken, owed) = (length, owed + 1),
            (_, Some(length)) => {
                whole.push_str("\\\n");
                taken = length;
            }
            ('=' | '/' | '\'', _) if whole.ends_with("??") => whole.push('?'),
            ('\r', _) if rest.starts_with("\r\n") => {}
            ('\r' | '\n', _) => whole.push_str(&"\n".repeat(1 + std::mem::take(&mut owed))),
            ('\0', _) => whole.push(' '),
            _ => whole.push(first),
        }
        rest = &rest[taken..];
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    #[test]
    fn comments_and_pragmas_are_blanked_and_no_line_moves() {
        let text =
            "a; // é\r\n/* x\ny */ # pra\\\ngma GCC x \\\n y\n#line 9\n#pragma pack(1)\n\"// b\";";
        let copy = disarm(text, &Context::default()).unwrap();
        let lines: Vec<_> = copy.lines().map(str::trim_end).collect();
        assert_eq!(lines, ["a; //", "", "", "", "", "", "#pragma pack(1)", "\"// b\";"]);
    }

    #[test]
    fn untrusted_code_includes_only_system_headers_and_what_the_user_did() {
        let folder = tempfile::tempdir().unwrap();
        ["own.h", "other.h"]
            .iter()
            .for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
        let trust = Trust::Nothing { users_code: "#include \"own.h\"\n#include NAME".into() };
        let context = Context {
            folder: Some(folder.path().into()),
            trust,
            ..Context::untrusted(Language::C)
        };
        for fine in ["#include <sys/types.h> // x", "#include \"stdio.h\"", "# include \"own.h\""] {
            assert!(disarm(fine, &context).is_ok(), "{fine}");
        }
        for refused in [
            "#include \"other.h\"",
            "#include </x>",
            "#include <sys/../../x>",
            "#include <a//../../x>",
            "#include <a/*/../../*/x>",
            "#include NAME",
            "%:include \"/x\"",
            "/\\\n* */#/*\n*/inc\\\nlude \"/x\"",
            "x;\r#embed \"/x\"",
            "\u{feff}\x0c#import \"/x\"",
        ] {
            assert!(disarm(refused, &context).is_err(), "{refused}");
        }
        for hidden in ["??=include \"/x\"", "R\"(\n#include \"/x\"\n)\""] {
            assert!(!disarm(hidden, &context).unwrap().contains(['#', '=']), "{hidden}");
        }
    }
}
