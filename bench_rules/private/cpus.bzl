"""CPU architectures, as triples and `uname -m` name them."""

load("@platforms//host:constraints.bzl", "HOST_CONSTRAINTS")

visibility("private")

CPU_ARCHITECTURES = ["aarch64", "riscv32", "riscv64", "x86_64"]
HOST_ARCHITECTURE = [Label(value).name for value in HOST_CONSTRAINTS if Label(value).package == "cpu"][0]
