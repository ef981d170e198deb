"""The fields of flawlab's requests. Rust's types of the same names say what each one means."""

from typing import Any, Literal, TypedDict

Dtype = Literal["f32", "bf16", "f16", "nf4"]


class ModelFiles(TypedDict):
    folder: str
    adapter: str | None
    config: dict[str, Any]
    trusts_code: bool


class Change(TypedDict):
    layer: int
    vectors: list[float]
    is_injected: bool


class Span(TypedDict):
    start: int
    end: int


class Probe(TypedDict):
    marked: Span
    end: int
    segment: Span
    segment_layer: int
    change: Change | None


class Row(TypedDict):
    encoder: list[int]
    tokens: list[int]
    reads: list[Span]
    probe: Probe | None


class Lora(TypedDict):
    rank: int
    alpha: float


class TrainerSpec(TypedDict):
    model: ModelFiles
    dtype: Dtype
    seed: int
    lora: Lora | None
    adds_decoder: bool
    dropout: float | None
    has_head_dropout: bool
    weight_decay: float
    clip: float
    checkpoints_activations: bool
    is_sharded: bool


class Contrast(TypedDict):
    kind: Literal["rdrop", "simdfe", "simcl"]
    vulnerable: list[bool]
    fixed: list[int]
    first_in_batch: int
    batch_size: int
    weight: float


class Pass(TypedDict):
    rows: list[Row]
    targets: list[int]
    weights: list[float]
    contrast: Contrast | None
    seed: int
