"""The terms that SVulD adds to the cross-entropy."""

import torch
from torch import Tensor
from torch.nn import functional

from .distributed import SumOverProcesses
from .protocol import Contrast

DIVERGENCE_WEIGHT = 0.1
CONTRAST_WEIGHT = 0.2
TEMPERATURE = 0.05


def contrastive_loss(contrast: Contrast, logits: Tensor, states: Tensor) -> Tensor:
    """The rows are each function, each function again under another dropout mask, and then the fixes."""
    count = len(contrast["vulnerable"])
    log_probs = logits.log_softmax(-1)
    p, q = log_probs[:count], log_probs[count : 2 * count]
    loss = DIVERGENCE_WEIGHT * ((p.exp() - q.exp()) * (p - q)).sum() / 2

    directions = functional.normalize(states.float(), dim=-1, eps=1e-8)
    first, second, fixes = directions[:count], directions[count : 2 * count], directions[2 * count :]
    if contrast["kind"] == "simdfe":
        added = _within_batch(contrast, first, second)
    elif contrast["kind"] == "simcl":
        is_safe = ~torch.tensor(contrast["vulnerable"], device=states.device)
        apart = ((1 - (first * second).sum(1)) * is_safe).sum()
        added = apart + (first[contrast["fixed"]] * fixes).sum(1).relu().sum()
    else:
        return contrast["weight"] * loss
    return contrast["weight"] * (loss + CONTRAST_WEIGHT * added / contrast["batch_size"])


def _within_batch(contrast: Contrast, first: Tensor, second: Tensor) -> Tensor:
    """InfoNCE against the second readings of the whole batch, which other processes have a part of."""
    places = contrast["first_in_batch"] + torch.arange(len(first), device=first.device)
    # A pass of no weight only keeps its process in step with the others.
    ours = second * (contrast["weight"] > 0)
    batch = SumOverProcesses.apply(
        second.new_zeros(contrast["batch_size"], second.shape[1]).index_add(0, places, ours)
    )
    return functional.cross_entropy(first @ batch.T / TEMPERATURE, places, reduction="sum")
