"""The iree_device that is QEMU, and the action that runs a module on it. That is deterministic, so it is cached."""

load(":cpus.bzl", "CPU_ARCHITECTURES")
load(":labels.bzl", "refuse")
load(":providers.bzl", "IreeDeviceInfo")
load(":transitions.bzl", "only_for_a_run")

visibility("private")

def _emulator_impl(ctx):
    return [IreeDeviceInfo(
        architectures = CPU_ARCHITECTURES,
        emulator = struct(
            benchmark_module = ctx.file.benchmark_module,
            bridge = ctx.files.bridge,
            qemu = ctx.files.qemu,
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

def emulator_device(name, sysroot = [], **kwargs):
    _emulator(
        name = name,
        bridge = only_for_a_run(Label("//tools/emulator:bridge")),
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

def emulate(ctx, plan, emulator):
    """Checks the module and counts its instructions.

    Args:
      ctx: The rule's context.
      plan: A PlanInfo.
      emulator: IreeDeviceInfo.emulator.

    Returns:
      A struct of the `outcome` file, the `steps` for `bench explain`, and the `files` that they need.
    """
    module, platform = plan.module, plan.module.platform
    qemu = _named(emulator.qemu, "qemu-" + platform.architecture)
    if not qemu:
        refuse(plan.label, "the emulator needs qemu-%s. Run through bazelw, put qemu-user on PATH, or name yours with iree.qemu in MODULE.bazel." % platform.architecture)

    files = [(name, file) for name, file in [
        ("benchmark_module", emulator.benchmark_module or module.iree.benchmark_module),
        ("bridge", _named(emulator.bridge, "host.so")),
        ("metadata", module.imported.metadata),
        ("platform_sample", platform.emulation.sample),
        ("qemu", qemu),
        ("reference", module.imported.model.reference),
        ("run_module", emulator.run_module or module.iree.run_module),
    ] if file] + [("sysroot", file) for file in emulator.sysroot]

    # Not the whole plan: a new budget is no reason to emulate again.
    settings = [(name, str(value)) for name, value in [
        ("architecture", platform.architecture),
        ("dispatch_repeats", plan.settings["dispatch_repeats"]),
        ("driver", plan.settings["driver"]),
        ("input_count", plan.settings["input_count"]),
        ("own_runtime", bool(emulator.run_module)),
        ("platform_cpu", platform.emulation.cpu),
        ("qemu_cpu", emulator.qemu_cpu),
        ("stall_timeout", emulator.stall_timeout),
        ("target", plan.settings["target"]),
        ("threads", plan.settings["threads"]),
    ] if value] + [("flag", flag) for flag in plan.settings["flags"]["run"]]

    outcome = ctx.actions.declare_file(ctx.label.name + ".json")
    args = ctx.actions.args()
    args.add_all(["--%s=%s" % setting for setting in settings])
    for name, file in files + [("vmfb", module.vmfb), ("outcome", outcome)]:
        args.add_all([file], format_each = "--%s=%%s" % name, expand_directories = False)

    # A sysroot can have thousands of files.
    args.use_param_file("--flagfile=%s").set_param_file_format("multiline")
    inputs = [file for _, file in files] + emulator.bridge + emulator.qemu
    ctx.actions.run(
        executable = emulator.tool.files_to_run,
        arguments = [args],
        inputs = inputs + [module.vmfb],
        outputs = [outcome],
        mnemonic = "IreeEmulate",
        progress_message = "Emulating " + plan.settings["target"].replace("%", "%%"),
        resource_set = _emulator_resources,
    )
    return struct(
        files = inputs + [emulator.tool.files_to_run.executable],
        outcome = outcome,
        steps = {
            "files": [(name, file.path) for name, file in files],
            "settings": settings,
            "tool": emulator.tool.files_to_run.executable.path,
        },
    )
