"""iree_benchmark"""

load("@bazel_skylib//lib:shell.bzl", "shell")
load(":emulation.bzl", "emulate")
load(":explain.bzl", "explanation")
load(":hardware.bzl", "device_runtime")
load(":labels.bzl", "refuse")
load(":plan.bzl", "PlanInfo", "benchmark_plan")
load(":providers.bzl", "IreeDeviceInfo")
load(":transitions.bzl", "overrides_transition", "run_transition")

visibility("//bench_rules/...")

# `external` makes a test really run each time, and `exclusive` makes it run alone.
_TIMING_TAGS = ["exclusive", "external", "no-cache"]

_HELPER = {"tags": ["manual"], "testonly": True, "visibility": ["//visibility:private"]}

_RunInfo = provider(
    doc = "What a benchmark's test needs.",
    fields = {
        "files": "dict: the runner's flag to its File.",
        "hardware": "IreeDeviceInfo.hardware, or None.",
        "peer": "IreeModelInfo.peer, or None.",
    },
)

def _emulated_run(ctx, plan, emulator):
    emulation = emulate(ctx, plan, emulator)
    steps = plan.steps | {"emulate": emulation.steps}
    return [
        DefaultInfo(files = depset([emulation.outcome])),
        OutputGroupInfo(iree_explain = explanation(ctx, plan.settings["target"], plan.module, steps, emulation.files, [emulator.tool.files_to_run])),
        _RunInfo(files = plan.files | {"emulation": emulation.outcome}, hardware = None, peer = None),
    ]

def _hardware_run(ctx, plan, device):
    module = plan.module
    files = plan.files | device_runtime(plan.label, device, module.iree)
    if module.platform.cpu_target:
        files["cpu_target"] = module.platform.cpu_target
    if plan.settings["profile"]:
        files["tracy_capture"] = module.iree.tracy_capture
    else:
        files.pop("tracy_benchmark_module", None)

    # For `bench ab`, which also reads what earlier revisions of these rules wrote. So keys are only ever added.
    listing = ctx.actions.declare_file(ctx.label.name + ".files.json")
    ctx.actions.write(listing, json.encode({name: file.path for name, file in files.items()}))
    explained = {name: files[name] for name in plan.steps["run"]}
    steps = {"run": {name: file.path for name, file in explained.items()}}
    return [
        OutputGroupInfo(
            iree_explain = explanation(ctx, plan.settings["target"], module, steps, explained.values()),
            iree_run_files = [listing] + files.values(),
        ),
        _RunInfo(files = files, hardware = device.hardware, peer = module.imported.model.peer if plan.settings["peer"] else None),
    ]

def _benchmark_run_impl(ctx):
    plan = ctx.attr.plan[PlanInfo]
    if not ctx.attr.device:
        return [_RunInfo(files = plan.files, hardware = None, peer = None)]
    device = ctx.attr.device[0][IreeDeviceInfo]
    return _emulated_run(ctx, plan, device.emulator) if device.emulator else _hardware_run(ctx, plan, device)

_benchmark_run = rule(
    implementation = _benchmark_run_impl,
    cfg = overrides_transition,
    attrs = {
        "device": attr.label(cfg = run_transition, doc = "A device, or a module for its default one."),
        "plan": attr.label(mandatory = True, providers = [PlanInfo]),
    },
)

def _iree_benchmark_test_impl(ctx):
    run = ctx.attr.run[_RunInfo]
    files, hardware, tools = run.files, run.hardware, [ctx.attr._runner[DefaultInfo]]
    if run.peer:
        files = files | {"peer": run.peer.tool.files_to_run.executable, "peer_model": run.peer.model}
        tools.append(run.peer.tool)
    command = [ctx.executable._runner.short_path] + ["--%s=%s" % (flag, file.short_path) for flag, file in files.items()]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, "#!/bin/sh\nexec %s \"$@\"\n" % " ".join([shell.quote(word) for word in command]), is_executable = True)
    runfiles = ctx.runfiles(files.values()).merge_all([tool.default_runfiles for tool in tools])

    # On Ctrl-C, the first gives it time to put the device back as it was.
    requirements = ["supports-graceful-termination"] + (["no-sandbox"] if hardware and not hardware.is_sandboxed else [])
    return [
        DefaultInfo(executable = script, runfiles = runfiles),
        RunEnvironmentInfo(inherited_environment = hardware.variables if hardware else []),
        testing.ExecutionInfo({requirement: "" for requirement in requirements}),
    ]

iree_benchmark_test = rule(
    implementation = _iree_benchmark_test_impl,
    attrs = {
        "run": attr.label(mandatory = True, providers = [_RunInfo]),
        "_runner": attr.label(default = "//tools/iree_bench/run", cfg = "target", executable = True),
    },
    test = True,
)

def iree_benchmark(
        name,
        module,
        device = None,
        driver = None,
        threads = None,
        flags = [],
        budgets = {},
        input_count = None,
        peer = False,
        compile_only = False,
        run_config = None,
        known_failure = None,
        tags = [],
        **kwargs):
    """Declares a test that checks a module's outputs, measures it, and writes [result.json](results.md).

    The test always really runs, and alone. On the [emulator](emulator.md), a cached action does the work.

    Args:
      name: The test's name.
      module: An iree_module.
      device: Where to run. Defaults to the platform's device. Without that device, the test is skipped.
      driver: `local-sync`, `local-task`, `cuda` or `vulkan`. Defaults to the platform's first, or with `threads` to `local-task`.
      threads: The number of local-task's workers. Defaults to one per core. The emulator needs a number.
        A timed benchmark with more than its device has cores is skipped.
      flags: For IREE's runtime. `--benchmark_*` flags apply to the timed runs only.
      budgets: Metric name to its maximum, in the metric's unit. Latency is judged by its median.
      input_count: Checks on no more of the model's inputs than this, for a slow device.
      peer: Also times [the model's own framework](tuning.md#peers), in turns with the module. It applies on this machine's CPU alone.
      compile_only: Runs nothing and needs no device. The result has the compile's metrics, and no check.
      run_config: The name of these settings in results. Defaults to the driver and threads or, with `flags`, to `name`.
      known_failure: Why it is expected to fail. The test then fails only if the benchmark passes.
      tags: The test's tags.
      **kwargs: The attributes common to all tests.
    """
    for attribute, count in {"input_count": input_count, "threads": threads}.items():
        if count != None and (type(count) != "int" or count < 1):
            refuse(name, "%s = %r. Give a whole number from 1, or leave it out." % (attribute, count))
    if compile_only and (device or driver or threads or flags or input_count):
        refuse(name, "compile_only runs nothing, so device, driver, threads, flags and input_count don't apply. Remove them.")
    for metric, limit in budgets.items():
        if type(limit) not in ["int", "float"]:
            refuse(name, "the budget for %s is %r. Give a number, in ns, bytes or a count." % (metric, limit))

    # A target of its own, so that `bench run` can describe a test that Bazel skipped or couldn't build.
    benchmark_plan(
        name = name + ".plan",
        benchmark = name,
        budgets = json.encode(budgets),
        compile_only = compile_only,
        device = device,
        driver = driver,
        flags = flags,
        input_count = input_count,
        known_failure = known_failure,
        module = module,
        peer = peer,
        run_config = run_config,
        threads = threads,
        **_HELPER
    )

    # Also its own, since the test's tags would keep its action out of the cache.
    _benchmark_run(name = name + ".run", device = None if compile_only else device or module, plan = name + ".plan", **_HELPER)
    iree_benchmark_test(
        name = name,
        run = name + ".run",
        tags = tags + _TIMING_TAGS,
        **kwargs
    )
