"""Check that Transformers and PEFT answer as flawlab does, with the models that it trained.

    pip install torch transformers peft
    python scripts/check_trained_models.py FLAWLAB [MODEL_FOLDER ...]

Without folders, it trains a tiny checkpoint of each family on each task, whole and with LoRA.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from model_fixtures.expected import Json
from model_fixtures.tuned import class_logits, description_prompt, tokens_of_lines

FIXTURES = Path(__file__).resolve().parent.parent / "crates/flawlab-nn/tests/fixtures"
DECODERS = ["tiny-llama", "mistral", "qwen2", "qwen3", "phi", "gpt2", "gpt_bigcode"]
ENCODERS = ["roberta-classifier", "bert-classifier"]
RATINGS = ["low", "medium", "high"]
TOLERANCE = 1e-4


def function(number: int) -> Json:
    call = ["free(p);", "n += 1;", "a[i] = 0;"][number % 3]
    return {
        "id": str(number),
        "code": f"int f{number}() {{\n{call}\nreturn {number * 37};\n}}",
        "label": int(number % 4 > 0),
        "lines": [2],
        "severity": RATINGS[number % 3],
        "description": f"a flaw in f{number}",
        "split": ["train", "train", "validation", "train", "test"][number % 5],
    }


def run(*command: Any) -> None:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")


def train_tiny(flawlab: str, data: Path) -> Iterator[Path]:
    for base in [*DECODERS, *ENCODERS, "t5", "t5-gated", "bart", "plbart"]:
        tasks = ["detect", "assess", "locate", "describe"]
        cases = [(task, method) for task in tasks for method in ("full", "lora")]
        cases += [("detect", "linevul"), ("detect", "svuld")] * (base in ENCODERS)
        for task, method in cases:
            if task == "locate" and base.endswith("bart"):
                continue  # Transformers has no such class.
            out = data.with_name(f"{base}-{task}-{method}")
            flags = ["--task", task, "--method", method, "--epochs", "2"]
            flags += ["--learning-rate", "0.01"]
            flags += ["--max-output", "12"] * (task == "describe")
            base_flags = ["--base", FIXTURES / base, "--data", data, "--out", out]
            run(flawlab, "train", *base_flags, *flags)
            yield out


def load(folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder)
    kind = getattr(transformers, config.architectures[0])
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    if not (folder / "adapter_config.json").exists():
        model, report = kind.from_pretrained(
            folder, output_loading_info=True, **options
        )
        # EncoderDecoderModel gives its encoder a pooler that it never uses.
        odd = [key for keys in report.values() for key in keys]
        if odd := [key for key in odd if not key.startswith("encoder.pooler.")]:
            sys.exit(f"{folder} does not fit {kind.__name__}: {odd}")
        return model
    base = peft.PeftConfig.from_pretrained(str(folder)).base_model_name_or_path
    model = kind.from_pretrained(
        base, config=config, ignore_mismatched_sizes=True, **options
    )
    return peft.PeftModel.from_pretrained(model, str(folder)).eval()


def ranking(scores: Any) -> list[int]:
    return list((scores.argsort(descending=True, stable=True) + 1).tolist())


def answer(folder: Path, model: Any, settings: Json, task: str, code: str) -> Json:
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    if settings["method"] == "svuld":
        code = " ".join(code.split())
    if task == "describe":
        prompt = description_prompt(model, tokenizer, code)
        config = transformers.GenerationConfig.from_pretrained(folder)
        ids = model.generate(input_ids=torch.tensor([prompt]), generation_config=config)
        reply = ids[0, 0 if model.config.is_encoder_decoder else len(prompt) :]
        return {"text": tokenizer.decode(reply, skip_special_tokens=True).strip()}
    if task == "locate" and settings["method"] == "linevul":
        encoded = tokenizer(code, return_offsets_mapping=True)
        output = model(torch.tensor([encoded["input_ids"]]), output_attentions=True)
        received = output.attentions[0][0].sum((0, 1))
        lines = tokens_of_lines(code, encoded["offset_mapping"])
        return {
            "ranking": ranking(
                torch.stack([received[tokens].sum() for tokens in lines])
            )
        }
    logits = class_logits(model, tokenizer, task, code).double()
    if task == "assess":
        return {"severity": RATINGS[logits[0].argmax()]}
    margins = logits[:, 1] - logits[:, 0]
    return {"ranking": ranking(margins)} if task == "locate" else {"margin": margins[0]}


def differences(flawlab: str, folder: Path, data: Path) -> Iterator[str]:
    settings = json.loads((folder / "flawlab.json").read_text())["settings"]
    out = data.with_name(f"run-{folder.name}")
    flags = ["--task", "all", "--no-cache", "--resamples", "100", "--out", out]
    run(flawlab, "eval", "--model", folder, "--data", data, *flags)
    logs = "".join(path.read_text() for path in out.glob("answers-*.jsonl"))
    rows = [json.loads(line) for line in logs.split("\n") if line]
    rows = [row for row in rows if not row["model"].startswith("null:")]
    if not rows:
        yield "no answers"
    model = load(folder)
    for row in rows:
        code = function(int(row["id"]))["code"]
        [(key, theirs)] = answer(folder, model, settings, row["task"], code).items()
        if key == "margin":
            ours = torch.tensor(row["score"], dtype=torch.float64).logit()
            agree = abs(ours - theirs) < TOLERANCE
        else:
            ours = row[key].strip() if isinstance(row[key], str) else row[key]
            agree = ours == theirs
        if not agree:
            yield f"{key} of function {row['id']} is {ours!r}, not {theirs!r}"


def main() -> None:
    flawlab, *named = sys.argv[1:]
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    failed = False
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        data = Path(scratch, "data.jsonl")
        data.write_text("".join(json.dumps(function(n)) + "\n" for n in range(40)))
        for folder in map(Path, named) if named else train_tiny(flawlab, data):
            found = list(differences(flawlab, folder, data))
            print(f"{folder.name}: {found[0] if found else 'the same'}", flush=True)
            failed |= bool(found)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
