"""What Linux tells of a device, gathered by a shell so that remote devices work alike."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

CPUS = "/sys/devices/system/cpu"

# Both print lines of `name:value`.
PROBE = f"""exec 2>/dev/null
echo "architecture:$(uname -m)"
echo "os:$(uname -sr)"
echo "product:$(getprop ro.product.model || tr -d '\\0' </proc/device-tree/model)"
cat /proc/cpuinfo /proc/self/status
grep . /proc/loadavg /sys/module/nvidia/version {CPUS}/online {CPUS}/cpu[0-9]*/cpu_capacity \\
  {CPUS}/cpu[0-9]*/cpufreq/cpuinfo_max_freq {CPUS}/cpu[0-9]*/cpufreq/scaling_*governor* \\
  {CPUS}/cpu[0-9]*/topology/thread_siblings_list
:"""
READINGS = f"""exec 2>/dev/null
grep . /dev/null {CPUS}/cpu[0-9]*/cpufreq/scaling_cur_freq /sys/class/thermal/thermal_zone*/temp
read -r load </proc/loadavg && echo "/proc/loadavg:$load"
:"""

_NUMBER = re.compile(r"[0-9]{1,18}")
_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")


def parse_cores(text: str) -> list[int]:
    """Reads the kernel's way of listing cores, such as 0-3,6."""
    ranges = filter(None, map(_RANGE.fullmatch, text.split(",")))
    return [core for each in ranges for core in range(int(each[1]), int(each[2] or each[1]) + 1)]


def core_file(core: int, name: str) -> str:
    return f"{CPUS}/cpu{core}/{name}"


@dataclasses.dataclass(frozen=True)
class Facts:
    values: dict[str, list[str]]  # /proc/cpuinfo repeats its names for each core.

    @classmethod
    def parse(cls, text: str) -> "Facts":
        values: dict[str, list[str]] = {}
        for line in text.splitlines():
            name, _, value = line.partition(":")
            if value.strip():
                values.setdefault(name.strip(), []).append(value.strip())
        return cls(values)

    def first(self, *names: str) -> str:
        """The value of the first of these names that is present, or else an empty string."""
        return next((self.values[name][0] for name in names if name in self.values), "")

    def number(self, name: str) -> int | None:
        return int(text) if _NUMBER.fullmatch(text := self.first(name)) else None

    def numbers_under(self, folder: str) -> Iterator[int]:
        found = (self.number(name) for name in self.values if name.startswith(folder))
        return (number for number in found if number is not None)

    @property
    def cpu(self) -> str:
        return self.first("product", "model name", "Hardware", "uarch", "architecture")

    @property
    def online_cores(self) -> list[int]:
        return parse_cores(self.first(f"{CPUS}/online"))

    @property
    def cores(self) -> list[int]:
        """The cores that a benchmark may use."""
        online, allowed = self.online_cores, parse_cores(self.first("Cpus_allowed_list"))
        return [core for core in online if core in allowed] or online or allowed

    def physical_core(self, core: int) -> int:
        """The lowest number among the hardware threads that share a physical core with this one."""
        siblings = parse_cores(self.first(core_file(core, "topology/thread_siblings_list")))
        return min(siblings, default=core)

    def count_physical(self, cores: Iterable[int]) -> int:
        return len({self.physical_core(core) for core in cores})

    @property
    def load(self) -> float | None:
        average = re.match(r"[0-9]+\.[0-9]+", self.first("/proc/loadavg"))
        return float(average[0]) if average else None

    @property
    def other_running_tasks(self) -> int | None:
        running = re.search(r" ([0-9]+)/", self.first("/proc/loadavg"))
        return max(int(running[1]) - 1, 0) if running else None
