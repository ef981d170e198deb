//! The head of a function: its name and its parameters.

use std::ops::Range;

use super::code::Code;
use super::declaration::after_template;
use super::words::{is_attribute, is_identifier, is_tag_keyword, looks_like_macro};

/// Where the parts of a function are, as indices of tokens.
pub struct Head {
    pub start: usize,
    /// The name, if it is a plain one with the parameters right after it.
    pub name: Option<usize>,
    /// The bracket that opens the parameters.
    pub parameters: Option<usize>,
    /// The colon before a constructor's initialisers.
    pub initialisers: Option<usize>,
    /// The brace that opens the body.
    pub body: usize,
    /// Whether it belongs to a class, which has a declaration of it that is out of reach.
    pub is_member: bool,
}

impl Head {
    pub fn new(code: &Code<'_>, start: usize, body: usize) -> Self {
        let find = |word: &str| code.outermost(start..body).find(|&index| code.text(index) == word);
        let initialisers = find(":");
        let end = initialisers.into_iter().chain(find(";")).min().unwrap_or(body);
        let brackets =
            |from: usize| code.outermost(from..end).filter(|&index| code.text(index) == "(");
        let (name, parameters) = if let Some(keyword) = find("operator") {
            (None, brackets(keyword + 1).find(|&open| open > keyword + 1))
        } else {
            // Macros such as `API(int)` may stand on either side of the name.
            let calls: Vec<usize> = brackets(start)
                .filter(|&open| {
                    open > start
                        && is_identifier(code.previous(open))
                        && !is_attribute(code.previous(open))
                })
                .filter(|&open| !matches!(code.text(code.after(open)), "(" | "["))
                .collect();
            let plain = calls.iter().find(|&&open| !looks_like_macro(code.previous(open)));
            let open = plain.or(calls.last()).copied();
            (open.map(|open| open - 1), open)
        };
        let has_member_word = code.outermost(start..body).any(|index| {
            let word = code.text(index);
            matches!(word, "virtual" | "override" | "OVERRIDE" | "final" | "friend" | "explicit")
                || (word == "const" && code.previous(index) == ")")
        });
        let is_member = has_member_word
            || initialisers.is_some()
            || name.is_some_and(|name| matches!(code.previous(name), "::" | "~"))
            || code.parent[body].is_some_and(|brace| !opens_namespace(code, brace));
        Self { start, name, parameters, initialisers, body, is_member }
    }

    /// The tokens of each parameter.
    pub fn parameter_list(&self, code: &Code<'_>) -> Vec<Range<usize>> {
        let Some(open) = self.parameters else { return Vec::new() };
        let close = code.partner[open];
        let (mut list, mut start, mut at) = (Vec::new(), open + 1, open + 1);
        while at < close {
            if code.text(at) == "," {
                list.push(start..at);
                start = at + 1;
            }
            let template =
                if code.text(at) == "<" { after_template(code, at, close) } else { None };
            at = template.unwrap_or(code.after(at));
        }
        if start < close {
            list.push(start..close);
        }
        list
    }

    /// Whether a macro with brackets only makes a type or a table look like a function, as in
    /// `struct ALIGNED(8) packet { … };`.
    pub fn is_lookalike(&self, code: &Code<'_>) -> bool {
        let opens_type = |word: &str| is_tag_keyword(word) || matches!(word, "class" | "namespace");
        let keyword = code
            .outermost(self.start..self.body)
            .filter(|&index| opens_type(code.text(index)))
            .last();
        let is_type = keyword.is_some_and(|keyword| {
            let mut rest = code.outermost(keyword..self.body).skip(3);
            !rest.any(|index| {
                code.text(index) == ";"
                    || (code.text(index) == "(" && !is_attribute(code.previous(index)))
            })
        });
        let is_macro = self.name.is_some_and(|name| looks_like_macro(code.text(name)));
        is_type || (is_macro && code.text(code.after(self.body)) == ";")
    }

    /// Whether the head has `word`, also within brackets.
    pub fn has(&self, code: &Code<'_>, word: &str) -> bool {
        (self.start..self.body).any(|index| code.text(index) == word)
    }
}

fn opens_namespace(code: &Code<'_>, brace: usize) -> bool {
    code.previous(brace).starts_with('"')
        || (1..=2).any(|back| code.text(brace.wrapping_sub(back)) == "namespace")
}
