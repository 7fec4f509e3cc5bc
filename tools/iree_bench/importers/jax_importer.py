"""JAX: a script, or what jax.export serialized. Either becomes StableHLO, which XLA runs."""

from typing import Any

import jax

from iree_bench.base.errors import UserError
from iree_bench.importers import action, refusals, script, stablehlo
from iree_bench.importers.stablehlo_importer import StablehloModel


class JaxModel(StablehloModel):
    format = "jax"

    def _load(self) -> tuple[Any, str | None]:
        self.source_files += script.side_files(self.source)
        if script.is_script(self.source):
            function, examples = script.load(
                self.source, self.declaration.entry_function, self.scratch
            )
            with script.blamed(self.source):
                exported = jax.export.export(jax.jit(function, keep_unused=True))(*examples)
            return stablehlo.parse(exported.mlir_module_serialized), None
        try:
            exported = jax.export.deserialize(bytearray(self.source.path.read_bytes()))
            module = stablehlo.parse(exported.mlir_module_serialized)
        except Exception as error:  # A flatbuffer has no checksum, so damage can raise anything.
            raise refusals.damaged(self.source, error) from error
        if len(exported.platforms) > 1:
            raise UserError(
                f"{self.source.name} was exported for several platforms.",
                'Export it with platforms=["cpu"]. IREE compiles that for any.',
            )
        return module, self.declaration.entry_function


if __name__ == "__main__":
    action.run(JaxModel)
