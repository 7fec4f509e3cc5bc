"""Rewrites an import. It is an action of its own, so that no choice of rewrites repeats the import."""

load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeImportInfo")
load(":requests.bzl", "send_request")
load(":resources.bzl", "resources")

visibility("private")

# Each has its function in tools/iree_bench/rewrites/patterns.py.
_REWRITES = ["float32_weights", "pointwise_as_matmul"]

REWRITE_ATTRS = {
    "rewrites": attr.string_list(doc = "[Rewrites](tuning.md#rewrites) that make the model faster: `%s`." % "`, `".join(_REWRITES)),
    "_rewrite": attr.label(default = "//tools/iree_bench/stages:rewrite", cfg = "exec", executable = True),
}

def _rewrite_file(ctx, imported, mlir, names, suffix, mnemonic):
    rewritten = ctx.actions.declare_file(ctx.label.name + suffix)
    send_request(
        ctx,
        ctx.executable._rewrite,
        "Rewrite",
        {"mlir": mlir, "names": names, "output": rewritten},
        outputs = [rewritten],
        mnemonic = mnemonic,
        progress_message = "Rewriting %{label}",
        resource_set = resources(imported.model.importer.memory_gib),
    )
    return rewritten

def rewrite(ctx, imported, names):
    """Writes `<name>.mlirbc`.

    Args:
      ctx: The context of a rule that has REWRITE_ATTRS.
      imported: An IreeImportInfo.
      names: The rewrites to apply.

    Returns:
      The IreeImportInfo of the rewritten model.
    """
    for name in names:
        if name not in _REWRITES:
            refuse(ctx.label, "rewrites has %r, which is unknown. Use some of %s." % (name, _REWRITES))
    rewritten = _rewrite_file(ctx, imported, imported.mlir, names, ".mlirbc", "IreeRewrite")
    named = _rewrite_file(ctx, imported, imported.named_mlir, names, ".named.mlirbc", "IreeLayers")
    return IreeImportInfo(
        flags = imported.flags,
        metadata = imported.metadata,
        mlir = rewritten,
        model = imported.model,
        named_mlir = named,
        parameters = imported.parameters,
        repairs = imported.repairs,
        rewrites = names,
    )
