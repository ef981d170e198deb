//! Which lines of a text belong to one statement.

use flawlab_lang::{Language, Source, TokenKind};

/// The first line of the statement that each line is a part of. By default each line stands alone.
#[derive(Default)]
pub(super) struct Statements {
    first_lines: Vec<u32>,
}

impl Statements {
    /// A statement goes on in the next line while a bracket is open, or after `=` or a backslash.
    pub(super) fn of(text: &str, language: Language) -> Self {
        let is_python = language == Language::Python;
        let mut first_lines = vec![1];
        let mut add_lines = |piece: &str, continues: bool| {
            for (at, _) in piece.match_indices('\n') {
                let continues = continues || piece[..at].trim_end_matches('\r').ends_with('\\');
                let own_number = first_lines.len() as u32 + 1;
                let first = first_lines.last().copied().filter(|_| continues);
                first_lines.push(first.unwrap_or(own_number));
            }
        };
        let (mut end, mut depth, mut previous) = (0, 0_usize, "");
        let tokens = Source::new(text, language).lex();
        for token in tokens.filter(|token| token.kind != TokenKind::Comment) {
            let gap = text.get(end..token.start).unwrap_or_default();
            add_lines(gap, depth > 0 || matches!(previous, "=" | "\\"));
            add_lines(token.text, true);
            depth = match token.text {
                // The branches of an `#if` can leave a bracket open.
                ";" | "{" | "}" if !is_python => 0,
                "(" | "[" | "{" => depth + 1,
                ")" | "]" | "}" => depth.saturating_sub(1),
                _ => depth,
            };
            (end, previous) = (token.end(), token.text);
        }
        Self { first_lines }
    }

    pub(super) fn first_line(&self, line: u32) -> u32 {
        let index = line.saturating_sub(1) as usize;
        self.first_lines.get(index).copied().unwrap_or(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_lines(text: &str, language: Language) -> Vec<u32> {
        let statements = Statements::of(text, language);
        (1..=text.lines().count() as u32).map(|line| statements.first_line(line)).collect()
    }

    #[test]
    fn open_brackets_and_long_strings_join_lines() {
        let python = "run(\n  a, # (\n  shell=True)\nq = \"\"\"a\nb\"\"\" % c\nf()\n";
        assert_eq!(first_lines(python, Language::Python), [1, 1, 1, 4, 4, 6]);
        let c = "void f() {\n  n =\n    g(a,\n      b);\n  if (n)\n    h();\n}\n";
        assert_eq!(first_lines(c, Language::C), [1, 2, 2, 2, 5, 6, 7]);
    }
}
