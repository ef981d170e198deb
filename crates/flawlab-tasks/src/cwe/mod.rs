//! MITRE's Common Weakness Enumeration: how its entries are written, and how they are related.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use flawlab_core::Sample;

const PREFIX: &str = "CWE-";

struct Weakness {
    /// A pillar has none.
    parents: Vec<u32>,
    /// Only the weaknesses that NVD assigns have their name here.
    name: Option<&'static str>,
}

static HIERARCHY: LazyLock<BTreeMap<u32, Weakness>> = LazyLock::new(|| {
    let entry = |line: &'static str| {
        let mut parts = line.splitn(3, ':');
        let number = parts.next()?.parse().ok()?;
        let parents = parts.next()?.split(',').filter_map(|parent| parent.parse().ok()).collect();
        Some((number, Weakness { parents, name: parts.next() }))
    };
    include_str!("hierarchy.txt").lines().filter_map(entry).collect()
});

/// Writes 787 as `CWE-787`.
pub fn id(number: u32) -> String {
    format!("{PREFIX}{number}")
}

/// Reads an [`id`]. Placeholders such as `NVD-CWE-Other` and `CWE-0` have no number.
pub fn number(id: &str) -> Option<u32> {
    id.strip_prefix(PREFIX)?.parse().ok().filter(|&number| number > 0)
}

/// The CWEs of a sample's flaw, in the data's order. A safe function has none.
pub fn of(sample: &Sample) -> impl Iterator<Item = &str> {
    let ids = sample.cwe.iter().map(String::as_str);
    ids.filter(|id| sample.may_be_flawed() && number(id).is_some())
}

/// The number and the name of each weakness that NVD assigns.
pub fn usual() -> impl Iterator<Item = (u32, &'static str)> {
    HIERARCHY.iter().filter_map(|(&number, weakness)| Some((number, weakness.name?)))
}

/// Whether they are the same, one is the other's parent, or they share a parent that is no pillar.
pub fn are_of_one_family(one: u32, other: u32) -> bool {
    let parents = |number| HIERARCHY.get(&number).map_or(&[][..], |weakness| &weakness.parents);
    let is_shared = |&parent: &u32| parents(other).contains(&parent) && !parents(parent).is_empty();
    one == other
        || parents(one).contains(&other)
        || parents(other).contains(&one)
        || parents(one).iter().any(is_shared)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_a_parent_or_siblings_below_a_pillar() {
        // Parent and child, siblings, a pillar and its child, and a category with itself.
        for (one, other) in [(119, 787), (125, 787), (415, 416), (682, 190), (264, 264)] {
            assert!(
                are_of_one_family(one, other) && are_of_one_family(other, one),
                "{one} {other}"
            );
        }
        // Children of one pillar, a grandparent, strangers, and two categories.
        for (one, other) in [(190, 369), (672, 416), (79, 416), (264, 399)] {
            assert!(
                !are_of_one_family(one, other) && !are_of_one_family(other, one),
                "{one} {other}"
            );
        }
    }

    #[test]
    fn the_hierarchy_has_ten_pillars_and_no_orphan() {
        assert_eq!(HIERARCHY.values().filter(|weakness| weakness.parents.is_empty()).count(), 10);
        let mut parents = HIERARCHY.values().flat_map(|weakness| &weakness.parents);
        assert!(parents.all(|parent| HIERARCHY.contains_key(parent)));
    }
}
