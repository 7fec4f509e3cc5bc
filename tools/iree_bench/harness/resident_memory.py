"""The peak resident memory of a process that loads a module and runs it once.

Linux tells that only while the process lives, and a device may have nothing but a shell. So the
process is told to read its expected outputs from a pipe, where it waits after the inference. The
pipe has no name, since Android's shell may not make a named one.
"""

import re

from iree_bench.devices.hardware import Hardware
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

# A pipe never ends once it is also open for writing.
_FROM_A_PIPE = ': | sh -c "$0" sh "$@" 0<>/proc/self/fd/0; true'

# The shell becomes the process, and a subshell watches for it to open its input a second time. That
# may be a child, if the runtime is a script. A shell keeps such copies itself, so it is ignored.
_SCRIPT = """\
pipe=/proc/$$/fd/0
[ $pipe -ef /proc/self/fd/0 ] || exit
while [ -e $pipe ]; do
  for process in /proc/[0-9]*; do
    [ $process/fd/0 -ef $pipe ] && [ ! $process/exe -ef /proc/self/exe ] || continue
    for file in $process/fd/[1-9]*; do
      [ $file -ef $pipe ] || continue
      grep VmHWM $process/status
      kill -9 ${process#/proc/}
      exit
    done
  done
  sleep 0.02 || sleep 1
done 2>/dev/null &
exec "$@" --expected_output=1xi8=@/proc/self/fd/0 >/dev/null 2>&1
"""


def peak_rss(device: Hardware, runtime: Runtime, invocation: Invocation) -> int | None:
    """In bytes, or None if the device doesn't tell."""
    shell = ["sh", "-c", _FROM_A_PIPE, _SCRIPT, *invocation.run_command(runtime.run_module, [])]
    said = device.run(shell, remedy="Check the device's shell.").stdout
    found = re.search(r"VmHWM:\s*(\d+) kB", said)
    return int(found[1]) << 10 if found else None
