"""The kinds of hardware, by their names in iree_device."""

import contextlib
from collections.abc import Iterator, Set

from iree_bench.contracts.hardware import HardwareSettings
from iree_bench.devices.adb import Adb
from iree_bench.devices.hardware import Hardware
from iree_bench.devices.host import Host
from iree_bench.devices.ssh import Ssh

_KINDS: dict[str, type[Hardware]] = {"adb": Adb, "host": Host, "ssh": Ssh}


@contextlib.contextmanager
def holding(settings: HardwareSettings, features: Set[str] = frozenset()) -> Iterator[Hardware]:
    """The device, for no other benchmark to use meanwhile."""
    device = _KINDS[settings.kind](settings, features)
    try:
        device.take()
        yield device
    finally:
        device.clean_up()
