"""A py_binary that runs on our interpreter, whatever toolchains its user has registered."""

load("@rules_python//python:defs.bzl", "py_binary")

visibility(["//benchmarks/...", "//models/...", "//tools/..."])

_SETTINGS = {
    # Extra toolchains outrank registered ones. The wheels were installed for this interpreter alone.
    "//command_line_option:extra_toolchains": [str(Label("@iree_bench_python//:toolchain"))],
    "//command_line_option:platforms": [Label("@bazel_tools//tools:host_platform")],
}

def _our_python_impl(_settings, _attr):
    return _SETTINGS

_our_python = transition(implementation = _our_python_impl, inputs = [], outputs = _SETTINGS.keys())

def _python_tool_impl(ctx):
    binary = ctx.attr.binary[0][DefaultInfo]
    executable = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = executable, target_file = binary.files_to_run.executable, is_executable = True)
    return [DefaultInfo(executable = executable, runfiles = binary.default_runfiles)]

_python_tool = rule(
    implementation = _python_tool_impl,
    attrs = {"binary": attr.label(cfg = _our_python, mandatory = True)},
    executable = True,
)

def python_tool(name, main, tags = [], visibility = None, **kwargs):
    """Declares a tool.

    Args:
      name: The tool's name.
      main: Its only source file. The rest is in `deps`.
      tags: The tool's tags.
      visibility: The tool's visibility.
      **kwargs: For py_binary.
    """
    py_binary(name = name + "_py", srcs = [main], main = main, legacy_create_init = 0, tags = ["manual"], **kwargs)
    _python_tool(name = name, binary = name + "_py", tags = tags, visibility = visibility)
