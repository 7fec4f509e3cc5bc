"""Generated from tools/iree_bench/tables by `bazelw run //docs:update`. Edit those."""

visibility(["//bench_rules/...", "//compilers", "//tools/..."])

ARCHITECTURES = {
    "aarch64": {
        "baseline_cpu": "generic",
        "has_bridge": True,
        "is_riscv": False,
        "needs_libcalls": False,
        "repair_flags": ["--iree-llvmcpu-target-data-layout=e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64-S128-Fn32"],
    },
    "arm": {
        "baseline_cpu": "generic",
        "has_bridge": False,
        "is_riscv": False,
        "needs_libcalls": True,
        "repair_flags": [],
    },
    "riscv32": {
        "baseline_cpu": "generic_rv32",
        "has_bridge": True,
        "is_riscv": True,
        "needs_libcalls": True,
        "repair_flags": [],
    },
    "riscv64": {
        "baseline_cpu": "generic_rv64",
        "has_bridge": True,
        "is_riscv": True,
        "needs_libcalls": False,
        "repair_flags": [],
    },
    "x86_64": {
        "baseline_cpu": "x86_64",
        "has_bridge": True,
        "is_riscv": False,
        "needs_libcalls": False,
        "repair_flags": [],
    },
}

BACKENDS = {
    "cuda": {
        "attributes": {
            "gpu": "--iree-cuda-target=",
        },
        "device": "//platforms:cuda_gpu",
        "drivers": ["cuda"],
        "flags": ["--iree-hal-target-device=cuda"],
        "gpu_software": "NVIDIA's driver",
        "required": ["gpu"],
    },
    "hip": {
        "attributes": {
            "gpu": "--iree-rocm-target=",
        },
        "device": "//platforms:hip_gpu",
        "drivers": ["hip"],
        "flags": ["--iree-hal-target-device=hip"],
        "gpu_software": "AMD's ROCm",
        "required": ["gpu"],
    },
    "llvm-cpu": {
        "attributes": {
            "abi": "--iree-llvmcpu-target-abi=",
            "cpu": "--iree-llvmcpu-target-cpu=",
            "cpu_features": "--iree-llvmcpu-target-cpu-features=",
            "triple": "--iree-llvmcpu-target-triple=",
        },
        "device": "//platforms:emulator",
        "drivers": ["local-sync", "local-task"],
        "flags": ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"],
        "gpu_software": "",
        "required": ["triple", "cpu"],
    },
    "metal": {
        "attributes": {},
        "device": "//platforms:metal_gpu",
        "drivers": ["metal"],
        "flags": ["--iree-hal-target-device=metal", "--iree-metal-compile-to-metallib=false"],
        "gpu_software": "an IREE runtime that has Metal",
        "required": [],
    },
    "vmvx": {
        "attributes": {},
        "device": "//platforms:host",
        "drivers": ["local-sync", "local-task"],
        "flags": ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"],
        "gpu_software": "",
        "required": [],
    },
    "vulkan": {
        "attributes": {
            "gpu": "--iree-vulkan-target=",
        },
        "device": "//platforms:vulkan_gpu",
        "drivers": ["vulkan"],
        "flags": ["--iree-hal-target-device=vulkan"],
        "gpu_software": "a Vulkan 1.3 driver and loader",
        "required": ["gpu"],
    },
}

