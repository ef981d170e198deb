//! Deciding what each name in a function of C or C++ refers to.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::code::Code;
use super::declaration::{Declarator, Position, declarators};
use super::macros::Macros;
use super::words::{
    implicit_variables, is_asm, is_identifier, is_qualifier, is_tag_keyword, looks_like_macro,
    takes_member,
};
use crate::outline::{Names, words};

/// A macro that jumps to a label is likely to set one of these first.
const STATUS_NAMES: [&str; 10] =
    ["ret", "retval", "rc", "rv", "r", "res", "result", "err", "error", "status"];

/// The variables in scope, while a function is read from start to end.
pub struct Scopes<'c, 'a> {
    code: &'c Code<'a>,
    macros: &'c Macros<'a>,
    /// The declarations of each name, with the innermost last.
    visible: HashMap<&'a str, Vec<Declarator>>,
    /// The names in scope, in the order of their declarations.
    declared: Vec<&'a str>,
    names: Names<'a>,
    /// The variables whose value is used.
    read: HashSet<&'a str>,
    pub labels: HashSet<&'a str>,
    jumped_to: HashSet<&'a str>,
    has_unknown_macro: bool,
    /// Up to this token, a name may be something else than it seems.
    opaque_until: usize,
}

impl<'c, 'a> Scopes<'c, 'a> {
    pub fn new(code: &'c Code<'a>, macros: &'c Macros<'a>) -> Self {
        Self {
            code,
            macros,
            visible: HashMap::new(),
            declared: Vec::new(),
            names: Names::default(),
            read: HashSet::new(),
            labels: HashSet::new(),
            jumped_to: HashSet::new(),
            has_unknown_macro: false,
            opaque_until: 0,
        }
    }

    /// Opens a scope, which [`Self::leave`] closes when it is given this number.
    pub fn enter(&self) -> usize {
        self.declared.len()
    }

    pub fn leave(&mut self, scope: usize) {
        for name in self.declared.drain(scope..) {
            self.visible.get_mut(name).and_then(Vec::pop);
        }
    }

    /// Reads a declaration or an expression, and returns whether it declares anything.
    pub fn clause(&mut self, range: Range<usize>, position: Position) -> bool {
        let code = self.code;
        let starts_with_variable = self.lookup(code.text(range.start)).is_some();
        let found = if starts_with_variable {
            Vec::new()
        } else {
            declarators(code, range.clone(), position)
        };
        let is_doubtful = position == Position::Statement
            && found
                .first()
                .is_some_and(|first| self.may_be_statement_macro(range.start..first.name));
        let mut from = range.start;
        for &declarator in &found {
            self.expression(from..declarator.name);
            // With a variable in its brackets, `Buffer copy(size)` is no prototype.
            let is_constructed = code.text(declarator.name + 1) == "("
                && self
                    .lookup(code.text(declarator.name + 2))
                    .is_some_and(|argument| argument.is_variable);
            let is_variable = (declarator.is_variable || is_constructed) && !is_doubtful;
            self.declare(Declarator { is_variable, ..declarator });
            from = declarator.name + 1;
        }
        self.expression(from..range.end);
        if range.len() == 1 && position == Position::Statement {
            self.has_unknown_macro |= self.macros.is_unknown(code.text(range.start));
        }
        !found.is_empty()
    }

    pub fn declare(&mut self, declarator: Declarator) {
        let token = self.code.tokens[declarator.name];
        self.visible.entry(token.text).or_default().push(declarator);
        self.declared.push(token.text);
        self.names.mentions.push(token);
        if !declarator.is_variable
            || token.text == "errno"
            || self.macros.captured.contains(token.text)
        {
            self.names.kept.insert(token.text);
        }
    }

    /// Reads tokens that are not known to declare anything, such as an expression or a lambda.
    pub fn expression(&mut self, range: Range<usize>) {
        for index in range {
            let word = self.code.text(index);
            if index < self.opaque_until {
                self.names.kept.extend(words(word));
            } else if let Some(end) = self.opaque_end(index) {
                self.opaque_until = end;
            }
            if is_identifier(word) {
                self.name(index);
            }
        }
    }

