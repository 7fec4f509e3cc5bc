"""iree_toolchain"""

load("//bench_rules/private/repos:compilers.bzl", "PINNED_VERSION")
load(":providers.bzl", "IreeToolchainInfo")

# The repositories of other compilers load this.
visibility("public")

TOOLCHAIN_TYPE = Label("//bench_rules:toolchain_type")

_PINNED_RUN_MODULE = Label("//tools/locks:iree_runtime/iree-run-module")

def _is_pinned(tool):
    return tool.label.same_package_label(_PINNED_RUN_MODULE.name) == _PINNED_RUN_MODULE

def _iree_toolchain_impl(ctx):
    has_pinned_runtime = _is_pinned(ctx.attr.run_module)
    has_tracy = has_pinned_runtime or not _is_pinned(ctx.attr.tracy_benchmark_module)
    iree = IreeToolchainInfo(
        benchmark_module = ctx.file.benchmark_module,
        compiler = ctx.file.compiler,
        compiler_files = depset([ctx.file.compiler] + ctx.files.compiler_data),
        linker = ([file for file in ctx.files.compiler_data if file.basename == "iree-lld"] + [None])[0],
        run_module = ctx.file.run_module,
        runtime_version = ctx.attr.runtime_version or (PINNED_VERSION if has_pinned_runtime else "unknown"),
        tracy_benchmark_module = ctx.file.tracy_benchmark_module if has_tracy else None,
        tracy_capture = ctx.file.tracy_capture,
    )
    return [iree, platform_common.ToolchainInfo(iree = iree)]

def _tool(default, doc):
    return attr.label(allow_single_file = True, cfg = "exec", default = default, mandatory = not default, doc = doc)

iree_toolchain = rule(
    implementation = _iree_toolchain_impl,
    doc = "An IREE compiler and its runtime. Name it in a module's `compiler`, or register it for `@rules_iree_bench//bench_rules:toolchain_type`.",
    attrs = {
        "benchmark_module": _tool("//tools/locks:iree_runtime/iree-benchmark-module", "iree-benchmark-module. Defaults to the pinned IREE's."),
        "compiler": _tool(None, "iree-compile."),
        "compiler_data": attr.label_list(allow_files = True, cfg = "exec", doc = "What the compiler loads or starts. A platform's `libcalls` needs an `iree-lld` among them."),
        "run_module": _tool(_PINNED_RUN_MODULE, "iree-run-module. Defaults to the pinned IREE's."),
        "runtime_version": attr.string(doc = "The version that results show for a runtime of your own, which can't report its version."),
        "tracy_benchmark_module": _tool("//tools/locks:iree_runtime/tracy/iree-benchmark-module", "iree-benchmark-module, built with Tracy. If the runtime is the pinned one, this defaults to the pinned IREE's."),
        "tracy_capture": _tool("//tools/locks:iree_runtime/iree-tracy-capture", "iree-tracy-capture. Defaults to the pinned IREE's."),
    },
    provides = [IreeToolchainInfo],
)

def _missing_toolchain_impl(ctx):
    fail(ctx.attr.message)

missing_toolchain = rule(implementation = _missing_toolchain_impl, attrs = {"message": attr.string()}, provides = [IreeToolchainInfo])
