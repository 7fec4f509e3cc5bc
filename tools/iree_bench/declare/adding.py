"""Reads a model from a path, a URL or Hugging Face, and writes its declaration."""

import math
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from iree_bench.base import files
from iree_bench.base.errors import UserError, listing, say
from iree_bench.bazel.client import RULES, Bazel, working_directory, workspace_root
from iree_bench.bazel.starlark import comment
from iree_bench.contracts.importing import Import, Source
from iree_bench.contracts.model import Declaration, Metadata
from iree_bench.contracts.workload import PREFILL_TOKENS
from iree_bench.declare import hub_model, remote_files, weight_files, writing
from iree_bench.declare.writing import Call
from iree_bench.net import download, hub
from iree_bench.sources import hub_folder, sniffing
from iree_bench.sources.source import open_source
from iree_bench.tables.formats import FORMATS, HUB_CONFIG, PRETRAINED_FORMAT, SAVED_MODEL

_STAGES = f"{RULES}tools/iree_bench/stages"
_CONTEXT_LENGTH = 256
_TOKENS = 32
# Past this, weights inside a module make its compile take more memory than many machines have.
_MOST_BYTES_INSIDE = 512 << 20


class Request(NamedTuple):
    """`bench add`'s arguments of the same names."""

    source: str
    name: str | None = None
    format: str | None = None
    member: str | None = None
    entry_function: str | None = None
    inputs: list[str] = []
    outputs: list[str] = []
    fixed_inputs: dict[str, Any] = {}
    data: list[str] = []
    weights: str | None = None
    context_length: int | None = None  # 0 is none, even for a causal language model.
    external_parameters: bool = False
    shapes: list[int] = []
    write: bool = False


class _Model(NamedTuple):
    """What reading the source found."""

    name: str
    src: Path | str  # A label, if it is remote.
    metadata: Metadata
    request: Request  # With what was chosen for it.
    data: Sequence[Path | str] = ()
    repositories: Sequence[Call] = ()
    memory_gib: int | None = None


def _as_name(text: str) -> str:
    """A name that suits both a target and a repository."""
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def default_name(file_name: str) -> str:
    return _as_name(re.sub(r"(\.[a-z][a-z0-9]{0,8})+$", "", file_name.lower()))


def _existing(text: str) -> Path:
    # Not resolved: a link into the workspace is a file of the workspace.
    expanded = os.path.expanduser(text)  # noqa: PTH111 (Path's raises for ~nobody.)
    path = Path(os.path.normpath(working_directory().absolute() / expanded))
    if not (text and os.access(path, os.R_OK) and (path.is_file() or path.is_dir())):
        raise UserError(
            f"{text} can't be read.", "Give a file, a folder, an http(s) URL, or hf://OWNER/NAME."
        )
    return path


