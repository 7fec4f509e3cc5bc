"""The LLVM that @iree_bench_llvm chose."""

# That repository loads this.
visibility("public")

LlvmInfo = provider(
    doc = "What estimates cycles. A library has it only for a run.",
    fields = {
        "files": "list[File]: all that the programs need.",
        "mca": "File: llvm-mca, with llvm-objdump beside it, or None if there is no LLVM to be had.",
    },
)

def _llvm_impl(ctx):
    found = [file for file in ctx.files.srcs if file.basename == "llvm-mca"]
    return [DefaultInfo(runfiles = ctx.runfiles(ctx.files.srcs)), LlvmInfo(files = ctx.files.srcs, mca = found[0] if found else None)]

llvm = rule(implementation = _llvm_impl, attrs = {"srcs": attr.label_list(allow_files = True)})

def llvm_in(*targets):
    """A list that has the first LlvmInfo of these targets, if there is any."""
    return [target[LlvmInfo] for target in targets if target and LlvmInfo in target][:1]
