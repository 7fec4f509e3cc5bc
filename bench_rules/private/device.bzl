"""The devices that benchmarks run on."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@platforms//host:constraints.bzl", "HOST_CONSTRAINTS")
load(":providers.bzl", "IreeDeviceInfo")

visibility(["//bench_rules/...", "//platforms"])

HOST_ARCHITECTURE = [Label(value).name for value in HOST_CONSTRAINTS if Label(value).package == "cpu"][0]

_DEVICES_FLAG = Label("//platforms:devices")

def _device_impl(ctx):
    declared = ctx.attr.hardware in ctx.attr._devices[BuildSettingInfo].value
    return [IreeDeviceInfo(
        architectures = ctx.attr.architectures,
        name = ctx.label.name,
        skip_reason = None if declared else ctx.attr.skip_reason or None,
    )]

_device = rule(
    implementation = _device_impl,
    attrs = {
        "architectures": attr.string_list(),
        "hardware": attr.string(),
        "skip_reason": attr.string(),
        "_devices": attr.label(default = _DEVICES_FLAG),
    },
    provides = [IreeDeviceInfo],
)

_INCOMPATIBLE_IF_PROBED = {
    Label(":probing"): [Label("@platforms//:incompatible")],
    "//conditions:default": [],
}

def local_device(name, architectures, hardware = None):
    """Declares a device in this machine.

    Args:
      name: The device's name in results.
      architectures: The platforms' architectures that it runs.
      hardware: What //platforms:devices must list for it to be used. None if it is always there.
    """
    if not hardware:
        _device(name = name, architectures = architectures)
        return
    native.config_setting(
        name = name + "_declared",
        flag_values = {Label(":probe"): "True", _DEVICES_FLAG: hardware},
        visibility = ["//visibility:private"],
    )
    _device(
        name = name,
        architectures = architectures,
        hardware = hardware,
        skip_reason = "No {0} device is declared. If there is one, pass --@rules_iree_bench//platforms:devices={0}".format(hardware),
        target_compatible_with = select({name + "_declared": []} | _INCOMPATIBLE_IF_PROBED),
    )

def absent_device(name, skip_reason):
    """Declares the device of platforms whose modules can be compiled but not run."""
    _device(name = name, skip_reason = skip_reason, target_compatible_with = select(_INCOMPATIBLE_IF_PROBED))
