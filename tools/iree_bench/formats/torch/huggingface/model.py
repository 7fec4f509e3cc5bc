"""A transformers or timm model, through iree-turbine, with its library as the reference."""

import copy
import functools
import hashlib
from pathlib import Path
from typing import Any, Self

import torch

from iree_bench.base import files, signature
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.signature import Signature, Tensor, TensorType
from iree_bench.contracts.model import HUB_PEER_SETTINGS, HubPeerSettings, Metadata
from iree_bench.contracts.workload import DECODE, MAX_CONTEXT_LENGTH, Generation, Workload
from iree_bench.formats import refusals
from iree_bench.formats.model import Cases, Ends, Implementation, Inputs, package_version
from iree_bench.formats.torch.arrays import to_numpy, to_torch
from iree_bench.formats.torch.huggingface import inputs, loading, precision
from iree_bench.formats.torch.model import ENTRY, TorchModel, describe, zeros
from iree_bench.mlir import front_end
from iree_bench.sources import hub_folder


def _open(tensor: Tensor) -> Tensor:
    return Tensor(tensor.name, TensorType((None,) * len(tensor.type.shape), tensor.type.element))


class HuggingfaceModel(TorchModel):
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
        if any(each.name == "input_ids" for each in self.signature.inputs):
            vocabulary = pretrained.model.config.get_text_config().vocab_size
            self.ends = Ends(table_sizes={"input_ids": vocabulary})

    def _read_forward(self) -> None:
        declared = self.declaration
        function = signature.choose_function(declared.entry_function, [ENTRY])
        defaults = inputs.default_inputs(self._pretrained, declared.inputs)
        given = self.fix_inputs([*map(_open, defaults)] if declared.inputs else defaults)
        self._flat = inputs.Forward(self._pretrained, [each.name for each in given])
        self._examples = zeros(given, [each.type.shape for each in defaults])
        try:
            with torch.no_grad():
                made = self._flat.named_outputs(*self._examples)
        except Exception as error:  # A model raises whatever its code does.
            raise UserError(
                f"{self.framework} can't run it on {shorten(', '.join(map(str, given)))}:"
                f" {shorten(error)}",
                "Give inputs of a shape that the model takes.",
            ) from error
        outputs = [describe(name, each) for name, each in made.items()]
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
        from iree_bench.formats.torch.huggingface import caching

        decoder = caching.Decoder(self._pretrained.model, context_length)
        with caching.grouped_attention(decoder.model):
            decoder.refuse_if_wrong()
            examples = caching.examples()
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

    def for_workload(self, workload: Workload) -> Self:
        if not self.declaration.context_length:
            return super().for_workload(workload)
        if not isinstance(generation := workload, Generation):
            raise UserError("It generates text.", "Run it with an iree_benchmark.")
        sized, (logits,) = copy.copy(self), self.signature.outputs
        sized._generation = generation
        prompt = Tensor("input_ids", TensorType((1, generation.prompt_tokens), "i64"))
        steps = TensorType((generation.new_tokens, logits.type.shape[1]), "f32")
        sized.signature = Signature(DECODE, [prompt], [Tensor(logits.name, steps)])
        return sized

    def completed(self, cases: Inputs) -> Cases:
        """Adds the framework's own tokens to each prompt, but for the last, which no step reads."""
        if not self._generation:
            return list(cases)
        from iree_bench.formats.torch.huggingface import decoding

        count = self._generation.decode_calls
        return [[to_numpy(decoding.generate(self._flat, to_torch(x), count))] for (x,) in cases]

    def _logits(self, cases: Inputs, *, by_step: bool) -> Cases:
        from iree_bench.formats.torch.huggingface import decoding

        assert self._generation
        compute = decoding.logits_by_step if by_step else decoding.logits_at_once
        steps = self._generation.new_tokens
        return [[to_numpy(compute(self._flat, to_torch(x), steps))] for (x,) in cases]

    def run(self, cases: Inputs) -> Cases:
        return self._logits(cases, by_step=False) if self._generation else super().run(cases)

    def other_implementations(self) -> list[Implementation]:
        by_step = functools.partial(self._logits, by_step=True)
        return [Implementation(f"{self.framework}'s generate", by_step)] * bool(self._generation)
