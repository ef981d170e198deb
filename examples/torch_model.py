"""A PyTorch model in flawlab's table: train a bag of tokens, then answer through `cmd:`.

flawlab data split starter -o split.jsonl
python examples/torch_model.py train split.jsonl weights.pt
flawlab eval --data split.jsonl --model "cmd:python examples/torch_model.py answer weights.pt"
"""

import argparse
import json
import re
import sys
import zlib
from itertools import accumulate, islice
from pathlib import Path
from typing import NotRequired, TypedDict

import torch

BUCKETS = 1 << 14
BATCH = 64


class Sample(TypedDict):
    """A row that `flawlab data split` wrote."""

    code: str
    label: NotRequired[int]
    split: str


class Question(TypedDict):
    id: str
    task: str
    code: str


class Answer(TypedDict):
    id: str
    score: NotRequired[float]
    outcome: NotRequired[str]


def new_model() -> torch.nn.EmbeddingBag:
    model = torch.nn.EmbeddingBag(BUCKETS, 1, mode="mean")
    torch.nn.init.zeros_(model.weight)
    return model


def logits(model: torch.nn.EmbeddingBag, functions: list[str]) -> torch.Tensor:
    tokens = [re.findall(r"\w+|\S", code) for code in functions]
    ids = [
        zlib.crc32(token.encode()) % BUCKETS
        for function in tokens
        for token in function
    ]
    offsets = list(accumulate(map(len, tokens[:-1]), initial=0))
    return model.forward(
        torch.tensor(ids, dtype=torch.long), torch.tensor(offsets)
    ).squeeze(1)


def train(data: Path, weights: Path) -> None:
    with data.open(encoding="utf-8") as lines:
        samples: list[Sample] = [json.loads(line) for line in lines]
    samples = [
        sample for sample in samples if sample["split"] == "train" and "label" in sample
    ]
    model = new_model()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    torch.manual_seed(0)
    for _ in range(10):
        for rows in torch.randperm(len(samples)).split(BATCH):
            batch = [samples[row] for row in rows.tolist()]
            found = logits(model, [sample["code"] for sample in batch])
            labels = torch.tensor([float(sample["label"]) for sample in batch])
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                found, labels
            ).backward()
            optimizer.step()
    torch.save(model.state_dict(), weights)


def answer(weights: Path) -> None:
    model = new_model()
    model.load_state_dict(torch.load(weights, weights_only=True))
    questions: list[Question]
    while questions := [json.loads(line) for line in islice(sys.stdin.buffer, BATCH)]:
        with torch.no_grad():
            scores = (
                logits(model, [question["code"] for question in questions])
                .sigmoid()
                .tolist()
            )
        for question, score in zip(questions, scores, strict=True):
            reply: Answer = {"id": question["id"], "score": score}
            if question["task"] != "detect":
                reply = {"id": question["id"], "outcome": "not_analysed"}
            # flawlab stores each answer as it arrives, so a kill loses only this batch.
            print(json.dumps(reply), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    training = commands.add_parser("train")
    training.add_argument("data", type=Path)
    for command in (training, commands.add_parser("answer")):
        command.add_argument("weights", type=Path)
    args = parser.parse_args()
    if args.command == "train":
        train(args.data, args.weights)
    else:
        answer(args.weights)


if __name__ == "__main__":
    main()
