"""iree_benchmark"""

load("@bazel_skylib//lib:shell.bzl", "shell")
load(":description.bzl", "compile_inputs")
load(":emulation.bzl", "emulate")
load(":hardware.bzl", "device_runtime", "only_on_host")
load(":host_fit.bzl", "host_shortfall")
load(":labels.bzl", "refuse", "script_name")
load(":llvm.bzl", "llvm_in")
load(":plan.bzl", "PlanInfo", "benchmark_plan", "check_inputs")
load(":providers.bzl", "IreeDeviceInfo")
load(":requests.bzl", "files_in", "write_description")
load(":tables.bzl", "METRICS")
load(":transitions.bzl", "estimate_transition", "on_host_transition", "overrides_transition", "run_transition")
load(":workload.bzl", "encode_workload", "workload_reference")

visibility("//bench_rules/...")

# `external` makes a test really run each time, and `exclusive` makes it run alone.
_TIMING_TAGS = ["exclusive", "external", "no-cache"]

_HELPER = {"tags": ["manual"], "testonly": True, "visibility": ["//visibility:private"]}

_RunInfo = provider(
    doc = "What a benchmark's test needs.",
    fields = {
        "description": "dict: the Benchmark of description.bzl.",
        "hardware": "IreeDeviceInfo.hardware, or None.",
        "runfiles": "runfiles: what the test reads, besides the module's own files.",
    },
)

def _emulated_run(ctx, plan, emulator):
    llvm = emulator.llvm or llvm_in(*(ctx.attr.device + (ctx.attr.module or []) + [ctx.attr.llvm]))
    emulated = emulate(ctx, plan, emulator, llvm[0] if llvm else None)
    description, module = emulated.description, plan.module
    outcome = description["emulation"]["outcome"]

    # Bazel lays out a tool's runfiles only for an action that has the tool.
    marker = ctx.actions.declare_file(ctx.label.name + ".tools")
    tools = [emulator.tool] + ([module.cuda.translator] if module.cuda else [])
    ctx.actions.run_shell(command = ': >"$1"', arguments = [marker.path], tools = [tool.files_to_run for tool in tools], outputs = [marker], mnemonic = "IreeExplain")
    file = write_description(ctx, ".benchmark.json", description)
    run = description["run"]
    checking = depset([file, marker] + emulated.files + check_inputs(run), transitive = [tool.default_runfiles.files for tool in tools])

    # The commands that explain a module's run compile it themselves.
    compiled = [each for each in files_in(run) if module.library or each not in [module.vmfb, run["place"].get("kernels")]]
    explained = depset(compiled + compile_inputs(module), transitive = [checking])
    runtime = [] if module.library else [run["built"]["benchmark_module"]]
    return [
        DefaultInfo(files = depset([outcome])),
        OutputGroupInfo(iree_diagnose_run = checking, iree_explain = explained),
        _RunInfo(description = description, hardware = None, runfiles = ctx.runfiles([outcome] + runtime)),
    ]

def _hardware_run(ctx, plan, device):
    module, run = plan.module, plan.description["run"]
    runtime = dict(device_runtime(plan.label, device, module.iree))
    traced = runtime.pop("tracy_benchmark_module", None)
    place = run["place"] | {"cpu_target": module.platform.cpu_target}
    if place["trace"]:
        place |= {"tracy_benchmark_module": traced, "tracy_capture": module.iree.tracy_capture}
    run = run | {"built": run["built"] | runtime, "place": place}
    files = files_in(run)
    runfiles = ctx.runfiles(files)
    peer = module.imported.model.peer
    if peer and place["peer"] != None:
        place["peer"] = {"model": peer.model, "sources": peer.sources, "tool": peer.tool.files_to_run.executable}
        runfiles = ctx.runfiles(files_in(run)).merge(peer.tool.default_runfiles)
    description = plan.description | {"run": run}
    file = write_description(ctx, ".benchmark.json", description)
    checking = [file] + check_inputs(run)
    return [
        OutputGroupInfo(iree_diagnose_run = checking, iree_explain = checking + compile_inputs(module), iree_run_files = [file] + files),
        _RunInfo(description = description, hardware = device.hardware, runfiles = runfiles),
    ]

def _benchmark_run_impl(ctx):
    plan = ctx.attr.plan[PlanInfo]
    if not ctx.attr.device:
        return [_RunInfo(description = plan.description, hardware = None, runfiles = ctx.runfiles())]
    device = ctx.attr.device[0][IreeDeviceInfo]
    return _emulated_run(ctx, plan, device.emulator) if device.emulator else _hardware_run(ctx, plan, device)

_benchmark_run = rule(
    implementation = _benchmark_run_impl,
    cfg = overrides_transition,
    attrs = {
        "device": attr.label(cfg = run_transition, doc = "A device, or a module for its default one."),
        "llvm": attr.label(),
        "module": attr.label(cfg = estimate_transition, doc = "Only if `device` isn't the module."),
        "module_on_host": attr.label(cfg = on_host_transition, doc = "Only if `device` names this machine."),
        "outgrows_host": attr.bool(),
        "plan": attr.label(mandatory = True, providers = [PlanInfo]),
    },
)

