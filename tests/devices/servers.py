"""A real sshd and a real adbd, each in namespaces of its own that make it a small device.

It has two of this machine's cores, which its /sys calls a little and a big one with governors, and
a small disk. The board has BusyBox's tools, and the phone has Android's shell.
"""

import functools
import os
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path

from iree_bench.devices.hardware import free_port
from tests.devices.relay import Relay
from tests.support.pipeline import CONFINED

HERE = Path("tests/devices").absolute()
BUSYBOX_TOOLS = "sh cat dd df find grep ln mv rm sha256sum taskset timeout touch"
LITTLE, BIG = sorted(os.sched_getaffinity(0))[:2]


@functools.cache
def installed():
    return Path(subprocess.check_output([HERE / "install_servers"], text=True).strip())


def libraries():
    folder = installed() / "usr/lib/x86_64-linux-gnu"
    return f"{folder}:{folder}/android"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"{text}\n")
    path.chmod(mode)
    return path


class StandIn:
    def __init__(self, root):
        self.root = root
        self.folder = root / "it's $(here)" / "rules_iree_bench"
        self.small_folder = root / "small"
        self.small_folder.mkdir(parents=True)
        (root / "bin").mkdir()
        self.path = f"{root}/bin:/usr/bin:/bin"
        self._started = []
        self.reset()

    def reset(self):
        write(self.root / "cpu/online", f"{LITTLE},{BIG}")
        write(self.root / "thermal/thermal_zone0/temp", 41500)
        for core, capacity in {LITTLE: 380, BIG: 1024}.items():
            write(self.root / f"cpu/cpu{core}/cpu_capacity", capacity)
            write(self.cpufreq(core, "cur_freq"), capacity * 2000)
            write(self.cpufreq(core, "governor"), "schedutil")
            write(self.cpufreq(core, "available_governors"), "performance schedutil")

    def cpufreq(self, core, name):
        return self.root / f"cpu/cpu{core}/cpufreq/scaling_{name}"

    def governors(self):
        return [self.cpufreq(core, "governor").read_text().strip() for core in (LITTLE, BIG)]

    def is_clean(self):
        return not any(self.folder.glob("run.*")) and self.governors() == ["schedutil"] * 2

    def start(self, *command, **environment):
        environment |= {"LD_LIBRARY_PATH": libraries(), "PATH": self.path, "HOME": self.root}
        self._started.append(subprocess.Popen(command, env=environment, start_new_session=True))
        return self._started[-1]

    def start_confined(self, namespaces, set_up, *command, **environment):
        script = f"""mount --bind cpu /sys/devices/system/cpu
            mount --bind thermal /sys/class/thermal
            mount -t tmpfs -o size=6m small small
            {set_up}
            exec "$@" """
        script = f"cd {shlex.quote(str(self.root))}\n{script}"
        unshare = ["unshare", "--map-root-user", "--mount", *namespaces]
        return self.start(*unshare, "/bin/sh", "-ec", script, "sh", *command, **environment)

    def stop(self):
        for process in self._started:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def tracy_capture(self, program):
        return program


class Board(StandIn):
    kind = "ssh"

    def __init__(self, root):
        super().__init__(root)
        for tool in BUSYBOX_TOOLS.split():
            (root / "bin" / tool).symlink_to(installed() / "bin/busybox")
        for key in ("host", "user", "stranger"):
            keygen = installed() / "usr/bin/ssh-keygen"
            subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", root / key], check=True)
        port = free_port()
        write(root / "passwd", f"pi:x:1000:1000::{root}:/bin/sh")
        server = [
            f"ListenAddress 127.0.0.1:{port}",
            f"HostKey {root}/host",
            f"AuthorizedKeysFile {root}/user.pub",
            f"SshdSessionPath {installed()}/usr/lib/openssh/sshd-session",
            f"SshdAuthPath {installed()}/usr/lib/openssh/sshd-auth",
            f"SetEnv PATH={self.path}",
            *("AuthenticationMethods publickey", "StrictModes no", "PidFile none"),
        ]
        config = write(root / "sshd_config", "\n".join(server))
        as_a_user = ["unshare", "--map-user=1000", "--map-group=1000"]
        sshd = [installed() / "usr/sbin/sshd", "-D", "-e", "-f", config]
        self.start_confined([], "mount --bind passwd /etc/passwd", *as_a_user, *sshd)
        wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)

        self.relay = Relay(port)
        self.address = f"pi@127.0.0.1:{self.relay.port}"
        self.trust("host")
        client = [
            f"IdentityFile {root}/user",
            f"UserKnownHostsFile {root}/known_hosts",
            "IdentityAgent none",
            "StrictHostKeyChecking no",  # The rules must not heed it.
        ]
        (root / "client").mkdir()
        (root / "client/ssh").symlink_to(installed() / "usr/bin/ssh")
        self.environment = {
            "IREE_BENCH_SSH_CONFIG": str(write(root / "ssh_config", "\n".join(client)))
        }

    def trust(self, key):
        public = (self.root / f"{key}.pub").read_text() if key else ""
        write(self.root / "known_hosts", public and f"[127.0.0.1]:{self.relay.port} {public}")

    def cut(self):
        self.relay.cut()

    def silence(self):
        self.relay.flowing.clear()

    def reconnect(self):
        self.relay.flowing.set()


class Phone(StandIn):
    """adbd asks for no password and listens everywhere, so only adb's server shares its network."""

    kind = "adb"
    address = "127.0.0.1:5555"

    def __init__(self, root):
        super().__init__(root)
        (root / "bin/sh").symlink_to(installed() / "bin/mksh")
        loopback = f"{installed()}/bin/busybox ip link set lo up; : >confined"
        adbd = installed() / "usr/sbin/adbd"
        daemon = self.start_confined(["--net"], loopback, *CONFINED, adbd, ADBD_PORT="5555")
        wait_until((root / "confined").exists)
        self._beside = ["nsenter", f"-t{daemon.pid}", "--user", "--net", "--preserve-credentials"]

        self.environment = {"ADB_SERVER_SOCKET": f"localfilesystem:{root}/adb"}
        self._adb = write(
            root / "client/adb",
            f"#!/bin/sh\nexport LD_LIBRARY_PATH={libraries()} HOME={root}"
            f" ADB_EMU=0 ADB_MDNS=0 ADB_USB=0\nexec {installed()}/usr/bin/adb" + ' "$@"',
            0o755,
        )
        self._server = self.start(
            *self._beside, self._adb, "server", "nodaemon", **self.environment
        )
        wait_until((root / "adb").exists)
        self.reconnect()
        assert "Seccomp:\t2" in Path(f"/proc/{daemon.pid}/status").read_text()

    def adb(self, *words):
        command = [self._adb, *words]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def cut(self):
        self.adb("disconnect", self.address)

    def silence(self):
        self._server.send_signal(signal.SIGSTOP)

    def reconnect(self):
        self._server.send_signal(signal.SIGCONT)
        wait_until(lambda: self.adb("connect", self.address) and "device" in self.adb("get-state"))

    def tracy_capture(self, program):
        """The ports that adb's server forwards are on that network too."""
        script = f'#!/bin/sh\nexec {shlex.join(self._beside)} {program} "$@"'
        return write(self.root / "capture", script, 0o755)
