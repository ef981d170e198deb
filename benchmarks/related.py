"""Checks the callees in related code against those that clang resolves.

It takes a clone that is checked out and has a `compile_commands.json`, compiles its files to LLVM's
IR without optimising, and draws functions that call into the project. `flawlab data convert
--related` reads the parent of a commit, so COMMIT must be a child of the revision that is checked out.
"""

import argparse
import json
import random
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

DEFINITION = re.compile(
    r"^define .*?@([\w.]+)\(.*?!dbg (!\d+) \{\n(.*?)^\}", re.MULTILINE | re.DOTALL
)
CALL = re.compile(r"\bcall [^@\n]*@(\w+)\(")
METADATA = re.compile(r"^(!\d+) = (.*)$", re.MULTILINE)
NOT_THE_LIBRARY = re.compile(
    r"(^|/)(tests?|docs?|examples?|fuzz\w*|bench\w*)/|(^|/)test"
)


@dataclass(frozen=True)
class Function:
    file: str
    name: str
    line: int
    calls: frozenset[str]


def compiled_functions(entry: dict[str, str], root: Path) -> Iterator[Function]:
    flags = [
        word
        for word in shlex.split(entry["command"])[1:]
        if word.startswith(("-D", "-I", "-std"))
    ]
    to_ir = [
        "-S",
        "-emit-llvm",
        "-O0",
        "-gline-tables-only",
        "-fno-builtin",
        "-fgnu89-inline",
        "-w",
        "-o",
        "-",
    ]
    command = ["clang", *flags, *to_ir, entry["file"]]
    ir = subprocess.run(
        command, cwd=entry["directory"], capture_output=True, text=True, check=False
    ).stdout
    metadata = dict(METADATA.findall(ir))
    for name, node, body in DEFINITION.findall(ir):
        place = re.search(r"file: (!\d+), line: (\d+)", metadata[node])
        if place:
            name_of_file, folder = re.findall(r'"([^"]*)"', metadata[place[1]])[:2]
            path = Path(folder, name_of_file).resolve()
            if path.is_relative_to(root):
                yield Function(
                    str(path.relative_to(root)),
                    name,
                    int(place[2]),
                    frozenset(CALL.findall(body)),
                )


def text_of(function: Function, root: Path) -> str:
    """From the line of its name to the first brace that starts a line."""
    lines = (
        (root / function.file)
        .read_text(errors="replace")
        .splitlines()[function.line - 1 :]
    )
    end = next((number for number, line in enumerate(lines) if line.startswith("}")), 0)
    return "\n".join(lines[: end + 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("compile_commands", type=Path)
    parser.add_argument("commit")
    parser.add_argument("--flawlab", default="flawlab")
    parser.add_argument("--functions", type=int, default=200)
    parser.add_argument("--verbose", action="store_true", help="list each difference")
    options = parser.parse_args()
    root = options.clone.resolve()

    entries = json.loads(options.compile_commands.read_text())
    by_file = {
        entry["file"]: entry
        for entry in entries
        if Path(entry["file"]).is_relative_to(root)
    }
    wanted = [
        entry
        for file, entry in by_file.items()
        if not NOT_THE_LIBRARY.search(file[len(str(root)) :])
    ]
    with ThreadPoolExecutor() as pool:
        functions = {
            it
            for unit in pool.map(
                lambda entry: list(compiled_functions(entry, root)), wanted
            )
            for it in unit
        }
    files_of: dict[str, set[str]] = {}
    for function in functions:
        files_of.setdefault(function.name, set()).add(function.file)

    def is_usable(function: Function) -> bool:
        """A function that a macro writes has no text of its own."""
        has_callees = any(name in files_of for name in function.calls - {function.name})
        return (
            has_callees
            and re.search(rf"\A.*\b{function.name}\s*\(", text_of(function, root))
            is not None
        )

    usable = sorted(filter(is_usable, functions), key=lambda it: (it.file, it.line))
    drawn = random.Random(0).sample(usable, options.functions)
    with tempfile.TemporaryDirectory() as folder:
        rows, output = Path(folder, "rows.jsonl"), Path(folder, "related.jsonl")
        row = {"commit": options.commit, "label": 0}
        rows.write_text(
            "".join(
                json.dumps({**row, "code": text_of(it, root), "file": it.file}) + "\n"
                for it in drawn
            )
        )
        command = [
            options.flawlab,
            "data",
            "convert",
            rows,
            "--related",
            "--repo",
            root,
            "-o",
            output,
        ]
        subprocess.run(command, check=True)
        samples = [json.loads(line) for line in output.read_text().splitlines()]

    resolved = found = right = 0
    for function, sample in zip(drawn, samples, strict=True):
        truth = {name for name in function.calls - {function.name} if name in files_of}
        callees = [it for it in sample.get("related", []) if it["role"] == "callee"]
        agreed = {
            it["name"]
            for it in callees
            if it["name"] in truth and it["file"] in files_of[it["name"]]
        }
        resolved, found, right = (
            resolved + len(truth),
            found + len(callees),
            right + len(agreed),
        )
        extra = [
            f"{it['name']} in {it['file']}"
            for it in callees
            if it["name"] not in agreed
        ]
        if options.verbose and (extra or truth - agreed):
            print(
                f"{function.file}: {function.name} misses {sorted(truth - agreed)}, and adds {extra}"
            )
    print(
        f"clang resolves {resolved} callees, of which {right / resolved:.1%} are found."
    )
    print(f"flawlab finds {found}, of which {right / found:.1%} are right.")


if __name__ == "__main__":
    main()
