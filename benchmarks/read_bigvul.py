"""Times flawlab and pandas at reading a Big-Vul CSV and normalising its functions.

    cargo build --release -p flawlab-data --example read_and_normalize
    python benchmarks/read_bigvul.py MSR_data_cleaned.csv

Both sides do what flawlab does whenever it reads Big-Vul: hash the file, read the same columns,
find flaw lines from their markers, count fixes that change only whitespace, and remove comments,
blank lines and outer whitespace. Each times itself, then writes its results, and the run fails
unless they agree. flawlab also parses dates and CWEs and checks brackets; pandas does not. The
time that pandas takes for `read_csv` and normalising alone is printed too.
"""

import argparse
import csv
import hashlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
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
    r"|/\*(?:.*?\*/|[^\n]*)",
    re.DOTALL,
)


def keep_literal(match: re.Match[str]) -> str:
    text = match.group()
    return ("\n" if "\n" in text else " ") if text[0] == "/" else text


def normalize(code: str) -> str:
    lines = LITERAL_OR_COMMENT.sub(keep_literal, code).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


def flaw_lines(code: str, marked: str) -> list[int]:
    """Walks the function and its marked copy together; the copy has extra lines."""
    if "//flaw_line_below" not in marked:
        return []
    stripped = [line.strip() for line in code.split("\n")]
    numbers = [number for number, line in enumerate(stripped, 1) if line]
    code_lines = list(filter(None, stripped))
    found, position, is_flaw = [], 0, False
    lines = map(str.strip, marked.split("\n"))
    for line in lines:
        if line.startswith("//fix_flaw_line_below"):
            next(lines, None)
        elif line.startswith("//flaw_line_below"):
            is_flaw = True
        else:
            reach = 1 if line.startswith("//") and not is_flaw else 200
            if line:
                try:
                    position = code_lines.index(line, position, position + reach) + 1
                except ValueError:
                    is_flaw = False
                if is_flaw:
                    found.append(numbers[position - 1])
            is_flaw = False
    return found


def run_pandas(data: Path, output: Path) -> tuple[float, float]:
    """The seconds that all the work took, and those of `read_csv` and normalising alone."""
    start = time.perf_counter()
    table = pd.read_csv(data, usecols=COLUMNS.__contains__, dtype=object)
    table = table.dropna(subset="func_before")
    codes = table["func_before"].map(normalize)
    bare = time.perf_counter() - start
    lines = list(
        map(flaw_lines, table["func_before"], table["vul_func_with_fix"].fillna(""))
    )
    flawed = table["vul"] == "1"
    fixes = table["func_after"][flawed].dropna().map(normalize)
    halves = zip(codes[fixes.index], fixes, strict=True)
    idle = sum("".join(code.split()) == "".join(fix.split()) for code, fix in halves)
    with data.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    elapsed = time.perf_counter() - start
    with output.open("w") as out:
        for row in zip(table["Unnamed: 0"], flawed, lines, codes, strict=True):
            out.write(json.dumps([sha256, idle, *row]) + "\n")
    return elapsed, bare


def run_flawlab(program: Path, data: Path, output: Path) -> float:
    with output.open("w") as out:
        run = subprocess.run(
            [program, data], stdout=out, stderr=subprocess.PIPE, check=True
        )
    return float(run.stderr)


def functions(output: Path) -> Iterator[list[object]]:
    """What both sides must agree on. They may differ in the blanks that a comment leaves."""
    with output.open(encoding="utf-8") as rows:
        for row in rows:
            *facts, code = json.loads(row)
            yield [
                *facts,
                *("".join(line.split()) for line in code.split("\n") if line),
            ]


def repeat_rows(data: Path, copies: int, output: Path) -> None:
    csv.field_size_limit(1 << 30)
    with data.open(newline="", encoding="utf-8") as source:
        header, *rows = csv.reader(source)
    with output.open("w", newline="", encoding="utf-8") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(header)
        writer.writerows([index, *row[1:]] for index, row in enumerate(rows * copies))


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
        times = [
            (run_flawlab(arguments.program, data, ours), *run_pandas(data, theirs))
            for _ in range(arguments.runs)
        ]
        agreed = [a == b for a, b in zip_longest(functions(ours), functions(theirs))]
        megabytes = data.stat().st_size / 1e6

    flawlab, pandas, bare = map(statistics.median, zip(*times, strict=True))
    print(f"{megabytes:.0f} MB; {sum(agreed)} of {len(agreed)} functions agree")
    print(f"Medians of {arguments.runs} runs, with pandas {pd.__version__}:")
    print(f"flawlab {flawlab:.2f} s")
    print(
        f"pandas  {pandas:.2f} s, {pandas / flawlab:.1f} times as long (target: {TARGET:.0f})"
    )
    print(
        f"read_csv and normalising alone {bare:.2f} s, {bare / flawlab:.1f} times as long"
    )
    return 0 if agreed and all(agreed) and pandas / flawlab >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
