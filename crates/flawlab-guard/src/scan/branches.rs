//! The branches of `#if` that the preprocessor left out.

use std::collections::BTreeSet;

use flawlab_lang::c::Dialect;
use serde::Serialize;

use crate::directives::{Directive, split_directives};

/// A branch of an `#if` that holds code, and that no analyzer read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct UnreadBranch {
    pub path: String,
    /// The line of its directive.
    pub line: u32,
    pub end_line: u32,
    /// The condition as it is shown, such as `#ifdef DEBUG` or `#else of #if LEVEL > 2`.
    pub condition: String,
}

/// How much a part of a text holds for an analyzer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    /// Directives, comments, or macros that may stand for nothing.
    #[default]
    Nothing,
    Declarations,
    Statements,
}

struct Branch {
    condition: String,
    line: u32,
    /// The first line after its directive.
    start: u32,
    /// The author has turned it off, or it belongs to the other language.
    is_dead: bool,
    /// The branches after it are dead, since this one or an earlier one is always taken.
    ends_the_choice: bool,
    /// What it holds, not counting the branches inside it.
    content: Content,
    /// Where the braces stood at the `#if`, which is where each of its branches starts.
    braces: Braces,
    /// The unread branches in it, which are named only if it is not.
    unread: Vec<UnreadBranch>,
}

/// Follows braces closely enough to tell a function's body from a declaration.
#[derive(Clone, Copy, Default)]
struct Braces {
    /// How many are open, from that of the function's body on.
    depth: u32,
    /// Whether a brace here would open a body: after parameters, or after their old-style types.
    may_open_body: bool,
}

impl Braces {
    fn take(&mut self, token: &str) -> Content {
        let (was_inside, opens_body) = (self.depth > 0, self.may_open_body);
        match token {
            "{" if was_inside || opens_body => self.depth += 1,
            "}" => self.depth = self.depth.saturating_sub(1),
            ")" | ";" => self.may_open_body = true,
            "struct" | "union" | "enum" | "class" | "namespace" | "extern" | "=" => {
                self.may_open_body = false;
            }
            _ => {}
        }
        match token {
            ";" | "if" | "while" | "case" | "&&" | "||" if was_inside => Content::Statements,
            ";" => Content::Declarations,
            _ => Content::Nothing,
        }
    }
}

/// The most that any part of the text holds.
pub(super) fn content(text: &str) -> Content {
    let (code, _) = split_directives(text);
    let mut braces = Braces::default();
    flawlab_lang::c::tokens(&code).map(|token| braces.take(token)).max().unwrap_or_default()
}

/// The outermost branches that hold at least `least` and have no line among those `read`.
pub(super) fn unread(
    path: &str,
    text: &str,
    dialect: Dialect,
    read: &BTreeSet<u32>,
    least: Content,
) -> Vec<UnreadBranch> {
    let (code, directives) = split_directives(text);
    let (mut open, mut found) = (Vec::<Branch>::new(), Vec::new());
    let (mut braces, mut from) = (Braces::default(), 0);
    for directive in &directives {
        let tokens =
            flawlab_lang::c::tokens(code.get(from..directive.span.start).unwrap_or_default());
        let content = tokens.map(|token| braces.take(token)).max().unwrap_or_default();
        from = directive.span.start;
        if let Some(branch) = open.last_mut() {
            branch.content = branch.content.max(content);
        }
        match &*directive.name {
            "if" | "ifdef" | "ifndef" => open.push(Branch::new(directive, None, braces, dialect)),
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                let Some(ended) = open.pop() else { continue };
                let next = (directive.name != "endif").then(|| {
                    braces = ended.braces;
                    Branch::new(directive, Some(&ended), braces, dialect)
                });
                let outer = open.last_mut().map_or(&mut found, |outer| &mut outer.unread);
                outer.extend(ended.into_unread(path, directive.line, read, least));
                open.extend(next);
            }
            _ => {}
        }
    }
    found
}

