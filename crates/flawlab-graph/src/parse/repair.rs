//! Makes a part that does not parse into one that does, and loses as little of it as possible.

use super::parser::Grammar;
use super::part::{Part, Role};
use super::token::{STRING, Token, closers, from_source, items, outermost, text_at};

/// The function that an opaque statement seems to call, with the names that it holds.
pub const OPAQUE_CALL: Token<'static> = Token::added("opaque");
/// Every try is a parse, so a long statement with many suspects gets only this many.
const MAX_TRIES: usize = 8;

type Tokens<'a> = Vec<Token<'a>>;

/// Changes `part` so that `grammar` accepts it. Returns how many of its tokens are no longer
/// understood.
pub fn repair(part: &mut Part<'_>, grammar: Grammar) -> usize {
    let (before, after) = match (part.role, text_at(&part.tokens, 0)) {
        (Role::Delimiter, _) => return 0,
        (Role::Head, _) => ("", "{}"),
        (Role::Simple, _) => ("void f(){", "}"),
        (Role::Clause, "catch") => ("void f(){try{}", "{}}"),
        (Role::Clause, _) => ("void f(){", "{}}"),
        (Role::Case, _) => ("void f(){switch(0){", ";}}"),
    };
    let parses = |tokens: &[Token<'_>]| grammar.accepts(before, tokens, after);
    if parses(&part.tokens) {
        return 0;
    }
    let tokens = &part.tokens;
    let repaired = if part.role == Role::Head {
        let typed = [&[Token::added("int")], &tokens[..]].concat();
        let repaired =
            if parses(&typed) { Some(typed) } else { without_annotations(tokens, &parses) };
        repaired.or_else(|| Some(plain_head(tokens, grammar)).filter(|head| parses(head)))
    } else {
        let plain = with_plain_arguments(tokens);
        if plain == *tokens {
            without_annotations(tokens, &parses)
        } else if parses(&plain) {
            Some(plain)
        } else {
            without_annotations(tokens, &parses).or_else(|| without_annotations(&plain, &parses))
        }
    };
    let (repaired, understood) = match repaired {
        Some(repaired) => {
            let understood = from_source(&repaired).count();
            (repaired, understood)
        }
        None => opaque(part, &parses),
    };
    let lost = from_source(tokens).count() - understood;
    part.tokens = repaired;
    lost
}

/// Gives a head the return type that data sets often lose, and a system call its parameters.
pub fn head<'a>(tokens: &[Token<'a>]) -> Part<'a> {
    let int = Token::added("int");
    let tokens = match tokens {
        [] => ["int", "f", "(", ")"].map(Token::added).to_vec(),
        [name, opening, list @ .., closing] if name.text.contains("SYSCALL_DEFINE") => {
            let parameters: Vec<_> = items(list)[1..].chunks(2).map(<[_]>::concat).collect();
            [&[int, *name, *opening][..], &parameters.join(&Token::added(",")), &[*closing]]
                .concat()
        }
        // A constructor has no return type to lose.
        _ if tokens.iter().any(|token| token.text == ":") => tokens.to_vec(),
        [name, opening, ..] if name.is_name() && opening.text == "(" => [&[int], tokens].concat(),
        _ => tokens.to_vec(),
    };
    Part { role: Role::Head, tokens }
}

/// Drops words such as `__user` and `WINAPI`, which stand beside another word and are no type: one at a
/// time, and then all that look like macros.
fn without_annotations<'a>(
    tokens: &[Token<'a>],
    parses: &impl Fn(&[Token<'_>]) -> bool,
) -> Option<Tokens<'a>> {
    let is_suspect = |&at: &usize| {
        let (before, after) = (tokens.get(at.wrapping_sub(1)), tokens.get(at + 1));
        let ends_value =
            |token: &Token<'_>| token.is_word() || matches!(token.text, ")" | "]" | "0" | STRING);
        tokens[at].is_name()
            && (before.is_some_and(ends_value) || after.is_some_and(Token::is_word))
    };
    let (macros, others): (Vec<_>, Vec<_>) =
        (0..tokens.len()).filter(is_suspect).partition(|&at| tokens[at].looks_like_macro());
    let without = |dropped: &[usize]| -> Tokens<'a> {
        let kept = (0..tokens.len()).filter(|at| dropped.binary_search(at).is_err());
        kept.map(|at| tokens[at]).collect()
    };
    let one_by_one = macros.iter().rev().chain(&others).take(MAX_TRIES).map(|&at| without(&[at]));
    one_by_one.chain((macros.len() > 1).then(|| without(&macros))).find(|tokens| parses(tokens))
}

