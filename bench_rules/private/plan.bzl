"""Settles what a benchmark will run, and writes it down for the Python tools."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":caller.bzl", "CALLER_ATTRS", "compile_caller")
load(":compile_flags.bzl", "REPEAT_COUNT", "parse_flags")
load(":description.bzl", "compile_inputs", "describe_module", "label_of")
load(":hardware.bzl", "skip_reason")
load(":labels.bzl", "display", "refuse")
load(":providers.bzl", "IreeDeviceInfo", "IreeModuleInfo")
load(":requests.bzl", "files_in", "write_description")
load(":tables.bzl", "ARCHITECTURES", "METRICS")
load(":transitions.bzl", "overrides_transition")
load(":workload.bzl", "check_workload", "decode_workload", "describe_workload", "workload_suffix")

visibility("private")

PlanInfo = provider(
    doc = "What a benchmark will do.",
    fields = {
        "description": "dict: the Benchmark of description.bzl, without the device's tools.",
        "label": "Label: the benchmark's.",
        "module": "IreeModuleInfo.",
    },
)

_MAX_EMULATED_THREADS = 64

# Run flags that would change what is checked or reported, and what to use in their place.
_SET_BY_THE_RULE = {
    "batch_size": "It follows the module's dispatch_repeats",
    "benchmark_filter": "Set the model's entry_function",
    "benchmark_format": "Read result.json",
    "benchmark_out": "Read result.json",
    "benchmark_out_format": "Read result.json",
    "benchmark_repetitions": "Each sample is a process of its own",
    "device": "Set driver",
    "dispatch_statistics": "Pass --@rules_iree_bench//platforms:profile",
    "function": "Set the model's entry_function",
    "input": "Set the model's input_data",
    "module": "Set module",
    "output": "Outputs are checked against the model's reference",
    "task_topology_cpu_ids": "Give the iree_device cores",
    "task_topology_group_count": "Set threads",
}

def _check_settings(ctx, label, module):
    if module.library and (ctx.attr.driver or ctx.attr.threads or ctx.attr.flags):
        refuse(label, "a library has no runtime, so driver, threads and flags don't apply. Remove them.")
    for name, _ in parse_flags(ctx.attr.flags):
        if name in _SET_BY_THE_RULE:
            refuse(label, "the rule sets --%s itself, so remove it from flags. %s." % (name, _SET_BY_THE_RULE[name]))
    for metric, limit in json.decode(ctx.attr.budgets).items():
        if metric not in METRICS:
            refuse(label, "budgets names %r, which is no metric. Use one of %s." % (metric, METRICS.keys()))
        if METRICS[metric]["unit"] == "fraction" and limit > 1:
            refuse(label, "the budget for %s is %s. Give a share from 0 to 1, such as 0.95." % (metric, limit))

def _choose_device(ctx, label, module):
    platform = module.platform
    device = ctx.attr.device[IreeDeviceInfo] if ctx.attr.device else module.device
    if platform.architecture not in device.architectures:
        refuse(label, "the device %s can't run modules for %s. Choose another device, or leave it out." % (device.name, platform.name))
    if module.library and not device.emulator:
        refuse(label, "a library runs only on the emulator, and %s isn't one. Leave device out, or use an iree_module." % device.name)
    if device.emulator and module.cuda and device.emulator.cpu_attributes:
        refuse(label, "the device %s has %s, which a CUDA module has no use for. Use //platforms:emulator." % (device.name, device.emulator.cpu_attributes[0]))
    if device.emulator and not (module.library or module.cuda or ARCHITECTURES[platform.architecture]["has_bridge"]):
        refuse(label, "for %s, the emulator runs only libraries. Use iree_cc_library in place of iree_module." % platform.name)
    return device

def _choose_driver(ctx, label, platform):
    driver = ctx.attr.driver or ("local-task" if ctx.attr.threads else platform.drivers[0])
    if driver not in platform.drivers:
        refuse(label, "the %s driver can't run modules for %s. Use one of %s." % (driver, platform.name, platform.drivers))
    if ctx.attr.threads and driver != "local-task":
        refuse(label, "the %s driver has no threads. Use local-task, or remove threads." % driver)
    return driver

def _run_config_name(ctx, driver):
    if ctx.attr.run_config or ctx.attr.flags:
        return ctx.attr.run_config or ctx.attr.benchmark
    return driver + ("-%dt" % ctx.attr.threads if ctx.attr.threads else "")

def _place(ctx, device, driver):
    """The benchmark's run adds the device's tools. For the emulator, it replaces all of this."""
    if not device.hardware:
        return {"type": "OnHardware"}
    is_this_cpu = device.hardware.settings["kind"] == "host" and driver.startswith("local-")
    return {
        "peer": {} if ctx.attr.peer and is_this_cpu else None,
        "profile": ctx.attr._profile[BuildSettingInfo].value,
        "settings": device.hardware.settings,
        "trace": ctx.attr._trace[BuildSettingInfo].value,
        "type": "OnHardware",
    }

def _built(ctx, module, driver, workload):
    metadata = module.imported.metadata
    if module.library:
        return {"image": module.vmfb, "layout": module.library.layout, "metadata": metadata, "type": "BuiltLibrary"}
    caller = module.batch_caller
    if workload.generate:
        caller = ctx.actions.declare_file(ctx.label.name + ".caller.vmfb")
        compile_caller(ctx, module, caller, describe_workload(workload))
    return {
        "benchmark_module": module.iree.benchmark_module,
        "caller": caller,
        "dispatch_repeats": dict(parse_flags(module.flags)).get(REPEAT_COUNT),
        "driver": driver,
        "flags": ctx.attr.flags,
        "metadata": metadata,
        "parameters": module.imported.parameters,
        "run_module": module.iree.run_module,
        "threads": ctx.attr.threads or None,
        "type": "BuiltModule",
        "vmfb": module.vmfb,
    }

def _describe_running(ctx, label, module, workload):
    """The fields of the description that depend on the device."""
    if ctx.attr.compile_only:
        return {"device": "none", "run_config": ctx.attr.run_config or "compile"}
    device = _choose_device(ctx, label, module)
    driver = _choose_driver(ctx, label, module.platform)
    if device.emulator and driver == "local-task" and not (0 < ctx.attr.threads and ctx.attr.threads <= _MAX_EMULATED_THREADS):
        refuse(label, "an emulated CPU has no number of cores of its own. Set threads, from 1 to %d." % _MAX_EMULATED_THREADS)
    library, model = module.library, module.imported.model
    check_workload(label, workload, model.importer, device)
    run = {
        "built": _built(ctx, module, driver, workload),
        "input_count": ctx.attr.input_count or None,
        "place": _place(ctx, device, driver),
        "reference": ctx.file.reference or model.reference,
        "target": display(label),
        "work": describe_workload(workload, model.dataset),
    }
    common = {"clock_mhz": device.emulator.clock_mhz if device.emulator else None, "device": device.name}
    if library:
        return common | {"micro_arena": model.micro_arena, "run": run, "run_config": ctx.attr.run_config or "library"}
    return common | {
        "driver": driver,
        "run": run,
        "run_config": _run_config_name(ctx, driver) + workload_suffix(label, workload),
        "runtime_version": device.runtime_version or module.iree.runtime_version,
        "skip_reason": skip_reason(device, module.platform, ctx.attr.threads, ctx.attr.min_memory_gib),
        "threads": ctx.attr.threads or None,
    }

def _flags_by_stage(ctx, module):
    overrides = ["--@rules_iree_bench//compilers:" + each for each in ctx.attr._overrides[BuildSettingInfo].value]

    # Version 1 of the result format stores the rewrites under "mends".
    optional = {"bazel": overrides, "mends": module.imported.rewrites}
    flags = {"compile": module.flags, "import": module.imported.flags, "run": ctx.attr.flags}
    return flags | {stage: words for stage, words in optional.items() if words}

def check_inputs(run):
    """What repeating a run's check reads, apart from what is compiled for it."""
    compiled = [run["built"].get(name) for name in ["caller", "image", "layout", "vmfb"]] + [run["place"].get("kernels")]
    place = {name: value for name, value in run["place"].items() if name != "peer"}
    return [file for file in files_in(run | {"place": place, "work": None}) if file not in compiled]

