//! The version of an audit's stored files, and the names that several modules need.

/// Format 1 has the same layout, and evidence that was gathered under rules that asked for no entry.
pub(crate) const FORMAT: u32 = 2;

/// This file of an audit's folder holds its settings and the ids of its cases.
pub(crate) const MANIFEST: &str = "audit.json";
/// This file of a case's folder holds the source that was reconstructed.
pub(crate) const RECONSTRUCT: &str = "reconstruct.json";