/// Cuts each argument that is a type or an operator, as macros take them, down to one name.
fn with_plain_arguments<'a>(tokens: &[Token<'a>]) -> Tokens<'a> {
    let (mut plain, mut at) = (Vec::new(), 0);
    let mut in_call = Vec::new();
    while let Some(token) = tokens.get(at) {
        match token.text {
            "(" | "[" | "{" => {
                in_call.push(token.text == "(" && plain.last().is_some_and(Token::is_name))
            }
            ")" | "]" | "}" => {
                in_call.pop();
            }
            _ => {}
        }
        plain.push(*token);
        at += 1;
        if !matches!(token.text, "(" | ",") || in_call.last() != Some(&true) {
            continue;
        }
        let rest = &tokens[at..];
        let length = rest
            .iter()
            .take_while(|token| !matches!(token.text, "," | "(" | ")" | "[" | "{"))
            .count();
        if matches!(text_at(rest, length), "," | ")") && is_no_expression(&rest[..length]) {
            plain.push(
                rest[..length].iter().copied().find(Token::is_name).unwrap_or(Token::added("0")),
            );
            at += length;
        }
    }
    plain
}

fn is_no_expression(argument: &[Token<'_>]) -> bool {
    let Some(last) = argument.last() else { return false };
    let ends_well = last.is_name()
        || last.text.starts_with(['0', '"', '\''])
        || matches!(last.text, "]" | "}" | "++" | "--");
    !ends_well || argument.array_windows().any(|[left, right]| left.is_word() && right.is_word())
}

/// The name and the parameters, with nothing around them.
fn plain_head<'a>(tokens: &[Token<'a>], grammar: Grammar) -> Tokens<'a> {
    let closers = closers(tokens);
    let outermost = outermost(tokens);
    let before_members = outermost
        .split(|&at| tokens[at].text == ":" && at > 0 && tokens[at - 1].text == ")")
        .next();
    let lists = before_members.unwrap_or_default().iter().filter_map(|&at| {
        let name = tokens[at.checked_sub(1)?];
        (tokens[at].text == "(" && name.is_name()).then_some((name, &tokens[at..=closers[at]?]))
    });
    let Some((name, [opening, list @ .., closing])) =
        lists.min_by_key(|(name, _)| name.looks_like_macro())
    else {
        return head(&[]).tokens;
    };
    let parses = |tokens: &[Token<'_>]| grammar.accepts("void f(", tokens, "){}");
    let parameters = items(list).into_iter().filter(|item| !item.is_empty()).filter_map(|item| {
        let repaired =
            if parses(item) { Some(item.to_vec()) } else { without_annotations(item, &parses) };
        repaired.or_else(|| {
            Some(vec![Token::added("int"), *item.iter().rfind(|token| token.is_name())?])
        })
    });
    let parameters = parameters.collect::<Vec<_>>().join(&Token::added(","));
    [&[Token::added("int"), name, *opening][..], &parameters, &[*closing]].concat()
}

/// Keeps the keyword or the assignment that a part starts with, and of the rest only the names. Returns
/// that, and the number of tokens in the start.
fn opaque<'a>(part: &Part<'a>, parses: &impl Fn(&[Token<'_>]) -> bool) -> (Tokens<'a>, usize) {
    let tokens = &part.tokens;
    let added =
        |texts: &[&'static str]| Vec::from_iter(texts.iter().map(|text| Token::added(text)));
    let around = |kept: usize, opening: &[&'static str], closing: &[&'static str]| {
        let is_variable = |&at: &usize| {
            tokens[at].is_name() && !matches!(text_at(tokens, at.wrapping_sub(1)), "." | "->")
        };
        let names = (kept..tokens.len())
            .filter(is_variable)
            .map(|at| vec![Token { text: "name", ..tokens[at] }]);
        let mut names = names.collect::<Vec<_>>().join(&Token::added(","));
        if names.is_empty() {
            // The node needs a place in the source.
            names.extend(
                from_source(&tokens[kept..]).next().map(|first| Token { text: "0", ..*first }),
            );
        }
        let call = [&[OPAQUE_CALL, Token::added("(")][..], &names, &[Token::added(")")]].concat();
        (
            [&tokens[..kept], &added(opening), &call, &added(closing)].concat(),
            from_source(&tokens[..kept]).count(),
        )
    };
    match (part.role, text_at(tokens, 0)) {
        (Role::Head, _) => (head(&[]).tokens, 0),
        (Role::Case, _) => around(1, &[], &[":"]),
        (Role::Clause, "for") => around(1, &["(", ";"], &[";", ")"]),
        (Role::Clause, "catch") => ([&tokens[..1], &added(&["(", "...", ")"])].concat(), 1),
        (Role::Clause, _) => around(1, &["("], &[")"]),
        (_, "return") => around(1, &[], &[";"]),
        _ => {
            let assignment = outermost(tokens).into_iter().find(|&at| tokens[at].text == "=");
            let assigned = assignment.map(|at| around(at + 1, &[], &[";"]));
            assigned.filter(|(tokens, _)| parses(tokens)).unwrap_or_else(|| around(0, &[], &[";"]))
        }
    }
}
