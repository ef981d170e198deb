"""Loading a checkpoint's weights, of which none may be left random."""

import copy
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peft
import torch
from transformers import BitsAndBytesConfig, GenerationConfig, PreTrainedConfig, PreTrainedModel

from .architecture import Architecture
from .channel import SCRATCH
from .errors import CheckpointError, UnsupportedError
from .protocol import Dtype, ModelFiles

ADAPTER_CONFIG = "adapter_config.json"
# These act in PEFT's wrapper, which is bypassed, or change the number of layers.
UNSUPPORTED_LORA = ("alora_invocation_tokens", "arrow_config", "layer_replication", "megatron_config")
# Weights may fill this share of one GPU. A larger model is spread over all of them.
MOST_OF_ONE_GPU = 0.8

IsOptional = Callable[[PreTrainedModel, str], bool]


def compute_dtype(dtype: Dtype, device: torch.device) -> torch.dtype:
    if dtype == "nf4":
        return torch.bfloat16 if has_bf16(device) else torch.float32
    return {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16}[dtype]


def has_bf16(device: torch.device) -> bool:
    if device.type not in ("cuda", "xpu"):
        return False
    return bool(torch.get_device_module(device).is_bf16_supported(including_emulation=False))


def head_modules(model: PreTrainedModel) -> list[str]:
    """The names of the modules that turn a classifier's hidden states into classes."""
    if model.base_model is model:
        return ["pooler"] if getattr(model, "pooler", None) is not None else []
    names = [name for name, child in model.named_children() if child is not model.base_model]
    if getattr(model.base_model, "pooler", None) is not None:
        names.append(f"{model.base_model_prefix}.pooler")
    return names


def is_of_head(model: PreTrainedModel, tensor: str) -> bool:
    return any(tensor.startswith(f"{module}.") for module in head_modules(model))


def load_for_inference(
    files: ModelFiles, architecture: Architecture, dtype: Dtype, device: torch.device, needs_head: bool
) -> PreTrainedModel:
    supplied = _tensors_of_adapter(files)

    def is_optional(model: PreTrainedModel, tensor: str) -> bool:
        # Only a sequence classifier reads BERT's pooler.
        if "pooler." in tensor and architecture.head != "sequence_classes":
            return True
        return tensor in supplied or (not needs_head and is_of_head(model, tensor))

    placement = _placement(architecture, dtype, device)
    model = load_weights(
        architecture.model_class(), architecture.config, files, dtype, device, placement, is_optional
    )
    # Merging saves time, but sixteen bits would lose much of a small update.
    return with_adapter(model, files, merges=dtype == "f32" and not is_quantized(model)).eval()


def is_quantized(model: PreTrainedModel) -> bool:
    return bool(getattr(model, "is_quantized", False))


def load_weights(
    model_class: type[PreTrainedModel],
    config: PreTrainedConfig,
    files: ModelFiles,
    dtype: Dtype,
    device: torch.device,
    placement: str | torch.device,
    is_optional: IsOptional,
    allows_more_layers: bool = False,
) -> PreTrainedModel:
    options: dict[str, Any] = {}
    quantization = getattr(config, "quantization_config", None) or {}
    if quantization.get("quant_method") == "mxfp4" and not files["trusts_code"]:
        # Its kernels are code that Transformers would fetch from the hub.
        quantization["dequantize"] = True
    if dtype == "nf4":
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=compute_dtype(dtype, device),
            llm_int8_skip_modules=_unquantized_modules(model_class, config),
        )
    model, report = model_class.from_pretrained(
        _folder_without_adapter(files["folder"]),
        config=config,
        dtype=compute_dtype(dtype, device),
        device_map=placement if placement == "auto" else {"": placement},
        generation_config=GenerationConfig(),
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        **options,
    )
    _check_whole(model, report, is_optional, allows_more_layers)
    for module in model.modules():
        # On some CPUs, bitsandbytes would repack four-bit weights for good at their first use outside
        # training. That form fits only some widths, and is no longer the one that was trained over.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    return model


def _unquantized_modules(model_class: type[PreTrainedModel], config: PreTrainedConfig) -> list[str]:
    """Heads stay as they are, since they are trained or tied."""
    with torch.device("meta"):
        model = model_class(copy.deepcopy(config))
    output = model.get_output_embeddings()
    return head_modules(model) + [name for name, module in model.named_modules() if module is output]


