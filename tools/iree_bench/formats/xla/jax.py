"""JAX: a script, or what jax.export serialized. Either becomes StableHLO, which XLA runs."""

from typing import Any

import jax

from iree_bench.base.errors import UserError
from iree_bench.formats import refusals, script
from iree_bench.formats.xla import modules
from iree_bench.formats.xla.model import XlaModel


class JaxModel(XlaModel):
    def _load(self) -> tuple[Any, str | None]:
        self.source_files += script.side_files(self.source)
        if script.is_script(self.source):
            function, examples = script.load(
                self.source, self.declaration.entry_function, self.scratch
            )
            with script.blamed(self.source):
                exported = jax.export.export(jax.jit(function, keep_unused=True))(*examples)
            return modules.parse(exported.mlir_module_serialized), None
        try:
            exported = jax.export.deserialize(bytearray(self.source.path.read_bytes()))
            module = modules.parse(exported.mlir_module_serialized)
        except Exception as error:  # A flatbuffer has no checksum, so damage can raise anything.
            raise refusals.damaged(self.source, error) from error
        if len(exported.platforms) > 1:
            raise UserError(
                f"{self.source.name} was exported for several platforms.",
                'Export it with platforms=["cpu"]. IREE compiles that for any.',
            )
        return module, self.declaration.entry_function
