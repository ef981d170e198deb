//! The values of `--name`.

use crate::check::Checked;
use crate::error::RequestError;

/// A longer name fits no table and no chart.
const LONGEST_NAME: usize = 60;

/// Refuses a value of `--name` that no table could show, or that passes for a baseline.
pub(crate) fn check_names(names: &[String]) -> Checked {
    let is_bad = |name: &&String| {
        name.trim().is_empty()
            || name.chars().count() > LONGEST_NAME
            || name.contains(char::is_control)
            || name.starts_with("null:")
    };
    match names.iter().find(is_bad) {
        Some(name) => Err(RequestError::OutOfRange {
            key: "name",
            value: name.escape_debug().to_string(),
            expected: format!(
                "one line of 1 to {LONGEST_NAME} characters that does not start with null:"
            ),
        }),
        None => Ok(()),
    }
}
