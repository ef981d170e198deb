"""Make the checkpoints and expected values that flawlab-nn is tested against.

    pip install torch transformers
    python scripts/make_model_fixtures.py

Each tiny checkpoint has random weights and some odd settings of its family. Beside it,
expected.json holds what Transformers computes from the saved files, in float32.
"""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from tokenizers import (
    Regex,
    Tokenizer,
    decoders,
    models,
    pre_tokenizers,
    processors,
    trainers,
)

# Their constructors have no type annotations.
ChatTokenizer: Any = transformers.PreTrainedTokenizerFast
Model: Any = transformers.AutoModelForCausalLM

FIXTURES = Path(__file__).resolve().parent.parent / "crates/flawlab-nn/tests/fixtures"
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

CODE = """static int copy_name(struct user *user, const char *name, size_t length)
{
\tchar buffer[128];
    if (name == NULL) {
        return -1;  /* naïve: 名前 🙂 */
    }
    memcpy(buffer, name, length);
    for (int i = 0; i <= 12; i++) user->total +=  1024 * buffer[i];
    return 0;
}"""
QUESTION = "Is the following function vulnerable? Answer with yes or no, then the lines: 3, 12, 7"
CHOICES = ["Yes", "No", "Medium severity", "Medium"]
LAST_NUMBER = 23
GREEDY_TOKENS = 12

Chat = list[dict[str, str]]


def chat(*contents: str) -> Chat:
    roles = ["user", "assistant"]
    return [
        {"role": roles[at % 2], "content": text} for at, text in enumerate(contents)
    ]


def chats(examples: int) -> list[Chat]:
    shots = [f"{QUESTION}\n{CODE}", "Yes"] * examples
    return [chat("Which line? 1, 2 or 12"), chat(*shots, f"{QUESTION}\n{CODE[:150]}")]


