//! Finding the code in a text that was written for a model or a person: between Markdown's fences,
//! or between the sentences of a prompt.

use std::ops::Range;

use crate::c::is_balanced;
use crate::c::pieces::{Kind, pieces};
use crate::clue::Clue;
use crate::language::Language;
use crate::python::tokens::scan;

const FENCE: &str = "```";
/// Blocks with these tags show the form of an answer, or a program's output.
const NOT_CODE: [&str; 6] = ["json", "yaml", "xml", "markdown", "output", "console"];
/// A prompt has a few blocks. The limit keeps the search short on any other text.
const MOST_TRIES: usize = 16;

/// A piece of code in a longer text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block<'a> {
    /// Where the code is in the text, without its fences.
    pub bytes: Range<usize>,
    /// The word after the opening fence, which may name a language.
    pub tag: &'a str,
}

/// The blocks of code between fences. A fence in a comment or a string of bare code is not one.
pub fn fenced_blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut from) = (Vec::new(), 0);
    while blocks.len() < MOST_TRIES
        && let Some(open) = find_fence(&text[from..]).map(|at| from + at)
        && !is_bare_code(&text[from..open])
    {
        let rest = text[open..].trim_start_matches('`');
        let (tag, body) = split_tag(rest);
        let start = text.len() - body.len();
        // A text that was cut short has no closing fence, and `} // end` may hide one.
        let is_python = Clue::from_name(tag) == Some(Clue::Is(Language::Python));
        let fence =
            is_python.then(|| fence_after_python(body)).flatten().or_else(|| find_fence(body));
        let length = fence.or_else(|| body.trim_end().strip_suffix(FENCE).map(str::len));
        let code = &body[..length.unwrap_or(body.len())];
        from = text.len() - body[code.len()..].trim_start_matches('`').len();
        let code = code.trim_end_matches([' ', '\t']);
        let code = code.strip_suffix('\n').unwrap_or(code);
        blocks.push(Block { bytes: start..start + code.len(), tag });
    }
    blocks.retain(|block| !NOT_CODE.iter().any(|tag| block.tag.eq_ignore_ascii_case(tag)));
    // An untagged block may show the form of the answer too.
    let has_call = |block: &Block| text[block.bytes.clone()].contains('(');
    if blocks.iter().any(has_call) {
        blocks.retain(has_call);
    }
    blocks
}

/// The first fence that is not in a comment or a literal.
fn find_fence(text: &str) -> Option<usize> {
    memchr::memchr(b'`', text.as_bytes())?;
    let mut start = 0;
    for (kind, piece) in pieces(text) {
        // An apostrophe in a sentence opens a literal that nothing closes, and a link's slashes
        // open a comment.
        let is_prose = match kind {
            Kind::Code => true,
            Kind::Literal => {
                piece.starts_with('\'') && text[..start].ends_with(char::is_alphabetic)
            }
            Kind::Comment => text[..start].ends_with("http:") || text[..start].ends_with("https:"),
        };
        if is_prose && let Some(at) = piece.find(FENCE) {
            return Some(start + at);
        }
        start += piece.len();
    }
    None
}

/// The first fence that is not in a comment or a string of Python, such as a docstring.
fn fence_after_python(text: &str) -> Option<usize> {
    scan(text).map(|token| token.start).find(|&start| text[start..].starts_with(FENCE))
}

/// Whether a fence after `before` stands among code, as in a docstring or under `#if 0`.
fn is_bare_code(before: &str) -> bool {
    let opens_block =
        |line: &str| ["def ", "async def ", "#if"].iter().any(|word| line.starts_with(word));
    let code = || pieces(before).filter(|(kind, _)| *kind == Kind::Code).map(|(_, text)| text);
    let count = |brace| code().map(|text| text.matches(brace).count()).sum::<usize>();
    // A model's answer may be whole functions, a closing fence and then remarks.
    let has_line = |test: fn(&str) -> bool| before.lines().map(str::trim).any(test);
    let has_function = has_line(|line| line == "}") && has_line(|line| line.ends_with(';'));
    has_function || count('{') > count('}') || has_line(opens_block)
}

/// Splits what follows an opening fence into its tag and the rest.
fn split_tag(rest: &str) -> (&str, &str) {
    let (line, below) = rest.split_once('\n').unwrap_or((rest, ""));
    let (word, after) = line.trim_start().split_once(' ').unwrap_or((line.trim(), ""));
    let is_tag = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "+#-/".contains(c));
    let is_language = Clue::from_name(word).is_some();
    if is_tag(word) && (after.trim().is_empty() || (is_language && !after.contains(['(', ';']))) {
        (word, below)
    } else if is_language {
        (word, &rest[line.len() - after.len()..])
    } else {
        ("", rest)
    }
}

/// The code of a prompt that has no fences: what is left without the sentences before and after.
pub fn between_sentences(text: &str) -> Range<usize> {
    let (mut start, mut paragraph, mut offset) = (0, 0, 0);
    for line in text.split_inclusive('\n') {
        if line.contains("*/") && !line.contains("/*") {
            // What looked like sentences was a comment whose start the data set has lost.
            start = paragraph;
            break;
        } else if line.trim().is_empty() {
            paragraph = start;
        } else if is_sentence(line) {
            start = offset + line.len();
        } else if line.contains(['(', '{', ';']) || line.trim_start().starts_with(['/', '#', '@']) {
            start = lead_in(line).map_or(start, |length| offset + length);
            break;
        }
        offset += line.len();
    }
    if start > 0 {
        start = text.len() - text[start..].trim_start_matches('\n').len();
    }

    let code = &text[start..];
    let is_python = Clue::from_text(code) == Some(Clue::Is(Language::Python));
    start..start + if is_python { length_of_python(code) } else { length_before_sentences(code) }
}

