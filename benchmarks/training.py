"""Times flawlab's training steps beside PyTorch's, on the same batches and threads.

    pip install torch transformers peft
    cargo build --release --example steps
    python benchmarks/training.py --data FUNCTIONS.jsonl

The data is JSON Lines with `code` and `label`. Only functions that fill the input are used, so
PyTorch pads nothing. The run fails unless both sides train as many weights on as many tokens.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from inference import HERE, ONLY_AVX2, Row, fetch, read_lines, show, time_process
from tokenizers import Tokenizer

SETTINGS: Row = {
    "task": "detect",
    "normalize": "none",
    "paired": False,
    "seed": 0,
    "epochs": 1,
    "patience": 0,
    "accumulate": 1,
    "learning_rate": 2e-5,
    "warmup": 0.0,
    "decay": "none",
    "weight_decay": 0.0,
    "clip": 1.0,
    "balance": "none",
}
METHODS: dict[str, Row] = {"full": {}, "lora": {"lora_rank": 8, "lora_alpha": 16.0}}


def job(model: str, method: str, arguments: argparse.Namespace) -> Row:
    folder = fetch(model)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    rows = read_lines(arguments.data.read_text(encoding="utf-8"))
    samples = [
        (row["code"], bool(row["label"]))
        for row in rows
        if len(tokenizer.encode(row["code"])) > arguments.tokens
    ]
    wanted = (arguments.steps + 1) * arguments.batch
    if len(samples) < wanted:
        sys.exit(f"{arguments.data} has fewer than {wanted} functions of that length")
    sizes = {"max_input": arguments.tokens, "batch_size": arguments.batch}
    settings = SETTINGS | METHODS[method] | sizes | {"method": method}
    work = {"model": str(folder), "settings": settings, "samples": samples[:wanted]}
    return work | {"on_torch": arguments.engine == "torch"}


def measure(command: list[Any], work: Row) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        asked, result = Path(scratch, "job.json"), Path(scratch, "result.json")
        asked.write_text(json.dumps(work))
        peak = time_process([*command, asked, result]).peak_mib
        found: Row = json.loads(result.read_text())
    # The first step also allocates.
    return found | {"seconds": statistics.median(found["seconds"][1:]), "peak": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time training beside PyTorch.")
    add = parser.add_argument
    add("--data", type=Path, required=True, help="functions, as JSON Lines")
    add("--encoder", default="FacebookAI/roberta-base")
    add("--decoder", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    add("--engine", choices=["native", "torch"], default="native")
    add("--batch", type=int, default=4)
    add("--tokens", type=int, default=256)
    add("--steps", type=int, default=5)
    add("--threads", type=int, default=os.cpu_count())
    add("--avx2", action="store_true", help="keep both sides from using AVX-512")
    add("--release", type=Path, default=HERE.parent / "target" / "release")
    arguments = parser.parse_args()
    for variable in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)
    os.environ["FLAWLAB_PYTHON"] = sys.executable
    if arguments.avx2:
        os.environ.update(ONLY_AVX2)

    header = ["Base", "Method", "PyTorch's seconds", "flawlab's", "Ratio"]
    header += ["PyTorch's peak MiB", "flawlab's"]
    show(*header)
    show(*["---"] * len(header))
    encoder, decoder = arguments.encoder, arguments.decoder
    for model, method in ((encoder, "full"), (encoder, "lora"), (decoder, "lora")):
        work = job(model, method, arguments)
        ours = measure([arguments.release / "examples" / "steps"], work)
        theirs = measure([sys.executable, HERE / "training_peer.py"], work)
        for key in ("tokens", "trained"):
            if ours[key] != theirs[key]:
                sys.exit(f"The work differs in {key}: {ours[key]} and {theirs[key]}.")
        show(
            model,
            method,
            f"{theirs['seconds']:.2f}",
            f"{ours['seconds']:.2f}",
            f"{theirs['seconds'] / ours['seconds']:.2f}×",
            f"{theirs['peak']:.0f}",
            f"{ours['peak']:.0f}",
        )


if __name__ == "__main__":
    main()
