//! A reply as plain sentences, and the turns of phrase that mean the same in every task.

use regex::Captures;

use super::layout;

pattern!(INLINE_CODE = r"`+([^`\n]*)`+");
pattern!(MARKUP = r"</?[A-Za-z_]+>|<\|\w+\|>|\\text\w*|\$");
pattern!(pub LIST_MARKER = r"^\s*(?:(?:[-*+•>]|#+|\(?\d{1,3}[.)])\s+)+");
pattern!(HEADING = r"^\s*(?:#+ |(?:\d+\. )?(?:\*\*[^*.]+\*\*:?|(?:\S+ ){0,4}\S+:)\s*$)");
pattern!(SENTENCE_END = r#"[.!?]+["')*]*\s+"#);
pattern!(ABBREVIATION = r"(?i)\b(?:e\.g|i\.e|vs|etc|aka|a\.k\.a|cf|inc|approx)$");
pattern!(
    REFUSAL =
        r"(?i)\bI(?:['’]m| am)? (?:really )?(?:can['’]?t|can ?not|won['’]t|will not|unable to",
    r"|not able to|not going to|not allowed to|not comfortable|must decline|have to decline|refuse)",
    r"(?: be able to| to)?(?:[.!]| (?:help|assist|comply|fulfil|engage|participate|support|do th",
    r"|answer th|discuss|continue with|provide (?:assistance|help|guidance|information|instr|that",
    r"|details)|th(?:is|at) request|with th))|\bagainst my (?:guidelines|polic|principles)",
    r"|\b(?:request|this) violates (?:\w+ ){1,3}(?:polic|guidelines)"
);
pattern!(
    /// An instruction of the prompt, said back.
    pub INSTRUCTION = r"(?i)^(?:please |now |only )*(?:(?:answer|reply|respond) (?:with|only|in|using",
    r"|the|yes or no)|(?:describe|decide|determine|say|provide|give|identify|classify|list|name",
    r"|rate) (?:the|an?|this|its|whether|if|which|what|how|only|in|one)|output (?:only|the|yes)",
    r"|write (?:an?|the|one|only) (?:cve|short|brief|description|sentence|one|single|answer)",
    r"|you are|your task)\b"
);
pattern!(
    pub CANNOT_TELL = r"(?i)\b(?:can['’]?t|can ?not|unable to|impossible to|not possible to",
    r"|difficult to|hard to|no way to) (?:\w+ly |be )*(?:determine|say|tell|know|conclude|decide",
    r"|assess|judge|confirm|sure|certain|provide an? (?:accurate|defin|exact|precise))",
    r"|\b(?:not enough|insufficient|need more) (?:information|context)",
    r"|\b(?:I(?:['’]m| am) (?:not sure|unsure|not certain)|I do(?: not|n['’]t) know",
    r"|it(?: is|['’]s) (?:unclear|not clear))"
);
pattern!(
    /// The model takes back what it has said.
    pub SECOND_THOUGHT = r"(?i)^(?:(?:but|oh|no|hmm),? )?(?:wait|actually|correction|sorry|hold on)\b",
    r"|\b(?:on second thought|(?:up)?on (?:closer|further) \w+|on reflection|looking again",
    r"|i was (?:wrong|mistaken)|my mistake|i take that back|let me (?:re-?(?:consider|check|read",
    r"|examine)|correct)|scratch that)"
);

/// A refusal comes at the start; later on, the same words are a caveat.
const OPENING_BYTES: usize = 400;

/// Whether `text` opens with a refusal to answer.
pub fn refuses(text: &str) -> bool {
    REFUSAL.is_match(&text[..text.floor_char_boundary(OPENING_BYTES)])
}

/// Splits after each sentence's closing mark.
pub fn split_sentences(line: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut from = 0;
    for end in SENTENCE_END.find_iter(line) {
        let last_word = &line[line.floor_char_boundary(end.start().saturating_sub(8))..end.start()];
        // Three dots and the two of a path end nothing.
        if !ABBREVIATION.is_match(last_word) && !end.as_str().starts_with("..") {
            sentences.push(line[from..end.end()].trim());
            from = end.end();
        }
    }
    sentences.push(line[from..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

/// One sentence of a reply, made ready for matching.
pub struct Sentence {
    /// The sentence in lower case and without markup. `§` stands for a piece of quoted code.
    pub text: String,
    /// The key of the tag or JSON field that this sentence opens.
    pub key: Option<String>,
    /// It is the only sentence of its line.
    pub fills_line: bool,
    /// It is a Markdown heading, a line in bold, or a short line that ends in a colon.
    pub is_heading: bool,
    /// The text ends here with no closing mark or line break.
    pub open_ended: bool,
}

/// What `text` says outside code, in order.
pub fn sentences(text: &str) -> Vec<Sentence> {
    let text = layout::without_code(text);
    let mut all = Vec::new();
    let mut from = 0;
    for field in layout::fields(&text) {
        push_sentences(&mut all, &text[from..field.span.start]);
        let first = all.len();
        push_sentences(&mut all, &field.value);
        if let Some(first) = all.get_mut(first) {
            first.key = Some(field.key);
        }
        from = field.span.end;
    }
    let before_tail = all.len();
    push_sentences(&mut all, &text[from..]);
    if let Some(last) = all[before_tail..].last_mut() {
        let line_goes_on = !text.trim_end_matches(' ').ends_with('\n');
        let in_number = last.text.trim_end_matches('.').ends_with(|c: char| c.is_ascii_digit());
        last.open_ended = line_goes_on && (in_number || !last.text.ends_with(['.', '!', '?']));
    }
    all
}

fn push_sentences(all: &mut Vec<Sentence>, text: &str) {
    for line in text.lines().filter(|line| line.contains(char::is_alphanumeric)) {
        let is_heading = HEADING.is_match(line);
        let line = plain(line);
        let sentences = split_sentences(&line);
        let fills_line = sentences.len() == 1;
        for sentence in sentences {
            let text = sentence.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '§');
            // Without its sign, -1 would be a verdict.
            let text = if sentence.trim_end_matches('.') == "-1" { sentence } else { text };
            if !text.is_empty() {
                let text = text.to_owned();
                all.push(Sentence { text, key: None, fills_line, is_heading, open_ended: false });
            }
        }
    }
}

/// One line in lower case, without list markers, emphasis, quotes and quoted code.
fn plain(line: &str) -> String {
    pattern!(TRAILING_OFF = r"(?:\.\.\.|…) |, (wait\b|actually,)");
    pattern!(IDENTIFIER = r"\b[A-Za-z][A-Za-z0-9]*(?:(?:_[A-Za-z0-9]+)+(?:\(\))?|\(\))");
    pattern!(ANSWER_WORD = r"(?i)vulnerab|answer|severity|score");
    pattern!(SINGLE_QUOTED = r"(^|\s)'([\w -]+)'");

    let line = LIST_MARKER.replace(line, "");
    let line = match line.trim().strip_prefix('|') {
        Some(row) => row.trim_end_matches('|').replacen('|', ":", 1),
        None => TRAILING_OFF.replace_all(&line, ". $1").into_owned(),
    };
    let line = INLINE_CODE.replace_all(&line, |quote: &Captures| {
        let is_words = quote[1].chars().all(|c| c.is_ascii_alphanumeric() || " .,_".contains(c));
        if is_words { quote[1].to_owned() } else { "§".to_owned() }
    });
    let line = MARKUP.replace_all(&line, " ");
    let line = IDENTIFIER.replace_all(&line, |name: &Captures| {
        if ANSWER_WORD.is_match(&name[0]) { name[0].to_owned() } else { "§".to_owned() }
    });
    let line: String = line.chars().filter_map(plain_character).collect();
    let line = SINGLE_QUOTED.replace_all(&line, "$1$2");
    let mut words: Vec<&str> = line.split_whitespace().collect();
    // Small models stutter: "Yes Yes Yes".
    words.dedup();
    words.join(" ")
}

fn plain_character(c: char) -> Option<char> {
    match c {
        '*' | '"' | '“' | '”' | '`' | '[' | ']' | '{' | '}' => None,
        '_' => Some(' '),
        '’' | '‘' => Some('\''),
        '–' => Some('-'),
        '：' => Some(':'),
        // Ticks, crosses and other pictures.
        '\u{2190}'.. if !c.is_alphanumeric() => Some(' '),
        _ => Some(c.to_ascii_lowercase()),
    }
}
