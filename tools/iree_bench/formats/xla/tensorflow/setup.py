"""TensorFlow and Keras, with the settings that they read only as they are imported."""

import logging
import os

from iree_bench.base.process import stderr_discarded

os.environ |= {
    "KERAS_BACKEND": "tensorflow",
    "KERAS_HOME": os.devnull,  # Not the user's keras.json.
    "NO_GCE_CHECK": "true",  # Or it asks the network whether it runs in Google's cloud.
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",  # The plain kernels, on every CPU.
}
with stderr_discarded():
    import keras
    import tensorflow as tf
    from tensorflow.core.protobuf import saved_model_pb2

tf.get_logger().setLevel(logging.ERROR)

__all__ = ["keras", "saved_model_pb2", "tf"]
