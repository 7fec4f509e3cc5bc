"""Recognises a runtime that doesn't go with a module's compiler."""

import re

# From the bytecode verifier, the resolution of imports, and the loader of kernels.
_REFUSAL = re.compile(r"version mismatch|required module features|required import|import function")
_RELEASE = re.compile(r"\d+\.\d+")


def _are_different_releases(compiler: str, runtime: str) -> bool:
    releases = {match[0] for version in (compiler, runtime) if (match := _RELEASE.match(version))}
    return len(releases) > 1


def explained(error: str, compiler: str, runtime: str) -> str:
    """A run's error, naming both versions if they may be its cause."""
    if _REFUSAL.search(error):
        cause = error.rpartition("\n")[0]  # Without its remedy, which is the wrong one.
        return (
            f"The compiler ({compiler}) and the runtime ({runtime}) don't match. {cause}\n"
            "Give the iree_toolchain, or an iree_device that has its own, a run_module and a"
            " benchmark_module from the compiler's build."
        )
    if _are_different_releases(compiler, runtime):
        return f"{error}\nThe compiler ({compiler}) and the runtime ({runtime}) differ in release."
    return error
