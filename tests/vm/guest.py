"""A stock Debian host under QEMU's software emulation, plugged into a test fleet's bridge.

QEMU runs in the laptop's network namespace, so a guest reaches the other guests and nothing else.
"""

import shlex
import subprocess

from tests.support.fleet import SUBNET
from tests.support.paths import PREFIX, ROOT
from tests.support.waiting import eventually

IMAGES = ROOT / "build-vm"
BOOT_SECONDS = 600


class Guest:
    def __init__(self, fleet, number, suite):
        self.name = f"node{number:02}"
        self.address = f"{SUBNET}.{number}"
        self.suite = suite
        self._laptop = fleet.laptop
        self._folder = fleet.folder / self.name
        self._folder.mkdir()
        image = IMAGES / suite
        self.key = fleet.laptop.write(f".ssh/{suite}", (image / "key").read_bytes())
        fleet.laptop.add_name(self.address, self.name)
        fleet.laptop.sudo(
            f"ip tuntap add {self.name} mode tap; ip link set {self.name} up master lan"
        )
        disk = self._folder / "disk"
        overlay = ["-f", "qcow2", "-F", "raw", "-b", image / "disk", disk]
        subprocess.run(["qemu-img", "create", "-q", *overlay], check=True)
        kernel_line = (
            f"root=/dev/vda rw console=ttyS0 mitigations=off net.ifnames=0 systemd.hostname={self.name}"
            f" ip={self.address}:::255.255.255.0::eth0:off"
            " systemd.wants=systemd-network-generator.service systemd.wants=systemd-networkd.service"
        )
        # Emulating AVX is slower than doing without it.
        machine = "-accel tcg -cpu Westmere -smp 1 -m 3072 -nodefaults -display none"
        self._qemu = subprocess.Popen(
            [
                *("nsenter", f"--target={fleet.laptop.pid}", "--net"),
                *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", *machine.split()),
                *("-kernel", image / "kernel", "-initrd", image / "initrd", "-append", kernel_line),
                *("-drive", f"file={disk},if=virtio,cache=unsafe"),
                *("-netdev", f"tap,id=lan,ifname={self.name},script=no,downscript=no"),
                *("-device", f"virtio-net-pci,netdev=lan,mac=52:54:00:00:00:{number:02x}"),
                *("-device", "virtio-rng-pci", "-serial", f"file:{self._folder}/console"),
            ],
            stdin=subprocess.DEVNULL,
        )

    def destroy(self):
        self._qemu.kill()
        self._qemu.wait(30)

    def attempt(self, script, user="root", stdin=b"", seconds=600):
        """Runs a shell script there, in a login of its own unless it is root's."""
        settings = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR"]
        settings += ["ConnectTimeout=30", "ServerAliveInterval=20", "BatchMode=yes"]
        ssh = [PREFIX / "bin/ssh", "-i", self.key, *(f"-o{one}" for one in settings)]
        command = self._laptop.command(*ssh, f"{user}@{self.name}", f"sh -ec {shlex.quote(script)}")
        return subprocess.run(command, input=stdin, capture_output=True, timeout=seconds)

    def sh(self, script, user="tester", stdin=b""):
        done = self.attempt(script, user, stdin)
        assert done.returncode == 0, f"{self.name}: {script}\n{done.stdout}\n{done.stderr}"
        return done.stdout.decode()

    def sudo(self, script, stdin=b""):
        return self.sh(script, "root", stdin)

    def install(self, name, script):
        """Puts a shell script on every user's PATH, ahead of the system's programs."""
        path = f"/usr/local/bin/{name}"
        self.sudo(f"cat >{path}; chmod 755 {path}", f"#!/bin/sh\n{script}\n".encode())

    def boot_id(self):
        """Nothing while it is down, or has not finished booting."""
        booted = "test ! -e /run/nologin; systemctl is-active -q systemd-logind"
        return self.attempt(f"{booted}; cat /proc/sys/kernel/random/boot_id").stdout

    def await_boot(self, other_than=b""):
        def is_up():
            assert self._qemu.poll() is None, (self._folder / "console").read_text()[-2000:]
            return self.boot_id() not in (b"", other_than)

        eventually(is_up, BOOT_SECONDS, f"{self.name} to boot")

    def set_logind(self, *settings, polkit=True):
        """Leaves the test user logged out and not lingering, under these lines of logind.conf."""
        lines = "".join(f"{line}\n" for line in ("[Login]", *settings))
        # Without its activation file, logind finds polkit as absent as on a minimal system.
        activation = "/usr/share/dbus-1/system-services/org.freedesktop.PolicyKit1.service"
        move = f"/root/polkit {activation}" if polkit else f"{activation} /root/polkit"
        self.sudo(
            f"""mv {move} 2>/dev/null || true
            systemctl stop polkit; systemctl reload dbus
            loginctl disable-linger tester; loginctl terminate-user tester 2>/dev/null || true
            pkill -KILL -u tester || true  # podman leaves a process, which keeps a session open.
            mkdir -p /etc/systemd/logind.conf.d; cat >/etc/systemd/logind.conf.d/tests.conf
            systemctl restart systemd-logind""",
            stdin=lines.encode(),
        )

    def lingers(self):
        return self.attempt("test -e /var/lib/systemd/linger/tester").returncode == 0


def reboot(*guests):
    before = [guest.boot_id() for guest in guests]
    for guest in guests:
        guest.attempt("systemctl reboot")
    for guest, boot in zip(guests, before, strict=True):
        guest.await_boot(other_than=boot)
