"""write_tensorflow.py FOLDER: a small model in each format that TensorFlow's environment writes."""

import shutil
import sys
from pathlib import Path

import jax

from iree_bench.formats.xla.tensorflow.setup import tf
from tests.support import tensorflow_models as models

folder = Path(sys.argv[1])
tf.saved_model.save(models.module(), folder / "v2", signatures={})
models.save_v1(folder / "v1")
shutil.make_archive(folder / "v1", "gztar", folder / "v1")
for suffix in ("keras", "h5"):
    models.keras_model().save(folder / f"net.{suffix}")
exported = jax.export.export(jax.jit(lambda x: x @ models.WEIGHTS))(models.WEIGHTS.T)
(folder / "net.jax").write_bytes(exported.serialize())
(folder / "net.stablehlo").write_bytes(exported.mlir_module_serialized)
