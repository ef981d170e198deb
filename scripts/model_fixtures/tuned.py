"""How a fine-tuned model reads a function, written from docs/train.md on Transformers' classes."""

from typing import Any

import torch

CUE = "\n// Description\n"


def tokens_of_lines(code: str, offsets: list[tuple[int, int]]) -> list[list[int]]:
    found, start = [], 0
    for line in code.split("\n"):
        end = start + len(line)
        inside = [i for i, (a, b) in enumerate(offsets) if max(a, start) < min(b, end)]
        found.append(inside)
        start = end + 1
    return found


def class_logits(model: Any, tokenizer: Any, task: str, code: str) -> Any:
    """One row for the function, or for each of its lines."""
    encoded = tokenizer(code, return_offsets_mapping=True)
    logits = model(input_ids=torch.tensor([encoded["input_ids"]])).logits
    if task == "locate":
        lines = tokens_of_lines(code, encoded["offset_mapping"])
        return logits[0, [tokens[-1] for tokens in lines]]
    return logits if logits.ndim == 2 else logits.mean(1)


def description_prompt(model: Any, tokenizer: Any, code: str) -> list[int]:
    ids = list(tokenizer(code)["input_ids"])
    if model.config.is_encoder_decoder:
        return ids
    # By itself, the cue would get the space that some tokenizers put before a text.
    before, both = tokenizer(["0", "0" + CUE], add_special_tokens=False)["input_ids"]
    return ids + list(both[len(before) :])
