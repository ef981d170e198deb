//! Parsing a function of C or C++ into blocks and statements.
//!
//! A full grammar rejects much real code for its unknown macros. Scopes and places for new
//! statements need only the statements, and those can be told from keywords and brackets.

use std::ops::Range;

use super::code::Code;
use super::declaration::{Declarator, Position};
use super::head::Head;
use super::macros::Macros;
use super::scopes::Scopes;
use super::words::{is_asm, is_attribute, is_identifier, looks_like_macro, starts_statement};
use crate::outline::{Names, Place};
use crate::refusal::Refusal;

const MAX_DEPTH: usize = 200;

/// The variables of a function, and the places before its statements.
pub fn parse<'a>(
    code: &Code<'a>,
    macros: &Macros<'a>,
    head: &Head,
) -> Result<(Names<'a>, Vec<Place>), Refusal> {
    let scopes = Scopes::new(code, macros);
    let mut parser = Parser {
        code,
        macros,
        scopes,
        places: Vec::new(),
        depth: 0,
        branch: code.branch[head.body],
    };
    parser.head(head);
    parser.block(head.body)?;
    let is_conditional = !code.directives_before(head.start + 1..code.after(head.body)).is_empty();
    Ok((parser.scopes.finish(is_conditional), parser.places))
}

struct Parser<'c, 'a> {
    code: &'c Code<'a>,
    macros: &'c Macros<'a>,
    scopes: Scopes<'c, 'a>,
    places: Vec<Place>,
    depth: usize,
    /// The branch of an `#if` that holds the whole function.
    branch: usize,
}

/// A statement that has been read.
struct Statement {
    end: usize,
    /// Whether it is complete, and no declaration. Older C allows no statement before one of those.
    can_follow_addition: bool,
}

impl Parser<'_, '_> {
    fn head(&mut self, head: &Head) {
        let code = self.code;
        let Some(open) = head.parameters else { return };
        let parameters = head.parameter_list(code);
        let mut rest = code.after(open)..head.initialisers.unwrap_or(head.body);
        if code.previous(open).contains("SYSCALL_DEFINE") {
            // After the call's name, types and names alternate.
            for name in parameters.iter().skip(2).step_by(2).filter(|name| name.len() == 1) {
                let is_variable = is_identifier(code.text(name.start));
                self.scopes.declare(Declarator {
                    name: name.start,
                    is_variable,
                    is_bracketed: false,
                });
            }
        } else if code.previous(head.body) == ";" {
            // In K&R C the declarations follow the list of names.
            for end in code.outermost(rest.clone()).filter(|&index| code.text(index) == ";") {
                self.scopes.clause(rest.start..end, Position::Statement);
                rest.start = end + 1;
            }
            self.scopes.expression(open..code.after(open));
        } else {
            for parameter in parameters {
                self.scopes.clause(parameter, Position::Parameter);
            }
        }
        self.scopes.expression(rest);
        // In `member(value)`, only the brackets can hold a parameter.
        for index in code.outermost(head.initialisers.unwrap_or(head.body)..head.body) {
            self.scopes.expression(index + 1..code.after(index));
        }
    }

    fn block(&mut self, open: usize) -> Result<(), Refusal> {
        let (scope, close) = (self.scopes.enter(), self.code.partner[open]);
        let mut at = self.labels(open + 1, close);
        while at < close {
            let statement = self.statement(at, close)?;
            if statement.can_follow_addition && self.starts_afresh(at) {
                self.places.push(Place { offset: self.code.tokens[at].start, is_entry: false });
            }
            at = self.labels(statement.end, close);
        }
        self.scopes.leave(scope);
        Ok(())
    }

    /// Whether the statement at `at` certainly does not continue what stands before it.
    fn starts_afresh(&self, at: usize) -> bool {
        let code = self.code;
        let word = code.text(at);
        let is_separate = match code.previous(at) {
            ";" | "{" | ":" => true,
            // Macros make pairs of blocks, as in `TRY { … } CATCH { … }`.
            "}" => {
                word != "while"
                    && !looks_like_macro(word)
                    && (starts_statement(word)
                        || (is_identifier(word) && self.ends_with_semicolon(at)))
            }
            _ => false,
        };
        is_separate
            && !matches!(word, "else" | "catch" | "__except" | "__finally" | "__label__" | ";")
            && !self.macros.defined.contains(word)
            && code.branch[at] == self.branch
            && code.directives_before(at..at + 1).is_empty()
    }

    fn ends_with_semicolon(&self, at: usize) -> bool {
        let code = self.code;
        let mut tokens = code.outermost(at..code.tokens.len()).map(|index| code.text(index));
        tokens.find(|word| matches!(*word, ";" | "{" | "}")) == Some(";")
    }

