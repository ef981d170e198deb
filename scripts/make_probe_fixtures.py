"""Make what flawlab's probes are tested against.

    pip install torch transformers peft scikit-learn
    python scripts/make_probe_fixtures.py

It writes a tiny model with a planted direction and an oracle for it, reads the activations of
the tiny checkpoints with PyTorch's hooks, and fits regressions with scikit-learn.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import peft
import sklearn
import torch
import transformers
from model_fixtures.expected import Json, Prompt, digest, rounded, waves
from model_fixtures.texts import CODE, byte_tokenizer, chat
from model_fixtures.tiny import DECODER, ENCODER_DECODER, Tiny, save, write_json
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

CRATES = Path(__file__).resolve().parent.parent / "crates"
FIXTURES = CRATES / "flawlab-nn/tests/fixtures"
BEFORE, AFTER = "Is the following function vulnerable?\n", "\nAnswer with yes or no"
# They share a start, as the halves of a pair do.
CODES = [CODE[:118] + ";", CODE[:100] + " i++;"]
ORACLE_QUESTION = (
    "Answer with 'Yes' or 'No' only. Does this code contain a security vulnerability?"
)
BLOCKS = {
    **dict.fromkeys(["planted", "mistral", "phi"], "model.layers"),
    "gpt2": "transformer.h",
    "t5": "encoder.block",
    "bart": "model.encoder.layers",
    **dict.fromkeys(["roberta-classifier", "bert-classifier"], "encoder.layer"),
}

Change = Callable[[int, Any], None]


def make_planted() -> None:
    """The token `strcpy` alone writes to the stream's first axis, which tips No to Yes."""
    tokenizer, folder = byte_tokenizer(1), FIXTURES / "planted"
    tokenizer.add_tokens(["strcpy", " ?"])
    sizes = {"hidden_size": 16, "num_hidden_layers": 4, "tie_word_embeddings": False}
    save(Tiny("planted", "llama", tokenizer, torch.float32, sizes), folder)
    model = DECODER.from_pretrained(folder).requires_grad_(False)
    for block in model.model.layers:
        for output in (block.self_attn.o_proj, block.mlp.down_proj):
            output.weight *= 0.1
            output.weight[:2] = 0
    strcpy, yes, no = tokenizer.convert_tokens_to_ids(["strcpy", "Yes", "No"])
    embeddings, head = model.model.embed_tokens.weight, model.lm_head.weight
    embeddings[:, 0] *= 0.05
    embeddings[strcpy, 0] = 20
    # The second axis is constant, and so acts as a bias.
    embeddings[:, 1] = 1
    head[[yes, no]] *= 0.05
    head[[yes, no], :2] = torch.tensor([[2.0, 4.0], [-2.0, 5.0]])
    model.to(torch.bfloat16).save_pretrained(folder)

    torch.manual_seed(0)
    config = peft.LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    adapter = FIXTURES / "planted-oracle"
    peft.get_peft_model(model.float(), config).save_pretrained(adapter)
    (adapter / "README.md").unlink()
    written = json.loads((adapter / "adapter_config.json").read_text())
    written |= {
        "base_model_name_or_path": "../planted",
        "target_modules": sorted(written["target_modules"]),
    }
    write_json(adapter / "adapter_config.json", written)


def hooked(blocks: Any, change: Change, run: Callable[[], Any]) -> tuple[Any, Any]:
    """What `run` returns, and each block's output after `change`."""
    states = []

    def hook(block: Any, _inputs: Any, output: Any) -> None:
        state = (output[0] if isinstance(output, tuple) else output)[0]
        change(list(blocks).index(block), state)
        states.append(state.clone())

    handles = [block.register_forward_hook(hook) for block in blocks]
    result = run()
    for handle in handles:
        handle.remove()
    return result, torch.stack(states[: len(blocks)])


def tokens_of(tokenizer: Any, text: str, part: str) -> list[int]:
    start, special = text.index(part), not tokenizer.chat_template
    encoded = tokenizer(text, add_special_tokens=special, return_offsets_mapping=True)
    spans = enumerate(encoded.offset_mapping)
    return [at for at, (a, b) in spans if max(a, start) < min(b, start + len(part))]


def first_log_probs(prompt: Prompt) -> list[float]:
    choices = prompt.tokenizer.convert_tokens_to_ids(["Yes", "No"])
    return rounded(prompt.logits([])[0].log_softmax(-1)[choices])


