"""Recognises a runtime that doesn't go with a module's compiler."""

import re

from iree_bench.contracts.faults import Fault

# From the bytecode verifier, the resolution of imports, and the loader of kernels.
_REFUSAL = re.compile(r"version mismatch|required module features|required import|import function")
_RELEASE = re.compile(r"\d+\.\d+")


def _are_different_releases(compiler: str, runtime: str) -> bool:
    releases = {match[0] for version in (compiler, runtime) if (match := _RELEASE.match(version))}
    return len(releases) > 1


def explained(fault: Fault, compiler: str, runtime: str) -> Fault:
    """A run's fault, naming both versions if they may be its cause."""
    both = f"The compiler ({compiler}) and the runtime ({runtime})"
    if any(map(_REFUSAL.search, fault.summary)):
        return Fault(
            f"{both} don't match. {fault.cause}",
            "Give the iree_toolchain, or an iree_device that has its own, a run_module and a"
            " benchmark_module from the compiler's build.",
        )
    if _are_different_releases(compiler, runtime):
        return Fault(str(fault), f"{both} differ in release.")
    return fault
