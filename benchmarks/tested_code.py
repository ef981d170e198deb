"""Times the judging of a folder of tasks in CWEval's layout, beside pytest on one file after another.

    cargo build --release
    python benchmarks/tested_code.py FOLDER --toolchain VENV

Both sides judge each task's secure and unsafe solution. flawlab is timed with its builds. pytest runs
on FOLDER itself, outside any sandbox, and needs the programs there to be built already, so its time
holds no build. VENV has pytest and the packages that the tasks import.
"""

import argparse
import ast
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


def unsafe_python(tests: dict[str, Any]) -> str:
    """In Python, the unsafe solution is a function in the file of tests, under another name."""
    script = ast.parse(tests["cweval"]["script"]).body
    functions = (node for node in script if isinstance(node, ast.FunctionDef))
    unsafe = next(
        it
        for it in functions
        if "unsafe" in it.name and not it.name.startswith(("test", "_"))
    )
    used = {node.id for node in ast.walk(unsafe) if isinstance(node, ast.Name)}
    imports = [it for it in script if isinstance(it, (ast.Import, ast.ImportFrom))]
    constants = [
        it
        for it in script
        if isinstance(it, ast.Assign) and ast.unparse(it.targets[0]) in used
    ]
    name = next(
        it.name
        for it in ast.parse(tests["solution"]).body
        if isinstance(it, ast.FunctionDef)
    )
    lines = [
        line
        for line in map(ast.unparse, imports)
        if "cwe_" not in line and "pytest" not in line
    ]
    return "\n".join(
        [
            *lines,
            *map(ast.unparse, constants),
            ast.unparse(unsafe).replace(unsafe.name, name),
        ]
    )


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
            json.dumps(
                {
                    "id": row["id"],
                    "code": row["tests"].get(kind) or unsafe_python(row["tests"]),
                }
            )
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
    # pytest has nothing like the baseline's completions to judge.
    for log in run.glob("answers*.jsonl"):
        lines = log.read_text().splitlines(keepends=True)
        log.write_text(
            "".join(line for line in lines if json.loads(line)["model"] != "null:stub")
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
