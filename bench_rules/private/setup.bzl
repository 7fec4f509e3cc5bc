"""What `bench doctor` reads."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":qemu.bzl", "QemuInfo")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("private")

def _setup_impl(ctx):
    iree = default_iree(ctx)
    description = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(description, json.encode({
        "compiler": iree.compiler.path,
        "devices": ctx.attr._devices[BuildSettingInfo].value,
        "run_module": iree.run_module.path,
        "runtime_version": iree.runtime_version,
    }))
    return [DefaultInfo(files = depset([description, iree.run_module], transitive = [iree.compiler_files]))]

setup = rule(
    implementation = _setup_impl,
    attrs = COMPILER_ATTRS | {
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
