"""What a `config.json` describes: its class in Transformers, its kind and its sizes."""

import copy
import inspect
from typing import Any, Literal

import torch
import transformers
from transformers import PreTrainedConfig, PreTrainedModel, modeling_layers
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from transformers.models.auto import modeling_auto

from .errors import CheckpointError, NeedsCodeError, UnsupportedError
from .protocol import ModelFiles

Kind = Literal["decoder", "encoder", "encoder_decoder"]
Head = Literal["language", "sequence_classes", "token_classes", "none"]

# Through these keys a config can make Transformers fetch code from the hub, or read other weights
# than those that flawlab has hashed.
UNSAFE_KEYS = ("attn_implementation", "experts_implementation", "transformers_weights")
LANGUAGE_ENDINGS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "BartModel", "DecoderModel")
CLASSIFIERS: dict[Head, str] = {
    "sequence_classes": "ForSequenceClassification",
    "token_classes": "ForTokenClassification",
}
WINDOW_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")


class Architecture:
    def __init__(self, files: ModelFiles) -> None:
        self._folder = files["folder"]
        settings = _cleaned(files["config"])
        own_classes = settings.get("auto_map") or {}
        self._own_classes: dict[str, str] = own_classes if files["trusts_code"] else {}
        self._named_class: str = (settings.get("architectures") or [""])[0]
        model_type = settings.get("model_type")
        is_known = model_type in transformers.CONFIG_MAPPING
        is_own_class = any(str(name).endswith(f".{self._named_class}") for name in own_classes.values())
        lacks_class = is_own_class and not hasattr(transformers, self._named_class)
        if own_classes and not files["trusts_code"] and (lacks_class or not is_known):
            raise NeedsCodeError(f"Transformers lacks its architecture, {self._named_class or model_type}")
        if "AutoConfig" in self._own_classes:
            config_class = self._own_class("AutoConfig")
        elif is_known:
            config_class = transformers.CONFIG_MAPPING[model_type]
        else:
            raise UnsupportedError(
                f"its architecture is {model_type}, which Transformers {transformers.__version__} lacks. "
                "A later release may have it"
            )
        try:
            self.config: PreTrainedConfig = config_class.from_dict(settings)
        except Exception as error:
            raise CheckpointError(f"Transformers refuses its config.json: {error}") from error
        self.kind = self._find_kind()
        self.head = self._find_head()

    def _own_class(self, auto_name: str) -> type[Any]:
        found: type[Any] = get_class_from_dynamic_module(self._own_classes[auto_name], self._folder)
        return found

    def _find_kind(self) -> Kind:
        config, text = self.config, self.config.get_text_config()
        if config.is_encoder_decoder:
            return "encoder_decoder"
        if getattr(text, "use_bidirectional_attention", False) is True or not getattr(
            text, "is_causal", True
        ):
            return "encoder"
        if config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
            return "decoder" if getattr(config, "is_decoder", False) else "encoder"
        writes = (
            config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
            or config.model_type in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
            or "AutoModelForCausalLM" in self._own_classes
        )
        return "decoder" if writes else "encoder"

    def _find_head(self) -> Head:
        for head, ending in CLASSIFIERS.items():
            if self._named_class.endswith(ending):
                return head
        own_writer = self._own_classes.get("AutoModelForCausalLM", "")
        writes = (
            not self._named_class
            or self._named_class.endswith(LANGUAGE_ENDINGS)
            or own_writer.endswith(f".{self._named_class}")
        )
        return "language" if writes and self.kind != "encoder" else "none"

    def model_class(self) -> type[PreTrainedModel]:
        """The class that has this architecture with this head."""
        has_two_stacks = self.config.model_type in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
        if self.head == "sequence_classes" and self.kind == "encoder" and has_two_stacks:
            raise UnsupportedError(
                "it is an encoder without its decoder, so it classifies only with --pooling mean"
            )
        if self.head in CLASSIFIERS:
            return self._auto_class(CLASSIFIERS[self.head]) or self._generic_classifier()
        if self.head == "none":
            # T5's encoder is also published alone.
            is_encoder_alone = self._named_class.endswith("EncoderModel")
            found = self._auto_class("ForTextEncoding" if is_encoder_alone else "")
        elif self.kind == "encoder_decoder":
            found = self._auto_class("ForSeq2SeqLM")
        elif self._named_class.endswith("ForConditionalGeneration") or self.config.sub_configs:
            found = self._auto_class("ForImageTextToText") or self._auto_class("ForCausalLM")
        else:
            found = self._auto_class("ForCausalLM")
        if found is None:
            raise UnsupportedError(f"Transformers has no class that runs a {self._named_class} on text")
        return found

    def _auto_class(self, ending: str) -> type[PreTrainedModel] | None:
        if f"AutoModel{ending}" in self._own_classes:
            return self._own_class(f"AutoModel{ending}")
        mapping = getattr(transformers, f"AutoModel{ending}")._model_mapping
        if self._own_classes or type(self.config) not in mapping:
            return None
        found: type[PreTrainedModel] | tuple[type[PreTrainedModel], ...] = mapping[type(self.config)]
        return found[0] if isinstance(found, tuple) else found

    def _generic_classifier(self) -> type[PreTrainedModel]:
        """Transformers' own linear head, on a decoder for which it has not declared the class."""
        ending, body = CLASSIFIERS[self.head], self._auto_class("")
        # That head expects states as wide as the layers, and OPT may project them.
        width = self.config.get_text_config().hidden_size
        is_projected = getattr(self.config, "word_embed_proj_dim", width) != width
        # It also expects a body that has attention.
        attends = body is not None and "position_ids" in inspect.signature(body.forward).parameters
        if self.kind != "decoder" or body is None or not attends or self._own_classes or is_projected:
            raise UnsupportedError(f"Transformers has no {self.config.model_type} model {ending}")
        parent: Any = next(parent for parent in body.__mro__ if parent.__name__.endswith("PreTrainedModel"))
        name = type(self.config).__name__.removesuffix("Config") + ending
        members = {
            "base_model_prefix": parent.base_model_prefix or "model",
            "config_class": type(self.config),
            "__module__": body.__module__,
        }
        return type(name, (getattr(modeling_layers, f"Generic{ending}"), parent), members)

    def describe(self) -> dict[str, Any]:
        """Returns Rust's `Description`. No weights are read."""
        with torch.device("meta"):
            model = self.model_class()(copy.deepcopy(self.config))
        if model.main_input_name != "input_ids":
            raise UnsupportedError(f"it is a {type(model).__name__}, which reads no text")
        stack = text_stack(model)
        windows = [_window(stack)]
        if self.kind == "encoder_decoder" and self.head == "language":
            windows.append(_window(model.get_decoder()))
        return {
            "class": type(model).__name__,
            "kind": self.kind,
            "head": self.head,
            "vocab_size": stack.get_input_embeddings().weight.shape[0],
            "window": min(windows),
            "layers": len(layers_of(stack)),
            "width": stack.config.get_text_config().hidden_size,
            "parameters": model.num_parameters(),
        }