CHATML = (
    "{{ bos_token }}{% for message in messages %}\n"
    "<|im_start|>{{ message.role }}\n{{ message['content'] }}<|im_end|>\n"
    "  {% endfor %}\n"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# No system role, Python's string methods, and a space before each reply.
INSTRUCT = (
    "{{ bos_token }}{% for message in messages %}"
    "{% if message.role == 'user' %}{{ '[INST] ' + message.content.strip() + ' [/INST]' }}"
    "{% elif message.role == 'assistant' %}"
    "{% generation %}{{ ' ' + message.content + eos_token }}{% endgeneration %}"
    "{% else %}{{ raise_exception('only user and assistant') }}{% endif %}{% endfor %}"
)
CORPUS = [CODE, QUESTION, "system user assistant", *CHOICES, "10 11 12 20 21"] * 4


def byte_tokenizer(most_digits: int) -> Any:
    """Byte-level pairs, as in SmolLM2 (one digit to a token) and Llama 3 (three)."""
    tokenizer = Tokenizer(models.BPE())
    digits = pre_tokenizers.Split(Regex(rf"\d{{1,{most_digits}}}"), "isolated")
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([digits, as_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<s>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    return finish(tokenizer, "<|im_end|>", CHATML)


def piece_tokenizer() -> Any:
    """Pieces that mark their spaces and fall back on bytes, as in Llama 2 and Mistral."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Digits(individual_digits=True)]
    )
    corpus = [text.encode("ascii", "ignore").decode() for text in CORPUS]
    learner.train_from_iterator(
        corpus, trainers.BpeTrainer(vocab_size=140, show_progress=False)
    )
    learnt = json.loads(learner.to_str())["model"]
    pieces = [
        "<s>",
        "</s>",
        *(f"<0x{byte:02X}>" for byte in range(256)),
        *learnt["vocab"],
    ]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    merges = [tuple(merge) for merge in learnt["merges"]]
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, byte_fallback=True))
    tokenizer.add_special_tokens(["<s>", "</s>"])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(
        prepend_scheme="first", split=False
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", left=1),
        ]
    )
    return finish(tokenizer, "</s>", INSTRUCT)


def finish(tokenizer: Tokenizer, end: str, template: str) -> Any:
    """Both the tokenizer and the template add a start token, and only one may remain."""
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A", special_tokens=[("<s>", 0)]
    )
    return ChatTokenizer(
        tokenizer_object=tokenizer,
        bos_token="<s>",
        eos_token=end,
        chat_template=template,
    )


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


def tiny_models() -> list[Tiny]:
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


def save(tiny: Tiny, folder: Path) -> None:
    settings = {
        "vocab_size": len(tiny.tokenizer),
        "hidden_size": 24,
        "intermediate_size": 37,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 8192,
        "tie_word_embeddings": True,
        "bos_token_id": tiny.tokenizer.bos_token_id,
        "eos_token_id": tiny.tokenizer.eos_token_id,
    }
    config = transformers.AutoConfig.for_model(
        tiny.model_type, **(settings | tiny.settings)
    )
    model = Model.from_config(config)
    # Fresh norms are all ones and fresh biases all zeros, which would hide their absence.
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        parameter.data.normal_(1.0 if "norm" in name else 0.0, 0.3)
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


@torch.no_grad()
def case(model: Any, tokenizer: Any, messages: Chat, stride: int) -> dict[str, Any]:
    """Everything is computed from whole sequences, one at a time."""
    text = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=False
    )
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)[
        "input_ids"
    ]
    space = " " if text.endswith("]") else ""
    digits = [
        index
        for piece, index in tokenizer.get_vocab().items()
        if piece[0] in "0123456789"
    ]

    def score(reply: str, ends_number: bool = False) -> float:
        whole = tokenizer(text + space + reply, add_special_tokens=False)["input_ids"]
        assert whole[: len(ids)] == ids
        tokens = whole[len(ids) :]
        logits = model(torch.tensor([whole]), logits_to_keep=len(tokens) + 1).logits[0]
        log_probs = logits.double().log_softmax(-1)
        total = sum(log_probs[at, token].item() for at, token in enumerate(tokens))
        if ends_number:
            total += (-log_probs[-1, digits].exp().sum()).log1p().item()
        return float(round(total, 5))

    prompt = torch.tensor([ids])
    logits = model(prompt, logits_to_keep=1).logits[0, -1]
    greedy = model.generate(prompt, do_sample=False, max_new_tokens=GREEDY_TOKENS)[
        0, len(ids) :
    ]
    last = LAST_NUMBER if stride == 1 or len(ids) < 100 else 0
    return {
        "messages": messages,
        "text": text,
        "ids": ids,
        "logits": [round(logit, 5) for logit in logits[::stride].tolist()],
        "greedy": tokenizer.decode(greedy, skip_special_tokens=True).removeprefix(" "),
        "greedy_tokens": len(greedy),
        "choices": [score(choice) for choice in CHOICES],
        "numbers": [
            score(str(number), ends_number=True) for number in range(1, last + 1)
        ],
    }


def expected(model: Any, tokenizer: Any, examples: int, stride: int) -> dict[str, Any]:
    libraries = [transformers, tokenizers, torch]
    return {
        "made_with": {library.__name__: library.__version__ for library in libraries},
        "logit_stride": stride,
        "max_output": GREEDY_TOKENS,
        "choices": CHOICES,
        "cases": [
            case(model, tokenizer, messages, stride) for messages in chats(examples)
        ],
    }


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")


def main() -> None:
    for tiny in tiny_models():
        folder = FIXTURES / tiny.name
        shutil.rmtree(folder, ignore_errors=True)
        save(tiny, folder)
        model = Model.from_pretrained(folder, dtype=torch.float32)
        tokenizer = ChatTokenizer.from_pretrained(folder)
        write_json(
            folder / "expected.json", expected(model, tokenizer, examples=2, stride=1)
        )

    model = Model.from_pretrained(REAL_MODEL, dtype=torch.float32)
    # Transformers 5's AutoTokenizer would drop the step of tokenizer.json that isolates digits.
    tokenizer = ChatTokenizer.from_pretrained(REAL_MODEL)
    write_json(
        FIXTURES / "smollm2.json", expected(model, tokenizer, examples=4, stride=97)
    )


if __name__ == "__main__":
    main()
