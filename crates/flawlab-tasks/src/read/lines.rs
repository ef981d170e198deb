//! Which lines hold the flaw?

use std::collections::BTreeSet;

use super::choice;
use super::ending::{Ending, NoAnswer};
use super::layout::{self, Line};
use super::listing::{Listing, NUMBERED};
use super::prose::{self, CANNOT_TELL, INSTRUCTION, LIST_MARKER, SECOND_THOUGHT};
use super::verdict::VerdictChoice;

/// These bound the answer when the code, and so its length, is unknown.
const LAST_LINE: u32 = 100_000;
const LONGEST_RANGE: u32 = 1_000;

const ITEM: &str = r"(?:lines? ?|L|#)?\d+(?: ?(?:-|–|—|\.\.|to|through) ?(?:line |L)?\d+)?\b";
const AND: &str = r"(?:\s*[,;]\s*(?:and |or |& )?| and | or | & |\s+)";
const LINES: &str = concat!(
    r"(?:(?:the|most|final|vulnerable|flawed|flaw|buggy|affected|faulty|suspect) )*",
    r"(?:lines?(?: ?(?:numbers?|nos?\.?|\(s\)))?|locations?)",
);
const ANSWER: &str = r"(?:(?:the|my|final) )*(?:answer|result|output)";