def _read(
    path: Path, data: Sequence[Path], request: Request, bazel: Bazel, *, tries_import: bool = False
) -> Metadata:
    """Asks the format's own importer, which Bazel installs if need be."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Only the name tells the format of a file whose contents may be mistaken.
        named = sniffing.by_suffix(path)
        expected = request.format or (named if named and FORMATS[named].mistaken_for else None)
        source = open_source(path, scratch, member=request.member, expected=expected)
        if source.format != PRETRAINED_FORMAT and (request.weights or request.context_length):
            raise UserError(
                "--weights and --context_length are only for transformers and timm models.",
                "Leave them out.",
            )
        keys = (key for key in Declaration.__struct_fields__ if hasattr(request, key))
        given = {key: x for key in keys if (x := getattr(request, key))}
        is_outside = bool(request.external_parameters or request.context_length)
        shown = request.source if source.format == PRETRAINED_FORMAT else path.name
        asked = Import(
            target=shown,
            source=Source(path, source.format, Declaration(**given), [*data]),
            metadata=scratch / "metadata",
            mlir=scratch / "mlir" if tries_import else None,
            archive=scratch / "model.irpa" if is_outside else None,
        )
        files.write_json(scratch / "request", asked)
        if bazel.run_tool(f"{_STAGES}:{source.format}", str(scratch / "request")):
            raise UserError(
                f"{shown} can't be declared as it is.",
                "The cause is above. Give an attribute as an option, such as --inputs.",
            )
        return files.read_json(scratch / "metadata", Metadata)


def _pretrained(
    name: str, src: Path | str, used: Sequence[Path], request: Request, bazel: Bazel
) -> _Model:
    """It is exported too, since only that shows whether its architecture can be."""
    config, *others = used
    size = sum(path.stat().st_size for path in others)
    request = request._replace(format=PRETRAINED_FORMAT)
    if request.context_length is None and not request.inputs:
        most = _read(config, others, request, bazel).most_tokens or 0
        request = request._replace(
            context_length=min(_CONTEXT_LENGTH, most - most % PREFILL_TOKENS)
        )
    if size > _MOST_BYTES_INSIDE and not request.context_length:
        request = request._replace(external_parameters=True)
    say("Trying to export it.")
    metadata = _read(config, others, request, bazel, tries_import=True)
    needed = 4 * max(size, metadata.parameter_size) if metadata.parameter_size else 7 * size
    return _Model(name, src, metadata, request, memory_gib=math.ceil(1 + needed / (1 << 30)))


def _from_hub(model: hub.HubPath, request: Request, bazel: Bazel) -> _Model:
    name = request.name or _as_name(model.repo.rpartition("/")[2])
    model, paths = hub_model.download(model)
    found = _pretrained(name, f"@{name}", [*paths.values()], request, bazel)
    digests = {key: files.sha256(paths[key]) for key in sorted(paths)}
    cache = bazel.repository_cache()
    for key, path in paths.items():
        download.hand_to_bazel(path, digests[key], cache)
    where = {"name": name, "files": digests, "repo": model.repo, "revision": model.revision}
    return found._replace(repositories=[Call("huggingface_model", where)])


def _from_remote_file(
    address: remote_files.Address, data: Sequence[Path], request: Request, bazel: Bazel
) -> _Model:
    with remote_files.downloaded(address, data) as (model, *weights):
        metadata = _read(model.path, [*data, *(each.path for each in weights)], request, bazel)
        cache = bazel.repository_cache()
        for each in (model, *weights):
            download.hand_to_bazel(each.path, each.sha256, cache)
    name = request.name or default_name(model.path.name)
    tags = [each.repository(f"{name}_weights_{n}") for n, each in enumerate(weights, 1)]
    labels = [f"@{tag.name}" for tag in tags]
    return _Model(name, f"@{name}", metadata, request, labels, [model.repository(name), *tags])


def _from_path(path: Path, data: Sequence[Path], request: Request, bazel: Bazel) -> _Model:
    path = path.parent if path.name in (SAVED_MODEL, HUB_CONFIG) else path
    name = request.name or default_name(path.name)
    # A target can't share its name with its source.
    name += "_model" * (name == path.name)
    if (path / HUB_CONFIG).is_file() and not (path / SAVED_MODEL).exists():
        used = hub_folder.used([path / HUB_CONFIG, *path.iterdir(), *data])
        return _pretrained(name, path, used, request, bazel)
    named = (path.parent / each for each in weight_files.named_in(path, data))
    weights = [each for each in named if each.is_file()]
    return _Model(name, path, _read(path, [*data, *weights], request, bazel), request, weights)


def _find(request: Request, data: Sequence[Path], bazel: Bazel) -> _Model:
    on_hub = hub.parse(request.source)
    if on_hub and not on_hub.path:
        return _from_hub(on_hub, request, bazel)
    if on_hub or download.is_url(request.source):
        return _from_remote_file(on_hub or request.source, data, request, bazel)
    return _from_path(_existing(request.source), data, request, bazel)


def _package_of(src: Path | str) -> Path:
    """The folder of the BUILD file that should declare `src`."""
    root = workspace_root().absolute()
    is_inside = isinstance(src, Path) and src.is_relative_to(root)
    start = Path(src).parent if is_inside else working_directory().absolute()
    inside = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    return next((each for each in inside if writing.build_file(each).is_file()), root)


def _model(model: _Model, package: Path, notes: Sequence[str]) -> Call:
    def label(path: Path | str) -> str:
        if isinstance(path, str):
            return path
        return str(path.relative_to(package)) if path.is_relative_to(package) else path.name

    request, signature = model.request, model.metadata.signature
    if isinstance(model.src, Path):
        notes = [*notes, f"The model's sha256 is {model.metadata.source_sha256}"]
    if not request.context_length:
        notes = [*notes, *(f"Takes {tensor}" for tensor in signature.inputs)]
        notes += [f"Returns {tensor}" for tensor in signature.outputs]
    attributes = {
        "name": model.name,
        "src": label(model.src),
        "context_length": request.context_length,
        "data": [label(path) for path in model.data],
        "entry_function": request.entry_function,
        "external_parameters": request.external_parameters,
        "fixed_inputs": request.fixed_inputs,
        "format": model.metadata.format,
        "inputs": [] if request.context_length else [str(x.type) for x in signature.inputs],
        "member": request.member,
        "memory_gib": model.memory_gib,
        "outputs": request.outputs,
        "weights": request.weights,
    }
    return Call("iree_model", attributes, notes)


def _benchmark(model: _Model) -> list[Call]:
    """For this machine."""
    module = Call("iree_module", {"name": f"{model.name}_module", "src": f":{model.name}"})
    name, length = f"{model.name}_benchmark", model.request.context_length
    if shapes := model.request.shapes:
        suite = {"name": name, "modules": [f":{module.name}"], "shapes": shapes}
        return [module, Call("iree_benchmark_suite", suite)]
    count = min(_TOKENS, (length or 0) // 2)
    attributes = {
        "name": name,
        "timeout": "long" if model.metadata.parameter_size else None,
        "generate": length and {"new_tokens": count, "prompt_tokens": count},
        "module": f":{module.name}",
    }
    return [module, Call("iree_benchmark", attributes)]


def _check(request: Request) -> None:
    if request.name and not re.fullmatch(r"[A-Za-z][\w.-]*", request.name, re.ASCII):
        raise UserError(f"{request.name!r} can't be a name.", "Use letters, digits, _, . and -.")
    if (length := request.context_length or 0) % PREFILL_TOKENS or length < 0:
        raise UserError(f"--context_length is {length}.", f"Give a multiple of {PREFILL_TOKENS}.")
    if length and request.inputs:
        raise UserError("A model that generates takes no --inputs.", "Leave one of them out.")
    if bool(request.shapes) != (request.write and "?" in "".join(request.inputs)):
        raise UserError(
            "--shapes gives the sizes at which --write benchmarks a ? in --inputs.",
            "Give all three, as in --write --inputs '1x?xi64' --shapes 16 128.",
        )


def declare(bazel: Bazel, request: Request) -> str:
    """Returns the declaration or, once it is written, what to do next."""
    _check(request)
    data = [_existing(text) for text in request.data]
    model, root = _find(request, data, bazel), workspace_root().absolute()
    model = model._replace(data=[*data, *model.data])
    package = _package_of(model.src)
    local = [path for path in (model.src, *model.data) if isinstance(path, Path)]
    foreign = [path for path in local if not path.is_relative_to(package)]
    if request.write:
        targets = [_model(model, package, []), *_benchmark(model)]
        written = writing.write(bazel, root, package, model.repositories, targets, foreign)
        label = f"//{'/'.join(package.relative_to(root).parts)}:{targets[-1].name}"
        names = listing(path.relative_to(root) for path in written)
        return f"Wrote {names}. To check and time the model: bench run {label}"
    declared = _model(model, package, [f"Copy {path} here first." for path in foreign])
    tags = model.repositories
    texts = {"MODULE.bazel": writing.with_repositories("", tags)} if tags else {}
    texts[str(package.relative_to(root) / "BUILD.bazel")] = writing.with_targets("", [declared])
    return "\n".join(f"{comment(file)}\n{text}" for file, text in texts.items()).rstrip()
