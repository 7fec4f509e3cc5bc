"""iree_model"""

load(":importer.bzl", "choose_importer", "import_model", "run_importer")
load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeImportInfo", "IreeModelInfo")
load(":transitions.bzl", "once_transition")

visibility("//bench_rules/...")

def _write_json(ctx, suffix, text):
    file = ctx.actions.declare_file(ctx.label.name + suffix)
    ctx.actions.write(file, text)
    return file

def _iree_model_impl(ctx):
    model = IreeModelInfo(
        importer = struct(
            data = ctx.files.data,
            declaration = _write_json(ctx, ".declaration.json", json.encode({
                "entry_function": ctx.attr.entry_function or None,
                "inputs": ctx.attr.inputs,
                "member": ctx.attr.member or None,
                "outputs": ctx.attr.outputs,
            })),
            src = ctx.file.src,
            tool = ctx.attr.importer[DefaultInfo].files_to_run,
        ),
        labels = ctx.attr.labels,
        name = ctx.label.name,
        reference = ctx.actions.declare_directory(ctx.label.name + ".reference"),
        src = ctx.file.src,
    )
    imported = import_model(ctx, model, flags = [])

    # Apart from the declaration, so that a new tolerance or input range repeats no import.
    check = _write_json(ctx, ".check.json", ctx.attr.check)
    args = ctx.actions.args()
    args.add_all([model.reference], format_each = "--reference=%s", expand_directories = False)
    args.add(check, format = "--check=%s")
    args.add_all(ctx.files.input_data, format_each = "--input_data=%s")
    args.add_all(ctx.files.expected_outputs, format_each = "--expected_outputs=%s")
    run_importer(
        ctx,
        model.importer,
        args = args,
        # Waiting for the import reports a bad source once, not twice.
        inputs = [check, imported.metadata] + ctx.files.input_data + ctx.files.expected_outputs,
        outputs = [model.reference],
        mnemonic = "IreeReference",
        progress_message = "Computing reference outputs for %{label}",
    )
    return [DefaultInfo(files = depset([imported.mlir])), model, imported]

_iree_model = rule(
    implementation = _iree_model_impl,
    cfg = once_transition,
    attrs = {
        "check": attr.string(),
        "data": attr.label_list(allow_files = True),
        "entry_function": attr.string(),
        "expected_outputs": attr.label_list(allow_files = True),
        "importer": attr.label(cfg = "exec", executable = True, mandatory = True),
        "input_data": attr.label_list(allow_files = True),
        "inputs": attr.string_list(),
        "labels": attr.string_dict(),
        "member": attr.string(),
        "outputs": attr.string_list(),
        "src": attr.label(allow_single_file = True, mandatory = True),
    },
    provides = [IreeImportInfo, IreeModelInfo],
)

def iree_model(
        name,
        src,
        format = None,
        member = None,
        input_ranges = {},
        input_count = None,
        atol = None,
        rtol = None,
        **kwargs):
    """Declares a model. Building it imports it, with the default flags, as `<name>.mlirbc`.

    Args:
      name: The model's name, also in results.
      src: The model's file, which may be gzipped or in a tar or zip archive.
      format: `tflite`, `onnx` or `mlir`. Defaults to what the suffix, or else the contents, say.
      member: The model's path in an archive that holds several.
      input_ranges: Input name or index to `(lowest, highest)`, for seeded inputs.
      input_count: How many inputs to check on. Defaults to 3, or to all of `input_data`.
      atol: The absolute tolerance, or a list with one per output.
      rtol: The relative tolerance, or a list with one per output.
      **kwargs: `data`, `entry_function`, `inputs`, `outputs`, `input_data`, `expected_outputs` and
        `labels` (see docs/rules.md), and the attributes common to all rules.
    """
    if type(input_ranges) != "dict":
        refuse(name, "input_ranges must be a dict, such as {0: (0, 255)}.")
    _iree_model(
        name = name,
        src = src,
        member = member,
        importer = choose_importer(name, format, member or src),
        # As JSON, since attributes can't hold floats. The tool checks the types.
        check = json.encode({
            "atol": atol,
            "input_count": input_count,
            "input_ranges": input_ranges.items(),
            "rtol": rtol,
        }),
        **kwargs
    )