    /// Reads any labels at `at`, and returns the index after them.
    fn labels(&mut self, mut at: usize, end: usize) -> usize {
        let code = self.code;
        while at < end {
            let word = code.text(at);
            if word == "case" {
                let mut questions = 0;
                let colon = code.outermost(at..end).find(|&index| {
                    questions +=
                        i64::from(code.text(index) == "?") - i64::from(code.text(index) == ":");
                    questions < 0
                });
                let after = colon.map_or(end, |colon| colon + 1);
                self.scopes.expression(at..after);
                at = after;
            } else if code.text(at + 1) == ":" && (word == "default" || is_identifier(word)) {
                self.scopes.labels.extend((word != "default").then_some(word));
                at += 2;
            } else {
                break;
            }
        }
        at
    }

    fn statement(&mut self, at: usize, end: usize) -> Result<Statement, Refusal> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Refusal::TooDeep);
        }
        let code = self.code;
        let mut at = self.labels(at, end);
        let statement = loop {
            let complete = |end| Statement { end, can_follow_addition: true };
            match (code.text(at), code.text(at + 1)) {
                _ if at >= end => break Statement { end, can_follow_addition: false },
                ("{", _) => {
                    self.block(at)?;
                    break complete(code.after(at));
                }
                ("if" | "for" | "while" | "switch" | "do" | "else", _)
                | ("try", "{")
                | ("catch", "(") => {
                    break complete(self.control(at, end)?);
                }
                _ => {}
            }
            let stop = self.end_of_simple(at, end);
            let declares = self.scopes.clause(at..stop, Position::Statement);
            if code.text(stop) == ";" {
                break Statement { end: stop + 1, can_follow_addition: !declares };
            }
            // A macro with no semicolon may be the head of a loop, so what follows belongs to it.
            at = self.labels(stop, end);
        };
        self.depth -= 1;
        Ok(statement)
    }

    /// The index of the semicolon that ends a simple statement, or the index after a macro with none.
    fn end_of_simple(&self, at: usize, end: usize) -> usize {
        let code = self.code;
        let word = code.text(at);
        if is_identifier(word) && !is_attribute(word) && word != "class" {
            let is_call = code.text(at + 1) == "(";
            let after = if is_call { code.after(at + 1) } else { at + 1 };
            if code.text(after) == "{" || (is_call && is_identifier(code.text(after))) {
                return after;
            }
        }
        // `asm goto` is the one statement with such a keyword inside it.
        let is_next_statement =
            |index| index > at && starts_statement(code.text(index)) && !is_asm(word);
        code.outermost(at..end)
            .find(|&index| code.text(index) == ";" || is_next_statement(index))
            .unwrap_or(end)
    }

    /// Reads a statement that governs others. A chain of `else if` is a loop here, so any length fits.
    fn control(&mut self, mut at: usize, end: usize) -> Result<usize, Refusal> {
        let (code, scope) = (self.code, self.scopes.enter());
        loop {
            let keyword = code.text(at);
            at += 1 + usize::from(code.text(at + 1) == "constexpr");
            if !matches!(keyword, "do" | "else" | "try") {
                at = self.condition(keyword, at)?;
            }
            at = self.statement(at, end)?.end;
            match (keyword, code.text(at)) {
                ("if", "else") => at += usize::from(code.text(at + 1) == "if"),
                ("try" | "catch", "catch") if code.text(at + 1) == "(" => self.scopes.leave(scope),
                ("do", "while") => {
                    at = self.condition("while", at + 1)?;
                    at += usize::from(code.text(at) == ";");
                    break;
                }
                _ => break,
            }
        }
        self.scopes.leave(scope);
        Ok(at)
    }

    /// Reads the brackets after `keyword`, and returns the index after them.
    fn condition(&mut self, keyword: &str, open: usize) -> Result<usize, Refusal> {
        let code = self.code;
        if code.text(open) != "(" {
            return Err(Refusal::DoesNotParse);
        }
        let close = code.partner[open];
        let find = |word| code.outermost(open + 1..close).find(|&index| code.text(index) == word);
        let (first, position): (Range<usize>, _) = match (keyword, find(";"), find(":")) {
            (_, Some(semicolon), _) => (open + 1..semicolon, Position::Statement),
            ("for", None, Some(colon)) => {
                // The range is outside the scope of the loop's variable.
                self.scopes.expression(colon + 1..close);
                self.scopes.clause(open + 1..colon, Position::Statement);
                return Ok(close + 1);
            }
            ("catch", ..) => (open + 1..close, Position::Parameter),
            _ => (open + 1..close, Position::Condition),
        };
        self.scopes.clause(first.clone(), position);
        self.scopes.expression(first.end..close);
        Ok(close + 1)
    }
}
