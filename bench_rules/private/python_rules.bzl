"""Python libraries, programs and tests that run on our interpreter, whatever their user's toolchains and flags.

rules_python's own rules resolve a toolchain, even for a library. That downloads a second Python, and before
rules_python 1.3 the download fails for root. Its launcher also starts Python twice.
"""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_python//python:defs.bzl", "PyInfo")
load(":transitions.bzl", "once_transition")

visibility(["//benchmarks/...", "//docs", "//models/...", "//tests/...", "//tools/..."])

# Started from another program's runfiles, a tool has none beside it, and uses that one's.
# On a remote worker, Bazel 7 puts a directory at its own path and not in the runfiles.
_LAUNCHER = """\
#!/bin/sh
[ ! -d "$0.runfiles" ] || RUNFILES_DIR=$(CDPATH= cd "$0.runfiles" && pwd)
installed=$RUNFILES_DIR
[ -d "$installed/{python}/lib" ] || installed=${{RUNFILES_DIR%/bazel-out/*}}/external
export RUNFILES_DIR PYTHONDONTWRITEBYTECODE=1 PYTHONSAFEPATH=1 PYTHONPATH="{imports}"
unset PYTHONHOME PYTHONINSPECT PYTHONOPTIMIZE PYTHONPYCACHEPREFIX PYTHONWARNINGS
exec "$installed/{python}/bin/python3" "$RUNFILES_DIR/{main}" "$@"
"""

_LIBRARY_ATTRS = {
    "data": attr.label_list(allow_files = True, doc = "Files that it reads, and programs that it starts."),
    "deps": attr.label_list(providers = [PyInfo]),
    "imports": attr.string_list(doc = "Folders to import from, relative to the package."),
    "srcs": attr.label_list(allow_files = [".py"]),
}

_PROGRAM_ATTRS = _LIBRARY_ATTRS | {
    "main": attr.label(allow_single_file = [".py"], mandatory = True),
    "_python": attr.label(default = "@iree_bench_python//:files"),
}

def _imports(ctx):
    """Paths in the runfiles."""
    package = paths.join(ctx.label.workspace_name or ctx.workspace_name, ctx.label.package)
    own = [paths.normalize(paths.join(package, folder)) for folder in ctx.attr.imports]
    return depset(own, transitive = [dep[PyInfo].imports for dep in ctx.attr.deps])

def _runfiles(ctx, files = []):
    own = ctx.runfiles(ctx.files.srcs + ctx.files.data + files)
    return own.merge_all([each[DefaultInfo].default_runfiles for each in ctx.attr.deps + ctx.attr.data])

def _python_library_impl(ctx):
    sources = depset(ctx.files.srcs, transitive = [dep[PyInfo].transitive_sources for dep in ctx.attr.deps])
    return [
        DefaultInfo(files = depset(ctx.files.srcs), runfiles = _runfiles(ctx)),
        PyInfo(imports = _imports(ctx), transitive_sources = sources),
    ]

python_library = rule(implementation = _python_library_impl, attrs = _LIBRARY_ATTRS, provides = [PyInfo])

def _program(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    text = _LAUNCHER.format(
        imports = ":".join(["$RUNFILES_DIR/" + path for path in _imports(ctx).to_list()]),
        main = paths.normalize(paths.join(ctx.workspace_name, ctx.file.main.short_path)),
        python = ctx.attr._python.label.workspace_name,
    )
    ctx.actions.write(launcher, text, is_executable = True)

    # As `files`, the interpreter is at its own path too, beside its library.
    interpreter = [file for file in ctx.files._python if file.basename != "lib"]
    runfiles = _runfiles(ctx, [ctx.file.main] + ctx.files._python)
    return [DefaultInfo(executable = launcher, files = depset([launcher] + interpreter), runfiles = runfiles)]

python_tool = rule(implementation = _program, cfg = once_transition, attrs = _PROGRAM_ATTRS, executable = True)

def _python_test_impl(ctx):
    environment = {name: ctx.expand_location(value, ctx.attr.data) for name, value in ctx.attr.env.items()}
    return _program(ctx) + [RunEnvironmentInfo(environment, ctx.attr.env_inherit)]

python_test = rule(
    implementation = _python_test_impl,
    attrs = _PROGRAM_ATTRS | {"env": attr.string_dict(), "env_inherit": attr.string_list()},
    test = True,
)
