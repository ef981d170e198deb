//! The outline of a file of Python.

use super::statements::{Statement, statements};
use super::tokens::scan;
use crate::outline::{Import, Outline, Symbol, SymbolKind};
use crate::token::{Token, TokenKind, is_name};

pub(super) fn outline(code: &str) -> Outline {
    let tokens = Vec::from_iter(scan(code));
    let statements = statements(code, &tokens);
    let (mut symbols, mut imports) = (Vec::new(), Vec::new());
    let (mut decorators_start, mut function_end) = (None, 0);
    for (index, statement) in statements.iter().enumerate() {
        let all = tokens[statement.tokens.clone()].iter();
        let line = Vec::from_iter(all.filter(|token| token.kind == TokenKind::Code).copied());
        let words = Vec::from_iter(line.iter().map(|token| token.text));
        // Functions import too, to break a cycle.
        imports.extend(imports_of(&words));
        let Some(first) = line.first().filter(|first| first.start >= function_end) else {
            continue;
        };
        let start = decorators_start.take().unwrap_or(first.start);
        let block = || start..block_end(&statements[index..], &tokens);
        match words[..] {
            ["@", ..] => decorators_start = Some(start),
            ["def", name, ..] | ["async", "def", name, ..] => {
                function_end = block().end;
                symbols.push(Symbol::new(SymbolKind::Function, name, start..function_end));
            }
            ["class", name, ..] => symbols.push(Symbol::new(SymbolKind::Type, name, block())),
            ["else" | "try" | "except" | "finally", ..] => {}
            [name, "=" | ":", _, ..] if is_name(name) => {
                symbols.push(Symbol::new(SymbolKind::Variable, name, block()));
            }
            _ => {}
        }
    }
    Outline::new(symbols, imports)
}

/// Where the first of the statements ends, with all that is indented under it.
fn block_end(statements: &[Statement], tokens: &[Token<'_>]) -> usize {
    let body = statements[1..].iter().take_while(|next| next.level > statements[0].level);
    tokens[body.last().unwrap_or(&statements[0]).tokens.end - 1].end()
}

fn imports_of(words: &[&str]) -> Vec<Import> {
    let Some(keyword) = words.iter().position(|word| *word == "import") else { return Vec::new() };
    let from = match words[..keyword] {
        [] => None,
        ["from", ref module @ ..] => Some(module.concat()),
        _ => return Vec::new(),
    };
    let import = |item: &[&str]| {
        let (name, alias) = match item {
            [name @ .., "as", alias] => (name.concat(), Some((*alias).to_owned())),
            name => (name.concat(), None),
        };
        match &from {
            Some(module) => Import { module: module.clone(), name: Some(name), alias },
            None => Import { module: name, name: None, alias },
        }
    };
    let items = words[keyword + 1..].split(|word| matches!(*word, "," | "(" | ")"));
    items.filter(|item| !item.is_empty()).map(import).collect()
}
