"""Run code before and after `scan --fix` under ASan and UBSan, and compare what it does.

    cargo build --release
    python benchmarks/guard.py fix --data FOLDER --keep repaired
    python benchmarks/repair_safety.py programs --data FOLDER --repaired repaired
    python benchmarks/repair_safety.py library SOURCES --test 'make test'

An input is valid if the code, before its repair, ends in time with no report other than a leak. On
such an input the repaired code must give the same status, output and files, and no new report.
Everything runs under bubblewrap, with no network and nothing writable but its own folder.
"""

import argparse
import difflib
import json
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
SANITIZE = ["-fsanitize=address,undefined"]
WRAPPED = ["malloc", "calloc", "realloc", "strdup", "fopen", "time"]
# With an exit code of 0, a leak leaves the program's own status as it is.
ASAN_OPTIONS = "symbolize=0:exitcode=0:allocator_may_return_null=1"
SANDBOX = (
    "bwrap --unshare-all --die-with-parent --new-session --clearenv --ro-bind /usr /usr "
    "--ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 "
    "--ro-bind-try /etc/alternatives /etc/alternatives --proc /proc --dev /dev --tmpfs /tmp"
)
REPORT = re.compile(
    r"ERROR: AddressSanitizer: [\w-]+|runtime error: [a-z -]+|LeakSanitizer has encountered"
)
LEAK = re.compile(
    r"\n?=+\n==\d+==ERROR: LeakSanitizer.*?SUMMARY: \w+: (\d+) byte[^\n]*\n", re.DOTALL
)
# Such programs are built, but never run.
NETWORK = re.compile(r"\b(socket|curl_easy_init)\s*\(")
FILE_TEXT = "3 1 2\nalpha beta alpha\n4,5,6,7\n"
TYPED = [
    "3\n2\n1\n4\n5\n6\n7\n8\n9\n" * 25 + "-1\nexit\n",
    "in.txt\nab cd\n" + "\n".join("abcdefghijklmnopqrstuvwxyz" * 8) + "\nexit\n",
    "1\n7\n1\n8\n2\n3\nq\nexit\n",
    "0\n0\n",
]


@dataclass(frozen=True)
class Input:
    typed: str = ""
    arguments: tuple[str, ...] = ()
    has_files: bool = True
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    # None if it ran out of time.
    status: int | None
    output: str
    files: dict[str, bytes]
    reports: set[str]
    leaked_bytes: int

    def is_valid(self) -> bool:
        # bubblewrap gives 128 plus the number of a signal, and 255 is `return -1`.
        has_ended = self.status is not None and not 128 < self.status < 192
        return has_ended and not self.reports

    def differences(self, after: "Outcome") -> list[str]:
        found = {
            "a new report": bool(after.reports - self.reports),
            "a greater leak": after.leaked_bytes > self.leaked_bytes,
            "another status": after.status != self.status,
            "other output": after.output != self.output,
            "other files": after.files != self.files,
        }
        return [name for name, differs in found.items() if differs]


