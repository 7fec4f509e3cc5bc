"""What `bench diagnose` builds. It is an aspect, so that no other build analyses its tools."""

load(":description.bzl", "describe_module", "files_in", "write_description")
load(":plan.bzl", "PlanInfo")
load(":preset.bzl", "compiler_input")
load(":providers.bzl", "IreeModuleInfo")

visibility("private")

def _diagnosis_impl(target, ctx):
    module = target[PlanInfo].module if PlanInfo in target else target[IreeModuleInfo]
    imported, iree = module.imported, module.iree
    importer = imported.model.importer
    source = {
        "check": importer.check,
        "data": importer.data,
        "declaration": importer.declaration,
        "importer": importer.tool.files_to_run.executable,
        "input_data": importer.input_data,
        "packages": importer.packages,
        "src": importer.src,
    }
    subject = {
        "benchmark_module": iree.benchmark_module,
        "iree_opt": ctx.files._iree_opt[0],
        "mlir_importer": ctx.executable._mlir_importer,
        "module": describe_module(module),
        "parameters": imported.parameters,
        "platform": module.platform.name,
        "platform_flags": module.platform.flags,
        "reference": imported.model.reference,
        "rewriter": ctx.executable._rewriter,
        "run_module": iree.run_module,
        "runtime_version": iree.runtime_version,
        "source": source,
    }

    # Bazel lays out a tool's runfiles only for an action that has the tool.
    tools = [importer.tool, ctx.attr._mlir_importer[DefaultInfo], ctx.attr._rewriter[DefaultInfo]]
    marker = ctx.actions.declare_file(ctx.label.name + ".diagnosis.tools")
    ctx.actions.run_shell(
        command = ': >"$1"',
        arguments = [marker.path],
        tools = [tool.files_to_run for tool in tools],
        outputs = [marker],
        mnemonic = "IreeDiagnose",
    )
    files = [write_description(ctx, ".diagnosis.json", subject), marker, iree.run_module, iree.benchmark_module]
    files += files_in(source) + module.linker + ctx.files._iree_opt

    # Each stage is a group of its own, since it may be the one that fails.
    return [OutputGroupInfo(
        iree_diagnose = depset(files, transitive = [iree.compiler_files] + [tool.default_runfiles.files for tool in tools]),
        iree_diagnose_import = [imported.mlir, imported.metadata, compiler_input(module)] + imported.parameters,
        iree_diagnose_reference = [imported.model.reference],
    )]

diagnosis = aspect(
    implementation = _diagnosis_impl,
    attrs = {
        "_iree_opt": attr.label_list(
            default = ["//tools/locks:iree_compiler/" + name for name in ["iree-opt", "libIREECompiler.so"]],
            allow_files = True,
            cfg = "exec",
        ),
        "_mlir_importer": attr.label(default = "//tools/iree_bench/importers:mlir", cfg = "exec", executable = True),
        "_rewriter": attr.label(default = "//tools/iree_bench/rewrites", cfg = "exec", executable = True),
    },
)
