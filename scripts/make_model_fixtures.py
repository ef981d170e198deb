"""Make the checkpoints and expected values that flawlab-nn is tested against.

    pip install torch transformers
    python scripts/make_model_fixtures.py [NAME ...]

Beside each tiny checkpoint, expected.json and gradients.json hold what Transformers computes
from the saved files, in float32. A published checkpoint gets only NAME.json. Run
make_training_fixtures.py afterwards, for the training.json that this removes.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from model_fixtures.expected import classes, gradients, replies, waves
from model_fixtures.texts import FastTokenizer
from model_fixtures.tiny import (
    CLASSIFIER,
    DECODER,
    ENCODER_DECODER,
    Tiny,
    other_models,
    rotary_decoders,
    save,
    write_json,
)

FIXTURES = Path(__file__).resolve().parent.parent / "crates/flawlab-nn/tests/fixtures"
LIBRARIES = [transformers, tokenizers, torch]
MADE_WITH = {
    "made_with": {library.__name__: library.__version__ for library in LIBRARIES}
}
# The repository, the class that loads it, and the examples in a prompt or a classifier's window.
PUBLISHED: dict[str, tuple[str, Any, int]] = {
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", DECODER, 4),
    "real-gpt2": ("openai-community/gpt2", DECODER, 1),
    "real-t5": ("google-t5/t5-small", ENCODER_DECODER, 1),
    "real-flan-t5": ("google/flan-t5-small", ENCODER_DECODER, 1),
    "real-bart": ("facebook/bart-large-cnn", ENCODER_DECODER, 1),
    "real-bart-classifier": ("facebook/bart-large-mnli", CLASSIFIER, 1024),
    "real-bert": ("cross-encoder/ms-marco-MiniLM-L6-v2", CLASSIFIER, 512),
    "real-roberta": ("FacebookAI/roberta-base", CLASSIFIER, 512),
}


def make_tiny(tiny: Tiny) -> None:
    folder = FIXTURES / tiny.name
    shutil.rmtree(folder, ignore_errors=True)
    save(tiny, folder)
    model = tiny.kind.from_pretrained(folder, dtype=torch.float32)
    tokenizer = FastTokenizer.from_pretrained(folder)
    if tiny.kind is CLASSIFIER:
        found = classes(
            model, tokenizer, window=130 if tiny.model_type == "bert" else 128
        )
    else:
        found = replies(model, tokenizer, tiny.examples, stride=1)
    write_json(folder / "expected.json", MADE_WITH | found)
    with torch.enable_grad():
        write_json(folder / "gradients.json", gradients(model, tokenizer))


def make_published(name: str) -> None:
    repository, kind, size = PUBLISHED[name]
    model = kind.from_pretrained(repository, dtype=torch.float32)
    # Transformers 5's AutoTokenizer would drop the step of tokenizer.json that isolates digits.
    loader: Any = FastTokenizer if kind is DECODER else transformers.AutoTokenizer
    tokenizer = loader.from_pretrained(repository)
    if name == "real-roberta":
        # It is published without a head. The test gives it this one.
        for parameter in model.classifier.parameters():
            parameter.data = waves(parameter.numel()).reshape(parameter.shape) / 8
    if kind is CLASSIFIER:
        found = classes(model, tokenizer, window=size)
    else:
        found = replies(model, tokenizer, examples=size, stride=97)
    write_json(FIXTURES / f"{name}.json", MADE_WITH | found)


def main() -> None:
    torch.set_grad_enabled(False)
    tiny = {tiny.name: tiny for tiny in rotary_decoders() + other_models()}
    for name in sys.argv[1:] or [*tiny, *PUBLISHED]:
        if name in tiny:
            make_tiny(tiny[name])
        else:
            make_published(name)


if __name__ == "__main__":
    main()
