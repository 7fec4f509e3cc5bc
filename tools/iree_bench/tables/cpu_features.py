"""The CPU features that kernels are made with, and their names in /proc/cpuinfo."""

_X86 = {
    name: name.replace(".", "_").replace("-", "_")
    for name in (
        *("ssse3", "sse4.1", "sse4.2", "popcnt", "movbe", "bmi2", "f16c", "fma", "avx", "avx2"),
        *("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512ifma", "avx512vbmi"),
        *("fma4", "xop", "gfni", "amx-tile", "amx-int8", "amx-bf16"),
    )
} | {
    f"avx{stem}{name}": f"avx{stem}_{name}"
    for stem, names in {"512": "bf16 bitalg fp16 vbmi2 vnni vpopcntdq", "": "vnni"}.items()
    for name in names.split()
}
_X86 |= {"sse3": "pni", "bmi": "bmi1", "lzcnt": "abm"}
_ARM = {name: name for name in ("bf16", "i8mm", "sve", "sve2", "sme", "sme2")} | {
    "dotprod": "asimddp",
    "fp16fml": "asimdfhm",
    "fullfp16": "asimdhp",
    "lse": "atomics",
    "neon": "asimd",
    "rdm": "asimdrdm",
}

# By architecture, from LLVM's name to Linux's.
LINUX_NAMES = {"aarch64": _ARM, "x86_64": _X86}
