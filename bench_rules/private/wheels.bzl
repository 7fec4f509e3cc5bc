"""An isolated, reproducible environment from a hash-locked list of wheels.

An action installs it, and not a repository rule. That action's key is the lock, so a build that finds all else in a
cache installs nothing.
"""

load("@rules_python//python:defs.bzl", "py_library")
load(":transitions.bzl", "once_transition")

visibility("//tools/locks")

def _install_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.attr.environment + "/site-packages")
    args = ctx.actions.args()
    args.add(ctx.file._pip, format = "--pip=%s")
    args.add_all(ctx.files.locks, format_each = "--lock=%s")
    args.add_all([folder], format_each = "--folder=%s", expand_directories = False)
    args.add_all(ctx.attr.unused, format_each = "--unused=%s")
    if ctx.attr.precompile:
        args.add("--precompile")
    for path, output in zip(ctx.attr.paths, ctx.outputs.outs):
        args.add("--file", path).add(output)
    ctx.actions.run(
        executable = ctx.executable._install,
        arguments = [args],
        inputs = ctx.files.locks + [ctx.file._pip],
        outputs = [folder] + ctx.outputs.outs,
        mnemonic = "IreeInstall",
        progress_message = "Installing the wheels of " + ctx.attr.environment,
        # It needs this machine's way to the package index, and pip's cache.
        execution_requirements = {"no-remote-exec": "", "no-sandbox": "", "requires-network": ""},
    )
    return [DefaultInfo(files = depset([folder]))]

_install = rule(
    implementation = _install_impl,
    cfg = once_transition,
    attrs = {
        "environment": attr.string(),
        "locks": attr.label_list(allow_files = True),
        "outs": attr.output_list(),
        "paths": attr.string_list(doc = "What each of `outs` is, among the installed files."),
        "precompile": attr.bool(),
        "unused": attr.string_list(),
        "_install": attr.label(default = "//tools/install:wheels", cfg = "exec", executable = True),
        "_pip": attr.label(default = "@iree_bench_pip//:BUILD.bazel", allow_single_file = True),
    },
)

def _as_tool_impl(ctx):
    return [DefaultInfo(runfiles = ctx.runfiles(ctx.files.src))]

# So that actions, tests and `bench` share one installation.
_as_tool = rule(implementation = _as_tool_impl, attrs = {"src": attr.label(cfg = "exec")})

def wheels(name, locks = None, files = {}, precompile = True, unused = []):
    """Declares a py_library. It stands in for rules_python's pip.parse, which installs before any cache is asked.

    Args:
      name: The library's name.
      locks: Requirements files with hashes. The first whose wheels are on offer is used. Defaults to `<name>.txt`.
      files: Installed files that are also targets, as `<name>/<key>`.
      precompile: Whether to compile bytecode, which halves the time to import.
      unused: Installed paths to delete, since every action's sandbox links each file that is left.
    """
    _install(
        name = name + ".install",
        environment = name,
        locks = locks or [name + ".txt"],
        outs = [name + "/" + key for key in files],
        paths = files.values(),
        precompile = precompile,
        unused = unused,
        tags = ["manual"],
    )
    _as_tool(name = name + ".files", src = name + ".install", tags = ["manual"])
    py_library(name = name, data = [name + ".files"], imports = [name + "/site-packages"], tags = ["manual"])
