"""Failures that flawlab explains to its user. Each `kind` is a variant of `FailureKind` in Rust."""


class WorkerError(Exception):
    kind = "other"


class MissingPackageError(WorkerError):
    kind = "missing_package"


class DeviceError(WorkerError):
    kind = "device"


class UnsupportedError(WorkerError):
    """The model is sound, but Transformers cannot do what is asked with it."""

    kind = "unsupported"


class NeedsCodeError(WorkerError):
    """Only the Python files of the checkpoint define the model, and they are not trusted."""

    kind = "needs_code"


class CheckpointError(WorkerError):
    kind = "checkpoint"
