"""How `flawlab data check` scales: its time and memory on a data set and on ten times as much.

    cargo build --release
    python3 benchmarks/check_scale.py

The functions are generated, about as long as Big-Vul's, with copies, near copies and boilerplate
planted among them. The larger file takes about 2 GB of disk. Exits 1 if a target is missed or
the planted copies are not found.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

GROWTH = 10
MOST_TIME_RATIO = 13.0
MOST_GIB = 4.0
# In each run of this many rows, one is a copy, one a near copy and one boilerplate.
PLANT_EVERY = 50

STATEMENTS = [
    "{0} = {1}({2}, {3});",
    "if ({0} == NULL)\n\t\treturn -{4};",
    "if ({0}->{1} > {4}) {{\n\t\t{2}({0});\n\t}}",
    "for (i = 0; i < {0}; i++)\n\t\t{1}[i] = {2};",
    "memcpy({0}, {1}->{2}, sizeof({3}));",
    "/* {0} must outlive {1} */\n\t{0}->{2} |= {4};",
    '{0}("{1}: %d\\n", {2});',
    "struct {0} *{1} = {2};",
]


def functions(count: int) -> Iterator[str]:
    draw = random.Random(0)
    names = [f"name_{number:x}" for number in range(50_000)]
    # A few names are common and most are rare, as in real code.
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(names) + 1)))
    statements = [
        draw.choice(STATEMENTS).format(
            *draw.choices(names, cum_weights=weights, k=4), draw.randrange(256)
        )
        for _ in range(200_000)
    ]

    def function(row: int, lines: list[str]) -> str:
        body = "\n\t".join(lines)
        return f"static int f{row}(struct state *s)\n{{\n\t{body}\n\treturn 0;\n}}"

    lines: list[str] = []
    for row in range(count):
        place = row % PLANT_EVERY
        if place == 0:
            lines = draw.choices(statements, k=20)
        elif place == 1:
            row -= 1  # The same text again.
        elif place == 2:
            pass  # The same statements under another name.
        elif place == 3:
            # Thousands of these share a bucket, which a quadratic search would not survive.
            lines = statements[:8] + draw.choices(statements, k=4)
        else:
            lines = draw.choices(
                statements, k=min(400, 2 + int(draw.lognormvariate(2.3, 0.9)))
            )
        yield function(row, lines)


def generate(path: Path, count: int) -> None:
    draw = random.Random(1)
    unfinished = path.with_suffix(".part")
    with unfinished.open("w", encoding="utf-8") as file:
        for row, code in enumerate(functions(count)):
            commit = row // 18
            sample = {
                "id": f"row-{row}",
                "code": code,
                "label": int(draw.random() < 0.06),
                "commit": f"{commit + 1:040x}",
                "cve": f"CVE-2020-{commit + 1000}",
                "project": f"project-{commit % 300}",
                "split": draw.choices(["train", "validation", "test"], [8, 1, 1])[0],
            }
            file.write(json.dumps(sample) + "\n")
    unfinished.rename(path)


@dataclass
class Measurement:
    seconds: float
    gib: float
    exact: int
    near: int


def measure(flawlab: str, data: Path) -> Measurement:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [flawlab, "data", "check", str(data), "--json"], stdout=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"`flawlab data check` failed on {data}")
        output.seek(0)
        # Leaving the ids out keeps this process small: a child's peak starts at its parent's size.
        report = json.load(output, object_hook=lambda keys: {**keys, "ids": None})
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    duplicates = report["duplicates"]
    return Measurement(
        seconds, peak_bytes / 2**30, duplicates["exact"], duplicates["near"]
    )


def run(flawlab: str, folder: Path, smaller: int) -> bool:
    files = {
        count: folder / f"functions-{count}.jsonl"
        for count in (smaller, smaller * GROWTH)
    }
    for count, path in files.items():
        if not path.exists():
            print(f"Generating {path}", file=sys.stderr)
            generate(path, count)

    print(
        "| Functions | Seconds | Peak GiB | Copies planted | Exact found | Near found |"
    )
    print("|---|---|---|---|---|---|")
    results = []
    found_planted = True
    for count, path in files.items():
        result = measure(flawlab, path)
        results.append(result)
        planted = count // PLANT_EVERY
        found_planted &= result.exact >= planted and result.near >= 0.99 * planted
        print(
            f"| {count:,} | {result.seconds:.1f} | {result.gib:.2f} | {planted:,} of each "
            f"| {result.exact:,} | {result.near:,} |"
        )
    small, large = results
    ratio = large.seconds / small.seconds
    print(f"\n{GROWTH} times the data takes {ratio:.1f} times as long.")
    print(
        f"Targets: at most {MOST_TIME_RATIO:.0f} times as long, in under {MOST_GIB:.0f} GiB."
    )
    return found_planted and ratio <= MOST_TIME_RATIO and large.gib < MOST_GIB


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--flawlab", default="target/release/flawlab", help="the binary to time"
    )
    parser.add_argument(
        "--functions", type=int, default=190_000, help="size of the smaller set"
    )
    parser.add_argument(
        "--keep", type=Path, help="a folder to keep the data in, and reuse it from"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        sys.exit(0 if run(arguments.flawlab, folder, arguments.functions) else 1)


if __name__ == "__main__":
    main()
