"""For WORKSPACE files: the macros that do what the `iree` module extension does.

`iree_huggingface_file`, `iree_huggingface_model`, `iree_release`, `iree_url_file` and `iree_wheel_file` take the attributes of its tags.
"""

load("//bench_rules/private/repos:compilers.bzl", "release")
load("//bench_rules/private/repos:sources.bzl", "huggingface_file", "huggingface_model", "url_file", "wheel_file")
load("//bench_rules/private/repos:tools.bzl", "tool_repositories")

iree_huggingface_file = huggingface_file
iree_huggingface_model = huggingface_model
iree_release = release
iree_url_file = url_file
iree_wheel_file = wheel_file

def iree_bench_repositories(interpreter = None, qemu = None):
    """Declares the tools' repositories and registers the pinned IREE.

    Args:
      interpreter: Label of the Python that runs the tools. Defaults to a pinned one.
      qemu: Label of one of qemu-user's programs. Defaults to a pinned one.
    """
    tool_repositories(interpreter, qemu)
    native.register_toolchains(str(Label("//bench_rules/private:pinned_iree_toolchain")))
