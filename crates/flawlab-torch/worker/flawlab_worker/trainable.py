"""Making the model that is trained from its base: a new head, LoRA, and the dropout rates."""

from typing import Any

import peft
import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_MAPPING,
    EncoderDecoderModel,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.pytorch_utils import Conv1D

from .architecture import Architecture
from .errors import UnsupportedError
from .loading import IsOptional, head_modules, is_of_head, is_quantized, load_weights, with_adapter
from .protocol import Lora, TrainerSpec

PEFT_TASKS = {"sequence_classes": "SEQ_CLS", "token_classes": "TOKEN_CLS"}
# A pooler is trained whole, and Mamba's kernels read these weights past any adapter.
NOT_ADAPTED = (".pooler.", ".mixer.out_proj", ".mamba.out_proj")


def build(
    spec: TrainerSpec, architecture: Architecture, device: torch.device
) -> tuple[PreTrainedModel, peft.PeftModel | None]:
    """Returns the network, and PEFT's wrapper if the result is saved as an adapter."""
    # Every process draws the same new weights.
    torch.manual_seed(spec["seed"])
    if spec["dropout"] is not None:
        _set_dropout(architecture.config, spec["dropout"])
    # A model that has to be sharded does not fit one device whole.
    placement = torch.device("cpu") if spec["is_sharded"] else device

    def load(model_class: Any, config: PreTrainedConfig, is_new: IsOptional) -> PreTrainedModel:
        files, dtype = spec["model"], spec["dtype"]
        loaded = load_weights(
            model_class, config, files, dtype, device, placement, is_new, spec["adds_decoder"]
        )
        return with_adapter(loaded, files, merges=True).requires_grad_(not is_quantized(loaded))

    classifies = architecture.head in PEFT_TASKS
    if spec["adds_decoder"]:
        config = architecture.config
        encoder = load(MODEL_MAPPING[type(config.encoder)], config.encoder, lambda _, name: "pooler." in name)
        # Cross-attention is new, and so is the head if the base has none.
        decoder = load(MODEL_FOR_CAUSAL_LM_MAPPING[type(config.decoder)], config.decoder, lambda *_: True)
        network = EncoderDecoderModel(config, encoder=encoder, decoder=decoder)
    else:
        network = load(
            architecture.model_class(),
            architecture.config,
            lambda model, name: classifies and is_of_head(model, name),
        )
    if is_quantized(network) and spec["lora"] is None:
        raise UnsupportedError("its weights are quantised, so only --method lora can train it")

    for name, module in network.named_modules():
        if isinstance(module, torch.nn.Dropout) and classifies and is_of_head(network, f"{name}."):
            chosen = module.p if spec["dropout"] is None else spec["dropout"]
            module.p = chosen if spec["has_head_dropout"] else 0.0

    adapter = (
        None if spec["lora"] is None else _add_lora(network, architecture, spec["lora"], spec["adds_decoder"])
    )
    for parameter in network.parameters():
        # Small updates would vanish in sixteen bits.
        if parameter.requires_grad:
            parameter.data = parameter.data.float()
    return network, adapter


def _set_dropout(config: PreTrainedConfig, rate: float) -> None:
    for key, value in vars(config).items():
        if isinstance(value, PreTrainedConfig):
            _set_dropout(value, rate)
        elif ("dropout" in key or "pdrop" in key) and not isinstance(value, bool):
            setattr(config, key, rate)


def _add_lora(
    network: PreTrainedModel, architecture: Architecture, lora: Lora, adds_decoder: bool
) -> peft.PeftModel | None:
    """Adapts each linear layer that text passes through. A new head or decoder is trained whole."""
    body = network.encoder if adds_decoder else network.base_model
    inside = set(getattr(body, "language_model", body).modules()) - {network.get_output_embeddings()}
    targets = {
        name: module
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Linear | Conv1D)
        and module in inside
        and not any(part in name for part in NOT_ADAPTED)
    }
    config = peft.LoraConfig(
        r=lora["rank"],
        lora_alpha=lora["alpha"],
        target_modules=list(targets),
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in targets.values()),
    )
    if adds_decoder:
        peft.inject_adapter_in_model(config, network)
        network.decoder.requires_grad_(True)
        return None
    if architecture.head in PEFT_TASKS:
        config.task_type = PEFT_TASKS[architecture.head]
        heads = [name for name in head_modules(network) if list(network.get_submodule(name).parameters())]
        # PEFT finds a module that it trains whole by the end of its name.
        config.modules_to_save = [name.rpartition(".")[2] for name in heads]
    else:
        config.task_type = "CAUSAL_LM" if architecture.kind == "decoder" else "SEQ_2_SEQ_LM"
    return peft.get_peft_model(network, config)