impl Branch {
    fn new(
        directive: &Directive,
        previous: Option<&Self>,
        braces: Braces,
        dialect: Dialect,
    ) -> Self {
        let words = Vec::from_iter(directive.rest.split_whitespace()).join(" ");
        let condition = match previous {
            Some(previous) if directive.name == "else" => {
                format!("#else of {}", previous.condition)
            }
            _ => format!("#{} {words:.120}", directive.name),
        };
        let tokens = flawlab_lang::c::tokens(&directive.rest);
        let tokens = Vec::from_iter(tokens.filter(|token| !["(", ")", "defined"].contains(token)));
        let is_language_test = is_language_test(&tokens, dialect);
        let is_off =
            matches!(tokens[..], ["0" | "false"] | ["0", "&&", ..]) && !tokens.contains(&"||");
        let is_on = matches!(tokens[..], ["1" | "true"] | ["1", "||", ..]);
        let is_for_cpp = dialect == Dialect::C
            && !directive.name.ends_with("ndef")
            && tokens.starts_with(&["__cplusplus", "&&"])
            && !tokens.contains(&"||");
        let follows_the_end = previous.is_some_and(|previous| previous.ends_the_choice);
        // After `#ifdef __cplusplus`, the branches of C are dead only in C++.
        let asks_for_cpp = !directive.name.ends_with("ndef") && tokens.first() != Some(&"!");
        let is_taken = is_language_test && asks_for_cpp == (dialect.is_cpp());
        Self {
            condition,
            line: directive.line,
            start: directive.last_line + 1,
            is_dead: follows_the_end || is_off || is_for_cpp || is_language_test && !is_taken,
            ends_the_choice: follows_the_end || is_on || is_taken,
            content: Content::Nothing,
            braces,
            unread: Vec::new(),
        }
    }

    /// The branches to report for this one. `end` is the line of the directive that ends it.
    fn into_unread(
        self,
        path: &str,
        end: u32,
        read: &BTreeSet<u32>,
        least: Content,
    ) -> Vec<UnreadBranch> {
        let was_read = read.range(self.start..).next().is_some_and(|&line| line < end);
        if self.is_dead && !was_read {
            return Vec::new();
        }
        if was_read || self.content < least {
            return self.unread;
        }
        let Self { line, condition, .. } = self;
        vec![UnreadBranch { path: path.to_owned(), line, end_line: end - 1, condition }]
    }
}

/// Whether it asks only which language this is. In C++, a test of the standard's year is a real choice.
fn is_language_test(tokens: &[&str], dialect: Dialect) -> bool {
    let is_name = |token: &str| matches!(token, "__cplusplus" | "c_plusplus");
    let is_operator = |token: &str| matches!(token, "!" | "||" | "&&");
    let is_year_test = |token: &str| {
        dialect == Dialect::C
            && (matches!(token, ">" | ">=") || token.starts_with(|c: char| c.is_ascii_digit()))
    };
    tokens.iter().any(|token| is_name(token))
        && tokens.iter().all(|token| is_name(token) || is_operator(token) || is_year_test(token))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines that end in `//` are the ones that were read.
    fn named(text: &str, dialect: Dialect, least: Content) -> Vec<String> {
        let read = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with("//"));
        let found = unread("a", text, dialect, &read.map(|(number, _)| number).collect(), least);
        found
            .iter()
            .map(|branch| format!("{}-{} {}", branch.line, branch.end_line, branch.condition))
            .collect()
    }

    #[test]
    fn the_outermost_unread_branch_with_code_is_named() {
        let text = "#ifndef A_H\n#define A_H\nvoid f(void) { //\n\
                    #if X > \\\n 1 /* why */\n  g();\n#ifdef Y\n  h();\n#endif\n\
                    #elif Z\n  i(); //\n#else\n  j();\n#endif\n} //\n\
                    #ifdef P\n# ifdef Q\nint k;\n# endif\n#endif\n#endif\n";
        let statements = ["4-9 #if X > 1", "12-13 #else of #elif Z"];
        assert_eq!(named(text, Dialect::C, Content::Statements), statements);
        assert_eq!(named(text, Dialect::C, Content::Declarations)[2..], ["17-18 #ifdef Q"]);
    }

    #[test]
    fn dead_code_the_other_language_and_mere_macros_are_not_named() {
        let code = "int f(void) { return 1; }";
        for (text, dialect) in [
            (format!("#if 0\n#ifdef A\n{code}\n#endif\n#endif\n"), Dialect::C),
            (format!("#if (1)\n{code} //\n#else\n{code}\n#endif\n"), Dialect::C),
            (format!("#if defined(__cplusplus) && A\n{code}\n#endif\n"), Dialect::C),
            (format!("#if __cplusplus >= 201103L\n{code}\n#endif\n"), Dialect::C),
            (format!("#ifdef __cplusplus\n{code} //\n#else\n{code}\n#endif\n"), Dialect::CPP),
            (format!("#ifndef __cplusplus\n{code}\n#endif\n"), Dialect::CPP),
            (
                "#ifdef A\n#include <a.h>\n#define B 1;\nBEGIN(x)\n/* ; */\n#endif\n#endif".into(),
                Dialect::C,
            ),
        ] {
            assert_eq!(named(&text, dialect, Content::Declarations), [""; 0], "{text}");
        }
        let newer = format!("#if __cplusplus >= 202002L\n{code}\n#endif\n");
        assert_eq!(named(&newer, Dialect::CPP, Content::Statements).len(), 1);
        let second = format!("#ifdef __cplusplus\n#elif A\n{code}\n#endif\n");
        assert_eq!(named(&second, Dialect::C, Content::Statements), ["2-3 #elif A"]);
    }
}
