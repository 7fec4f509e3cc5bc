"""What a pretrained model takes, and the model as a function of those tensors alone."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch

from iree_bench.base.errors import UserError
from iree_bench.base.signature import Tensor, TensorType
from iree_bench.formats.torch.huggingface.loading import Pretrained

_TOKENS = 128
_IMAGE_SIDE = 224
_AUDIO_SAMPLES = 16_000


def _tokens(config: Any) -> list[Tensor]:
    length = min(_TOKENS, getattr(config, "max_position_embeddings", None) or _TOKENS)
    type_ = TensorType((1, length if length > 0 else _TOKENS), "i64")
    return [Tensor("input_ids", type_), Tensor("attention_mask", type_)]


def _image(config: Any, preprocessor: dict[str, Any]) -> list[Tensor]:
    is_cropped = preprocessor.get("do_center_crop", True) and preprocessor.get("crop_size")
    size = is_cropped or getattr(config, "image_size", None) or preprocessor.get("size")
    if isinstance(size, dict):
        size = [size.get(side, size.get("shortest_edge")) for side in ("height", "width")]
    sides = [
        side or _IMAGE_SIDE for side in (size if isinstance(size, list | tuple) else [size] * 2)
    ]
    return [
        Tensor("pixel_values", TensorType((1, getattr(config, "num_channels", 3), *sides), "f32"))
    ]


def _spectrogram(config: Any) -> TensorType | None:
    if config.model_type == "whisper":  # Its second convolution halves the frames.
        return TensorType((1, config.num_mel_bins, 2 * config.max_source_positions), "f32")
    if config.model_type == "audio-spectrogram-transformer":
        return TensorType((1, config.max_length, config.num_mel_bins), "f32")
    return None


def default_inputs(pretrained: Pretrained, declared: Sequence[str]) -> list[Tensor]:
    """With a batch of one. `declared` stands in where the configuration tells no shape."""
    model = pretrained.model
    if pretrained.library == "timm":
        return [Tensor("pixel_values", TensorType((1, *model.pretrained_cfg["input_size"]), "f32"))]
    config, takes = model.config, inspect.signature(model.forward).parameters
    name = model.main_input_name if model.main_input_name in takes else next(iter(takes))
    if name == "input_ids":
        text = [each for each in _tokens(config.get_text_config()) if each.name in takes]
        has_image = "pixel_values" in takes and hasattr(config, "vision_config")
        return text + (_image(config.vision_config, pretrained.preprocessor) if has_image else [])
    if name == "pixel_values":
        return _image(config, pretrained.preprocessor)
    known = _spectrogram(config)
    if not known and name == "input_values":
        known = TensorType((1, _AUDIO_SAMPLES), "f32")
    if not (known or declared):
        raise UserError(
            f"{type(model).__name__} takes {name}, whose shape isn't known.",
            'Give its type in inputs, such as ["1x100x80xf32"].',
        )
    return [Tensor(name, known or TensorType.parse(declared[0]))]


class Forward(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, pretrained: Pretrained, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self._names = pretrained.model, names
        self._is_timm = pretrained.library == "timm"
        takes = inspect.signature(self.model.forward).parameters
        self._options = {"use_cache": False} if "use_cache" in takes else {}

    def named_outputs(self, *tensors: Any) -> dict[str, Any]:
        if self._is_timm:
            return {"logits": self.model(*tensors)}
        given = self.model(**dict(zip(self._names, tensors, strict=True)), **self._options)
        return {name: each for name, each in given.items() if torch.is_tensor(each)}

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return tuple(self.named_outputs(*tensors).values())
