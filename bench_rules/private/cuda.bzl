"""What is made from a CUDA module's PTX. Only a benchmark builds it, so only then are its tools installed."""

load(":requests.bzl", "send_request")

visibility("private")

CUDA_ATTRS = {
    "_assemble": attr.label(default = "//tools/iree_bench/stages:assemble", cfg = "exec", executable = True),
    "_cuda_driver": attr.label(default = "//tools/emulator:cuda/libcuda.so", allow_single_file = True),
    "_ptxas": attr.label(default = "//tools/locks:ptxas/ptxas", cfg = "exec", allow_single_file = True),
    "_translate": attr.label(default = "//tools/iree_bench/stages:translate", cfg = "exec", executable = True),
}

def read_ptx(ctx, vmfb):
    """Has ptxas assemble the kernels, and translates them for the emulator.

    Args:
      ctx: The context of a rule that has CUDA_ATTRS.
      vmfb: The module.

    Returns:
      IreeModuleInfo.cuda.
    """
    assembly = ctx.actions.declare_file(ctx.label.name + ".ptxas.json")
    send_request(
        ctx,
        ctx.executable._assemble,
        "Assemble",
        {"output": assembly, "ptxas": ctx.file._ptxas, "vmfb": vmfb},
        outputs = [assembly],
        mnemonic = "IreeAssemble",
        progress_message = "Assembling the PTX of %{label}",
        toolchain = None,
    )
    translated = ctx.actions.declare_directory(ctx.label.name + ".translated")
    send_request(
        ctx,
        ctx.executable._translate,
        "Translate",
        {"output": translated, "vmfb": vmfb},
        outputs = [translated],
        mnemonic = "IreeTranslate",
        progress_message = "Translating the PTX of %{label} for the emulator",
        toolchain = None,
    )
    return struct(assembly = assembly, driver = ctx.file._cuda_driver, translated = translated, translator = ctx.attr._translate[DefaultInfo])
