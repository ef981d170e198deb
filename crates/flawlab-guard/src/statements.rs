//! A text as a list of statements, which stay the same however the text is laid out.

use std::ops::Range;

use flawlab_lang::{Language, Source, Token, TokenKind, closing, is_name};

use crate::spelling::{is_string, plain_words};

/// The words of C whose brackets hold a statement of their own, whether or not braces follow.
const CONTROLS: [&str; 4] = ["if", "while", "for", "switch"];

/// The tokens of a text without its comments, and where each statement starts.
pub(crate) struct Statements<'a> {
    text: &'a str,
    language: Language,
    pub tokens: Vec<Token<'a>>,
    /// The index of each statement's first token.
    starts: Vec<usize>,
    /// The offset of each line.
    lines: Vec<usize>,
}

impl<'a> Statements<'a> {
    pub fn of(source: Source<'a>) -> Self {
        let Source { text, language } = source;
        let is_code = |token: &Token<'_>| {
            token.kind == TokenKind::Code && !matches!(token.text.trim(), "" | "\\")
        };
        let tokens = Vec::from_iter(source.lex().filter(is_code));
        let starts_line = |at: usize| {
            let gap = at.checked_sub(1).map(|last| &text[tokens[last].end()..tokens[at].start]);
            let is_break = |line: &str| line.ends_with('\n') && !line.trim_end().ends_with('\\');
            gap.is_none_or(|gap| gap.split_inclusive('\n').any(is_break))
        };
        let starts = match language {
            Language::Python => python_starts(&tokens, starts_line),
            _ => c_starts(&tokens, starts_line),
        };
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { text, language, tokens, starts, lines: [0].into_iter().chain(breaks).collect() }
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// The token at a place, or else the nearest on its line. Both numbers count from 1.
    pub fn token_at(&self, line: u32, column: u32) -> Option<usize> {
        let start = *self.lines.get((line as usize).checked_sub(1)?)?;
        let text = self.text[start..].lines().next().unwrap_or_default();
        let letter = text.char_indices().nth(column.saturating_sub(1) as usize);
        let offset = start + letter.map_or(text.len(), |(at, _)| at);
        let next = self.tokens.partition_point(|token| token.end() <= offset);
        let is_on_line = self.tokens.get(next).is_some_and(|next| next.start < start + text.len());
        if is_on_line { Some(next) } else { next.checked_sub(1) }
    }

    /// The tokens of the call or of the string that starts at this token, if one does.
    pub fn expression(&self, first: usize) -> Option<Range<usize>> {
        let rest = self.tokens.get(first..self.span(self.of_token(first)?).end)?;
        let strings = rest.iter().take_while(|token| token.text.ends_with(['"', '\''])).count();
        if strings > 0 {
            return Some(first..first + strings);
        }
        let is_in_name =
            |token: &&Token<'_>| is_name(token.text) || matches!(token.text, "." | "::");
        let name = rest.iter().take_while(is_in_name).count();
        rest.get(name).filter(|next| name > 0 && next.text == "(")?;
        Some(first..first + name + closing(&rest[name..])? + 1)
    }

    pub fn of_token(&self, token: usize) -> Option<usize> {
        self.starts.partition_point(|&start| start <= token).checked_sub(1)
    }

    /// The indices of a statement's tokens.
    pub fn span(&self, statement: usize) -> Range<usize> {
        let start = |at: usize| self.starts.get(at).copied().unwrap_or(self.tokens.len());
        start(statement)..start(statement + 1)
    }

    /// The number of the line that holds a byte.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.lines.partition_point(|&start| start <= offset) as u32
    }

    /// The tokens of the innermost call that this token starts or lies in, within its statement.
    pub fn call_around(&self, token: usize) -> Option<Range<usize>> {
        let starts = self.span(self.of_token(token)?).start..=token;
        let names = starts.rev().filter(|&at| {
            let word = self.tokens[at].text;
            is_name(word) && !is_string(word) && !CONTROLS.contains(&word)
        });
        names.filter_map(|at| self.expression(at)).find(|call| call.contains(&token))
    }

    /// The words of some tokens, the same however a formatter has written them.
    pub fn words(&self, span: Range<usize>) -> impl Iterator<Item = String> {
        plain_words(&self.tokens[span], self.language).into_iter()
    }

    /// A statement's words, with one space between them.
    pub fn spelt(&self, statement: usize) -> String {
        Vec::from_iter(self.words(self.span(statement))).join(" ")
    }
}

fn python_starts(tokens: &[Token<'_>], starts_line: impl Fn(usize) -> bool) -> Vec<usize> {
    let (mut starts, mut depth) = (Vec::new(), 0_usize);
    for (at, token) in tokens.iter().enumerate() {
        if depth == 0 && (starts_line(at) || tokens[at - 1].text == ";") {
            starts.push(at);
        }
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    starts
}

/// A brace is a statement of its own, and so is a directive.
fn c_starts(tokens: &[Token<'_>], starts_line: impl Fn(usize) -> bool) -> Vec<usize> {
    let (mut starts, mut depth) = (Vec::<usize>::new(), 0_usize);
    let (mut has_ended, mut is_directive) = (true, false);
    for (at, token) in tokens.iter().enumerate() {
        if starts_line(at) {
            has_ended |= is_directive;
            is_directive = token.text.starts_with('#');
            has_ended |= is_directive;
        }
        if has_ended || !is_directive && matches!(token.text, "{" | "}") {
            starts.push(at);
            depth = 0;
        }
        let first = starts.last().map_or("", |&start| tokens[start].text);
        match token.text {
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
        has_ended = !is_directive
            && match token.text {
                "{" | "}" | "else" | "do" => true,
                ";" => depth == 0 || first != "for",
                ")" => depth == 0 && CONTROLS.contains(&first),
                ":" => first == "case" || at > 0 && starts.last() == Some(&(at - 1)),
                _ => false,
            };
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelt(text: &str, language: Language) -> Vec<String> {
        let statements = Statements::of(Source::new(text, language));
        (0..statements.len()).map(|at| statements.spelt(at)).collect()
    }

    #[test]
    fn conditions_labels_and_directives_are_no_part_of_the_next_statement() {
        let text = "#define A 1\nfor (;;) if (a) f(1,\n 2); /* why */ else out: g();\n";
        let found = spelt(text, Language::C);
        let expected = ["for ( ; ; )", "if ( a )", "f ( 1 , 2 ) ;", "else", "out :", "g ( ) ;"];
        assert_eq!(found[1..], expected);
    }

    #[test]
    fn a_formatter_may_join_or_split_strings() {
        let split = "q = (\n  'a {} '\n  f\"b = \\\"{x}\\\"\"\n)\n";
        let joined = "q = f'a {{}} b = \"{x}\"'\n";
        assert_eq!(spelt(split, Language::Python), spelt(joined, Language::Python));
        assert_ne!(spelt("q = 'a{x}'", Language::Python), spelt("q = f'a{x}'", Language::Python));
        assert_eq!(spelt("f(\"a \"\n\"b\");", Language::C), spelt("f(\"a b\");", Language::C));
    }

    #[test]
    fn a_formatter_changes_no_statement_of_python() {
        let before = spelt("if a:\n  run('x', \\\n shell=True)\nb = 1\n", Language::Python);
        let after = "if a:  # why\n    run(\n        \"x\",\n        shell=True,\n    )\nb = 1\n";
        assert_eq!(before.len(), 3);
        assert_eq!(before, spelt(after, Language::Python));
    }
}
