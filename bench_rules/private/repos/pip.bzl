"""Runs pip from a repository rule, with the user's own index and proxy settings."""

visibility("private")

PIP_ATTRS = {
    "_python": attr.label(default = "@iree_bench_python//:ORIGINAL"),
    "_python_digest": attr.label(default = "@iree_bench_python//:DIGEST"),
}

def python(rctx, arguments):
    """Runs the tools' interpreter, and refetches the repository when that changes."""
    rctx.watch(rctx.attr._python_digest)
    return rctx.execute([rctx.read(rctx.attr._python), "-E", "-P"] + arguments, timeout = 3600)

def pip(rctx, command, arguments):
    """Runs `pip COMMAND` on wheels alone, so that no package's code runs."""
    result = python(rctx, ["-m", "pip", command, "--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"] + arguments)
    if result.return_code:
        fail("%s: pip %s failed. Check the package index that pip is set to use.\n%s" % (
            repository_label(rctx),
            command,
            "\n".join([line[:300] for line in result.stderr.splitlines()[-6:]]),
        ))

def repository_label(rctx):
    """The repository as its author wrote it, without Bzlmod's prefix."""
    return "@" + rctx.name.replace("+", "~").rpartition("~")[2]
