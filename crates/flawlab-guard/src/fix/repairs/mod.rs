//! The edits. Each is made only with its proof, and is valid from C89 on.

mod edit;
mod input;
mod null_checks;
mod realloc;
mod releases;
mod site;
mod style;

use flawlab_core::finding::{Family, Finding};

pub(super) use self::edit::Edit;
use self::site::Site;
use super::code::Unit;
use super::refusal::Refusal;
use crate::analyzers::subject;

/// The kinds of finding that can be repaired.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Repair {
    NullCheck,
    ScanfWidth,
    Gets,
    Realloc,
    Release,
}

impl Repair {
    pub(super) fn of(unit: &Unit<'_>, finding: &Finding) -> Option<Self> {
        let calls = |names: &[&str]| {
            let function = Site::function_of(unit, finding);
            function.is_some_and(|function| {
                input::calls_at(unit, function, finding).any(|call| names.contains(&call.name))
            })
        };
        match finding.family() {
            Family::Null => Some(Self::NullCheck),
            Family::Bounds if calls(&["gets"]) => Some(Self::Gets),
            Family::Bounds if calls(&input::SCANNERS) => Some(Self::ScanfWidth),
            Family::Leak if realloc::at_fault(unit, finding).is_some() => Some(Self::Realloc),
            Family::Leak => Some(Self::Release),
            _ => None,
        }
    }

    /// The safe edits, of which there is at least one. The neatest is first.
    pub(super) fn edits(self, unit: &Unit<'_>, finding: &Finding) -> Result<Vec<Edit>, Refusal> {
        let site = || Site::around(unit, finding);
        match self {
            Self::NullCheck => null_checks::edits(unit, finding),
            Self::ScanfWidth => input::bounded_scanf(&site()?, finding).map(|edit| vec![edit]),
            Self::Gets => input::bounded_gets(&site()?, finding).map(|edit| vec![edit]),
            Self::Realloc => realloc::edit(&site()?, finding).map(|edit| vec![edit]),
            Self::Release => releases::edit(&site()?, finding).map(|edit| vec![edit]),
        }
    }

    /// What a person can do about it.
    pub(super) fn advice(self, finding: &Finding) -> String {
        let name = |otherwise: &str| {
            subject(finding).map_or(otherwise.to_owned(), |name| format!("`{name}`"))
        };
        match self {
            Self::NullCheck => format!(
                "Test {} for NULL before this use, and fail in a way that callers cannot take for \
                 success.",
                name("the pointer")
            ),
            Self::ScanfWidth => String::from(
                "Give each `%s` and `%[` a width that is one less than the size of its buffer.",
            ),
            Self::Gets => String::from(
                "Read with `fgets` and the size of the buffer, and remove the newline that it keeps.",
            ),
            Self::Realloc => String::from(
                "Store the result of `realloc` in another variable, so that the old block's owner \
                 can still free it after a failure.",
            ),
            Self::Release => format!(
                "Release {} after its last use on every path, unless it is meant to stay.",
                name("it")
            ),
        }
    }
}
