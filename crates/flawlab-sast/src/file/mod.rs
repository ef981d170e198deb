//! One file: its functions, and what it says outside them.

mod arithmetic;
mod declarations;
mod functions;
pub(crate) mod literals;
mod macros;
pub(crate) mod names;
mod syntax;
mod types;
mod wrappers;

use std::collections::HashMap;

use flawlab_graph::{DEFAULT_MAX_DEPTH, Program, Tree};
use flawlab_lang::Token;

pub(crate) use self::declarations::Declarations;
pub(crate) use self::functions::{Function, Parameter};
pub(crate) use self::macros::Macros;
pub(crate) use self::syntax::Syntax;
pub(crate) use self::types::{Integer, Room, Type};
pub(crate) use self::wrappers::{Forwarded, Wrapper};
use crate::SastError;

/// All that the analyses read of a file.
pub(crate) struct File<'a> {
    pub tree: Tree<'a>,
    pub tokens: Vec<Token<'a>>,
    pub functions: Vec<Function<'a>>,
    pub macros: Macros<'a>,
    pub declarations: Declarations<'a>,
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> File<'a> {
    pub fn parse(text: &'a str) -> Result<Self, SastError> {
        let Program { tree, flows } = Program::parse(text, DEFAULT_MAX_DEPTH)?;
        let tokens = Vec::from_iter(flawlab_lang::c::spanned_tokens(text));
        let (macros, code) = Macros::separate(text, &tokens);
        let functions =
            Vec::from_iter(flows.into_iter().map(|flow| Function::new(&tree, &macros, flow)));
        let spans = functions.iter().map(|function| tree.syntax[function.node].span.clone());
        let declarations = Declarations::outside(spans, &code, &macros);
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (number, function) in functions.iter().enumerate() {
            by_name.entry(function.name).or_default().push(number);
        }
        Ok(Self { tree, tokens, functions, macros, declarations, by_name })
    }

    pub fn defines(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The function that a call with this many arguments means.
    pub fn function_named(&self, name: &str, arguments: usize) -> Option<usize> {
        self.by_name.get(name)?.iter().copied().find(|&number| {
            let function = &self.functions[number];
            let parameters = function.parameters.len();
            parameters == arguments || function.is_variadic && parameters < arguments
        })
    }

    pub fn start(&self, node: usize) -> usize {
        self.tree.syntax[node].span.start
    }

    /// The source of a node on one line, shortened to fit a message.
    pub fn quote(&self, node: usize) -> String {
        const LONGEST: usize = 40;
        let text = self.tree.text(node);
        let start = &text[..text.floor_char_boundary(4 * LONGEST)];
        let line = Vec::from_iter(start.split_whitespace()).join(" ");
        match line.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("`{}…`", &line[..end]),
            None => format!("`{line}`"),
        }
    }

    /// The text of a string literal, or of a macro or a sequence that gives one.
    pub fn string(&self, node: usize) -> Option<String> {
        let node = self.tree.bare(node);
        let is_candidate = matches!(
            self.tree.kind(node),
            "string_literal" | "concatenated_string" | "raw_string_literal" | "identifier"
        );
        let tokens = is_candidate.then(|| flawlab_lang::c::tokens(self.tree.text(node)))?;
        self.macros.string(&Vec::from_iter(tokens))
    }

    /// The value of an expression that is made of numbers and constants alone.
    pub fn number(&self, node: usize) -> Option<i64> {
        let text = self.tree.text(node);
        (self.declarations.constant(text))
            .or_else(|| self.macros.number(&Vec::from_iter(flawlab_lang::c::tokens(text))))
    }
}
