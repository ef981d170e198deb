//! Telling a model's reasoning from what it says to the user.

const TAG_NAMES: &str = "(?:think|thinking|thought|reasoning|scratchpad|seed:think)";

pattern!(
    /// The marks of the common reasoning formats. The last of each kind is the harmony format as
    /// it looks once a decoder has dropped its special tokens.
    MARK = r"(?P<open>(?i:<", TAG_NAMES, r">|\[think\]|◁think▷|<\|begin_of_thought\|>",
    r"|<\|start_thinking\|>|<\|channel>thought|<\|channel\|>(?:analysis|commentary))",
    r"|\A\s*analysis[A-Z])",
    r"|(?i:</", TAG_NAMES, r">|\[/think\]|◁/think▷|<\|end_of_thought\|>|<\|end_thinking\|>",
    r"|<channel\|>|<\|channel\|>final(?:\s*<\|constrain\|>\w+)?(?:<\|message\|>)?|assistantfinal)"
);

/// A reply with its reasoning taken out.
pub struct SplitReply<'a> {
    /// The parts outside reasoning that are not blank.
    pub visible: Vec<&'a str>,
    /// The text ends inside reasoning.
    pub unfinished: bool,
}

/// Finds the parts of `text` that are addressed to the user.
pub fn split(text: &str) -> SplitReply<'_> {
    let mut visible = Vec::new();
    // Where the current visible part began; `None` inside reasoning.
    let mut from = Some(0);
    for mark in MARK.captures_iter(text) {
        let span = mark.get_match().range();
        if mark.name("open").is_some() {
            if let Some(from) = from.take() {
                visible.push(&text[from..span.start]);
            }
        } else {
            // Many chat templates open the reasoning themselves, so a lone closing mark means
            // that everything so far was reasoning.
            if from.is_some() {
                visible.clear();
            }
            from = Some(span.end);
        }
    }
    visible.extend(from.map(|from| &text[from..]));
    visible.retain(|part| !matches!(part.trim(), "" | "<|start|>assistant"));
    SplitReply {
        visible: visible.into_iter().map(str::trim_start).collect(),
        unfinished: from.is_none(),
    }
}

/// The text without its reasoning; `None` if the reasoning never ended. Where reasoning comes
/// more than once, this is the last part of text outside it.
pub fn without_reasoning(text: &str) -> Option<&str> {
    let reply = split(text);
    (!reply.unfinished).then(|| reply.visible.last().copied().unwrap_or_default())
}

pattern!(
    /// How reasoning models begin to talk to themselves.
    SELF_TALK = r"(?i)^\s*(?:(?:ok(?:ay)?|alright)[,.] (?:so\b|let me\b|let['’]s see|i\b|the user\b)",
    r"|hm+\b|wait,|we (?:need to|are asked|are given)\b|the user (?:is|asks|wants|has)\b",
    r"|(?:first, |so,? )?i need to\b|let me (?:think|see)\b|thinking process:)"
);
pattern!(
    /// A verdict, a severity, a line number, code or JSON.
    ANSWER_FIRST = r"(?i)^[\s*#]*(?:(?:yes|no|low|medium|high|critical)\**[ \t]*(?:[.,!\n]|$)",
    r"|\d+[ \t]*(?:[,\n]|$)|```|\{|<result>|(?:answer|verdict|severity|lines?|description)\**:)"
);

/// What the start of a reply shows about its reasoning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    /// The model opened its reasoning itself.
    OwnMark,
    /// The first mark closes reasoning, which the chat template must have opened.
    InsideReasoning,
    /// There is no mark, and the text begins as reasoning does.
    SelfTalk,
    /// There is no mark, and the text begins as an answer does.
    Answer,
    Unclear,
}

/// Tells from the first mark or the first words of `text` whether it begins with reasoning.
pub fn opening_of(text: &str) -> Opening {
    match MARK.captures(text) {
        Some(mark) if mark.name("open").is_some() => Opening::OwnMark,
        Some(_) => Opening::InsideReasoning,
        None if SELF_TALK.is_match(text) => Opening::SelfTalk,
        None if ANSWER_FIRST.is_match(text) => Opening::Answer,
        None => Opening::Unclear,
    }
}