    /// The variables. `is_conditional` says whether the function has directives in it.
    pub fn finish(mut self, is_conditional: bool) -> Names<'a> {
        let Names { mentions, kept, free } = &mut self.names;
        if self.has_unknown_macro {
            // A variable that nothing reads is probably there for a macro.
            kept.extend(
                mentions.iter().map(|token| token.text).filter(|name| !self.read.contains(name)),
            );
            if !self.labels.is_subset(&self.jumped_to) {
                kept.extend(STATUS_NAMES);
            }
        }
        if is_conditional {
            // An unbraced body may have a version in each branch, and then ends later than it seems.
            kept.extend(free.iter());
        }
        self.names
    }

    fn lookup(&self, name: &str) -> Option<Declarator> {
        self.visible.get(name)?.last().copied()
    }

    fn name(&mut self, index: usize) {
        let code = self.code;
        let (previous, word, next) = (code.previous(index), code.text(index), code.text(index + 1));
        if previous == "goto" {
            self.jumped_to.insert(word);
            return;
        }
        let is_literal_prefix = next.starts_with(['"', '\'']) && code.is_attached(index + 1);
        if matches!(previous, "." | "->" | "::")
            || is_tag_keyword(previous)
            || next == "::"
            || is_literal_prefix
        {
            return;
        }
        let Some(declarator) = self.lookup(word) else {
            self.names.free.insert(word);
            self.names.kept.extend(implicit_variables(word));
            self.has_unknown_macro |= next == "(" && self.macros.is_unknown(word);
            return;
        };
        self.names.mentions.push(code.tokens[index]);
        if next != "=" {
            self.read.insert(word);
        }
        // Where the declaration is compiled out, the name means something else.
        let outlives_branch = index >= code.branches[code.branch[declarator.name]].end;
        // A macro such as `min(a, b)` can share its name with a variable.
        let may_be_macro = next == "(" && !declarator.is_bracketed;
        if outlives_branch
            || may_be_macro
            || self.may_be_no_variable(index)
            || self.may_be_spelt_by_macro(index)
        {
            self.names.kept.insert(word);
        }
    }

    /// Whether the name may be a label, an old-style designator, a type or the suffix of a literal.
    fn may_be_no_variable(&self, index: usize) -> bool {
        let code = self.code;
        let previous = code.previous(index);
        (code.text(index + 1) == ":" && matches!(previous, "{" | "}" | ";" | "," | ":"))
            || (previous == "&&"
                && matches!(
                    code.previous(index - 1),
                    "=" | "{" | "," | "(" | "?" | ":" | "*" | "return"
                ))
            || (previous == "&&"
                && code.text(index.wrapping_sub(3)) == "*"
                && code.previous(index - 1) == ")")
            || (previous.ends_with(['"', '\'']) && code.is_attached(index))
            || matches!(previous, "class" | "template" | "__label__")
    }

    /// Whether the name is an argument of a macro that may take it for the name of a member.
    fn may_be_spelt_by_macro(&self, index: usize) -> bool {
        let code = self.code;
        let (previous, next) = (code.previous(index), code.text(index + 1));
        let Some(open) = code.parent[index].filter(|&open| code.text(open) == "(") else {
            return false;
        };
        let callee = code.previous(open);
        if !matches!(previous, "(" | ",")
            || !is_identifier(callee)
            || self.macros.defined.contains(callee)
        {
            return false;
        }
        let follows_type = is_tag_keyword(code.text(index.wrapping_sub(3)));
        if previous == ","
            && matches!(next, "," | ")" | "." | "[")
            && (follows_type || takes_member(callee))
        {
            return true;
        }
        // The arguments after a format string are values.
        let is_formatted = (open + 1..index)
            .take(8)
            .any(|before| code.text(before).starts_with('"') && code.text(before).contains('%'));
        matches!(next, "," | ")") && self.macros.is_unknown(callee) && !is_formatted
    }

    /// The end of the stretch that starts at `index` and whose names may be no variables: assembly,
    /// a type's members or a macro's arguments.
    fn opaque_end(&self, index: usize) -> Option<usize> {
        let code = self.code;
        let word = code.text(index);
        if matches!(word, "using" | "extern") {
            // These bring a name from outside into the block, where it may shadow a variable.
            let mut rest = code.outermost(index..code.tokens.len()).take(64);
            return rest.find(|&ahead| code.text(ahead) == ";");
        }
        let is_type = is_tag_keyword(word) || word == "class";
        if !(is_type || is_asm(word) || self.macros.spelling.contains(word)) {
            return None;
        }
        for ahead in code.outermost(index + 1..code.tokens.len()).take(16) {
            match code.text(ahead) {
                "{" => return Some(code.after(ahead)),
                "(" if !is_type => return Some(code.after(ahead)),
                "(" | ":" | "::" | "<" | ">" if is_type => {}
                "goto" | "volatile" | "__volatile__" | "inline" => {}
                next if is_type && (is_identifier(next) || is_qualifier(next) || next == "int") => {
                }
                _ => break,
            }
        }
        None
    }

    /// Whether what looks like a type may be a macro with no semicolon, before an assignment.
    fn may_be_statement_macro(&self, type_words: Range<usize>) -> bool {
        let code = self.code;
        let first = code.tokens[type_words.start];
        if self.macros.defined.contains(first.text) {
            return !self.macros.type_like.contains(first.text);
        }
        let gap = &code.source[first.end()..code.tokens[type_words.start + 1].start];
        is_identifier(first.text)
            && gap.contains('\n')
            && (looks_like_macro(first.text) || type_words.len() == 1)
    }
}
