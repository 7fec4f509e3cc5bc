"""Chooses a model's importer, and runs it."""

load(":labels.bzl", "display", "refuse")
load(":providers.bzl", "IreeImportInfo", "IreeModelInfo")
load(":resources.bzl", "resources")
load(":tables.bzl", "FORMATS", "PARAMETER_SUFFIXES")

visibility("private")

SAVED_MODEL = FORMATS["savedmodel"]["suffixes"][0]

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
    return Label("//tools/iree_bench/importers:" + (format or (by_suffix + ["sniffing"])[0]))

def peer_for(importer):
    """The program that runs the importer's models in their own framework, or None."""
    has_peer = importer.name == "sniffing" or FORMATS[importer.name]["peer"]
    return Label("//tools/iree_bench/peers:" + importer.name) if has_peer else None

def run_importer(ctx, importer, *, args, inputs, outputs, mnemonic, progress_message, label = None):
    """Runs a model's importer on its source.

    Args:
      ctx: The rule's context.
      importer: IreeModelInfo.importer.
      args: What to do, besides the arguments that name the source.
      inputs: What that reads, besides the source.
      outputs: As in ctx.actions.run.
      mnemonic: As in ctx.actions.run.
      progress_message: As in ctx.actions.run.
      label: The target to name in errors, if it isn't the rule's own.
    """
    source = ctx.actions.args()
    source.add(display(label or ctx.label), format = "--target=%s")
    source.add_all([importer.src], format_each = "--src=%s", expand_directories = False)
    source.add(importer.declaration, format = "--declaration=%s")
    source.add_all(importer.data, format_each = "--data=%s")
    packages = [importer.packages] if importer.packages else []
    source.add_all(packages, format_each = "--packages=%s", expand_directories = False)
    ctx.actions.run(
        executable = importer.tool.files_to_run,
        arguments = [source, args],
        inputs = [importer.src, importer.declaration] + importer.data + packages + inputs,
        outputs = outputs,
        mnemonic = mnemonic,
        progress_message = progress_message,
        resource_set = resources(importer.memory_gib),
    )

def _given_archives(importer):
    """The side files that MLIR may take its parameters from."""
    may_be_mlir = importer.name in ["mlir", "sniffing"]
    return [file for file in importer.data if may_be_mlir and "." + file.extension.lower() in PARAMETER_SUFFIXES]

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
    settings = ["--flag=" + flag for flag in flags] + ([] if repairs else ["--norepairs"])
    externalizer = model.importer.externalizer
    archives = [ctx.actions.declare_file(stem + ".irpa")] if externalizer else []
    settings += ["--compiler=" + file.path for file in externalizer[:1]]
    args = ctx.actions.args().add(mlir, format = "--mlir=%s").add(metadata, format = "--metadata=%s")
    run_importer(
        ctx,
        model.importer,
        args = args.add_all(archives, format_each = "--parameters=%s").add_all(settings),
        inputs = externalizer,
        outputs = [mlir, metadata] + archives,
        mnemonic = "IreeImport",
        progress_message = "Importing %{label}",
    )
    run_importer(
        ctx,
        model.importer,
        args = ctx.actions.args().add(named, format = "--mlir=%s").add("--name_layers").add_all(settings),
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
    sources = [importer.src] + importer.data if importer.name == "huggingface" else []
    return struct(model = ctx.actions.declare_directory(ctx.label.name + ".peer"), sources = sources, tool = importer.peer)

def declare_model(ctx, importer, **fields):
    """An IreeModelInfo whose reference, data set and peer belong to this target, for `run_framework` to write."""
    return IreeModelInfo(
        dataset = ctx.actions.declare_directory(ctx.label.name + ".dataset") if importer.dataset else None,
        importer = importer,
        micro_arena = ctx.actions.declare_file(ctx.label.name + ".micro_arena.json") if importer.name in ["sniffing", "tflite"] else None,
        peer = _declare_peer(ctx, importer) if importer.peer else None,
        reference = ctx.actions.declare_directory(ctx.label.name + ".reference"),
        src = importer.src,
        **fields
    )

def _prepare_dataset(ctx, imported):
    model, importer = imported.model, imported.model.importer

    # Thousands of files would be too many for a command line.
    samples = ctx.actions.args().add_all(importer.dataset).set_param_file_format("multiline")
    listed = ctx.actions.declare_file(ctx.label.name + ".samples.txt")
    ctx.actions.write(listed, samples)
    args = ctx.actions.args().add_all([model.dataset], format_each = "--dataset=%s", expand_directories = False)
    args.add(importer.check, format = "--check=%s").add(listed, format = "--samples=%s")
    args.add(importer.dataset_labels, format = "--labels=%s")
    args.add(importer.dataset_label_column, format = "--label_column=%s")
    run_importer(
        ctx,
        importer,
        args = args,
        inputs = [importer.check, imported.metadata, importer.dataset_labels, listed] + importer.dataset,
        outputs = [model.dataset],
        mnemonic = "IreeDataset",
        progress_message = "Running the framework on the data set of %{label}",
    )

def compute_reference(ctx, imported, reference, workload = None):
    """Writes the inputs that a module is checked on, and the framework's outputs for them.

    Args:
      ctx: The rule's context.
      imported: An IreeImportInfo.
      reference: The directory to write.
      workload: A benchmark's, as JSON. Benchmarks then share the action, so it names only the model.
    """
    importer = imported.model.importer
    args = ctx.actions.args()
    args.add_all([reference], format_each = "--reference=%s", expand_directories = False)
    args.add(importer.check, format = "--check=%s")
    args.add_all(importer.input_data, format_each = "--input_data=%s")
    args.add_all(importer.expected_outputs, format_each = "--expected_outputs=%s")
    args.add_all([workload] if workload else [], format_each = "--workload=%s")
    run_importer(
        ctx,
        importer,
        args = args,
        inputs = [importer.check, imported.metadata] + importer.input_data + importer.expected_outputs,
        outputs = [reference],
        mnemonic = "IreeReference",
        progress_message = "Computing reference outputs for %{label}",
        label = importer.label if workload else None,
    )

def run_framework(ctx, imported):
    """Computes the model's reference, and whatever else takes its own framework.

    All wait for the import, so that a bad source is reported once.

    Args:
      ctx: The rule's context.
      imported: An IreeImportInfo whose model is from `declare_model`.
    """
    model, importer = imported.model, imported.model.importer
    compute_reference(ctx, imported, model.reference)
    if model.dataset:
        _prepare_dataset(ctx, imported)
    if model.micro_arena:
        run_importer(
            ctx,
            importer,
            args = ctx.actions.args().add(model.micro_arena, format = "--micro_arena=%s"),
            inputs = [imported.metadata],
            outputs = [model.micro_arena],
            mnemonic = "IreePeer",
            progress_message = "Finding TensorFlow Lite Micro's arena for %{label}",
        )
    if model.peer:
        run_importer(
            ctx,
            importer,
            args = ctx.actions.args().add_all([model.peer.model], format_each = "--peer=%s", expand_directories = False),
            inputs = [imported.metadata],
            outputs = [model.peer.model],
            mnemonic = "IreePeer",
            progress_message = "Preparing %{label} for its own framework",
        )
