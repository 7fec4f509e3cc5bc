"""Repositories that each hold an iree_toolchain: a release of IREE, or a build on this machine."""

load(":host.bzl", "host_architecture")
load(":pip.bzl", "PIP_ATTRS", "download_wheel", "file_url", "repository_label")

visibility(["//bench_rules/...", "//compilers", "//tests/formats"])

PINNED_VERSION = "3.14.0"

# The checksums of each release's compiler and runtime, by architecture.
RELEASES = {
    "3.12.0": {
        "aarch64": ("c1d5f136ea12b1a83aea777d45106f1521003398b741f15fb6aaec947331151c", "c618169d0b33d32afb6e4f97ca48e29c4de4f062aebaa3e60fbc7e3ecaab338f"),
        "x86_64": ("f623ef57ab6f6086b7bf3e5d5ad8b9e656dd7112082ce70bca173f6992982297", "1714757a6d4fc6c24ac5105f9a5b596d5b8c569a3db26fe5c4eea7e8f09e2f4e"),
    },
    "3.13.0": {
        "aarch64": ("230aec9b5d63c49f3f1ba228c35a7ce950075ce7b7780b786c85fa6fb0be3dbb", "2a46a517c7dbdaa8701f9ee324dd94089af51a8251f36bd689949ee37e30d1d1"),
        "x86_64": ("d09d2ebd8955d3eeeab5677007c3d26830c8585c61a0e0ccdfc020b63c129e6f", "e342bf407010dd42ee2fb431ab763d97c6ebbcad0762c1e843806db3db31572c"),
    },
}

# The checksums of the runtime's wheels for arm64 boards.
_AARCH64_RUNTIMES = {version: checksums["aarch64"][1] for version, checksums in RELEASES.items()} | {
    PINNED_VERSION: "2c4e85d895218880feeebe7d4a12bc6c8165b874c0d33de0bddd64e317da0f40",
}

# By the variable that names the folder. There are two so that both sides of a comparison stay built.
BUILDS = {"local": "IREE_BENCH_BUILD", "local_base": "IREE_BENCH_BASE_BUILD"}

# By the variable in which `bench` names a release that isn't declared: its version, then its two checksums.
NAMED_RELEASES = {"release": "IREE_BENCH_RELEASE", "release_base": "IREE_BENCH_BASE_RELEASE"}

# The runtime's wheel stays whole, since some releases' iree-tracy-capture loads a library from its top.
_WHEEL_FOLDERS = {"compiler": "iree/compiler/_mlir_libs", "runtime": ""}

_BUILD = """\
load("{rules}", "{rule}")

{rule}(visibility = ["//visibility:public"], {attrs})
"""

def repository_name(compiler):
    return "iree_bench_iree_" + compiler.replace(".", "_")

def _declare(rctx, rule, **attrs):
    attrs["name"] = repository_label(rctx)[1:]
    text = ", ".join(["%s = %r" % attr for attr in attrs.items()])
    rctx.file("BUILD.bazel", _BUILD.format(attrs = text, rule = rule, rules = Label("//bench_rules/private:toolchain.bzl")))

# What a compile for HIP links in.
_ROCM_BITCODE = ["compiler/iree_platform_libs/rocm/%s.bc" % name for name in ["ockl", "ocml"]]

def _fetch_release(rctx, version, checksums):
    unpinned = []
    for (part, folder), sha256 in zip(_WHEEL_FOLDERS.items(), checksums):
        # Only its programs are used, so one wheel, and one checksum, serves every Python.
        requirement = "iree-base-%s==%s" % (part, version)
        wheel = download_wheel(rctx, requirement, "3.12", ["manylinux_2_28_" + host_architecture(rctx)])
        found = rctx.download_and_extract(file_url(wheel), part, sha256 = sha256, type = "zip", stripPrefix = folder).sha256
        rctx.delete(wheel)
        if not sha256:
            unpinned.append("%s_sha256 = %r" % (part, found))
    if unpinned:
        fail("%s has no checksum. If you trust these wheels, add %s" % (repository_label(rctx), ", ".join(unpinned)))
    _declare(
        rctx,
        "iree_toolchain",
        benchmark_module = "runtime/iree/_runtime_libs/iree-benchmark-module",
        compiler = "compiler/iree-compile",
        compiler_data = ["compiler/iree-lld", "compiler/libIREECompiler.so"] + [path for path in _ROCM_BITCODE if rctx.path(path).exists],
        run_module = "runtime/iree/_runtime_libs/iree-run-module",
        runtime_version = version,
        tracy_benchmark_module = "runtime/iree/_runtime_libs_tracy/iree-benchmark-module",
        tracy_capture = "runtime/iree/_runtime_libs_tracy/iree-tracy-capture",
    )

