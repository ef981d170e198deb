"""Ctrl-C, and the death of either process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import flawlab

# It answers ten questions, and hangs unless the file `go` is there.
HANGING_PROGRAM = """
import json, os, sys, time
for number, line in enumerate(sys.stdin):
    if number == 10 and not os.path.exists("go"):
        with open("pids.tmp", "w") as file:
            file.write(f"{os.getppid()} {os.getpid()}")
        os.rename("pids.tmp", "pids")
        time.sleep(600)
    print(json.dumps({"id": json.loads(line)["id"], "label": 1}), flush=True)
"""
MODEL = f"cmd:{sys.executable} hanging.py"

# The forked child keeps the binary's pipes open, as the workers of a data loader do.
CALLER = f"""
import flawlab, os, sys, time
from pathlib import Path

def forks(functions):
    if len(functions) == 32 and os.fork() == 0:
        time.sleep(600)
        os._exit(0)
    return [True] * len(functions)

try:
    flawlab.evaluate("data.jsonl", [forks, {MODEL!r}], out="run")
except KeyboardInterrupt:
    sys.exit(42)
"""


def wait_until(is_so):
    for _ in range(1200):
        if is_so():
            return
        time.sleep(0.05)
    pytest.fail("it did not happen within a minute")


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True, check=False)
    return state.stdout.strip()[:1] not in ("", "Z")


def stored_answers():
    return sum(log.read_text().count("hanging.py") for log in Path("run").glob("answers*"))


@pytest.fixture
def caller(data):
    """A Python process whose evaluation hangs after ten answers of a program."""
    Path("hanging.py").write_text(HANGING_PROGRAM)
    # A suite that runs in the background inherits an ignored SIGINT.
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{CALLER}"
    process = subprocess.Popen([sys.executable, "-c", script], start_new_session=True)
    try:
        wait_until(lambda: Path("pids").exists() and stored_answers() == 10)
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_ctrl_c_stops_everything_and_keeps_the_answers(caller, data, capfd):
    caller.send_signal(signal.SIGINT)
    assert caller.wait(60) == 42
    assert not any(map(is_running, Path("pids").read_text().split()))

    def forks(functions):
        return [False] * len(functions)

    Path("go").touch()
    report = flawlab.evaluate(data, [forks, MODEL], out="run")
    assert "60 of 60, 10 reused" in capfd.readouterr().err
    assert [result["metrics"]["recall"]["value"] for result in report.results] == [0, 1]


def test_nothing_outlives_a_killed_caller(caller):
    pids = Path("pids").read_text().split()
    assert all(map(is_running, pids))
    caller.kill()
    wait_until(lambda: not any(map(is_running, pids)))


def test_ctrl_c_in_a_function_is_no_error_of_the_function(data):
    def interrupted(functions):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        flawlab.evaluate(data, interrupted)


def test_a_killed_binary_is_an_error(data):
    Path("kill.sh").write_text("kill -9 $PPID")
    with pytest.raises(flawlab.FlawlabError, match="ended by signal 9"):
        flawlab.evaluate(data, "cmd:sh kill.sh")
