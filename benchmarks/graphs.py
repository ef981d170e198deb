"""Times `flawlab graph` on a data set and on ever longer functions, beside tree-sitter alone.

    cargo build --release
    pip install tree-sitter tree-sitter-c
    python benchmarks/graphs.py --data DATA

flawlab is timed as a whole process: it reads, preprocesses and parses each function, and draws every edge.
The peer only parses, as C, from memory and on one thread.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tree_sitter
import tree_sitter_c

TARGET_RATE = 2000
# Ten times the lines may take this many times as long.
TARGET_GROWTH = 20
LENGTHS = (2000, 20_000)
# Copies of each function, so that starting the process does not count.
COPIES = 5
# A function's start, line `n`, and end. Each shape makes some textbook algorithm quadratic.
SHAPES: dict[str, tuple[str, Callable[[int], str], str]] = {
    "A new variable on each line": ("", lambda n: f"int v{n + 1} = g(v{n});", ""),
    "Checks that all `goto out`": (
        "",
        lambda n: f"if ((r{n} = g(a))) goto out;",
        "out: return r0;",
    ),
    "One `switch`": (
        "switch (a) {",
        lambda n: f"case {n}: x = g(a); break;",
        "} return x;",
    ),
    "Loops in a row": ("", lambda n: f"for (i = 0; i < {n}; i++) s = g(s, i);", ""),
    "Every write reaches every use": ("", lambda n: f"if (a > {n}) x += 1;", ""),
    "An error on each line": ("", lambda n: f"x = g(a, b); y = x @ {n};", ""),
}


def ours(flawlab: Path, functions: list[str], threads: int | None) -> float:
    limit = {"RAYON_NUM_THREADS": str(threads)} if threads else {}
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as data:
        data.writelines(json.dumps({"code": code}) + "\n" for code in functions)
        data.flush()
        start = time.perf_counter()
        command = [str(flawlab), "graph", "--json", "--data", data.name]
        output = subprocess.check_output(
            command, env=os.environ | limit, stderr=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - start
    if json.loads(output)["built"] < 0.99 * len(functions):
        sys.exit("too few graphs were built for the time to mean anything")
    return seconds


def peer(functions: list[str]) -> float:
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_c.language()))
    texts = [code.encode() for code in functions]
    start = time.perf_counter()
    for text in texts:
        parser.parse(text)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description="flawlab's graphs against a parse")
    parser.add_argument("--data", required=True)
    built = Path(__file__).parents[1] / "target/release/flawlab"
    parser.add_argument("--flawlab", type=Path, default=built)
    arguments = parser.parse_args()
    flawlab = arguments.flawlab

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.jsonl"
        subprocess.check_call([flawlab, "data", "convert", arguments.data, "-o", path])
        functions = [
            json.loads(line)["code"] for line in path.read_bytes().splitlines()
        ]
    rates = {
        "flawlab": len(functions) / ours(flawlab, functions, None),
        "flawlab, one thread": len(functions) / ours(flawlab, functions, 1),
        "tree-sitter alone": len(functions) / peer(functions),
    }
    for name, rate in rates.items():
        ratio = rate / rates["tree-sitter alone"]
        print(f"{name:30} {rate:6.0f} functions a second, {ratio:.2f}× the peer")

    print(f"\nSeconds for {LENGTHS[1]} lines, and the growth from {LENGTHS[0]}:")
    growths = []
    for name, (start, line, end) in SHAPES.items():
        bodies = ["\n".join(map(line, range(length))) for length in LENGTHS]
        short, long = (f"int f(int a) {{ {start}\n{body}\n{end} }}" for body in bodies)
        seconds = ours(flawlab, [long] * COPIES, 1) / COPIES
        growths.append(seconds / (ours(flawlab, [short] * COPIES, 1) / COPIES))
        print(f"{name:30} {seconds:5.2f} {growths[-1]:5.1f}×, peer {peer([long]):5.2f}")
    return int(rates["flawlab"] < TARGET_RATE or max(growths) > TARGET_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
