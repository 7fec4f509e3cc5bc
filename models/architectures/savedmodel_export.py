"""Saves a network as a tar file of a SavedModel, the same bytes each time."""

import tarfile
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from architectures.networks import Network
from architectures.weights import Tensor, Weights
from iree_bench.base.arrays import Array


def save_v2(network: Network, entry_function: str, folder: Path) -> None:
    function, weights = network.trace(tf.Variable)
    module = tf.Module()
    module.weights = list(weights.tensors.values())
    setattr(module, entry_function, function)
    tf.saved_model.save(module, str(folder), signatures={})


def save_v1(network: Network, entry_function: str, folder: Path) -> None:
    """A plain graph with a signature, and no objects."""
    v1, values = tf.compat.v1, {}

    def variable(array: Array) -> Tensor:
        # Fed, since as constants the values would be in the graph as well as in the checkpoint.
        initial = v1.placeholder_with_default(tf.zeros(array.shape), array.shape)
        values[initial] = array
        return v1.Variable(initial)

    with tf.Graph().as_default(), v1.Session() as session:
        inputs = {spec.name: v1.placeholder(spec.dtype, spec.shape) for spec in network.specs}
        outputs = network.build(Weights(variable, network.checkpoint), *inputs.values())
        session.run(v1.global_variables_initializer(), values)
        named = {f"output{index}": output for index, output in enumerate(outputs)}
        signatures = {entry_function: v1.saved_model.predict_signature_def(inputs, named)}
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def pack(folder: Path, path: Path) -> None:
    graph = folder / "saved_model.pb"
    parsed = saved_model_pb2.SavedModel.FromString(graph.read_bytes())
    graph.write_bytes(parsed.SerializeToString(deterministic=True))
    (folder / "fingerprint.pb").unlink(missing_ok=True)  # It holds a random number.
    with tarfile.open(path, "w") as archive:
        for file in sorted(each for each in folder.rglob("*") if each.is_file()):
            member = tarfile.TarInfo(str(file.relative_to(folder)))
            member.size = file.stat().st_size
            with file.open("rb") as contents:
                archive.addfile(member, contents)
