"""Chooses a model's importer, and runs it."""

load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeImportInfo", "IreeModelInfo")
load(":requests.bzl", "send_request")
load(":resources.bzl", "resources")
load(":tables.bzl", "FORMATS", "PARAMETER_SUFFIXES", "PRETRAINED_FORMAT")

visibility("private")

# The importer that looks inside a file, and hands it to one of the light formats.
_SNIFFING = "sniffing"

def choose_importer(name, format, file):
    """Chooses at load time, so that no other importer is installed.

    Args:
      name: The model's name.
      format: The format that the user gave, or None.
      file: The label or archive member whose suffix may tell.

    Returns:
      The importer's label.
    """
    if format and format not in FORMATS:
        refuse(name, "format = %r is unknown. Use one of %s." % (format, sorted(FORMATS)))
    file = str(file).lower().removesuffix(".gz").removesuffix(".xz").removesuffix(".bz2")
    if not format and file.endswith(".py"):
        choices = [repr(known) for known, row in FORMATS.items() if row["reads_scripts"]]
        refuse(name, "a Python source doesn't tell its framework. Set format = %s." % " or ".join(choices))
    by_suffix = [known for known, row in FORMATS.items() if file.endswith(tuple(row["suffixes"]))]
    return Label("//tools/iree_bench/stages:" + (format or (by_suffix + [_SNIFFING])[0]))

def _may_have(importer_name, column):
    """Whether any format that the importer takes has this in its row."""
    if importer_name == _SNIFFING:
        return any([row[column] for row in FORMATS.values() if row["is_light"]])
    return FORMATS[importer_name][column]

def peer_for(importer):
    """The program that runs the importer's models in their own framework, or None."""
    return Label("//tools/iree_bench/formats:%s_peer" % importer.name) if _may_have(importer.name, "peer") else None

def describe_source(importer):
    """A Source of tools/iree_bench/contracts/importing.py, from IreeModelInfo.importer."""
    return {
        "data": importer.data,
        "declaration": importer.declaration,
        "format": importer.name if importer.name in FORMATS else None,
        "packages": importer.packages,
        "src": importer.src,
    }

def _ask(ctx, importer, kind, request, **kwargs):
    request = request | {"source": describe_source(importer)}
    send_request(ctx, importer.tool.files_to_run, kind, request, resource_set = resources(importer.memory_gib), **kwargs)

def _given_archives(importer):
    """The side files that MLIR may take its parameters from."""
    may_name_them = _may_have(importer.name, "names_parameters")
    return [file for file in importer.data if may_name_them and "." + file.extension.lower() in PARAMETER_SUFFIXES]

def import_model(ctx, model, stem, flags, repairs = True):
    """Converts a model to `<stem>.mlirbc` and, if its weights are to be outside, `<stem>.irpa`.

    Args:
      ctx: The rule's context.
      model: An IreeModelInfo.
      stem: Of the outputs' names.
      flags: The importer's flags.
      repairs: Whether to work around IREE's faults.

    Returns:
      An IreeImportInfo.
    """
    mlir = ctx.actions.declare_file(stem + ".mlirbc")
    metadata = ctx.actions.declare_file(stem + ".import.json")
    named = ctx.actions.declare_file(stem + ".named.mlirbc")
    externalizer = model.importer.externalizer
    archives = [ctx.actions.declare_file(stem + ".irpa")] if externalizer else []
    settings = {"compiler": externalizer[0] if externalizer else None, "flags": flags, "repairs": repairs}
    _ask(
        ctx,
        model.importer,
        "Import",
        settings | {"archive": archives[0] if archives else None, "metadata": metadata, "mlir": mlir},
        inputs = externalizer,
        outputs = [mlir, metadata] + archives,
        mnemonic = "IreeImport",
        progress_message = "Importing %{label}",
    )
    _ask(
        ctx,
        model.importer,
        "Import",
        settings | {"mlir": named, "names_layers": True},
        inputs = [metadata] + externalizer,
        outputs = [named],
        mnemonic = "IreeLayers",
        progress_message = "Naming the layers of %{label}",
    )
    return IreeImportInfo(
        flags = flags,
        metadata = metadata,
        mlir = mlir,
        model = model,
        named_mlir = named,
        parameters = archives or _given_archives(model.importer),
        repairs = repairs,
        rewrites = [],
    )

def _declare_peer(ctx, importer):
    # A copy of a pretrained model would double its weights in the cache.
    sources = [importer.src] + importer.data if importer.name == PRETRAINED_FORMAT else []
    return struct(model = ctx.actions.declare_directory(ctx.label.name + ".peer"), sources = sources, tool = importer.peer)

def declare_model(ctx, importer, **fields):
    """An IreeModelInfo whose reference, data set and peer belong to this target, for `run_framework` to write."""
    return IreeModelInfo(
        dataset = ctx.actions.declare_directory(ctx.label.name + ".dataset") if importer.dataset else None,
        importer = importer,
        micro_arena = ctx.actions.declare_file(ctx.label.name + ".micro_arena.json") if _may_have(importer.name, "has_micro_arena") else None,
        peer = _declare_peer(ctx, importer) if importer.peer else None,
        reference = ctx.actions.declare_directory(ctx.label.name + ".reference"),
        src = importer.src,
        **fields
    )

def _ask_after_import(ctx, imported, kind, output, request = {}, **kwargs):
    """It waits for the import, so that a bad source is reported once."""
    _ask(ctx, imported.model.importer, kind, request | {"output": output}, inputs = [imported.metadata], outputs = [output], **kwargs)

def compute_reference(ctx, imported, reference, workload = None):
    """Writes the inputs that a module is checked on, and the framework's outputs for them.

    Args:
      ctx: The rule's context.
      imported: An IreeImportInfo.
      reference: The directory to write.
      workload: A benchmark's Workload. Benchmarks then share the action, so it names only the model.
    """
    importer = imported.model.importer
    _ask_after_import(
        ctx,
        imported,
        "Reference",
        reference,
        {"inputs": importer.inputs} | ({"workload": workload} if workload else {}),
        label = importer.label if workload else None,
        mnemonic = "IreeReference",
        progress_message = "Computing reference outputs for %{label}",
    )

def run_framework(ctx, imported):
    """Computes the model's reference, and whatever else takes its own framework.

    Args:
      ctx: The rule's context.
      imported: An IreeImportInfo whose model is from `declare_model`.
    """
    model, importer = imported.model, imported.model.importer
    compute_reference(ctx, imported, model.reference)
    if model.dataset:
        request = importer.dataset | {"check": importer.inputs["check"]}
        _ask_after_import(ctx, imported, "Dataset", model.dataset, request, mnemonic = "IreeDataset", progress_message = "Running the framework on the data set of %{label}")
    if model.micro_arena:
        _ask_after_import(ctx, imported, "MicroArena", model.micro_arena, mnemonic = "IreePeer", progress_message = "Finding TensorFlow Lite Micro's arena for %{label}")
    if model.peer:
        _ask_after_import(ctx, imported, "ForPeer", model.peer.model, mnemonic = "IreePeer", progress_message = "Preparing %{label} for its own framework")
