"""What `bench doctor` reads."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":host.bzl", "HOST_ARCHITECTURE")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":providers.bzl", "IreePlatformInfo")
load(":qemu.bzl", "QemuInfo")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("private")

def _setup_impl(ctx):
    iree = default_iree(ctx)
    platforms = [each[IreePlatformInfo] for each in ctx.attr.platforms]
    targets = {each.name: each.cpu_target for each in platforms if each.architecture == HOST_ARCHITECTURE}
    description = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(description, json.encode({
        "compiler": iree.compiler.path,
        "devices": ctx.attr._devices[BuildSettingInfo].value,
        "platforms": {name: file.path for name, file in targets.items()},
        "run_module": iree.run_module.path,
        "runtime_version": iree.runtime_version,
    }))
    return [DefaultInfo(files = depset([description, iree.run_module] + targets.values(), transitive = [iree.compiler_files]))]

setup = rule(
    implementation = _setup_impl,
    attrs = COMPILER_ATTRS | {
        "platforms": attr.label_list(providers = [IreePlatformInfo], doc = "Those that a machine can time by default."),
        "_devices": attr.label(default = "//platforms:devices"),
    },
    toolchains = [TOOLCHAIN_TYPE],
)

def _emulator_setup_impl(ctx):
    qemu = ctx.attr._qemu[QemuInfo]
    description = ctx.actions.declare_file(ctx.label.name + ".json")
    programs = {architecture: file.path for architecture, file in qemu.programs.items()}
    ctx.actions.write(description, json.encode({"origin": qemu.origin, "programs": programs}))
    return [DefaultInfo(files = depset([description] + ctx.files._qemu))]

# Apart, so that the rest is reported even if there is no QEMU to be had.
emulator_setup = rule(implementation = _emulator_setup_impl, attrs = {"_qemu": attr.label(default = "@iree_bench_qemu//:files")})
