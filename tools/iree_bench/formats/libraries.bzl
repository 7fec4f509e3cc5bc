"""Declares the formats' libraries from their table.

A format's module and its peer's are each a library, and so is the rest of each folder that leads to them. So editing
one format's importer, or a peer, repeats no other format's import.
"""

load("//bench_rules/private:python_rules.bzl", "python_library", "python_tool")
load("//bench_rules/private:tables.bzl", "FORMATS")

visibility("private")

_SHARED = ["//tools/iree_bench/" + each for each in ["base", "check", "contracts:model", "formats", "mlir", "sources", "tables:formats"]]
_TO_RUN_IREE = ["//tools/iree_bench/compile:lib", "//tools/iree_bench/runtime", "//tools/iree_bench/tables"]

# .ci/deps.py lets such a library have deps that it doesn't import. No wildcard installs its framework.
_TAGS = ["manual", "shared_deps"]

def _path(module):
    return module.partition(":")[0].replace(".", "/")

def _folders(module):
    steps = _path(module).split("/")
    return ["/".join(steps[:count]) for count in range(1, len(steps))]

def _library(name, srcs, module, deps = []):
    folders = [":%s_folder" % each for each in _folders(module)]
    runs_iree = any([row["is_run_by_iree"] and _path(row["model"]).startswith(_path(module)) for row in FORMATS.values()])
    python_library(name = name, srcs = srcs, tags = _TAGS, deps = _SHARED + folders + deps + (_TO_RUN_IREE if runs_iree else []))

def format_libraries(name = None):
    """Declares FORMAT_model, which has its framework's wheels, and the program FORMAT_peer.

    Args:
      name: Unused.
    """
    peers = {row["peer"]: None for row in FORMATS.values() if row["peer"]}
    modules = [row["model"] for row in FORMATS.values()] + peers.keys()
    folders = {folder: None for module in modules for folder in _folders(module)}
    for folder in folders:
        others = [each + "/**" for each in folders if each.startswith(folder + "/")] + [_path(each) + ".py" for each in modules]
        _library(folder + "_folder", native.glob([folder + "/**/*.py"], exclude = others, allow_empty = True), folder)
    for peer in peers:
        _library(peer, [_path(peer) + ".py"], peer, [":peers"])
    for format, row in FORMATS.items():
        locks = ["//tools/locks:" + lock for lock in row["locks"]]
        _library(format + "_model", [_path(row["model"]) + ".py"], row["model"], locks)
        if row["peer"]:
            python_tool(
                name = format + "_peer",
                main = _path(row["peer"]) + ".py",
                tags = ["manual"],
                visibility = ["//visibility:public"],
                deps = [row["peer"]] + [lock for lock in locks if ":iree_" not in lock],
            )
