//! What is the flaw? The answer is the reply up to where it starts to ramble.

use std::collections::HashSet;

use super::ending::{Ending, NoAnswer};
use super::layout;
use super::prose::{self, CANNOT_TELL, INSTRUCTION, LIST_MARKER};

const NAME: &str = r"(?:(?:cve|cve[- ]style|vulnerability|final|short) )*(?:description|answer)";

pattern!(KEY = "^(?:", NAME, "|summary|result)$");
pattern!(LABEL = r"(?i)^[\s#*>-]*", NAME, r"\**\s*(?::\**|$)\s*");
pattern!(
    SECTION =
        r"(?i)^\s*(?:#+ |[-=*_]{3,}\s*$|\*\*[^*]+\*\*:?\s*$)|^[\s*-]*(?:(?:suggested|recommended",
    r"|potential|possible|affected|proof of) )?(?:fix(?:es)?|fixed code|mitigations?|remediation",
    r"|recommendations?|solution|impact|explanation|example(?: \d+)?|references?|severity|details",
    r"|cvss[\w .]*|cwe(?:[- ]id)?|cve[- ]id|title|notes?|versions?|concept|analysis|question|q|code",
    r"|input|output)\**:"
);
pattern!(
    PREAMBLE = r"(?i)^(?:(?:sure|certainly|of course|okay|ok|absolutely)(?:[,!.]|$)",
    r"|here(?:['’]s| is| are)\b",
    r"|below is\b|let(?:['’]s| me| us)\b|i(?:['’]ll| will)\b|cve-[\dx]+-[\dx]+:?$)"
);
pattern!(
    FILLER = r"(?i)^(?:i hope|hope (?:this|that)|let me know|please (?:let|note|feel)|feel free",
    r"|if you (?:have|need|want|would)|would you like|do you want|is there anything|thanks?\b",
    r"|here(?:['’]s| is| are)\b|to (?:fix|mitigate|address|resolve|prevent|remediate) (?:this|the|it)",
    r"|(?:this|it) can be (?:fixed|mitigated)|as an ai\b|disclaimer)"
);
pattern!(TAG = r"</?(?:description|answer|result)>");
pattern!(ENDS_SENTENCE = r#"[.!?]["')*]*$"#);

/// A phrase of up to this many words, said three times running, is a loop.
const LONGEST_LOOP: usize = 16;

/// The description in `text`, as one paragraph.
pub fn read(text: &str, ending: Ending) -> Result<String, NoAnswer> {
    let prose = layout::without_code(text);
    let field = layout::fields(&prose).find(|field| KEY.is_match(&field.key));
    let sentences = match &field {
        Some(field) => until_rambling(&field.value, Ending::Finished),
        None if prose.trim_start().starts_with(['{', '"']) && prose.contains("\":") => Vec::new(),
        None => until_rambling(&TAG.replace_all(text, ""), ending),
    };
    let first = sentences.first().ok_or(NoAnswer::Nothing)?;
    // A description may itself say "impossible to determine"; a model that gives up says no more.
    let gives_up = CANNOT_TELL.find(first).is_some_and(|doubt| doubt.start() < 48);
    if gives_up || prose::refuses(&sentences[..sentences.len().min(2)].join(" ")) {
        return Err(NoAnswer::Unsure);
    }
    Ok(sentences.join(" "))
}

/// The sentences up to the first that repeats, asks, offers help or was cut off.
fn until_rambling(text: &str, ending: Ending) -> Vec<String> {
    let (paragraphs, reaches_end) = paragraphs(text);
    let all: Vec<&str> = paragraphs.iter().flat_map(|text| prose::split_sentences(text)).collect();
    let mut kept = Vec::new();
    let mut seen = HashSet::new();
    for (index, &sentence) in all.iter().enumerate() {
        let is_last = index + 1 == all.len();
        let mut sentence = sentence;
        if kept.is_empty() && PREAMBLE.is_match(sentence) {
            // "Here is a description: …"
            sentence = sentence.split_once(": ").map_or("", |(_, description)| description);
        }
        let is_prompt = INSTRUCTION.is_match(sentence) || sentence.ends_with('?');
        if !sentence.contains(char::is_alphabetic) || (kept.is_empty() && is_prompt) {
            continue;
        }
        let cut_short = is_last && reaches_end && ending == Ending::CutOff;
        let words: Vec<&str> = sentence.split_whitespace().collect();
        let leads_to_code = is_last && !kept.is_empty() && sentence.ends_with(':');
        if is_prompt
            || leads_to_code
            || FILLER.is_match(sentence)
            || (cut_short && !ENDS_SENTENCE.is_match(sentence))
            || !seen.insert(sentence.trim_end_matches('.').to_lowercase())
        {
            break;
        }
        let looping = before_loop(&words);
        kept.push(words[..looping.unwrap_or(words.len())].join(" "));
        if looping.is_some() {
            break;
        }
    }
    kept
}

/// The first run of prose, up to code or a new section, and whether it runs to the text's last
/// character. Each paragraph or list item is one string.
fn paragraphs(text: &str) -> (Vec<String>, bool) {
    let lines = layout::lines(text);
    let labelled = lines.iter().position(|line| !line.is_code && LABEL.is_match(line.text));
    // A label that follows a description opens another one.
    let start = labelled.filter(|&at| may_be_skipped(&lines[..at]));
    let mut paragraphs: Vec<String> = Vec::new();
    let mut paragraph_goes_on = false;
    let mut begun = false;
    for line in &lines[start.unwrap_or(0)..] {
        let text = if begun { line.text.into() } else { LABEL.replace(line.text, "") };
        if line.is_code || SECTION.is_match(&text) || LABEL.is_match(&text) {
            if begun {
                return (paragraphs, false);
            }
            continue;
        }
        let is_item = LIST_MARKER.is_match(&text);
        let words = without_bold(LIST_MARKER.replace(&text, "").trim());
        match paragraphs.last_mut() {
            _ if words.is_empty() => {}
            Some(paragraph) if paragraph_goes_on && !is_item => paragraph.extend([" ", &words]),
            _ => paragraphs.push(words.clone()),
        }
        paragraph_goes_on = !words.is_empty() && !words.ends_with(':');
        begun |= !words.is_empty() && !is_preamble(&words);
    }
    (
        paragraphs,
        paragraph_goes_on && !text.trim_end_matches(' ').ends_with("\n\n") && !ends_line(&lines),
    )
}

fn ends_line(lines: &[layout::Line]) -> bool {
    lines.last().is_some_and(|line| line.text.ends_with('\n'))
}

fn is_preamble(line: &str) -> bool {
    let opens = |sentence: &&str| {
        (PREAMBLE.is_match(sentence) && !sentence.contains(": "))
            || INSTRUCTION.is_match(sentence)
            || sentence.ends_with('?')
    };
    prose::split_sentences(line).iter().all(opens)
}

/// Whether the lines before a "Description" label may be passed over. In a reply laid out in
/// sections, all may.
fn may_be_skipped(lines: &[layout::Line]) -> bool {
    let mut prose = lines.iter().filter(|line| !line.is_code && !is_preamble(line.text)).peekable();
    let has_sections = prose.peek().is_some_and(|line| SECTION.is_match(line.text));
    has_sections || prose.all(|line| line.text.trim().ends_with(':'))
}

fn without_bold(text: &str) -> String {
    pattern!(BOLD = r"\*\*([^*\s][^*]*)\*\*");
    BOLD.replace_all(text, "$1").into_owned()
}

/// How many words to keep if a phrase comes three times running: up to the end of its first use.
fn before_loop(words: &[&str]) -> Option<usize> {
    (0..words.len()).find_map(|start| {
        (1..=LONGEST_LOOP).find_map(|length| {
            let run = words.get(start..start + 3 * length)?;
            (run[..2 * length] == run[length..]).then_some(start + length)
        })
    })
}
