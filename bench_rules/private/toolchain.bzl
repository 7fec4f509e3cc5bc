"""iree_toolchain"""

load(":providers.bzl", "IreeToolchainInfo")

visibility("//bench_rules/...")

TOOLCHAIN_TYPE = Label("//bench_rules:toolchain_type")

def _iree_toolchain_impl(ctx):
    iree = IreeToolchainInfo(
        benchmark_module = ctx.file.benchmark_module,
        compiler = ctx.file.compiler,
        compiler_files = depset([ctx.file.compiler] + ctx.files.compiler_data),
        linker = ([file for file in ctx.files.compiler_data if file.basename == "iree-lld"] + [None])[0],
        run_module = ctx.file.run_module,
        runtime_version = ctx.attr.runtime_version,
    )
    return [iree, platform_common.ToolchainInfo(iree = iree)]

def _tool(default, doc):
    return attr.label(allow_single_file = True, cfg = "exec", default = default, mandatory = not default, doc = doc)

iree_toolchain = rule(
    implementation = _iree_toolchain_impl,
    doc = "An IREE compiler and its runtime. Name it in a module's `compiler`, or register it for `@rules_iree_bench//bench_rules:toolchain_type`.",
    attrs = {
        "benchmark_module": _tool("@iree_bench_iree_runtime//:iree-benchmark-module", "iree-benchmark-module. Defaults to the pinned IREE's."),
        "compiler": _tool(None, "iree-compile."),
        "compiler_data": attr.label_list(allow_files = True, cfg = "exec", doc = "What the compiler loads or starts. A platform's `libcalls` needs an `iree-lld` among them."),
        "run_module": _tool("@iree_bench_iree_runtime//:iree-run-module", "iree-run-module. Defaults to the pinned IREE's."),
        "runtime_version": attr.string(default = "unknown", doc = "Shown in results, since the runtime can't say."),
    },
    provides = [IreeToolchainInfo],
)
