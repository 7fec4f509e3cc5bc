"""The iree_device that is an emulator, and the action that runs a module on it. That is deterministic, so it is cached."""

load(":compile_flags.bzl", "parse_flags")
load(":labels.bzl", "refuse")
load(":llvm.bzl", "llvm_in")
load(":providers.bzl", "IreeDeviceInfo")
load(":qemu.bzl", "QemuInfo")
load(":requests.bzl", "files_in", "write_description")
load(":tables.bzl", "ARCHITECTURES")
load(":transitions.bzl", "only_for_a_run")

visibility("private")

def _emulator_impl(ctx):
    return [IreeDeviceInfo(
        architectures = ARCHITECTURES.keys() + ["cuda"],
        emulator = struct(
            benchmark_module = ctx.file.benchmark_module,
            bridge = ctx.files.bridge,
            clock_mhz = json.decode(ctx.attr.clock_mhz),
            cpu_attributes = ctx.attr.cpu_attributes,
            llvm = llvm_in(ctx.attr.llvm),
            qemu = ctx.attr.qemu[QemuInfo] if ctx.attr.qemu else None,
            qemu_cpu = ctx.attr.qemu_cpu,
            run_module = ctx.file.run_module,
            stall_timeout = ctx.attr.stall_timeout,
            sysroot = ctx.files.sysroot,
            tool = ctx.attr.tool[DefaultInfo] if ctx.attr.tool else None,
        ),
        hardware = None,
        name = ctx.label.name,
        runtime_version = ctx.attr.runtime_version or None,
        skip_reason = None,
    )]

_emulator = rule(
    implementation = _emulator_impl,
    attrs = {
        "benchmark_module": attr.label(allow_single_file = True),
        "bridge": attr.label(),
        "clock_mhz": attr.string(doc = "As JSON, since attributes can't hold floats."),
        "constraints": attr.label(),
        "cpu_attributes": attr.string_list(doc = "Those that were given, and that apply only to a CPU."),
        "llvm": attr.label(),
        "qemu": attr.label(),
        "qemu_cpu": attr.string(),
        "run_module": attr.label(allow_single_file = True),
        "runtime_version": attr.string(),
        "stall_timeout": attr.int(),
        "sysroot": attr.label_list(allow_files = True),
        "tool": attr.label(cfg = "exec", executable = True),
    },
    provides = [IreeDeviceInfo],
)

def emulator_device(name, sysroot = [], clock_mhz = None, **kwargs):
    if clock_mhz != None and (type(clock_mhz) not in ["int", "float"] or clock_mhz <= 0 or clock_mhz > 100000):
        refuse(name, "clock_mhz = %r. Give the clock rate as a number of MHz, such as 120." % (clock_mhz,))
    for_cpu = {"a runtime of its own": kwargs["runtime_version"], "clock_mhz": clock_mhz, "qemu_cpu": kwargs.get("qemu_cpu")}
    _emulator(
        name = name,
        bridge = only_for_a_run(Label("//tools/emulator:bridge")),
        clock_mhz = json.encode(clock_mhz),
        cpu_attributes = [attribute for attribute, value in for_cpu.items() if value],
        llvm = Label(":llvm") if clock_mhz else None,
        qemu = only_for_a_run(Label("@iree_bench_qemu//:files")),
        sysroot = only_for_a_run(sysroot if type(sysroot) == "list" else [sysroot], []),
        tool = only_for_a_run(Label("//tools/iree_bench/emulator")),
        **kwargs
    )

def _emulator_resources(_os, _input_count):
    # It spreads over idle cores, but slows nothing that is timed, and its counts don't depend on them.
    return {"cpu": 1, "memory": 1024}

def _named(files, name):
    matching = [file for file in files if file.basename == name]
    return matching[0] if matching else None

def _on_cpu(plan, emulator, llvm):
    platform, run = plan.module.platform, plan.description["run"]
    qemu = emulator.qemu.programs.get(platform.architecture)
    if not qemu:
        refuse(plan.label, "the emulator needs qemu-%s, and the QEMU from %s has none. Add that program, or see docs/emulator.md for another QEMU." % (platform.architecture, emulator.qemu.origin))
    built, library = run["built"], plan.module.library
    bridge = [] if library else emulator.bridge
    settings = {
        "architecture": platform.architecture,
        "bridge": _named(bridge, "host.so"),
        "host_benchmark_module": built.get("benchmark_module") if emulator.run_module else None,
        "host_run_module": built.get("run_module") if emulator.run_module else None,
        "llvm_mca": llvm.mca if llvm else None,
        "own_runtime": bool(emulator.run_module),
        "platform_cpu": platform.emulation.cpu,
        "platform_sample": platform.emulation.sample,
        "qemu": qemu,
        "qemu_cpu": emulator.qemu_cpu or None,
        "qemu_origin": emulator.qemu.origin,
        "sysroot": emulator.sysroot,
        "target_flags": ["--%s=%s" % each for each in parse_flags(plan.module.flags) if each[0].startswith("iree-llvmcpu-target-")] if llvm else [],
        "type": "Emulator",
    }
    if emulator.run_module and not library:
        built = built | {"benchmark_module": emulator.benchmark_module, "run_module": emulator.run_module}
    return built, settings, bridge + emulator.qemu.libraries + (llvm.files if llvm else [])

def _on_gpu(plan):
    cuda = plan.module.cuda
    settings = {"driver": cuda.driver, "kernels": cuda.translated, "translator": cuda.translator.files_to_run.executable, "type": "GpuEmulator"}
    return plan.description["run"]["built"], settings, []

def emulate(ctx, plan, emulator, llvm):
    """Checks the module and counts its instructions.

    Args:
      ctx: The rule's context.
      plan: A PlanInfo.
      emulator: IreeDeviceInfo.emulator.
      llvm: An LlvmInfo if the cycles are to be estimated too, or else None.

    Returns:
      A struct of the benchmark's `description` with this action in it, and the `files` that it reads but doesn't name.
    """
    built, settings, unnamed = _on_gpu(plan) if plan.module.cuda else _on_cpu(plan, emulator, llvm)
    settings |= {"stall_seconds": emulator.stall_timeout} if emulator.stall_timeout else {}
    run = plan.description["run"] | {"built": built, "place": settings}

    # The action reads only this part of the description, so a new budget doesn't emulate again.
    run_file = write_description(ctx, ".input.json", run)
    outcome = ctx.actions.declare_file(ctx.label.name + ".json")
    files = [run_file] + unnamed
    ctx.actions.run(
        executable = emulator.tool.files_to_run,
        arguments = [ctx.actions.args().add(run_file, format = "--run=%s").add(outcome, format = "--outcome=%s")],
        inputs = files + files_in(run),
        outputs = [outcome],
        mnemonic = "IreeEmulate",
        progress_message = "Emulating " + run["target"].replace("%", "%%"),
        resource_set = _emulator_resources,
    )
    emulation = {"outcome": outcome, "run": run_file, "tool": emulator.tool.files_to_run.executable}
    return struct(
        description = plan.description | {"emulation": emulation, "run": run},
        files = files,
    )
