//! Short names for models and data sets, no two of them alike.

use std::collections::HashMap;

use flawlab_score::model_name::{path_in, title};
use flawlab_score::{Entry, Report, Scored, grouped};
use flawlab_tasks::scoring::baseline;

pub const LONGEST_NAME: usize = 32;
const LONGEST_VARIANT_PART: usize = 22;
const LONGEST_VARIANT: usize = 48;
const EXTENSIONS: [&str; 8] =
    [".gz", ".zst", ".zip", ".jsonl", ".json", ".csv", ".tsv", ".parquet"];

/// The short titles of a report's results and summaries. A name that the user gave stays as it is.
pub struct Titles {
    by_name: HashMap<String, String>,
    by_title: HashMap<String, String>,
}

impl Titles {
    pub fn new(report: &Report) -> Self {
        let results = report.results.iter().map(|result| (&*result.name, &result.variant, result));
        let summaries = (report.summaries.iter())
            .map(|summary| (&*summary.name, &summary.variant, &report.results[summary.members[0]]));
        let all = Vec::from_iter(results.chain(summaries));
        let firsts =
            Vec::from_iter(grouped(&all, |(name, ..)| name).into_iter().map(|same| same[0]));
        let (given, specs): (Vec<&(&str, _, &Scored)>, _) =
            firsts.into_iter().partition(|(_, _, result)| result.name != result.model);
        let [given, specs] =
            [given, specs].map(|it| Vec::from_iter(it.iter().map(|(name, ..)| *name)));
        let shortened =
            shorten(&specs).into_iter().chain(given.iter().map(|&name| name.to_owned()));
        let names = specs.iter().chain(&given).map(|&name| name.to_owned());
        let by_name: HashMap<_, _> = names.zip(number_duplicates(shortened.collect())).collect();

        let titled = grouped(&all, |&(name, variant, _)| (name, variant));
        let (mut full, mut short) = (Vec::new(), Vec::new());
        for &(name, variant, _) in titled.iter().map(|same| same[0]) {
            full.push(title(name, variant.as_deref()));
            let variant = variant.as_deref().map(short_variant);
            short.push(title(&by_name[name], variant.as_deref()));
        }
        Self { by_name, by_title: full.into_iter().zip(number_duplicates(short)).collect() }
    }

    pub fn of(&self, result: &Scored) -> String {
        self.of_title(&result.title())
    }

    pub fn of_entry(&self, entry: &Entry<'_>) -> String {
        self.of_title(&title(entry.name, entry.variant))
    }

    pub fn of_title(&self, title: &str) -> String {
        self.by_title.get(title).map_or(title, String::as_str).to_owned()
    }

    /// The short form of a name without any variant.
    pub fn of_name(&self, name: &str) -> String {
        self.by_name.get(name).map_or(name, String::as_str).to_owned()
    }

    /// Shortens the title or name that `text` starts with, if it starts with one.
    pub fn abbreviate(&self, text: &str) -> String {
        let starts = |&(full, _): &(&String, &String)| {
            text.strip_prefix(full).is_some_and(|rest| rest.starts_with([' ', ':']))
        };
        match self
            .by_title
            .iter()
            .chain(&self.by_name)
            .filter(starts)
            .max_by_key(|(full, _)| full.len())
        {
            Some((full, short)) => text.replacen(full, short, 1),
            None => text.to_owned(),
        }
    }
}

/// A variant's name may list several settings, each of which must stay readable.
fn short_variant(variant: &str) -> String {
    let parts = variant.split(", ").map(|part| clip(part, LONGEST_VARIANT_PART));
    clip(&Vec::from_iter(parts).join(", "), LONGEST_VARIANT)
}

/// What a paper calls a baseline. Any other name stays as it is.
pub fn baseline_label(name: &str) -> String {
    match name.strip_prefix("null:column:") {
        Some(column) => format!("Column {column} alone"),
        None => baseline::label(name).unwrap_or(name).to_owned(),
    }
}

/// A data set's name without a remark in parentheses, for labels that have little room.
pub fn without_remark(data: &str) -> &str {
    data.strip_suffix(')').and_then(|data| data.rsplit_once(" (")).map_or(data, |(name, _)| name)
}

/// Gives each name the first of its [`spellings`] that no other name needs.
pub fn shorten(names: &[&str]) -> Vec<String> {
    let candidates: Vec<_> = names.iter().map(|name| spellings(name)).collect();
    let mut chosen = vec![0; names.len()];
    loop {
        let current: Vec<_> =
            candidates.iter().zip(&chosen).map(|(all, &position)| &all[position]).collect();
        let needs_longer = |&a: &usize| {
            let clashes = |b: usize| names[a] != names[b] && current[a] == current[b];
            chosen[a] + 1 < candidates[a].len() && (0..names.len()).any(clashes)
        };
        let ambiguous: Vec<_> = (0..names.len()).filter(needs_longer).collect();
        if ambiguous.is_empty() {
            return number_duplicates(
                current.iter().map(|name| clip(name, LONGEST_NAME)).collect(),
            );
        }
        ambiguous.into_iter().for_each(|name| chosen[name] += 1);
    }
}

/// Lists the ways to write a name, from its bare last part to the whole of it.
pub fn spellings(name: &str) -> Vec<String> {
    let Some(body) = path_in(name) else { return vec![name.to_owned()] };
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

/// Appends `#1`, `#2` and so on to the names that occur more than once.
fn number_duplicates(names: Vec<String>) -> Vec<String> {
    let mut unique: Vec<String> = Vec::new();
    for name in &names {
        if names.iter().filter(|other| *other == name).count() == 1 {
            unique.push(name.clone());
            continue;
        }
        let mut numbered = (1..).map(|number| format!("{name} #{number}"));
        let unused = numbered.find(|new| !names.contains(new) && !unique.contains(new));
        unique.extend(unused);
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
}
