"""Tiny checkpoints with random weights, each with some odd settings of its family."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

from .texts import (
    byte_tokenizer,
    piece_tokenizer,
    roberta_tokenizer,
    unigram_tokenizer,
    word_piece_tokenizer,
)

DECODER: Any = transformers.AutoModelForCausalLM
ENCODER_DECODER: Any = transformers.AutoModelForSeq2SeqLM
CLASSIFIER: Any = transformers.AutoModelForSequenceClassification

LLAMA_SIZES = {
    "hidden_size": 24,
    "intermediate_size": 37,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": True,
}
GPT_SIZES = {"n_embd": 16, "n_layer": 2, "n_head": 4, "n_positions": 320}
BERT_SIZES = {
    "hidden_size": 16,
    "intermediate_size": 37,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 130,
}
T5_SIZES = {
    "d_model": 16,
    "d_kv": 6,
    "d_ff": 21,
    "num_layers": 2,
    "num_heads": 3,
    "decoder_start_token_id": 0,
}
BART_SIZES = {
    "d_model": 12,
    "encoder_layers": 2,
    "encoder_attention_heads": 2,
    "encoder_ffn_dim": 21,
    "decoder_layers": 2,
    "decoder_attention_heads": 2,
    "decoder_ffn_dim": 17,
    "max_position_embeddings": 400,
    "forced_eos_token_id": None,
}
SIZES: dict[str, dict[str, Any]] = {
    **dict.fromkeys(["llama", "mistral", "qwen2", "qwen3", "phi"], LLAMA_SIZES),
    **dict.fromkeys(["gpt2", "gpt_bigcode"], GPT_SIZES),
    **dict.fromkeys(["roberta", "bert"], BERT_SIZES),
    **dict.fromkeys(["bart", "plbart"], BART_SIZES),
    "t5": T5_SIZES,
}


@dataclass
class Tiny:
    name: str
    model_type: str
    tokenizer: Any
    dtype: torch.dtype
    settings: dict[str, Any]
    shard_size: str = "1GB"
    # Keys that replace rope_parameters, as Transformers 4 wrote them.
    old_rope: dict[str, Any] = field(default_factory=dict)
    kind: Any = DECODER
    examples: int = 2
    generation: dict[str, Any] = field(default_factory=dict)


def rotary_decoders() -> list[Tiny]:
    llama3_rope = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 96,
    }
    biased = {"attention_bias": True, "mlp_bias": True}
    sliding = {"use_sliding_window": True, "sliding_window": 70, "max_window_layers": 1}
    return [
        Tiny(
            "tiny-llama", "llama", byte_tokenizer(1), torch.float32, {"hidden_size": 32}
        ),
        Tiny(
            "llama-linear-rope",
            "llama",
            byte_tokenizer(1),
            torch.float16,
            {
                **biased,
                "tie_word_embeddings": False,
                "head_dim": 10,
                "num_key_value_heads": 4,
            },
            shard_size="30KB",
            old_rope={
                "rope_theta": 1e5,
                "rope_scaling": {"type": "linear", "factor": 4.0},
            },
        ),
        Tiny(
            "llama3-rope",
            "llama",
            byte_tokenizer(3),
            torch.bfloat16,
            {"rope_parameters": llama3_rope, "head_dim": 20, "num_key_value_heads": 1},
        ),
        Tiny(
            "mistral",
            "mistral",
            piece_tokenizer(),
            torch.bfloat16,
            {"sliding_window": 19},
        ),
        Tiny("qwen2", "qwen2", byte_tokenizer(1), torch.bfloat16, sliding),
        Tiny("qwen3", "qwen3", byte_tokenizer(1), torch.bfloat16, {"head_dim": 16}),
    ]


def other_models() -> list[Tiny]:
    def tiny(name: str, tokenizer: Any, kind: Any, **settings: Any) -> Tiny:
        family = name.split("-")[0]
        return Tiny(
            name, family, tokenizer, torch.bfloat16, settings, kind=kind, examples=1
        )

    chat, pairs, pieces = byte_tokenizer(1), roberta_tokenizer(), unigram_tokenizer()
    tagged = unigram_tokenizer("$A </s> __java__")
    bart = tiny("bart", pairs, ENCODER_DECODER, decoder_layers=3)
    bart.generation = {"forced_bos_token_id": 0}
    buckets = {
        "relative_attention_num_buckets": 8,
        "relative_attention_max_distance": 10,
    }
    partial = {
        "head_dim": 10,
        "partial_rotary_factor": 0.4,
        "tie_word_embeddings": False,
    }
    short = {"max_position_embeddings": 128}
    return [
        tiny("phi", chat, DECODER, hidden_size=16, **partial),
        tiny("gpt2", chat, DECODER, scale_attn_by_inverse_layer_idx=True),
        tiny("gpt_bigcode", chat, DECODER, n_inner=37),
        tiny(
            "gpt_bigcode-many-heads",
            chat,
            DECODER,
            n_inner=16,
            multi_query=False,
            scale_attn_weights=False,
        ),
        tiny("t5", pieces, ENCODER_DECODER, **buckets),
        tiny(
            "t5-gated",
            pairs,
            ENCODER_DECODER,
            feed_forward_proj="gated-gelu",
            tie_word_embeddings=False,
            num_decoder_layers=1,
        ),
        bart,
        tiny("plbart", tagged, ENCODER_DECODER, decoder_start_token_id=len(tagged) - 1),
        tiny(
            "roberta-classifier",
            pairs,
            CLASSIFIER,
            type_vocab_size=10,
            layer_norm_eps=1e-2,
        ),
        tiny("bert-classifier", word_piece_tokenizer(), CLASSIFIER, num_labels=1),
        tiny(
            "qwen2-classifier",
            roberta_tokenizer("$A <pad>"),
            CLASSIFIER,
            hidden_size=16,
            num_labels=3,
            **short,
        ),
        tiny("t5-classifier", pieces, CLASSIFIER, num_layers=1, n_positions=128),
        tiny("plbart-classifier", tagged, CLASSIFIER, encoder_layers=1, **short),
    ]


def save(tiny: Tiny, folder: Path) -> None:
    tokens = {
        "vocab_size": len(tiny.tokenizer),
        "bos_token_id": tiny.tokenizer.bos_token_id,
        "eos_token_id": tiny.tokenizer.eos_token_id,
        "pad_token_id": tiny.tokenizer.pad_token_id,
    }
    settings = SIZES[tiny.model_type] | tokens | tiny.settings
    model = tiny.kind.from_config(
        transformers.AutoConfig.for_model(tiny.model_type, **settings)
    )
    if tiny.model_type == "t5" and settings.get("tie_word_embeddings") is False:
        # Flan-T5 has a head of its own, which Transformers 5 loads but no longer makes.
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    # Fresh norms are all ones and fresh biases all zeros, which would hide their absence.
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight")
        parameter.data.normal_(1.0 if is_gain else 0.0, 0.3)
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_(0.0, 0.3)
    if tiny.generation:
        model.generation_config.update(**tiny.generation)
    model.to(tiny.dtype).save_pretrained(folder, max_shard_size=tiny.shard_size)
    tiny.tokenizer.save_pretrained(folder)
    write_json(
        folder / "tokenizer.json", json.loads((folder / "tokenizer.json").read_text())
    )
    if tiny.old_rope:
        written = json.loads((folder / "config.json").read_text())
        del written["rope_parameters"]
        (folder / "config.json").write_text(
            json.dumps(written | tiny.old_rope, indent=2) + "\n"
        )


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")
