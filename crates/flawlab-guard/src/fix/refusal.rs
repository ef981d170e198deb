//! Why a finding gets no edit.

/// Each completes the sentence "No edit is offered, as …".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the code has no form for which a safe edit is known")]
    UnknownShape,
    #[error("the function uses {0}, whose effect is not known here")]
    Unreadable(String),
    #[error("the function is too long, or nested too deeply")]
    TooLarge,
    #[error("`{0}` may not be the C library's here")]
    Redefined(&'static str),
    #[error("no `#include` shows where a header can be added")]
    NoPlaceForHeader,
    #[error("the size of the buffer is not certain")]
    UnknownSize,
    #[error("the program may work with a NULL there")]
    NullMayBeValid,
    #[error("a check would have to stand among declarations, which C89 forbids")]
    AmongDeclarations,
    #[error("it is not certain how this function reports a failure")]
    UnknownConvention,
    #[error("an early return could skip work that the function has to finish or undo")]
    SkipsCleanup,
    #[error("something else may still use it or release it")]
    NotOwned,
    #[error("closing it could drop a lock, or change what a reader or another process sees")]
    ClosingHasEffects,
    #[error("a release could change `errno`")]
    ChangesErrno,
    #[error("the block may hold the only pointers to other blocks")]
    HoldsOtherBlocks,
}
