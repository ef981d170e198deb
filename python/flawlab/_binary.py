"""Finding the `flawlab` binary that was installed with this package."""

import os
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from flawlab.errors import FlawlabError


def find_binary() -> Path:
    """Returns the path of the binary. The variable `FLAWLAB_BINARY` overrides it.

    The PATH is not searched, since a binary there may be of another version.
    """
    if chosen := os.environ.get("FLAWLAB_BINARY"):
        return Path(chosen)
    for candidate in _candidates():
        if candidate.is_file():
            return candidate.resolve()
    raise FlawlabError(
        "the flawlab binary is not installed with this package; install the package again with pip, "
        "or name the binary in FLAWLAB_BINARY"
    )


def _candidates() -> Iterator[Path]:
    # `pip install --target` puts it here, and records a wrong path.
    yield Path(__file__).parent.parent / "bin" / "flawlab"
    for distribution in metadata.distributions(name="flawlab"):
        for file in distribution.files or []:
            if file.name == "flawlab":
                yield Path(file.locate())


def environment() -> dict[str, str]:
    """Returns the binary's environment, in which the PyTorch engine uses this interpreter."""
    return {**os.environ, "FLAWLAB_PYTHON": os.environ.get("FLAWLAB_PYTHON") or sys.executable}
