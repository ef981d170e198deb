//! Telling which findings were there before.

use std::collections::{HashMap, HashSet, VecDeque};

use super::identity::Identity;

type Key<'a> = [&'a str; 5];

/// The ways in which two findings can be the same, the surest first. So of two copies of an old
/// flaw, the one that stayed where it was is the old one.
const LIKENESSES: [fn(&Identity) -> Key<'_>; 12] = [
    |it| [&it.code, &it.path, &it.function, &it.before, &it.after],
    |it| [&it.code, &it.path, &it.function, &it.before, ""],
    |it| [&it.code, &it.path, &it.function, &it.after, ""],
    |it| [&it.code, &it.path, &it.function, "", ""],
    // Its statement was edited around it, as by a cast or by a test of the result.
    |it| [&it.expression, &it.path, &it.function, "", ""],
    // Its variables or its function have other names.
    |it| [&it.shape, &it.path, &it.function, "", ""],
    |it| [&it.shape, &it.path, "", "", ""],
    // Its file was renamed, or its function has moved to another.
    |it| [&it.code, &it.function, &it.before, &it.after, ""],
    |it| [&it.code, &it.function, "", "", ""],
    |it| [&it.code, &it.shape, "", "", ""],
    // It has moved to another function, together with a statement beside it.
    |it| [&it.code, &it.before, "", "", ""],
    |it| [&it.code, &it.after, "", "", ""],
];

/// Says for each of the `current` findings whether it is among the `old` ones. An old finding
/// accounts for only one, so a second copy is new.
pub(super) fn are_old(current: &[Identity], old: &[Identity]) -> Vec<bool> {
    let (mut is_old, mut is_taken) = (vec![false; current.len()], vec![false; old.len()]);
    for key in LIKENESSES {
        let mut free = HashMap::<_, VecDeque<_>>::new();
        for (at, identity) in old.iter().enumerate().filter(|(at, _)| !is_taken[*at]) {
            free.entry(key(identity)).or_default().push_back(at);
        }
        for (identity, is_old) in current.iter().zip(&mut is_old).filter(|(_, is_old)| !**is_old) {
            if let Some(at) = free.get_mut(&key(identity)).and_then(VecDeque::pop_front) {
                (*is_old, is_taken[at]) = (true, true);
            }
        }
    }
    // Findings on one line are merged, so breaking a statement's line can make two of one.
    let place = |at: usize| (&current[at].path, current[at].position, &current[at].code);
    let old_places: HashSet<_> = (0..current.len()).filter(|&at| is_old[at]).map(place).collect();
    (0..current.len()).map(|at| old_places.contains(&place(at))).collect()
}
