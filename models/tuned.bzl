"""What `bench tune` found. docs/figures.md has the commands and the figures."""

visibility(["//benchmarks/...", "//tests/..."])

def _found(flags, compiler, rewrites = []):
    return struct(compiler = compiler, flags = flags, rewrites = rewrites)

_REWRITES = ["float32_weights", "pointwise_as_matmul"]

# By model and platform. All are for one thread.
TUNED = {
    ("blazeface", "x86_64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-generalize-matmul",
            "--iree-llvmcpu-disable-distribution",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-stream-partitioning-favor=max-concurrency",
        ],
        rewrites = _REWRITES,
    ),
    ("blazeface", "riscv64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-generalize-matmul",
            "--iree-llvmcpu-distribution-size=32",
            "--iree-llvmcpu-use-fast-min-max-ops",
            "--iree-llvmcpu-riscv-aggressive-distribution",
        ],
        rewrites = _REWRITES,
    ),
    ("hand_landmarks", "x86_64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-generalize-matmul",
            "--iree-llvmcpu-disable-distribution",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
        ],
        rewrites = _REWRITES,
    ),
    ("hand_landmarks", "riscv64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-generalize-matmul",
            "--iree-llvmcpu-disable-distribution",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
            "--iree-llvmcpu-use-fast-min-max-ops",
            "--iree-global-opt-use-im2col-for-convs",
        ],
        rewrites = _REWRITES,
    ),
    ("person_detect", "x86_64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-generalize-matmul",
            "--iree-opt-experimental-early-data-tiling",
            "--iree-llvmcpu-enable-ukernels=all",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
        ],
        rewrites = _REWRITES,
    ),
    ("person_detect", "riscv64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-llvmcpu-disable-distribution",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
        ],
        rewrites = _REWRITES,
    ),
    ("mobilenet_v1", "x86_64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-experimental-early-data-tiling",
            "--iree-llvmcpu-enable-ukernels=all",
            "--iree-llvmcpu-distribution-size=256",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
            "--iree-llvmcpu-use-fast-min-max-ops",
        ],
    ),
    ("mobilenet_v1", "riscv64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-llvmcpu-distribution-size=32",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
            "--iree-llvmcpu-use-fast-min-max-ops",
        ],
        rewrites = _REWRITES,
    ),
    ("mobilenet_v2_int8", "x86_64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-generalize-matmul",
            "--iree-opt-experimental-early-data-tiling",
            "--iree-llvmcpu-enable-ukernels=all",
            "--iree-llvmcpu-disable-distribution",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
        ],
        rewrites = _REWRITES,
    ),
    ("mobilenet_v2_int8", "riscv64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-experimental-early-data-tiling",
            "--iree-llvmcpu-enable-ukernels=all",
            "--iree-llvmcpu-distribution-size=256",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
        ],
        rewrites = _REWRITES,
    ),
    ("minilm_l6_32", "x86_64"): _found(
        compiler = "3.14.0",
        flags = [
            "--iree-opt-experimental-early-data-tiling",
            "--iree-llvmcpu-enable-ukernels=all",
            "--iree-llvmcpu-loop-unrolling",
            "--iree-llvmcpu-loop-vectorization",
            "--iree-llvmcpu-slp-vectorization",
        ],
    ),
    ("minilm_l6_32", "riscv64"): _found(
        compiler = "3.14.0",
        flags = ["--iree-llvmcpu-disable-distribution"],
    ),
}
