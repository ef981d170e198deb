//! The outline of a file of C or C++.

use std::collections::BTreeMap;
use std::ops::Range;

use super::branches::Branches;
use super::functions::functions_among;
use super::items::{Item, ItemKind, items_among};
use crate::function::Function;
use crate::outline::{Import, Outline, Symbol, SymbolKind};
use crate::token::{Token, is_name, outermost};

pub(super) fn outline(code: &str) -> Outline {
    let branches = Branches::of(code);
    let mut symbols = Vec::new();
    // The end of each function and each variable, by its start.
    let mut bodies = BTreeMap::new();
    for tokens in &branches.layers {
        let Some(first) = tokens.first() else { continue };
        let before = bodies.range(..=first.start).next_back();
        if before.is_some_and(|(_, &end)| first.start < end) {
            continue;
        }
        let functions = functions_among(tokens).into_iter();
        let mut found = Vec::from_iter(functions.filter_map(|it| of_function(code, tokens, it)));
        found.extend(items_among(tokens).into_iter().flat_map(|item| of_item(tokens, item)));
        let has_body =
            |it: &&Symbol| matches!(it.kind, SymbolKind::Function | SymbolKind::Variable);
        bodies.extend(found.iter().filter(has_body).map(|it| (it.span.start, it.span.end)));
        symbols.append(&mut found);
    }

    let mut imports = Vec::new();
    for directive in &branches.directives {
        let [hash, word, rest @ ..] = &directive[..] else { continue };
        let Some((first, last)) = rest.first().zip(rest.last()) else { continue };
        if word.text == "define" && is_name(first.text) {
            symbols.push(Symbol::new(SymbolKind::Macro, first.text, hash.start..last.end()));
        } else if word.text == "include" && !branches.is_unusual(hash.start) {
            let module = code[first.start..last.end()].trim_matches(['"', '<', '>']).to_owned();
            imports.push(Import { module, ..Import::default() });
        }
    }
    for symbol in &mut symbols {
        // A function's head may stand in an `#if` of its own.
        symbol.is_unusual = branches.is_unusual(symbol.span.end - 1);
    }
    Outline::new(symbols, imports)
}

fn within<'t, 'a>(tokens: &'t [Token<'a>], span: &Range<usize>) -> &'t [Token<'a>] {
    let index = |offset: usize| tokens.partition_point(|token| token.start < offset);
    &tokens[index(span.start)..index(span.end)]
}

/// It is `None` for a function that is not closed within its layer.
fn of_function(code: &str, tokens: &[Token<'_>], function: Function) -> Option<Symbol> {
    let tokens = within(tokens, &function.span);
    if tokens.iter().map(Token::nesting).sum::<isize>() != 0 {
        return None;
    }
    let head =
        Vec::from_iter(outermost(tokens).take_while(|&at| !matches!(tokens[at].text, "{" | ":")));
    let word = function.name.trim_start_matches('~');
    let is_word = |&at: &usize| {
        tokens[at].text == "operator" || tokens[at].text == word && tokens[at + 1].text == "("
    };
    let name = head.iter().copied().rfind(is_word).unwrap_or(0);
    // A macro with no semicolon may stand above the function, and is no part of it.
    let is_apart = |&at: &usize| {
        let gap = &code[tokens[at - 1].end()..tokens[at].start];
        let mut whole_lines = gap.split_inclusive('\n').skip(1).filter(|line| line.ends_with('\n'));
        whole_lines.any(|line| line.trim().is_empty())
    };
    let start =
        head.iter().copied().filter(|at| (1..name).contains(at)).rfind(is_apart).unwrap_or(0);
    let before_name = &tokens[start..name];
    Some(Symbol {
        class: qualifier(before_name).map(str::to_owned),
        is_static: before_name.iter().any(|token| token.text.eq_ignore_ascii_case("static")),
        ..Symbol::new(
            SymbolKind::Function,
            &true_name(&tokens[name..], before_name).unwrap_or(function.name),
            tokens[start].start..function.span.end,
        )
    })
}

/// The name of a function whose first word before a bracket is not that. One that a macro defines is
/// named with the macro's first arguments, as `SYSCALL_DEFINE2(open)` is, so no call leads to it.
fn true_name(from_word: &[Token<'_>], before: &[Token<'_>]) -> Option<String> {
    let words = Vec::from_iter(from_word.iter().take(6).map(|token| token.text));
    let has_no_type = before.iter().all(|token| token.text == "static");
    let is_macro =
        |word: &str| has_no_type && word.contains('_') && !word.contains(char::is_lowercase);
    match words[..] {
        // It returns a pointer to a function.
        [_, "(", "*", name, "(", ..] => Some(name.to_owned()),
        [word, "(", class, ",", name, ")"] if is_macro(word) => {
            Some(format!("{word}({class}, {name})"))
        }
        [word, "(", name, "," | ")", ..] if is_macro(word) => Some(format!("{word}({name})")),
        _ => None,
    }
}

/// The class in `Class::` or `Class<T>::` at the end of `head`.
fn qualifier<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    let head = match head {
        [before @ .., scope, tilde] if scope.text == "::" && tilde.text == "~" => before,
        [before @ .., scope] if scope.text == "::" => before,
        _ => return None,
    };
    let is_template = head.last()?.text == ">";
    let end =
        if is_template { head.iter().rposition(|token| token.text == "<")? } else { head.len() };
    head[..end].last().map(|token| token.text).filter(|text| is_name(text))
}

fn of_item(tokens: &[Token<'_>], item: Item) -> Vec<Symbol> {
    let has = |word: &str| item.head.iter().any(|known| known == word);
    let symbol = |kind, name| Symbol::new(kind, name, item.range.clone());
    let named_type = (!item.name.contains(' ')).then(|| symbol(SymbolKind::Type, &item.name));
    match &item.kind {
        ItemKind::Function { .. } | ItemKind::Prototype => Vec::new(),
        // These only say that a variable or a class is defined elsewhere.
        ItemKind::Variable if has("extern") || has("using") || has("friend") => Vec::new(),
        ItemKind::Variable => {
            vec![Symbol { is_static: has("static"), ..symbol(SymbolKind::Variable, &item.name) }]
        }
        ItemKind::Structure { .. } | ItemKind::Alias { .. } | ItemKind::FunctionType => {
            Vec::from_iter(named_type)
        }
        ItemKind::Enumeration { body } => {
            let body = within(tokens, body);
            let starts_value =
                |&at: &usize| (at == 0 || body[at - 1].text == ",") && is_name(body[at].text);
            let values = outermost(body).filter(starts_value);
            named_type
                .into_iter()
                .chain(values.map(|at| symbol(SymbolKind::Enumerator, body[at].text)))
                .collect()
        }
    }
}
