"""iree_model"""

load(":importer.bzl", "SAVED_MODEL", "choose_importer", "declare_model", "import_model", "peer_for", "run_framework")
load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeImportInfo", "IreeModelInfo")
load(":transitions.bzl", "once_transition")

visibility("//bench_rules/...")

def _write_json(ctx, suffix, text):
    file = ctx.actions.declare_file(ctx.label.name + suffix)
    ctx.actions.write(file, text)
    return file

def _model_file(ctx, files):
    if len(files) == 1:
        return files[0]
    graphs = [file for file in files if file.basename == SAVED_MODEL]
    if len(graphs) != 1:
        refuse(ctx.label, "src has %d files, %d of them named %s. Give one file, or one SavedModel's folder. Side files go in data." % (len(files), len(graphs), SAVED_MODEL))
    return graphs[0]

def _iree_model_impl(ctx):
    files = ctx.files.src + ctx.files.folder
    src = _model_file(ctx, files)
    importer = struct(
        # Apart from the declaration, so that a new tolerance or input range repeats no import.
        check = _write_json(ctx, ".check.json", ctx.attr.check),
        data = ctx.files.data + [file for file in files if file != src],
        dataset = ctx.files.dataset,
        dataset_labels = ctx.file.dataset_labels,
        declaration = _write_json(ctx, ".declaration.json", json.encode({
            "entry_function": ctx.attr.entry_function or None,
            "fixed_inputs": json.decode(ctx.attr.fixed_inputs),
            "inputs": ctx.attr.inputs,
            "member": ctx.attr.member or None,
            "outputs": ctx.attr.outputs,
        })),
        expected_outputs = ctx.files.expected_outputs,
        input_data = ctx.files.input_data,
        label = ctx.label,
        may_be_tflite = ctx.attr.importer.label.name in ["sniffing", "tflite"],
        memory_gib = ctx.attr.memory_gib,
        peer = ctx.attr.peer[DefaultInfo] if ctx.attr.peer else None,
        src = src,
        tool = ctx.attr.importer[DefaultInfo],
    )
    model = declare_model(ctx, importer, labels = ctx.attr.labels, name = ctx.label.name)
    imported = import_model(ctx, model, ctx.label.name, flags = [])
    run_framework(ctx, imported)
    return [DefaultInfo(files = depset([imported.mlir])), model, imported]

_iree_model = rule(
    implementation = _iree_model_impl,
    cfg = once_transition,
    attrs = {
        "check": attr.string(),
        "data": attr.label_list(allow_files = True),
        "dataset": attr.label_list(allow_files = True),
        "dataset_labels": attr.label(allow_single_file = True),
        "entry_function": attr.string(),
        "expected_outputs": attr.label_list(allow_files = True),
        "fixed_inputs": attr.string(),
        "folder": attr.label_list(allow_files = True, doc = "In place of `src`."),
        "importer": attr.label(cfg = "exec", executable = True, mandatory = True),
        "input_data": attr.label_list(allow_files = True),
        "inputs": attr.string_list(),
        "labels": attr.string_dict(),
        "member": attr.string(),
        "memory_gib": attr.int(),
        "outputs": attr.string_list(),
        "peer": attr.label(cfg = "exec", executable = True),
        "src": attr.label(allow_files = True),
    },
    provides = [IreeImportInfo, IreeModelInfo],
)

def _folder_files(src):
    """Bazel can't tell when a source folder changes, so one that an attribute names is listed."""
    is_path = type(src) == "string" and not src.startswith(("/", "@")) and not [c for c in "*?".elems() if c in src]
    folder = src.removeprefix(":").removesuffix("/") if is_path else ""
    return native.glob([folder + "/**"], allow_empty = True) if folder and ":" not in folder else []

