"""XLA on the CPU, as jax.jit would run the model."""

import os

import jax
import numpy as np
from jax.extend import backend
from jaxlib.xla_client import DeviceList

from iree_bench.base.arrays import Array
from iree_bench.contracts.model import PeerRequest
from iree_bench.formats import peers

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)  # Or JAX would narrow the inputs.


class Xla(peers.Framework):
    name = f"XLA in JAX {jax.__version__}"

    def __init__(self, request: PeerRequest, inputs: list[Array]) -> None:
        # XLA has no setting for its threads, and starts one for each core that it may use.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: request.threads])
        client = backend.get_backend("cpu")
        self._program = client.compile_and_load(
            (request.model / "model.stablehlo").read_bytes(),
            DeviceList(tuple(client.devices()[:1])),
            backend.get_compile_options(1, 1, backend=client),
        )
        self._inputs = jax.device_put(inputs)

    def infer(self) -> None:
        self._outputs = jax.block_until_ready(self._program.execute(self._inputs))

    def outputs(self) -> list[Array]:
        return [*map(np.asarray, self._outputs)]


if __name__ == "__main__":
    peers.run(Xla)
