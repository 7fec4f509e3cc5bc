"""Copies a program into a repository, so that it can be an action's input."""

load(":pip.bzl", "PIP_ATTRS", "python")

visibility("private")

PROGRAM_ATTRS = PIP_ATTRS | {"_snapshot": attr.label(default = ":snapshot_program.py")}

def copy_program(rctx, program, name, is_portable = False):
    """Writes `bin/<name>`, and the libraries that it needs.

    Args:
      rctx: The context of a rule that has PROGRAM_ATTRS.
      program: Its path.
      name: The name of the copy.
      is_portable: Whether it runs on any machine's C library, which then isn't copied.
    """
    rctx.watch(rctx.attr._snapshot)
    result = python(rctx, [rctx.path(rctx.attr._snapshot), program, name] + (["--portable"] if is_portable else []))
    if result.return_code:
        fail("rules_iree_bench can't use %s: %s" % (program, result.stderr))
