//! Models and data sets as the page names and draws them.

use std::collections::{BTreeMap, HashMap};

use flawlab_score::model_name::is_null;
use flawlab_score::{Report, Scored, grouped};

use super::style::Style;
use crate::short_names::{LONGEST_NAME, Titles, clip, shorten, spellings};

/// Holds the names of a model or a baseline, and the style in which charts draw it.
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

/// Gives each model and data set of a report a short name that no other has.
pub struct Names {
    pub titles: Titles,
    by_title: HashMap<String, Name>,
    by_data_hash: BTreeMap<String, DataName>,
}

struct DataName {
    full: String,
    short: String,
}

impl Names {
    pub fn new(report: &Report) -> Self {
        let (results, titles) = (&report.results, Titles::new(report));
        let first_of_each = |key: fn(&Scored) -> String| -> Vec<&Scored> {
            grouped(results, key).into_iter().map(|same| same[0]).collect()
        };
        let mut styles = (0..).map(Style::nth);
        let name = |result: &Scored| {
            let style = if is_null(&result.model) { None } else { styles.next() };
            let (full, style) = (result.title(), style.unwrap_or(Style::NULL));
            (full.clone(), Name { short: titles.of(result), full, style })
        };

        let data_sets = first_of_each(|result| result.data_hash.clone());
        let data: Vec<_> = data_sets.iter().map(|result| &*result.data).collect();
        let data_name = |(result, short): (&&Scored, String)| {
            (result.data_hash.clone(), DataName { full: result.data.clone(), short })
        };
        let by_title = first_of_each(Scored::title).into_iter().map(name).collect();
        Self {
            by_title,
            titles,
            by_data_hash: data_sets.iter().zip(shorten(&data)).map(data_name).collect(),
        }
    }

    pub fn model(&self, result: &Scored) -> Name {
        let title = result.title();
        self.by_title.get(&title).cloned().unwrap_or_else(|| Name::of_baseline(&title))
    }

    pub fn data(&self, result: &Scored) -> String {
        self.by_data_hash.get(&result.data_hash).map_or(&result.data, |name| &name.short).clone()
    }

    pub fn has_many_data_sets(&self) -> bool {
        self.by_data_hash.len() > 1
    }

    /// Shortens the name of the model or data set that `text` starts with, if it starts with one.
    pub fn abbreviate(&self, text: &str) -> String {
        let models = self.by_title.values().map(|name| (&name.full, &name.short));
        // Two versions of one file share a full name, which then says nothing of which is meant.
        let data_sets = grouped(self.by_data_hash.values(), |name| &name.full);
        let data_sets = data_sets
            .iter()
            .filter(|same| same.len() == 1)
            .map(|same| (&same[0].full, &same[0].short));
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

/// Holds what a name such as `SmolLM2-135M-Instruct` says about its model.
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