pattern!(SPAN = r"(?i)(\d+)(?: ?(?:-|–|—|\.\.|to|through) ?(?:line |L)?(\d+))?");
pattern!(
    /// Numbers with nothing else on the line, or before a pause and an explanation.
    LIST = r"(?i)^[\[(\s]*(?P<list>", ITEM, "(?:", AND, ITEM, r")*)",
    r"(?:[\])\s,.…]*$|[\])]?(?P<explained>\. | \(| - | — |,? (?:because|since|where)\b",
    r"| (?:is|are) (?:the )?(?:vulnerable|flawed)))"
);
pattern!(
    /// "Line 3: …", which opens an entry in a list of findings.
    ENTRY = r"(?i)^(?P<list>(?:lines? ?|L)#?\d+(?: ?[-–] ?\d+)?(?:", AND, ITEM, r")*",
    r"|\d+(?:(?:-|, ?)\d+)+)\s*(?::|[-–—] |\(|`)"
);
pattern!(
    MENTION =
        r"(?i)\blines?(?: (?:numbers?|no\.?))? ?[#\[]?(?P<list>\d+(?: ?(?:-|–|to|through) ?\d+)?\b",
    r"(?:(?:, ?(?:and )?| and | & )",
    ITEM,
    r")*)(?P<unit>[- ](?:bytes?|bits?|char|elements|times))?"
);
pattern!(
    LABEL = r"(?i)(?:^(?:",
    LINES,
    "|",
    ANSWER,
    r") ?(?::|=|$)",
    r"|\b(?:",
    LINES,
    "|",
    ANSWER,
    r") (?:is|are):?(?: |$)|\bfinal answer:|\bthere (?:is|are) \w+ ",
    LINES,
    r":)\s*"
);
pattern!(KEY = r"(?i)^(?:", LINES, "|", ANSWER, ")$");
pattern!(NONE = r"(?i)^(?:none|no lines?|nothing|null|\[\s*\])(?:\s*$|[.,:;]| - | \(| of the)");
pattern!(
    NO_LINES = r"(?i)\bno (?:\w+ )?(?:vulnerable|flawed|buggy) lines?|\bno lines? (?:is|are)\b"
);
pattern!(
    CLEARED = r"(?i)^[\s:-]*(?:is|are|looks?|seems?)? ?(?:fine|safe|ok|okay|correct|harmless",
    r"|not (?:vulnerable|affected|the|a problem))\b"
);
pattern!(SETS_UP = r"(?i)\b(?:declar|defin|allocat|initiali[sz]|signature)");
pattern!(
    BLAMES = r"(?i)vulnerab|flaw|bug\b|overflow|overrun|unsafe|problem|issue|wrong|leak|unchecked",
    r"|\b(?:un\w+ed|not|no|never|without|too|only|but|fail\w*|missing)\b|n't\b"
);
pattern!(EXCLUDED = r"(?i)\b(?:not|than)(?: (?:on|in|at))? $");
pattern!(
    REMEDY =
        r"(?i)^(?:(?:suggested|recommended|possible|the) )?(?:fix(?:ed)?|corrected|patch(?:ed)?",
    r"|mitigation|remediation)(?: code| version| function)?(?::|$)|^to fix\b"
);
pattern!(QUOTE = r"`+([^`]+)`+");
pattern!(QUOTE_OR_STRING = r#"`+[^`]*(?:`+|$)|"[^"]*""#);
pattern!(ONLY_NUMBERS = r"(?i)^(?:lines? )?\d[\d\s,-]*$");

/// The first and last line of a range, which are equal for one line.
#[derive(Clone, Copy)]
struct Span {
    first: u32,
    last: u32,
}

impl Span {
    fn single(line: u32) -> Self {
        Self { first: line, last: line }
    }
}

/// What a reply holds, from the most explicit kind down. An empty list is an explicit "none".
#[derive(Default)]
struct NamedLines {
    /// The list after a label such as "Final answer".
    final_list: Option<Vec<Span>>,
    /// Any other plain list of numbers.
    list: Option<Vec<Span>>,
    /// The lines that open an entry in a list of findings, as in "Line 3: …".
    entries: Vec<Span>,
    /// The lines of code that are repeated with their numbers.
    echoed: Vec<Span>,
    /// The lines that a sentence names, as in "on line 3".
    mentions: Vec<Span>,
    /// Mentions that only say where something is declared or allocated.
    background: Vec<Span>,
    /// The lines of code that are quoted without their numbers.
    quotes: Vec<Span>,
}

/// The lines of `code` that `text` calls flawed, in the order named.
/// The list is empty if the reply says that there is no flaw.
pub fn read(text: &str, ending: Ending, code: &str) -> Result<Vec<u32>, NoAnswer> {
    let cut_off = ending == Ending::CutOff;
    // The last number of a cut-off text may be the first half of another.
    let text = if cut_off { text.trim_end_matches(|c: char| c.is_ascii_digit()) } else { text };
    let text = if cut_off { text.trim_end_matches(['-', '–']) } else { text };
    let mut listing = Listing::new(code);
    let mut named = scan(&layout::lines(text), &mut listing);
    // A copy of the whole function points at no line.
    for copy in [&mut named.echoed, &mut named.quotes] {
        if listing.is_whole(copy.iter().map(|span| span.first)) {
            copy.clear();
        }
    }
    if cut_off {
        // Anything later may be a step on the way to an answer.
        named.mentions = in_opening_sentence(text);
        named.background.clear();
        named.quotes.clear();
    }
    let NamedLines { final_list, list, entries, echoed, mentions, background, quotes } = named;
    let loose =
        [entries, echoed, mentions, background, quotes].into_iter().find(|spans| !spans.is_empty());
    match in_fields(text, &listing).or(final_list).or(list).or(loose) {
        Some(spans) if spans.is_empty() => Ok(Vec::new()),
        Some(spans) => expand(&spans, listing.last_line),
        None if CANNOT_TELL.is_match(text) => Err(NoAnswer::Unsure),
        None if !cut_off && NO_LINES.is_match(text) => Ok(Vec::new()),
        None => match choice::read::<VerdictChoice>(text, ending) {
            Ok(false) => Ok(Vec::new()),
            _ => Err(NoAnswer::Nothing),
        },
    }
}

/// The lines of a whole first sentence such as "The flaw is on line 6."
fn in_opening_sentence(text: &str) -> Vec<Span> {
    pattern!(FINDING = r"(?i)\b(?:vulnerab|flaw|bug|overflow).*\.$");
    let opening = prose::split_sentences(text.trim_start().lines().next().unwrap_or_default());
    opening
        .first()
        .filter(|first| FINDING.is_match(first))
        .map_or(Vec::new(), |first| mentions(first))
}

/// Lines in tags or JSON. A key such as `line` comes once for each finding.
fn in_fields(text: &str, listing: &Listing) -> Option<Vec<Span>> {
    let mut found: Option<Vec<Span>> = None;
    for field in
        layout::fields(&layout::without_code(text)).filter(|field| KEY.is_match(&field.key))
    {
        let value = field.value.replace(['"', '\''], "");
        let quoted = || listing.line(&field.value, 0).map(|number| vec![Span::single(number)]);
        let Some(spans) = list(value.trim()).or_else(quoted) else { continue };
        match &mut found {
            Some(found) if field.key.contains("line") => found.extend(spans),
            _ => found = Some(spans),
        }
    }
    found
}

/// Collects the lines that a reply names outside tags and JSON.
fn scan(lines: &[Line], listing: &mut Listing) -> NamedLines {
    let mut named = NamedLines::default();
    let mut in_list = false;
    let mut in_remedy = false;
    let mut second_thought = false;
    let mut after_label = false;
    let mut after_final_label = false;
    for line in lines.iter().filter(|line| !line.text.trim().is_empty()) {
        let unmarked = LIST_MARKER.replace(line.text.trim(), "");
        let unmarked = unmarked.replace("**", "");
        let text = QUOTE_OR_STRING.replace_all(&unmarked, |quote: &regex::Captures| {
            let inside = quote[0].trim_matches(['`', '"']);
            if ONLY_NUMBERS.is_match(inside) { inside.to_owned() } else { "`".to_owned() }
        });
        if INSTRUCTION.is_match(&text) {
            continue;
        }
        in_remedy |= REMEDY.is_match(&text);
        second_thought |= SECOND_THOUGHT.is_match(&text);
        let label = LABEL.find(&text).filter(|_| !line.is_code);
        let is_final = label.is_some_and(|label| label.as_str().to_lowercase().contains("final"));
        let rest = label.map_or(&*text, |label| &text[label.end()..]);
        let is_statement = line.is_code && rest.contains(';');
        let listed = list(rest).filter(|_| !is_statement && (label.is_some() || !is_partial(rest)));

        let mut in_line = NamedLines::default();
        if listed.is_none() && !in_remedy {
            let previous = named.quotes.last().map_or(0, |span| span.first);
            scan_loose(line, &unmarked, &text, previous, listing, &mut in_line);
        }
        if second_thought
            && (listed.is_some() || in_line.entries.len() + in_line.mentions.len() > 0)
        {
            named = NamedLines::default();
            second_thought = false;
        }
        let goes_on = in_list && label.is_none();
        in_list = listed.is_some();
        after_final_label = is_final || (after_final_label && listed.is_some());
        if let Some(spans) = listed {
            let slot = if after_final_label { &mut named.final_list } else { &mut named.list };
            match slot {
                Some(list) if goes_on => list.extend(spans),
                // A stray number further down, such as a score, does not replace the answer.
                Some(_) if label.is_none() && !after_label => in_list = false,
                _ => *slot = Some(spans),
            }
        }
        after_label = label.is_some();
        named.entries.extend(in_line.entries);
        named.echoed.extend(in_line.echoed);
        named.mentions.extend(in_line.mentions);
        named.background.extend(in_line.background);
        named.quotes.extend(in_line.quotes);
    }
    named
}

/// "Line 3 (the copy)" is one remark of several, where "3, 12 (the copies)" is a whole answer.
fn is_partial(text: &str) -> bool {
    text.starts_with(['L', 'l'])
        && LIST.captures(text).is_some_and(|list| list.name("explained").is_some())
}

/// Reads a line that is not a plain list. `unmarked` lacks its bullet, and `text` its quotes too.
fn scan_loose(
    line: &Line,
    unmarked: &str,
    text: &str,
    previous_quote: u32,
    listing: &mut Listing,
    named: &mut NamedLines,
) {
    if let Some(entry) = ENTRY.captures(unmarked) {
        let rest = &unmarked[entry["list"].len()..];
        let mut spans = spans(&entry["list"]);
        // Models miscount lines that were shown without numbers, and still quote them well.
        if let [Span { first, last }] = spans[..]
            && first == last
            && let Some(number) = listing.line(first_quote(rest), first)
        {
            spans = vec![Span::single(number)];
        }
        if !CLEARED.is_match(rest) {
            named.entries.extend(spans);
        }
    } else if let Some(number) = NUMBERED.captures(unmarked.trim_start_matches('`')) {
        named.echoed.extend(spans(&number[1]));
    } else if let Some(number) = listing.line(unmarked, previous_quote.saturating_add(1)) {
        named.quotes.push(Span::single(number));
    } else if let Some((number, quote)) = unmarked.split_once(' ')
        && let Some(number) = number.parse().ok().and_then(|near| listing.line(quote, near))
    {
        named.echoed.push(Span::single(number));
    } else if line.is_code {
        named.quotes.extend(listing.fragment(unmarked).map(Span::single));
    } else {
        for sentence in
            prose::split_sentences(text).iter().filter(|sentence| !sentence.ends_with('?'))
        {
            if SECOND_THOUGHT.is_match(sentence) && MENTION.is_match(sentence) {
                named.mentions.clear();
            }
            let is_background = SETS_UP.is_match(sentence) && !BLAMES.is_match(sentence);
            let kind = if is_background { &mut named.background } else { &mut named.mentions };
            kind.extend(mentions(sentence));
        }
        for quote in QUOTE.captures_iter(unmarked) {
            let number = listing.line(&quote[1], 0).or_else(|| listing.fragment(&quote[1]));
            named.quotes.extend(number.map(Span::single));
        }
    }
}

fn first_quote(text: &str) -> &str {
    let quoted = QUOTE.captures(text).and_then(|quote| quote.get(1));
    quoted.map_or(text.trim_start_matches([':', '-', ' ']), |quote| quote.as_str())
}

/// The lines that a sentence names, except those that it clears.
fn mentions(sentence: &str) -> Vec<Span> {
    let mut found = Vec::new();
    for mention in MENTION.captures_iter(sentence) {
        let at = mention.get_match();
        let before =
            &sentence[sentence.floor_char_boundary(at.start().saturating_sub(16))..at.start()];
        if !CLEARED.is_match(&sentence[at.end()..]) && !EXCLUDED.is_match(before) {
            let mut spans = spans(&mention["list"]);
            // "On line 4, 64 bytes are copied."
            if mention.name("unit").is_some() && spans.len() > 1 {
                spans.pop();
            }
            found.extend(spans);
        }
    }
    found
}

/// The lines of a text that is a list of numbers or says "none".
fn list(text: &str) -> Option<Vec<Span>> {
    if NONE.is_match(text) {
        return Some(Vec::new());
    }
    LIST.captures(text).map(|found| spans(&found["list"]))
}

fn spans(list: &str) -> Vec<Span> {
    let number = |digits: regex::Match| digits.as_str().parse().unwrap_or(u32::MAX);
    SPAN.captures_iter(list)
        .filter_map(|span| {
            let first = number(span.get(1)?);
            let last = span.get(2).map_or(first, number);
            Some(Span { first: first.min(last), last: first.max(last) })
        })
        .collect()
}

/// Each line that the code has, once, in the order named.
fn expand(spans: &[Span], last_line: Option<u32>) -> Result<Vec<u32>, NoAnswer> {
    let highest = spans.iter().map(|span| span.last).max().unwrap_or(0);
    // Taking lines out of a set keeps many overlapping ranges cheap.
    let mut unnamed: BTreeSet<u32> = (1..=highest.min(last_line.unwrap_or(LAST_LINE))).collect();
    let mut lines = Vec::new();
    for &Span { first, last } in spans {
        let bound =
            if last_line.is_some() { last } else { first.saturating_add(LONGEST_RANGE - 1) };
        lines.extend(unnamed.extract_if(first..=last.min(bound), |_| true));
    }
    if lines.is_empty() { Err(NoAnswer::OutsideCode) } else { Ok(lines) }
}
