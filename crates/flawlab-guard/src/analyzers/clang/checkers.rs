//! Which of clang's checkers are turned on and off.

use crate::analyzers::program::Program;

/// Checkers that are off by default, under their stable and their earlier experimental names. A
/// name that a version lacks is an error, and Apple numbers its versions otherwise.
const ARRAY_BOUNDS: [&str; 2] = ["security.ArrayBound", "alpha.security.ArrayBoundV2"];
const WANTED: [[&str; 2]; 3] = [
    ARRAY_BOUNDS,
    ["unix.Stream", "alpha.unix.Stream"],
    ["unix.cstring.OutOfBounds", "alpha.unix.cstring.OutOfBounds"],
];
/// Checkers that are on by default and find no flaws. A value that is never read harms nobody. The
/// others came with later versions, and would fail programs that earlier ones pass.
const UNWANTED: [&str; 4] =
    ["deadcode.DeadStores", "unix.Errno", "unix.BlockInCriticalSection", "unix.Chroot"];
/// The checker of taint, and the one that takes its rules.
const TAINT: [[&str; 2]; 2] = [
    ["optin.taint.GenericTaint", "optin.taint.TaintPropagation"],
    ["alpha.security.taint.TaintPropagation"; 2],
];

/// What one version of clang has of the checkers that are wanted.
pub(super) struct Checkers {
    pub wanted: Vec<&'static str>,
    pub unwanted: Vec<&'static str>,
    pub array_bounds: Option<&'static str>,
    pub taint: Option<[&'static str; 2]>,
}

impl Checkers {
    pub(super) fn of(clang: &Program) -> Self {
        let listing =
            clang.query(&["-cc1", "-analyzer-checker-help", "-analyzer-checker-help-alpha"]);
        let is_known = |name: &&str| listing.split_whitespace().any(|word| word == *name);
        let known = |names: [&'static str; 2]| names.into_iter().find(is_known);
        Self {
            wanted: ["core"].into_iter().chain(WANTED.into_iter().filter_map(known)).collect(),
            unwanted: UNWANTED.into_iter().filter(is_known).collect(),
            array_bounds: known(ARRAY_BOUNDS),
            taint: TAINT.into_iter().find(|[checker, _]| is_known(checker)),
        }
    }
}
