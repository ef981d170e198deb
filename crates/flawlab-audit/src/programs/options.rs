//! The words that a program's source suggests for its command line.

use flawlab_lang::c::tokens;

use crate::pattern::{Pattern, pattern};

const MOST_OPTIONS: usize = 70;
const MOST_ENDINGS: usize = 24;
/// These end a program before it reads anything.
const USELESS: [&str; 5] = ["-h", "-help", "--help", "-version", "--version"];

static DASHED: Pattern = pattern!(r#"(?:^"|[\s\[|,]|\\[nt])(--?[A-Za-z][\w-]*)"#);
/// A row of a table such as `getopt_long`'s.
static IN_TABLE: Pattern = pattern!(r#"(?m)^\s*\{[^"\n]*"([a-z][a-z0-9_-]+)"\s*,"#);
static LETTER: Pattern = pattern!(r"case\s+'([A-Za-z])'\s*:");
static ENDING: Pattern = pattern!(r#"^"\.?([a-z][a-z0-9]{1,3})"$"#);

fn literals(source: &str) -> impl Iterator<Item = &str> {
    tokens(source).filter(|token| token.starts_with('"'))
}

/// The options that the source tests for, lists in a table, or names in its help.
pub(crate) fn options(source: &str) -> Vec<String> {
    let letters = LETTER.captures_iter(source).map(|found| format!("-{}", &found[1]));
    let dashed = literals(source).flat_map(|text| DASHED.captures_iter(text));
    let in_tables = IN_TABLE.captures_iter(source).map(|found| format!("--{}", &found[1]));
    let all = letters.chain(dashed.map(|found| found[1].to_owned())).chain(in_tables);
    first_distinct(all.filter(|option| !USELESS.contains(&&**option)), MOST_OPTIONS)
}

/// The short words of the source that could name a format, since tools choose one by a file's ending.
pub(crate) fn file_endings(source: &str) -> Vec<String> {
    let endings = literals(source).filter_map(|text| Some(ENDING.captures(text)?[1].to_owned()));
    first_distinct(endings, MOST_ENDINGS)
}

fn first_distinct(words: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut distinct = Vec::new();
    for word in words {
        if distinct.len() < most && !distinct.contains(&word) {
            distinct.push(word);
        }
    }
    distinct
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_come_from_cases_help_and_tables_and_not_from_prose() {
        let source = "struct option all[] = {\n  {\"input\", 1, 0, 'i'},\n};\n\
            int main() { puts(\"use: [-q] --help\\n--deep run-length\"); // -z\n\
            switch (c) { case 'x': return strcmp(end, \".png\") - n; } }";
        assert_eq!(options(source), ["-x", "-q", "--deep", "--input"]);
        assert_eq!(file_endings(source), ["png"]);
    }
}
