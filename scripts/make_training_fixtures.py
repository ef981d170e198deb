"""Make the gradients and steps that flawlab's training is tested against.

    pip install torch transformers peft
    python scripts/make_training_fixtures.py

It trains the tiny checkpoints of make_model_fixtures.py with PyTorch and PEFT, without dropout.
"""

import json
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from model_fixtures.expected import Json, digest, waves
from model_fixtures.texts import FastTokenizer
from model_fixtures.tiny import write_json
from model_fixtures.tuned import class_logits, description_prompt
from torch.nn import functional

FIXTURES = Path(__file__).resolve().parent.parent / "crates/flawlab-nn/tests/fixtures"
EXAMPLES: list[Json] = [
    {
        "code": "int f(char *p) {\nfree(p);\nreturn *p;\n}",
        "lines": [3],
        "class": 1,
        "description": "a use after free",
    },
    {"code": "void g() {\nh();\n}", "lines": [1, 2], "class": 0, "description": "none"},
    {
        "code": "a[i] = 0;\ni++;",
        "lines": [1],
        "class": 1,
        "description": "the index is not checked",
    },
]
# A large epsilon keeps Adam from blowing up the rounding errors of gradients near zero.
OPTIMIZER: Json = {"steps": 3, "rate": 0.01, "weight_decay": 0.1, "epsilon": 1e-3}
CLASS_WEIGHTS = [0.5, 2.0, 1.0]
HEADS = ("classifier.", "score.", "classification_head.", "bert.pooler.")
TASKS = ["detect", "assess", "locate", "describe"]
ALL = [f"{task} {method}" for task in TASKS for method in ("full", "lora")]
SOME = ["describe full", "detect lora"]
CASES = {
    **dict.fromkeys(["tiny-llama", "t5"], ALL),
    "roberta-classifier": [*ALL, "detect full mean"],
    "bert-classifier": [*SOME, "locate full"],
    "bart": ["detect full", "describe full", "describe lora"],
    **dict.fromkeys(["mistral", "qwen2", "qwen3", "phi", "t5-gated", "plbart"], SOME),
    **dict.fromkeys(["gpt2", "gpt_bigcode", "gpt_bigcode-many-heads"], SOME),
}


def load(folder: Path, task: str, by_token: bool, seed: int) -> Any:
    torch.manual_seed(seed)
    config = transformers.AutoConfig.from_pretrained(folder)
    options: Json = {"dtype": torch.float32}
    kind: Any = transformers.AutoModelForSequenceClassification
    if task != "describe":
        labels = 3 if task == "assess" else 2
        options |= {"num_labels": labels, "ignore_mismatched_sizes": True}
        kind = transformers.AutoModelForTokenClassification if by_token else kind
    elif config.model_type in ("bert", "roberta"):
        both = transformers.EncoderDecoderModel.from_encoder_decoder_pretrained
        return both(str(folder), str(folder)).float()
    elif config.is_encoder_decoder:
        kind = transformers.AutoModelForSeq2SeqLM
    else:
        kind = transformers.AutoModelForCausalLM
    return kind.from_pretrained(folder, **options)


def add_lora(model: Any) -> None:
    adds_decoder = isinstance(model, transformers.EncoderDecoderModel)
    added = ("decoder.",) if adds_decoder else HEADS
    products = (torch.nn.Linear, transformers.pytorch_utils.Conv1D)
    targets = [
        name
        for name, module in model.named_modules()
        if isinstance(module, products)
        and not f"{name}.".startswith((*added, "lm_head.", "encoder.pooler."))
    ]
    config = peft.LoraConfig(r=2, lora_alpha=6, target_modules=targets)
    peft.inject_adapter_in_model(config, model)
    for name, parameter in model.named_parameters():
        parameter.requires_grad = "lora_" in name or name.startswith(added)


def description_logits(model: Any, tokenizer: Any, example: Json) -> tuple[Any, Any]:
    prompt = description_prompt(model, tokenizer, example["code"])
    reply = tokenizer(example["description"], add_special_tokens=False)["input_ids"]
    if not model.config.is_encoder_decoder:
        logits = model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 :]
        return logits, [*reply, tokenizer.eos_token_id]
    frame = tokenizer("")["input_ids"]
    if isinstance(model, transformers.EncoderDecoderModel):
        start, end = frame[:1], frame[1]
    else:
        end = tokenizer.eos_token_id
        start = [model.config.decoder_start_token_id, *frame[: frame.index(end)]]
    logits = model(
        input_ids=torch.tensor([prompt]),
        decoder_input_ids=torch.tensor([start + reply]),
    ).logits
    return logits[0, len(start) - 1 :], [*reply, end]