def _release_impl(rctx):
    compiler, runtime = RELEASES.get(rctx.attr.version, {}).get(host_architecture(rctx), ("", ""))
    _fetch_release(rctx, rctx.attr.version, [rctx.attr.compiler_sha256 or compiler, rctx.attr.runtime_sha256 or runtime])

_RELEASE_ATTRS = {
    "compiler_sha256": attr.string(doc = "The checksum of the compiler's wheel for this machine. Leave it out once, and the error gives it."),
    "runtime_sha256": attr.string(doc = "The runtime wheel's checksum."),
    "version": attr.string(mandatory = True, doc = "The version of `iree-base-compiler` and `iree-base-runtime`, in the index that pip is set to use."),
}

release = repository_rule(implementation = _release_impl, attrs = _RELEASE_ATTRS | PIP_ATTRS)

RELEASE = struct(rule = release, attrs = _RELEASE_ATTRS, doc = "A release of IREE's compiler, with its runtime. `@name` is its iree_toolchain.")

def _named_release_impl(rctx):
    words = rctx.getenv(rctx.attr.variable, "").split(",")
    if len(words) == 3:
        _fetch_release(rctx, words[0], words[1:])
    else:
        _declare(rctx, "missing_toolchain", message = "%s names no release. Give the version to `bench ab`, or declare it with iree.release." % rctx.attr.variable)

_named_release = repository_rule(implementation = _named_release_impl, attrs = {"variable": attr.string()} | PIP_ATTRS)

_AARCH64_BUILD = """\
filegroup(
    name = "files",
    srcs = glob(["*/*/iree-benchmark-module", "*/*/iree-run-module"]),
    visibility = ["//visibility:public"],
)
"""

def _aarch64_runtimes_impl(rctx):
    for version, sha256 in _AARCH64_RUNTIMES.items():
        wheel = download_wheel(rctx, "iree-base-runtime==" + version, "3.12", ["manylinux_2_28_aarch64"])
        rctx.download_and_extract(file_url(wheel), version, sha256 = sha256, type = "zip", stripPrefix = "iree")
        rctx.delete(wheel)
    rctx.file("BUILD.bazel", _AARCH64_BUILD)

# All in one, since a device can't know which release its modules will be of.
_aarch64_runtimes = repository_rule(implementation = _aarch64_runtimes_impl, attrs = PIP_ATTRS)

def _link_files(rctx, root):
    """Links to what a compile or a run reads, so that Bazel sees each rebuild. Returns the links by name."""
    links = {}
    for folder in ["lib64", "lib", "llvm-project/bin", "bin", "tools"]:
        path = root.get_child(folder)
        rctx.watch(path)
        for file in path.readdir(watch = "yes") if path.is_dir else []:
            is_library = folder.startswith("lib") and file.basename.endswith(".so")
            if is_library or file.basename in ["iree-benchmark-module", "iree-compile", "iree-lld", "iree-run-module", "lld"]:
                links[file.basename] = folder + "/" + file.basename
                rctx.symlink(file, links[file.basename])
    return links

def _problem(folder, links):
    if " " in folder:
        return "has a space, and IREE can't start a linker there. Move the build."
    if "iree-compile" not in links:
        return "has no tools/iree-compile or bin/iree-compile. Set it to the absolute path of a build of IREE."
    if ("iree-run-module" in links) != ("iree-benchmark-module" in links):
        return "has only one of iree-run-module and iree-benchmark-module. Build both."
    return None

def _local_build_impl(rctx):
    folder = rctx.getenv(rctx.attr.variable, "")
    links = _link_files(rctx, rctx.path(folder)) if folder.startswith("/") else {}
    problem = _problem(folder, links)
    if problem:
        # Not fail(), which would also stop a query of all dependencies.
        _declare(rctx, "missing_toolchain", message = "%s is %r, which %s" % (rctx.attr.variable, folder, problem))
        return
    compiler = links.pop("iree-compile")
    runtime = {} if "iree-run-module" not in links else {
        "benchmark_module": links.pop("iree-benchmark-module"),
        "run_module": links.pop("iree-run-module"),
        "runtime_version": "local build",
    }
    _declare(rctx, "iree_toolchain", compiler = compiler, compiler_data = sorted(links.values()), **runtime)

_local_build = repository_rule(implementation = _local_build_impl, attrs = {"variable": attr.string()}, local = True)

# buildifier: disable=unnamed-macro
def compiler_repositories():
    """Declares the repositories behind //compilers, and that of their runtimes for arm64."""
    _aarch64_runtimes(name = repository_name("aarch64"))
    for version in RELEASES:
        release(name = repository_name(version), version = version)
    for name, variable in NAMED_RELEASES.items():
        _named_release(name = repository_name(name), variable = variable)
    for name, variable in BUILDS.items():
        _local_build(name = repository_name(name), variable = variable)
