"""What `bench doctor` reads."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":overrides.bzl", "COMPILER_ATTRS", "default_iree")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("private")

def _setup_impl(ctx):
    iree = default_iree(ctx)
    description = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(description, json.encode({
        "compiler": iree.compiler.path,
        "devices": ctx.attr._devices[BuildSettingInfo].value,
        "qemu": [file.path for file in ctx.files._qemu if file.dirname.endswith("/bin")],
        "run_module": iree.run_module.path,
        "runtime_version": iree.runtime_version,
    }))
    return [DefaultInfo(files = depset([description, iree.run_module] + ctx.files._qemu, transitive = [iree.compiler_files]))]

setup = rule(
    implementation = _setup_impl,
    attrs = COMPILER_ATTRS | {
        "_devices": attr.label(default = "//platforms:devices"),
        "_qemu": attr.label(default = "@iree_bench_qemu//:files"),
    },
    toolchains = [TOOLCHAIN_TYPE],
)
