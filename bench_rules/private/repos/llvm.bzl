"""Gets llvm-mca without root: the user's own, or else a pinned build."""

load(":host.bzl", "host_architecture")
load(":programs.bzl", "PROGRAM_ATTRS", "copy_program")

visibility("private")

_PROGRAMS = ["llvm-mca", "llvm-objdump"]

# conda-forge's package, since LLVM's own release is more than a gigabyte.
_PINNED = "llvm-tools=22.1.2"

# The client that gets it, for a machine that has none. Its file and checksum, by this machine's architecture.
_MICROMAMBA = "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/"
_MICROMAMBA_FILES = {
    "aarch64": ("micromamba-linux-aarch64", "d71c73be4bf0950369fa677a3806d69ad1a77d869914d092ebd21c23644c3ed7"),
    "x86_64": ("micromamba-linux-64", "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3"),
}

_BUILD = """\
load("{rules}", "llvm")

llvm(
    name = "files",
    srcs = glob(["bin/*", "lib*/*"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _copy_own(rctx, folder):
    for name in _PROGRAMS:
        program = folder.get_child(name)
        rctx.watch(program)
        if not program.exists:
            fail("rules_iree_bench can't use this LLVM: %s lacks %s. Set IREE_BENCH_LLVM to the folder that has its programs." % (folder, name))
        copy_program(rctx, program, name)

def _download_micromamba(rctx, folder):
    file, sha256 = _MICROMAMBA_FILES[host_architecture(rctx)]
    program = folder.get_child(file)
    return program if rctx.download(_MICROMAMBA + file, program, sha256 = sha256, executable = True, allow_fail = True).success else None

def _install_pinned(rctx):
    """If that can't be done, a result says so in place of its estimate."""
    rctx.report_progress("Installing " + _PINNED)
    scratch = rctx.path("scratch")
    micromamba = rctx.which("micromamba") or _download_micromamba(rctx, scratch)
    options = [
        "--override-channels",
        "--channel=conda-forge",
        "--root-prefix=%s" % scratch,
        "--prefix=%s/llvm" % scratch,
        # conda writes the prefix into libraries. A constant one keeps it out of cache keys.
        "--relocate-prefix=/opt/iree-bench-llvm",
    ]
    environment = {"CONDA_PKGS_DIRS": "%s/packages" % scratch, "MAMBA_REGISTER_ENVS": "false"}
    command = [micromamba, "create", "--quiet", "--yes", _PINNED] + options
    if micromamba and not rctx.execute(command, environment = environment, quiet = False, timeout = 3600).return_code:
        for name in _PROGRAMS:
            copy_program(rctx, scratch.get_child("llvm", "bin", name), name, is_portable = True)
    rctx.delete(scratch)

def _llvm_repository_impl(rctx):
    own = rctx.getenv("IREE_BENCH_LLVM")
    if own:
        _copy_own(rctx, rctx.path(own))
    else:
        _install_pinned(rctx)
    rctx.file("BUILD.bazel", _BUILD.format(rules = Label("//bench_rules/private:llvm.bzl")))

llvm_repository = repository_rule(implementation = _llvm_repository_impl, attrs = PROGRAM_ATTRS, configure = True)