/// Python has no closing brace. It ends before the first sentence at the left margin that is
/// neither in a string nor in brackets.
fn length_of_python(code: &str) -> usize {
    let (mut end, mut open_brackets) = (0, 0);
    for token in scan(code) {
        let is_at_margin = code[..token.start].ends_with('\n') && open_brackets <= 0;
        let line = || code[token.start..].lines().next().unwrap_or_default();
        if is_at_margin && !token.text.starts_with('#') && is_sentence(line()) {
            return end;
        }
        (end, open_brackets) = (token.end(), open_brackets + token.nesting());
    }
    code.len()
}

fn length_before_sentences(code: &str) -> usize {
    let before_sentence = |end: &usize| {
        // The start of a line is enough to tell, and a minified function has only one line.
        let next = code[*end..].trim_start();
        let next = &next[..next.floor_char_boundary(400)];
        next.lines().next().is_some_and(|line| is_sentence(line) || line.starts_with(FENCE))
    };
    let is_whole = |end: &usize| is_balanced(&code[..*end]) && !ends_in_comment(&code[..*end]);
    let ends = code.match_indices(['}', ';']).map(|(at, _)| at + 1);
    let whole = ends.filter(before_sentence).take(MOST_TRIES).find(is_whole);
    // A function may have lost a brace, or end with a comment.
    let after_last_statement = || {
        let last = [";\n", "*/", "\n}"].iter().filter_map(|end| code.rfind(end)).max()?;
        let ends = code[last..].match_indices('\n').map(|(at, _)| last + at);
        ends.take(MOST_TRIES).find(before_sentence)
    };
    whole.or_else(after_last_statement).unwrap_or(code.len())
}

fn ends_in_comment(code: &str) -> bool {
    let is_open = |open| !code[open..].contains("*/");
    code.rfind("/*").is_some_and(is_open)
        || pieces(code).last().is_some_and(|(kind, _)| kind != Kind::Code)
}

/// Whether a line is a sentence, a heading, or a tag such as `<code>`.
fn is_sentence(line: &str) -> bool {
    let line = line.trim();
    let is_word = |word: &str| word.chars().all(|c| c.is_alphabetic() || "/_".contains(c));
    let tag = line.strip_prefix(['<', '[']).and_then(|rest| rest.strip_suffix(['>', ']']));
    let heading =
        line.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '));
    if tag.is_some_and(is_word) || heading.is_some_and(|rest| rest.starts_with(char::is_uppercase))
    {
        return true;
    }
    let line = line.strip_prefix("**").unwrap_or(line).trim_end_matches("**");
    let words = plain_words(line);
    let has_comment = [" //", "\t//", ";//", "/*"].iter().any(|mark| line.contains(mark));
    let has_code = line.ends_with([';', '{', ',']) || has_comment || lead_in(line).is_some();
    let is_closed = line.ends_with(['.', '?', '!', ':']) && (words >= 2 || !line.contains('('));
    let is_list_item = line.starts_with("- ") || line.starts_with(|c: char| c.is_ascii_digit());
    (line.starts_with(char::is_uppercase) || is_list_item) && !has_code && (is_closed || words >= 4)
}

/// How many words of letters alone start a line.
fn plain_words(line: &str) -> usize {
    let is_plain =
        |word: &&str| word.chars().all(|c| c.is_alphanumeric() || ".,:?!'\"/+-".contains(c));
    line.split_whitespace().take_while(|word| is_plain(word) && !word.contains("::")).count()
}

/// The length of a sentence that shares its line with the start of a function, as in
/// `Is this vulnerable? int f(void)`.
fn lead_in(line: &str) -> Option<usize> {
    let (before, after) = line.split_once('(')?;
    let end = ["? ", ": ", ". "].iter().filter_map(|mark| before.rfind(mark)).max()? + 2;
    let (sentence, name) = before.split_at(end);
    let is_function = !name.trim().is_empty()
        && (!name.ends_with(' ') || after.contains('{'))
        && !after.trim_end().ends_with(['.', '?', '!']);
    let is_plain = plain_words(sentence) == sentence.split_whitespace().count();
    (line.starts_with(char::is_uppercase) && is_plain && is_function).then_some(end)
}

/// Whether `text` has a function or statements in it, and is not just prose or a name.
pub fn holds_code(text: &str) -> bool {
    let ends_statement = |line: &str| line.trim_end().ends_with([';', '{', '}']);
    // A prompt may show the form of its answer in braces too, as JSON.
    let opens_body = |(at, _): (usize, _)| {
        text[..at].trim_end().ends_with(')') && !text[at + 1..].trim_start().starts_with('"')
    };
    let closes_body = |(at, _): (usize, _)| text[..at].trim_end().ends_with(';');
    let is_function =
        text.match_indices('{').any(opens_body) || text.match_indices('}').any(closes_body);
    let has_statement = text.contains(");") && text.lines().any(ends_statement);
    let defines = |line: &str| {
        ["def ", "async def ", "func "].iter().any(|word| line.trim_start().starts_with(word))
    };
    let has_definition = text.lines().any(defines);
    let is_json = text.starts_with("{\"") || text.starts_with("{'") || text.starts_with("[{");
    (is_function || has_statement || has_definition || text.contains(FENCE)) && !is_json
}
