"""The program that runs kernels under QEMU."""

# buildifier: disable=bzl-visibility
load("//bench_rules/private:tables.bzl", "ARCHITECTURES")

# buildifier: disable=bzl-visibility
load("//bench_rules/private:zig.bzl", "zig_cc")

visibility("private")

def guest(name, architecture, counting):
    """Builds the guest for an architecture, with these sources for guest/counting.h."""
    row = ARCHITECTURES[architecture]
    options = "-target %s-freestanding -mcpu=%s -ffreestanding -nostdlib -fno-stack-protector -static"
    zig_cc(
        name = name,
        srcs = [Label(":guest_sources")] + ([Label(":guest/riscv/cpu.c")] if row["is_riscv"] else []) + counting,
        hdrs = [Label(":headers")],
        options = (options % (architecture, row["baseline_cpu"])).split(" "),
    )
