import jax
import numpy as np


def net():
    weights = jax.random.normal(jax.random.key(0), (16, 8))
    return lambda x: jax.nn.relu(x @ weights), np.zeros((2, 16), np.float32)
