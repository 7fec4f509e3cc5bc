"""iree_model"""

load(":importer.bzl", "choose_importer", "declare_model", "import_model", "peer_for", "run_framework")
load(":install.bzl", "INSTALL_ATTRS", "install_wheels")
load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeImportInfo", "IreeModelInfo")
load(":tables.bzl", "FORMATS", "HUB_CONFIG", "PRETRAINED_FORMAT", "SAVED_MODEL", "SAVED_MODEL_FORMAT", "WEIGHT_TYPES")
load(":transitions.bzl", "once_transition")
load(":workload.bzl", "check_context_length")

visibility("//bench_rules/...")

# The first is given to the importer, which finds the others beside it.
_EXTERNALIZER = [Label("//tools/locks:iree_compiler/" + name) for name in ["iree-compile", "iree-opt", "libIREECompiler.so"]]

def _model_file(ctx, files):
    if len(files) == 1:
        return files[0]
    configs = [file for file in files if file.basename == HUB_CONFIG]
    if ctx.attr.importer.label.name == PRETRAINED_FORMAT:
        if not configs:
            refuse(ctx.label, "src has no %s. Give the folder that save_pretrained wrote, or a repository from `bench add hf://OWNER/NAME`." % HUB_CONFIG)
        return min(configs, key = lambda file: len(file.short_path))
    graphs = [file for file in files if file.basename == SAVED_MODEL]
    if len(graphs) != 1:
        refuse(ctx.label, "src has %d files, %d of them named %s. Give one file, or one SavedModel's folder. %s" % (
            len(files),
            len(graphs),
            SAVED_MODEL,
            'For a transformers or timm model, set format = "%s".' % PRETRAINED_FORMAT if configs else "Side files go in data.",
        ))
    return graphs[0]

def _packages(ctx):
    """The models of one package share the installation of a lock."""
    lock = ctx.file.requirements
    return install_wheels(ctx, "%s.%d" % (lock.basename, hash(lock.path)), [lock], ["--precompile"]) if lock else None

def _iree_model_impl(ctx):
    files = ctx.files.src + ctx.files.folder
    src = _model_file(ctx, files)
    importer = struct(
        context_length = ctx.attr.context_length,
        data = ctx.files.data + [file for file in files if file != src],
        dataset = {
            "label_column": json.decode(ctx.attr.dataset_label_column),
            "labels": ctx.file.dataset_labels,
            "samples": ctx.files.dataset,
        } if ctx.files.dataset else None,
        declaration = {
            "context_length": ctx.attr.context_length or None,
            "entry_function": ctx.attr.entry_function or None,
            "fixed_inputs": json.decode(ctx.attr.fixed_inputs),
            "inputs": ctx.attr.inputs,
            "member": ctx.attr.member or None,
            "outputs": ctx.attr.outputs,
            "state": ctx.attr.state,
            "weights": ctx.attr.weights,
        },
        externalizer = ctx.files.externalizer,
        # Apart from the declaration, so that a new tolerance or input range repeats no import.
        inputs = {"check": json.decode(ctx.attr.check), "expected_outputs": ctx.files.expected_outputs, "input_data": ctx.files.input_data},
        is_dynamic = "?" in "".join(ctx.attr.inputs),
        label = ctx.label,
        memory_gib = ctx.attr.memory_gib,
        name = ctx.attr.importer.label.name,
        packages = _packages(ctx),
        peer = ctx.attr.peer[DefaultInfo] if ctx.attr.peer else None,
        src = src,
        tool = ctx.attr.importer[DefaultInfo],
    )
    if importer.dataset and (importer.is_dynamic or importer.context_length):
        refuse(ctx.label, "accuracy is measured on inputs of one shape. Remove dataset, or declare a second model that has no ? in inputs and no context_length.")
    model = declare_model(ctx, importer, labels = ctx.attr.labels, name = ctx.label.name)
    imported = import_model(ctx, model, ctx.label.name, flags = [])
    run_framework(ctx, imported)
    return [DefaultInfo(files = depset([imported.mlir])), model, imported]

_iree_model = rule(
    implementation = _iree_model_impl,
    cfg = once_transition,
    attrs = INSTALL_ATTRS | {
        "check": attr.string(),
        "context_length": attr.int(),
        "data": attr.label_list(allow_files = True),
        "dataset": attr.label_list(allow_files = True),
        "dataset_label_column": attr.string(doc = "As JSON."),
        "dataset_labels": attr.label(allow_single_file = True),
        "entry_function": attr.string(),
        "expected_outputs": attr.label_list(allow_files = True),
        "externalizer": attr.label_list(allow_files = True, cfg = "exec"),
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
        "requirements": attr.label(allow_single_file = True),
        "src": attr.label(allow_files = True),
        "state": attr.string_dict(),
        "weights": attr.string(default = WEIGHT_TYPES[0]),
    },
    provides = [IreeImportInfo, IreeModelInfo],
)

def _folder_files(src):
    """Bazel can't tell when a source folder changes, so one that an attribute names is listed."""
    is_path = type(src) == "string" and not src.startswith(("/", "@")) and not [c for c in "*?".elems() if c in src]
    folder = src.removeprefix(":").removesuffix("/") if is_path else ""
    return native.glob([folder + "/**"], allow_empty = True) if folder and ":" not in folder else []

def _folder_format(files):
    """A SavedModel's folder may have a config.json too."""
    names = [file.rpartition("/")[2] for file in files]
    return SAVED_MODEL_FORMAT if SAVED_MODEL in names else PRETRAINED_FORMAT if HUB_CONFIG in names else None

