"""Rewrites an import. It is an action of its own, so that no choice of mends repeats the import."""

load(":labels.bzl", "display", "refuse")
load(":providers.bzl", "IreeImportInfo")
load(":resources.bzl", "resources")

visibility("private")

# Each has its function in tools/iree_bench/mends/rewrites.py.
_MENDS = ["float32_weights", "pointwise_as_matmul"]

MEND_ATTRS = {
    "mends": attr.string_list(doc = "[Rewrites](tuning.md#mends) that make the model faster: `%s`." % "`, `".join(_MENDS)),
    "_mend": attr.label(default = "//tools/iree_bench/mends", cfg = "exec", executable = True),
}

def mend(ctx, imported):
    """Writes `<name>.mlirbc`.

    Args:
      ctx: The context of a rule that has MEND_ATTRS.
      imported: An IreeImportInfo.

    Returns:
      Another.
    """
    for name in ctx.attr.mends:
        if name not in _MENDS:
            refuse(ctx.label, "mends has %r, which is unknown. Use some of %s." % (name, _MENDS))
    mended = ctx.actions.declare_file(ctx.label.name + ".mlirbc")
    args = ctx.actions.args()
    args.add(display(ctx.label), format = "--target=%s")
    args.add(imported.mlir, format = "--mlir=%s")
    args.add(mended, format = "--mended=%s")
    args.add_all(ctx.attr.mends, format_each = "--mend=%s")
    ctx.actions.run(
        executable = ctx.executable._mend,
        arguments = [args],
        inputs = [imported.mlir],
        outputs = [mended],
        mnemonic = "IreeMend",
        progress_message = "Mending %{label}",
        resource_set = resources(imported.model.importer.memory_gib),
    )
    return IreeImportInfo(flags = imported.flags, mends = ctx.attr.mends, metadata = imported.metadata, mlir = mended, model = imported.model)
