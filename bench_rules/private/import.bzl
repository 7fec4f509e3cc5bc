"""iree_import"""

load(":importer.bzl", "declare_model", "import_model", "run_framework")
load(":providers.bzl", "IreeImportInfo", "IreeModelInfo")
load(":rewrites.bzl", "REWRITE_ATTRS", "rewrite")
load(":transitions.bzl", "once_transition")

visibility("//bench_rules/...")

def _iree_import_impl(ctx):
    rewrites = ctx.attr.rewrites
    model, stem = ctx.attr.model[IreeModelInfo], ctx.label.name + (".original" if rewrites else "")
    if not ctx.attr.repairs:
        # The model's own reference waits for the default import, which may refuse what this one takes.
        model = declare_model(ctx, model.importer, labels = model.labels, name = model.name)
        imported = import_model(ctx, model, stem, ctx.attr.flags, repairs = False)
        run_framework(ctx, imported)
    elif ctx.attr.flags:
        imported = import_model(ctx, model, stem, ctx.attr.flags)
    else:
        imported = ctx.attr.model[IreeImportInfo]
    if rewrites:
        imported = rewrite(ctx, imported, rewrites)
    if ctx.attr.flags or rewrites or not ctx.attr.repairs:
        return [DefaultInfo(files = depset([imported.mlir])), imported]

    # The model has this very import already.
    link = ctx.actions.declare_file(ctx.label.name + ".mlirbc")
    ctx.actions.symlink(output = link, target_file = imported.mlir)
    return [DefaultInfo(files = depset([link])), imported]

iree_import = rule(
    implementation = _iree_import_impl,
    doc = "Converts a model to `<name>.mlirbc`, once for all platforms. Unlike most `*_import` rules, it wraps nothing prebuilt. A model has its own default import, so write this only for flags, rewrites or `repairs`.",
    cfg = once_transition,
    attrs = REWRITE_ATTRS | {
        "flags": attr.string_list(doc = "Flags for the converter: `tosa-converter-for-tflite` for TFLite, `iree-import-onnx` for ONNX, or `iree-opt` for MLIR and PyTorch. The other formats take none."),
        "model": attr.label(mandatory = True, providers = [IreeModelInfo], doc = "An iree_model."),
        "repairs": attr.bool(default = True, doc = "Whether to make the [repairs](sources.md#repairs) that work around faults in IREE. Without them, the compiler gets every operator as it is, and none is refused at import."),
    },
    provides = [IreeImportInfo],
)
