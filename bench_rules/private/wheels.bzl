"""An isolated, reproducible environment from a hash-locked list of wheels.

An action installs it, and not a repository rule. That action's key is the lock, so a build that finds all else in a
cache installs nothing.
"""

load(":install.bzl", "INSTALL_ATTRS", "install_wheels")
load(":python_rules.bzl", "python_library")
load(":transitions.bzl", "once_transition")

visibility("//tools/locks")

def _install_impl(ctx):
    options = ["--unused=" + path for path in ctx.attr.unused] + (["--precompile"] if ctx.attr.precompile else [])
    for path, output in zip(ctx.attr.paths, ctx.outputs.outs):
        options += ["--file", path, output]
    return [DefaultInfo(files = depset([install_wheels(ctx, ctx.attr.environment, ctx.files.locks, options, ctx.outputs.outs)]))]

_install = rule(
    implementation = _install_impl,
    cfg = once_transition,
    attrs = INSTALL_ATTRS | {
        "environment": attr.string(),
        "locks": attr.label_list(allow_files = True),
        "outs": attr.output_list(),
        "paths": attr.string_list(doc = "What each of `outs` is, among the installed files."),
        "precompile": attr.bool(),
        "unused": attr.string_list(),
    },
)

def _as_tool_impl(ctx):
    return [DefaultInfo(runfiles = ctx.runfiles(ctx.files.src))]

# So that actions, tests and `bench` share one installation.
_as_tool = rule(implementation = _as_tool_impl, attrs = {"src": attr.label(cfg = "exec")})

def wheels(name, locks = None, files = {}, precompile = True, unused = []):
    """Declares a python_library. It stands in for rules_python's pip.parse, which installs before any cache is asked.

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
    python_library(name = name, data = [name + ".files"], imports = [name + "/site-packages"], tags = ["manual"])
