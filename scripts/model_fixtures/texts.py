"""The texts that the fixtures are asked about, and tiny tokenizers for them."""

import json
import re
import string
from typing import Any

import transformers
from tokenizers import (
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

# Its constructor has no type annotations.
FastTokenizer: Any = transformers.PreTrainedTokenizerFast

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
    trainable = Tokenizer(models.BPE())
    trainable.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Digits(individual_digits=True)]
    )
    corpus = [text.encode("ascii", "ignore").decode() for text in CORPUS]
    trainable.train_from_iterator(
        corpus, trainers.BpeTrainer(vocab_size=140, show_progress=False)
    )
    learnt = json.loads(trainable.to_str())["model"]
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
    return FastTokenizer(
        tokenizer_object=tokenizer,
        bos_token="<s>",
        eos_token=end,
        chat_template=template,
    )


WORDS = sorted(set(re.findall("[A-Za-z]{2,}", " ".join(CORPUS))))
LETTERS = string.ascii_letters + string.digits + string.punctuation


def framed(tokenizer: Tokenizer, frame: str, **roles: str) -> Any:
    """`frame` says which special tokens stand around a text, which is `$A`."""
    special = [token for token in frame.split() if token != "$A"]
    tokenizer.add_special_tokens([*roles.values(), *special])
    ids = [(token, tokenizer.token_to_id(token)) for token in special]
    tokenizer.post_processor = processors.TemplateProcessing(frame, special_tokens=ids)
    return FastTokenizer(tokenizer_object=tokenizer, **roles)


def roberta_tokenizer(frame: str = "<s> $A </s>") -> Any:
    """Byte-level pairs between two special tokens, as in CodeBERT, CodeT5 and BART."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=340,
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    return framed(
        tokenizer, frame, bos_token="<s>", pad_token="<pad>", eos_token="</s>"
    )


def unigram_tokenizer(frame: str = "$A </s>") -> Any:
    """Pieces with no braces and no bytes to fall back on, as in T5."""
    letters = [letter for letter in LETTERS if letter not in "{}<"]
    pieces = ["<pad>", "</s>", "<unk>", "▁", *letters, *(f"▁{word}" for word in WORDS)]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 2))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.decoder = decoders.Metaspace()
    return framed(
        tokenizer, frame, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )


def word_piece_tokenizer() -> Any:
    """Words and their endings, as in BERT."""
    endings = (f"##{letter}" for letter in LETTERS if letter.isalnum())
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *LETTERS, *endings, *WORDS]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return framed(tokenizer, "[CLS] $A [SEP]", pad_token="[PAD]", unk_token="[UNK]")
