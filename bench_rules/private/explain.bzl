"""What `bench explain` reads."""

visibility("private")

def explanation(ctx, target, module, steps = {}, files = [], tools = []):
    """Describes a compile, and any further steps.

    Args:
      ctx: The rule's context.
      target: The label to show.
      module: An IreeModuleInfo. Its compile isn't run, since that may be what fails.
      steps: What follows the compile.
      files: What those steps read.
      tools: FilesToRunProviders of the tools that they run.

    Returns:
      The `iree_explain` output group.
    """
    linker = module.linker
    description = ctx.actions.declare_file(ctx.label.name + ".explain.json")
    ctx.actions.write(description, json.encode(steps | {
        "compile": {
            "compiler": module.iree.compiler.path,
            "flags": module.flags,
            "linker": linker[0].path if linker else None,
            "metadata": module.imported.metadata.path,
            "mlir": module.imported.mlir.path,
            "vmfb": module.vmfb.basename,
        },
        "target": target,
    }))
    built = [description, module.imported.mlir, module.imported.metadata] + linker + files
    if tools:
        # Only an action that has a tool gets its runfiles laid out.
        marker = ctx.actions.declare_file(ctx.label.name + ".tools")
        ctx.actions.run_shell(command = ': >"$1"', arguments = [marker.path], tools = tools, outputs = [marker], mnemonic = "IreeExplain")
        built.append(marker)
    return depset(built)