def _benchmark_plan_impl(ctx):
    label = ctx.label.same_package_label(ctx.attr.benchmark)
    module = ctx.attr.module[IreeModuleInfo]
    model, workload = module.imported.model, decode_workload(ctx.attr.workload)
    _check_settings(ctx, label, module)
    description = _describe_running(ctx, label, module, workload) | {
        "attributes": {
            "device": label_of(ctx.attr.device),
            "driver": ctx.attr.driver or None,
            "flags": ctx.attr.flags,
            "generate": workload.generate,
            "input_count": ctx.attr.input_count or None,
            "shape": workload.shape,
            "threads": ctx.attr.threads or None,
        },
        "budgets": json.decode(ctx.attr.budgets),
        "flags": _flags_by_stage(ctx, module),
        "known_failure": ctx.attr.known_failure or None,
        "labels": model.labels,
        "layers": module.layers if ctx.attr._profile[BuildSettingInfo].value and not ctx.attr.compile_only else None,
        "model": model.name,
        "module": describe_module(module),
        "platform": module.platform.name,
        "target": display(label),
        "variant": module.variant,
    }
    file = write_description(ctx, ".json", description)
    return [
        DefaultInfo(files = depset([file])),
        OutputGroupInfo(
            iree_description = [file],
            iree_explain = [file] + compile_inputs(module) + (check_inputs(description["run"]) if "run" in description else []),
            iree_kernels = [module.kernels],
            iree_layers = [module.layers],
        ),
        PlanInfo(description = description, label = label, module = module),
    ]

benchmark_plan = rule(
    implementation = _benchmark_plan_impl,
    cfg = overrides_transition,
    attrs = CALLER_ATTRS | {
        "benchmark": attr.string(),
        "budgets": attr.string(),
        "compile_only": attr.bool(),
        "device": attr.label(providers = [IreeDeviceInfo]),
        "driver": attr.string(),
        "flags": attr.string_list(),
        "input_count": attr.int(),
        "known_failure": attr.string(),
        "min_memory_gib": attr.int(),
        "module": attr.label(mandatory = True, providers = [IreeModuleInfo]),
        "peer": attr.bool(),
        "reference": attr.label(allow_single_file = True, doc = "In place of the model's own."),
        "run_config": attr.string(),
        "threads": attr.int(),
        "workload": attr.string(),
        "_overrides": attr.label(default = ":overrides"),
        "_profile": attr.label(default = "//platforms:profile"),
        "_trace": attr.label(default = "//platforms:trace"),
    },
)