def _cleaned(value: Any) -> Any:
    """A config without its unsafe keys, and with the infinities that JSON cannot spell."""
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["__float__"]:
        return float(value["__float__"])
    return {
        key: _cleaned(item) for key, item in value.items() if not any(unsafe in key for unsafe in UNSAFE_KEYS)
    }


def text_stack(model: PreTrainedModel) -> Any:
    """The stack of layers that reads the text: the encoder, if there are two."""
    if model.config.is_encoder_decoder:
        return model.get_encoder()
    return getattr(model.base_model, "language_model", model.base_model)


def layers_of(stack: PreTrainedModel) -> list[torch.nn.Module]:
    """A stack's layers in order. There are none for a model that runs one layer many times."""
    count = getattr(stack.config.get_text_config(), "num_hidden_layers", None)
    lists = (module for module in stack.modules() if isinstance(module, torch.nn.ModuleList))
    return next((list(layers) for layers in lists if len(layers) == count), [])


def _window(stack: PreTrainedModel) -> int:
    config = stack.config.get_text_config()
    stated = (getattr(config, key, None) for key in WINDOW_KEYS)
    # Relative positions set no limit, and T5 was trained on 512 tokens.
    usual = 512 if hasattr(config, "relative_attention_num_buckets") else 2048
    window: int = next((value for value in stated if isinstance(value, int) and value > 0), usual)
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "yarn" and rope.get("factor"):
        window = max(window, int(rope["factor"] * rope.get("original_max_position_embeddings", window)))
    # RoBERTa's positions start after its padding token's id.
    for name, module in stack.named_modules():
        if name.endswith("position_embeddings") and getattr(module, "padding_idx", None) is not None:
            return window - int(module.padding_idx) - 1
    return window
