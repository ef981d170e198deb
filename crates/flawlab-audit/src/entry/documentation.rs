//! Gathering what a project says about one of its functions.

use std::ops::Range;

use flawlab_lang::c::spanned_tokens;
use flawlab_lang::{closing, is_name};

use super::body::split_list;
use super::comments::{beside, comment_spans, has_blank_line};
use super::conditions::{is_obligation, sentences};
use super::interface::Interface;
use crate::source::project::{Function, has_word};

impl Interface<'_> {
    /// For each public declaration, the names that it gives the parameters.
    pub(super) fn parameter_names(&self, function: &str) -> Vec<Vec<String>> {
        let names = self.declarations(function).into_iter().filter_map(|(header, at)| {
            let list = spanned_tokens(&header.text[at..]).skip_while(|token| token.text != "(");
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
        let name = spanned_tokens(function.text).find(|token| token.text == function.name);
        let mut found =
            beside(&function.file.text, function.start + name.map_or(0, |name| name.start));
        found.extend(declarations.iter().flat_map(|(header, at)| beside(&header.text, *at)));

        let names_it = |sentence: &String| has_word(sentence, function.name);
        let names_parameter = |sentence: &String| {
            let sentence = sentence.to_lowercase().replace("indices", "index");
            words.iter().any(|word| word.len() > 2 && has_word(&sentence, word))
        };
        let is_relevant = |sentence: &String| {
            is_obligation(sentence) && (names_it(sentence) || names_parameter(sentence))
        };
        for (header, _) in declarations {
            let text = &header.text;
            // Some projects leave a blank line between a declaration and its comment.
            let is_general = |comment: &Range<usize>| {
                spanned_tokens(&text[comment.end..]).next().is_none_or(|next| {
                    let between = &text[comment.end..comment.end + next.start];
                    let is_apart =
                        has_blank_line(between) && !text[comment.clone()].contains("@param");
                    next.text == "#" || is_apart
                })
            };
            let general = comment_spans(text).filter(is_general).map(|comment| &text[comment]);
            let general = general.filter(|comment| !comment.to_lowercase().contains("warrant"));
            // Only line comments continue one another.
            let general = general.flat_map(|comment| {
                [comment, if comment.starts_with("//") { "\n" } else { "\n\n" }]
            });
            found.extend(sentences(&String::from_iter(general)).into_iter().filter(is_relevant));
        }
        let manuals = self.project.files.iter().filter(|file| file.is_manual());
        for manual in manuals.filter(|file| file.mentions(function.name)) {
            let paragraphs =
                manual.text.split("\n\n").filter(|paragraph| has_word(paragraph, function.name));
            found.extend(paragraphs.flat_map(sentences).filter(is_relevant));
        }
        found
    }
}
