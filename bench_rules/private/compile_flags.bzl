"""Compile flags that would break caching or the rules' own outputs."""

load(":labels.bzl", "refuse")

visibility("private")

REPEAT_COUNT = "iree-hal-benchmark-dispatch-repeat-count"

_SET_BY_THE_RULE = ["o", "iree-scheduling-dump-statistics-file", "iree-scheduling-dump-statistics-format"]

def parse_flags(flags):
    """Reads flags, whether they are spelled -a=b, --a=b or --a b.

    Args:
      flags: The words of a command line.

    Returns:
      A list of (name, value).
    """
    pairs = []
    for flag in flags:
        if flag.startswith("-"):
            name, _, value = flag.lstrip("-").partition("=")
            pairs.append((name, value))
        elif pairs and not pairs[-1][1]:
            pairs[-1] = (pairs[-1][0], flag)
    return pairs

def check_compile_flags(label, flags):
    """Refuses flags that can't be used in a cached action.

    Args:
      label: The target that has them.
      flags: iree-compile's flags.
    """
    for name, value in parse_flags(flags):
        if name in _SET_BY_THE_RULE:
            refuse(label, "the rule sets --%s itself. Remove it from flags." % name)
        if name.startswith("iree-llvmcpu-target-") and ("host" in value.split(",") or value == "native"):
            refuse(label, "--%s=%s would cache a module for whichever machine built it. Name the CPU in an iree_platform, such as cpu = \"znver3\"." % (name, value))