FORMATS = {
    "huggingface": {
        "has_micro_arena": False,
        "is_light": False,
        "is_run_by_iree": False,
        "locks": ["huggingface", "iree_compiler", "iree_runtime", "torch"],
        "model": "torch.huggingface.model:HuggingfaceModel",
        "names_parameters": False,
        "peer": "torch.huggingface.peer",
        "reads_scripts": False,
        "suffixes": [],
    },
    "jax": {
        "has_micro_arena": False,
        "is_light": False,
        "is_run_by_iree": False,
        "locks": ["jax"],
        "model": "xla.jax:JaxModel",
        "names_parameters": False,
        "peer": "xla.peer",
        "reads_scripts": True,
        "suffixes": [".jax"],
    },
    "keras": {
        "has_micro_arena": False,
        "is_light": False,
        "is_run_by_iree": False,
        "locks": ["tensorflow"],
        "model": "xla.tensorflow.keras:KerasModel",
        "names_parameters": False,
        "peer": "xla.tensorflow.peer",
        "reads_scripts": False,
        "suffixes": [".keras", ".h5", ".hdf5"],
    },
    "mlir": {
        "has_micro_arena": False,
        "is_light": True,
        "is_run_by_iree": True,
        "locks": ["iree_compiler", "iree_runtime", "mlir"],
        "model": "mlir.model:MlirModel",
        "names_parameters": True,
        "peer": "",
        "reads_scripts": False,
        "suffixes": [".mlir", ".mlirbc"],
    },
    "onnx": {
        "has_micro_arena": False,
        "is_light": True,
        "is_run_by_iree": False,
        "locks": ["iree_compiler", "onnx"],
        "model": "onnx.model:OnnxModel",
        "names_parameters": False,
        "peer": "onnx.peer",
        "reads_scripts": False,
        "suffixes": [".onnx"],
    },
    "pytorch": {
        "has_micro_arena": False,
        "is_light": False,
        "is_run_by_iree": False,
        "locks": ["iree_compiler", "iree_runtime", "torch"],
        "model": "torch.pytorch:PytorchModel",
        "names_parameters": False,
        "peer": "torch.peer",
        "reads_scripts": True,
        "suffixes": [".pt2"],
    },
    "savedmodel": {
        "has_micro_arena": False,
        "is_light": False,
        "is_run_by_iree": False,
        "locks": ["tensorflow"],
        "model": "xla.tensorflow.savedmodel.model:SavedModel",
        "names_parameters": False,
        "peer": "xla.tensorflow.peer",
        "reads_scripts": False,
        "suffixes": ["saved_model.pb"],
    },
    "stablehlo": {
        "has_micro_arena": False,
        "is_light": False,
        "is_run_by_iree": False,
        "locks": ["jax"],
        "model": "xla.stablehlo:StablehloModel",
        "names_parameters": False,
        "peer": "xla.peer",
        "reads_scripts": False,
        "suffixes": [".stablehlo"],
    },
    "tflite": {
        "has_micro_arena": True,
        "is_light": True,
        "is_run_by_iree": False,
        "locks": ["iree_compiler", "tflite"],
        "model": "tflite.model:TfliteModel",
        "names_parameters": False,
        "peer": "tflite.peer",
        "reads_scripts": False,
        "suffixes": [".tflite", ".lite"],
    },
}

HUB_CONFIG = "config.json"

IMPORT_FORMAT = "mlir"

LIBRARY_FLAGS = ["--iree-llvmcpu-debug-symbols=false", "--iree-scheduling-optimize-bindings=false"]

METRICS = {
    "accuracy": {
        "is_estimate": False,
        "unit": "fraction",
    },
    "agreement": {
        "is_estimate": False,
        "unit": "fraction",
    },
    "arena_size": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "code_size": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "compile_time": {
        "is_estimate": False,
        "unit": "ns",
    },
    "constant_size": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "dispatch_count": {
        "is_estimate": False,
        "unit": "count",
    },
    "estimated_cycles": {
        "is_estimate": True,
        "unit": "count",
    },
    "estimated_time": {
        "is_estimate": True,
        "unit": "ns",
    },
    "flash": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "gpu_memory_traffic": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "gpu_registers": {
        "is_estimate": False,
        "unit": "count",
    },
    "gpu_shared_memory": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "gpu_spills": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "init_instructions": {
        "is_estimate": False,
        "unit": "count",
    },
    "kernel_instructions": {
        "is_estimate": False,
        "unit": "count",
    },
    "latency": {
        "is_estimate": False,
        "unit": "ns",
    },
    "modelled_critical_path": {
        "is_estimate": False,
        "unit": "count",
    },
    "module_size": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "multiply_accumulates": {
        "is_estimate": False,
        "unit": "count",
    },
    "parameter_size": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "peak_host_memory": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "peak_memory": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "peak_rss": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "ram": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "reference_accuracy": {
        "is_estimate": False,
        "unit": "fraction",
    },
    "stack_size": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "tflite_micro_arena": {
        "is_estimate": False,
        "unit": "bytes",
    },
    "throughput": {
        "is_estimate": False,
        "unit": "per_second",
    },
    "time_to_first_token": {
        "is_estimate": False,
        "unit": "ns",
    },
    "tokens_per_second": {
        "is_estimate": False,
        "unit": "per_second",
    },
}

NO_PRESET = "none"

PARAMETER_SUFFIXES = [".irpa", ".safetensors", ".gguf"]

PRESETS = {
    "size": {
        "flags": ["--iree-llvmcpu-debug-symbols=false", "--iree-vm-bytecode-module-strip-source-map", "--iree-opt-const-expr-max-size-increase-threshold=0"],
    },
    "speed": {
        "flags": [],
    },
}

PRETRAINED_FORMAT = "huggingface"

SAVED_MODEL = "saved_model.pb"

SAVED_MODEL_FORMAT = "savedmodel"

WEIGHT_TYPES = ["float32", "bfloat16", "int8"]
