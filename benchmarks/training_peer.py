"""The PyTorch side of training.py: python training_peer.py JOB.json RESULT.json

It has fused attention and fused AdamW, which are its fastest settings on a CPU.
"""

import json
import sys
import time
from pathlib import Path

import peft
import torch
from transformers import AutoModelForSequenceClassification, PreTrainedTokenizerFast


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    settings = job["settings"]
    tokenizer = PreTrainedTokenizerFast.from_pretrained(job["model"])
    model = AutoModelForSequenceClassification.from_pretrained(
        job["model"], num_labels=2, dtype=torch.float32, use_cache=False
    )
    if model.config.pad_token_id is None:
        model.config.pad_token_id = model.config.eos_token_id
    if settings["method"] == "lora":
        config = peft.LoraConfig(
            task_type="SEQ_CLS",
            r=settings["lora_rank"],
            lora_alpha=settings["lora_alpha"],
            target_modules="all-linear",
        )
        model = peft.get_peft_model(model, config)
    model.train()
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        trained, lr=settings["learning_rate"], weight_decay=0.0, fused=True
    )
    codes, labels = zip(*job["samples"], strict=True)
    ids = tokenizer(list(codes), truncation=True, max_length=settings["max_input"])
    inputs = torch.tensor(ids["input_ids"])
    size, seconds = settings["batch_size"], []
    targets = torch.tensor(labels).long().split(size)
    for batch, batch_targets in zip(inputs.split(size), targets, strict=True):
        start = time.perf_counter()
        model(input_ids=batch, labels=batch_targets).loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, settings["clip"])
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.perf_counter() - start)
    numbers = sum(parameter.numel() for parameter in trained)
    found = {"seconds": seconds, "tokens": inputs.numel(), "trained": numbers}
    Path(sys.argv[2]).write_text(json.dumps(found))


if __name__ == "__main__":
    main()
