"""Makes tiny random classifiers and adapters, each with what plain Transformers or PEFT answers.

Usage: tiny_classifiers.py BASE_FOLDER OUT. OUT holds texts.json, which is a list of lists of token ids.
"""

import json
import shutil
import sys
from pathlib import Path

import peft
import torch
import transformers

base, out = map(Path, sys.argv[1:])
texts = json.loads((out / "texts.json").read_text())
COMMON = {"vocab_size": 400, "initializer_range": 0.3, "pad_token_id": 1}
SIZES = {
    **COMMON,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


@torch.no_grad()
def save(name, model):
    model.eval().save_pretrained(out / name)
    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(base / file, out / name)
    answers = [model(input_ids=torch.tensor([ids])).logits[0].log_softmax(-1).tolist() for ids in texts]
    (out / name / "answers.json").write_text(json.dumps(answers))


def classifier(family, **settings):
    config = transformers.AutoConfig.for_model(family, **settings)
    return transformers.AutoModelForSequenceClassification.from_config(config)


def adapter(tokens=400, **settings):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    model.resize_token_embeddings(tokens)
    config = peft.LoraConfig(
        task_type="SEQ_CLS", init_lora_weights=False, target_modules=["q_proj"], **settings
    )
    return peft.get_peft_model(model, config)


torch.manual_seed(0)
save("modernbert", classifier("modernbert", **SIZES, local_attention=8, cls_token_id=0, sep_token_id=2))
# These two read their padding.
save("xlnet", classifier("xlnet", **COMMON, d_model=32, d_inner=32, n_layer=2, n_head=2))
save("convbert", classifier("convbert", **SIZES, embedding_size=32))
save("dora", adapter(use_dora=True))
save("resized", adapter(tokens=408, modules_to_save=["embed_tokens"]))
