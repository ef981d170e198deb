//! What the macros that a text defines do to the code that uses them.

use std::collections::{HashMap, HashSet};

use flawlab_lang::Token;

use super::code::Code;
use super::words::{
    is_asm, is_identifier, is_plain_macro, is_tag_keyword, is_type_keyword, looks_like_macro,
    takes_member,
};
use crate::outline::words;

/// The macros of a text. A macro has each effect of those that it expands to.
#[derive(Default)]
pub struct Macros<'a> {
    pub defined: HashSet<&'a str>,
    /// Macros that expand to words and stars only, and so may stand for a type.
    pub type_like: HashSet<&'a str>,
    /// The words of the macros' names and bodies and of pragmas, which may mean any variable.
    pub captured: HashSet<&'a str>,
    /// Macros that use an argument's spelling, as a string or as the name of a member.
    pub spelling: HashSet<&'a str>,
    /// Macros that hide the code's structure or its names: they paste tokens, or open a bracket.
    pub obscuring: HashSet<&'a str>,
    /// Words that give the name or the frame of the function that holds them.
    pub introspecting: HashSet<&'a str>,
    /// Words that give the number of their line.
    pub line_reading: HashSet<&'a str>,
}

impl<'a> Macros<'a> {
    pub fn new(code: &Code<'a>) -> Self {
        let mut macros = Self::default();
        macros.spelling.extend(["__stringify", "__STRING", "G_STRINGIFY", "_Pragma"]);
        macros.line_reading.extend(["__LINE__", "__builtin_LINE", "source_location"]);
        macros.introspecting.extend([
            "__func__",
            "__FUNCTION__",
            "__PRETTY_FUNCTION__",
            "__FUNCSIG__",
            "__builtin_FUNCTION",
            "__builtin_return_address",
            "__builtin_frame_address",
            "_RET_IP_",
            "backtrace",
        ]);
        let definitions =
            code.directives.iter().filter(|directive| directive.keyword() == "define");
        let definitions: Vec<_> =
            definitions.filter_map(|directive| Definition::new(&directive.tokens[1..])).collect();
        macros.defined = definitions.iter().map(|definition| definition.name).collect();
        macros.captured = macros.defined.clone();
        macros.type_like = macros.defined.clone();

        let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
        for definition in &definitions {
            macros.note_effects(definition);
            for token in
                definition.body.iter().filter(|token| !definition.parameters.contains(token.text))
            {
                macros.captured.insert(token.text);
                users.entry(token.text).or_default().push(definition.name);
            }
        }
        for directive in code.directives.iter().filter(|directive| directive.keyword() == "pragma")
        {
            macros.captured.extend(directive.tokens.iter().map(|token| token.text));
        }
        let Self { spelling, obscuring, introspecting, line_reading, .. } = &mut macros;
        for affected in [spelling, obscuring, introspecting, line_reading] {
            let mut pending: Vec<&str> = affected.iter().copied().collect();
            while let Some(name) = pending.pop() {
                let users = users.get(name).into_iter().flatten().copied();
                pending.extend(users.filter(|user| affected.insert(user)));
            }
        }
        macros
    }

    /// Whether `word` looks like a macro, and nothing is known of what it does.
    pub fn is_unknown(&self, word: &str) -> bool {
        looks_like_macro(word) && !self.defined.contains(word) && !is_plain_macro(word)
    }

    fn note_effects(&mut self, definition: &Definition<'_, 'a>) {
        let Definition { name, parameters, body } = definition;
        let text = |index: usize| body.get(index).map_or("", |token| token.text);
        let mut depth = 0;
        for (index, token) in body.iter().enumerate() {
            let (previous, word, next) = (text(index.wrapping_sub(1)), token.text, text(index + 1));
            depth += i64::from(matches!(word, "(" | "{")) - i64::from(matches!(word, ")" | "}"));
            let is_member =
                matches!(previous, "#" | "." | "->" | "::" | "goto") || is_tag_keyword(previous);
            let is_opaque_call = next == "("
                && !self.defined.contains(word)
                && (parameters.contains(word) || takes_member(word) || self.is_unknown(word));
            let defines_type = is_tag_keyword(word) && (next == "{" || text(index + 2) == "{");
            if (is_member && parameters.contains(word)) || is_opaque_call || defines_type {
                self.spelling.insert(name);
            }
            // `, ##__VA_ARGS__` only removes a comma.
            if (word == "##" && previous != ",") || depth < 0 || is_asm(word) || word == "extern" {
                self.obscuring.insert(name);
            }
            if word == "_Pragma" {
                self.obscuring.insert(name);
                self.captured.extend(words(text(index + 2)));
            }
        }
        if depth != 0
            || matches!(text(body.len().wrapping_sub(1)), "." | "->" | "::" | "struct" | "goto")
        {
            self.obscuring.insert(name);
        }
        let is_type_word = |word: &str| {
            word == "*"
                || is_type_keyword(word)
                || is_tag_keyword(word)
                || (is_identifier(word) && !self.defined.contains(word))
        };
        if body.is_empty() || !body.iter().all(|token| is_type_word(token.text)) {
            self.type_like.remove(name);
        }
    }
}

struct Definition<'t, 'a> {
    name: &'a str,
    parameters: HashSet<&'a str>,
    body: &'t [Token<'a>],
}

impl<'t, 'a> Definition<'t, 'a> {
    /// Reads the tokens after `#define`.
    fn new(tokens: &'t [Token<'a>]) -> Option<Self> {
        let (name, mut body) = tokens.split_first()?;
        let mut parameters = HashSet::new();
        if body.first().is_some_and(|open| open.text == "(" && open.start == name.end()) {
            let close = body.iter().position(|token| token.text == ")")?;
            parameters.extend(
                body[..close].iter().map(|token| token.text).filter(|word| is_identifier(word)),
            );
            parameters.insert("__VA_ARGS__");
            body = &body[close + 1..];
        }
        Some(Self { name: name.text, parameters, body })
    }
}
