"""`python -m flawlab` is the `flawlab` command, with this interpreter for the PyTorch engine."""

import os
import sys

from flawlab._binary import environment, find_binary
from flawlab.errors import FlawlabError

if __name__ == "__main__":
    try:
        os.execve(find_binary(), ["flawlab", *sys.argv[1:]], environment())
    except (FlawlabError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
