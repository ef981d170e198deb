//! Gathering what a project says about one of its functions.

use std::ops::Range;

use flawlab_code::{comments, tokens};

use super::Interface;
use super::body::split_list;
use super::conditions::{is_obligation, sentences};
use crate::source::function::{closing, is_name, placed_tokens};
use crate::source::project::{Function, has_word};

fn placed_comments(text: &str) -> impl Iterator<Item = Range<usize>> {
    comments(text).map(|comment| {
        let start = comment.as_ptr().addr() - text.as_ptr().addr();
        start..start + comment.len()
    })
}

fn has_blank_line(text: &str) -> bool {
    text.split_inclusive('\n').skip(1).any(|line| line.ends_with('\n') && line.trim().is_empty())
}

fn follows_code(text: &str, comment: &Range<usize>) -> bool {
    !text[..comment.start].rsplit('\n').next().unwrap_or_default().trim().is_empty()
}

/// The comments above the declaration whose name is at `at`, within it and after it on its line.
/// One comment may stand above a group of declarations.
pub(super) fn beside(text: &str, at: usize) -> Vec<String> {
    let all = Vec::from_iter(placed_comments(text));
    let (before, after) = all.split_at(all.partition_point(|comment| comment.start < at));
    let (mut above, mut next) = (Vec::new(), at);
    for comment in before.iter().rev().filter(|comment| !follows_code(text, comment)) {
        let between = &text[comment.end..next];
        let is_close = match (above.is_empty(), has_blank_line(between)) {
            (true, true) => !between.contains([';', '}', '#']),
            (true, false) => !between.contains('}'),
            (false, is_apart) => !is_apart && between.trim().is_empty(),
        };
        if !is_close {
            break;
        }
        above.insert(0, &text[comment.clone()]);
        next = comment.start;
    }

    let mut found = vec![above.join("\n")];
    let mut rest = placed_tokens(&text[at..]);
    let end = rest.find(|token| [";", "{"].contains(&token.text)).map_or(at, |token| at + token.at);
    let line_end = text[end..].find('\n').map_or(text.len(), |length| end + length);
    for comment in after.iter().take_while(|comment| comment.start < line_end) {
        let said = &text[comment.clone()];
        found.push(if comment.start < end {
            about_last_name(&text[at..comment.start], said)
        } else {
            said.into()
        });
    }
    // Some projects put it at the start of the body.
    let first = after.iter().find(|comment| comment.start > line_end).filter(|comment| {
        text[end..].starts_with('{') && text[end + 1..comment.start].trim().is_empty()
    });
    found.extend(first.map(|comment| text[comment.clone()].to_owned()));
    found
}

/// A comment after a parameter or a member is about that one.
fn about_last_name(before: &str, comment: &str) -> String {
    let name = tokens(before).filter(|word| is_name(word)).last().unwrap_or_default();
    format!("@param {name} {comment}")
}

/// The comments on the members of a structure.
pub(super) fn on_members(body: &str) -> Vec<String> {
    let said = placed_comments(body).map(|comment| match follows_code(body, &comment) {
        true => about_last_name(&body[..comment.start], &body[comment]),
        false => {
            let member = body[comment.end..].split([';', '[']).next().unwrap_or_default();
            about_last_name(member, &body[comment])
        }
    });
    said.collect()
}

impl Interface<'_> {
    /// For each public declaration, the names that it gives the parameters.
    pub(super) fn parameter_names(&self, function: &str) -> Vec<Vec<String>> {
        let names = self.declarations(function).into_iter().filter_map(|(header, at)| {
            let list = placed_tokens(&header.text[at..]).skip_while(|token| token.text != "(");
            let list = Vec::from_iter(list.take_while(|token| token.text != ";").take(500));
            let words =
                Vec::from_iter(list.get(1..closing(&list)?)?.iter().map(|token| token.text));
            let name_in = |part: &[&str]| {
                let declared = part.iter().take_while(|word| !["[", "="].contains(word)).skip(1);
                declared.last().filter(|word| is_name(word)).copied().unwrap_or_default().to_owned()
            };
            Some(split_list(&words).into_iter().map(name_in).collect())
        });
        names.collect()
    }

    /// The comments on its declarations and its definition, and the obligations that name it or
    /// one of `words` in a header's general comments or in a manual.
    pub(super) fn documentation(&self, function: Function<'_>, words: &[&str]) -> Vec<String> {
        let declarations = self.declarations(function.name);
        let name = placed_tokens(function.text).find(|token| token.text == function.name);
        let mut found = beside(&function.file.text, function.start + name.map_or(0, |it| it.at));
        found.extend(declarations.iter().flat_map(|(header, at)| beside(&header.text, *at)));

        let names_it = |sentence: &String| has_word(sentence, function.name);
        let names_parameter = |sentence: &String| {
            let sentence = sentence.to_lowercase().replace("indices", "index");
            words.iter().any(|word| word.len() > 2 && has_word(&sentence, word))
        };
        for (header, _) in declarations {
            let text = &header.text;
            // Some projects leave a blank line between a declaration and its own comment.
            let is_general = |comment: &Range<usize>| {
                placed_tokens(&text[comment.end..]).next().is_none_or(|next| {
                    let between = &text[comment.end..comment.end + next.at];
                    let is_apart =
                        has_blank_line(between) && !text[comment.clone()].contains("@param");
                    next.text == "#" || is_apart
                })
            };
            let general = placed_comments(text).filter(is_general).map(|comment| &text[comment]);
            let general = general.filter(|comment| !comment.to_lowercase().contains("warrant"));
            // Only line comments continue one another.
            let general =
                general.flat_map(|it| [it, if it.starts_with("//") { "\n" } else { "\n\n" }]);
            let said = sentences(&String::from_iter(general)).into_iter();
            found.extend(
                said.filter(|it| is_obligation(it) && (names_it(it) || names_parameter(it))),
            );
        }
        let manuals = self.project.files.iter().filter(|file| file.is_manual());
        for manual in manuals.filter(|file| file.mentions(function.name)) {
            let paragraphs = manual.text.split("\n\n").filter(|it| has_word(it, function.name));
            let said = paragraphs.flat_map(sentences);
            found.extend(
                said.filter(|it| is_obligation(it) && (names_it(it) || names_parameter(it))),
            );
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_has_the_comments_that_touch_it_or_its_group() {
        let header = "/* licence */\n#pragma once\n\n// one\n// two\nint a(int i /* small */); /* after */\nint b(void);\n\nint c(void);";
        let said = |name: &str| beside(header, header.find(name).unwrap()).join("|");
        assert_eq!(said("a("), "// one\n// two|@param i /* small */|/* after */");
        assert_eq!(said("b("), "// one\n// two");
        assert_eq!(said("c("), "");
    }
}
