"""What Transformers computes, from whole sequences and one at a time."""

from typing import Any

import torch

from .texts import CHOICES, CODE, QUESTION, Chat, chats

LAST_NUMBER = 23
GREEDY_TOKENS = 12
Json = dict[str, Any]


def waves(count: int) -> torch.Tensor:
    """Numbers that look random, and that the tests can make again."""
    return torch.arange(count, dtype=torch.float64).square().sin().float()


def digest(tensor: Any) -> list[float]:
    """Its length, and its product with `waves`."""
    flat = tensor.detach().flatten()
    return [float(f"{value:.5g}") for value in (flat.norm(), flat @ waves(len(flat)))]


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.tolist()]


def prompt_text(tokenizer: Any, messages: Chat) -> str:
    if tokenizer.chat_template:
        return str(
            tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=False
            )
        )
    layouts = {"user": "{}\nAnswer:", "assistant": " {}\n\n"}
    return "".join(
        layouts[turn["role"]].format(turn["content"].rstrip()) for turn in messages
    )


class Prompt:
    """An encoder reads `source`, if the model has one, and the decoder starts with `start`."""

    def __init__(self, model: Any, tokenizer: Any, messages: Chat) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.text = prompt_text(tokenizer, messages)
        ids = tokenizer(
            self.text, add_special_tokens=not tokenizer.chat_template
        ).input_ids
        self.source: list[int] = []
        self.start: list[int] = ids
        if model.config.is_encoder_decoder:
            settings = model.generation_config
            forced = [settings.decoder_start_token_id, settings.forced_bos_token_id]
            self.source, self.start = (
                ids,
                [token for token in forced if token is not None],
            )

    def logits(self, reply: list[int]) -> Any:
        """Those before each token of the reply, and after the last."""
        tokens = torch.tensor([self.start + reply])
        if self.source:
            output = self.model(torch.tensor([self.source]), decoder_input_ids=tokens)
        else:
            output = self.model(tokens, logits_to_keep=len(reply) + 1)
        return output.logits[0, -len(reply) - 1 :]

    def greedy(self) -> list[int]:
        plainly = {
            "do_sample": False,
            "num_beams": 1,
            "min_length": 0,
            "no_repeat_ngram_size": 0,
        }
        self.model.generation_config.forced_eos_token_id = None
        # Transformers counts the start token that it forces as output.
        forced = len(self.start) - 1 if self.source else 0
        prompt = torch.tensor([self.source or self.start])
        output = self.model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=GREEDY_TOKENS + forced,
            **plainly,
        )
        return list(output[0, len(self.start) :].tolist())

    def reply_tokens(self, reply: str) -> list[int]:
        if self.source:
            # As a target for training, up to its end token.
            target = self.tokenizer(reply).input_ids
            target = target[: target.index(self.tokenizer.eos_token_id)]
            return list(target[1:] if target[0] == self.start[-1] else target)
        space = " " if self.text.endswith(("]", ":")) else ""
        whole = self.tokenizer(
            self.text + space + reply, add_special_tokens=False
        ).input_ids
        assert whole[: len(self.start)] == self.start
        return list(whole[len(self.start) :])

    def score(self, reply: str, not_followed_by: list[int]) -> float:
        tokens = self.reply_tokens(reply)
        log_probs = self.logits(tokens).double().log_softmax(-1)
        total = sum(log_probs[at, token].item() for at, token in enumerate(tokens))
        total += (-log_probs[-1, not_followed_by].exp().sum()).log1p().item()
        return float(round(total, 5))


def replies(model: Any, tokenizer: Any, examples: int, stride: int) -> Json:
    vocabulary = tokenizer.get_vocab()
    digits = [index for piece, index in vocabulary.items() if piece[0] in "0123456789"]
    cases = []
    for messages in chats(examples):
        prompt = Prompt(model, tokenizer, messages)
        ids, greedy = prompt.source + prompt.start, prompt.greedy()
        text = tokenizer.decode(
            greedy, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        last = LAST_NUMBER if stride == 1 or len(ids) < 100 else 0
        cases.append(
            {
                "messages": messages,
                "text": prompt.text,
                "ids": ids,
                "logits": rounded(prompt.logits([])[0, ::stride]),
                "greedy": text.removeprefix(" "),
                "greedy_tokens": len(greedy),
                "choices": [prompt.score(choice, []) for choice in CHOICES],
                "numbers": [
                    prompt.score(str(number), digits) for number in range(1, last + 1)
                ],
            }
        )
    return {
        "logit_stride": stride,
        "max_output": GREEDY_TOKENS,
        "choices": CHOICES,
        "cases": cases,
    }


def classes(model: Any, tokenizer: Any, window: int) -> Json:
    cases = []
    for code, most in [
        (QUESTION, None),
        ("x", None),
        (CODE, None),
        (CODE, 20),
        (CODE * 9, None),
    ]:
        ids = tokenizer(code, truncation=True, max_length=most or window).input_ids
        logits = model(torch.tensor([ids])).logits[0]
        unknown = ids.count(tokenizer.unk_token_id)
        cases.append(
            {
                "code": code,
                "max_tokens": most,
                "ids": ids,
                "logits": rounded(logits),
                "unknown": unknown,
            }
        )
    return {"cases": cases}


def gradients(model: Any, tokenizer: Any) -> Json:
    """Each parameter's gradient, by its length and its product with `waves`."""
    if model.can_generate():
        prompt, reply = Prompt(model, tokenizer, chats(0)[0]), [7, 5, 9, 30]
        ids, source = prompt.source + prompt.start + reply, len(prompt.source)
        logits = prompt.logits(reply)[-1]
    else:
        ids, source = tokenizer(CODE[:60]).input_ids, 0
        logits = model(torch.tensor([ids])).logits[0]
    (logits @ waves(len(logits) + 1)[1:]).backward()
    found = {
        name: digest(parameter.grad) for name, parameter in model.named_parameters()
    }
    return {"ids": ids, "source": source, "gradients": found}
