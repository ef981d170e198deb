//! What a variable may hold at one point of a function.

use std::ops::{BitOr, BitOrAssign};

/// The set of things that the variable may hold. It is empty where no path leads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::fix) struct State {
    bits: u8,
}

impl State {
    pub(super) const UNREACHED: Self = Self { bits: 0 };
    /// NULL, or -1 for a descriptor.
    pub(super) const NULL: Self = Self { bits: 1 };
    /// A resource that nothing outside of this call can reach.
    pub(super) const OWNED: Self = Self { bits: 2 };
    /// No value yet, or one that has been released.
    pub(super) const INVALID: Self = Self { bits: 4 };
    pub(super) const UNKNOWN: Self = Self { bits: 8 };

    pub(super) fn has(self, other: Self) -> bool {
        self.bits & other.bits != 0
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self { bits: self.bits & !other.bits }
    }

    pub(super) fn replacing(self, old: Self, new: Self) -> Self {
        if self.has(old) { self.without(old) | new } else { self }
    }

    /// Whether it holds its own resource on some path, and nothing but that or NULL on any.
    pub(in crate::fix) fn is_owned(self) -> bool {
        self.without(Self::NULL) == Self::OWNED
    }

    /// Whether there is nothing to release on any path.
    pub(in crate::fix) fn is_empty(self) -> bool {
        !self.has(Self::OWNED | Self::UNKNOWN)
    }

    pub(in crate::fix) fn may_be_null(self) -> bool {
        self.has(Self::NULL)
    }
}

impl BitOr for State {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits }
    }
}

impl BitOrAssign for State {
    fn bitor_assign(&mut self, other: Self) {
        self.bits |= other.bits;
    }
}