def iree_model(
        name,
        src,
        format = None,
        member = None,
        data = None,
        entry_function = None,
        inputs = None,
        outputs = None,
        input_ranges = {},
        input_count = None,
        input_data = None,
        expected_outputs = None,
        atol = None,
        rtol = None,
        max_saturation = None,
        labels = None,
        memory_gib = None,
        reference_timeout = None,
        fixed_inputs = {},
        dataset = None,
        dataset_labels = None,
        **kwargs):
    """Declares a model. Building it imports it, with the default flags, as `<name>.mlirbc`.

    Args:
      name: The model's name, also in results.
      src: The model's file, which may be gzipped or in a tar or zip archive, or a SavedModel's folder.
      format: One of the [formats](#formats). By default the file's suffix decides, or else its contents.
      member: The model's path in an archive that holds several.
      data: Side files, such as ONNX external data, or what a script reads.
      entry_function: The function or signature, where there are several.
      inputs: Each input's type, such as `"1x128xi32"`. The types must fit those in the file. Use this to give dynamic dimensions a size.
      outputs: Tensor names at which to cut the graph. TFLite, ONNX, SavedModel and Keras only.
      input_ranges: A dict from an input's name or index to the `(lowest, highest)` of its seeded values. See [checking](checking.md).
      input_count: How many inputs to check on. Defaults to 3, or to all of `input_data`.
      input_data: Real inputs, in place of seeded ones. See [checking](checking.md#choose-the-inputs) for their files.
      expected_outputs: Outputs for `input_data`, in place of the framework's.
      atol: The absolute tolerance, or a list with one per output, in which `None` is the default.
      rtol: The relative tolerance, in the same forms as `atol`.
      max_saturation: The share of an integer output's values that may lie at its type's limits. By default there is no limit.
      labels: A dict of strings, copied into results.
      memory_gib: The memory that the model's import and compiles need, so that Bazel doesn't start too many at once.
        Defaults to 1.5. Allow 7 times the size of the weights.
      reference_timeout: How many seconds the framework may take for one inference, when it computes the outputs to
        check against. Defaults to 600.
      fixed_inputs: A dict from an input's name to a number or a list, which the input then always is. Use it for an input
        that is really a shape, an axis or a size. The module, `inputs` and `input_data` leave it out. TFLite and ONNX only.
      dataset: Samples on which every benchmark of the model [measures its accuracy](accuracy.md): a file, a folder, or a list of files.
      dataset_labels: The file that has each sample's class.
      **kwargs: The attributes common to all rules.
    """
    if type(input_ranges) != "dict":
        refuse(name, "input_ranges must be a dict, such as {0: (0, 255)}.")
    if type(fixed_inputs) != "dict" or [key for key in fixed_inputs if type(key) != "string"]:
        refuse(name, 'fixed_inputs must be a dict from names to values, such as {"axes": [0, 2]}.')
    if bool(dataset) != bool(dataset_labels):
        refuse(name, "accuracy needs both dataset and dataset_labels, and %s is empty. If one file has both, give it twice." % ("dataset_labels" if dataset else "dataset"))
    files = _folder_files(src)
    candidates = [file for file in files if file.endswith("/" + SAVED_MODEL)] + [member or src]
    importer = choose_importer(name, format, candidates[0])
    _iree_model(
        name = name,
        src = None if files else src,
        folder = files,
        data = data,
        dataset = _folder_files(dataset) or ([dataset] if type(dataset) in ["Label", "string"] else dataset),
        dataset_labels = dataset_labels,
        entry_function = entry_function,
        expected_outputs = expected_outputs,
        fixed_inputs = json.encode(fixed_inputs),
        input_data = input_data,
        inputs = inputs,
        labels = labels,
        member = member,
        memory_gib = memory_gib,
        outputs = outputs,
        importer = importer,
        peer = peer_for(importer),
        # As JSON, since attributes can't hold floats. The tool checks the types.
        check = json.encode({
            "atol": atol,
            "input_count": input_count,
            "input_ranges": input_ranges.items(),
            "max_saturation": max_saturation,
            "reference_timeout": reference_timeout,
            "rtol": rtol,
        }),
        **kwargs
    )
