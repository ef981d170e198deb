//! What checks have shown about a piece of untrusted data.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::rules::SinkKind;

/// A set of facts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Facts(u32);

/// Each of these has a fact, which says that the text does not hold it.
const SPECIAL_CHARACTERS: &str = ";|&$`'\"/.%*()";

impl Facts {
    pub const NONE: Self = Self(0);
    /// The text holds no `..`.
    pub const NO_PARENT: Self = Self(1 << 13);
    const SAFE_COMMAND: Self = Self(1 << 14);
    const SAFE_SQL: Self = Self(1 << 15);
    const SAFE_LDAP: Self = Self(1 << 16);
    pub const SAFE_PATH: Self = Self(1 << 17);
    const SAFE_FORMAT: Self = Self(1 << 18);
    /// All that is above: the text holds only harmless characters.
    pub const HARMLESS: Self = Self((1 << 19) - 1);
    /// The text is a path with its `..` and its links resolved.
    pub const RESOLVED: Self = Self(1 << 19);
    /// The length of the text was compared with a limit.
    pub const SHORT: Self = Self(1 << 20);
    pub const HAS_UPPER_BOUND: Self = Self(1 << 21);
    pub const HAS_LOWER_BOUND: Self = Self(1 << 22);
    pub const NOT_ZERO: Self = Self(1 << 23);
    pub const OF_NUMBERS: Self = Self(7 << 21);
    pub const ALL: Self = Self((1 << 24) - 1);
    /// The text was tested to start with a folder, which shows that it is meant to stay there.
    pub const FENCED: Self = Self(1 << 24);

    /// The facts of a text that holds none of these characters.
    pub fn without(characters: &str) -> Self {
        let positions = characters.chars().filter_map(|one| SPECIAL_CHARACTERS.find(one));
        Self(positions.fold(0, |bits, position| bits | 1 << position))
    }

    /// The facts of a text that does not hold this sequence.
    pub fn without_sequence(sequence: &str) -> Self {
        match sequence {
            ".." | "../" | "/.." => Self::NO_PARENT,
            "$(" => Self::without("$"),
            _ if sequence.len() == 1 => Self::without(sequence),
            _ => Self::NONE,
        }
    }

    /// What a sanitizer for this kind of sink achieves.
    pub fn safe_for(kind: SinkKind) -> Self {
        match kind {
            SinkKind::Command | SinkKind::Program => Self::SAFE_COMMAND,
            SinkKind::Sql => Self::SAFE_SQL,
            SinkKind::Ldap => Self::SAFE_LDAP,
            SinkKind::Path | SinkKind::Library => Self::SAFE_PATH,
            SinkKind::Format => Self::SAFE_FORMAT,
            SinkKind::Length => Self::OF_NUMBERS | Self::SHORT,
            SinkKind::Allocation | SinkKind::Index => Self::OF_NUMBERS,
            SinkKind::Password | SinkKind::Key => Self::NONE,
        }
    }

    pub fn has(self, all: Self) -> bool {
        self & all == all
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

impl BitOr for Facts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Facts {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Facts {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Facts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
