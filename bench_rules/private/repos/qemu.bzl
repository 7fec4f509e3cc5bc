"""Gets qemu-user without root: the user's own, or else a pinned build."""

load("//bench_rules/private:tables.bzl", "ARCHITECTURES")
load(":host.bzl", "host_architecture")
load(":programs.bzl", "PROGRAM_ATTRS", "copy_program")

visibility("private")

# The static builds of QEMU 11.0 that rules_qemu 0.3 has.
_PINNED = "https://github.com/hermeticbuild/qemu-prebuilt/releases/download/11.0.0.1/%s-11.0.0.1.tar.zst"
_HOST_NAMES = {"aarch64": "arm64", "x86_64": "amd64"}

# By this machine's architecture, and then by the emulated one.
_CHECKSUMS = {
    "aarch64": {
        "aarch64": "fa6a9e126306ab3f06f718473425d6094b7336cac7d21a9328a36af673e5d0a4",
        "arm": "56220cf250f745253c05f86d55dcccf2d4bcab61840e744a12bda781f735b035",
        "riscv32": "1076332ae82dfac4102778c5aedbd45eed5f0386038812328855e7d802d148f4",
        "riscv64": "463545d675e5df5be0cc493c6822cd00c8708f8bff0b98e6d4e5ad1dcb169e39",
        "x86_64": "58d31d097b72207702458bcd5927337e3428bad3f97d3075ff6c7b4ca13ecf50",
    },
    "x86_64": {
        "aarch64": "cc3bf42da8f219cd314a7806053c73cca166bf14c288daf5b6105e66590a6dee",
        "arm": "7efa7a2dfb1a325dd514e16b67d38a6ead24b0bd5326ac0b1b8e8b6667c01698",
        "riscv32": "1d52e2a9e710a39eb7a7e0a6ee1a4b4a964625512cc75ebcd1e1b18c8678367b",
        "riscv64": "b974c689b39e704696eed04500e9a2da4105f0b643e5119d01ef4826d6c7f0a0",
        "x86_64": "911d8c4dd7ca3780fe11adfa8db52a397e319b4feb46398b2e7488590c8040b6",
    },
}

_BUILD = """\
load("{rules}", "qemu")

qemu(
    name = "files",
    libraries = glob(["lib*/*"], allow_empty = True),
    origin = "{origin}",
    programs = glob(["bin/*"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _copy_own(rctx, folder):
    # A program that the folder lacks is an error only for a benchmark that needs it.
    for name in ["qemu-" + architecture for architecture in ARCHITECTURES]:
        candidates = [folder.get_child(name), folder.get_child(name + "-static")]
        for program in candidates:
            rctx.watch(program)
        for program in [each for each in candidates if each.exists][:1]:
            copy_program(rctx, program, name)

def _download_pinned(rctx):
    host = host_architecture(rctx)
    for architecture in ARCHITECTURES:
        file = "qemu-user-linux-%s-%s" % (_HOST_NAMES[host], architecture)
        if not rctx.download_and_extract(_PINNED % file, "pinned", sha256 = _CHECKSUMS[host][architecture], allow_fail = True).success:
            fail("rules_iree_bench can't download its QEMU from %s. Put that file in a --distdir, or use this machine's qemu-user with --repo_env=IREE_BENCH_QEMU=/usr/bin." % (_PINNED % file))
        copy_program(rctx, rctx.path("pinned/" + file), "qemu-" + architecture)
    rctx.delete("pinned")

def _qemu_repository_impl(rctx):
    if rctx.attr.binary:
        origin = "iree.qemu"
        _copy_own(rctx, rctx.path(rctx.attr.binary).dirname)
    elif rctx.getenv("IREE_BENCH_QEMU"):
        origin = "IREE_BENCH_QEMU"
        _copy_own(rctx, rctx.path(rctx.getenv(origin)))
    else:
        origin = "pinned"
        _download_pinned(rctx)
    rctx.file("BUILD.bazel", _BUILD.format(origin = origin, rules = Label("//bench_rules/private:qemu.bzl")))

qemu_repository = repository_rule(
    implementation = _qemu_repository_impl,
    attrs = PROGRAM_ATTRS | {
        "binary": attr.label(doc = "One of the user's own programs. Defaults to those in $IREE_BENCH_QEMU, if that is set."),
    },
    configure = True,
)
