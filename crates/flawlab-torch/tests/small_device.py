"""Runs a worker as if its device were small: small_device.py TOKENS MAIN.

A batch of more than TOKENS tokens runs out of memory, as it would on a GPU.
"""

import runpy
import sys
from pathlib import Path

import torch

most, main = int(sys.argv[1]), Path(sys.argv[2])
embed = torch.nn.Embedding.forward


def forward(self, ids):
    if ids.numel() > most:
        Path("ran-out").touch()
        raise torch.OutOfMemoryError("CUDA out of memory")
    return embed(self, ids)


torch.nn.Embedding.forward = forward
sys.path[0] = str(main.parent)
runpy.run_path(str(main))
