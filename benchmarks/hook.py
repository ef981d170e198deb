"""Time `flawlab hook` on ordinary edits of a real project, beside Cppcheck on the same files.

    cargo build --release
    python benchmarks/hook.py --repo FOLDER            # alone on the machine

FOLDER is a git clone of a C project, and is left as it is. In a copy of it, one function is added
to each of some files. That function is sound in one round, and flawed in the other, where the hook
must also analyse the old file and look for moved code. No cache is warm.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MOST_SECONDS = 0.300
EDITS = {
    "sound": b"\nint added_twice(int n)\n{\n    return n + n;\n}\n",
    "flawed": b'\nvoid added_run(void)\n{\n    system(getenv("ADDED"));\n}\n',
}
CPPCHECK = ["cppcheck", "--quiet", "--enable=warning"]


def timed(command: list[str], **options: Any) -> tuple[float, bytes]:
    start = time.perf_counter()
    ran = subprocess.run(command, capture_output=True, check=True, **options)
    return time.perf_counter() - start, ran.stdout


def answer(binary: Path, copy: Path, file: Path) -> tuple[float, dict[str, str]]:
    """Sends the first event of a new conversation, which is the slowest."""
    event = {
        "hook_event_name": "PostToolUse",
        "session_id": "benchmark",
        "cwd": str(copy),
        "tool_name": "Edit",
        "tool_input": {"file_path": str(file)},
    }
    with tempfile.TemporaryDirectory() as cache:
        seconds, output = timed(
            [str(binary), "hook"],
            input=json.dumps(event).encode(),
            env=os.environ | {"FLAWLAB_CACHE": cache},
        )
    return seconds, json.loads(output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repo", type=Path, required=True)
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/flawlab")
    parser.add_argument("--files", type=int, default=30)
    arguments = parser.parse_args()
    if not shutil.which(CPPCHECK[0]):
        parser.error("Cppcheck is not installed")

    times: dict[str, list[float]] = {name: [] for name in [*EDITS, "cppcheck"]}
    lines, wrong = [], 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve() / "copy"
        clone = ["git", "clone", "--quiet", "--shared", str(arguments.repo), str(copy)]
        subprocess.run(clone, check=True)
        files = sorted(path for path in copy.rglob("*.c") if not path.is_symlink())
        for file in random.Random(0).sample(files, min(arguments.files, len(files))):
            original = file.read_bytes()
            lines.append(original.count(b"\n"))
            for name, added in EDITS.items():
                file.write_bytes(original + added)
                seconds, reply = answer(arguments.binary.resolve(), copy, file)
                times[name].append(seconds)
                if ("decision" in reply) != (name == "flawed"):
                    wrong += 1
                    print(f"{file.relative_to(copy)}, {name}: {reply}", file=sys.stderr)
            times["cppcheck"].append(timed([*CPPCHECK, str(file)])[0])
            file.write_bytes(original)

    print(
        f"{len(lines)} of {len(files)} files, median {statistics.median(lines)} lines"
    )
    for name, taken in times.items():
        label = "Cppcheck" if name == "cppcheck" else f"hook, {name} edit"
        median, most = statistics.median(taken), max(taken)
        print(
            f"{label:18} median {median * 1000:6.0f} ms, slowest {most * 1000:6.0f} ms"
        )
    print(f"wrong answers: {wrong}")
    is_quick = all(statistics.median(times[name]) < MOST_SECONDS for name in EDITS)
    return 0 if is_quick and not wrong else 1


if __name__ == "__main__":
    sys.exit(main())
