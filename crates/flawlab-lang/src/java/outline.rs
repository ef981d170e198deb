//! The outline of a file of Java.

use super::tokens::scan;
use crate::function::Function;
use crate::outline::{Import, Outline, Symbol, SymbolKind};
use crate::token::{Token, TokenKind, closing, is_name, outermost};

/// Takes the file's methods, and finds what stands between them.
pub(super) fn outline(code: &str, methods: &[Function]) -> Outline {
    let symbol =
        |method: &Function| Symbol::new(SymbolKind::Function, &method.name, method.span.clone());
    let mut symbols = Vec::from_iter(methods.iter().map(symbol));
    let is_in_method = |token: &Token<'_>| {
        let next = methods.partition_point(|method| method.span.end <= token.start);
        methods.get(next).is_some_and(|method| method.span.contains(&token.start))
    };
    let tokens = scan(code).filter(|token| token.kind == TokenKind::Code && !is_in_method(token));
    let tokens = Vec::from_iter(tokens);

    let mut imports = Vec::new();
    let (mut start, mut at) = (0, 0);
    while let Some(token) = tokens.get(at) {
        let head = &tokens[start..at];
        let closed = || closing(&tokens[at..]).map_or(tokens.len() - 1, |length| at + length);
        match token.text {
            "{" if let Some(name) = type_name(head) => {
                symbols.push(Symbol::new(
                    SymbolKind::Type,
                    name,
                    head[0].start..tokens[closed()].end(),
                ));
                start = at + 1;
            }
            "{" if outermost(head).all(|at| head[at].text != "=") => {
                at = closed();
                start = at + 1;
            }
            "{" | "(" => at = closed(),
            ";" => {
                imports.extend(import(head));
                let field =
                    |name| Symbol::new(SymbolKind::Variable, name, head[0].start..token.end());
                symbols.extend(field_name(head).map(field));
                start = at + 1;
            }
            "}" => start = at + 1,
            _ => {}
        }
        at += 1;
    }
    Outline::new(symbols, imports)
}

fn type_name<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    let is_keyword = |&at: &usize| {
        matches!(head[at].text, "class" | "interface" | "enum" | "record")
            && (at == 0 || head[at - 1].text != ".")
    };
    Some(head.get(outermost(head).find(is_keyword)? + 1)?.text).filter(|name| is_name(name))
}

fn field_name<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    let end = outermost(head).find(|&at| head[at].text == "=").unwrap_or(head.len());
    let [.., type_end, name] = head[..end] else { return None };
    let is_other = head.iter().any(|token| matches!(token.text, "import" | "package" | "throws"));
    (is_name(name.text) && type_end.text != "," && !is_other).then_some(name.text)
}

fn import(head: &[Token<'_>]) -> Option<Import> {
    let [keyword, module @ .., _, name] = head else { return None };
    let module = module.iter().map(|token| token.text).filter(|word| *word != "static").collect();
    (keyword.text == "import").then(|| Import {
        module,
        name: Some(name.text.to_owned()),
        alias: None,
    })
}
