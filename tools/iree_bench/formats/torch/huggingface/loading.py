"""Loads a transformers or timm model from its configuration and safetensors, and runs no code."""

import dataclasses
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from iree_bench.base.errors import UserError, shorten
from iree_bench.sources import hub_folder

# Heads that only pre-training uses. Such a model is wanted for its encoder.
_PRETRAINING_HEADS = ("ForMaskedLM", "ForPreTraining")
# The usual kernels for attention and for a mixture of experts can't be exported.
_PLAIN = {"attn_implementation": "eager", "experts_implementation": "batched_mm"}


@dataclasses.dataclass(frozen=True)
class Pretrained:
    model: Any
    library: str  # The package's name.
    is_causal: bool = False
    preprocessor: dict[str, Any] = dataclasses.field(default_factory=dict)  # Its settings.
    missing_weights: Sequence[str] = ()  # The checkpoint lacks them, so they are seeded.


def _from_timm(folder: Path) -> Pretrained:
    import timm

    return Pretrained(timm.create_model(f"local-dir:{folder}", pretrained=True).eval(), "timm")


def _model_class(config: dict[str, Any]) -> Any:
    import transformers

    kind = config.get("model_type")
    if kind not in transformers.CONFIG_MAPPING:
        own_code = " It comes with code of its own, which is never run." * ("auto_map" in config)
        raise UserError(
            f"transformers {transformers.__version__} has no model type {shorten(kind)}.{own_code}",
            'Build it in a script of your own, with format = "pytorch" and requirements.',
        )
    named = getattr(transformers, str(next(iter(config.get("architectures") or []), "")), None)
    is_model = inspect.isclass(named) and issubclass(named, transformers.PreTrainedModel)
    return named if is_model else transformers.AutoModel


def _from_transformers(folder: Path, config: dict[str, Any], options: dict[str, Any]) -> Pretrained:
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

    model, report = _model_class(config).from_pretrained(
        folder,
        local_files_only=True,
        output_loading_info=True,
        trust_remote_code=False,
        use_safetensors=True,
        **options,
    )
    name, missing = type(model).__name__, sorted(report["missing_keys"])
    if len(missing) > len(model.state_dict()) / 2:
        raise UserError(
            f"The safetensors lack most of the weights of {name}, such as {missing[0]}.",
            "Check that they and config.json are of one model.",
        )
    if name.endswith(_PRETRAINING_HEADS):
        model = model.base_model
    elif "decoder_input_ids" in inspect.signature(model.forward).parameters:
        model = model.get_encoder()
    is_causal = type(model).__name__ in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values()
    settings = folder / hub_folder.PREPROCESSOR
    preprocessor = hub_folder.read_object(settings) if settings.exists() else {}
    return Pretrained(model.eval(), "transformers", is_causal, preprocessor, missing)


def load(files: Sequence[Path], scratch: Path, *, is_plain: bool = False) -> Pretrained:
    """`files` start with config.json. A plain model has no fused kernels."""
    config = hub_folder.lay_out(files, folder := scratch / "pretrained")
    options = {"dtype": torch.float32} | (_PLAIN if is_plain else {})
    torch.manual_seed(0)
    try:
        if hub_folder.is_timm(config):
            return _from_timm(folder)
        return _from_transformers(folder, config, options)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # The libraries raise whatever a model's constructor does.
        raise UserError(
            f"The model can't be loaded: {type(error).__name__}: {shorten(error)}",
            "Check that its files are whole, and that all of its safetensors are listed.",
        ) from error
