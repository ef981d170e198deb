//! Renaming variables and functions.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::names::{NameSource, Style};
use super::pairing;
use crate::draw::Draw;
use crate::edit::Edit;
use crate::outline::{Names, Outline};
use crate::refusal::Refusal;

pub fn variables(
    outlines: &[Outline<'_>],
    style: Style,
    draw: Draw,
) -> Result<Vec<Vec<Edit>>, Refusal> {
    let functions = pairing::functions(outlines)?;
    let names =
        functions.iter().map(|text| text.iter().map(|function| &function.variables).collect());
    rename(outlines, &names.collect::<Vec<_>>(), style, draw).ok_or(Refusal::VariableNamesMatter)
}

pub fn functions(outlines: &[Outline<'_>], draw: Draw) -> Result<Vec<Vec<Edit>>, Refusal> {
    pairing::functions(outlines)?;
    let names: Vec<_> = outlines.iter().map(|outline| vec![&outline.function_names]).collect();
    let edits = rename(outlines, &names, Style::Function, draw);
    // A function that was renamed in one half only would tell the halves apart.
    edits.filter(|edits| !edits.iter().any(Vec::is_empty)).ok_or(Refusal::FunctionNameMatters)
}

/// The edits of each text, whose names `texts` lists. It is `None` if there are names, and all of
/// them must stay.
fn rename(
    outlines: &[Outline<'_>],
    texts: &[Vec<&Names<'_>>],
    style: Style,
    draw: Draw,
) -> Option<Vec<Vec<Edit>>> {
    let declared: Vec<BTreeSet<&str>> = texts
        .iter()
        .map(|text| text.iter().flat_map(|names| &names.mentions).map(|name| name.text).collect())
        .collect();
    let all: BTreeSet<&str> = declared.iter().flatten().copied().collect();
    let (shared, unshared): (Vec<&str>, Vec<&str>) =
        all.iter().partition(|name| declared.iter().all(|text| text.contains(*name)));

    // The shared names choose first, so that what one half adds changes nothing else. They also
    // vary the draw, or else `len` would become the same word in every function of a data set.
    let draw = draw.of_all(shared.iter().copied());
    let mut source = NameSource::new(outlines);
    let new_names: HashMap<&str, String> = shared
        .iter()
        .chain(&unshared)
        .map(|&old| (old, source.fresh(style, draw.of(old))))
        .collect();

    let kept_in_all = kept_in_all(texts, &declared);
    let edits = texts.iter().map(|text| {
        let mentions = text.iter().flat_map(|names| {
            names.mentions.iter().filter(|mention| !names.kept.contains(mention.text))
        });
        mentions
            .filter(|mention| !kept_in_all.contains(mention.text))
            .map(|mention| Edit::replace(mention.span(), &new_names[mention.text]))
            .collect()
    });
    let edits: Vec<Vec<Edit>> = edits.collect();
    (all.is_empty() || !edits.iter().all(Vec::is_empty)).then_some(edits)
}

/// The names that one half of a pair cannot change, and that the other must therefore keep too.
fn kept_in_all<'a>(texts: &[Vec<&Names<'a>>], declared: &[BTreeSet<&str>]) -> HashSet<&'a str> {
    let mut kept = HashSet::new();
    if texts.len() > 1 {
        for (text, declared) in texts.iter().zip(declared) {
            for names in text {
                kept.extend(&names.kept);
                kept.extend(names.free.iter().filter(|name| !declared.contains(*name)));
            }
        }
    }
    kept
}
