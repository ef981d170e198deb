//! Which comments belong to a declaration.

use std::ops::Range;

use flawlab_lang::c::{spanned_comments, spanned_tokens, tokens};
use flawlab_lang::is_name;

pub(super) fn comment_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    spanned_comments(text).map(|comment| comment.span())
}

pub(super) fn has_blank_line(text: &str) -> bool {
    text.split_inclusive('\n').skip(1).any(|line| line.ends_with('\n') && line.trim().is_empty())
}

fn follows_code(text: &str, comment: &Range<usize>) -> bool {
    !text[..comment.start].rsplit('\n').next().unwrap_or_default().trim().is_empty()
}

/// The comments above the declaration whose name is at `at`, within it and after it on its line.
/// One comment may stand above a group of declarations.
pub(super) fn beside(text: &str, at: usize) -> Vec<String> {
    let all = Vec::from_iter(comment_spans(text));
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
    let mut rest = spanned_tokens(&text[at..]);
    let end =
        rest.find(|token| [";", "{"].contains(&token.text)).map_or(at, |token| at + token.start);
    let line_end = text[end..].find('\n').map_or(text.len(), |length| end + length);
    for comment in after.iter().take_while(|comment| comment.start < line_end) {
        let comment_text = &text[comment.clone()];
        found.push(if comment.start < end {
            about_last_name(&text[at..comment.start], comment_text)
        } else {
            comment_text.into()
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
    let labelled = comment_spans(body).map(|comment| {
        let member = if follows_code(body, &comment) {
            &body[..comment.start]
        } else {
            body[comment.end..].split([';', '[']).next().unwrap_or_default()
        };
        about_last_name(member, &body[comment])
    });
    labelled.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_has_the_comments_that_touch_it_or_its_group() {
        let header = "/* licence */\n#pragma once\n\n// one\n// two\n\
            int a(int i /* small */); /* after */\nint b(void);\n\nint c(void);";
        let comments = |name: &str| beside(header, header.find(name).unwrap()).join("|");
        assert_eq!(comments("a("), "// one\n// two|@param i /* small */|/* after */");
        assert_eq!(comments("b("), "// one\n// two");
        assert_eq!(comments("c("), "");
    }
}
