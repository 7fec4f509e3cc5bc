"""A transformers or timm model, through the PyTorch importer, with its library as the reference."""

import functools
import hashlib
import logging
import warnings
from pathlib import Path
from typing import Any

import torch

from iree_bench.base import files, signature
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import Signature, Tensor, TensorType
from iree_bench.contracts.model import HUB_PEER_SETTINGS, HubPeerSettings, Metadata
from iree_bench.contracts.workload import DECODE, MAX_CONTEXT_LENGTH, Generation, Workload
from iree_bench.importers import action, front_end, pytorch_importer, refusals
from iree_bench.importers.model import Cases, Implementation, Inputs, package_version
from iree_bench.pretrained import inputs, loading, precision
from iree_bench.runtime.torch_arrays import to_numpy, to_torch
from iree_bench.sources import hub_folder


def _open(tensor: Tensor) -> Tensor:
    return Tensor(tensor.name, TensorType((None,) * len(tensor.type.shape), tensor.type.element))


class HuggingfaceModel(pytorch_importer.PytorchModel):
    format = "huggingface"
    export_remedy = (
        "This architecture can't be exported as it is. If the model has an ONNX file, use that."
    )

    def read(self) -> None:
        declared = self.declaration
        refusals.refuse_cut(declared, "Hugging Face")
        self.source_files = hub_folder.used([self.source.path, *self.source.side_files])
        self._pretrained = pretrained = loading.load(self.source_files, self.scratch, is_plain=True)
        precision.round_weights(pretrained.model, declared.weights)
        self.importer = package_version("iree-turbine")
        self.framework = package_version(pretrained.library)
        self._generation: Generation | None = None
        if declared.context_length:
            self._read_decoder(declared.context_length)
        else:
            self._read_forward()

    def _read_forward(self) -> None:
        declared = self.declaration
        function = signature.choose_function(declared.entry_function, [pytorch_importer.ENTRY])
        defaults = inputs.default_inputs(self._pretrained, declared.inputs)
        given = self.fix_inputs([*map(_open, defaults)] if declared.inputs else defaults)
        self._flat = inputs.Forward(self._pretrained, [each.name for each in given])
        self._examples = pytorch_importer.zeros(given, [each.type.shape for each in defaults])
        try:
            with torch.no_grad():
                made = self._flat.named_outputs(*self._examples)
        except Exception as error:  # A model raises whatever its code does.
            raise UserError(
                f"{self.framework} can't run it on {shorten(', '.join(map(str, given)))}:"
                f" {shorten(error)}",
                "Give inputs of a shape that the model takes.",
            ) from error
        outputs = [pytorch_importer.describe(name, each) for name, each in made.items()]
        is_static = all(each.type.is_static for each in given)
        self.signature = Signature(
            function, given, outputs if is_static else [*map(_open, outputs)]
        )

    def _read_decoder(self, context_length: int) -> None:
        model = self._flat = self._pretrained.model
        if not self._pretrained.is_causal:
            raise UserError(
                f"{type(model).__name__} isn't a causal language model, so it generates nothing.",
                "Remove context_length.",
            )
        if (most := self._most_tokens()) and most < context_length:
            raise UserError(
                f"context_length is {context_length}, and the model has {most} positions.",
                "Lower it.",
            )
        tokens = Tensor("input_ids", TensorType((1, 1), "i64"))
        position = Tensor("position", TensorType((1,), "i64"))
        logits = TensorType((1, model.config.get_text_config().vocab_size), "f32")
        self.signature = Signature(DECODE, [tokens, position], [Tensor("logits", logits)])

    def metadata(self) -> Metadata:
        found = super().metadata()
        if self._pretrained.is_causal:
            found.most_tokens = self._most_tokens() or MAX_CONTEXT_LENGTH
        if (weights := self.declaration.weights) != "float32":  # They are other values.
            found.source_sha256 = hashlib.sha256(
                f"{found.source_sha256} {weights}".encode()
            ).hexdigest()
        return found

    def _most_tokens(self) -> int | None:
        config = self._pretrained.model.config.get_text_config()
        return max(getattr(config, "max_position_embeddings", None) or 0, 0) or None

    def programs(self) -> dict[str, Any]:
        precision.narrow(self._pretrained.model, self.declaration.weights)
        if missing := self._pretrained.missing_weights:
            self.repairs.append(f"Weights that the checkpoint lacks, such as {missing[0]}: seeded")
        if not (context_length := self.declaration.context_length):
            return {self.signature.function: self.program}
        # Only here, since it imports transformers, which a timm model does without.
        from iree_bench.importers import huggingface_decoder

        decoder = huggingface_decoder.Decoder(self._pretrained.model, context_length)
        with huggingface_decoder.grouped_attention(decoder.model):
            decoder.refuse_if_wrong()
            examples = huggingface_decoder.examples()
            return {name: self.export(decoder, each) for name, each in examples.items()}

    @functools.cached_property
    def program(self) -> Any:
        return self.export(self._flat, self._examples, self.signature.inputs)

    def refuse_if_rejected(self, mlir: Path) -> None:
        if rejection := front_end.ask(mlir).rejection:
            why = rejection.complaint or f"it lacks {rejection.operator or 'one of its operators'}"
            raise UserError(f"IREE can't compile the exported model: {why}.", self.export_remedy)

    def refuse_state(self, program: Any) -> None:
        if not self.declaration.context_length:
            super().refuse_state(program)

    def write_for_peer(self, folder: Path) -> None:
        names = [each.name for each in self.signature.inputs]
        files.write_json(
            folder / HUB_PEER_SETTINGS, HubPeerSettings(names, self.declaration.weights)
        )

    def table_sizes(self) -> dict[str, int]:
        if not any(each.name == "input_ids" for each in self.signature.inputs):
            return {}
        return {"input_ids": self._pretrained.model.config.get_text_config().vocab_size}

    def take_workload(self, workload: Workload) -> None:
        if not self.declaration.context_length:
            super().take_workload(workload)
            return
        if not (generation := workload.generate):
            raise UserError("It generates text.", "Run it with an iree_benchmark.")
        self._generation, (logits,) = generation, self.signature.outputs
        prompt = Tensor("input_ids", TensorType((1, generation.prompt_tokens), "i64"))
        steps = TensorType((generation.new_tokens, logits.type.shape[1]), "f32")
        self.signature = Signature(DECODE, [prompt], [Tensor(logits.name, steps)])

    def completed(self, cases: Inputs) -> Cases:
        """Adds the framework's own tokens to each prompt, but for the last, which no step reads."""
        if not self._generation:
            return super().completed(cases)
        from iree_bench.pretrained import decoding

        count = self._generation.decode_calls
        return [[to_numpy(decoding.generate(self._flat, to_torch(x), count))] for (x,) in cases]

    def _logits(self, cases: Inputs, *, by_step: bool) -> Cases:
        from iree_bench.pretrained import decoding

        assert self._generation
        compute = decoding.logits_by_step if by_step else decoding.logits_at_once
        steps = self._generation.new_tokens
        return [[to_numpy(compute(self._flat, to_torch(x), steps))] for (x,) in cases]

    def run(self, cases: Inputs) -> Cases:
        return self._logits(cases, by_step=False) if self._generation else super().run(cases)

    def other_implementations(self) -> list[Implementation]:
        by_step = functools.partial(self._logits, by_step=True)
        return [Implementation(f"{self.framework}'s generate", by_step)] * bool(self._generation)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    action.run(HuggingfaceModel)
