"""Each test runs in a folder of its own, with a cache of its own, against the installed package."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import json, sys
for line in sys.stdin:
    question = json.loads(line)
    with open("asked.log", "a") as log:
        log.write("question\\n")
    print(json.dumps({"id": question["id"], "label": int("copy1" in question["code"])}), flush=True)
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAWLAB_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def rows():
    """Sixty functions. The flawed ones call `strcpy` on line 4, which is the second that a model sees."""

    def row(number):
        is_flawed = number % 3 == 0
        call = "strcpy(to, from)" if is_flawed else f"strlcpy(to, from, {number})"
        return {
            "id": f"sample-{number}",
            "code": f"void copy{number}(char *to, char *from) {{\n  // A comment.\n\n  {call};\n}}",
            "label": int(is_flawed),
            "lines": [4] if is_flawed else None,
            "cwe": ["CWE-787", "CWE-120"] if is_flawed else [],
            "cvss": 7.3 if is_flawed else None,
            "description": "A buffer overflows." if is_flawed else None,
            "project": f"project{number % 4}",
            "date": f"20{10 + number % 9}-02-01",
        }

    return [row(number) for number in range(60)]


@pytest.fixture
def write_rows():
    def write(rows, name="data.jsonl"):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return Path(name)

    return write


@pytest.fixture
def data(rows, write_rows):
    return write_rows(rows)


@pytest.fixture
def command():
    """Runs `python -m flawlab`, and returns what it prints."""

    def run(*arguments):
        line = [sys.executable, "-m", "flawlab", *map(str, arguments)]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run


class Program:
    """A `cmd:` model that counts its questions. No cache holds its answers, so only a run can."""

    def __init__(self):
        Path("program.py").write_text(PROGRAM)
        self.name = f"cmd:{sys.executable} program.py"

    def questions(self):
        return len(Path("asked.log").read_text().splitlines())


@pytest.fixture
def program(own_folder):
    return Program()
