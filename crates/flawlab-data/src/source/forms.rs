//! One data set that is published in several forms, of which only one may be read.

use std::collections::HashMap;

use super::listing::without_ending;
use crate::layout::PRIMEVUL_PAIRED;
use crate::text::words;

/// Words that tell one form of a file from another.
const FORM_WORDS: &str = "paired unpaired balanced unbalanced imbalanced dedup deduped \
    deduplicated raw cleaned filtered unfiltered normalized normalised processed original full \
    small mini tiny sample sampled subset copy backup predictions preds results";
/// Words that tell nothing, as in the hub's `default/train` and `data/train`.
const EMPTY_WORDS: [&str; 3] = ["default", "data", "of"];

/// PrimeVul and its copies have paired files beside full ones, whose functions they repeat. Keeps
/// one form, and says what was left out.
pub fn keep_paired_or_not<T>(
    files: &mut Vec<T>,
    name: impl Fn(&T) -> &str,
    wants_pairs: bool,
) -> Option<String> {
    let has = |file: &T, wanted: &str| words(name(file)).any(|word| word == wanted);
    let (paired, others): (Vec<_>, Vec<_>) = files.iter().partition(|file| has(file, "paired"));
    let is_other_form = |paired: &T, other: &T| {
        has(other, "unpaired")
            || has(paired, "primevul")
            || name(paired).starts_with("paired/")
            || Name::of(name(paired)).subject == Name::of(name(other)).subject
    };
    if !paired.iter().any(|paired| others.iter().any(|other| is_other_form(paired, other))) {
        return None;
    }
    let left_out = files.extract_if(.., |file| has(file, "paired") != wants_pairs);
    let names = left_out.map(|file| name(&file).to_owned()).collect::<Vec<_>>().join(", ");
    if wants_pairs {
        return Some(format!("{names}: only the paired files were asked for"));
    }
    Some(format!(
        "{names}: paired files repeat the others' functions. --layout {PRIMEVUL_PAIRED} reads them \
         instead"
    ))
}

/// Finds two of `names` that are forms of one file, such as `test.csv` and `test_balanced.csv`, or
/// `test.csv` and `test.parquet`.
pub fn two_forms<'a>(names: impl Iterator<Item = &'a str>) -> Option<[&'a str; 2]> {
    let (mut by_subject, mut by_stem) = (HashMap::new(), HashMap::new());
    for name in names {
        let Name { subject, form, stem } = Name::of(name);
        let (first, first_form) = by_subject.entry(subject).or_insert_with(|| (name, form.clone()));
        if *first_form != form {
            return Some([first, name]);
        }
        if let Some(first) = by_stem.insert(stem, name) {
            return Some([first, name]);
        }
    }
    None
}

/// A file's path, taken apart.
struct Name {
    /// The path without its endings, and without an archive that holds the file.
    stem: String,
    /// The words that say what the file is about.
    subject: Vec<String>,
    /// The words that say which form it is in.
    form: Vec<String>,
}

impl Name {
    fn of(path: &str) -> Self {
        let mut parts: Vec<_> = path.split('/').map(without_ending).collect();
        // `set.zip/set.csv` and `set.xlsx/Sheet1` are about `set`, once.
        parts.dedup();
        let stem = parts.join("/");
        let is_version =
            |word: &str| word.strip_prefix('v').is_some_and(|n| n.parse::<u8>().is_ok());
        let is_form =
            |word: &String| is_version(word) || FORM_WORDS.split_whitespace().any(|w| w == word);
        // Forms are cut into different numbers of parts, which are numbered as in `00001`.
        let is_part = |word: &str| word.len() == 5 && word.parse::<u32>().is_ok();
        let informative =
            words(&stem).filter(|word| !is_part(word) && !EMPTY_WORDS.contains(&&word[..]));
        let (form, subject) = informative.partition(is_form);
        Self { stem, subject, form }
    }
}
