"""Showing how the work goes, in a notebook, a terminal or a log."""

import html
import sys
import time
from typing import Any


class Progress:
    """Counts the steps of the work that is under way. This class shows nothing, and its subclasses do."""

    seconds_between_updates = 0.2

    def __init__(self) -> None:
        self._work: str | None = None
        self._reused = self._total = self._stored = self._answered = self._from_cache = 0
        self._started = self._shown = 0.0

    def message(self, text: str) -> None:
        """Shows what the user should read."""

    def show(self, text: str, share: float, is_last: bool) -> None:
        """Shows the state of the work in place of its last one."""

    def begin(self, work: str, reused: int, to_do: int) -> None:
        self._work, self._reused, self._total = work, reused, to_do
        self._stored = self._answered = self._from_cache = 0
        self._started = time.monotonic()
        self._update()

    def advance(self, *, stored: int = 0, answered: int = 0, from_cache: int = 0) -> None:
        """A function's answers are counted as they come, since the binary may store them only later."""
        self._stored += stored
        self._answered += answered
        self._from_cache += from_cache
        if time.monotonic() - self._shown >= self.seconds_between_updates:
            self._update()

    def end(self) -> None:
        self._update(is_last=True)
        self._work = None

    def _update(self, is_last: bool = False) -> None:
        if self._work is None:
            return
        self._shown = time.monotonic()
        done = max(self._stored, self._answered)
        text = f"{self._work}: {self._reused + done} of {self._reused + self._total}"
        if self._reused + self._from_cache > 0:
            text += f", {self._reused + self._from_cache} reused"
        if done > self._from_cache and not is_last:
            seconds_per_step = (self._shown - self._started) / (done - self._from_cache)
            minutes, seconds = divmod(round(seconds_per_step * (self._total - done)), 60)
            text += f", {minutes}:{seconds:02} left"
        self.show(text, done / self._total if self._total else 1.0, is_last)


class LogProgress(Progress):
    """Writes a line to stderr now and then."""

    seconds_between_updates = 30.0

    def message(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def show(self, text: str, share: float, is_last: bool) -> None:
        self.message(text)


class TerminalProgress(Progress):
    """Rewrites one line on stderr."""

    BAR_WIDTH = 20
    CLEAR_LINE = "\r\x1b[K"
    # A line that wrapped could not be rewritten.
    WITHOUT_WRAPPING = "\x1b[?7l{}\x1b[?7h"

    def message(self, text: str) -> None:
        print(self.CLEAR_LINE + text, file=sys.stderr, flush=True)

    def show(self, text: str, share: float, is_last: bool) -> None:
        if is_last:
            self.message(text)
            return
        bar = ("#" * round(share * self.BAR_WIDTH)).ljust(self.BAR_WIDTH, "-")
        line = self.WITHOUT_WRAPPING.format(f"{bar} {text}")
        print(self.CLEAR_LINE + line, end="", file=sys.stderr, flush=True)


class NotebookProgress(Progress):
    """Updates a bar in the cell's output. It needs no widgets."""

    _display: Any = None

    def message(self, text: str) -> None:
        # A notebook shows stderr as if it were an error.
        print(text, flush=True)

    def show(self, text: str, share: float, is_last: bool) -> None:
        bar = f'<progress value="{share:.3f}"></progress> {html.escape(text)}'
        forms = {"text/plain": text, "text/html": bar}
        if self._display is None:
            self._display = sys.modules["IPython"].display.display(forms, raw=True, display_id=True)
        else:
            self._display.update(forms, raw=True)
        if is_last:
            self._display = None


def choose_progress(quiet: bool) -> Progress:
    if quiet or sys.stderr is None:
        return Progress()
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        return NotebookProgress()
    return TerminalProgress() if sys.stderr.isatty() else LogProgress()
