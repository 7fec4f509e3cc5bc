"""What `bench diagnose` builds. It is an aspect, so that no other build analyses its tools."""

load(":description.bzl", "describe_module")
load(":importer.bzl", "describe_source")
load(":plan.bzl", "PlanInfo")
load(":providers.bzl", "IreeModuleInfo")
load(":requests.bzl", "files_in", "write_description")
load(":tables.bzl", "IMPORT_FORMAT")

visibility("private")

def _diagnosis_impl(target, ctx):
    module = target[PlanInfo].module if PlanInfo in target else target[IreeModuleInfo]
    imported, iree = module.imported, module.iree
    importer = imported.model.importer
    tools = {
        "importer": importer.tool,
        "library": ctx.attr._library[DefaultInfo] if module.library else None,
        "mlir_importer": ctx.attr._mlir_importer[DefaultInfo],
        "preset": ctx.attr._preset[DefaultInfo] if module.preset.name else None,
        "rewrite": ctx.attr._rewrite[DefaultInfo],
    }
    given = {
        "benchmark_module": iree.benchmark_module,
        "builtins": module.platform.builtins if module.library else None,
        "cpu_target": module.platform.cpu_target if module.preset.name else None,
        "inputs": importer.inputs,
        "iree_opt": ctx.files._iree_opt[0],
        "own_flags": module.own_flags,
        "platform": module.platform.name,
        "platform_flags": module.platform.flags,
        "run_module": iree.run_module,
        "runtime_version": iree.runtime_version,
        "source": describe_source(importer),
    }
    subject = given | {
        "module": describe_module(module),
        "parameters": imported.parameters,
        "reference": imported.model.reference,
        "tools": {name: tool and tool.files_to_run.executable for name, tool in tools.items()},
    }

    # Bazel lays out a tool's runfiles only for an action that has the tool.
    tools = [tool for tool in tools.values() if tool]
    marker = ctx.actions.declare_file(ctx.label.name + ".diagnosis.tools")
    ctx.actions.run_shell(
        command = ': >"$1"',
        arguments = [marker.path],
        tools = [tool.files_to_run for tool in tools],
        outputs = [marker],
        mnemonic = "IreeDiagnose",
    )
    files = [write_description(ctx, ".diagnosis.json", subject), marker]
    files += files_in(given) + module.linker + ctx.files._iree_opt

    # Each stage is a group of its own, since it may be the one that fails.
    return [OutputGroupInfo(
        iree_diagnose = depset(files, transitive = [iree.compiler_files] + [tool.default_runfiles.files for tool in tools]),
        iree_diagnose_import = [imported.mlir, imported.metadata] + imported.parameters,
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
    } | {
        attribute: attr.label(default = "//tools/iree_bench/stages:" + stage, cfg = "exec", executable = True)
        for attribute, stage in {"_library": "library", "_mlir_importer": IMPORT_FORMAT, "_preset": "preset", "_rewrite": "rewrite"}.items()
    },
)
