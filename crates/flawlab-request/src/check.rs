//! The checks that requests are built from. A value that was not given passes all of them.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::error::RequestError;

/// The result of a check.
pub(crate) type Checked = Result<(), RequestError>;

/// Refuses a value for which `is_valid` is false. `expected` says what is valid.
fn satisfies<T: Display>(
    key: &'static str,
    value: Option<T>,
    is_valid: impl Fn(&T) -> bool,
    expected: impl Display,
) -> Checked {
    match value {
        Some(value) if !is_valid(&value) => Err(RequestError::OutOfRange {
            key,
            value: value.to_string(),
            expected: expected.to_string(),
        }),
        _ => Ok(()),
    }
}

pub(crate) fn within<T: PartialOrd + Display>(
    key: &'static str,
    value: impl Into<Option<T>>,
    range: RangeInclusive<T>,
) -> Checked {
    let expected = format!("a number from {} to {}", range.start(), range.end());
    satisfies(key, value.into(), |value| range.contains(value), expected)
}

pub(crate) fn at_least<T: PartialOrd + Display>(
    key: &'static str,
    value: impl Into<Option<T>>,
    least: T,
) -> Checked {
    satisfies(key, value.into(), |value| *value >= least, format!("a number from {least} up"))
}

pub(crate) fn finite(key: &'static str, value: Option<f64>) -> Checked {
    satisfies(key, value, |value| value.is_finite(), "a number")
}

pub(crate) fn not_negative(key: &'static str, value: impl Into<Option<f64>>) -> Checked {
    satisfies(key, value.into(), |value| value.is_finite() && *value >= 0.0, "a number from 0 up")
}

pub(crate) fn positive(key: &'static str, value: Option<f64>) -> Checked {
    satisfies(key, value, |value| value.is_finite() && *value > 0.0, "a number above 0")
}

pub(crate) fn share(key: &'static str, value: Option<f64>) -> Checked {
    satisfies(key, value, |value| (0.0..1.0).contains(value), "a number from 0 to below 1")
}

/// A number that passes this can be made a `Duration`.
pub(crate) fn seconds(key: &'static str, value: impl Into<Option<f64>>) -> Checked {
    within(key, value.into(), 0.001..=1e7)
}

/// A number that passes this can be shifted into bytes.
pub(crate) fn mebibytes(key: &'static str, value: impl Into<Option<u64>>) -> Checked {
    within(key, value, 1..=(1 << 30) - 1)
}

pub(crate) fn resamples(value: u32) -> Checked {
    within("resamples", value, 100..=100_000)
}

pub(crate) fn not_empty<T>(key: &'static str, values: &[T]) -> Checked {
    if values.is_empty() { Err(RequestError::EmptyList { key }) } else { Ok(()) }
}

/// Refuses two flags that are both given. Each comes with whether it is.
pub(crate) fn not_both(
    (key, is_given): (&'static str, bool),
    (other, is_other_given): (&'static str, bool),
) -> Checked {
    if is_given && is_other_given { Err(RequestError::Conflict { key, other }) } else { Ok(()) }
}

/// Refuses a flag that is given without another. Each comes with whether it is given.
pub(crate) fn needs(
    (key, is_given): (&'static str, bool),
    (other, is_other_given): (&'static str, bool),
) -> Checked {
    if is_given && !is_other_given { Err(RequestError::Needs { key, other }) } else { Ok(()) }
}
