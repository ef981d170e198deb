//! Short names for models and data sets, no two of them alike.

use std::collections::HashMap;

use flawlab_score::{Scored, grouped, title};

pub const LONGEST_NAME: usize = 32;
const LONGEST_VARIANT: usize = 22;
const SCHEMES: [&str; 6] = ["file:", "hf:", "openai:", "anthropic:", "cmd:", "sast:"];
const EXTENSIONS: [&str; 8] =
    [".gz", ".zst", ".zip", ".jsonl", ".json", ".csv", ".tsv", ".parquet"];

/// The short form of each result's title.
pub fn titles(results: &[Scored]) -> HashMap<String, String> {
    let models: Vec<_> =
        grouped(results, |result| &result.model).iter().map(|same| &*same[0].model).collect();
    let short_models: HashMap<_, _> = models.iter().copied().zip(shorten(&models)).collect();
    let titled = grouped(results, Scored::title);
    let short_title = |same: &Vec<&Scored>| {
        let variant = same[0].variant.as_deref().map(|variant| clip(variant, LONGEST_VARIANT));
        title(&short_models[&*same[0].model], variant.as_deref())
    };
    let short_titles = number_twins(titled.iter().map(short_title).collect());
    titled.iter().map(|same| same[0].title()).zip(short_titles).collect()
}

/// Gives each name the first of its [`spellings`] that no other name needs.
pub fn shorten(names: &[&str]) -> Vec<String> {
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
pub fn spellings(name: &str) -> Vec<String> {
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
