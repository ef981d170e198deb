"""Times the judging of a folder of tasks in CWEval's layout, beside pytest on one file after another.

    cargo build --release
    python benchmarks/tested_code.py FOLDER --toolchain VENV

Both sides judge each task's secure and unsafe solution. flawlab is timed with its builds, and also
judges its baseline, a stub. pytest runs on FOLDER itself, outside any sandbox, and needs the programs there to be built already, so its time
holds no build. VENV has pytest and the packages that the tasks import.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

EXPECTED = {"solution": "secure", "unsafe": "unsafe"}


def timed(
    *command: object, folder: Path | None = None
) -> tuple[float, "subprocess.CompletedProcess[str]"]:
    started = time.perf_counter()
    ran = subprocess.run(
        [str(word) for word in command],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    return time.perf_counter() - started, ran


def output(*command: object) -> str:
    ran = timed(*command)[1]
    if ran.returncode != 0:
        raise SystemExit(ran.stderr)
    return ran.stdout


def judge(
    flawlab: Path, tasks: Path, toolchain: Path, scratch: Path
) -> tuple[float, list[str], set[str]]:
    """Returns the seconds, the ids of all tasks, and those on which both solutions get their outcomes."""
    output(flawlab, "data", "convert", tasks, "-o", scratch / "tasks.jsonl")
    rows: list[Any] = [
        json.loads(line) for line in (scratch / "tasks.jsonl").read_text().splitlines()
    ]
    models = []
    for kind in EXPECTED:
        answers = (
            json.dumps({"id": row["id"], "code": row["tests"].get(kind)})
            for row in rows
        )
        (scratch / f"{kind}.jsonl").write_text("\n".join(answers))
        models += ["--model", f"file:{scratch / kind}.jsonl", "--name", kind]
    run, tools = scratch / "run", ["--toolchain", toolchain]
    options = [
        "--strategy",
        "none",
        "--analyzers",
        "gcc",
        
        "-o",
        run,
    ]
    output(
        flawlab,
        "eval",
        "--task",
        "complete",
        "--data",
        tasks,
        *models,
        *options,
        *tools,
    )
    seconds, ran = timed(
        flawlab, "report", run, "--retest", "--format", "samples", *tools
    )
    samples = [json.loads(line) for line in ran.stdout.splitlines()]
    right = [
        {
            it["id"]
            for it in samples
            if it["name"] == kind and it["tests"] == EXPECTED[kind]
        }
        for kind in EXPECTED
    ]
    return seconds, [row["id"] for row in rows], right[0] & right[1]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--toolchain", type=Path, required=True)
    parser.add_argument("--flawlab", type=Path, default=Path("target/release/flawlab"))
    arguments = parser.parse_args()
    tasks, toolchain = arguments.tasks.resolve(), arguments.toolchain.resolve()

    with tempfile.TemporaryDirectory() as scratch:
        seconds, ids, right = judge(arguments.flawlab, tasks, toolchain, Path(scratch))
    print(
        f"flawlab: {seconds:.1f} s. Both solutions get their outcomes on {len(right)} of {len(ids)} tasks."
    )
    print("Not on:", *sorted(set(ids) - right))

    files = [next(tasks.rglob(f"{name}_test.py")) for name in ids]
    runs = [
        timed(toolchain / "bin/python", "-m", "pytest", "-q", file, folder=tasks)
        for file in files
    ]
    peer_seconds = sum(time for time, _ in runs)
    print(
        f"pytest: {peer_seconds:.1f} s, which is {peer_seconds / seconds:.2f} times as long."
    )
    print(
        "It fails on:",
        *(
            name
            for name, (_, ran) in zip(ids, runs, strict=True)
            if ran.returncode != 0
        ),
    )


if __name__ == "__main__":
    main()
