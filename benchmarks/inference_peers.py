"""The peers that inference.py times, each as a process of its own.

    python inference_peers.py PEER JOB.json RESULT.json

Each gets the settings that are fastest on a CPU: fused attention, no autograd, logits only where
they are read, and no padding where a batch would gain nothing.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

Job = dict[str, Any]

CHOICES = ["No", "Yes"]
GENERATE_BATCH = 8
CLASSIFY_BATCH = 4


def load_tokenizer(job: Job) -> Any:
    """tokenizer.json as published: `AutoTokenizer` replaces some of its steps."""
    return PreTrainedTokenizerFast.from_pretrained(job["model"])


def load_decoder(job: Job) -> tuple[Any, Any, list[list[int]]]:
    model = AutoModelForCausalLM.from_pretrained(job["model"], dtype=torch.float32)
    tokenizer = load_tokenizer(job)
    prompts = tokenizer(job["texts"], add_special_tokens=False)["input_ids"]
    return model, tokenizer, prompts


def share_of_yes(tokenizer: Any, output: Any) -> float:
    tokens = [tokenizer.encode(word, add_special_tokens=False)[0] for word in CHOICES]
    return float(output.logits[0, -1, tokens].softmax(-1)[1])


def batches_by_length(prompts: list[list[int]], size: int) -> Iterator[list[int]]:
    order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
    return (order[start : start + size] for start in range(0, len(order), size))


def loop(job: Job) -> list[float]:
    model, tokenizer, prompts = load_decoder(job)
    outputs = (
        model(torch.tensor([ids]), logits_to_keep=1, use_cache=False) for ids in prompts
    )
    return [share_of_yes(tokenizer, output) for output in outputs]


def cached(job: Job) -> list[float]:
    model, tokenizer, prompts = load_decoder(job)
    columns = enumerate(zip(*prompts, strict=False))
    shared = next(at for at, column in columns if len(set(column)) > 1)
    cache = model(torch.tensor([prompts[0][:shared]]), logits_to_keep=1).past_key_values
    scores = []
    for ids in prompts:
        rest = torch.tensor([ids[shared:]])
        output = model(rest, past_key_values=cache, logits_to_keep=1)
        scores.append(share_of_yes(tokenizer, output))
        cache.crop(shared - len(ids))
    return scores


def harness(job: Job) -> list[float]:
    """Its model is called directly, which spares it the loading of a task and a data set."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(
        job["model"],
        tokenizer=load_tokenizer(job),
        dtype="float32",
        device="cpu",
        batch_size=1,
    )
    requests = [
        Instance("loglikelihood", {}, (prompt, word), index)
        for prompt in job["texts"]
        for index, word in enumerate(CHOICES)
    ]
    results = model.loglikelihood(requests, disable_tqdm=True)
    log_probs = torch.tensor([log_prob for log_prob, _ in results]).view(-1, 2)
    return list(log_probs.softmax(-1)[:, 1].tolist())


def describe(job: Job) -> list[str]:
    model, tokenizer, prompts = load_decoder(job)
    texts: dict[int, str] = {}
    for indices in batches_by_length(prompts, GENERATE_BATCH):
        batch = {"input_ids": [prompts[index] for index in indices]}
        padded = tokenizer.pad(batch, padding_side="left", return_tensors="pt")
        written = model.generate(
            **padded, do_sample=False, max_new_tokens=job["max_output"]
        )
        replies = written[:, padded["input_ids"].shape[1] :]
        decoded = tokenizer.batch_decode(replies, skip_special_tokens=True)
        texts.update(zip(indices, decoded, strict=True))
    return [texts[index] for index in range(len(prompts))]


def classify(job: Job) -> list[float]:
    model = AutoModelForSequenceClassification.from_pretrained(
        job["model"], dtype=torch.float32
    )
    tokenizer = load_tokenizer(job)
    encoded = tokenizer(job["texts"], truncation=True, max_length=job["max_input"])
    inputs = encoded["input_ids"]
    scores: dict[int, float] = {}
    for indices in batches_by_length(inputs, CLASSIFY_BATCH):
        batch = {"input_ids": [inputs[index] for index in indices]}
        logits = model(**tokenizer.pad(batch, return_tensors="pt")).logits
        scores.update(zip(indices, logits.softmax(-1)[:, 1].tolist(), strict=True))
    return [scores[index] for index in range(len(inputs))]


def add_head(job: Job) -> list[Any]:
    """Not timed: saves an encoder with a seeded random head, as fine-tuning would begin."""
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(
        job["model"], num_labels=2
    )
    model.save_pretrained(job["out"])
    AutoTokenizer.from_pretrained(job["model"]).save_pretrained(job["out"])
    return []


PEERS: dict[str, Callable[[Job], list[Any]]] = {
    peer.__name__: peer
    for peer in (loop, cached, harness, describe, classify, add_head)
}


def main() -> None:
    name, job, result = sys.argv[1:]
    # Imports count as start-up, even those that Transformers puts off until a model loads.
    for family in ("llama", "roberta"):
        import_module(f"transformers.models.{family}.modeling_{family}")
    if name == "harness":
        import_module("lm_eval.models.huggingface")
    start = time.perf_counter()
    with torch.inference_mode():
        answers = PEERS[name](json.loads(Path(job).read_text()))
    seconds = time.perf_counter() - start
    Path(result).write_text(json.dumps({"seconds": seconds, "answers": answers}))


if __name__ == "__main__":
    main()