def isolated(
    folder: Path,
    tools: Path,
    command: list[str],
    given: Input,
    seconds: int,
    most_bytes: int,
) -> Outcome:
    """Runs in `folder`. `tools` is read-only, and first on the path."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    sandbox = [*SANDBOX.split(), "--ro-bind", str(tools), "/tools"]
    sandbox += ["--bind", str(folder), "/job", "--chdir", "/job"]
    variables = {"PATH": "/tools:/usr/bin:/bin", "ASAN_OPTIONS": ASAN_OPTIONS}
    for name, value in (variables | given.variables).items():
        sandbox += ["--setenv", name, value]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            status: int | None = subprocess.run(
                [*sandbox, *command, *given.arguments],
                input=given.typed.encode(),
                stdout=stdout,
                stderr=stderr,
                preexec_fn=limit,
                timeout=10 * seconds,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            status = None
        stdout.seek(0)
        stderr.seek(0)
        output = (stdout.read() + b"\nstderr:\n" + stderr.read()).decode("latin-1")
    if "\nbwrap: " in output:
        sys.exit(f"the sandbox did not start: {output}")
    leaked = sum(int(count) for count in LEAK.findall(output))
    reports = set(REPORT.findall(output))
    return Outcome(status, LEAK.sub("", output), {}, reports, leaked)


def run_program(tools: Path, code: str, given: Input) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        opened = re.findall(r'fopen\s*\(\s*"(\w[\w .-]*)"', code)
        for file in ["in.txt", *opened] if given.has_files else []:
            (folder / file).write_text(FILE_TEXT)
        outcome = isolated(folder, tools, ["program"], given, 1, 1 << 16)
        files = (path for path in folder.iterdir() if not path.is_symlink())
        outcome.files = {
            path.name: path.read_bytes() for path in files if path.is_file()
        }
        return outcome


def build(code: str, faults: Path, tools: Path) -> bool:
    tools.mkdir(exist_ok=True)
    # Locals start as zero, so that a read of one that was never set gives the same each time.
    command = ["gcc", "-w", *SANITIZE, "-ftrivial-auto-var-init=zero", "-x", "c", "-"]
    command += ["-x", "none", str(faults), "-lm", "-o", str(tools / "program")]
    command += [f"-Wl,--wrap={name}" for name in WRAPPED]
    built = subprocess.run(
        command, input=code.encode(), capture_output=True, check=False
    )
    return built.returncode == 0


def compare_program(
    before: str, after: str, faults: Path, counts: Counter[str]
) -> list[str]:
    """Returns what the repair changed for the worse."""
    old_tools, new_tools = faults.parent / "before", faults.parent / "after"
    if not build(before, faults, old_tools):
        counts["programs that do not link"] += 1
        return []
    if not build(after, faults, new_tools):
        return ["it no longer builds"]
    if NETWORK.search(before):
        counts["programs that use the network, built only"] += 1
        return []

    problems: list[str] = []

    def is_valid(given: Input) -> bool:
        old = run_program(old_tools, before, given)
        if not old.is_valid() and not given.variables:
            return False
        new = run_program(new_tools, before, given)
        if not old.is_valid():
            counts["injected failures that crashed it"] += 1
            counts["of those, handled after the repair"] += new.is_valid()
            return False
        differences = old.differences(new)
        if differences and old != run_program(old_tools, before, given):
            counts["inputs on which it varies by itself"] += 1
            return False
        counts["valid inputs"] += 1
        counts["valid inputs that leak less"] += new.leaked_bytes < old.leaked_bytes
        problems.extend(f"{name} on {given!r:.150}" for name in differences)
        return True

    inputs = [Input(typed, ("in.txt",)) for typed in TYPED]
    inputs += [Input(TYPED[2], ("3", "4")), Input(has_files=False)]
    valid = [given for given in inputs if is_valid(given)]
    counts["programs with a valid input" if valid else "programs with none"] += 1
    if valid and re.search("alloc|strdup|fopen", before):
        typed, arguments = valid[0].typed, valid[0].arguments
        for call in "123":
            is_valid(Input(typed, arguments, variables={"FAIL_AT": call}))
        is_valid(Input(TYPED[3], ("0",), variables={"EMPTY_IS_NULL": "1"}))
    return problems


def programs(arguments: argparse.Namespace, scratch: Path) -> bool:
    faults = scratch / "faults.o"
    source = HERE / "repair_faults.c"
    subprocess.run(["gcc", "-c", str(source), "-o", str(faults)], check=True)
    counts: Counter[str] = Counter()
    for line in (arguments.data / "programs.jsonl").read_bytes().splitlines():
        program = json.loads(line)
        after = (arguments.repaired / f"{program['id']}.c").read_bytes().decode()
        if after != program["code"]:
            counts["edited programs"] += 1
            problems = compare_program(program["code"], after, faults, counts)
            counts["programs made worse"] += bool(problems)
            for problem in problems:
                print(f"{program['id']}: {problem}", flush=True)
    for name, count in counts.items():
        print(f"{count:5} {name}")
    return counts["valid inputs"] > 0 and counts["programs made worse"] == 0


def plant_leaks(folder: Path) -> int:
    """Turns each statement such as `free(name);` into one that does nothing."""
    release = re.compile(rb"^(\s*)free\((\w+)\);", re.MULTILINE)
    planted = 0
    for path in folder.rglob("*.c"):
        text, count = release.subn(rb"\1(void) \2;", path.read_bytes())
        path.write_bytes(text)
        planted += count
    return planted


def library(arguments: argparse.Namespace, scratch: Path) -> bool:
    before, after, tools = scratch / "before", scratch / "after", scratch / "tools"
    shutil.copytree(arguments.sources, before, ignore=shutil.ignore_patterns(".git"))
    if arguments.plant_leaks:
        print(f"{plant_leaks(before)} calls of free were removed")
    shutil.copytree(before, after)
    command = [str(arguments.flawlab.resolve()), "scan", "--fix", "--json"]
    scanned = subprocess.run(
        [*command, *arguments.scan], cwd=after, stdout=subprocess.PIPE, check=False
    )
    files = json.loads(scanned.stdout)["files"]
    edits = sum(len(file.get("fixes", [])) for file in files)
    left = sum(len(file["findings"]) for file in files)
    print("".join(file.get("diff", "") for file in files), end="")
    print(f"{edits} edits in {len(files)} files; {left} findings are left")

    # The library keeps its own flags, since the sanitizers are added behind its build's back.
    tools.mkdir()
    for name in ["cc", "gcc"]:
        wrapper = f'#!/bin/sh\nexec /usr/bin/gcc "$@" {" ".join(SANITIZE)}\n'
        (tools / name).write_text(wrapper)
        (tools / name).chmod(0o755)
    old, new = (
        isolated(folder, tools, ["sh", "-c", arguments.test], Input(), 600, 1 << 30)
        for folder in (before, after)
    )
    for name, outcome in [("before", old), ("after", new)]:
        if arguments.ignore:
            outcome.output = re.sub(arguments.ignore, "", outcome.output)
        print(
            f"{name}: status {outcome.status}, {len(outcome.output.splitlines())} lines of output,",
            f"{outcome.leaked_bytes} bytes leaked, reports: {sorted(outcome.reports)}",
        )
    changed = difflib.unified_diff(old.output.splitlines(), new.output.splitlines())
    print(*list(changed)[:40], *old.differences(new), sep="\n")
    has_passed = old.status == 0 and "ERROR: AddressSanitizer" not in old.output
    if not has_passed:
        print(f"its tests fail before the repair:\n{old.output[-2000:]}")
    return has_passed and not old.differences(new)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    measures = parser.add_subparsers(required=True)
    generated = measures.add_parser("programs", help="Codexity's programs")
    generated.add_argument("--data", type=Path, required=True)
    generated.add_argument(
        "--repaired", type=Path, required=True, help="what `guard.py fix --keep` left"
    )
    generated.set_defaults(measure=programs)
    real = measures.add_parser("library", help="a C library with tests of its own")
    real.add_argument("sources", type=Path, help="its folder, which is not changed")
    real.add_argument("--test", required=True, help="the command that tests it")
    real.add_argument("--scan", nargs="+", default=["."], help="the paths to repair")
    real.add_argument("--ignore", help="a pattern for output that varies, like times")
    real.add_argument(
        "--plant-leaks", action="store_true", help="remove its calls of free first"
    )
    real.add_argument(
        "--flawlab", type=Path, default=HERE.parent / "target/release/flawlab"
    )
    real.set_defaults(measure=library)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return int(not arguments.measure(arguments, Path(scratch)))


if __name__ == "__main__":
    sys.exit(main())
