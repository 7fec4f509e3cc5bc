"""Runs pip with the user's own index and proxy settings."""

visibility("private")

PIP_ATTRS = {
    "_python": attr.label(default = "@iree_bench_python//:ORIGINAL"),
    "_python_digest": attr.label(default = "@iree_bench_python//:DIGEST"),
}

# A user's own settings for these are meant for their own environments, and would stop every install.
_OVERRIDDEN = {"PIP_REQUIRE_HASHES": "false", "PIP_REQUIRE_VIRTUALENV": "false"}

def python(rctx, arguments):
    """Runs the tools' interpreter, and refetches the repository when that changes."""
    rctx.watch(rctx.attr._python_digest)
    return rctx.execute([rctx.read(rctx.attr._python), "-E", "-P"] + arguments, environment = _OVERRIDDEN, timeout = 3600)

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

    # Wheels alone, so that no package's code runs.
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:", "--dest=wheel"]
    result = python(rctx, ["-m", "pip", "download"] + options + tags + ["--", requirement])
    if result.return_code:
        fail("%s: pip download failed. Check the package index that pip is set to use.\n%s" % (
            repository_label(rctx),
            "\n".join([line[:300] for line in result.stderr.splitlines()[-6:]]),
        ))
    return rctx.path("wheel").readdir(watch = "no")[0]

def file_url(path):
    """Downloading is the only way for a repository rule to check a checksum."""
    return "file://" + str(path).replace("%", "%25").replace(" ", "%20")

def repository_label(rctx):
    """The repository as its author wrote it, without Bzlmod's prefix."""
    return "@" + rctx.name.replace("+", "~").rpartition("~")[2]

# What pip reads of the environment. Bazel notices a variable that is set later only if it is named here.
_PROXIES = ["all_proxy", "http_proxy", "https_proxy", "no_proxy"]
_VARIABLES = _PROXIES + [name.upper() for name in _PROXIES] + (
    "CURL_CA_BUNDLE HOME NETRC REQUESTS_CA_BUNDLE SSL_CERT_DIR SSL_CERT_FILE XDG_CACHE_HOME XDG_CONFIG_DIRS XDG_CONFIG_HOME " +
    "PIP_CERT PIP_CONFIG_FILE PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_INDEX_URL PIP_NO_INDEX PIP_PROXY PIP_TRUSTED_HOST"
).split(" ")

def _pip_settings_impl(rctx):
    names = _VARIABLES + [name for name in rctx.os.environ if name.startswith("PIP_")]
    environment = {name: rctx.getenv(name) for name in names if rctx.getenv(name) != None}

    # For a keyring program, and for an interpreter that needs its libraries. They aren't watched, since bazelisk changes PATH.
    environment |= {name: value for name, value in rctx.os.environ.items() if name in ["LD_LIBRARY_PATH", "PATH"]}
    rctx.file("settings.json", json.encode({"environment": environment | _OVERRIDDEN, "python": rctx.read(rctx.attr._python)}), executable = False)
    rctx.file("BUILD.bazel", 'exports_files(["BUILD.bazel"])\n')

# Hands the settings to the actions that install wheels. As their environment, the settings would be in cache keys.
pip_settings = repository_rule(implementation = _pip_settings_impl, attrs = PIP_ATTRS, local = True)
