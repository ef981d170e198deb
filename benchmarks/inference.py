"""Time flawlab's local runtime beside Transformers, on the same prompts, precision and threads.

    pip install torch transformers
    python benchmarks/inference.py --data FUNCTIONS.jsonl

The data is JSON Lines with `code`, and `fixed` if a function's fix is not a row of its own.
flawlab is timed as a whole process. Transformers is timed from loading the model on, so its
imports do not count against it. The answers are compared, so that a wrong one cannot win.
"""

import argparse
import copy
import gzip
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

Chat = list[dict[str, str]]
Peer = Callable[[Any, Any, list[list[int]]], list[Any]]

CHOICES = ["yes", "no"]
DESCRIPTION_TOKENS = 48
BATCH = 8
DETECT = (
    "Does this function have a security flaw? Say yes or no.",
    ["yes", "no", "yes"],
)
DESCRIBE = (
    "Describe the security flaw in this function.",
    [
        "A length is not checked, so remote attackers can overflow a buffer and run code.",
        "An object is used after it is freed, so local users can crash the system.",
        "A pointer may be null, so a crafted file can cause a denial of service.",
    ],
)


def functions(path: Path) -> Iterator[str]:
    """Without blank lines or outer whitespace, as flawlab sends them."""
    opener: Callable[..., Any] = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            for code in filter(None, [row["code"], row.get("fixed")]):
                yield "\n".join(
                    line.strip() for line in code.splitlines() if line.strip()
                )


def make_chats(
    task: tuple[str, list[str]], examples: list[str], asked: list[str]
) -> list[Chat]:
    question, answers = task

    def ask(code: str) -> dict[str, str]:
        return {"role": "user", "content": f"{question}\n```c\n{code}\n```"}

    shots: Chat = []
    for code, answer in zip(examples, answers, strict=True):
        shots += [ask(code), {"role": "assistant", "content": answer}]
    return [[*shots, ask(code)] for code in asked]


def choice_scores(tokenizer: Any, output: Any) -> list[float]:
    tokens = [
        tokenizer.encode(choice, add_special_tokens=False)[0] for choice in CHOICES
    ]
    return list(output.logits[0, -1].log_softmax(-1)[tokens].tolist())


def detect_in_a_loop(model: Any, tokenizer: Any, prompts: list[list[int]]) -> list[Any]:
    outputs = (
        model(torch.tensor([ids]), logits_to_keep=1, use_cache=False) for ids in prompts
    )
    return [choice_scores(tokenizer, output) for output in outputs]


def detect_with_cached_prefix(
    model: Any, tokenizer: Any, prompts: list[list[int]]
) -> list[Any]:
    columns = enumerate(zip(*prompts, strict=False))
    shared = next(at for at, column in columns if len(set(column)) > 1)
    cache = model(torch.tensor([prompts[0][:shared]]), logits_to_keep=1).past_key_values
    outputs = (
        model(
            torch.tensor([ids[shared:]]),
            past_key_values=copy.deepcopy(cache),
            logits_to_keep=1,
        )
        for ids in prompts
    )
    return [choice_scores(tokenizer, output) for output in outputs]


def describe_in_batches(
    model: Any, tokenizer: Any, prompts: list[list[int]]
) -> list[Any]:
    order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
    texts = {}
    for start in range(0, len(order), BATCH):
        indices = order[start : start + BATCH]
        batch = {"input_ids": [prompts[index] for index in indices]}
        padded = tokenizer.pad(batch, padding_side="left", return_tensors="pt")
        written = model.generate(
            **padded, do_sample=False, max_new_tokens=DESCRIPTION_TOKENS
        )
        for index, tokens in zip(
            indices, written[:, padded["input_ids"].shape[1] :], strict=True
        ):
            texts[index] = tokenizer.decode(
                tokens, skip_special_tokens=True
            ).removeprefix(" ")
    return [texts[index] for index in range(len(prompts))]


def time_peer(peer: Peer, folder: str, chats: list[Chat]) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True)[
        "input_ids"
    ]
    with torch.inference_mode():
        answers = peer(model, tokenizer, prompts)
    return time.perf_counter() - start, answers


def time_flawlab(
    program: str, folder: str, chats: list[Chat], legal: object
) -> tuple[float, list[Any]]:
    settings = {"legal": legal, "max_output": DESCRIPTION_TOKENS, "temperature": 0}
    requests = [
        {"messages": chat, "score_words": [], "stop": [], **settings} for chat in chats
    ]
    start = time.perf_counter()
    done = subprocess.run(
        [program, folder],
        input="\n".join(map(json.dumps, requests)).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"RAYON_NUM_THREADS": str(torch.get_num_threads())},
        check=True,
    )
    return time.perf_counter() - start, [
        json.loads(line) for line in done.stdout.splitlines()
    ]


def agreement(replies: list[Any], answers: list[Any]) -> str:
    pairs = list(zip(replies, answers, strict=True))
    if isinstance(answers[0], str):
        return f"{sum(reply['text'] == text for reply, text in pairs)} of {len(pairs)} texts equal"
    gaps = [
        abs(ours - theirs)
        for reply, scores in pairs
        for ours, theirs in zip(reply["log_probs"], scores, strict=True)
    ]
    return f"log-probabilities within {max(gaps):.0e}"


def build() -> str:
    command = (
        "cargo build --release -p flawlab-nn --example generate --message-format json"
    )
    root = Path(__file__).resolve().parent.parent
    built = subprocess.run(
        command.split(), cwd=root, stdout=subprocess.PIPE, check=True
    )
    programs = [
        json.loads(line).get("executable") for line in built.stdout.splitlines()
    ]
    return str(next(filter(None, programs)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time flawlab beside Transformers.")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--limit", type=int, default=16, help="functions to ask about")
    parser.add_argument(
        "--task", choices=["detect", "describe", "both"], default="both"
    )
    parser.add_argument(
        "--program", help="flawlab-nn's example `generate`, if already built"
    )
    arguments = parser.parse_args()
    program, folder = arguments.program or build(), arguments.model
    if not Path(folder).is_dir():
        folder = snapshot_download(
            folder, allow_patterns=["*.json", "*.jinja", "*.safetensors"]
        )

    # Three examples of about 800 tokens in all, and functions that are not among them.
    examples = list(
        islice((c for c in functions(arguments.data) if 500 < len(c) < 700), 0, 6, 2)
    )
    asked = (code for code in functions(arguments.data) if len(code) < 3000)
    asked_now = list(
        islice((code for code in asked if code not in examples), arguments.limit)
    )
    works: dict[str, tuple[tuple[str, list[str]], object, list[Peer]]] = {
        "detect": (
            DETECT,
            {"choice": CHOICES},
            [detect_in_a_loop, detect_with_cached_prefix],
        ),
        "describe": (DESCRIBE, None, [describe_in_batches]),
    }
    print(
        "| Transformers | Prompts | Mean tokens | Its seconds | flawlab's | Ratio | Agreement |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, (task, legal, peers) in works.items():
        if arguments.task not in (name, "both"):
            continue
        chats = make_chats(task, examples, asked_now)
        ours, replies = time_flawlab(program, folder, chats, legal)
        tokens = sum(reply["usage"]["input_tokens"] for reply in replies) // len(
            replies
        )
        for peer in peers:
            theirs, answers = time_peer(peer, folder, chats)
            cells = [
                peer.__name__.replace("_", " "),
                len(chats),
                tokens,
                f"{theirs:.1f}",
            ]
            cells += [
                f"{ours:.1f}",
                f"{theirs / ours:.1f}×",
                agreement(replies, answers),
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
