"""Measure the peak memory of a local model over the size of its weights.

    cargo build --release -p flawlab-nn --example generate
    python benchmarks/model_memory.py [--layers 32]

The checkpoint has the shapes of CodeLlama-7B in bf16. Its weights are zeros in a sparse file, so
nothing is downloaded and little disk is used, but they take their full size once loaded.
"""

import argparse
import json
import math
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOKENIZER = ROOT / "crates/flawlab-nn/tests/fixtures/tiny-llama/tokenizer.json"
WIDTH, MLP_WIDTH, VOCABULARY = 4096, 11008, 32016
REQUEST = {
    "messages": [{"role": "user", "content": "Is this vulnerable? gets(buffer);"}],
    "legal": {"choice": ["Yes", "No"]},
    "score_words": [],
    "max_output": 4,
    "temperature": 0,
    "stop": [],
}


def shapes(layers: int) -> dict[str, list[int]]:
    layer = {
        **{f"self_attn.{part}_proj": [WIDTH, WIDTH] for part in "qkvo"},
        "mlp.gate_proj": [MLP_WIDTH, WIDTH],
        "mlp.up_proj": [MLP_WIDTH, WIDTH],
        "mlp.down_proj": [WIDTH, MLP_WIDTH],
        "input_layernorm": [WIDTH],
        "post_attention_layernorm": [WIDTH],
    }
    return {
        "model.embed_tokens": [VOCABULARY, WIDTH],
        "model.norm": [WIDTH],
        "lm_head": [VOCABULARY, WIDTH],
        **{
            f"model.layers.{index}.{name}": shape
            for index in range(layers)
            for name, shape in layer.items()
        },
    }


def write_checkpoint(folder: Path, layers: int) -> int:
    """Returns the bytes of its weights."""
    config = {
        "model_type": "llama",
        "hidden_size": WIDTH,
        "intermediate_size": MLP_WIDTH,
        "vocab_size": VOCABULARY,
        "num_attention_heads": 32,
        "num_hidden_layers": layers,
    }
    (folder / "config.json").write_text(json.dumps(config))
    shutil.copy(TOKENIZER, folder)
    places, size = {}, 0
    for name, shape in shapes(layers).items():
        start, size = size, size + 2 * math.prod(shape)
        places[f"{name}.weight"] = {
            "dtype": "BF16",
            "shape": shape,
            "data_offsets": [start, size],
        }
    header = json.dumps(places).encode()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(file.tell() + size)
    return size


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Peak memory over the size of the weights."
    )
    parser.add_argument("--layers", type=int, default=32)
    parser.add_argument(
        "--program", type=Path, default=ROOT / "target/release/examples/generate"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        size = write_checkpoint(Path(folder), arguments.layers)
        reply = subprocess.check_output(
            [arguments.program, folder], input=json.dumps(REQUEST), text=True
        )
    if json.loads(reply)["stop"] != "finished":
        sys.exit(f"the model did not answer: {reply}")
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    print(
        f"weights {size / 2**30:.2f} GiB, peak {peak / 2**30:.2f} GiB: {peak / size:.2f} times"
    )


if __name__ == "__main__":
    main()
