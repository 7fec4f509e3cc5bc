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

def pip(rctx, command, arguments, tolerated = []):
    """Runs `pip COMMAND` on wheels alone, so that no package's code runs.

    Args:
      rctx: The repository's context.
      command: Such as `install`.
      arguments: The command's.
      tolerated: Parts of the errors that don't stop the build.

    Returns:
      Whether it succeeded.
    """
    result = python(rctx, ["-m", "pip", command, "--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"] + arguments)
    if result.return_code and not [text for text in tolerated if text in result.stderr]:
        fail("%s: pip %s failed. Check the package index that pip is set to use.\n%s" % (
            repository_label(rctx),
            command,
            "\n".join([line[:300] for line in result.stderr.splitlines()[-6:]]),
        ))
    return not result.return_code

def download_wheel(rctx, requirement, python_version, platforms):
    """Downloads a wheel, which needn't fit this machine.

    Args:
      rctx: The repository's context.
      requirement: As `name==version`.
      python_version: The Python whose wheel to take.
      platforms: The platform tags to accept.

    Returns:
      Its path, for the caller to check and then delete.
    """
    rctx.report_progress("Downloading " + requirement)
    tags = ["--python-version=" + python_version] + ["--platform=" + platform for platform in platforms]
    pip(rctx, "download", ["--dest=wheel"] + tags + ["--", requirement])
    return rctx.path("wheel").readdir(watch = "no")[0]

def file_url(path):
    """Downloading is the only way for a repository rule to check a checksum."""
    return "file://" + str(path).replace("%", "%25").replace(" ", "%20")

def repository_label(rctx):
    """The repository as its author wrote it, without Bzlmod's prefix."""
    return "@" + rctx.name.replace("+", "~").rpartition("~")[2]
