"""TensorFlow's graph executor, with Grappler and oneDNN as it sets them by default."""

import os

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.base.process import stderr_discarded
from iree_bench.contracts.model import PeerRequest
from iree_bench.formats import peers

os.environ |= {
    "KERAS_HOME": os.devnull,
    "NO_GCE_CHECK": "true",  # Or it asks the network whether it runs in Google's cloud.
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
with stderr_discarded():
    import tensorflow as tf


class Tensorflow(peers.Framework):
    name = f"TensorFlow {tf.__version__}"

    def __init__(self, request: PeerRequest, inputs: list[Array]) -> None:
        if not tf.config.threading.get_intra_op_parallelism_threads():  # It can be set only once.
            tf.config.threading.set_intra_op_parallelism_threads(request.threads)
            tf.config.threading.set_inter_op_parallelism_threads(1)
        self._model = tf.saved_model.load(str(request.model / "model.savedmodel"))
        self._inputs = [*map(tf.constant, inputs)]

    def infer(self) -> None:
        self._outputs = self._model.infer(*self._inputs)

    def outputs(self) -> list[Array]:
        return [*map(np.asarray, self._outputs)]


if __name__ == "__main__":
    peers.run(Tensorflow)
