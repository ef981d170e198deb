"""Make the fixtures for checkpoints as they are published: old formats, adapters and beams.

    pip install torch transformers peft sentencepiece protobuf
    python scripts/make_checkpoint_fixtures.py

The tokenizers are trained on a few lines and the weights are random. The expected values are what
Transformers and PEFT compute from the saved weights, in float32.
"""

import contextlib
import io
import json
import shutil
import tempfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import peft
import sentencepiece
import tokenizers
import torch
import transformers
from safetensors.torch import save_file

FIXTURES = (
    Path(__file__).resolve().parent.parent
    / "crates/flawlab-nn/tests/fixtures/published"
)

CODE = """static int copy_name(struct user *user, const char *name, size_t length)
{
\tchar buffer[128];
    if (name == NULL) {
        return -1;  /* It isn't a naïve Name */
    }
    memcpy(buffer, name, length);
    for (int i = 0; i < 12; i++) user->total +=  1024 * buffer[i];
    return 0;
}"""
CORPUS = [*CODE.splitlines(), "Is abcdef vulnerable? Yes or No: 3, 12, 7"] * 8
TEXTS = [
    CODE,
    CODE.replace("\n", "\r\n"),
    "",
    "\n\n  \t int   x =\u00a01 ;\f\n \n         y \u2028  ",
    'puts("Naïve nai\u0308ve ﬁle Ａ 名前 🙂 ▁\x7f"); // extra_name 1234567',
]
PROMPTS = ["int x = 12;\nIs it vulnerable:", "char buffer[128];\nName:"]
CHOICES = ["Yes", "No", "user name"]
# A small stand-in for sentencepiece's table of characters, which takes 240 kB.
CHARACTER_RULES = ["9\t20", "A\t20", "C\t20", "D\t20", "A0\t20", "2028\t20", "2581\t20"]
CHARACTER_RULES += ["7F\t", "FB01\t66 69", "FF21\t41", "69 308\tEF"]


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")


def start(name: str, model_type: str, **settings: object) -> Path:
    folder = FIXTURES / name
    folder.mkdir(parents=True)
    write_json(folder / "config.json", {"model_type": model_type})
    if settings:
        write_json(folder / "tokenizer_config.json", settings)
    return folder


def byte_pairs(folder: Path, special: list[str]) -> None:
    trainable = tokenizers.ByteLevelBPETokenizer()
    trainable.train_from_iterator(
        [CODE, *CORPUS], vocab_size=330, special_tokens=special, show_progress=False
    )
    trainable.save_model(str(folder))


def sentence_pieces(path: Path, normalise: bool, **settings: object) -> None:
    model = io.BytesIO()
    # The model records the name of its file of rules.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("rules.tsv").write_text("\n".join(CHARACTER_RULES) + "\n")
        if normalise:
            settings["normalization_rule_tsv"] = "rules.tsv"
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS),
            model_writer=model,
            hard_vocab_limit=False,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **settings,
        )
    path.write_bytes(model.getvalue())


def make_tokenizers() -> None:
    """Each is laid out as the model of the study that has its kind."""
    fairseq = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    byte_pairs(start("roberta", "roberta", model_max_length=512), fairseq)
    byte_pairs(start("gpt2", "gpt2"), ["<|endoftext|>"])

    added = {"330": {"content": "<|im_end|>", "special": True}}
    folder = start("qwen2", "qwen2", added_tokens_decoder=added, eos_token="<|im_end|>")
    byte_pairs(folder, ["<|endoftext|>"])

    folder = start("codet5", "t5", tokenizer_class="RobertaTokenizer")
    byte_pairs(folder, ["<pad>", "<s>", "</s>", "<unk>", "<mask>", "<extra_id_0>"])
    write_json(folder / "added_tokens.json", {"<fix>": 331, "extra_name": 330})
    mask = {"content": "<mask>", "lstrip": True}
    further = ["<extra_id_0>", "<fix>", "<new>"]
    write_json(
        folder / "special_tokens_map.json",
        {"mask_token": mask, "additional_special_tokens": further},
    )

    for name, lower in [("bert", True), ("bert-cased", False)]:
        trainable = tokenizers.BertWordPieceTokenizer(lowercase=lower)
        trainable.train_from_iterator(CORPUS, vocab_size=130, show_progress=False)
        trainable.save_model(str(start(name, "bert", do_lower_case=lower)))

    folder = start(
        "llama", "llama", tokenizer_class="LlamaTokenizer", add_bos_token=True
    )
    sentence_pieces(
        folder / "tokenizer.model",
        normalise=False,
        model_type="bpe",
        vocab_size=370,
        byte_fallback=True,
        split_digits=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
    )
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentence_pieces(start("t5", "t5") / "spiece.model", True, vocab_size=110, **ids)
    for name, kind, settings in [
        ("plbart", "bpe", {"src_lang": "java"}),
        ("plbart-multi", "unigram", {"language_codes": "multi"}),
    ]:
        path = start(name, "plbart", **settings) / "sentencepiece.bpe.model"
        sentence_pieces(path, True, model_type=kind, vocab_size=110)


