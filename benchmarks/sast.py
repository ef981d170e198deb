"""Times flawlab's own analyzer beside Cppcheck on the same files, and on code of ten times the size.

    cargo build --release
    python benchmarks/sast.py FOLDER

Both run on one core. Cppcheck gets the checks that `scan` gives it, and reads one configuration of each
file, as flawlab does. Neither uses a cache.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

CPPCHECK = ["cppcheck", "--quiet", "--enable=warning", "--library=posix"]
MACROS = ["-D__GNUC__=4", "-D__STDC__=1", "-D__linux__=1"]
HANDLER = """
static int check_N(const char *name) { return strstr(name, "..") == NULL; }
int handle_N(int sock) {
    char line[256], path[512];
    int sizes[16], count = recv(sock, line, sizeof line - 1, 0);
    if (count <= 0 || !check_N(line)) return -1;
    for (int i = 0; i < count && i < 16; i++) sizes[i] = line[i];
    snprintf(path, sizeof path, "/srv/%s", line);
    return open(path, O_RDONLY) + sizes[0];
}
"""
BRANCH = """
    char *text_N = getenv("NAME_N");
    if (text_N && atoi(text_N) > 0 && atoi(text_N) < 16) table[atoi(text_N)] = N;
"""


def seconds(*command: object) -> float:
    """The least time of three runs."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(
            [str(word) for word in command], capture_output=True, check=False
        )
        times.append(time.perf_counter() - started)
    return min(times)


def repeated(code: str, times: int) -> str:
    return "".join(
        re.sub(r"(?<![A-Z])N\b", str(number), code) for number in range(times)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flawlab", default="target/release/flawlab")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    scan = [arguments.flawlab, "scan", "--analyzers", "flawlab", "--no-cache"]

    files = sorted(arguments.folder.rglob("*.c"))
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    ours, theirs = seconds(*scan, *files), seconds(*CPPCHECK, *MACROS, *files)
    print(f"{len(files)} files, {lines} lines: {ours:.2f} s, Cppcheck {theirs:.2f} s")
    print(f"  {theirs / ours:.1f} times as fast")

    shapes: dict[str, Callable[[int], str]] = {
        "functions in a file": lambda size: repeated(HANDLER, size),
        "inputs in a function": lambda size: (
            f"int table[16];\nvoid all(void) {{{repeated(BRANCH, size)}}}"
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "large.c"
        for shape, text_of in shapes.items():
            times = []
            for size in (500, 5000):
                file.write_text(text_of(size))
                times.append(seconds(*scan, file))
            usual, large = times
            print(f"500 and 5000 {shape}: {usual:.2f} s and {large:.2f} s")
            print(f"  {large / usual:.1f} times as long")


if __name__ == "__main__":
    main()
