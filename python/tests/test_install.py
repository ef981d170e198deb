"""What must work right after `pip install flawlab`."""

import json
import re
import subprocess
import sys
from importlib import metadata, resources
from pathlib import Path

import pytest

import flawlab

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_package_is_typed_and_has_the_version_of_its_binary(command):
    assert (resources.files("flawlab") / "py.typed").is_file()
    assert command("--version").split() == ["flawlab", metadata.version("flawlab")]


def test_the_module_exits_as_the_command_does():
    ran = subprocess.run(
        [sys.executable, "-m", "flawlab", "eval"], capture_output=True, text=True, check=False
    )
    assert ran.returncode == 2
    assert "--model" in ran.stderr


def test_the_examples_of_the_manual_run():
    blocks = re.findall(r"^```python\n(.*?)^```", MANUAL.read_text(), re.DOTALL | re.MULTILINE)
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)
    assert "mentions_strcpy" in Path("report.html").read_text()


@pytest.mark.parametrize("chosen", [None, "/another/python"])
def test_the_engine_gets_this_interpreter_unless_the_user_names_one(data, monkeypatch, chosen):
    monkeypatch.delenv("FLAWLAB_PYTHON", raising=False)
    if chosen:
        monkeypatch.setenv("FLAWLAB_PYTHON", chosen)
    Path("show.sh").write_text('printf %s "$FLAWLAB_PYTHON" > interpreter.txt')
    flawlab.evaluate(data, "cmd:sh show.sh")
    assert Path("interpreter.txt").read_text() == (chosen or sys.executable)


def test_results_are_those_of_the_command(data, command):
    report = flawlab.evaluate(data, ["null:tokens", "null:length"], out="run", limit=40, seed=3)
    flags = "--model null:tokens --model null:length --out run --limit 40 --seed 3 --json"
    printed = json.loads(command("eval", "--data", data, *flags.split()))
    assert report.results == printed["results"]
    assert dict(report) == printed
