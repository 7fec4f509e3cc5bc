"""Gets qemu-user without root: the user's own, or a pinned build, or the distribution's."""

load("//bench_rules/private:tables.bzl", "ARCHITECTURES")
load(":host.bzl", "host_architecture")
load(":pip.bzl", "PIP_ATTRS", "python")

visibility("private")

# Debian 13's static build, and its packages by the architecture of this machine.
_PINNED = "pool/main/q/qemu/qemu-user_10.0.13+ds-0+deb13u1_%s.deb"
_PACKAGES = {
    "aarch64": (_PINNED % "arm64", "c73711af02b97cd5e2667e735d9c06890c57165517110ca4e646c95a7083158d"),
    "x86_64": (_PINNED % "amd64", "ca6ede739327a20ae5a3498230c8a3a9a072c586e131bc6bcc1201eb1725e336"),
}

_BUILD = """\
load("{rules}", "qemu")

qemu(
    name = "files",
    archive = {archive},
    libraries = glob(["lib*/*"], allow_empty = True),
    origin = "{origin}",
    programs = glob(["bin/*"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _declare(rctx, origin, archive = None):
    rctx.file("BUILD.bazel", _BUILD.format(archive = repr(archive), origin = origin, rules = Label("//bench_rules/private:qemu.bzl")))

def _copy(rctx, find):
    """Copies the programs that `find` gives the paths of, by their names. Returns whether there were any."""
    for name in ["qemu-" + architecture for architecture in ARCHITECTURES]:
        found = [path for path in [find(name), find(name + "-static")] if path and path.exists]
        if found:
            result = python(rctx, [rctx.path(rctx.attr._snapshot), found[0], name])
            if result.return_code:
                fail("rules_iree_bench can't use %s: %s" % (found[0], result.stderr))
    return rctx.path("bin").exists

def _watched(rctx, path):
    if path:
        rctx.watch(path)
    return path

def _debian_mirrors(rctx):
    mirror = rctx.getenv("IREE_BENCH_DEBIAN_MIRROR")
    if mirror:
        return [mirror.rstrip("/") + "/"]
    sources = rctx.execute(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]).stdout
    return depset([url for url in sources.splitlines() if url.startswith("http") and url.endswith("/debian/")]).to_list()

def _download_pinned(rctx):
    path, sha256 = _PACKAGES[host_architecture(rctx)]

    # Without a mirror, Bazel still looks in its repository cache and in --distdir.
    urls = [mirror + path for mirror in _debian_mirrors(rctx)] or ["file:///" + path]
    if not rctx.download(urls, "qemu.deb", sha256 = sha256, allow_fail = True).success:
        return False
    rctx.extract("qemu.deb")
    rctx.delete("qemu.deb")
    return True

def _qemu_repository_impl(rctx):
    # A program that the user's QEMU lacks is an error only for a benchmark that needs it.
    own = rctx.path(rctx.attr.binary).dirname if rctx.attr.binary else rctx.getenv("IREE_BENCH_QEMU")
    if own:
        _copy(rctx, lambda name: _watched(rctx, rctx.path(own).get_child(name)))
        return _declare(rctx, "iree.qemu" if rctx.attr.binary else "IREE_BENCH_QEMU")
    if _download_pinned(rctx):
        return _declare(rctx, "pinned", archive = "data.tar.xz")

    rctx.report_progress("Downloading the distribution's QEMU")
    unpacking = rctx.execute(["sh", _watched(rctx, rctx.path(rctx.attr._distribution))], working_directory = "package", timeout = 3600)
    is_packaged = _copy(rctx, lambda name: rctx.path("package/usr/bin/" + name))
    rctx.delete("package")
    if is_packaged:
        return _declare(rctx, "distribution")
    if _copy(rctx, lambda name: _watched(rctx, rctx.which(name))):
        return _declare(rctx, "PATH")

    # Bazel keeps nothing of a fetch that fails, so the next build tries again.
    fail("rules_iree_bench can't get QEMU. Set IREE_BENCH_DEBIAN_MIRROR to the URL of a Debian mirror, or put qemu-user on PATH.\n" +
         "\n".join(unpacking.stderr.splitlines()[-3:]))

qemu_repository = repository_rule(
    implementation = _qemu_repository_impl,
    attrs = PIP_ATTRS | {
        "binary": attr.label(doc = "One of the user's own programs. Defaults to those in $IREE_BENCH_QEMU, if that is set."),
        "_distribution": attr.label(default = ":distribution_qemu.sh"),
        "_snapshot": attr.label(default = ":snapshot_program.py"),
    },
    configure = True,
)
