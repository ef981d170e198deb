//! Telling which findings were there before.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use super::identity::{Entrance, Identity};

type Key<'a> = [&'a str; 5];

/// The ways in which two findings can be the same, the surest first. So of two copies of an old
/// flaw, the one that stayed where it was is the old one.
const LIKENESSES: [fn(&Identity) -> Key<'_>; 13] = [
    |it| [&it.code, &it.path, &it.function, &it.before, &it.after],
    |it| [&it.code, &it.path, &it.function, &it.before, ""],
    |it| [&it.code, &it.path, &it.function, &it.after, ""],
    |it| [&it.code, &it.path, &it.function, "", ""],
    // Its statement was edited around it, as by a cast or by a test of the result.
    |it| [&it.expression, &it.path, &it.function, "", ""],
    // Its variables or its function have other names.
    |it| [&it.shape, &it.path, &it.function, "", ""],
    |it| [&it.shape, &it.path, "", "", ""],
    |it| [&it.outline, &it.path, &it.function, "", ""],
    // Its file was renamed, or its function has moved to another.
    |it| [&it.code, &it.function, &it.before, &it.after, ""],
    |it| [&it.code, &it.function, "", "", ""],
    |it| [&it.code, &it.shape, "", "", ""],
    // It has moved to another function, together with a statement beside it.
    |it| [&it.code, &it.before, "", "", ""],
    |it| [&it.code, &it.after, "", "", ""],
];

/// The ways in which two sources can be the same, the surest first.
const SOURCE_LIKENESSES: [fn(&Entrance) -> [&str; 3]; 3] = [
    |it| [&it.reader, &it.function, &it.code],
    |it| [&it.reader, &it.function, ""],
    |it| [&it.reader, "", ""],
];

/// Says for each of the `current` findings whether it is among the `old` ones. An old finding
/// accounts for only one, so a second copy is new, and so is a second source.
pub(super) fn are_old<'a>(current: &'a [Identity], old: &'a [Identity]) -> Vec<bool> {
    let (is_old, is_taken) = (vec![false; current.len()], vec![false; old.len()]);
    let mut pairs = Pairs { current, old, is_old, is_taken };
    for key in LIKENESSES {
        for source_key in SOURCE_LIKENESSES {
            let both = |it: &'a Identity| Some((key(it), it.source.as_ref().map(source_key)));
            pairs.add(both, both);
        }
    }
    // The analyzer that traces a source may have run on only one side.
    for key in LIKENESSES {
        let any = |it: &'a Identity| Some(key(it));
        let untraced = |it: &'a Identity| it.source.is_none().then(|| key(it));
        pairs.add(any, untraced);
        pairs.add(untraced, any);
    }
    pairs.is_old
}

/// Which findings of each side have a partner on the other.
struct Pairs<'a> {
    current: &'a [Identity],
    old: &'a [Identity],
    is_old: Vec<bool>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    /// Pairs the findings that are still single and have equal keys.
    fn add<K: Eq + Hash>(
        &mut self,
        current_key: impl Fn(&'a Identity) -> Option<K>,
        old_key: impl Fn(&'a Identity) -> Option<K>,
    ) {
        let mut free = HashMap::<_, VecDeque<_>>::new();
        for (at, identity) in self.old.iter().enumerate().filter(|(at, _)| !self.is_taken[*at]) {
            if let Some(key) = old_key(identity) {
                free.entry(key).or_default().push_back(at);
            }
        }
        let all = self.current.iter().zip(&mut self.is_old);
        for (identity, is_old) in all.filter(|(_, is_old)| !**is_old) {
            if let Some(at) = current_key(identity).and_then(|key| free.get_mut(&key)?.pop_front())
            {
                (*is_old, self.is_taken[at]) = (true, true);
            }
        }
    }
}
