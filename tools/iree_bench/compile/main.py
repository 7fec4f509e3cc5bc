"""iree_module's actions."""

from pathlib import Path

from absl import app, flags

from iree_bench.base import errors, files
from iree_bench.compile import action, layers
from iree_bench.compile.compiler import compile_module
from iree_bench.contracts.model import Metadata

_VMFB = flags.DEFINE_string("vmfb", None, "The module to write.")
_LAYERS = flags.DEFINE_string("layers", None, "In place of the module: each kernel's layers.")


def main(_argv: list[str]) -> None:
    compiler, mlir = Path(action.COMPILER.value), Path(action.MLIR.value)
    with errors.reported_for(action.TARGET.value):
        metadata = files.read_json(Path(action.METADATA.value), Metadata)
        options = metadata.flags_with(action.FLAGS.value)
        if _LAYERS.value:
            files.write_json(Path(_LAYERS.value), layers.find(compiler, mlir, options))
        else:
            assert _VMFB.value
            vmfb = Path(_VMFB.value)
            action.report(lambda: compile_module(compiler, mlir, options, vmfb), [vmfb])


if __name__ == "__main__":
    app.run(main)
