"""Describes the machine that measures."""

import os
import platform
import re
from pathlib import Path

from iree_bench.results.schema import Machine


def this_machine() -> Machine:
    cpu = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Machine(
        cpu=cpu[1] if cpu else platform.machine(),
        cores=len(os.sched_getaffinity(0)),
        os=f"{platform.system()} {platform.release()}",
        load=round(os.getloadavg()[0], 2),
    )
