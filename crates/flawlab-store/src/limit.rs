//! Limits on the size of a file that is read whole.

/// The most bytes that one kind of file may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SizeLimit(pub u64);

impl SizeLimit {
    /// The limit for source code, templates, studies, plans and other files that people edit.
    pub const TEXT: Self = Self(64 << 20);
    /// The limit for manifests, tokenizers and other tables that programs write.
    pub const TABLE: Self = Self(1 << 30);
    /// The limit for a run's samples, or a graph network's weights.
    pub const BULK: Self = Self(16 << 30);
}

impl std::fmt::Display for SizeLimit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self(bytes) = *self;
        match bytes {
            bytes if bytes % (1 << 30) == 0 => write!(out, "{} GiB", bytes >> 30),
            bytes if bytes % (1 << 20) == 0 => write!(out, "{} MiB", bytes >> 20),
            bytes => write!(out, "{bytes} bytes"),
        }
    }
}
