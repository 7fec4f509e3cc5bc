"""TensorFlow's SavedModel, v1 and v2, with TensorFlow as the reference."""

from collections.abc import Callable
from typing import Any

from google.protobuf.message import DecodeError

from iree_bench.base import signature
from iree_bench.base.errors import UserError, listing
from iree_bench.base.process import stderr_discarded
from iree_bench.formats import refusals
from iree_bench.formats.model import package_version
from iree_bench.formats.xla.tensorflow.model import TensorflowModel, by_name
from iree_bench.formats.xla.tensorflow.savedmodel import v1_graph
from iree_bench.formats.xla.tensorflow.setup import saved_model_pb2, tf
from iree_bench.sources.source import Source


def _meta_graph(source: Source) -> Any:
    """The one for serving, where there are several."""
    try:
        graphs = saved_model_pb2.SavedModel.FromString(source.path.read_bytes()).meta_graphs
        return min(graphs, key=lambda graph: list(graph.meta_info_def.tags) != ["serve"])
    except (DecodeError, ValueError) as error:
        raise refusals.damaged(source, error) from error


def _has_loadable_objects(meta_graph: Any) -> bool:
    """v1 has none, and only Keras 2 could rebuild an optimizer that has slots."""
    nodes = meta_graph.object_graph_def.nodes
    return bool(nodes) and not any(node.slot_variables for node in nodes)


def _exports(loaded: Any) -> dict[str, Any]:
    """What the model has by name, apart from TensorFlow's own records."""
    ours = ("signatures", "tensorflow_version", "tensorflow_git_version", "graph_debug_info")
    return {
        name: value
        for name, value in vars(loaded).items()
        if name not in ours and (name == "__call__" or not name.startswith("_"))
    }


def _functions(loaded: Any) -> dict[str, Any]:
    """The exported functions that were traced for one set of inputs, and the signatures."""
    functions = {}
    for name, value in _exports(loaded).items():
        traces = getattr(value, "concrete_functions", [value])
        if len(traces) == 1 and isinstance(traces[0], tf.types.experimental.ConcreteFunction):
            functions[name] = traces[0]
    return functions | dict(loaded.signatures)


def _flattened(function: Any) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function as one of tensors alone, and their specs by name. Keywords come sorted."""
    structure = function.structured_input_signature
    leaves = tf.nest.flatten(structure)
    specs = [leaf for leaf in leaves if isinstance(leaf, tf.TensorSpec)]
    names = [spec.name for spec in specs]
    if not structure[0] and len(structure[1]) == len(specs):
        names = sorted(structure[1])
    if len(set(names) - {None}) < len(specs):
        names = [f"input{index}" for index in range(len(specs))]

    def call(*tensors: Any) -> Any:
        given = iter(tensors)
        filled = [next(given) if isinstance(leaf, tf.TensorSpec) else leaf for leaf in leaves]
        arguments, keywords = tf.nest.pack_sequence_as(structure, filled)
        return function(*arguments, **keywords)

    return call, dict(zip(names, specs, strict=True))


class SavedModel(TensorflowModel):
    def read(self) -> None:
        self.framework = package_version("tensorflow-cpu")
        self._folder = self.source.path.parent
        self.source_files += (variables := sorted(self._folder.glob("variables/variables.*")))
        try:
            with stderr_discarded():
                name, call, inputs = self._load()
        except (FileNotFoundError, tf.errors.NotFoundError) as error:
            if not variables:
                raise UserError(
                    f"{self.source.name} is without its variables. Beside it are:"
                    f" {listing(sorted(path.name for path in self._folder.iterdir()))}.",
                    "Give its whole folder, or an archive of that, as src.",
                ) from error
            raise refusals.damaged(self.source, error) from error
        except (OSError, RuntimeError, ValueError, IndexError, tf.errors.OpError) as error:
            raise refusals.damaged(self.source, error) from error
        self._adopt(
            name, lambda *tensors: by_name(call(*tensors)), inputs, self.declaration.outputs
        )

    def _load(self) -> tuple[str, Callable[..., Any], dict[str, Any]]:
        meta_graph, entry_function = _meta_graph(self.source), self.declaration.entry_function
        tags = list(meta_graph.meta_info_def.tags)
        if not _has_loadable_objects(meta_graph):
            return v1_graph.load(self._folder, tags, entry_function)
        self._loaded = tf.saved_model.load(str(self._folder), tags)  # It owns the variables.
        functions, exports = _functions(self._loaded), _exports(self._loaded)
        name = signature.choose_function(entry_function, sorted(functions), sorted(exports))
        return name, *_flattened(functions[name])
