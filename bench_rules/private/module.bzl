"""iree_module"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":compile_flags.bzl", "check_compile_flags")
load(":labels.bzl", "display")
load(":providers.bzl", "IreeImportInfo", "IreeModuleInfo", "IreePlatformInfo", "IreeToolchainInfo")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")
load(":transitions.bzl", "module_transition")

visibility("//bench_rules/...")

def _compiler_resources(_os, _input_count):
    return {"cpu": 1, "memory": 1024}

def describe_compile(module):
    """What `bench explain` needs to repeat the compile."""
    return {
        "compiler": module.iree.compiler.path,
        "flags": module.flags,
        "metadata": module.imported.metadata.path,
        "mlir": module.imported.mlir.path,
        "vmfb": module.vmfb.basename,
    }

def explanation(ctx, steps, files):
    """The output group that `bench explain` builds. It leaves out the compile, which may be what fails."""
    file = ctx.actions.declare_file(ctx.label.name + ".explain.json")
    ctx.actions.write(file, json.encode(steps))
    return depset([file] + files)

def _compile(ctx, module):
    args = ctx.actions.args()
    args.add(display(ctx.label), format = "--target=%s")
    args.add(module.iree.compiler, format = "--compiler=%s")
    args.add(module.imported.mlir, format = "--mlir=%s")
    args.add(module.vmfb, format = "--vmfb=%s")
    args.add(module.report, format = "--report=%s")
    args.add_all(module.flags, format_each = "--flag=%s")
    if getattr(ctx.attr, "_may_fail", False):
        args.add("--may_fail")
    ctx.actions.run(
        executable = ctx.executable._compile,
        arguments = [args],
        inputs = [module.imported.mlir],
        tools = [module.iree.compiler_files],
        outputs = [module.vmfb, module.report],
        mnemonic = "IreeCompile",
        progress_message = "Compiling %%{label} for %s" % module.platform.name,
        resource_set = _compiler_resources,
        toolchain = TOOLCHAIN_TYPE,
    )

def _iree_module_impl(ctx):
    if ctx.attr._probe[BuildSettingInfo].value:
        return []
    check_compile_flags(ctx.label, ctx.attr.flags)
    imported = ctx.attr.src[IreeImportInfo]
    platform = ctx.attr._platform[IreePlatformInfo]
    customised = ctx.attr.flags or ctx.attr.compiler or imported.flags
    module = IreeModuleInfo(
        flags = platform.flags + ctx.attr.flags,
        imported = imported,
        iree = ctx.attr.compiler[IreeToolchainInfo] if ctx.attr.compiler else ctx.toolchains[TOOLCHAIN_TYPE].iree,
        platform = platform,
        report = ctx.actions.declare_file(ctx.label.name + ".compile.json"),
        variant = ctx.attr.variant or (ctx.label.name if customised else "default"),
        vmfb = ctx.actions.declare_file(ctx.label.name + ".vmfb"),
    )
    _compile(ctx, module)
    steps = {"compile": describe_compile(module), "target": display(ctx.label)}
    return [
        DefaultInfo(files = depset([module.vmfb])),
        OutputGroupInfo(
            iree_explain = explanation(ctx, steps, [imported.mlir, imported.metadata]),
            compile_report = [module.report],
        ),
        module,
    ]

def _module_rule(extra_attrs):
    return rule(
        implementation = _iree_module_impl,
        doc = "Compiles a model to `<name>.vmfb` for one platform.",
        cfg = module_transition,
        attrs = extra_attrs | {
            "compiler": attr.label(providers = [IreeToolchainInfo], doc = "An iree_toolchain. Defaults to the registered one."),
            "flags": attr.string_list(doc = "For iree-compile, after the platform's."),
            "platform": attr.label(
                providers = [platform_common.PlatformInfo],
                doc = "An iree_platform. Defaults to --platforms, or else to the stock one for this machine.",
            ),
            "src": attr.label(mandatory = True, providers = [IreeImportInfo], doc = "An iree_model or an iree_import."),
            "variant": attr.string(doc = "Its name in results. Defaults to `default` or, with flags or a compiler, to the target's name."),
            "_compile": attr.label(default = "//tools/iree_bench/compile", cfg = "exec", executable = True),
            "_platform": attr.label(default = ":target_platform"),
            "_probe": attr.label(default = ":probe"),
        },
        toolchains = [TOOLCHAIN_TYPE],
    )

iree_module = _module_rule({})

# For a suite's known failures: the compiler's error goes in the report, for the benchmark to judge.
iree_failing_module = _module_rule({"_may_fail": attr.bool(default = True)})
