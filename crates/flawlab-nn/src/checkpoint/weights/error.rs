//! Why a file from `torch.save` cannot be read.

/// A fault in a PyTorch file or in one of its pickles.
#[derive(Debug, thiserror::Error)]
pub(super) enum TorchFileError {
    #[error("it is not a file that PyTorch saved")]
    NotPytorch,
    #[error("it is cut short, or not a whole archive ({0})")]
    BrokenArchive(#[source] zip::result::ZipError),
    #[error("it is cut short")]
    CutShort,
    #[error("it has {size} bytes and should have at least {needed}")]
    TooShort { size: u64, needed: u64 },
    #[error("its pickle is malformed")]
    MalformedPickle,
    #[error("its pickle is cut short")]
    PickleCutShort,
    #[error("its pickle has the instruction {0:#04x}, which tensors do not need")]
    UnknownOpcode(u8),
    #[error("it has a storage that belongs to no named tensor")]
    OrphanStorage,
    #[error("a storage is not as long as its pickle says")]
    StorageLength,
    #[error("{0:?} is malformed")]
    MalformedTensor(String),
    #[error("the numbers of {0:?} are not all in it")]
    TensorOutsideStorage(String),
    #[error(transparent)]
    Zip(#[from] zip::result::ZipError),
    #[error(transparent)]
    Io(#[from] std::io::Error),

    // These messages follow the file's path.
    #[error("asks for {0:?}, which is no plain tensor, and flawlab runs no code from a checkpoint")]
    ForbiddenGlobal(String),
    #[error("was saved on a big-endian machine")]
    BigEndian,
    #[error("was compressed after PyTorch saved it")]
    Compressed,
    #[error("holds something other than a model's named tensors")]
    NoStateDict,
}

impl TorchFileError {
    /// Whether the file may well be whole, and is only not of a kind that flawlab reads.
    pub(super) fn is_unsupported(&self) -> bool {
        matches!(
            self,
            Self::ForbiddenGlobal(_) | Self::BigEndian | Self::Compressed | Self::NoStateDict
        )
    }
}
