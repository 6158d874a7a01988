"""A machine made of namespaces: its own network, host name, home and temporary folders."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from tests.support.paths import BIN, PREFIX, ROOT

USER = "tester"
UID = 4242
HOME = f"/home/{USER}"
STATE = "/var/machine"
PATH = f"{HOME}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ENVIRONMENT = {"PATH": PATH, "HOME": HOME, "AWS_EC2_METADATA_DISABLED": "true"}


class Machine:
    def __init__(self, name, state, *, home=None, own_processes=True):
        self.name = name
        self.state = state
        self.home = home or state / "home"
        self._own_processes = own_processes
        self._children = []
        for folder in (state, self.home):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
        os.chown(self.home, UID, UID)
        self.set_login_shell("/bin/bash")
        self.write_state("group", f"root:x:0:\n{USER}:x:{UID}:\n")
        self.write_state("hosts", "127.0.0.1 localhost\n")
        self.write_state("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")

        visible = [ROOT] + [folder for folder in (BIN, PREFIX) if not folder.is_relative_to(ROOT)]
        namespaces = ["--net", "--uts", "--mount", "--ipc"]
        if own_processes:
            namespaces += ["--pid", "--fork", "--kill-child", "--mount-proc"]
        script = Path(__file__).with_name("enter_machine.sh")
        self._init = subprocess.Popen(
            ["unshare", *namespaces, script, name, state, self.home, *visible],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": PATH},
        )
        assert self._init.stdout.readline() == b"ready\n"
        self.pid = child_of(self._init.pid) if own_processes else self._init.pid

    def destroy(self):
        """Pulls the plug: every process ends at once."""
        self._init.stdin.close()
        for child in self._children:
            # With a process namespace, the child is nsenter, which must live to reap what it ran.
            child.send_signal(signal.SIGCONT if self._own_processes else signal.SIGKILL)
            child.wait(30)
        self._init.wait(30)
        self._init.stdout.close()

    def is_on(self):
        return not self._init.stdin.closed

    def command(self, *words, root=False):
        """The command line that runs `words` on this machine."""
        enter = ["nsenter", f"--target={self.pid}", "--net", "--uts", "--mount", "--ipc"]
        enter += [f"--wdns={HOME}"]
        enter += ["--pid"] if self._own_processes else []
        enter += [] if root else [f"--setuid={UID}", f"--setgid={UID}"]
        return [*enter, *map(str, words)]

    def start(self, *words, root=False, env=None, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        child = subprocess.Popen(
            self.command(*words, root=root), env=ENVIRONMENT | (env or {}), **options
        )
        self._children.append(child)
        return child

    def sh(self, script, *, root=False, env=None):
        """Runs a shell script here, which must succeed, and returns its output."""
        done = subprocess.run(
            self.command("sh", "-ec", script, root=root),
            env=ENVIRONMENT | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{self.name}: {script}\n{done.stdout[-3000:]}{done.stderr}"
        return done.stdout

    def sudo(self, script):
        return self.sh(script, root=True)

    def write(self, name, content, mode=0o600):
        """Writes a file of the user's, below the home. Returns its path as this machine sees it."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        for part in (Path(name), *Path(name).parents):
            os.chown(self.home / part, UID, UID)
        return f"{HOME}/{name}"

    def install(self, name, script, folder="bin"):
        """Puts a shell script on the user's PATH."""
        return self.write(f"{folder}/{name}", f"#!/bin/sh\n{script}\n", 0o755)

    def copy_in(self, folder):
        """Copies a folder to where this machine sees it, and returns that path."""
        shutil.copytree(folder, self.state / folder.name)
        return f"{STATE}/{folder.name}"

    def throttle(self, rate, interface="eth0"):
        """Slows what this machine sends."""
        self.sudo(f"tc qdisc replace dev {interface} root tbf rate {rate} burst 128k latency 20ms")

    def write_state(self, name, text):
        (self.state / name).write_text(text)
        (self.state / name).chmod(0o644)

    def set_login_shell(self, shell):
        self.write_state(
            "passwd",
            "root:x:0:0::/root:/bin/sh\nsshd:x:100:100::/var/empty:/bin/false\n"
            f"{USER}:x:{UID}:{UID}::{HOME}:{shell}\n",
        )

    def give_root_a_home(self, folder):
        """In place of the real /root, which all machines would share."""
        self.sudo(f"mkdir -p {folder}")
        self.write_state(
            "passwd", (self.state / "passwd").read_text().replace(":/root:", f":{folder}:")
        )

    def add_name(self, address, name):
        """Adds a line to /etc/hosts."""
        with (self.state / "hosts").open("a") as hosts:
            hosts.write(f"{address} {name}\n")

    def hide(self, path):
        """Makes a file unusable, or a folder empty, on this machine only."""
        source = "-t tmpfs hidden" if Path(path).is_dir() else "--bind /dev/null"
        self.sudo(f"mount {source} {shlex.quote(str(path))}")

    def hide_checkout(self):
        """Leaves the user nothing of the project. Root, and so sshd, keeps the environment."""
        for folder in dict.fromkeys((ROOT, BIN, PREFIX)):
            if folder == ROOT or not folder.is_relative_to(ROOT):
                self.sudo(
                    f"exec 3<{PREFIX}; mount -t tmpfs -o mode=700 hidden {folder}; mkdir -p {PREFIX};"
                    f"mount --no-canonicalize --bind /proc/self/fd/3 {PREFIX}"
                )

    def processes(self, containing="", uid=UID):
        """The user's processes here: {process id as the tests see it: command line}."""
        found = {}
        namespace = os.readlink(f"/proc/{self.pid}/ns/uts")
        for pid in process_ids():
            folder = f"/proc/{pid}"
            with contextlib.suppress(OSError):
                if os.stat(folder).st_uid == uid and os.readlink(f"{folder}/ns/uts") == namespace:
                    line = Path(folder, "cmdline").read_text().replace("\0", " ").strip()
                    if containing in line:
                        found[pid] = line
        return found


def process_ids():
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def child_of(parent):
    # A child's id mostly follows its parent's, and a large fleet has thousands of others.
    for pid in sorted(process_ids(), key=lambda pid: (pid < parent, pid)):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1] == str(parent):
                return pid
    raise ChildProcessError(f"process {parent} has no child")
