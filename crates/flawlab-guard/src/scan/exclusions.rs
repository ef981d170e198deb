//! The patterns of files that a scan leaves out.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::paths::real_path;

/// Patterns as in a `.gitignore`, each list of them with the folder that it starts at.
#[derive(Debug, Clone, Default)]
pub struct Exclusions(Vec<Gitignore>);

impl Exclusions {
    pub fn add(&mut self, folder: &Path, patterns: &[String]) -> Result<(), ignore::Error> {
        if patterns.is_empty() {
            return Ok(());
        }
        let mut builder = GitignoreBuilder::new(real_path(folder));
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            // A shell completes a path with `./`, which git would never match.
            let anchored = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
            builder.add_line(None, anchored.as_ref().unwrap_or(pattern))?;
        }
        self.0.push(builder.build()?);
        Ok(())
    }

    /// Whether a pattern matches the file, or a folder above it.
    pub fn excludes(&self, file: &Path) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let file = real_path(file);
        self.0.iter().any(|patterns| {
            let inside = file.strip_prefix(patterns.path());
            inside.is_ok_and(|path| patterns.matched_path_or_any_parents(path, false).is_ignore())
        })
    }
}
