//! The reasons for leaving a text as it is.

/// Why a text was not rewritten. It prints as a clause that fits after "because".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum Refusal {
    #[error("it has nothing to change")]
    NothingToChange,
    #[error("its language has no transformations")]
    UnsupportedLanguage,
    #[error("the halves of its pair are in different languages")]
    MixedLanguages,
    #[error("it does not parse")]
    DoesNotParse,
    #[error("it is nested too deeply")]
    TooDeep,
    #[error("it defines no function")]
    NoFunction,
    #[error("other code may depend on its variables' names")]
    VariableNamesMatter,
    #[error("other code may depend on its name")]
    FunctionNameMatters,
    #[error("it reads its own name, line numbers or stack frame")]
    InspectsItself,
    #[error("it has no safe place for an addition")]
    NoPlace,
    #[error("a helper cannot take over its parameters and result")]
    CannotForward,
}
