//! The values that a number can have.

use crate::file::Integer;

/// One end of a range. Only `Open` and `At` can show a flaw.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Bound {
    /// Whoever gives the input can push the number as far as they like.
    Open,
    /// The analysis cannot tell where the range ends.
    #[default]
    Unknown,
    At(i64),
}

impl Bound {
    pub fn value(self) -> Option<i64> {
        match self {
            Self::At(value) => Some(value),
            _ => None,
        }
    }

    /// Applies `operation` where both bounds are known. Otherwise an open bound stays open.
    pub fn with(self, other: Self, operation: impl Fn(i64, i64) -> Option<i64>) -> Self {
        match (self, other) {
            (Self::At(one), Self::At(other)) => {
                operation(one, other).map_or(Self::Unknown, Self::At)
            }
            (Self::Open, _) | (_, Self::Open) => Self::Open,
            _ => Self::Unknown,
        }
    }

    pub fn greater(self, other: Self) -> Self {
        self.with(other, |one, other| Some(one.max(other)))
    }

    /// This bound, once the number is known not to pass `limit`. `tighter` picks the stricter one.
    pub fn limited(self, limit: Self, tighter: fn(i64, i64) -> i64) -> Self {
        match (self, limit) {
            (Self::At(own), Self::At(limit)) => Self::At(tighter(own, limit)),
            (_, Self::At(limit)) => Self::At(limit),
            _ => Self::Unknown,
        }
    }
}

/// How one number compares with another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Relation {
    pub fn parse(operator: &str) -> Option<Self> {
        Some(match operator {
            "<" => Self::Less,
            "<=" => Self::AtMost,
            "==" => Self::Equal,
            "!=" => Self::Unequal,
            ">=" => Self::AtLeast,
            ">" => Self::Greater,
            _ => return None,
        })
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
            Self::AtLeast => Self::Less,
            Self::Greater => Self::AtMost,
        }
    }

    /// The same relation, read from right to left.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::AtLeast => Self::AtMost,
            Self::Greater => Self::Less,
            same => same,
        }
    }

    pub fn limits_above(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::Equal)
    }

    pub fn limits_below(self) -> bool {
        self.mirrored().limits_above()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: Bound,
    pub high: Bound,
}

impl Range {
    pub const OPEN: Self = Self { low: Bound::Open, high: Bound::Open };
    pub const NOT_NEGATIVE: Self = Self { low: Bound::At(0), high: Bound::Unknown };

    pub fn between(low: i64, high: i64) -> Self {
        Self { low: Bound::At(low), high: Bound::At(high) }
    }

    pub fn constant(self) -> Option<i64> {
        self.low.value().filter(|_| self.low == self.high)
    }

    pub fn is_empty(self) -> bool {
        self.low.value().zip(self.high.value()).is_some_and(|(low, high)| low > high)
    }

    /// Whether no known bound rules the value out.
    pub fn allows(self, value: i64) -> bool {
        self.low.value().is_none_or(|low| low <= value)
            && self.high.value().is_none_or(|high| value <= high)
    }

    /// Whether it is known to reach below zero.
    pub fn reaches_below_zero(self) -> bool {
        matches!(self.low, Bound::Open | Bound::At(..0))
    }

    pub fn join(self, other: Self) -> Self {
        let low = self.low.with(other.low, |one, other| Some(one.min(other)));
        Self { low, high: self.high.greater(other.high) }
    }

    /// Gives up each bound that has moved since `earlier`, so that a loop's analysis ends.
    pub fn widened(self, earlier: Self) -> Self {
        let steady = |now: Bound, before| match now {
            Bound::At(_) if now != before => Bound::Unknown,
            _ => now,
        };
        Self { low: steady(self.low, earlier.low), high: steady(self.high, earlier.high) }
    }

    /// The part of this range that stands in `relation` to some value of `other`.
    pub fn refined(mut self, relation: Relation, other: Self) -> Self {
        let gap = Bound::At(i64::from(matches!(relation, Relation::Less | Relation::Greater)));
        if relation.limits_above() {
            self.high = self.high.limited(other.high.with(gap, i64::checked_sub), i64::min);
        }
        if relation.limits_below() {
            self.low = self.low.limited(other.low.with(gap, i64::checked_add), i64::max);
        }
        if let (Relation::Unequal, Some(excluded)) = (relation, other.constant()) {
            if self.low == Bound::At(excluded) {
                self.low = Bound::At(excluded.saturating_add(1));
            } else if self.high == Bound::At(excluded) {
                self.high = Bound::At(excluded.saturating_sub(1));
            }
        }
        self
    }

    /// The range once the number is stored in a variable of this type.
    pub fn converted(self, integer: Integer) -> Self {
        if self.constant().is_some_and(|value| (-128..256).contains(&value)) {
            return self;
        }
        let Self { mut low, mut high } = self;
        if !integer.is_signed {
            high = if low == Bound::Open { Bound::Open } else { high };
            low = Bound::At(low.value().unwrap_or(0).max(0));
        }
        if integer.bytes <= 2 {
            let most = (1 << (8 * integer.bytes - i64::from(integer.is_signed))) - 1;
            if high == Bound::Open || high.value().is_some_and(|high| high > most) {
                (low, high) =
                    (Bound::At(if integer.is_signed { -most - 1 } else { 0 }), Bound::At(most));
            }
        }
        Some(Self { low, high }).filter(|range| !range.is_empty()).unwrap_or_default()
    }

    /// The range of `self OPERATOR other`.
    pub fn arithmetic(self, operator: &str, other: Self) -> Self {
        let each = |operation: fn(i64, i64) -> Option<i64>| Self {
            low: self.low.with(other.low, operation),
            high: self.high.with(other.high, operation),
        };
        let is_known_negative = |range: Self| matches!(range.low, Bound::At(..0));
        let positive = other.constant().filter(|&value| value > 0);
        match (operator, positive) {
            ("+", _) => each(i64::checked_add),
            ("-", _) => Self {
                low: self.low.with(other.high, i64::checked_sub),
                high: self.high.with(other.low, i64::checked_sub),
            },
            ("*", Some(_)) => each(i64::checked_mul),
            ("*", _) if !is_known_negative(self) && !is_known_negative(other) => {
                each(i64::checked_mul)
            }
            ("<<", Some(bits @ ..32)) => self.arithmetic("*", Self::between(1 << bits, 1 << bits)),
            (">>", Some(bits @ ..32)) if self.high != Bound::Open => {
                self.arithmetic("/", Self::between(1 << bits, 1 << bits))
            }
            ("/", Some(_)) => each(i64::checked_div),
            ("%", Some(modulus)) if self.reaches_below_zero() => {
                Self::between(1 - modulus, modulus - 1)
            }
            ("%", Some(modulus)) if self.low != Bound::Unknown => Self::between(0, modulus - 1),
            ("&", Some(mask)) if self.high != Bound::Unknown => Self::between(0, mask),
            // Bytes are put together with `|`, which then adds them.
            ("|", None) if self.low == Bound::At(0) && other.low == Bound::At(0) => {
                each(i64::checked_add)
            }
            _ => Self::default(),
        }
    }
}
