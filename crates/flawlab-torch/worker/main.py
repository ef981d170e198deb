"""Starts the worker through which flawlab drives PyTorch."""

from flawlab_worker.server import serve

serve()
