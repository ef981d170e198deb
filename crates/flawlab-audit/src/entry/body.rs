//! How a function's body uses its parameters.

use flawlab_lang::is_name;

pub(super) const ASSIGNMENTS: [&str; 13] =
    ["=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "<<=", ">>=", "++", "--"];
const BRANCHES: [&str; 7] = ["if", "for", "while", "switch", "do", "return", "#"];
const OUTPUT_NAMES: [&str; 8] = ["out", "dst", "dest", "buf", "res", "to", "target", "ret"];
const WRITERS: [&str; 9] =
    ["cpy", "cat", "printf", "memmove", "memset", "gets", "read", "strftime", "recv"];

/// A function's body.
#[derive(Default)]
pub(super) struct Body<'a> {
    /// Its tokens, from the opening brace on.
    pub tokens: Vec<&'a str>,
}

impl Body<'_> {
    /// The tokens before and after each use.
    pub fn uses<'s>(
        &'s self,
        name: &'s str,
    ) -> impl Iterator<Item = (&'s [&'s str], &'s [&'s str])> {
        let places = (0..self.tokens.len()).filter(move |at| self.tokens[*at] == name);
        places
            .map(|at| (&self.tokens[..at], &self.tokens[at + 1..]))
            .filter(|(before, _)| !matches!(before, [.., "." | "->"]))
    }

    /// The functions that get it, each with whether that is as their first argument.
    pub fn receivers<'s>(&'s self, name: &'s str) -> impl Iterator<Item = (&'s str, bool)> {
        self.uses(name).filter(|(_, after)| after.first() != Some(&"[")).filter_map(
            |(before, _)| {
                let mut depth = 0;
                let open = before.iter().rposition(|token| {
                    depth += i32::from(*token == ")") - i32::from(*token == "(");
                    depth < 0
                })?;
                Some((*before[..open].last()?, !before[open..].contains(&",")))
            },
        )
    }

    /// Whether it only writes through this pointer, apart from testing it.
    pub fn only_writes(&self, name: &str) -> bool {
        self.uses(name).all(|around| match around {
            (_, ["->", _, "=", ..]) | ([.., "*"], ["=", ..]) => true,
            ([.., "*"], _) => false,
            (_, ["==" | "!=" | "&&", ..])
            | ([.., "if", "("], [")", ..])
            | ([.., "!"], [")" | "||", ..]) => true,
            _ => false,
        })
    }

    /// Whether the buffer may be an output, by its name or by the functions that get it.
    pub fn may_fill(&self, name: &str) -> bool {
        let is_writer = |(callee, is_first): (&str, bool)| {
            is_first && WRITERS.iter().any(|writer| callee.contains(writer))
        };
        OUTPUT_NAMES.iter().any(|start| name.to_lowercase().starts_with(start))
            || self.receivers(name).any(is_writer)
    }

    /// Whether it hands the buffer to a function without its `bound`, which is its length or its end.
    pub fn may_need_terminator(&self, name: &str, bound: &str) -> bool {
        let is_bounded = |callee: &str| {
            !is_name(callee)
                || ["if", "while", "for", "switch", "return", "sizeof", "send", "write", "fwrite"]
                    .contains(&callee)
                || callee.starts_with("mem")
        };
        // These take the size of their output, and read their input to its terminator.
        let gets_bound = |callee: &str| {
            !callee.contains("printf")
                && !callee.starts_with("strl")
                && self.receivers(bound).any(|(other, _)| other == callee)
        };
        self.receivers(name).any(|(callee, _)| !is_bounded(callee) && !gets_bound(callee))
    }

    pub fn writes(&self, name: &str) -> bool {
        self.uses(name).any(|around| {
            matches!(
                around,
                (_, ["->", _, "=", ..]) | ([.., "*"], ["=", ..]) | ([.., "memset", "("], _)
            )
        })
    }

    pub fn indexes(&self, name: &str) -> bool {
        self.uses(name).any(|(_, after)| matches!(after, ["[" | "+" | "+=", ..]))
    }

    pub fn tests_for_null(&self, name: &str) -> bool {
        self.uses(name).any(|around| {
            let (before, _) = around;
            let statement = before.rsplit(|word| [";", "{", "}"].contains(word)).next();
            let is_test = match around {
                (_, ["->" | "[", ..]) | ([.., "*"], _) => false,
                (_, ["==" | "!=", "NULL" | "0" | "nullptr", ..] | ["?" | "&&", ..]) => true,
                ([.., "!"] | [.., "NULL", "==" | "!="], _) => true,
                ([.., callee, "("], [")", ..]) => *callee == "if" || callee.contains("NULL"),
                _ => false,
            };
            is_test && !statement.unwrap_or_default().iter().any(|word| is_assertion(word))
        })
    }

    /// The assertions about its parameters that it makes before it has decided or read anything.
    pub fn opening_assertions(&self, parameters: &[&str]) -> Vec<String> {
        let (mut found, mut seen) = (Vec::new(), Vec::new());
        for statement in self.tokens[1..].split(|word| *word == ";") {
            let is_parameter = |word: &&str| parameters.contains(word);
            match statement {
                [name, "(", test @ .., ")"] if is_assertion(name) => {
                    let test = split_list(test).into_iter().next().unwrap_or_default();
                    let is_local = |word: &&str| seen.contains(word) && !is_parameter(word);
                    if test.iter().any(is_parameter) && !test.iter().any(is_local) {
                        found.push(test.join(" "));
                    }
                }
                _ if statement.iter().any(|word| BRANCHES.contains(word) || is_reader(word)) => {
                    break;
                }
                _ => seen.extend(statement.iter().filter(|word| is_name(word))),
            }
        }
        found
    }
}

fn is_assertion(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("assert") && !name.contains("static")
}

/// Whether a function of this name brings in data from outside the program.
pub(super) fn is_reader(name: &str) -> bool {
    ["recv", "read", "fread", "fget", "getc", "getenv", "getline", "fscanf", "scanf"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Splits at the commas that stand in no brackets.
pub(super) fn split_list<'a, 'b>(words: &'a [&'b str]) -> Vec<&'a [&'b str]> {
    let mut depth = 0;
    let parts = words.split(|word| {
        depth += i32::from(["(", "[", "{"].contains(word));
        depth -= i32::from([")", "]", "}"].contains(word));
        depth == 0 && *word == ","
    });
    parts.collect()
}
