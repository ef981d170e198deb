"""Times `flawlab eval` beside Transformers and lm-evaluation-harness, as whole processes.

    pip install torch transformers accelerate lm-eval
    cargo build --release --bin flawlab --example rates
    python benchmarks/inference.py --data PAIRS.jsonl

The data is JSON Lines with `id`, `code`, `label` and `pair`. Both sides get the same checkpoint,
threads and prompts, and compute in f32. The run fails unless their answers agree.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

# Nothing large is imported here: a child's peak memory is at least its parent's.
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

Row = dict[str, Any]

HERE = Path(__file__).resolve().parent
# Each peer's work, its name, and the ratios to reach with AVX2 and with AVX-512.
PEERS = {
    "loop": ("detect", "A Transformers loop", 3.0, 5.0),
    "harness": ("detect", "lm-evaluation-harness", 3.0, 5.0),
    "cached": ("detect", "Transformers, prefix cached by hand", 1.4, 2.0),
    "describe": ("describe", "Transformers `generate`, batched", 2.0, 2.5),
    "classify": ("classify", "Transformers, batched by length", 1.2, 2.0),
}
FUNCTIONS = {"detect": 24, "describe": 16, "classify": 64}
# In characters. Three such examples make about 800 tokens, and no question is cut.
EXAMPLE_LENGTHS = range(500, 600)
LONGEST_FUNCTION = 3000
DESCRIPTIONS = [
    "A length is not checked, so remote attackers can overflow a buffer and run code.",
    "An object is used after it is freed, so local users can crash the system.",
    "A pointer may be null, so a crafted file can cause a denial of service.",
]
MAX_OUTPUT = 48
ENCODER_WINDOW = 512
TOLERANCE = 1e-4
ONLY_AVX2 = {
    "FLAWLAB_KERNELS": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


@dataclass
class Timed:
    seconds: float
    peak_mib: float
    answers: list[Any]
    # Without Python's start-up and imports.
    working_seconds: float = 0.0


def read_lines(text: str) -> list[Row]:
    return [json.loads(line) for line in text.split("\n") if line]


def write_lines(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def output_of(command: list[Any]) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def time_process(command: list[Any]) -> Timed:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read()}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Timed(seconds, usage.ru_maxrss * unit / 2**20, [])


def time_peer(name: str, job: Row, scratch: Path) -> Timed:
    job_file, result_file = scratch / "job.json", scratch / "result.json"
    job_file.write_text(json.dumps(job))
    timed = time_process(
        [sys.executable, HERE / "inference_peers.py", name, job_file, result_file]
    )
    result = json.loads(result_file.read_text())
    return Timed(timed.seconds, timed.peak_mib, result["answers"], result["seconds"])


def draw(data: Path, work: str, count: int) -> tuple[list[Row], list[Row]]:
    """Three examples, and functions from other pairs: whole pairs, unless they are described."""
    by_pair = defaultdict(list)
    for row in read_lines(data.read_text(encoding="utf-8")):
        by_pair[row["pair"]].append(
            {k: row[k] for k in ("id", "code", "label", "pair")}
        )
    pairs = [
        sorted(pair, key=lambda row: -row["label"])
        for pair in by_pair.values()
        if len(pair) == 2 and all(len(row["code"]) < LONGEST_FUNCTION for row in pair)
    ]
    random.Random(0).shuffle(pairs)
    shown = [pair for pair in pairs if len(pair[0]["code"]) in EXAMPLE_LENGTHS][:3]
    others = [pair for pair in pairs if pair not in shown]
    if work == "describe":
        examples = [
            pair[0] | {"description": text}
            for pair, text in zip(shown, DESCRIPTIONS, strict=False)
        ]
        # Only a function with a reference is described. The scores are not used.
        asked = [pair[0] | {"description": "A flaw."} for pair in others]
    else:
        examples = [pair[index % 2] for index, pair in enumerate(shown)]
        asked = [row for pair in others for row in pair]
    if len(examples) < 3 or len(asked) < count:
        sys.exit(f"{data} has too few short pairs for 3 examples and {count} functions")
    return [row | {"pair": None} for row in examples], asked[:count]


def operations(folder: Path, sequences: list[list[int]], causal: bool) -> int:
    """The additions and multiplications that the answers need: a shared prefix counts once, and
    the last layer, of which little is read, not at all."""
    config = json.loads((folder / "config.json").read_text())
    layers = config["num_hidden_layers"]
    weights = 0
    for path in folder.glob("*.safetensors"):
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        shapes = (
            t["shape"] for name, t in header.items() if re.search(r"\.\d+\.", name)
        )
        weights += sum(prod(shape) for shape in shapes if len(shape) == 2)
    tokens = attended = 0
    previous: list[int] = []
    for ids in sorted(sequences):
        known = len(os.path.commonprefix([previous, ids])) if causal else 0
        tokens += len(ids) - known
        attended += sum(range(known + 1, len(ids) + 1)) if causal else len(ids) ** 2
        previous = ids
    in_a_layer = 2 * tokens * weights // layers + 4 * attended * config["hidden_size"]
    return int(in_a_layer * (layers - 1))


def compare(ours: list[Any], theirs: list[Any]) -> tuple[bool, str]:
    both = list(zip(ours, theirs, strict=True))
    if isinstance(ours[0], str):
        equal = sum(a.strip() == b.strip() for a, b in both)
        return equal == len(both), f"{equal} of {len(both)} texts equal"
    gap = max(abs(a - b) for a, b in both)
    return gap < TOLERANCE, f"scores within {gap:.0e}"


class Work:
    """One kind of work, as flawlab's command and as a peer's job."""

    def __init__(self, name: str, arguments: argparse.Namespace, scratch: Path) -> None:
        self.name, self.scratch = name, scratch
        count = arguments.functions or FUNCTIONS[name]
        examples, asked = draw(arguments.data, name, count)
        self.ids = [row["id"] for row in asked]
        self.command = [arguments.release / "flawlab", "eval", "--no-cache"]
        self.command += ["--engine", arguments.engine, "--device", "cpu"]
        self.command += ["--data", write_lines(scratch / "asked.jsonl", asked)]
        if name == "classify":
            self.folder = scratch / "classifier"
            job = {"model": str(fetch(arguments.encoder)), "out": str(self.folder)}
            time_peer("add_head", job, scratch)
            self.command += ["--model", self.folder, "--normalize", "none"]
            self.command += ["--max-input", str(ENCODER_WINDOW)]
            self.texts = [row["code"] for row in asked]
        else:
            self.folder = fetch(arguments.model)
            self.command += ["--model", self.folder, "--task", name]
            self.command += ["--train", write_lines(scratch / "train.jsonl", examples)]
            if name == "describe":
                self.command += ["--max-output", str(MAX_OUTPUT)]
            else:
                self.command += ["--read", "logits"]
            shown = read_lines(output_of([*self.command, "--show-prompts"]))
            prompts = {row["id"]: row["prompt"] for row in shown}
            self.texts = [prompts[id] for id in self.ids]

    def time_flawlab(self, dtype: str) -> Timed:
        out = self.scratch / f"run-{dtype}"
        timed = time_process([*self.command, "--dtype", dtype, "--out", out])
        rows = {
            row["id"]: row
            for path in out.glob("answers-*.jsonl")
            for row in read_lines(path.read_text(encoding="utf-8"))
        }
        field = "text" if self.name == "describe" else "score"
        timed.answers = [rows[id][field] for id in self.ids]
        return timed

    def time_peer(self, name: str) -> Timed:
        job = {"model": str(self.folder), "texts": self.texts}
        limits = {"max_output": MAX_OUTPUT, "max_input": ENCODER_WINDOW}
        return time_peer(name, job | limits, self.scratch)

    def tokens(self, texts: Iterable[str]) -> list[list[int]]:
        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        if self.name == "classify":
            tokenizer.enable_truncation(ENCODER_WINDOW)
        special = self.name == "classify"
        return [tokenizer.encode(t, add_special_tokens=special).ids for t in texts]

    def summary(self, ours: Timed, best_gflops: float) -> str:
        causal = self.name != "classify"
        sequences = self.tokens(self.texts)
        text = f"{len(sequences)} inputs of {mean_length(sequences)} tokens on average"
        if causal:
            text += f", the first {len(os.path.commonprefix(sequences))} common to all"
        if self.name == "describe":
            replies = self.tokens(ours.answers)
            text += f", replies of {mean_length(replies)}"
            sequences = [a + b for a, b in zip(sequences, replies, strict=True)]
        gflops = operations(self.folder, sequences, causal) / ours.seconds / 1e9
        share = f"{gflops / best_gflops:.0%} of the best matmul rate"
        return f"{self.name}: {text}; {gflops:.0f} GFLOP/s, {share}"


def mean_length(sequences: list[list[int]]) -> int:
    return round(sum(map(len, sequences)) / len(sequences))


def fetch(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model).resolve()
    patterns = ["*.json", "*.jinja", "*.txt", "model*.safetensors"]
    return Path(snapshot_download(model, allow_patterns=patterns))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Time flawlab beside its peers.")
    add = parser.add_argument
    add("--data", type=Path, required=True, help="pairs of functions, as JSON Lines")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="rows to run")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a chat model")
    add("--encoder", default="FacebookAI/roberta-base", help="gets a random head")
    add("--engine", choices=["native", "torch"], default="native")
    add("--functions", type=int, help=f"to ask about [default: {FUNCTIONS}]")
    add("--threads", type=int, default=os.cpu_count())
    add("--avx2", action="store_true", help="keep both sides from using AVX-512")
    add("--bf16", action="store_true", help="also time flawlab with --dtype bf16")
    add("--release", type=Path, default=HERE.parent / "target" / "release")
    return parser.parse_args()


def works(arguments: argparse.Namespace) -> Iterator[tuple[Work, list[str]]]:
    for name in FUNCTIONS:
        if peers := [peer for peer in arguments.peers if PEERS[peer][0] == name]:
            with tempfile.TemporaryDirectory() as scratch:
                yield Work(name, arguments, Path(scratch)), peers


def show(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    arguments = parse_arguments()
    for variable in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)
    os.environ["FLAWLAB_PYTHON"] = sys.executable
    if arguments.avx2:
        os.environ.update(ONLY_AVX2)
    rates = read_lines(output_of([arguments.release / "examples" / "rates"]))
    best = max(rate["gflops"] for rate in rates if rate["kernel"].startswith("matmul"))
    kernels = rates[0]["set"]
    notes = [f"{kernels}, {arguments.threads} threads; best matmul {best:.0f} GFLOP/s"]

    header = ["Work", "Peer", "Its seconds", "flawlab's", "Ratio", "Without start-up"]
    header += ["Target", "Its peak MiB", "flawlab's", "Agreement"]
    show(*header)
    show(*["---"] * len(header))
    all_agree = True
    for work, peers in works(arguments):
        ours = work.time_flawlab("f32")
        notes.append(work.summary(ours, best))
        for peer in peers:
            theirs = work.time_peer(peer)
            agree, agreement = compare(ours.answers, theirs.answers)
            all_agree &= agree
            _, title, avx2_target, avx512_target = PEERS[peer]
            show(
                work.name,
                title,
                f"{theirs.seconds:.1f}",
                f"{ours.seconds:.1f}",
                f"{theirs.seconds / ours.seconds:.2f}×",
                f"{theirs.working_seconds / ours.seconds:.2f}×",
                f"{avx512_target if kernels == 'avx512' else avx2_target:g}×",
                f"{theirs.peak_mib:.0f}",
                f"{ours.peak_mib:.0f}",
                agreement,
            )
        if arguments.bf16:
            narrow = work.time_flawlab("bf16")
            _, agreement = compare(ours.answers, narrow.answers)
            cost = f"{narrow.seconds:.1f} s, {narrow.peak_mib:.0f} MiB"
            notes.append(f"{work.name} in bf16: {cost}; against f32, {agreement}")
    print("", *notes, sep="\n")
    if not all_agree:
        sys.exit("The answers differ, so the times compare nothing.")


if __name__ == "__main__":
    main()