def read(name: str, code: str, steered: bool) -> tuple[Json, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(FIXTURES / name)
    is_bare = "classifier" in name
    kind = ENCODER_DECODER if name in ("t5", "bart") else DECODER
    kind = transformers.AutoModel if is_bare else kind
    model = kind.from_pretrained(FIXTURES / name, dtype=torch.float32)
    prompt = Prompt(model, tokenizer, chat(BEFORE + code + AFTER))
    marked = tokens_of(tokenizer, code if is_bare else prompt.text, code)

    def steer(layer: int, state: Any) -> None:
        if steered and layer == 0:
            state[marked[0] :] += waves(state.shape[1])

    def run() -> Any:
        if is_bare:
            return model(torch.tensor([tokenizer(code).input_ids]))
        return first_log_probs(prompt) if name == "planted" else prompt.logits([])

    result, states = hooked(model.get_submodule(BLOCKS[name]), steer, run)
    pooled = torch.stack([states[:, -1], states[:, marked].mean(1)], 1)
    segment = states[len(states) // 2, -10:]
    found: Json = {"model": name, "code": code, "steered": steered}
    found["pooled"] = [digest(site) for site in pooled.flatten(0, 1)]
    found["segment"] = digest(segment)
    found["log_probs"] = result if name == "planted" else []
    return found, segment


def oracle_log_probs(segment: Any) -> list[float]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(FIXTURES / "planted")
    base = DECODER.from_pretrained(FIXTURES / "planted", dtype=torch.float32)
    blocks, placeholders = base.model.layers, " ?" * len(segment)
    model = peft.PeftModel.from_pretrained(base, FIXTURES / "planted-oracle")
    question = f"Layer: {len(blocks) // 2}\n{placeholders} \n{ORACLE_QUESTION}"
    prompt = Prompt(model, tokenizer, chat(question))
    places = tokens_of(tokenizer, prompt.text, placeholders)

    def inject(layer: int, state: Any) -> None:
        if layer == 1:
            lengths = state[places].norm(dim=-1, keepdim=True)
            state[places] += torch.nn.functional.normalize(segment, dim=-1) * lengths

    return list(hooked(blocks, inject, lambda: first_log_probs(prompt))[0])


def regressions() -> Json:
    random = numpy.random.default_rng(0)
    fixed = random.normal(size=(24, 11))
    flawed = fixed + random.normal(0.15, 0.5, size=fixed.shape)
    # Columns of very different sizes, one of them constant.
    scales = [1000, 0, *numpy.linspace(0.1, 3, 9)]
    pairs = (numpy.stack([flawed, fixed], 1) * scales + 5).round(3)
    functions, differences = pairs.reshape(-1, 11), pairs[:, 0] - pairs[:, 1]
    labels = numpy.array([1, 0] * 24)
    found: Json = {"pairs": pairs.tolist(), "cs": [0.01, 1.0]}
    found |= {"functions": [], "differences": []}
    for c in found["cs"]:
        model = LogisticRegression(C=c, tol=1e-10)
        rows = StandardScaler().fit_transform(functions)
        scores = model.fit(rows, labels).predict_proba(rows)[:, 1]
        found["functions"].append(scores.round(5).tolist())
        # Each difference comes twice, once for each class, and so at half the weight.
        both = numpy.stack([differences, -differences], 1).reshape(-1, 11)
        scaler = StandardScaler().fit(both)
        model.set_params(C=c / 2, fit_intercept=False).fit(
            scaler.transform(both), labels
        )
        logits = model.decision_function(scaler.transform(functions))
        logits = (logits - logits.mean()) / logits.std()
        found["differences"].append((1 / (1 + numpy.exp(-logits))).round(5).tolist())
    return found


def main() -> None:
    make_planted()
    torch.set_grad_enabled(False)
    kinds = [(CODES[0], False), (CODES[1], False), (CODES[1], True)]
    libraries = (transformers, peft, torch, sklearn)
    made_with = {library.__name__: library.__version__ for library in libraries}
    activations = {
        "made_with": made_with,
        "before": BEFORE,
        "after": AFTER,
        "cases": [read(name, *kind)[0] for name in BLOCKS for kind in kinds],
        "oracle": oracle_log_probs(read("planted", *kinds[0])[1]),
    }
    write_json(FIXTURES / "activations.json", activations)
    regression = {"made_with": made_with, **regressions()}
    write_json(CRATES / "flawlab-probe/tests/probe/regression.json", regression)


if __name__ == "__main__":
    main()
