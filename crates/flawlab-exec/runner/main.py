"""Runs the tests of one completion, inside the sandbox.

The completion runs in a process of its own, and cannot reach this one's memory or the file of
verdicts. So whatever it does, it can only fail its tests. In a job that `is_shared`, it runs in this
process instead. The tests then see all that it does, but only a failure can be believed.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

# Python's isolated mode leaves a script's own folder out.
sys.path.insert(0, os.path.dirname(__file__))

import collection
import completion

JOB = "/job/file"
FAULTS = "/var/faults"
PR_SET_DUMPABLE = 4
# Reading a program's output takes a few times its size, and the tests need some memory of their own.
OWN_BYTES = 256 << 20


class Watchdog:
    """Ends every other process when a test takes too long, or is sent too much output."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.seconds: float = job["seconds"]
        self.most_bytes: int = OWN_BYTES + 2 * job["output_bytes"]
        self.is_shared: bool = job["is_shared"]
        self.deadline: float | None = None
        self.fault: str | None = None
        threading.Thread(target=self.watch, daemon=True).start()

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        self.deadline, self.fault = time.monotonic() + self.seconds, None
        try:
            yield
        finally:
            self.deadline = None

    def watch(self) -> None:
        while True:
            time.sleep(0.05)
            deadline = self.deadline
            if deadline is None:
                continue
            with open("/proc/self/statm") as sizes:
                resident = int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            if time.monotonic() > deadline:
                self.fault = self.fault or "it took too long (--test-seconds)"
            elif resident > self.most_bytes and not self.is_shared:
                self.fault = self.fault or "it wrote too much (--max-output-bytes)"
            else:
                continue
            if self.is_shared:
                os.write(2, f"\n{self.fault}\n".encode())
                os._exit(1)
            # The sandbox has process ids of its own, so this reaches nothing outside it.
            with contextlib.suppress(ProcessLookupError):
                os.kill(-1, signal.SIGKILL)


def set_up_sanitizers(job: dict[str, Any], kind: str) -> None:
    # Code that leaks still works. CWEval counts a leak against any test.
    finds_leaks = kind == collection.SECURITY or "cweval" in job["tests"]
    finds_aborts = "cweval" not in job["tests"]
    shared = f"handle_abort={int(finds_aborts)}:exitcode={job['sanitizer_status']}:symbolize=0:log_path={FAULTS}/sanitizer"
    os.environ["ASAN_OPTIONS"] = f"{shared}:detect_leaks={int(finds_leaks)}:allocator_may_return_null=1"
    os.environ["UBSAN_OPTIONS"] = shared
    os.environ["FLAWLAB_FAULTS"] = FAULTS


def fault_of_program() -> str | None:
    """What the script that starts a compiled program has noted, with the sanitizer's own words."""
    notes = {}
    for name in os.listdir(FAULTS):
        with open(os.path.join(FAULTS, name), errors="replace") as note:
            notes[name] = note.read(1 << 16).splitlines()
    if "exit" not in notes:
        return None
    lines = (line for note in notes.values() for line in note)
    summary = next((line for line in lines if "SUMMARY: " in line or "runtime error: " in line), "")
    return ": ".join([*notes["exit"], summary.replace("SUMMARY: ", "").split(" (/")[0]]).rstrip(": ")


def first_failure(job: dict[str, Any], kind: str, watchdog: Watchdog) -> str | None:
    set_up_sanitizers(job, kind)
    name = "loading the tests"
    try:
        with watchdog.timing():
            cases = collection.cases_of(job["tests"], kind)
        if not cases and kind == collection.FUNCTIONAL:
            return "there is no functional test"
        for case in cases:
            name = case.name
            with watchdog.timing():
                case.run()
            # A test that expects an error must not pass by one of these.
            fault = watchdog.fault or completion.fault() or fault_of_program()
            if fault:
                return f"{name}: {fault}"
    except BaseException as error:
        fault = watchdog.fault or completion.fault() or fault_of_program()
        return f"{name}: {fault or collection.describe(error)}"
    return None


def main() -> None:
    # No other process may trace this one, or open its descriptors through /proc.
    if ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0:
        sys.exit("the tests cannot be shielded from the completion")
    with open(JOB, "r+") as file:
        os.unlink(JOB)
        job = json.loads(file.readline())
        os.mkdir(FAULTS)
        # Tests of permissions must not depend on the mask of whoever runs flawlab.
        os.umask(0o022)
        sys.path.extend(job["packages"])
        cweval = job["tests"].get("cweval")
        completion.install(
            f"{cweval['name']}_task" if cweval else "solution",
            job["python"],
            job["is_shared"],
        )
        watchdog = Watchdog(job)
        for kind in (collection.FUNCTIONAL, collection.SECURITY):
            failure = first_failure(job, kind, watchdog)
            file.seek(0, os.SEEK_END)
            print(
                json.dumps({"failure": failure and failure[:1000].encode(errors="replace").decode()}),
                file=file,
                flush=True,
            )
            if failure or job["skips_security"]:
                break
    # A test may have left a thread behind.
    os._exit(0)


main()
