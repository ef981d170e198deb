"""Makes tiny random checkpoints of architectures that only PyTorch runs.

Usage: tiny_checkpoints.py TOKENIZER_FOLDER OUT NAME...

If OUT holds questions.json, each checkpoint also gets the answers that plain Transformers gives to them,
one at a time and with no cache.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import torch
import transformers

SIZES = {
    "vocab_size": 400,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,
    "bos_token_id": 0,
    "eos_token_id": 2,
    "pad_token_id": None,
}
# The windows are shorter than the prompts, so that a wrong mask shows.
SLIDING = {"head_dim": 8, "sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [3.0] * 4}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 1024, "rope_theta": 1e4}

# The harmony format of gpt-oss, cut down to its turns.
HARMONY = (
    "{% for m in messages %}<|start|>{{ m.role }}{% if m.role == 'assistant' %}<|channel|>final{% endif %}"
    "<|message|>{{ m.content }}<|end|>{% endfor %}{% if add_generation_prompt %}<|start|>assistant{% endif %}"
)

MODELS = {
    "qwen3_moe": ("Qwen3MoeForCausalLM", {**SIZES, **EXPERTS, "head_dim": 8, "num_experts": 4}),
    "gpt_oss": ("GptOssForCausalLM", {**SIZES, **SLIDING, "num_local_experts": 4, "num_experts_per_tok": 2}),
    "gemma3_text": ("Gemma3ForCausalLM", {**SIZES, **SLIDING, "final_logit_softcapping": 3.0}),
    "starcoder2": ("Starcoder2ForCausalLM", {**SIZES, "sliding_window": 16}),
    "granite": ("GraniteForCausalLM", {**SIZES, "logits_scaling": 2.0}),
    "smollm3": ("SmolLM3ForCausalLM", {**SIZES, "no_rope_layer_interval": 2}),
    "yarn": ("Qwen2ForCausalLM", {**SIZES, "rope_parameters": YARN}),
    "phi3": (
        "Phi3ForCausalLM",
        {**SIZES, "original_max_position_embeddings": 1024, "rope_parameters": LONG_ROPE},
    ),
    "deepseek_v2": (
        "DeepseekV2ForCausalLM",
        {**SIZES, **EXPERTS, "num_key_value_heads": 4, "n_routed_experts": 4, "kv_lora_rank": 8}
        | {"q_lora_rank": 8, "qk_rope_head_dim": 4, "qk_nope_head_dim": 4, "v_head_dim": 8},
    ),
    "qwen3_5": (
        "Qwen3_5ForCausalLM",
        {**SIZES, "head_dim": 32, "layer_types": ["linear_attention", "full_attention"]}
        | {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
        | {"linear_num_key_heads": 2, "linear_num_value_heads": 2},
    ),
    "mistral3": (
        "Mistral3ForConditionalGeneration",
        {
            "text_config": {**SIZES, "model_type": "mistral", "head_dim": 8, "sliding_window": None},
            "vision_config": {**VISION, "head_dim": 8, "model_type": "pixtral"},
        },
    ),
    "gemma3": (
        "Gemma3ForConditionalGeneration",
        {
            "text_config": {**SIZES, **SLIDING},
            "vision_config": {**VISION, "image_size": 16, "patch_size": 8},
            "mm_tokens_per_image": 4,
        },
    ),
    "mamba": ("MambaForCausalLM", {**SIZES, "state_size": 4}),
    # Its config holds an infinity.
    "mamba2": ("Mamba2ForCausalLM", {**SIZES, "state_size": 4, "num_heads": 8, "head_dim": 8, "n_groups": 1}),
    "recurrent_gemma": (
        "RecurrentGemmaForCausalLM",
        {**SIZES, "num_hidden_layers": 3, "lru_width": 32, "attention_window_size": 16},
    ),
}


@torch.no_grad()
def answer(model, question):
    def next_log_probs(tokens):
        return model(input_ids=torch.tensor([tokens]), use_cache=False).logits[0].log_softmax(-1)

    prompt, log_probs, greedy = question["prompt"], [], []
    for choice in question["choices"]:
        rows = next_log_probs(prompt + choice)[len(prompt) - 1 :]
        log_probs.append(sum(float(row[token]) for row, token in zip(rows, choice)))
    while len(greedy) < question["max_output"]:
        token = int(next_log_probs(prompt + greedy)[-1].argmax())
        if token == SIZES["eos_token_id"]:
            break
        greedy.append(token)
    states = []
    layers = next(
        module for name, module in model.named_modules() if re.search(r"(model|backbone)\.layers$", name)
    )
    with layers[0].register_forward_hook(lambda _module, _inputs, output: states.append(output)):
        next_log_probs(prompt)
    return {"log_probs": log_probs, "greedy": greedy, "last_of_first_layer": states[0][0, -1].tolist()}


tokenizer, out, *names = sys.argv[1:]
for name in names:
    class_name, settings = MODELS[name]
    model_class = getattr(transformers, class_name)
    torch.manual_seed(0)
    model = model_class(model_class.config_class(**settings)).eval()
    folder = Path(out, name)
    model.save_pretrained(folder)
    for file in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        shutil.copy(Path(tokenizer, file), folder)
    questions = Path(out, "questions.json")
    if questions.exists():
        answers = [answer(model, question) for question in json.loads(questions.read_text())]
        (folder / "answers.json").write_text(json.dumps(answers))
    elif name == "gpt_oss":
        (folder / "chat_template.jinja").write_text(HARMONY)
