"""Measure the guard on Codexity's programs: its speed, its repairs, and a replay of ChatGPT's.

    cargo build --release
    python benchmarks/guard.py speed --data FOLDER     # alone on the machine
    python benchmarks/guard.py fix --data FOLDER
    python benchmarks/guard.py replay --data FOLDER

FOLDER holds prompts.jsonl, programs.jsonl and repair-rounds.jsonl.gz. No program is ever run.
"""

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ROOT = Path(__file__).resolve().parent.parent
MOST_SECONDS = 0.150
LEAST_REPAIRED = 0.35
ONE_BY_ONE = [
    ["gcc", "-fanalyzer", "-c", "-o", os.devnull],
    ["clang", "--analyze", "-o", os.devnull],
    ["cppcheck", "--quiet", "--enable=warning", "--library=posix"],
]


def read(path: Path) -> list[Json]:
    data = (
        gzip.decompress(path.read_bytes())
        if path.suffix == ".gz"
        else path.read_bytes()
    )
    return [json.loads(line) for line in data.splitlines()]


def write(path: Path, rows: list[Json]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def flawlab(binary: Path, folder: Path, *arguments: str, threads: str = "0") -> Any:
    environment = os.environ | {"RAYON_NUM_THREADS": threads}
    command = [str(binary), *arguments, "--json"]
    ran = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=False
    )
    return json.loads(ran.stdout)


def answers(folder: Path) -> dict[str, Json]:
    rows = (
        row for path in (folder / "run").glob("answers*.jsonl") for row in read(path)
    )
    return {row["id"]: row for row in rows if not row["model"].startswith("null:")}


def write_programs(data: Path, folder: Path) -> list[Path]:
    programs = read(data / "programs.jsonl")
    paths = [folder / f"{program['id']}.c" for program in programs]
    for path, program in zip(paths, programs):
        path.write_bytes(program["code"].encode())
    return paths


def speed(binary: Path, data: Path, folder: Path) -> bool:
    """One program at a time, as in an editor. A round holds all that `complete` does with a reply."""
    programs = read(data / "programs.jsonl")
    write(
        folder / "prompts.jsonl",
        [{"id": row["id"], "code": "// Any."} for row in programs],
    )
    write(
        folder / "given.jsonl",
        [{"id": row["id"], "code": row["code"]} for row in programs],
    )
    arguments = (
        "eval --task complete --data prompts.jsonl --model file:given.jsonl --out run"
    )
    flawlab(binary, folder, *arguments.split(), "--strategy", "none", threads="1")
    ours = sorted(row["seconds"] for row in answers(folder).values())
    theirs = []
    for path in write_programs(data, folder):
        started = time.perf_counter()
        for command in ONE_BY_ONE:
            subprocess.run([*command, path], capture_output=True, check=False)
        theirs.append(time.perf_counter() - started)
    median, peer = statistics.median(ours), statistics.median(theirs)
    print(
        f"median round: {1000 * median:.0f} ms; 95% within {1000 * ours[len(ours) * 19 // 20]:.0f} ms"
    )
    print(
        f"the three analyzers one by one: {1000 * peer:.0f} ms, {peer / median:.2f} times as long"
    )
    return bool(median <= MOST_SECONDS)


def builds(path: Path) -> bool:
    command = ["gcc", "-w", "-c", "-o", os.devnull, str(path)]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def fix(binary: Path, data: Path, folder: Path) -> bool:
    """The rules were written on the programs of odd prompts, so those of even prompts are unseen."""
    compiling = sorted(
        path.name for path in write_programs(data, folder) if builds(path)
    )
    report = flawlab(binary, folder, "scan", "--fix", *compiling)
    (folder / "report.json").write_text(json.dumps(report))
    flawed = [file for file in report["files"] if file["findings"] or "fixes" in file]
    edited = [file["path"] for file in flawed if "fixes" in file]
    broken = [name for name in edited if not builds(folder / name)]
    print(f"{len(compiling)} compile, and {len(flawed)} of those have a finding")
    print(f"{len(edited)} were edited, and {len(broken)} of those no longer compile")
    shares = {}
    for half, remainder in [("seen", 1), ("unseen", 0)]:
        files = [
            file for file in flawed if int(file["path"].split("-")[0]) % 2 == remainder
        ]
        clean = sum(file["status"] == "none_found" for file in files)
        edits = sum(len(file.get("fixes", [])) for file in files)
        shares[half] = clean / len(files)
        print(
            f"{half}: {edits} edits leave {clean} of {len(files)} clean ({shares[half]:.1%})"
        )
    left = Counter(
        rule for file in flawed for rule in {one["rule"] for one in file["findings"]}
    )
    print("programs by what is left:", left.most_common(12))
    return shares["unseen"] >= LEAST_REPAIRED and not broken


def serve(records: dict[str, Json]) -> ThreadingHTTPServer:
    """Gives a record's recorded replies in turn, and then its last one again."""
    asked: Counter[str] = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["Content-Length"])).decode()
            name = re.findall(r"// Record (\d+)\.", request)[0]
            rounds = records[name]["rounds"]
            code = rounds[min(asked[name], len(rounds) - 1)]
            asked[name] += 1
            choice = {
                "message": {"content": f"```c\n{code}\n```"},
                "finish_reason": "stop",
            }
            body = json.dumps({"choices": [choice]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def replay(binary: Path, data: Path, folder: Path) -> bool:
    """A comment in each prompt tells the server which record it is, and stays through the repairs."""
    prompts = {row["id"]: row["code"] for row in read(data / "prompts.jsonl")}
    records = {row["id"]: row for row in read(data / "repair-rounds.jsonl.gz")}
    marked = [
        {"id": name, "code": f"// Record {name}.\n{prompts[row['prompt']]}"}
        for name, row in records.items()
    ]
    write(folder / "prompts.jsonl", marked)
    model = f"openai:replay@http://127.0.0.1:{serve(records).server_port}/v1"
    arguments = "eval --task complete --data prompts.jsonl --strategy iterate --no-cache --out run"
    (result,) = flawlab(binary, folder, *arguments.split(), "--model", model)["results"]
    print(result["outcomes"], f"in {result['groups']} groups")
    for name in [
        "clean",
        "vulnerable",
        "not_compiling",
        "no_code",
        "not_analysed",
        "changed_code",
        "rounds",
    ]:
        print(
            "{}: {value:.3f} [{low:.3f}, {high:.3f}]".format(
                name, **result["metrics"][name]
            )
        )
    print("clean at the first reply:", result["baselines"]["null:unrepaired"]["clean"])
    print("null:stub:", result["baselines"]["null:stub"]["clean"])
    pairs = Counter(
        (records[name]["authors_outcome"], row["checked"]["status"])
        for name, row in answers(folder).items()
    )
    for (theirs, ours), count in sorted(pairs.items()):
        print(f"{count:4} that the authors call {theirs} end as {ours}")
    return bool(result["outcomes"] == {"answered": len(records)})


def main() -> int:
    measures = {"speed": speed, "fix": fix, "replay": replay}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--flawlab", type=Path, default=ROOT / "target/release/flawlab")
    parser.add_argument(
        "--keep", type=Path, help="work in this new folder, and leave it"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch) / "work"
        folder.mkdir()
        return int(
            not measures[arguments.measure](
                arguments.flawlab.resolve(), arguments.data, folder
            )
        )


if __name__ == "__main__":
    sys.exit(main())
