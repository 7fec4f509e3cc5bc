"""The peak resident memory of a process that loads a module and runs it once.

Linux tells that only while the process lives, and a device may have nothing but a shell. So the
process is told to read its expected outputs from a pipe, where it waits after the inference.
"""

import re

from iree_bench.devices.hardware import Hardware
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

# Opening a pipe waits for its other end. The subshell opens it too, in case the process dies first.
_SCRIPT = """\
pipe=$1/waiting
shift
rm -f "$pipe" && mkfifo "$pipe" || exit 0
(
  sh -c 'echo $$ >"$0.pid"; exec "$@"' "$pipe" "$@" "--expected_output=1xi8=@$pipe"
  exec 3<"$pipe"
) >/dev/null 2>&1 &
exec 3>"$pipe"
pid=$(cat "$pipe.pid")
grep VmHWM "/proc/$pid/status"
kill -9 "$pid"
wait
"""


def peak_rss(device: Hardware, runtime: Runtime, invocation: Invocation) -> int | None:
    """In bytes, or None if the device doesn't tell."""
    command = invocation.run_command(runtime.run_module, [])
    shell = ["sh", "-c", _SCRIPT, "sh", str(device.scratch), *command]
    said = device.run(shell, remedy="Check the device's shell.").stdout
    found = re.search(r"VmHWM:\s*(\d+) kB", said)
    return int(found[1]) << 10 if found else None