def _iree_benchmark_test_impl(ctx):
    run = ctx.attr.run[_RunInfo]
    hardware, module = run.hardware, run.description["module"]
    file = write_description(ctx, ".benchmark.json", run.description, for_runfiles = True)
    command = [ctx.executable._runner.short_path, "--benchmark=" + file.short_path]
    script = ctx.actions.declare_file(script_name(ctx.label, ".sh"))
    ctx.actions.write(script, "#!/bin/sh\nexec %s \"$@\"\n" % " ".join([shell.quote(word) for word in command]), is_executable = True)
    optional = [each for each in [module["assembly"], module["preset_report"], run.description["layers"], run.description.get("micro_arena")] if each]
    runfiles = ctx.runfiles([file, module["metadata"], module["report"], module["vmfb"]] + optional)
    runfiles = runfiles.merge_all([run.runfiles, ctx.attr._runner[DefaultInfo].default_runfiles])

    # Graceful termination gives the test time after a Ctrl-C to put the device back as it was.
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
        min_memory_gib = None,
        shape = None,
        generate = None,
        **kwargs):
    """Declares a test that checks a module's outputs, measures it, and writes [result.json](results.md).

    The test's result is never cached, and no other test runs beside it. On the [emulator](emulator.md), a cached action does the work.

    Args:
      name: The test's name.
      module: An iree_module or an iree_cc_library.
      device: Where to run. Defaults to the platform's device or, for a library, to the emulator. Without that device, the test is skipped.
      driver: `local-sync`, `local-task`, `cuda`, `vulkan`, `hip` or `metal`. Defaults to the platform's first driver or, if you set `threads`, to `local-task`.
      threads: The number of local-task's workers. Defaults to one per physical core. The emulator needs a number.
        If this machine has fewer cores, a benchmark on it is skipped. On pinned cores or another device, too few are a failure.
      flags: Flags for IREE's runtime. `--benchmark_*` flags apply to the timed runs only.
      budgets: The worst value allowed for each [metric](#metrics), in its unit. Latency is judged by its median.
      input_count: The most inputs to check the module on. Lower it for a slow device.
      peer: Also times [the model's own framework](tuning.md#peers), in turns with the module. It applies only on this machine's CPU.
      compile_only: Runs nothing and needs no device. The result has the compile's metrics, and no check.
      run_config: The name of these settings in results. Defaults to the driver and threads or, with `flags`, to `name`.
        A `shape` or `generate` is added to it.
      known_failure: Why it is expected to fail. The test then fails only if the benchmark passes.
      tags: The test's tags.
      min_memory_gib: The memory that a benchmark on this machine needs, for the run and for the reference outputs.
        On a machine with less, it is skipped and nothing is built for it.
      shape: For a model with [dynamic inputs](sources.md#dynamic-shapes), the size of every `?`, such as `128`, or each input's type, such as `["2x128xi64"]`.
      generate: For a model with a `context_length`, [how much text to generate](huggingface.md#generate-text), such as
        `{"prompt_tokens": 32, "new_tokens": 32}`.
      **kwargs: The attributes common to all tests.
    """
    for attribute, count in {"input_count": input_count, "min_memory_gib": min_memory_gib, "threads": threads}.items():
        if count != None and (type(count) != "int" or count < 1):
            refuse(name, "%s = %r. Give a whole number from 1, or leave it out." % (attribute, count))
    if compile_only and (device or driver or threads or flags or input_count or shape):
        refuse(name, "compile_only runs nothing, so device, driver, threads, flags, input_count and shape don't apply. Remove them.")
    for metric, limit in budgets.items():
        if type(limit) not in ["int", "float"]:
            refuse(name, "the budget for %s is %r. Give a number, in ns, bytes, a count or a share." % (metric, limit))
    workload = encode_workload(name, shape, generate)
    if workload:
        workload_reference(name = name + ".reference", module = module, workload = workload, **_HELPER)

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
        min_memory_gib = min_memory_gib,
        module = module,
        peer = peer,
        reference = name + ".reference" if workload else None,
        run_config = run_config,
        threads = threads,
        workload = workload,
        **_HELPER
    )

    # Another target of its own, since the test's tags would keep the emulated run out of the cache.
    _benchmark_run(
        name = name + ".run",
        device = None if compile_only else device or module,
        llvm = Label("@iree_bench_llvm//:files") if [name for name in budgets if name in METRICS and METRICS[name]["is_estimate"]] else None,
        module = module if device else None,
        module_on_host = only_on_host(name, device, module, **_HELPER) if device else None,
        outgrows_host = bool(host_shortfall(threads, min_memory_gib)),
        plan = name + ".plan",
        **_HELPER
    )
    iree_benchmark_test(
        name = name,
        run = name + ".run",
        tags = tags + _TIMING_TAGS,
        **kwargs
    )