def tokenizer_of(name: str) -> Any:
    return transformers.AutoTokenizer.from_pretrained(FIXTURES / name)


def expected_tokens(name: str) -> dict[str, Any]:
    tokenizer = tokenizer_of(name)
    vocabulary = tokenizer.get_vocab()
    special = [*tokenizer.all_special_tokens, "<mask>"]
    return {
        "ids": [tokenizer(text)["input_ids"] for text in TEXTS],
        "cut": tokenizer(CODE, truncation=True, max_length=20)["input_ids"],
        "unknown": tokenizer(TEXTS[-1])["input_ids"].count(tokenizer.unk_token_id),
        "special": {text: vocabulary[text] for text in special if text in vocabulary},
    }


def randomise(model: Any, only_trainable: bool = False) -> Any:
    """Fresh norms are all ones and an adapter's product is zero, which would hide their absence."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_gain = name.endswith("weight") and parameter.dim() == 1
        # With weak layers, a model only repeats its last token.
        spread = 0.7 if 16 < parameter.numel() < 1500 else 0.3
        if parameter.requires_grad or not only_trainable:
            parameter.data.normal_(1.0 if is_gain else 0.0, spread)
    return model


def random_model(name: str, kind: Any, dtype: torch.dtype, **settings: Any) -> Any:
    config = kind.config_class(
        vocab_size=len(tokenizer_of(name)), architectures=[kind.__name__], **settings
    )
    config.save_pretrained(FIXTURES / name)
    return randomise(kind(config)).to(dtype)


def save_bin(state: Any, path: Path, zipped: bool, protocol: int = 2) -> None:
    torch.save(
        state, path, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped
    )


def make_models() -> None:
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes["max_position_embeddings"] = 130
    llama = random_model(
        "llama",
        transformers.LlamaForCausalLM,
        torch.bfloat16,
        intermediate_size=24,
        tie_word_embeddings=True,
        **sizes,
    )
    state = llama.state_dict()
    shards = {name: f"pytorch_model-{1 + ('.1.' in name)}.bin" for name in state}
    for shard in set(shards.values()):
        part = {name: state[name] for name in state if shards[name] == shard}
        save_bin(part, FIXTURES / "llama" / shard, zipped=True)
    index = {"metadata": {}, "weight_map": shards}
    write_json(FIXTURES / "llama/pytorch_model.bin.index.json", index)

    ends = {"bos_token_id": 0, "eos_token_id": 0}
    gpt2 = random_model(
        "gpt2", transformers.GPT2LMHeadModel, torch.float16, **ends, **sizes
    )
    roberta = random_model(
        "roberta",
        transformers.RobertaModel,
        torch.float16,
        intermediate_size=24,
        **sizes,
    )
    # As GPT-2 and CodeBERT are published: with no head and no prefix.
    for name, body in [("gpt2", gpt2.transformer), ("roberta", roberta)]:
        save_bin(body.state_dict(), FIXTURES / name / "pytorch_model.bin", zipped=True)

    t5 = random_model(
        "t5",
        transformers.T5ForConditionalGeneration,
        torch.float16,
        d_model=16,
        d_kv=6,
        d_ff=24,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
    )
    save_bin(t5.state_dict(), FIXTURES / "t5/pytorch_model.bin", zipped=True)


def save_in_old_format() -> None:
    """Comes last, since Transformers no longer loads the format from before PyTorch 1.6."""
    for name in [
        "llama/pytorch_model-2",
        "gpt2/pytorch_model",
        "roberta/pytorch_model",
    ]:
        path = FIXTURES / f"{name}.bin"
        save_bin(torch.load(path), path, zipped=False)


def make_views() -> None:
    """Tensors that share a storage, start inside it, or skip through it."""
    folder = start("views", "llama")
    torch.manual_seed(0)
    flat = torch.randn(60)
    floats = {
        "first": flat[:24].view(4, 6),
        "tied": flat[:24].view(4, 6),
        "transposed": flat[24:36].view(3, 4).t(),
        "strided": flat.view(3, 4, 5)[1:, ::2, 1:4].permute(2, 0, 1),
        "half": torch.randn(2, 3).half()[:, 1],
        "parameter": torch.nn.Parameter(torch.randn(5).bfloat16()),
        "scalar": flat[59],
    }
    copies = {
        name: tensor.detach().contiguous().clone() for name, tensor in floats.items()
    }
    save_file(copies, folder / "expected.safetensors")
    state = OrderedDict(floats)
    state["position_ids"] = torch.arange(4).expand(1, -1)
    state["mask"] = torch.ones(3, dtype=torch.bool)
    state["repeated"] = flat[:1].expand(1 << 20, 1 << 20)
    for name, zipped in [("zip", True), ("legacy", False)]:
        for protocol in [2, 4]:
            save_bin(state, folder / f"{name}-{protocol}.bin", zipped, protocol)
    save_bin(torch.nn.Linear(2, 2), folder / "module.bin", zipped=True)
    save_bin({"model": floats, "epoch": 1}, folder / "training-state.bin", zipped=True)


def load(name: str, classes: int = 0) -> Any:
    kind: Any = transformers.AutoModelForCausalLM
    if classes:
        kind = transformers.AutoModelForSequenceClassification
    elif name == "t5":
        kind = transformers.AutoModelForSeq2SeqLM
    labels = {"num_labels": classes} if classes else {}
    return kind.from_pretrained(FIXTURES / name, dtype=torch.float32, **labels).eval()


def choice_log_probs(model: Any, name: str, prompt: str) -> list[float]:
    tokenizer = tokenizer_of(name)
    ids = tokenizer(prompt)["input_ids"]
    totals = []
    for choice in CHOICES:
        if name == "t5":
            reply = tokenizer(choice, add_special_tokens=False)["input_ids"]
            inputs = {"input_ids": [ids], "decoder_input_ids": [[0, *reply]]}
        else:
            inputs = {"input_ids": [tokenizer(f"{prompt} {choice}")["input_ids"]]}
            reply = inputs["input_ids"][0][len(ids) :]
        logits = model(
            **{key: torch.tensor(rows) for key, rows in inputs.items()}
        ).logits
        steps = logits[0, -len(reply) - 1 : -1].log_softmax(-1)
        totals.append(round(steps[range(len(reply)), reply].sum().item(), 5))
    return totals


def class_log_probs(model: Any, name: str, prompt: str) -> list[float]:
    ids = torch.tensor([tokenizer_of(name)(prompt)["input_ids"]])
    log_probs = model(input_ids=ids).logits[0].log_softmax(-1)
    return [round(log_prob, 5) for log_prob in log_probs.tolist()]


def adapter(
    name: str, base: str, classes: int = 0, **settings: Any
) -> list[list[float]]:
    """Saves an adapter, and returns what PEFT computes once it has loaded it again."""

    def fresh() -> Any:
        model = load(base, classes)
        if name == "lora-resized":
            model.resize_token_embeddings(model.config.vocab_size + 3)
        return model

    task = "SEQ_CLS" if classes else "SEQ_2_SEQ_LM" if base == "t5" else "CAUSAL_LM"
    config = peft.LoraConfig(task_type=task, r=2, lora_alpha=3, **settings)
    folder = FIXTURES / name
    trained = randomise(peft.get_peft_model(fresh(), config), only_trainable=True)
    trained.save_pretrained(folder, safe_serialization=base != "gpt2")
    (folder / "README.md").unlink()
    written = json.loads((folder / "adapter_config.json").read_text())
    written["base_model_name_or_path"] = f"../{base}"
    written["target_modules"].sort()
    (folder / "adapter_config.json").write_text(json.dumps(written, indent=2) + "\n")

    model = peft.PeftModel.from_pretrained(fresh(), folder).eval()
    measure = class_log_probs if classes else choice_log_probs
    return [measure(model, base, prompt) for prompt in PROMPTS]


def make_adapters() -> dict[str, list[list[float]]]:
    adapters: dict[str, dict[str, Any]] = {
        "lora-llama": {
            "base": "llama",
            "target_modules": ["q_proj", "v_proj", "up_proj", "down_proj"],
            "use_rslora": True,
            "rank_pattern": {"layers.1.self_attn.v_proj": 5, "proj": 7},
            "alpha_pattern": {r"^model.layers.0.*_proj": 1.5},
            "modules_to_save": ["post_attention_layernorm"],
        },
        "lora-embeddings": {"base": "llama", "target_modules": ["embed_tokens"]},
        "lora-resized": {"base": "llama", "target_modules": ["k_proj"]},
        "lora-copied": {
            "base": "llama",
            "target_modules": ["o_proj"],
            "modules_to_save": ["embed_tokens"],
        },
        "lora-gpt2": {
            "base": "gpt2",
            "target_modules": ["c_attn", "c_proj", "lm_head"],
            "fan_in_fan_out": True,
            "bias": "all",
        },
        "lora-t5": {"base": "t5", "target_modules": ["q", "v", "wo"]},
        "classifier-llama": {
            "base": "llama",
            "classes": 2,
            "target_modules": ["v_proj"],
        },
        "classifier-roberta": {
            "base": "roberta",
            "classes": 3,
            "target_modules": ["query", "value"],
        },
    }
    return {name: adapter(name, **settings) for name, settings in adapters.items()}


def beam_cases(name: str) -> dict[str, Any]:
    model, tokenizer = load(name), tokenizer_of(name)

    def generate(prompt: str, **settings: Any) -> list[int]:
        ids = torch.tensor([tokenizer(prompt)["input_ids"]])
        whole = model.generate(
            ids, attention_mask=torch.ones_like(ids), tokenizer=tokenizer, **settings
        )
        return list(whole[0, 1 if name == "t5" else ids.shape[1] :].tolist())

    # Tokens that turn up late in a reply become end tokens, so that beams end at different lengths.
    ends = [tokenizer.eos_token_id]
    for prompt in PROMPTS:
        ends += list(dict.fromkeys(generate(prompt, num_beams=3, max_new_tokens=16)))[
            -2:
        ]
    ends = sorted(set(ends))

    def search(prompt: str, beams: int, most: int, stop: list[str]) -> dict[str, Any]:
        reply = generate(
            prompt,
            num_beams=beams,
            max_new_tokens=most,
            eos_token_id=ends,
            stop_strings=stop or None,
        )
        # What flawlab shows: no end token, no first space and nothing from a stop string on.
        shown = [token for token in reply if token not in ends]
        text = tokenizer.decode(shown, skip_special_tokens=True)
        text = text.removeprefix(" ") if name == "gpt2" else text
        for string in stop:
            text = text.split(string)[0]
        request = {"prompt": prompt, "beams": beams, "max_output": most, "stop": stop}
        return {**request, "text": text, "tokens": len(reply)}

    cases = []
    for prompt in PROMPTS:
        for beams, most in [(1, 12), (2, 12), (3, 1), (3, 16), (4, 40), (10, 20)]:
            cases.append(search(prompt, beams, most, []))
        letters = [
            letter for letter in cases[-2]["text"] if letter in CODE.replace(" ", "")
        ]
        cases += [search(prompt, 4, 40, [letter]) for letter in letters[-1:]]
    return {"end_tokens": ends, "cases": cases}


def main() -> None:
    shutil.rmtree(FIXTURES, ignore_errors=True)
    make_tokenizers()
    names = sorted(folder.name for folder in FIXTURES.iterdir())
    make_models()
    make_views()
    generators = ["llama", "gpt2", "t5"]
    libraries = [transformers, peft, sentencepiece, tokenizers, torch]
    adapters = make_adapters()
    with torch.no_grad():
        bases = {
            name: [choice_log_probs(load(name), name, prompt) for prompt in PROMPTS]
            for name in generators
        }
        expected = {
            "made_with": {
                library.__name__: library.__version__ for library in libraries
            },
            "texts": TEXTS,
            "tokenizers": {name: expected_tokens(name) for name in names},
            "prompts": PROMPTS,
            "choices": CHOICES,
            "log_probs": bases | adapters,
            "beams": {name: beam_cases(name) for name in generators},
        }
    write_json(FIXTURES / "expected.json", expected)
    save_in_old_format()


if __name__ == "__main__":
    main()
