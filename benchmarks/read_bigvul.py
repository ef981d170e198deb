"""Times flawlab and pandas at reading a Big-Vul CSV and normalising its functions.

    cargo build --release -p flawlab-data --example read_and_normalize
    python benchmarks/read_bigvul.py MSR_data_cleaned.csv

Both sides read the columns that flawlab keeps, remove comments, blank lines and outer whitespace,
and write each function's id, label and code. The run fails unless the two outputs agree. flawlab
also starts a process, hashes the file, finds flaw lines and checks brackets; pandas is timed after
its import and does none of that.
"""

import argparse
import csv
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path

import pandas as pd

TARGET = 3.0
COLUMNS = {
    *("CVE ID", "CWE ID", "Publish Date", "Score", "Summary", "codeLink", "commit_id"),
    *(
        "commit_message",
        "file_name",
        "func_after",
        "func_before",
        "lang",
        "lines_before",
    ),
    *("project", "Unnamed: 0", "vul", "vul_func_with_fix"),
}
# Each branch starts with a plain character, which lets the engine skip ahead to it.
LITERAL_OR_COMMENT = re.compile(
    r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
    r"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?"
    r"|//[^\n]*"
    r"|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)


def keep_literal(match: re.Match[str]) -> str:
    text = match.group()
    return ("\n" if "\n" in text else " ") if text[0] == "/" else text


def normalize(code: str) -> str:
    lines = LITERAL_OR_COMMENT.sub(keep_literal, code).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


def run_pandas(data: Path, output: Path) -> None:
    table = pd.read_csv(data, usecols=COLUMNS.__contains__, dtype=object)
    table = table.dropna(subset="func_before")
    codes = table["func_before"].map(normalize)
    with output.open("w") as out:
        for row in zip(table["Unnamed: 0"], table["vul"] == "1", codes, strict=True):
            out.write(json.dumps(row) + "\n")


def run_flawlab(program: Path, data: Path, output: Path) -> None:
    with output.open("w") as out:
        subprocess.run([program, data], stdout=out, check=True)


def functions(output: Path) -> Iterator[tuple[str, bool, list[str]]]:
    """What both sides must agree on. They may differ in the blanks that a comment leaves."""
    with output.open(encoding="utf-8") as lines:
        for line in lines:
            id_, label, code = json.loads(line)
            yield (
                id_,
                label,
                ["".join(text.split()) for text in code.split("\n") if text],
            )


def repeat_rows(data: Path, copies: int, output: Path) -> None:
    csv.field_size_limit(1 << 30)
    with data.open(newline="", encoding="utf-8") as source:
        header, *rows = csv.reader(source)
    with output.open("w", newline="", encoding="utf-8") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([index, *row[1:]] for index, row in enumerate(rows * copies))


def seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(
        description="flawlab against pandas on a Big-Vul CSV"
    )
    parser.add_argument("data", type=Path, help="MSR_data_cleaned.csv, or a part of it")
    parser.add_argument(
        "--copies", type=int, default=1, help="repeat the rows this many times"
    )
    parser.add_argument("--runs", type=int, default=5)
    default = Path(__file__).parents[1] / "target/release/examples/read_and_normalize"
    parser.add_argument("--program", type=Path, default=default)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        data, ours, theirs = (
            arguments.data,
            Path(folder, "ours"),
            Path(folder, "theirs"),
        )
        if arguments.copies > 1:
            data = Path(folder, "bigvul.csv")
            repeat_rows(arguments.data, arguments.copies, data)
        flawlab_times, pandas_times = [], []
        for _ in range(arguments.runs):
            flawlab_times.append(
                seconds(lambda: run_flawlab(arguments.program, data, ours))
            )
            pandas_times.append(seconds(lambda: run_pandas(data, theirs)))
        agreed = [a == b for a, b in zip_longest(functions(ours), functions(theirs))]
        megabytes = data.stat().st_size / 1e6

    flawlab, pandas = statistics.median(flawlab_times), statistics.median(pandas_times)
    print(f"{megabytes:.0f} MB; {sum(agreed)} of {len(agreed)} functions agree")
    print(f"median of {arguments.runs} runs: flawlab {flawlab:.2f} s, ", end="")
    print(f"pandas {pd.__version__} {pandas:.2f} s")
    print(f"flawlab is {pandas / flawlab:.1f} times as fast (target: {TARGET:.0f})")
    return 0 if agreed and all(agreed) and pandas / flawlab >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