def _check_whole(
    model: PreTrainedModel, report: dict[str, Any], is_optional: IsOptional, allows_more_layers: bool
) -> None:
    """Transformers only warns of a tensor that it could not load, and leaves it random."""
    misfits = [f"no {name}" for name in report["missing_keys"] if not is_optional(model, name)]
    for name, found, expected in report["mismatched_keys"]:
        if not is_optional(model, name):
            misfits.append(f"{name} is {list(found)} and should be {list(expected)}")
    if not allows_more_layers:
        in_any_layer = {re.sub(r"\d+", "N", name) for name in model.state_dict()}
        in_any_layer |= {name.removeprefix(f"{model.base_model_prefix}.") for name in in_any_layer}
        extra = (name for name in report["unexpected_keys"] if re.sub(r"\d+", "N", name) in in_any_layer)
        misfits += [f"{name} has no place" for name in extra]
    if misfits:
        raise CheckpointError(f"its weights do not fit config.json: {min(misfits)}")


def _placement(architecture: Architecture, dtype: Dtype, device: torch.device) -> str | torch.device:
    if device.type not in ("cuda", "xpu") or device.index is not None or torch.accelerator.device_count() < 2:
        return device
    size = architecture.describe()["parameters"] * {"f32": 4, "nf4": 0.6}.get(dtype, 2)
    memory = torch.get_device_module(device).get_device_properties(device).total_memory
    return "auto" if size > MOST_OF_ONE_GPU * memory else device


def _folder_without_adapter(folder: str) -> str:
    """Transformers would apply an adapter whose config was left beside a merged model."""
    if not Path(folder, ADAPTER_CONFIG).exists():
        return folder
    links = tempfile.mkdtemp(dir=SCRATCH)
    for file in Path(folder).iterdir():
        if file.name != ADAPTER_CONFIG:
            Path(links, file.name).symlink_to(file)
    return links


def _tensors_of_adapter(files: ModelFiles) -> set[str]:
    """The model's names of the tensors that an adapter brings whole, such as a head."""
    if files["adapter"] is None:
        return set()
    wrappers = r"^base_model\.model\.|(base_layer|default|modules_to_save)\."
    return {re.sub(wrappers, "", name) for name in peft.load_peft_weights(files["adapter"], device="cpu")}


def with_adapter(model: PreTrainedModel, files: ModelFiles, merges: bool) -> PreTrainedModel:
    if files["adapter"] is None:
        return model
    config = peft.PeftConfig.from_pretrained(files["adapter"])
    for setting in UNSUPPORTED_LORA:
        if getattr(config, setting, None):
            raise UnsupportedError(f"the adapter sets {setting}, which neither engine has")
    if config.task_type in ("CAUSAL_LM", "SEQ_2_SEQ_LM"):
        # PEFT's wrappers for these only help it to generate, and need a head that may be gone.
        config.task_type = None
    adapted = (
        peft.PeftModel(model, config) if config.task_type is None else peft.get_peft_model(model, config)
    )
    report = adapted.load_adapter(files["adapter"], "default", torch_device="cpu")

    def is_second_copy(name: str) -> bool:
        """PEFT saves resized embeddings twice, and loads one of the two."""
        return ".modules_to_save." in name or ".original_module." in name

    misfits = [
        f"the base has no place for {name}" for name in report.unexpected_keys if not is_second_copy(name)
    ]
    misfits += [f"it lacks {name}" for name in report.missing_keys]
    if misfits:
        raise CheckpointError(f"the adapter does not fit its base model: {min(misfits)}")
    if not merges:
        return adapted.get_base_model()
    _untie_adapted_weights(model)
    return adapted.merge_and_unload()


def _untie_adapted_weights(model: PreTrainedModel) -> None:
    """Merging into an embedding table would otherwise also change the head that shares it."""
    uses = Counter(id(weights) for _, weights in model.named_parameters(remove_duplicate=False))
    for module in model.modules():
        base = getattr(module, "base_layer", None)
        if base is not None and uses[id(getattr(base, "weight", None))] > 1:
            base.weight = torch.nn.Parameter(base.weight.detach().clone(), base.weight.requires_grad)
