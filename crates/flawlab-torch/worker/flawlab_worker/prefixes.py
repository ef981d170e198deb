"""The KV caches of the prefixes that a batch's prompts share."""

import copy

import torch
from transformers import Cache, DynamicCache

from .architecture import text_stack
from .forward import Model


class Prefixes:
    """A prefix is a list of segments, such as the few-shot examples and then one function.

    The cache after each segment of the last prefix is kept, since the next one mostly starts alike.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._kept: list[tuple[list[int], Cache]] = []

    def cache(self, segments: list[list[int]], rows: int) -> Cache:
        """A new cache that holds the prefix once for each row."""
        for depth, segment in enumerate(segments):
            if depth < len(self._kept) and self._kept[depth][0] == segment:
                continue
            del self._kept[depth:]
            cache = self._copy(depth)
            ids = torch.tensor([segment], device=self._model.device)
            text_stack(self._model.network)(input_ids=ids, cache=cache, use_cache=True)
            self._kept.append((segment, cache))
        cache = self._copy(len(segments))
        if segments and rows > 1:
            cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self._model.device))
        return cache

    def _copy(self, segments: int) -> Cache:
        if segments == 0:
            return DynamicCache(config=self._model.network.config)
        _, cache = self._kept[segments - 1]
        return copy.deepcopy(cache)
