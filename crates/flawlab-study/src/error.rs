use flawlab_store::StoreError;

/// Something wrong in a study's file.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Mistake {
    pub line: usize,
    pub cause: String,
}

impl Mistake {
    pub fn new(line: usize, cause: impl ToString) -> Self {
        Self { line, cause: cause.to_string() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error("{0}")]
    Slurm(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) fn refuse<T>(line: usize, cause: impl ToString) -> Result<T, Mistake> {
    Err(Mistake::new(line, cause))
}

/// A question to follow "… is unknown", if one of the `known` names is close.
pub(crate) fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(given, name), name));
    let best = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(String::new(), |(_, name)| format!("; did you mean `{name}`?"))
}
