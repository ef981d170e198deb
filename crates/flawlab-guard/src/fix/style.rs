//! Writing new lines as the file writes its own.

use std::ops::Range;

use tree_sitter::Node;

use crate::syntax::{Syntax, above, first_line, last_line, parts, within};

pub(super) struct Style {
    pub line_end: &'static str,
    indent: String,
    braces_on_own_line: bool,
    /// `if(` and not `if (`.
    is_tight: bool,
    /// `!p` and not `p == NULL`.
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
fn is_in_block(statement: Node<'_>) -> bool {
    let holder = above(statement).find(|own| own.kind() != "labeled_statement");
    holder.is_some_and(|own| {
        matches!(own.kind(), "compound_statement" | "case_statement")
            || own.kind().starts_with("preproc")
    })
}

impl Style {
    pub(super) fn of(syntax: &Syntax<'_>, function: Node<'_>) -> Self {
        let text = syntax.text;
        let count = |part: &str| text.matches(part).count();
        let is_branch = |own: &Node<'_>| {
            matches!(own.kind(), "if_statement" | "for_statement" | "while_statement")
        };
        let blocks = |under| within(under).filter(|own| own.kind() == "compound_statement");
        let mut braces: Vec<_> = blocks(syntax.root())
            .filter(|own| own.parent().as_ref().is_some_and(is_branch))
            .collect();
        if braces.is_empty() {
            braces.extend(blocks(function));
        }
        let on_own_line = braces.iter().filter(|own| starts_line(text, own.start_byte())).count();
        let step = |block: Node<'_>| {
            let inner = margin(text, parts(block).first()?.start_byte());
            inner.strip_prefix(margin(text, block.end_byte() - 1)).filter(|own| !own.is_empty())
        };
        Self {
            line_end: if 2 * count("\r\n") > count("\n") { "\r\n" } else { "\n" },
            indent: blocks(function).find_map(step).unwrap_or("    ").to_owned(),
            braces_on_own_line: 2 * on_own_line > braces.len(),
            is_tight: count("if(") + count("for(") > count("if (") + count("for ("),
            negates: count("if (!") + count("if(!")
                > count("== NULL") + count("==NULL") + count("== nullptr"),
            null: if count("nullptr") > count("NULL") { "nullptr" } else { "NULL" },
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
    pub(super) fn replace(
        &self,
        syntax: &Syntax<'_>,
        statement: Node<'_>,
        code: &str,
    ) -> (Range<usize>, String) {
        let (text, end, mut bytes) = (syntax.text, self.line_end, statement.byte_range());
        // A comment after the statement stays beside it.
        let comment = statement
            .next_sibling()
            .filter(|own| own.kind() == "comment" && first_line(*own) == last_line(statement));
        if let Some(comment) = comment.filter(|_| code.lines().any(|line| line == "$")) {
            bytes.end = comment.start_byte() + syntax.of(comment).trim_end().len();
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
        let outer = margin(text, statement.parent().map_or(bytes.start, |own| own.start_byte()));
        let inner = format!("{outer}{}", self.indent);
        let opening =
            if self.braces_on_own_line { format!("{end}{outer}{{") } else { " {".to_owned() };
        let block = format!("{opening}{end}{inner}{}{end}{outer}}}", fill(&inner));
        match statement.prev_sibling().filter(|own| own.kind() != "comment") {
            Some(before) => (before.end_byte()..bytes.end, block),
            None => (bytes, block.trim_start().to_owned()),
        }
    }

    /// Puts `code` before the closing brace of `block`.
    pub(super) fn append(
        &self,
        syntax: &Syntax<'_>,
        block: Node<'_>,
        code: &str,
    ) -> (Range<usize>, String) {
        let (text, brace) = (syntax.text, block.end_byte() - 1);
        if !starts_line(text, brace) {
            return (brace..brace, format!("{} ", self.lay_out(code, "")));
        }
        let (outer, last) = (margin(text, brace), text[..brace].trim_end().len());
        let inner = format!("{outer}{}", self.indent);
        (last..last, format!("{}{inner}{}", self.line_end, self.lay_out(code, &inner)))
    }
}
