"""A Python program that runs on our interpreter, whatever its user's toolchains and flags.

py_binary would follow those, and its launcher starts Python twice.
"""

load("@rules_python//python:defs.bzl", "PyInfo")
load(":transitions.bzl", "once_transition")

visibility(["//benchmarks/...", "//docs/...", "//models/...", "//tools/..."])

# Started from another program's runfiles, a tool has none beside it, and uses that one's.
_LAUNCHER = """\
#!/bin/sh
[ ! -d "$0.runfiles" ] || RUNFILES_DIR=$(CDPATH= cd "$0.runfiles" && pwd)
export RUNFILES_DIR PYTHONDONTWRITEBYTECODE=1 PYTHONSAFEPATH=1 PYTHONPATH="{imports}"
unset PYTHONHOME PYTHONINSPECT PYTHONOPTIMIZE PYTHONPYCACHEPREFIX PYTHONWARNINGS
exec "{interpreter}" "{main}" "$@"
"""

def _in_runfiles(ctx, file):
    path = file.short_path
    return "$RUNFILES_DIR/" + (path.removeprefix("../") if path.startswith("../") else ctx.workspace_name + "/" + path)

def _python_tool_impl(ctx):
    libraries = [dep[PyInfo] for dep in ctx.attr.deps]
    imports = depset(transitive = [library.imports for library in libraries]).to_list()
    launcher = ctx.actions.declare_file(ctx.label.name)
    text = _LAUNCHER.format(
        imports = ":".join(["$RUNFILES_DIR/" + path for path in imports]),
        interpreter = _in_runfiles(ctx, ctx.file._interpreter),
        main = _in_runfiles(ctx, ctx.file.main),
    )
    ctx.actions.write(launcher, text, is_executable = True)
    runfiles = ctx.runfiles(
        [ctx.file.main] + ctx.files._python,
        transitive_files = depset(transitive = [library.transitive_sources for library in libraries]),
    ).merge_all([each[DefaultInfo].default_runfiles for each in ctx.attr.deps + ctx.attr.tools])
    return [DefaultInfo(executable = launcher, runfiles = runfiles)]

python_tool = rule(
    implementation = _python_tool_impl,
    cfg = once_transition,
    attrs = {
        "deps": attr.label_list(providers = [PyInfo]),
        "main": attr.label(allow_single_file = [".py"], mandatory = True, doc = "Its only source file. The rest is in `deps`."),
        "tools": attr.label_list(doc = "Other python_tools that it starts."),
        "_interpreter": attr.label(default = "@iree_bench_python//:bin/python3", allow_single_file = True),
        "_python": attr.label(default = "@iree_bench_python//:files"),
    },
    executable = True,
)
