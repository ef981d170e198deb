//! The names that a piece of code uses, and how it uses each.

use std::collections::BTreeMap;

use flawlab_lang::{Language, Source, Token, closing, is_name, outermost};

use super::locals::{Locals, locals};
use crate::source_file::code_tokens;

/// Projects define these for old compilers, and every reader knows them.
const KNOWN_TO_ALL: [&str; 9] =
    ["const", "inline", "volatile", "bool", "true", "false", "TRUE", "FALSE", "NULL"];

/// One way in which a name is used.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Use<'a> {
    pub name: &'a str,
    pub owner: Owner<'a>,
    /// The number of its arguments, if it is called.
    pub arguments: Option<usize>,
    /// Whether `struct`, `union` or `enum` stands before it.
    pub is_tag: bool,
}

/// What stands before the `.`, `->` or `::` of a name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner<'a> {
    None,
    /// `this` or `self`.
    Own,
    /// `super`.
    Base,
    /// A local variable of this type.
    Typed(&'a str),
    /// A module, a class or a variable from outside the function, perhaps with dots.
    Named(Vec<&'a str>),
    Unknown,
}

impl<'a> Use<'a> {
    pub fn plain(name: &'a str) -> Self {
        Self { name, owner: Owner::None, arguments: None, is_tag: false }
    }

    pub fn is_call(&self) -> bool {
        self.arguments.is_some()
    }
}

/// Each use in a function or a macro, with the number of times. Local names are left out.
pub(super) fn in_function(code: Source<'_>) -> BTreeMap<Use<'_>, usize> {
    let tokens = code_tokens(code);
    let mut locals = locals(&tokens, code.language);
    if let [hash, _, name, rest @ ..] = &tokens[..]
        && hash.text == "#"
        && rest.first().is_some_and(|open| open.text == "(" && open.start == name.end())
    {
        locals.extend(
            rest.iter().take_while(|token| token.text != ")").map(|token| (token.text, None)),
        );
    }
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    locals.extend(
        tokens
            .array_windows()
            .filter(|[word, _]| word.text == "goto")
            .map(|[_, label]| (label.text, None)),
    );
    let mut uses = BTreeMap::new();
    for at in (0..tokens.len()).filter(|&at| is_name(text(at))) {
        let previous = text(at.wrapping_sub(1));
        let is_tag =
            code.language != Language::Python && matches!(previous, "struct" | "union" | "enum");
        let owner = owner(&tokens[..at], &locals, code.language);
        let arguments = (text(at + 1) == "(").then(|| count_arguments(&tokens[at + 1..]));
        // Java keeps the names of methods apart from those of variables.
        let may_be_local = !is_tag && (code.language != Language::Java || arguments.is_none());
        let is_keyword_argument = code.language == Language::Python
            && text(at + 1) == "="
            && matches!(previous, "(" | ",");
        let is_local = owner == Owner::None && may_be_local && locals.contains_key(text(at));
        // A condition of the preprocessor says nothing of what the code does.
        let is_no_value = matches!(previous, "ifdef" | "ifndef")
            || previous == "(" && text(at.wrapping_sub(2)) == "defined";
        if !is_local && !is_keyword_argument && !is_no_value && !KNOWN_TO_ALL.contains(&text(at)) {
            *uses.entry(Use { name: text(at), owner, arguments, is_tag }).or_default() += 1;
        }
    }
    uses
}

fn owner<'a>(before: &[Token<'a>], locals: &Locals<'a>, language: Language) -> Owner<'a> {
    // In Python and Java, an arrow leads to a type or to a lambda's body.
    let has_arrows = matches!(language, Language::C | Language::Cpp);
    let is_access =
        |token: &Token<'_>| matches!(token.text, "." | "::") || has_arrows && token.text == "->";
    let (mut path, mut rest) = (Vec::new(), before);
    while let [earlier @ .., access] = rest
        && is_access(access)
    {
        match earlier {
            [further @ .., name] if is_name(name.text) => {
                path.insert(0, name.text);
                rest = further;
            }
            [.., word, open, _] if word.text == "super" && open.text == "(" && path.is_empty() => {
                return Owner::Base;
            }
            _ if access.text == "::" && earlier.last().is_none_or(|last| last.text != ">") => break,
            _ => return Owner::Unknown,
        }
    }
    match path[..] {
        [] => Owner::None,
        ["this" | "self" | "cls"] => Owner::Own,
        ["super"] => Owner::Base,
        ["this", field] => Owner::Named(vec![field]),
        ["this" | "self" | "cls", ..] => Owner::Unknown,
        [only] if let Some(Some(type_name)) = locals.get(only) => Owner::Typed(type_name),
        [first, ..] if locals.contains_key(first) => Owner::Unknown,
        _ => Owner::Named(path),
    }
}

/// Takes the tokens from an opening bracket.
pub(super) fn count_arguments(tokens: &[Token<'_>]) -> usize {
    let inner = &tokens[1..closing(tokens).unwrap_or(tokens.len()).max(1)];
    let (mut commas, mut generics) = (0, 0_usize);
    for at in outermost(inner) {
        match inner[at].text {
            "<" if at > 0 && inner[at - 1].end() == inner[at].start => generics += 1,
            bracket @ (">" | ">>") => generics = generics.saturating_sub(bracket.len()),
            "," if generics == 0 => commas += 1,
            _ => {}
        }
    }
    if inner.is_empty() { 0 } else { commas + 1 }
}
