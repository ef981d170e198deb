//! The macros that only wrap one call.

use flawlab_lang::{Token, closing};

/// A macro whose body is one call, as in `#define LOG(text) fprintf(stderr, text)`.
pub(crate) struct Wrapper<'a> {
    pub function: &'a str,
    pub arguments: Vec<Forwarded<'a>>,
}

/// One argument of the call in a wrapper.
pub(crate) enum Forwarded<'a> {
    /// The macro's own argument at this index.
    Argument(usize),
    /// Its arguments from this index on.
    Rest(usize),
    Other(Vec<&'a str>),
}

impl<'a> Wrapper<'a> {
    /// Reads the tokens that follow the name of a macro with parameters.
    pub(super) fn parse(tokens: &[Token<'a>]) -> Option<Self> {
        let (parameters, body) = tokens.split_at(closing(tokens)? + 1);
        let [function, call @ ..] = body else { return None };
        let parameters = items(parameters);
        let forwarded = |argument: Vec<&'a str>| {
            let words = Vec::from_iter(
                argument.iter().copied().filter(|word| !matches!(*word, "(" | ")" | "##")),
            );
            match parameters.iter().position(|parameter| *parameter == words) {
                Some(index) => Forwarded::Argument(index),
                None if words == ["__VA_ARGS__"] => {
                    Forwarded::Rest(parameters.len().saturating_sub(1))
                }
                None => Forwarded::Other(argument),
            }
        };
        let is_one_call = call.first()?.text == "(" && closing(call)? == call.len() - 1;
        is_one_call.then(|| Self {
            function: function.text,
            arguments: items(call).into_iter().map(forwarded).collect(),
        })
    }
}

/// The items of a list in parentheses.
fn items<'a>(list: &[Token<'a>]) -> Vec<Vec<&'a str>> {
    let (mut items, mut depth) = (vec![Vec::new()], 0);
    for token in list.get(1..list.len() - 1).unwrap_or_default() {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        match items.last_mut() {
            Some(item) if token.text != "," || depth > 0 => item.push(token.text),
            _ => items.push(Vec::new()),
        }
    }
    items
}
