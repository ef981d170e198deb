//! The top-level declarations of a file, found by their tokens.

use std::ops::Range;

use super::live::live_tokens;
use crate::token::{Token, closing, is_name, outermost};

/// What a declaration declares.
#[derive(Debug, Clone, PartialEq)]
pub enum ItemKind {
    Function {
        opening_brace: usize,
    },
    Prototype,
    Variable,
    /// A structure, union or class, with the text between its braces.
    Structure {
        body: Range<usize>,
    },
    Enumeration {
        body: Range<usize>,
    },
    /// A `typedef`. Its target is the name of another item, or a word such as `int`.
    Alias {
        target: String,
        is_pointer: bool,
    },
    /// A `typedef` of a function, or of a pointer to one.
    FunctionType,
}

/// One name that a file declares outside any function or class.
#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    pub range: Range<usize>,
    /// The tokens before its name.
    pub head: Vec<String>,
    /// The namespaces around it, from the outermost. An unnamed one is empty.
    pub namespaces: Vec<String>,
}

/// The items of a file, in order. Only the first live branch of each `#if` is read.
pub fn items(file: &str) -> Vec<Item> {
    items_among(&Vec::from_iter(live_tokens(file).into_iter().filter(|token| token.text != "#")))
}

/// Does the same for tokens that hold no directive.
pub(super) fn items_among(tokens: &[Token<'_>]) -> Vec<Item> {
    let (mut items, mut scopes) = (Vec::<Item>::new(), Vec::new());
    let (mut start, mut at) = (0, 0);
    while let Some(token) = tokens.get(at) {
        let head = &tokens[start..at];
        let known = items.len();
        let end = || closing(&tokens[at..]).map_or(tokens.len() - 1, |length| at + length);
        match token.text {
            "{" if opens_scope(head) => {
                let keyword = head.iter().rposition(|token| token.text == "namespace");
                scopes
                    .push(keyword.map(|at| {
                        String::from_iter(head[at + 1..].iter().map(|token| token.text))
                    }));
            }
            "{" if head.is_empty() || is_function_head(head) => {
                let (kind, last) = (ItemKind::Function { opening_brace: token.start }, end());
                if let Some(name) = function_name(head) {
                    items.push(item(kind, &tokens[start..=last], name));
                } else if let Some(old) =
                    items.iter().rposition(|item| item.kind == ItemKind::Prototype)
                {
                    // An old-style definition declares its parameters before the brace.
                    items.truncate(old + 1);
                    items[old].kind = kind;
                    items[old].range.end = tokens[last].end();
                }
                at = last;
            }
            "{" | "(" => {
                at = end() + 1;
                continue;
            }
            "}" => {
                scopes.pop();
            }
            ";" => items.extend(declarations(&tokens[start..=at])),
            _ => {
                at += 1;
                continue;
            }
        }
        for item in items.iter_mut().skip(known) {
            item.namespaces = scopes.iter().flatten().cloned().collect();
        }
        at += 1;
        start = at;
    }
    items
}

fn opens_scope(head: &[Token<'_>]) -> bool {
    head.iter().any(|token| token.text == "namespace")
        || head
            .last_chunk()
            .is_some_and(|[word, language]| word.text == "extern" && language.text.starts_with('"'))
}

fn is_function_head(head: &[Token<'_>]) -> bool {
    let ends_as_one = head
        .last()
        .is_some_and(|last| [")", "const", "noexcept", "override", "final"].contains(&last.text));
    ends_as_one && outermost(head).all(|at| head[at].text != "=") && function_name(head).is_some()
}

/// Macros such as `API(int)` and `NONNULL(1)` look like the name, and `P_((int))` follows it.
fn function_name(head: &[Token<'_>]) -> Option<usize> {
    let text = |at: usize| head.get(at).map_or("", |token| token.text);
    let before_value = outermost(head).take_while(|at| text(*at) != "=");
    let names = before_value.filter(|at| text(at + 1) == "(" && text(at + 2) != "*");
    let names = names.filter(|at| is_name(text(*at)) && !text(*at).starts_with("__attribute"));
    let names = Vec::from_iter(names.map(|at| at - usize::from(at > 0 && text(at + 2) == "(")));
    let is_lower_case = |at: &&usize| text(**at).contains(char::is_lowercase);
    names.iter().find(is_lower_case).or(names.last()).copied()
}

fn item(kind: ItemKind, tokens: &[Token<'_>], name: usize) -> Item {
    Item {
        kind,
        name: tokens[name].text.into(),
        range: tokens[0].start..tokens[tokens.len() - 1].start + 1,
        head: tokens[..name].iter().take(32).map(|token| token.text.into()).collect(),
        namespaces: Vec::new(),
    }
}

/// What one statement declares. It ends in its semicolon.
fn declarations(tokens: &[Token<'_>]) -> Vec<Item> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let top = Vec::from_iter(outermost(tokens));
    let is_alias = top.iter().any(|at| text(*at) == "typedef");
    let keyword = top.iter().find(|at| ["struct", "union", "class", "enum"].contains(&text(**at)));
    let brace = top.iter().take_while(|at| text(**at) != "=").find(|at| text(**at) == "{");
    if let Some(name) = function_name(tokens).filter(|_| !is_alias && brace.is_none()) {
        return vec![item(ItemKind::Prototype, tokens, name)];
    }

    let mut items = Vec::new();
    let tag = match brace {
        Some(&brace) if keyword.is_some() => tag_before(&tokens[..brace]),
        _ => keyword.map(|at| at + 1).filter(|at| is_name(text(*at))),
    };
    let is_type = |at: &&usize| is_name(text(**at)) && !["typedef", "const"].contains(&text(**at));
    let mut target = tag.or(top.iter().find(is_type).copied()).map_or("", text).to_owned();
    if let (Some(&keyword), Some(&brace)) = (keyword, brace) {
        let end = brace + closing(&tokens[brace..]).unwrap_or_default();
        let body = tokens[brace].start + 1..tokens[end].start.max(tokens[brace].start + 1);
        let is_enumeration = text(keyword) == "enum";
        let kind = if is_enumeration {
            ItemKind::Enumeration { body }
        } else {
            ItemKind::Structure { body }
        };
        if tag.is_none() {
            target = format!("unnamed at {}", tokens[brace].start);
        }
        items.push(Item { name: target.clone(), ..item(kind, tokens, keyword) });
    }
    let mut is_in_value = false;
    for at in top {
        is_in_value = (is_in_value || text(at) == "=") && text(at) != ",";
        let is_declared = at > 0 && !is_in_value && Some(at) != tag && is_name(text(at));
        let is_callback = text(at) == "(" && text(at + 1) == "*" && is_name(text(at + 2));
        if is_callback && !is_in_value {
            let kind = if is_alias { ItemKind::FunctionType } else { ItemKind::Variable };
            items.push(item(kind, tokens, at + 2));
        } else if is_declared && ["[", "=", ",", ";"].contains(&text(at + 1)) {
            let alias = ItemKind::Alias { target: target.clone(), is_pointer: text(at - 1) == "*" };
            items.push(item(if is_alias { alias } else { ItemKind::Variable }, tokens, at));
        }
    }
    items
}

/// The name of the type that `head` opens. A template's parameters and macros may stand before it,
/// and base classes after it.
fn tag_before(head: &[Token<'_>]) -> Option<usize> {
    let before_bases = Vec::from_iter(outermost(head).take_while(|at| head[*at].text != ":"));
    let is_keyword = |at: &usize| ["struct", "union", "class", "enum"].contains(&head[*at].text);
    let after_keyword = &before_bases[before_bases.iter().rposition(is_keyword)? + 1..];
    let is_tag = |at: &usize| {
        let is_macro = head.get(at + 1).is_some_and(|next| next.text == "(");
        is_name(head[*at].text) && head[*at].text != "final" && !is_macro
    };
    after_keyword.iter().copied().take_while(|at| head[*at].text != "<").filter(is_tag).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_declaration_is_named() {
        let file = "extern \"C\" {\nAPI(int) open_it(int) NONNULL(1);\nint old P_((int));\n\
            typedef struct node { int (*f)(int); } node_t, *node_p;\nenum mode { A, B };\n\
            static const char *names[] = {\"a\", f(1)}, other;\nint k(a) int a; { return a; }\n}\n\
            namespace { void hidden() { if (1) {} } }";
        let items = items(file);
        assert_eq!(
            Vec::from_iter(items.iter().map(|item| &*item.name)).join(" "),
            "open_it old node node_t node_p mode names other k hidden"
        );
        assert_eq!(items[4].kind, ItemKind::Alias { target: "node".into(), is_pointer: true });
        assert_eq!(&file[items[8].range.clone()], "int k(a) int a; { return a; }");
        assert!(items[9].namespaces == [""] && items[8].namespaces.is_empty());
    }
}
