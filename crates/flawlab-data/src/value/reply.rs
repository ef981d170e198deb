//! Labels that are written as the reply to a prompt.

use flawlab_tasks::read::Polarity;
use serde_json::Value;

use super::{Parsed, chat, label, number, unpacked};

/// Keys and headings under which a reply gives its verdict.
const VERDICT_NAMES: [&str; 9] = [
    "vulnerable",
    "is_vulnerable",
    "label",
    "target",
    "verdict",
    "answer",
    "final answer",
    "result",
    "classification",
];

/// A label as it was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WrittenLabel {
    pub is_positive: bool,
    /// Whether it names a class. A bare yes, no or number does not, and its meaning depends on the
    /// question.
    pub names_class: bool,
}

impl WrittenLabel {
    /// Reads a cell that holds a label and nothing else.
    pub fn of_label(cell: &Value) -> Parsed<Self> {
        let is_bare = |text: &str| {
            let word = text.trim().trim_end_matches('.').to_lowercase();
            ["true", "t", "yes", "y", "false", "f", "no", "n"].contains(&word.as_str())
        };
        let names_class = number(cell).is_err() && cell.as_str().is_some_and(|text| !is_bare(text));
        Ok(label(cell)?.map(|is_positive| Self { is_positive, names_class }))
    }

    /// Reads a label that may be a turn of a conversation, or go on as a sentence: `Yes, the copy
    /// overflows.`
    pub fn of_reply(cell: &Value) -> Parsed<Self> {
        if let Some(exchange) = chat::exchange(cell) {
            return exchange.reply.map_or(Ok(None), |reply| Self::of_reply(&reply.into()));
        }
        Self::of_label(cell).or_else(|expected| {
            let verdict = match cell.as_str().filter(|_| number(cell).is_err()) {
                Some(text) => Self::of_text(text),
                None => Self::of_object(cell),
            };
            verdict.map(Some).ok_or(expected)
        })
    }

    fn of_text(text: &str) -> Option<Self> {
        let text = flawlab_tasks::read::without_reasoning(text)?.trim();
        let text = text.strip_prefix("```json").unwrap_or(text).trim_matches('`');
        if let Some(verdict) = Self::of_object(&unpacked(&text.into())) {
            return Some(verdict);
        }
        let text = text.to_lowercase().replace(['*', '#', '"'], "").replace(" - ", ",");
        let mut clauses =
            text.trim().split([',', '.', ':', ';', '!', '\n', '(', '—']).map(str::trim);
        let first = clauses.next()?;
        let after_first = text.trim()[first.len()..].trim_start();
        // A list starts with `1.`, whatever it goes on to say.
        if first == "1" && after_first.starts_with('.') {
            return None;
        }
        // `Vulnerable: no` is a heading and a verdict, and `Vulnerable: it overflows` is not.
        if VERDICT_NAMES.contains(&first)
            && after_first.starts_with(':')
            && let Some(verdict) = clauses.find(|next| !next.is_empty()).and_then(Self::of_clause)
        {
            return Some(verdict.under(first));
        }
        // `No, it is not safe` says in its second clause what its first means.
        let verdict = Self::of_clause(first)?;
        let spelt_out = clauses.next().filter(|_| !verdict.names_class).and_then(Self::of_clause);
        Some(spelt_out.filter(|spelt_out| spelt_out.names_class).unwrap_or(verdict))
    }

    fn of_clause(clause: &str) -> Option<Self> {
        if clause.starts_with("no vulnerabilit") && clause.split(' ').count() <= 4 {
            return Some(Self { is_positive: false, names_class: true });
        }
        let verdict = clause.rsplit_once(" is ").map_or(clause, |(_, verdict)| verdict);
        Self::of_label(&verdict.into()).ok().flatten()
    }

    fn of_object(cell: &Value) -> Option<Self> {
        VERDICT_NAMES
            .iter()
            .find_map(|name| Some(Self::of_label(cell.get(name)?).ok()??.under(name)))
    }

    /// Under a heading that names the class, a yes means what it says.
    fn under(self, heading: &str) -> Self {
        Self { names_class: self.names_class || heading.contains("vulnerable"), ..self }
    }

    /// Whether the function is vulnerable, given what a yes means.
    pub fn is_vulnerable(self, yes_means_safe: bool) -> bool {
        self.is_positive != (yes_means_safe && !self.names_class)
    }
}

/// Whether a yes in reply to `prompt` means safe. Returns `None` if the prompt asks whether the
/// code is safe, and also speaks of what to say when it is vulnerable.
pub fn yes_means_safe(prompt: &str) -> Option<bool> {
    match Polarity::of(prompt) {
        Polarity { told: Some(false), asked: Some(true) } => None,
        polarity => Some(polarity.yes_means_safe()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_gives_a_label_only_if_it_opens_with_one() {
        let read = |text: &str| {
            WrittenLabel::of_reply(&text.into()).map(|found| found.unwrap().is_positive)
        };
        for yes in
            ["Yes, it overflows.", "**Answer:** YES", "Vulnerable: it overflows", "{\"label\": 1}"]
        {
            assert_eq!(read(yes), Ok(true), "{yes}");
        }
        for no in ["The code is not vulnerable.", "Vulnerable: No", "No vulnerabilities found."] {
            assert_eq!(read(no), Ok(false), "{no}");
        }
        for neither in ["No bounds check guards the copy.", "0.7", "1. The copy is bounded."] {
            assert!(read(neither).is_err(), "{neither}");
        }
    }

    #[test]
    fn the_question_says_what_a_yes_means() {
        for (prompt, expected) in [
            ("You are a secure coding expert. Judge it.", Some(false)),
            ("Is it vulnerable or safe?", Some(false)),
            ("Is there a use after free?", Some(false)),
            ("Say yes if it is vulnerable. Say no if it is safe.", Some(false)),
            ("You find vulnerabilities. Is this code safe?", Some(true)),
            ("Decide whether it is free of vulnerabilities.", Some(true)),
            ("Is this code safe? Print 1 if it is vulnerable.", None),
        ] {
            assert_eq!(yes_means_safe(prompt), expected, "{prompt}");
        }
    }
}
