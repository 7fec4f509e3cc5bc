"""A caller is a second module, which calls the model's module many times in one process."""

load(":requests.bzl", "send_request")

visibility("private")

CALLER_ATTRS = {"_caller": attr.label(default = "//tools/iree_bench/stages:caller", cfg = "exec", executable = True)}

def compile_caller(ctx, module, output, workload):
    """Compiles one for a data set, or for generating.

    Args:
      ctx: The context of a rule that has CALLER_ATTRS.
      module: An IreeModuleInfo.
      output: The File to write.
      workload: A Workload of tools/iree_bench/contracts/workload.py.
    """
    has_dataset = "dataset" in workload
    send_request(
        ctx,
        ctx.executable._caller,
        "Caller",
        {"compiler": module.iree.compiler, "metadata": module.imported.metadata, "output": output, "vmfb": module.vmfb, "workload": workload},
        tools = [module.iree.compiler_files],
        outputs = [output],
        mnemonic = "IreeDataset" if has_dataset else "IreeGenerate",
        progress_message = "Preparing %{label} " + ("for its data set" if has_dataset else "to generate"),
        toolchain = None,
    )
