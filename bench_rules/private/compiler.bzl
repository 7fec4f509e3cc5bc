"""Runs the compiler for a module or a library."""

load(":labels.bzl", "display")
load(":resources.bzl", "resources")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("private")

def run_compiler(ctx, module, mlir, own_args, tool, inputs = [], **kwargs):
    """Runs a tool that starts the module's compiler, with the module's flags.

    Args:
      ctx: The rule's context.
      module: An IreeModuleInfo.
      mlir: The input.
      own_args: Says what to write.
      tool: The executable.
      inputs: What else it reads.
      **kwargs: For ctx.actions.run.
    """
    args = ctx.actions.args()
    args.add(display(ctx.label), format = "--target=%s")
    args.add(module.iree.compiler, format = "--compiler=%s")
    args.add(mlir, format = "--mlir=%s")
    args.add(module.imported.metadata, format = "--metadata=%s")
    ctx.actions.run(
        executable = tool,
        arguments = [args, own_args, ctx.actions.args().add_all(module.flags, format_each = "--flag=%s")],
        inputs = [mlir, module.imported.metadata] + inputs,
        tools = [module.iree.compiler_files],
        resource_set = resources(module.imported.model.importer.memory_gib),
        toolchain = TOOLCHAIN_TYPE,
        **kwargs
    )

def report_args(ctx, module):
    """Arguments for the compile that writes the module's report.

    Args:
      ctx: The rule's context.
      module: An IreeModuleInfo.

    Returns:
      An Args.
    """
    args = ctx.actions.args().add(module.report, format = "--report=%s")
    if getattr(ctx.attr, "_may_fail", False):
        args.add("--may_fail")
    if getattr(ctx.attr, "cpu_limit", 0):
        args.add(ctx.attr.cpu_limit, format = "--cpu_limit=%s")
    return args
