//! Writing new lines as the file writes its own.

use tree_sitter::Node;

use super::edit::Change;
use crate::fix::code::Unit;
use crate::syntax::{Syntax, first_line, last_line, parts, within};

/// How a file lays out its code, and how it tests for NULL.
pub(super) struct Style {
    pub line_end: &'static str,
    indent: String,
    braces_on_own_line: bool,
    /// It writes `if(`, and not `if (`.
    is_tight: bool,
    /// It writes `!p`, and not `p == NULL`.
    negates: bool,
    null: &'static str,
}

/// The blanks that the line of byte `at` starts with.
fn margin(text: &str, at: usize) -> &str {
    let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn starts_line(text: &str, at: usize) -> bool {
    text[..at].trim_end_matches([' ', '\t']).ends_with('\n')
}

/// Whether statements can be put beside it without braces.
pub(super) fn is_in_block(statement: Node<'_>) -> bool {
    statement
        .parent()
        .is_some_and(|holder| matches!(holder.kind(), "compound_statement" | "case_statement"))
}

/// Where a statement ends, with any comment that stands beside it.
fn end_with_comment(syntax: &Syntax<'_>, statement: Node<'_>) -> usize {
    let comment = statement
        .next_sibling()
        .filter(|next| next.kind() == "comment" && first_line(*next) == last_line(statement));
    comment.map_or(statement.end_byte(), |comment| {
        comment.start_byte() + syntax.of(comment).trim_end().len()
    })
}

impl Style {
    pub(super) fn of(unit: &Unit<'_>, function: Node<'_>) -> Self {
        let (syntax, text) = (unit.syntax, unit.syntax.text);
        let is_cpp = unit.dialect.is_cpp();
        let uses = |word| flawlab_lang::c::tokens(text).filter(|token| *token == word).count();
        let count = |part: &str| text.matches(part).count();
        let is_branch = |node: &Node<'_>| {
            matches!(node.kind(), "if_statement" | "for_statement" | "while_statement")
        };
        let blocks = |under| within(under).filter(|node| node.kind() == "compound_statement");
        let mut braces: Vec<_> = blocks(syntax.root())
            .filter(|node| node.parent().as_ref().is_some_and(is_branch))
            .collect();
        if braces.is_empty() {
            braces.extend(blocks(function));
        }
        let on_own_line = braces.iter().filter(|node| starts_line(text, node.start_byte())).count();
        let step = |block: Node<'_>| {
            let inner = margin(text, parts(block).first()?.start_byte());
            inner.strip_prefix(margin(text, block.end_byte() - 1)).filter(|step| !step.is_empty())
        };
        Self {
            line_end: if 2 * count("\r\n") > count("\n") { "\r\n" } else { "\n" },
            indent: blocks(function).find_map(step).unwrap_or("    ").to_owned(),
            braces_on_own_line: 2 * on_own_line > braces.len(),
            is_tight: count("if(") + count("for(") > count("if (") + count("for ("),
            // Some builds of C++ warn of `NULL`, and others lack `nullptr`.
            negates: is_cpp && uses("NULL") + uses("nullptr") == 0
                || count("if (!") + count("if(!")
                    > count("== NULL") + count("==NULL") + count("== nullptr"),
            null: if is_cpp && uses("nullptr") > 0 { "nullptr" } else { "NULL" },
        }
    }

    pub(super) fn is_null(&self, pointer: &str) -> String {
        if self.negates { format!("!{pointer}") } else { format!("{pointer} == {}", self.null) }
    }

    pub(super) fn is_not_null(&self, pointer: &str) -> String {
        if self.negates { pointer.to_owned() } else { format!("{pointer} != {}", self.null) }
    }

    /// Takes lines with a tab for each level and with opening braces at their ends. All but the
    /// first get the `margin`.
    pub(super) fn lay_out(&self, code: &str, margin: &str) -> String {
        let mut lines = Vec::new();
        for line in code.lines() {
            let bare = line.trim_start_matches('\t');
            let depth = self.indent.repeat(line.len() - bare.len());
            let bare = match bare.split_once(" (") {
                Some((word @ ("if" | "while"), rest)) if self.is_tight => format!("{word}({rest}"),
                _ => bare.to_owned(),
            };
            match bare.strip_suffix(" {").filter(|_| self.braces_on_own_line) {
                Some(head) => lines.extend([format!("{depth}{head}"), format!("{depth}{{")]),
                None => lines.push(depth + &bare),
            }
        }
        lines.join(&format!("{}{margin}", self.line_end))
    }

    /// Puts `code` in the place of `statement`, with braces if it is the bare body of another. `$`
    /// at the start of a line stands for the statement as it is.
    pub(super) fn replace(&self, syntax: &Syntax<'_>, statement: Node<'_>, code: &str) -> Change {
        let (text, end, mut bytes) = (syntax.text, self.line_end, statement.byte_range());
        if is_in_block(statement) && !starts_line(text, bytes.start) {
            let words = code
                .lines()
                .map(|line| if line == "$" { syntax.of(statement) } else { line.trim() });
            return (bytes, Vec::from_iter(words).join(" "));
        }
        if code.lines().any(|line| line == "$") {
            bytes.end = end_with_comment(syntax, statement);
        }
        let fill = |margin: &str| {
            let laid_out = self.lay_out(code, margin);
            let lines = laid_out.split(end).map(|line| match line.trim() {
                "$" => line.replace('$', &text[bytes.clone()]),
                _ => line.to_owned(),
            });
            lines.collect::<Vec<_>>().join(end)
        };
        if is_in_block(statement) {
            return (bytes.clone(), fill(margin(text, bytes.start)));
        }
        let outer = margin(text, statement.parent().map_or(bytes.start, |node| node.start_byte()));
        let inner = format!("{outer}{}", self.indent);
        let opening =
            if self.braces_on_own_line { format!("{end}{outer}{{") } else { " {".to_owned() };
        let block = format!("{opening}{end}{inner}{}{end}{outer}}}", fill(&inner));
        match statement.prev_sibling().filter(|node| node.kind() != "comment") {
            Some(before) => (before.end_byte()..bytes.end, block),
            None => (bytes, block.trim_start().to_owned()),
        }
    }

    /// Does as [`Self::replace`], for `code` that starts with a declaration. C89 allows one only at
    /// the start of a block, and no C allows one after a label.
    pub(super) fn replace_with_block(
        &self,
        syntax: &Syntax<'_>,
        statement: Node<'_>,
        code: &str,
    ) -> Change {
        let is_alone = statement
            .parent()
            .is_some_and(|block| block.kind() == "compound_statement" && parts(block).len() == 1);
        if is_in_block(statement) && !is_alone {
            self.replace(syntax, statement, &format!("{{\n\t{}\n}}", code.replace('\n', "\n\t")))
        } else {
            self.replace(syntax, statement, code)
        }
    }

    /// Puts `code` on new lines after `statement`, which is in a block.
    pub(super) fn after(&self, syntax: &Syntax<'_>, statement: Node<'_>, code: &str) -> Change {
        let (at, margin) =
            (end_with_comment(syntax, statement), margin(syntax.text, statement.start_byte()));
        (at..at, format!("{}{margin}{}", self.line_end, self.lay_out(code, margin)))
    }

    /// Puts `code` before the closing brace of `block`.
    pub(super) fn append(&self, syntax: &Syntax<'_>, block: Node<'_>, code: &str) -> Change {
        let (text, brace) = (syntax.text, block.end_byte() - 1);
        // On the line of an `if` or a loop, a compiler warns that it looks like a part of it.
        let is_after_branch = parts(block).pop().is_some_and(|last| {
            matches!(last.kind(), "if_statement" | "for_statement" | "while_statement")
        });
        if !starts_line(text, brace) && is_after_branch {
            let (end, outer) = (self.line_end, margin(text, block.start_byte()));
            return (
                brace..brace,
                format!("{end}{outer}{}{end}{outer}", self.lay_out(code, outer)),
            );
        }
        if !starts_line(text, brace) {
            return (brace..brace, code.lines().flat_map(|line| [line.trim(), " "]).collect());
        }
        let (outer, last) = (margin(text, brace), text[..brace].trim_end().len());
        let inner = format!("{outer}{}", self.indent);
        (last..last, format!("{}{inner}{}", self.line_end, self.lay_out(code, &inner)))
    }
}