def loss(model: Any, tokenizer: Any, task: str) -> Any:
    rows, targets = [], []
    for example in EXAMPLES:
        if task == "describe":
            logits, example_targets = description_logits(model, tokenizer, example)
        else:
            logits = class_logits(model, tokenizer, task, example["code"])
            flawed = [int(line + 1 in example["lines"]) for line in range(len(logits))]
            example_targets = flawed if task == "locate" else [example["class"]]
        rows.append(logits)
        targets += example_targets
    weights = None if task == "describe" else torch.tensor(CLASS_WEIGHTS)
    return functional.cross_entropy(
        torch.cat(rows),
        torch.tensor(targets),
        weight=None if weights is None else weights[: rows[0].shape[1]],
    )


def train(name: str, case: str) -> Json:
    task, method, *mean = case.split()
    model, other = (
        load(FIXTURES / name, task, task == "locate" or bool(mean), seed)
        for seed in (0, 1)
    )
    drawn = {
        key
        for (key, parameter), other_parameter in zip(
            model.named_parameters(), other.parameters(), strict=True
        )
        if not parameter.equal(other_parameter)
    }
    if method == "lora":
        add_lora(model)
    model.eval()
    tokenizer = FastTokenizer.from_pretrained(FIXTURES / name)
    named = {
        key.replace(".default", ""): parameter
        for key, parameter in model.named_parameters()
    }
    fresh = [key for key in named if key in drawn or "lora_" in key]
    for key in fresh:
        named[key].data = waves(named[key].numel()).reshape(named[key].shape) / 8

    loss(model, tokenizer, task).backward()
    trained = {
        key: parameter for key, parameter in named.items() if parameter.grad is not None
    }
    gradients = {key: digest(parameter.grad) for key, parameter in trained.items()}
    starts = {key: parameter.detach().clone() for key, parameter in trained.items()}
    groups = [
        {
            "params": [parameter],
            "weight_decay": OPTIMIZER["weight_decay"] * (parameter.ndim > 1),
        }
        for parameter in trained.values()
    ]
    optimizer = torch.optim.AdamW(
        groups, lr=OPTIMIZER["rate"], eps=OPTIMIZER["epsilon"]
    )
    losses = []
    for _ in range(OPTIMIZER["steps"]):
        optimizer.zero_grad()
        value = loss(model, tokenizer, task)
        value.backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimizer.step()
        losses.append(round(value.item(), 5))
    return {
        "losses": losses,
        "tensors": {
            key: [key in fresh, gradients[key], digest(parameter - starts[key])]
            for key, parameter in trained.items()
        },
    }


def svuld_terms() -> Json:
    """Three functions read twice, and the fixes of the first and the last."""
    found = {}
    for contrast in ("rdrop", "simdfe", "simcl"):
        logits = waves(16).reshape(8, 2).requires_grad_()
        states = (waves(40).reshape(8, 5) + 0.5).requires_grad_()
        p, q = logits[:3].log_softmax(1), logits[3:6].log_softmax(1)
        value: Any = 0.05 * sum(
            functional.kl_div(a, b, reduction="sum", log_target=True)
            for a, b in ((p, q), (q, p))
        )
        cosines = functional.cosine_similarity(states[:3, None], states[None], dim=2)
        if contrast == "simdfe":
            value += 0.2 * functional.cross_entropy(
                cosines[:, 3:6] / 0.05, torch.arange(3)
            )
        if contrast == "simcl":
            terms = [cosines[0, 6].relu(), 1 - cosines[1, 4], cosines[2, 7].relu()]
            value += 0.2 * torch.stack(terms).mean()
        (value + 0 * states.sum()).backward()
        found[contrast] = [value.item(), digest(logits.grad), digest(states.grad)]
    return found


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name, cases in CASES.items():
        trained = {case: train(name, case) for case in cases}
        write_json(FIXTURES / name / "training.json", trained)
    libraries = (transformers, peft, torch)
    common = {
        "made_with": {library.__name__: library.__version__ for library in libraries},
        "examples": EXAMPLES,
        "class_weights": CLASS_WEIGHTS,
        "svuld": svuld_terms(),
    }
    (FIXTURES / "training.json").write_text(json.dumps(common | OPTIMIZER) + "\n")


if __name__ == "__main__":
    main()
