"""The peak resident memory of a process that loads a module and runs it once.

Linux tells that only while the process lives, and a device may have nothing but a shell. So the
process is told to read its expected outputs from a pipe, where it waits after the inference. The
pipe has no name, since Android's shell may not make a named one.
"""

import re

from iree_bench.devices.hardware import Hardware
from iree_bench.runtime.commands import Invocation
from iree_bench.runtime.programs import Runtime

# Its input is a pipe, which never ends once it is also open for writing. The shell becomes the
# process, and a subshell watches for it to open that pipe a second time.
_SCRIPT = """\
exec 0<>/proc/self/fd/0
[ /proc/$$/fd/0 -ef /proc/self/fd/0 ] || exit
while [ -e /proc/$$/fd/0 ]; do
  for file in /proc/$$/fd/[1-9]*; do
    [ "$file" -ef /proc/$$/fd/0 ] || continue
    grep VmHWM /proc/$$/status
    kill -9 $$
    exit
  done
  sleep 0.02 || sleep 1
done 2>/dev/null &
exec "$@" --expected_output=1xi8=@/proc/self/fd/0 >/dev/null 2>&1
"""
_FROM_A_PIPE = ': | sh -c "$0" sh "$@"; true'


def peak_rss(device: Hardware, runtime: Runtime, invocation: Invocation) -> int | None:
    """In bytes, or None if the device doesn't tell."""
    shell = ["sh", "-c", _FROM_A_PIPE, _SCRIPT, *invocation.run_command(runtime.run_module, [])]
    said = device.run(shell, remedy="Check the device's shell.").stdout
    found = re.search(r"VmHWM:\s*(\d+) kB", said)
    return int(found[1]) << 10 if found else None