def _check_format_attrs(name, importer, context_length, weights, requirements):
    if importer.name != PRETRAINED_FORMAT and (context_length != None or weights):
        refuse(name, '%s is only for transformers and timm models. Remove it, or set format = "%s".' % ("weights" if weights else "context_length", PRETRAINED_FORMAT))
    if weights and weights not in WEIGHT_TYPES:
        refuse(name, "weights = %r is unknown. Use one of %s." % (weights, WEIGHT_TYPES))
    if requirements and not FORMATS.get(importer.name, {}).get("reads_scripts"):
        refuse(name, "requirements is only for a model that a script builds. Remove it.")
    check_context_length(name, context_length)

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
        external_parameters = False,
        context_length = None,
        weights = None,
        requirements = None,
        dataset_label_column = None,
        state = {},
        **kwargs):
    """Declares a model. Building it imports it, with the default flags, as `<name>.mlirbc`.

    Args:
      name: The model's name, also in results.
      src: The model's file, which may be gzipped or in a tar or zip archive, or the folder or repository of a SavedModel
        or of a [transformers or timm model](huggingface.md).
      format: One of the [formats](#formats). By default the file's suffix decides, or else its contents.
      member: The model's path in an archive that holds several.
      data: Side files, such as ONNX external data, what a script reads, or the parameter archives that MLIR names.
      entry_function: The function or signature, where there are several.
      inputs: Each input's type, such as `"1x128xi32"`. The types must fit those in the file. Use this to give dynamic dimensions a size.
        A `?` [stays dynamic](sources.md#dynamic-shapes), in MLIR, ONNX, PyTorch and Hugging Face models.
      outputs: Tensor names at which to cut the graph. TFLite, ONNX, SavedModel and Keras only.
      input_ranges: A dict from an input's name or index to the `(lowest, highest)` of its seeded values. See [checking](checking.md).
      input_count: How many inputs to check on, besides the [wide ones](checking.md#wide-inputs). Defaults to 3, to 20 for a model
        with state, or to all of `input_data`.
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
      dataset: Samples on which every benchmark of the model [measures its accuracy](checking.md#measure-accuracy): a file, a folder, or a list of files.
      dataset_labels: The file that has each sample's class.
      external_parameters: Whether to [keep the weights outside the module](sources.md#keep-the-weights-outside-the-module), in `<name>.irpa`, which all of the model's modules share.
      context_length: Makes a causal language model [generate text](huggingface.md#generate-text), with a KV cache for this many tokens.
        It is a multiple of 32, and implies `external_parameters`.
      weights: How a transformers or timm model [stores its matrices](huggingface.md#store-the-weights-in-fewer-bits): `float32`, the default, `bfloat16` or `int8`.
      requirements: A pip requirements file with hashes. A script can [import its packages](sources.md#give-a-script-more-packages).
      dataset_label_column: The column of `dataset_labels` that has the classes, where the file [leaves that unclear](checking.md#give-the-labels):
        a heading, a position counted from 0, or the name of an array in a `.npz` file.
      state: A dict from an output's name to the name of the input that it is in the next inference. The model is then
        [checked on a stream of frames](checking.md#check-a-model-that-has-state). The state in a TFLite model's or a Keras model's variables is found without it.
      **kwargs: The attributes common to all rules.
    """
    if type(input_ranges) != "dict":
        refuse(name, "input_ranges must be a dict, such as {0: (0, 255)}.")
    if type(fixed_inputs) != "dict" or [key for key in fixed_inputs if type(key) != "string"]:
        refuse(name, 'fixed_inputs must be a dict from names to values, such as {"axes": [0, 2]}.')
    if type(state) != "dict" or [each for each in state.keys() + state.values() if type(each) != "string"]:
        refuse(name, 'state must be a dict from outputs\' names to inputs\' names, such as {"h_out": "h_in"}.')
    if bool(dataset) != bool(dataset_labels):
        refuse(name, "accuracy needs both dataset and dataset_labels, and %s is empty. If one file has both, give it twice." % ("dataset_labels" if dataset else "dataset"))
    if dataset_label_column != None and not dataset_labels:
        refuse(name, "dataset_label_column has no effect without dataset_labels. Remove it, or add dataset and dataset_labels.")
    if type(dataset_label_column) not in ["NoneType", "int", "string"]:
        refuse(name, 'dataset_label_column must be a heading such as "digit", or a position counted from 0.')
    files = _folder_files(src)
    importer = choose_importer(name, format or _folder_format(files), member or src)
    _check_format_attrs(name, importer, context_length, weights, requirements)
    if context_length and inputs:
        refuse(name, "a model that generates takes tokens, as many as a benchmark's generate says. Remove inputs.")
    _iree_model(
        name = name,
        src = None if files else src,
        folder = files,
        context_length = context_length,
        data = data,
        dataset = _folder_files(dataset) or ([dataset] if type(dataset) in ["Label", "string"] else dataset),
        dataset_label_column = json.encode(dataset_label_column),
        dataset_labels = dataset_labels,
        entry_function = entry_function,
        expected_outputs = expected_outputs,
        externalizer = _EXTERNALIZER if external_parameters or context_length else None,
        fixed_inputs = json.encode(fixed_inputs),
        input_data = input_data,
        inputs = inputs,
        labels = labels,
        member = member,
        memory_gib = memory_gib,
        outputs = outputs,
        requirements = requirements,
        state = state,
        weights = weights,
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
