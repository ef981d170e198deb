//! Short names for models and data sets, no two of them alike.

use std::collections::{BTreeMap, HashMap};

use flawlab_score::{Scored, grouped, title};

use super::chart::Style;

const LONGEST_NAME: usize = 32;
const LONGEST_VARIANT: usize = 22;
const SCHEMES: [&str; 6] = ["file:", "hf:", "openai:", "anthropic:", "cmd:", "sast:"];
const EXTENSIONS: [&str; 8] =
    [".gz", ".zst", ".zip", ".jsonl", ".json", ".csv", ".tsv", ".parquet"];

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
        let models: Vec<_> = firsts(|r| r.model.clone()).iter().map(|r| &*r.model).collect();
        let short_models: HashMap<_, _> = models.iter().copied().zip(shorten(&models)).collect();

        let titled = firsts(Scored::title);
        let short_title = |result: &&Scored| {
            let variant = result.variant.as_deref().map(|variant| clip(variant, LONGEST_VARIANT));
            title(&short_models[&*result.model], variant.as_deref())
        };
        let mut styles = (0..).map(Style::nth);
        let name = |(result, short): (&&Scored, String)| {
            let style = if is_null(&result.model) { None } else { styles.next() };
            let style = style.unwrap_or(Style::NULL);
            (result.title(), Name { short, full: result.title(), style })
        };
        let short_titles = number_twins(titled.iter().map(short_title).collect());

        let data_sets = firsts(|result| result.data_hash.clone());
        let data: Vec<_> = data_sets.iter().map(|result| &*result.data).collect();
        let hashes = data_sets.iter().map(|result| result.data_hash.clone());
        Self {
            by_title: titled.iter().zip(short_titles).map(name).collect(),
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

/// Gives each name the first of its [`spellings`] that no other name needs.
fn shorten(names: &[&str]) -> Vec<String> {
    let ladders: Vec<_> = names.iter().map(|name| spellings(name)).collect();
    let mut rungs = vec![0; names.len()];
    loop {
        let current: Vec<_> = ladders.iter().zip(&rungs).map(|(all, &at)| &all[at]).collect();
        let must_climb = |&a: &usize| {
            let clashes = |b: usize| names[a] != names[b] && current[a] == current[b];
            rungs[a] + 1 < ladders[a].len() && (0..names.len()).any(clashes)
        };
        let climbing: Vec<_> = (0..names.len()).filter(must_climb).collect();
        if climbing.is_empty() {
            return number_twins(current.iter().map(|name| clip(name, LONGEST_NAME)).collect());
        }
        climbing.into_iter().for_each(|at| rungs[at] += 1);
    }
}

/// From the bare name to the whole of it.
fn spellings(name: &str) -> Vec<String> {
    let body = SCHEMES.iter().find_map(|scheme| name.strip_prefix(scheme)).unwrap_or(name);
    let (path, place) = body.split_once('@').map_or((body, None), |(path, at)| (path, Some(at)));
    let stem = EXTENSIONS.iter().fold(path, |path, end| path.strip_suffix(end).unwrap_or(path));
    let parts: Vec<_> = stem.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
    let mut all: Vec<_> = (0..parts.len()).rev().map(|from| parts[from..].join("/")).collect();
    if let Some((last, place)) = parts.last().zip(place) {
        let host = place.split_once("://").map_or(place, |(_, host)| host);
        all.push(format!("{last}@{}", host.trim_end_matches("/v1")));
    }
    all.push(name.to_owned());
    all
}

fn number_twins(names: Vec<String>) -> Vec<String> {
    let mut unique: Vec<String> = Vec::new();
    for name in &names {
        let is_alone = names.iter().filter(|other| *other == name).count() == 1;
        let numbered = (1..).map(|number| format!("{name} #{number}"));
        let mut free = numbered.filter(|new| !names.contains(new) && !unique.contains(new));
        let numbered = if is_alone { None } else { free.next() };
        unique.push(numbered.unwrap_or_else(|| name.clone()));
    }
    unique
}

/// Cuts the middle out, since names tend to differ at one of their ends.
pub fn clip(text: &str, longest: usize) -> String {
    let chars: Vec<_> = text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    if chars.len() <= longest {
        return chars.into_iter().collect();
    }
    let (head, tail) = (longest / 2, longest.saturating_sub(1) / 2);
    chars[..head].iter().chain(&['…']).chain(&chars[chars.len() - tail..]).collect()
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
    fn a_name_keeps_only_what_tells_it_apart() {
        let names = [
            "file:../answers/claude.jsonl.gz",
            "file:monday/gpt.jsonl",
            "file:tuesday/gpt.jsonl",
            "hf:Org/Small-135M@abc123",
            "openai:coder@http://one:8000/v1",
            "openai:coder@http://two:8000/v1",
            "null:all",
        ];
        let short = [
            "claude",
            "monday/gpt",
            "tuesday/gpt",
            "Small-135M",
            "coder@one:8000",
            "coder@two:8000",
            "null:all",
        ];
        assert_eq!(shorten(&names), short);
    }

    #[test]
    fn names_that_differ_only_in_the_cut_middle_are_numbered() {
        let [a, b] = ["a", "b"].map(|middle| format!("{0}{middle}{0}", "é".repeat(40)));
        let short = shorten(&[&a, &b, "", "/"]);
        assert!(short[0].ends_with(" #1") && short[1].ends_with(" #2"), "{short:?}");
        assert_eq!(short[0].chars().count(), LONGEST_NAME + 3);
        assert_eq!(short[2..], ["", "/"]);
    }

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
