//! Recognising where the pointer of a finding came from, among the steps of its path.

/// What gcc and clang say at such a step.
const PHRASES: [&str; 4] = ["could return NULL", "allocated here", "opened here", "is allocated"];

/// Whether the step with this description is where the pointer was allocated or opened.
pub(super) fn is_origin(description: &str) -> bool {
    PHRASES.iter().any(|phrase| description.contains(phrase))
}
