"""Settles what a benchmark will run, and writes it down for the Python tools."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":compile_flags.bzl", "REPEAT_COUNT", "parse_flags")
load(":declaration.bzl", "declaration", "label_of")
load(":explain.bzl", "explanation")
load(":labels.bzl", "display", "refuse")
load(":providers.bzl", "IreeDeviceInfo", "IreeModuleInfo")
load(":transitions.bzl", "overrides_transition")

visibility("private")

PlanInfo = provider(
    doc = "What a benchmark will do.",
    fields = {
        "files": "dict: the runner's flag to its File.",
        "label": "Label: the benchmark's.",
        "module": "IreeModuleInfo.",
        "settings": "dict: the contents of the plan's file.",
        "steps": "dict: for `bench explain`.",
    },
)

_METRICS = [
    "code_size",
    "compile_time",
    "constant_size",
    "dispatch_count",
    "init_instructions",
    "kernel_instructions",
    "latency",
    "modelled_critical_path",
    "module_size",
    "peak_memory",
]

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

def _check_settings(ctx, label):
    for name, _ in parse_flags(ctx.attr.flags):
        if name in _SET_BY_THE_RULE:
            refuse(label, "the rule sets --%s itself, so remove it from flags. %s." % (name, _SET_BY_THE_RULE[name]))
    for metric in json.decode(ctx.attr.budgets):
        if metric not in _METRICS:
            refuse(label, "budgets names %r, which is no metric. Use one of %s." % (metric, _METRICS))

def _choose_device(ctx, label, platform):
    device = ctx.attr.device[IreeDeviceInfo] if ctx.attr.device else platform.device
    if platform.architecture not in device.architectures:
        refuse(label, "the device %s can't run modules for %s. Choose another device, or leave it out." % (device.name, platform.name))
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

def _is_this_cpu(device, driver):
    return bool(device.hardware) and device.hardware.settings["kind"] == "host" and driver.startswith("local-")

def _run_settings(ctx, label, module):
    if ctx.attr.compile_only:
        return {"device": "none", "run_config": ctx.attr.run_config or "compile"}
    device = _choose_device(ctx, label, module.platform)
    driver = _choose_driver(ctx, label, module.platform)

    if device.emulator and driver == "local-task" and not (0 < ctx.attr.threads and ctx.attr.threads <= _MAX_EMULATED_THREADS):
        refuse(label, "an emulated CPU has no number of cores of its own. Set threads, from 1 to %d." % _MAX_EMULATED_THREADS)
    return {
        "device": device.name,
        "dispatch_repeats": dict(parse_flags(module.flags)).get(REPEAT_COUNT),
        "driver": driver,
        "hardware": device.hardware.settings if device.hardware else {},
        "input_count": ctx.attr.input_count or None,
        "peer": ctx.attr.peer and _is_this_cpu(device, driver),
        "profile": ctx.attr._profile[BuildSettingInfo].value,
        "run_config": _run_config_name(ctx, driver),
        "runtime_version": device.runtime_version or module.iree.runtime_version,
        "skip_reason": device.skip_reason,
        "threads": ctx.attr.threads or None,
    }

def _declaration(ctx):
    return declaration(ctx, {
        "benchmark": {
            "compile_only": ctx.attr.compile_only,
            "device": label_of(ctx.attr.device),
            "driver": ctx.attr.driver or None,
            "flags": ctx.attr.flags,
            "input_count": ctx.attr.input_count or None,
            "threads": ctx.attr.threads or None,
        },
    }, ctx.attr.module)

def _benchmark_plan_impl(ctx):
    label = ctx.label.same_package_label(ctx.attr.benchmark)
    module = ctx.attr.module[IreeModuleInfo]
    model = module.imported.model
    _check_settings(ctx, label)
    overrides = ["--@rules_iree_bench//compilers:" + each for each in ctx.attr._overrides[BuildSettingInfo].value]
    flags = {"compile": module.flags, "import": module.imported.flags, "run": ctx.attr.flags}
    flags |= {stage: words for stage, words in {"bazel": overrides, "mends": module.imported.mends}.items() if words}
    settings = _run_settings(ctx, label, module) | {
        "budgets": json.decode(ctx.attr.budgets),
        "flags": flags,
        "known_failure": ctx.attr.known_failure or None,
        "labels": model.labels,
        "model": model.name,
        "platform": module.platform.name,
        "target": display(label),
        "variant": module.variant,
    }
    plan = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(plan, json.encode(settings))

    run_files = {} if ctx.attr.compile_only else {
        "benchmark_module": module.iree.benchmark_module,
        "plan": plan,
        "reference": model.reference,
        "run_module": module.iree.run_module,
    }
    steps = {"run": {name: file.path for name, file in run_files.items()}} if run_files else {}
    files = run_files | {"metadata": module.imported.metadata, "plan": plan, "report": module.report, "vmfb": module.vmfb}
    return [
        DefaultInfo(files = depset([plan])),
        OutputGroupInfo(
            iree_declaration = _declaration(ctx),
            iree_explain = explanation(ctx, display(label), module, steps, run_files.values()),
        ),
        PlanInfo(
            files = files,
            label = label,
            module = module,
            settings = settings,
            steps = steps,
        ),
    ]

benchmark_plan = rule(
    implementation = _benchmark_plan_impl,
    cfg = overrides_transition,
    attrs = {
        "benchmark": attr.string(),
        "budgets": attr.string(),
        "compile_only": attr.bool(),
        "device": attr.label(providers = [IreeDeviceInfo]),
        "driver": attr.string(),
        "flags": attr.string_list(),
        "input_count": attr.int(),
        "known_failure": attr.string(),
        "module": attr.label(mandatory = True, providers = [IreeModuleInfo]),
        "peer": attr.bool(),
        "run_config": attr.string(),
        "threads": attr.int(),
        "_overrides": attr.label(default = ":overrides"),
        "_profile": attr.label(default = "//platforms:profile"),
    },
)
