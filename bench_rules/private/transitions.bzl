"""The configurations that keep anything from being built twice.

An output's path depends on its configuration. So each transition pins whatever shows in a path,
and every route to a target meets at the same action.
"""

load(":labels.bzl", "display")

visibility("private")

_PLATFORMS = "//command_line_option:platforms"
_SELECTED_PLATFORM = str(Label(":selected_platform"))
_FOR_RUN = str(Label(":for_run"))
_FOR_ESTIMATE = str(Label(":for_estimate"))
_FOR_LIBRARY = str(Label(":for_library"))
_ON_HOST = str(Label(":on_host"))
_OUTGROWS_HOST = str(Label(":outgrows_host"))
_OVERRIDES = str(Label(":overrides"))
_USE = str(Label("//compilers:use"))
_FLAG = str(Label("//compilers:flag"))
_PRESET = str(Label("//compilers:preset"))

# IREE's output doesn't depend on `-c opt`.
_ONE_MODE = {"//command_line_option:compilation_mode": "fastbuild"}

_ONCE_SETTINGS = _ONE_MODE | {
    _PLATFORMS: [Label(":once_platform")],
    _FOR_ESTIMATE: False,
    _FOR_LIBRARY: False,
    _FOR_RUN: False,
    _ON_HOST: False,
    _OUTGROWS_HOST: False,
    _OVERRIDES: [],
    _SELECTED_PLATFORM: Label(":stock_platform"),
}

def _once_transition_impl(_settings, _attr):
    return _ONCE_SETTINGS

# For models, and all else that is the same on every platform.
once_transition = transition(
    implementation = _once_transition_impl,
    inputs = [],
    outputs = _ONCE_SETTINGS.keys(),
)

def _overrides_transition_impl(settings, _attr):
    compiler = [] if settings[_USE] == Label(":no_override") else ["use=" + display(settings[_USE])]
    preset = ["preset=" + settings[_PRESET]] if settings[_PRESET] else []
    return {_OVERRIDES: compiler + preset + ["flag=" + flag for flag in settings[_FLAG]]}

# A path shows only what a transition changed, and not what the command line set. With this copy,
# each choice of compiler, preset and flags has its own outputs, and going back to one rebuilds nothing.
overrides_transition = transition(implementation = _overrides_transition_impl, inputs = [_USE, _FLAG, _PRESET], outputs = [_OVERRIDES])

def platform_fields_name(platform_name):
    """A rule can't read a platform, so iree_platform puts its fields in a target of this name."""
    return platform_name + ".iree_platform"

def _module_transition_impl(settings, attr):
    platforms = [attr.platform] if attr.platform else settings[_PLATFORMS]
    selected = Label(":stock_platform")
    if platforms:
        selected = platforms[0].same_package_label(platform_fields_name(platforms[0].name))

    # A library is emulated, so it doesn't matter whether its platform's hardware is there.
    for_library = settings[_FOR_RUN] and hasattr(attr, "_emulator")
    return _ONE_MODE | _overrides_transition_impl(settings, attr) | {_FOR_LIBRARY: for_library, _PLATFORMS: platforms, _SELECTED_PLATFORM: selected}

module_transition = transition(
    implementation = _module_transition_impl,
    inputs = [_FOR_RUN, _PLATFORMS, _USE, _FLAG, _PRESET],
    outputs = _ONE_MODE.keys() + [_FOR_LIBRARY, _PLATFORMS, _SELECTED_PLATFORM, _OVERRIDES],
)

def _run_transition_impl(_settings, attr):
    return {_FOR_RUN: True, _OUTGROWS_HOST: attr.outgrows_host}

# A module must build without its device, yet Bazel skips a test only if a dependency is incompatible.
# So a benchmark depends on its module a second time, through this. Here the module has no actions
# and stands for its device, which brings its tools if it is there, and is incompatible if not.
run_transition = transition(implementation = _run_transition_impl, inputs = [], outputs = [_FOR_RUN, _OUTGROWS_HOST])

def _default_device_transition_impl(settings, attr):
    return {_OUTGROWS_HOST: settings[_OUTGROWS_HOST] or (settings[_FOR_RUN] and attr.outgrows_host)}

# From a platform to its device, which can't be this machine if the CPU lacks the platform's features.
default_device_transition = transition(implementation = _default_device_transition_impl, inputs = [_FOR_RUN, _OUTGROWS_HOST], outputs = [_OUTGROWS_HOST])

def _on_host_transition_impl(_settings, _attr):
    return {_FOR_RUN: True, _ON_HOST: True}

# For a benchmark that names this machine as its device. Here the module stands for this machine,
# whatever its platform's own device is, and so is incompatible if the CPU lacks a feature.
on_host_transition = transition(implementation = _on_host_transition_impl, inputs = [], outputs = [_FOR_RUN, _ON_HOST])

def _estimate_transition_impl(_settings, _attr):
    return {_FOR_ESTIMATE: True}

# A library's run gets an estimate, and so needs LLVM, which building the library must not fetch.
# A library brings it for a run, and also through this, for a benchmark that names its own device.
estimate_transition = transition(implementation = _estimate_transition_impl, inputs = [], outputs = [_FOR_ESTIMATE])

def only_for_a_run(value, otherwise = None):
    """Every module depends on its default device, and compiling must not fetch what running needs."""
    return select({Label(":is_for_run"): value, "//conditions:default": otherwise})
