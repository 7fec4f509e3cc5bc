"""A model that is StableHLO, with XLA as the reference."""

import abc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import backend
from jaxlib.xla_client import DeviceList

from iree_bench.base import signature
from iree_bench.base.signature import Signature, mlir_tensors
from iree_bench.check.perturbation import Perturber
from iree_bench.formats import refusals
from iree_bench.formats.model import Cases, Inputs, Model, package_version
from iree_bench.formats.xla import modules, repairs

jax.config.update("jax_platforms", "cpu")


class XlaModel(Model):
    def read(self) -> None:
        refusals.refuse_cut(self.declaration, self.source.format)
        self.importer = package_version("jaxlib")
        self.framework = f"XLA in {self.importer}"
        self._module, entry_function = self._load()
        functions = modules.functions(self._module)
        public = [name for name, each in functions.items() if modules.is_public(each)]
        name = signature.choose_function(entry_function, public, list(functions))
        self._entry = functions[name]
        modules.make_entry(self._module, self._entry, "main")  # XLA knows no other.

        found = mlir_tensors(self._entry.type.inputs, "input")
        inputs = signature.fix_inputs(found, self.declaration.inputs)
        if inputs != found:
            modules.fix_shapes(self._module, [tensor.type for tensor in inputs])
        self.signature = Signature(name, inputs, mlir_tensors(self._entry.type.results, "output"))

    @abc.abstractmethod
    def _load(self) -> tuple[Any, str | None]:
        """The module, and the function that is wanted of it."""

    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        refusals.refuse_flags(flags, self.source.format)
        module = self._copy(self.signature.function)
        self.repairs = repairs.repair(module) if self.works_around else []
        path.write_bytes(modules.serialize(module, names_layers=self.names_layers))

    def write_for_peer(self, folder: Path) -> None:
        (folder / "model.stablehlo").write_bytes(modules.serialize(self._copy("main")))

    def _copy(self, entry_name: str) -> Any:
        module = modules.copied(self._module)
        modules.make_entry(module, modules.functions(module)["main"], entry_name)
        return module

    def run(self, cases: Inputs) -> Cases:
        return self._run(self._module, cases)

    def run_perturbed(self, cases: Inputs, perturb: Perturber) -> Cases:
        return self._run(modules.perturbed(self._module, perturb), cases)

    def _run(self, module: Any, cases: Inputs) -> Cases:
        client = backend.get_backend("cpu")
        devices = DeviceList(tuple(client.devices()[:1]))
        options = backend.get_compile_options(1, 1, backend=client)
        try:
            with jax.enable_x64():  # Or JAX would narrow the inputs.
                program = client.compile_and_load(module, devices, options)
                outputs = (program.execute(jax.device_put(case)) for case in cases)
                return [[np.asarray(output) for output in case] for case in outputs]
        except jax.errors.JaxRuntimeError as error:
            raise refusals.cannot_run(self.framework, error) from error
