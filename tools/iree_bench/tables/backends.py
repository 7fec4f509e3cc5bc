"""What IREE can compile for: iree_platform's `backend`."""

from typing import NamedTuple


class Backend(NamedTuple):
    name: str
    label: str
    flags: list[str]  # They select it in iree-compile.
    drivers: list[str]  # They run its modules. The first is the default.
    device: str  # The default iree_device.
    attributes: dict[str, str]  # Those of iree_platform that apply, each with its compile flag.
    required: list[str]  # The attributes that must be given.
    gpu_software: str = ""  # What a machine needs installed. It is empty for the CPU's backends.


_LOCAL = "--iree-hal-target-device=local"
_CPU_DRIVERS = ["local-sync", "local-task"]
_LLVM_ATTRIBUTES = {
    name: f"--iree-llvmcpu-target-{name.replace('_', '-')}="
    for name in ("abi", "cpu", "cpu_features", "triple")
}

_ROWS = [
    Backend("llvm-cpu", "CPU", [_LOCAL, "--iree-hal-local-target-device-backends=llvm-cpu"],
            _CPU_DRIVERS, "//platforms:emulator", _LLVM_ATTRIBUTES, ["triple", "cpu"]),
    Backend("vmvx", "VMVX", [_LOCAL, "--iree-hal-local-target-device-backends=vmvx"],
            _CPU_DRIVERS, "//platforms:host", {}, []),
    Backend("cuda", "CUDA", ["--iree-hal-target-device=cuda"], ["cuda"], "//platforms:cuda_gpu",
            {"gpu": "--iree-cuda-target="}, ["gpu"], "NVIDIA's driver"),
    Backend("vulkan", "Vulkan", ["--iree-hal-target-device=vulkan"], ["vulkan"],
            "//platforms:vulkan_gpu", {"gpu": "--iree-vulkan-target="}, ["gpu"],
            "a Vulkan 1.3 driver and loader"),
    Backend("hip", "HIP", ["--iree-hal-target-device=hip"], ["hip"], "//platforms:hip_gpu",
            {"gpu": "--iree-rocm-target="}, ["gpu"], "AMD's ROCm"),
    # Only macOS has the tools that make a library, so the runtime compiles the shaders' source.
    Backend("metal", "Metal",
            ["--iree-hal-target-device=metal", "--iree-metal-compile-to-metallib=false"],
            ["metal"], "//platforms:metal_gpu", {}, [], "an IREE runtime that has Metal"),
]  # fmt: skip

BACKENDS = {row.name: row for row in _ROWS}
BY_GPU_DRIVER = {row.drivers[0]: row for row in _ROWS if row.gpu_software}
