"""The binary as a child process that reads and writes JSON Lines."""

import contextlib
import json
import subprocess
from collections.abc import Iterator
from typing import IO, Any, cast

from flawlab._binary import environment, find_binary
from flawlab.errors import FlawlabError


class Process:
    """Runs `flawlab bridge` until it is closed."""

    def __init__(self) -> None:
        binary = find_binary()
        try:
            self._child = subprocess.Popen(
                [binary, "bridge"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment(),
                # Ctrl-C must reach it once, through this class, since a second signal ends it abruptly.
                start_new_session=True,
            )
        except OSError as error:
            raise FlawlabError(f"cannot start {binary}: {error}") from error
        self._stdin = cast(IO[bytes], self._child.stdin)
        self._stdout = cast(IO[bytes], self._child.stdout)

    def close(self) -> None:
        """Asks the binary to store what it has, and waits for that. Another Ctrl-C kills it."""
        try:
            self._child.terminate()
            # It cannot end while it waits to write to a full pipe.
            while self._stdout.read(1 << 16):
                pass
            self._child.wait()
        finally:
            self._child.kill()
            self._child.wait()
            self._stdout.close()
            with contextlib.suppress(BrokenPipeError):
                self._stdin.close()

    def send(self, value: Any) -> None:
        # Half of a surrogate pair, which a cut reply may end in, becomes a question mark.
        line = json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")
        # If the binary has ended, its last events or its status say why.
        with contextlib.suppress(BrokenPipeError):
            self._stdin.write(line + b"\n")
            self._stdin.flush()

    def events(self) -> Iterator[dict[str, Any]]:
        for line in self._stdout:
            try:
                event = json.loads(line)
            except ValueError as error:
                raise FlawlabError(f"the flawlab binary wrote something unexpected: {line[:80]!r}") from error
            yield event

    def wait(self) -> int:
        """Returns the exit status, or the negated number of the signal that ended it."""
        return self._child.wait()
