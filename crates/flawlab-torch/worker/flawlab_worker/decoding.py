"""A batch of sequences that grow by one token at each step."""

from typing import Any

import torch
from torch import Tensor

from .forward import Model, pad
from .prefixes import Prefixes
from .protocol import Row


class DecodingBatch:
    """The KV cache of a batch. Each method returns the logits of every row's next token."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._takes_positions = model.takes("position_ids")
        self._is_padded = False
        self._cache: Any = None
        # For an encoder-decoder, the encoder's states and their mask.
        self._encoded: tuple[Tensor, Tensor] | None = None
        # The tokens after the prefix, and the mask of all the tokens.
        self._ids = self._mask = torch.empty(0)

    def start(self, prefixes: Prefixes, segments: list[list[int]], rows: list[Row], columns: int) -> Tensor:
        """Reads the prompts, at most `columns` tokens of each at a time."""
        model = self._model
        if rows[0]["encoder"]:
            _, mask = pad([row["encoder"] for row in rows], model.padding)
            self._encoded = model.run_text_stack(rows), mask.to(model.device)
        if segments:
            self._cache = prefixes.cache(segments, len(rows))
        ids, mask = pad([row["tokens"] for row in rows], model.padding, on_left=True)
        self._is_padded = not mask.all()
        self._ids = ids[:, :0].to(model.device)
        self._mask = torch.ones(len(rows), sum(map(len, segments)), dtype=torch.long, device=model.device)
        for start in range(0, ids.shape[1], columns):
            logits = self._extend(ids[:, start : start + columns], mask[:, start : start + columns])
        return logits

    def step(self, parents: list[int], tokens: list[int]) -> Tensor:
        """Makes each new row of a row of the last step, and one more token."""
        if parents != list(range(len(self._ids))):
            kept = torch.tensor(parents, device=self._model.device)
            self._ids, self._mask = self._ids[kept], self._mask[kept]
            if self._cache is not None:
                self._cache.reorder_cache(kept)
            if self._encoded is not None:
                states, mask = self._encoded
                self._encoded = states[kept.to(states.device)], mask[kept]
        ids = torch.tensor(tokens)[:, None]
        return self._extend(ids, torch.ones_like(ids))

    def _extend(self, ids: Tensor, mask: Tensor) -> Tensor:
        model = self._model
        ids = ids.to(model.device)
        self._ids = torch.cat([self._ids, ids], dim=1)
        self._mask = torch.cat([self._mask, mask.to(model.device)], dim=1)
        inputs: dict[str, Any] = {"use_cache": model.uses_cache}
        if model.uses_cache:
            inputs["cache"] = self._cache
        else:
            ids = self._ids
        if self._encoded is not None:
            states, encoder_mask = self._encoded
            inputs |= {"encoder_outputs": (states,), "attention_mask": encoder_mask, "decoder_input_ids": ids}
        else:
            # A model that cannot be padded may not expect a mask either.
            inputs |= {"input_ids": ids, "attention_mask": self._mask if self._is_padded else None}
            if self._takes_positions:
                inputs["position_ids"] = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        with model.logits_only_at([(row, -1) for row in range(len(ids))]):
            output = model.network(**inputs)
        self._cache = output.cache if model.uses_cache else None
        logits: Tensor = output.logits[0]
        return logits.float()
