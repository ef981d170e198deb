//! Finding the functions and places that all the texts share.

use std::collections::{BTreeMap, HashMap};

use flawlab_lang::Token;

use crate::draw::Draw;
use crate::outline::{Family, Function, Outline, Place};
use crate::refusal::Refusal;

/// How many tokens on either side of a place identify it.
const CONTEXT: usize = 6;

/// One function, as each of the texts has it.
pub struct SharedFunction<'o, 'a> {
    pub versions: Vec<&'o Function<'a>>,
    /// The draw for choices about this function.
    pub draw: Draw,
}

/// One place, as each of the texts has it.
pub struct SharedPlace {
    pub offsets: Vec<usize>,
    /// The draw for choices about this place.
    pub draw: Draw,
}

/// The functions of each text.
pub fn functions<'o, 'a>(outlines: &'o [Outline<'a>]) -> Result<Vec<&'o [Function<'a>]>, Refusal> {
    all_or_refusal(outlines.iter().map(|outline| match &outline.functions {
        Ok(functions) if functions.is_empty() => Err(Refusal::NoFunction),
        Ok(functions) => Ok(functions.as_slice()),
        Err(refusal) => Err(*refusal),
    }))
}

/// All the values, or else a refusal that does not depend on their order.
pub fn all_or_refusal<T>(
    results: impl Iterator<Item = Result<T, Refusal>>,
) -> Result<Vec<T>, Refusal> {
    let results: Vec<_> = results.collect();
    match results.iter().filter_map(|result| result.as_ref().err()).min() {
        Some(refusal) => Err(*refusal),
        None => results.into_iter().collect(),
    }
}

pub fn shared_functions<'o, 'a>(
    outlines: &'o [Outline<'a>],
    draw: Draw,
) -> Result<Vec<SharedFunction<'o, 'a>>, Refusal> {
    let functions = functions(outlines)?;
    // A fix may change a function's name, so lone functions correspond whatever they are called.
    let are_lone = functions.iter().all(|functions| functions.len() == 1);
    let keyed = functions.iter().map(|functions| {
        let key = |function: &Function<'_>| draw.of(if are_lone { "" } else { function.name });
        functions.iter().map(|function| (key(function), function)).collect()
    });
    let shared = corresponding(keyed.collect()).into_iter();
    Ok(shared.map(|(draw, versions)| SharedFunction { versions, draw }).collect())
}

/// The best places that all versions of `function` share, in random order. A place at the start of
/// a line is better than one within it, and then any statement is better than the body's start.
pub fn shared_places(
    outlines: &[Outline<'_>],
    function: &SharedFunction<'_, '_>,
) -> Vec<SharedPlace> {
    let keyed = outlines.iter().zip(&function.versions).map(|(outline, version)| {
        version
            .places
            .iter()
            .map(|&place| (identity(outline, place, function.draw), place))
            .collect()
    });
    let shared = corresponding(keyed.collect());
    let rank = |places: &[Place]| {
        let mut versions = outlines.iter().zip(places);
        let is_within_line =
            versions.any(|(outline, place)| outline.line_start_before(place.offset).is_none());
        (is_within_line, places[0].is_entry)
    };
    let best = shared.values().map(|places| rank(places)).min();
    let best_places = shared.into_iter().filter(|(_, places)| Some(rank(places)) == best);
    best_places
        .map(|(draw, places)| SharedPlace {
            offsets: places.iter().map(|place| place.offset).collect(),
            draw,
        })
        .collect()
}

fn identity(outline: &Outline<'_>, place: Place, draw: Draw) -> Draw {
    if place.is_entry {
        return draw.of("entry");
    }
    let at = outline.tokens.partition_point(|token| token.start < place.offset);
    // Normalising removes docstrings, and may change the inside of a literal that spans lines.
    let is_stable =
        |token: &&Token<'_>| outline.family != Family::Python || !token.text.ends_with(['"', '\'']);
    let (before, after) = outline.tokens.split_at(at);
    let before = before.iter().rev().take(4 * CONTEXT).filter(is_stable).take(CONTEXT);
    let after = after.iter().take(4 * CONTEXT).filter(is_stable).take(CONTEXT);
    draw.of_all(before.chain(after).filter_map(|token| token.text.lines().next()))
}

/// Matches the items of the lists by key. Items with one key correspond in order, provided that
/// every list has as many of them.
fn corresponding<T: Copy>(lists: Vec<Vec<(Draw, T)>>) -> BTreeMap<Draw, Vec<T>> {
    let mut by_key: HashMap<Draw, Vec<Vec<T>>> = HashMap::new();
    for (index, list) in lists.iter().enumerate() {
        for &(key, item) in list {
            by_key.entry(key).or_insert_with(|| vec![Vec::new(); lists.len()])[index].push(item);
        }
    }
    let mut matched = BTreeMap::new();
    for (key, groups) in by_key {
        if groups.iter().all(|group| group.len() == groups[0].len()) {
            for index in 0..groups[0].len() {
                matched.insert(key.nth(index), groups.iter().map(|group| group[index]).collect());
            }
        }
    }
    matched
}
