//! Models and data sets as the page names and draws them.

use std::collections::{BTreeMap, HashMap};

use flawlab_score::{Scored, grouped};

use super::chart::Style;
use crate::short_names::{LONGEST_NAME, clip, shorten, spellings, titles};

/// A model or a baseline as the page shows it.
#[derive(Debug, Clone)]
pub struct Name {
    pub short: String,
    pub full: String,
    pub style: Style,
}

impl Name {
    pub fn of_baseline(name: &str) -> Self {
        Self { short: clip(name, LONGEST_NAME), full: name.to_owned(), style: Style::NULL }
    }
}

pub struct Names {
    by_title: HashMap<String, Name>,
    /// The full name and the short one.
    by_data_hash: BTreeMap<String, (String, String)>,
}

impl Names {
    pub fn new(results: &[Scored]) -> Self {
        let firsts = |key: fn(&Scored) -> String| -> Vec<&Scored> {
            grouped(results, key).into_iter().map(|same| same[0]).collect()
        };
        let short_titles = titles(results);
        let mut styles = (0..).map(Style::nth);
        let name = |result: &Scored| {
            let style = if is_null(&result.model) { None } else { styles.next() };
            let (full, style) = (result.title(), style.unwrap_or(Style::NULL));
            (full.clone(), Name { short: short_titles[&full].clone(), full, style })
        };

        let data_sets = firsts(|result| result.data_hash.clone());
        let data: Vec<_> = data_sets.iter().map(|result| &*result.data).collect();
        let hashes = data_sets.iter().map(|result| result.data_hash.clone());
        Self {
            by_title: firsts(Scored::title).into_iter().map(name).collect(),
            by_data_hash: hashes
                .zip(data.iter().map(ToString::to_string).zip(shorten(&data)))
                .collect(),
        }
    }

    pub fn model(&self, result: &Scored) -> Name {
        let title = result.title();
        self.by_title.get(&title).cloned().unwrap_or_else(|| Name::of_baseline(&title))
    }

    pub fn data(&self, result: &Scored) -> String {
        self.by_data_hash.get(&result.data_hash).map_or(&result.data, |(_, short)| short).clone()
    }

    pub fn has_many_data_sets(&self) -> bool {
        self.by_data_hash.len() > 1
    }

    /// Shortens the name of the model or data set that `text` starts with, if it starts with one.
    pub fn abbreviate(&self, text: &str) -> String {
        let models = self.by_title.values().map(|name| (&name.full, &name.short));
        // Two versions of one file share a full name, which then says nothing of which is meant.
        let data_sets = grouped(self.by_data_hash.values(), |(full, _)| full);
        let data_sets = data_sets.iter().filter(|same| same.len() == 1).map(|s| (&s[0].0, &s[0].1));
        let starts = |&(full, _): &(&String, &String)| {
            let rest = text.strip_prefix(full);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ':']))
        };
        match models.chain(data_sets).filter(starts).max_by_key(|(full, _)| full.len()) {
            Some((full, short)) => text.replacen(full, short, 1),
            None => text.to_owned(),
        }
    }
}

pub fn is_null(model: &str) -> bool {
    model.starts_with("null:")
}

/// What a name such as `SmolLM2-135M-Instruct` says about its model.
#[derive(Debug, PartialEq)]
pub struct Size {
    pub family: String,
    pub parameters: f64,
}

impl Size {
    pub fn in_name(model: &str) -> Option<Self> {
        let bare = spellings(model).into_iter().next()?;
        let mut words: Vec<_> = bare.split(['-', '_', ':', ' ']).collect();
        let (at, parameters) =
            words.iter().enumerate().find_map(|(at, word)| Some((at, parameters(word)?)))?;
        words.remove(at);
        Some(Self { family: words.join("-"), parameters })
    }
}

/// Reads `135M`, `1.5b` and `8x7B`.
fn parameters(word: &str) -> Option<f64> {
    let word = word.to_ascii_lowercase();
    let (count, unit) = [('m', 1e6), ('b', 1e9)]
        .into_iter()
        .find_map(|(letter, unit)| Some((word.strip_suffix(letter)?, unit)))?;
    let factor = |digits: &str| {
        digits.parse::<f64>().ok().filter(|_| digits.starts_with(|c: char| c.is_ascii_digit()))
    };
    Some(unit * count.split('x').map(factor).product::<Option<f64>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_from_the_last_part_of_a_name() {
        let read = |name| Size::in_name(name).map(|size| (size.family, size.parameters));
        assert_eq!(read("hf:Org/SmolLM2-135M-Instruct"), Some(("SmolLM2-Instruct".into(), 135e6)));
        assert_eq!(read("openai:qwen2.5-coder:1.5b"), Some(("qwen2.5-coder".into(), 1.5e9)));
        assert_eq!(read("hf:Org/Mixtral-8x7B"), Some(("Mixtral".into(), 56e9)));
        assert_eq!(
            ["file:7b/answers.jsonl", "openai:gpt-4o", "infb"].map(read),
            [None, None, None]
        );
    }
}
