"""What `bench tune` found. docs/tuning.md has the commands and the figures."""

visibility(["//benchmarks/...", "//tests/..."])

def _found(flags, mends = [], compiler = "3.14.0"):
    return struct(compiler = compiler, flags = flags, mends = mends)

# By model and platform.
TUNED = {
    ("blazeface", "x86_64"): _found([]),
    ("blazeface", "riscv64"): _found([]),
    ("hand_landmarks", "x86_64"): _found([]),
    ("hand_landmarks", "riscv64"): _found([]),
    ("person_detect", "x86_64"): _found([]),
    ("person_detect", "riscv64"): _found([]),
    ("mobilenet_v1", "x86_64"): _found([]),
    ("mobilenet_v1", "riscv64"): _found([]),
    ("mobilenet_v2_int8", "x86_64"): _found([]),
    ("mobilenet_v2_int8", "riscv64"): _found([]),
    ("minilm_l6_32", "x86_64"): _found([]),
    ("minilm_l6_32", "riscv64"): _found([]),
}
