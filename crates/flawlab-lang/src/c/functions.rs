//! Finding the functions of a file by its tokens. A parser loses whole functions to the `#if`s and
//! macros of real projects, and only their names and two ends are needed here.

use super::live::live_tokens;
use crate::function::Function;
use crate::token::{Token, closing, is_name, outermost};

/// These words take an argument in brackets, and are not the name of a function.
const ATTRIBUTES: [&str; 7] =
    ["__attribute__", "__declspec", "alignas", "noexcept", "throw", "__acquires", "__releases"];
/// These stand outside any function only in a fragment, or after a stray brace.
const STATEMENTS: [&str; 7] = ["if", "else", "for", "while", "do", "switch", "catch"];

/// The functions that `code` defines at its top level, in namespaces and in classes. Only the first
/// live branch of each `#if` is read. A body that is never closed runs to the end.
pub fn functions(code: &str) -> Vec<Function> {
    let mut tokens = live_tokens(code);
    tokens.retain(|token| token.text != "#");
    functions_among(&tokens)
}

/// Does the same for tokens that hold no directive.
pub(super) fn functions_among(tokens: &[Token<'_>]) -> Vec<Function> {
    let after_brackets = |open: usize| closing(&tokens[open..]).map(|length| open + length + 1);

    let mut found = Vec::new();
    // The declaration that is being read starts at `start`.
    let (mut start, mut at) = (0, 0);
    // In K&R C the head of a function is followed by the declarations of its parameters.
    let mut old_style_head = None;
    while let Some(token) = tokens.get(at) {
        let head = &tokens[start..at];
        at = match token.text {
            "(" | "[" => after_brackets(at).unwrap_or(at + 1),
            "{" if opens_value(head) => after_brackets(at).unwrap_or(at + 1),
            "{" => {
                let head = old_style_head.take().filter(|_| head.is_empty()).unwrap_or(head);
                start = match function_name(head) {
                    Some(name) => {
                        let end = after_brackets(at).unwrap_or(tokens.len());
                        found.push(Function { name, span: head[0].start..tokens[end - 1].end() });
                        end
                    }
                    // A class or a namespace may hold functions.
                    None => at + 1,
                };
                start
            }
            ";" | "}" => {
                if head.array_windows().any(|[left, right]| left.text == ")" && is_name(right.text))
                {
                    old_style_head = Some(head);
                }
                start = at + 1;
                start
            }
            ":" if is_access_specifier(head) => {
                start = at + 1;
                start
            }
            _ => at + 1,
        };
    }
    found
}

/// The name of the function that `code` defines, without its class.
pub fn name_of(code: &str) -> Option<&str> {
    let tokens = live_tokens(code);
    name_before_parameters(
        &tokens[..tokens.iter().position(|token| matches!(token.text, "{" | ":"))?],
    )
}

/// The last name with brackets after it. Macros such as `API(int)` come before the function's.
fn name_before_parameters<'a>(head: &[Token<'a>]) -> Option<&'a str> {
    let (mut name, mut at) = (None, 0);
    while let Some([token, next, ..]) = head.get(at..) {
        at += 1;
        if next.text == "(" {
            if is_name(token.text) && !ATTRIBUTES.contains(&token.text) {
                name = Some(token.text);
            }
            at += closing(&head[at..])?;
        }
    }
    name
}

/// The name in `head`, if it is the head of a function. An operator is named as in `operator==`.
fn function_name(head: &[Token<'_>]) -> Option<String> {
    let head = &head[..find_outermost(head, ":").unwrap_or(head.len())];
    if STATEMENTS.contains(&head.first()?.text) || find_outermost(head, "namespace").is_some() {
        return None;
    }
    if let Some(keyword) = find_outermost(head, "operator") {
        // The first token after the keyword belongs to the name even if it is a bracket.
        let parameters = (keyword + 2..head.len()).find(|&index| head[index].text == "(");
        if let Some(parameters) = parameters {
            return Some(spell(&head[keyword..parameters]));
        }
    }
    let name = name_before_parameters(head)?;
    let is_destructor =
        head.array_windows().any(|[left, right]| left.text == "~" && right.text == name);
    Some(if is_destructor { format!("~{name}") } else { name.to_owned() })
}

/// Joins tokens, with a space only before a word that is not the first.
fn spell(tokens: &[Token<'_>]) -> String {
    let mut text = String::new();
    for token in tokens {
        if is_name(token.text) && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(token.text);
    }
    text
}

/// Whether a brace after `head` opens the value of a variable, or of a member in a constructor.
fn opens_value(head: &[Token<'_>]) -> bool {
    let has = |text| find_outermost(head, text).is_some();
    // After these keywords, `=` assigns nothing.
    let is_assignment = has("=") && !has("operator") && !has("template");
    let has_initialisers = find_outermost(head, ":").is_some_and(|colon| {
        head[..colon].last().is_some_and(|last| matches!(last.text, ")" | "noexcept"))
    });
    let ends_in_member = head.last().is_some_and(|last| is_name(last.text) || last.text == ">");
    is_assignment || (has_initialisers && ends_in_member)
}

fn is_access_specifier(head: &[Token<'_>]) -> bool {
    head.last().is_some_and(|last| matches!(last.text, "public" | "protected" | "private"))
}

fn find_outermost(tokens: &[Token<'_>], text: &str) -> Option<usize> {
    outermost(tokens).find(|&index| tokens[index].text == text)
}
