"""Measures what `scan` finds in Juliet's cases of the flaws that flawlab's own analyzer looks for.

    cargo build --release
    python benchmarks/juliet.py JULIET/testcases [--part held-back] [--analyzers flawlab]

Each case of one file gives a flawed and a sound program, without the comments and names that give
the label away. Cases that differ only in their control flow form a group, and a third of the groups
are held back: rules are never developed on them.
"""

import argparse
import json
import re
import subprocess
import tempfile
import zlib
from collections import Counter
from pathlib import Path

# For each class, Juliet's CWEs, and the CWEs of a finding of the right kind.
CLASSES = {
    "commands": ({78}, {78}),
    "LDAP and libraries": ({90, 114}, {90, 114}),
    "paths": ({23, 36}, {22}),
    "formats": ({134}, {134}),
    "indices": ({121, 122, 124, 126, 127}, {129}),
    "sizes": ({194, 195, 680, 789}, {190, 787, 789}),
    "divisors": ({369}, {369}),
    "cryptography and randomness": ({327, 328, 338}, {327, 328, 338}),
    "credentials": ({259, 321}, {321, 798}),
    "temporary files and races": ({367, 377}, {367, 377}),
    "results": ({252, 253, 273}, {252, 253, 273}),
}
# Where a CWE also has cases with no input, only those with input are taken.
WITH_INPUT = {"indices", "sizes", "divisors"}
INPUT = re.compile(r"fgets|fscanf|socket")
CASE = re.compile(r"(CWE(\d+)_\w+)_\d\d")
COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
TELLING = re.compile(r"\w*(?:CWE|[Bb]ad|[Gg]ood)\w*")


def program(source: str, omitted: str) -> str:
    """The case without its `BAD` or its `GOOD` half, and without its comments and telling names."""
    half = rf"#ifndef OMIT{omitted}.*?#endif /\* OMIT{omitted} \*/"
    source = re.sub(half, "", source, flags=re.DOTALL)
    source = re.sub(r"#ifndef OMIT\w+|#endif /\* OMIT\w+ \*/", "", source)
    source = source.replace("#ifdef INCLUDEMAIN", "#if 1")
    source = COMMENT.sub(lambda found: found[1] or "", source)
    names: dict[str, str] = {}
    return TELLING.sub(lambda it: names.setdefault(it[0], f"name{len(names)}"), source)


def write_programs(
    juliet: Path, part: str, folder: Path
) -> dict[str, tuple[str, bool]]:
    """Gives each program's class, and whether it is flawed, by the name of its file."""
    programs = {}
    for path in sorted(juliet.rglob("CWE*.c*")):
        case = CASE.fullmatch(path.stem)
        if not case or (zlib.crc32(case[1].encode()) % 3 == 0) != (part == "held-back"):
            continue
        for name, (cwes, _) in CLASSES.items():
            lacks_input = name in WITH_INPUT and not INPUT.search(case[1])
            if int(case[2]) not in cwes or lacks_input:
                continue
            source = path.read_text(encoding="latin-1")
            for omitted in ("GOOD", "BAD"):
                file = f"{path.stem}_no_{omitted}{path.suffix}"
                (folder / file).write_text(program(source, omitted))
                programs[file] = (name, omitted == "GOOD")
    return programs


def print_rates(
    programs: dict[str, tuple[str, bool]], found: dict[str, set[int]]
) -> None:
    cases, right, alarms = Counter[str](), Counter[str](), Counter[str]()
    for file, (name, is_flawed) in programs.items():
        cwes = found.get(file, set())
        for row in (name, "all"):
            cases[row] += is_flawed
            right[row] += is_flawed and bool(cwes & CLASSES[name][1])
            alarms[row] += not is_flawed and bool(cwes)
    print(f"{'class':30}{'cases':>7}{'found':>7}{'sound flagged':>15}")
    for row in filter(cases.get, [*CLASSES, "all"]):
        count = cases[row]
        print(f"{row:30}{count:7}{right[row] / count:7.0%}{alarms[row] / count:15.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("juliet", type=Path)
    parser.add_argument(
        "--part", choices=["development", "held-back"], default="development"
    )
    parser.add_argument("--analyzers", default="flawlab")
    parser.add_argument("--flawlab", default="target/release/flawlab")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        programs = write_programs(arguments.juliet, arguments.part, Path(folder))
        scan = [
            arguments.flawlab,
            "scan",
            folder,
            "--json",
            "--analyzers",
            arguments.analyzers,
        ]
        ran = subprocess.run(scan, stdout=subprocess.PIPE, text=True, check=False)
    found = {
        Path(file["path"]).name: {
            int((finding["cwe"] or "CWE-0")[4:]) for finding in file["findings"]
        }
        for file in json.loads(ran.stdout)["files"]
    }
    print_rates(programs, found)


if __name__ == "__main__":
    main()
