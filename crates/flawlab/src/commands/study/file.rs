//! A study's file, and the folders that it is seen from.

use std::io;
use std::path::{Path, PathBuf};

use flawlab_core::ModelSpec;
use flawlab_request::study::StudyRequest;
use flawlab_store::text::read_text;
use flawlab_store::{SizeLimit, StoreError};
use flawlab_study::{Mistake, StudyError};

use crate::error::{CommandError, InputError};

/// A study's file, whose folder has become the working directory.
pub(super) struct StudyFile<'a> {
    path: &'a Path,
    pub text: String,
    /// The way from where the user is to the file's folder.
    pub home: &'a Path,
    /// The study's own folder, seen from the file's.
    pub out: PathBuf,
}

impl<'a> StudyFile<'a> {
    pub fn enter(request: &'a StudyRequest) -> Result<Self, StoreError> {
        let path = &request.file;
        let text = read_text(path, SizeLimit::TEXT)?;
        let home = path.parent().unwrap_or(Path::new(""));
        let out = match &request.out {
            Some(out) => seen_from(home, out).map_err(StoreError::writing(out))?,
            None => Path::new("flawlab-runs").join(path.file_stem().unwrap_or_default()),
        };
        std::env::set_current_dir(Path::new(".").join(home)).map_err(StoreError::reading(home))?;
        Ok(Self { path, text, home, out })
    }

    /// Adds the file's name to a mistake, and the line that it is on.
    pub fn locate(&self, mistake: Mistake) -> CommandError {
        let line = self.text.lines().nth(mistake.line.saturating_sub(1)).unwrap_or_default().trim();
        // The line may be the one with a key in its URL or command.
        let program_prefix = ModelSpec::Program(String::new()).as_typed();
        let may_hold_secret = line.contains("://") || line.contains(&program_prefix);
        let excerpt = (!may_hold_secret).then(|| line.to_owned());
        InputError::StudyFile { path: self.path.to_owned(), excerpt, source: mistake }.into()
    }

    /// Does the same for an error that may be a mistake in the file.
    pub fn locate_error(&self, error: StudyError) -> CommandError {
        match error {
            StudyError::Mistake(mistake) => self.locate(mistake),
            other => other.into(),
        }
    }
}

/// Gives one spelling of `path` however it was typed, since jobs and runs are known by their paths.
fn seen_from(home: &Path, path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&path);
    let mut real = existing.canonicalize()?;
    real.extend(path.components().skip(existing.components().count()));
    match real.strip_prefix(Path::new(".").join(home).canonicalize()?) {
        Ok(inside) if inside != Path::new("") => Ok(inside.to_owned()),
        _ => Ok(real),
    }
}
