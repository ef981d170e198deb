//! Which functions of C and C++ can be renamed, and where their names stand.

use std::collections::HashSet;
use std::ops::Range;

use super::code::Code;
use super::head::Head;
use super::macros::Macros;
use super::words::{
    is_called_by_name, is_cpp_library_name, is_tag_keyword, looks_like_macro, takes_member,
};
use crate::outline::{Names, words};

/// Every token that is spelt like a function is renamed with it, so a variable may shadow one. A
/// name stays if it may also be that of a member.
pub fn function_names<'a>(
    code: &Code<'a>,
    macros: &Macros<'a>,
    heads: &[Head],
    is_cpp: bool,
) -> Names<'a> {
    let mut names = Names::default();
    let mut definitions = HashSet::new();
    let has_own_header = code.directives.iter().any(|directive| {
        directive.keyword() == "include"
            && directive.tokens.get(1).is_some_and(|file| file.text != "<")
    });
    for head in heads {
        let Some(name) = head.name else { continue };
        definitions.insert(name);
        let word = code.text(name);
        let mut body = (head.body..code.after(head.body)).map(|index| code.text(index));
        // With no return type, it may be a constructor.
        let is_special_in_cpp =
            name == head.start || is_cpp_library_name(word) || head.has(code, "\"C\"");
        if head.is_member
            || (has_own_header && !head.has(code, "static"))
            || is_called_by_name(word)
            || looks_like_macro(word)
            || macros.captured.contains(word)
            || (is_cpp && is_special_in_cpp)
            || is_macro_head(code, head)
            || body.any(|word| macros.introspecting.contains(word) || (is_cpp && word == "this"))
        {
            names.kept.insert(word);
        }
    }
    let defined: HashSet<&str> = definitions.iter().map(|&name| code.text(name)).collect();
    // A fragment of C++ may call an overload that is declared elsewhere.
    let may_be_overloaded = is_cpp && !defined.contains("main");
    let bodies: HashSet<usize> = heads.iter().map(|head| head.body).collect();
    let mut seen = HashSet::new();
    let (mut spelt_until, mut body_end) = (0, 0);
    for (index, token) in code.tokens.iter().enumerate() {
        let (previous, word, next) = (code.previous(index), token.text, code.text(index + 1));
        if bodies.contains(&index) {
            body_end = code.after(index);
        }
        if macros.obscuring.contains(word) {
            // A macro that pastes tokens may put together the name of any function.
            names.kept = defined;
            break;
        } else if next == "(" && macros.spelling.contains(word) {
            spelt_until = spelt_until.max(code.after(index + 1));
        }
        if let Some(string) = word.strip_prefix('"') {
            let callee = code.parent[index].map_or("", |open| code.previous(open));
            if names_symbol(callee) {
                names.kept.extend(words(string));
            }
        }
        if !defined.contains(word) {
            continue;
        }
        names.mentions.push(*token);
        // If a body is the first to mention it, a header declares it.
        let is_declared_elsewhere = seen.insert(word) && index < body_end;
        let callee = code.parent[index].map_or("", |open| code.previous(open));
        let is_macro_argument = next != "(" && (takes_member(callee) || macros.is_unknown(callee));
        // Outside a body, a name in brackets may be a field, as in `int (*name)(void);`.
        let may_be_field = index >= body_end
            && code.parent[index].is_some()
            && (previous == "*" || next == ";")
            && !definitions.contains(&index);
        if matches!(previous, "." | "->" | "::")
            || is_tag_keyword(previous)
            || index < spelt_until
            || is_macro_argument
            || may_be_field
            || is_declared_elsewhere
            || (may_be_overloaded && !definitions.contains(&index))
        {
            names.kept.insert(word);
        }
    }
    names
}

/// Whether the head is a macro's call, as in `module_hook(name) {`, whose arguments have no types.
fn is_macro_head(code: &Code<'_>, head: &Head) -> bool {
    let is_bare =
        |parameter: &Range<usize>| parameter.len() == 1 && code.text(parameter.start) != "void";
    head.name == Some(head.start)
        && code.previous(head.body) != ";"
        && head.parameter_list(code).iter().any(is_bare)
}

/// Whether a string in the brackets after `word` may name a symbol.
fn names_symbol(word: &str) -> bool {
    matches!(
        word,
        "dlsym" | "alias" | "ifunc" | "weakref" | "asm" | "__asm__" | "volatile" | "__volatile__"
    )
}
