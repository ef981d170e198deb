"""The exceptions and warnings of the package."""

from flawlab._results import Result


class FlawlabError(Exception):
    """The base of all errors. `__cause__` leads down to what went wrong first."""

    result: Result | None = None
    """What the command has to show in spite of the error, such as the scores of an unfinished run."""


class InvalidInputError(FlawlabError, ValueError):
    """An argument, a data set or a model must change. The command exits with 2 for this."""


class UnknownOptionError(InvalidInputError, TypeError):
    """A keyword argument is no option of the command."""


class FunctionError(FlawlabError):
    """A function that was given as a model raised an exception, which is the `__cause__`."""


class UnfinishedError(FlawlabError):
    """The same call can finish later, as after a server's failure. The command exits with 3 for this."""


class NotAnalysedError(FlawlabError):
    """Some code could not be looked at, so it must not pass for clean. The command exits with 4 for this."""


class FlawlabWarning(UserWarning):
    """Something that may make a result wrong or incomplete."""
