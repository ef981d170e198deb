//! The copy of a text that analyzers get. Nothing in it can silence them, and its lines stay where
//! they were.

use std::path::{Component, Path};

use flawlab_lang::TokenKind;
use flawlab_lang::c::{lex, spanned_tokens};

use crate::directives::{Directive, blank, directives, with_whole_tokens, without_directive_signs};
use crate::syntax::{Syntax, within};
use crate::{BuildContext, CompileError, Trust};

/// Attributes that tell clang's analyzer to look away.
const SILENCERS: [&str; 3] = ["suppress", "analyzer_noreturn", "__analyzer_noreturn__"];
/// Every other directive is blanked, such as `#pragma` and `#line`.
const HARMLESS: [&str; 11] = [
    "define", "undef", "if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif",
    "error",
];
const INCLUDING: [&str; 4] = ["include", "include_next", "import", "embed"];
const INCLUDE_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// Removes all that could silence an analyzer, unless the context allows suppressions. It fails on
/// an `#include` that the text may not make.
pub(crate) fn strip_suppressions(
    text: &str,
    context: &BuildContext,
) -> Result<String, CompileError> {
    let allowed_headers = match &context.trust {
        Trust::Suppressions => return Ok(text.to_owned()),
        _ if context.is_python => return Ok(without_python_comments(text)),
        Trust::Includes => None,
        Trust::Nothing { users_code } => Some(included_headers(users_code)),
    };
    let text = without_silencers(text);
    let mut copy = with_empty_comments(&text);
    for Directive { name, rest, span, last_line, .. } in directives(&text) {
        let is_include = INCLUDING.contains(&&*name);
        if is_include
            && let Some(allowed) = &allowed_headers
            && !allowed.contains(&rest)
            && !is_system_header(&rest, context)
        {
            let message = format!(
                "#{name} {rest:.80} is neither a system header nor one that the given code includes"
            );
            return Err(CompileError { line: Some(last_line), message });
        }
        let changes_meaning = name == "pragma" && (rest == "once" || rest.starts_with("pack"));
        if !(is_include || changes_meaning || HARMLESS.contains(&&*name)) {
            blank(&mut copy, span);
        }
    }
    Ok(copy)
}

/// Python of the same length, whose comments are blank. That also drops a `# coding:` line, which
/// would be wrong for a copy in UTF-8.
fn without_python_comments(text: &str) -> String {
    let mut copy = text.to_owned();
    let Some(syntax) = Syntax::parse_python(text) else { return copy };
    for comment in within(syntax.root()).filter(|node| node.kind() == "comment") {
        // To Python a lone carriage return ends the line, and what follows it is code.
        let length = text[comment.byte_range()].find('\r').unwrap_or(comment.byte_range().len());
        blank(&mut copy, comment.start_byte() + 1..comment.start_byte() + length);
    }
    copy
}

/// The text with whole tokens, and with each of the [`SILENCERS`] misspelt so that it has no effect.
fn without_silencers(text: &str) -> String {
    let text = with_whole_tokens(text);
    let mut copy = text.clone();
    for token in spanned_tokens(&text).filter(|token| SILENCERS.contains(&token.text)) {
        copy.replace_range(token.start + 3..token.start + 4, "Z");
    }
    copy
}

/// A text of the same length, whose comments are empty and whose literals can hold no directive.
fn with_empty_comments(text: &str) -> String {
    let mut copy = text.to_owned();
    for token in lex(text) {
        let span = token.span();
        if token.kind == TokenKind::Comment {
            let is_closed =
                token.text.len() >= 4 && token.text.starts_with("/*") && token.text.ends_with("*/");
            let end = if is_closed { span.end - 2 } else { span.end };
            blank(&mut copy, span.start + 2..end);
        } else if token.text.contains('\n') {
            // Compilers disagree on raw strings, and to some these lines would be directives.
            copy.replace_range(span, &without_directive_signs(token.text));
        }
    }
    copy
}

/// The headers that `text` includes by name, each with its quotes or angle brackets.
fn included_headers(text: &str) -> Vec<String> {
    directives(&without_silencers(text))
        .into_iter()
        .filter(|directive| INCLUDING.contains(&&*directive.name))
        .map(|directive| directive.rest)
        .filter(|spelt| header_name(spelt).is_some())
        .collect()
}

/// The name in `<name>` or `"name"`. A macro in its place could stand for any file.
fn header_name(spelt: &str) -> Option<&str> {
    let name = spelt.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    name.or_else(|| spelt.strip_prefix('"')?.strip_suffix('"'))
        .filter(|name| !name.contains(['>', '"', '\\']))
}

/// Whether only the compiler's own folders can hold it.
fn is_system_header(spelt: &str, context: &BuildContext) -> bool {
    let Some(name) = header_name(spelt).map(Path::new) else { return false };
    let variables = INCLUDE_VARIABLES.into_iter().filter_map(std::env::var_os);
    let mut folders = variables
        .flat_map(|list| Vec::from_iter(std::env::split_paths(&list)))
        .chain(context.include_folders());
    name.components().all(|part| matches!(part, Component::Normal(_)))
        && !name.to_string_lossy().contains(char::is_whitespace)
        && !folders.any(|folder| folder.join(name).exists())
}

#[cfg(test)]
mod tests {
    use flawlab_lang::c::Dialect;

    use super::*;

    #[test]
    fn comments_and_pragmas_are_blanked_and_no_line_moves() {
        let text =
            "a; // é\r\n/* x\ny */ # pra\\\ngma GCC x \\\n y\n#line 9\n#pragma pack(1)\n\"// b\";";
        let copy = strip_suppressions(text, &BuildContext::default()).unwrap();
        let lines: Vec<_> = copy.lines().map(str::trim_end).collect();
        assert_eq!(lines, ["a; //", "", "", "", "", "", "#pragma pack(1)", "\"// b\";"]);
    }

    #[test]
    fn untrusted_code_includes_only_system_headers_and_what_the_user_did() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["mine.h", "other.h"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let trust = Trust::Nothing { users_code: "#include \"mine.h\"\n#include NAME".into() };
        let context = BuildContext {
            folder: Some(folder.path().into()),
            trust,
            ..BuildContext::untrusted(Dialect::C)
        };
        for fine in ["#include <sys/types.h> // x", "#include \"stdio.h\"", "# include \"mine.h\""]
        {
            assert!(strip_suppressions(fine, &context).is_ok(), "{fine}");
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
            assert!(strip_suppressions(refused, &context).is_err(), "{refused}");
        }
        for hidden in ["??=include \"/x\"", "R\"(\n#include \"/x\"\n)\""] {
            assert!(
                !strip_suppressions(hidden, &context).unwrap().contains(['#', '=']),
                "{hidden}"
            );
        }
    }
}
