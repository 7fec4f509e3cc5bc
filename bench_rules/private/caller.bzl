"""A caller is a second module, which calls the model's module many times in one process."""

load(":labels.bzl", "display")

visibility("private")

CALLER_ATTRS = {"_caller": attr.label(default = "//tools/iree_bench/compile:caller", cfg = "exec", executable = True)}

def compile_caller(ctx, module, output, *, dataset = None, workload = None):
    """Compiles one for a data set, or for generating.

    Args:
      ctx: The context of a rule that has CALLER_ATTRS.
      module: An IreeModuleInfo.
      output: The File to write.
      dataset: The model's.
      workload: In place of that, a benchmark's, as JSON.
    """
    inputs = {"metadata": module.imported.metadata, "vmfb": module.vmfb} | ({"dataset": dataset} if dataset else {})
    args = ctx.actions.args().add(display(ctx.label), format = "--target=%s")
    args.add_all([workload] if workload else [], format_each = "--workload=%s")
    for name, file in (inputs | {"compiler": module.iree.compiler, "output": output}).items():
        args.add_all([file], format_each = "--" + name + "=%s", expand_directories = False)
    ctx.actions.run(
        executable = ctx.executable._caller,
        arguments = [args],
        inputs = inputs.values(),
        tools = [module.iree.compiler_files],
        outputs = [output],
        mnemonic = "IreeDataset" if dataset else "IreeGenerate",
        progress_message = "Preparing %{label} " + ("for its data set" if dataset else "to generate"),
        toolchain = None,
    )
