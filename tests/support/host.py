"""A test host: a machine with a real sshd, and one method for each fault that can be planted."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.machine import PATH, STATE, UID, Machine
from tests.support.paths import DATA, PREFIX, RUNTIME
from tests.support.waiting import eventually


def make_key(path, kind="ed25519", *options):
    """Returns the public half."""
    subprocess.run(
        [PREFIX / "bin/ssh-keygen", "-q", "-t", kind, "-N", "", *options, "-f", path], check=True
    )
    return Path(f"{path}.pub").read_text().strip()


class Host(Machine):
    def __init__(self, name, state, address, authorized_key, home=None):
        super().__init__(name, state, home=home)
        self.address = address
        self.host_key = make_key(state / "host_key")
        self.authorize(authorized_key)
        self._sshd = None

    def start_sshd(self, *settings, wrapper=()):
        """Starts sshd, or starts it again, with these lines of sshd_config before the usual ones.

        `wrapper` is a command that runs it, such as prlimit.
        """
        self.stop_sshd()
        usual = [
            f"HostKey {STATE}/host_key",
            f"AuthorizedKeysFile {STATE}/authorized_keys",
            f"PidFile {STATE}/sshd.pid",
            f"SetEnv PATH={PATH} AWS_EC2_METADATA_DISABLED=true",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "LogLevel VERBOSE",
        ]
        self.write_state("sshd_config", "\n".join([*settings, *usual]) + "\n")
        self.write_state("sshd.log", "")
        sshd = [PREFIX / "bin/sshd", "-D", "-f", f"{STATE}/sshd_config", "-E", f"{STATE}/sshd.log"]
        self._sshd = self.start(*wrapper, *sshd, root=True)
        eventually((self.state / "sshd.pid").exists, what=f"sshd on {self.name}")

    def stop_sshd(self):
        if self._sshd:
            self.sudo(f"kill $(cat {STATE}/sshd.pid)")
            self._sshd.wait(30)
            self._sshd = None

    def give_agent(self, agent):
        store = self.home / ".clusterctl"
        if not store.exists():
            store.mkdir(0o700)
            os.chown(store, UID, UID)
            os.link(agent, store / agent.name)

    def give_runtime(self):
        """As `bootstrap` leaves it, but by links, so that jobs run on what is shipped."""
        name = json.loads((RUNTIME / "runtime.json").read_text())["id"]
        folder = self.home / f".clusterctl/runtime/{name}"
        if not folder.exists():
            self.write(f".clusterctl/runtime/{name}/.sealed", "")
            for part in RUNTIME.iterdir():
                (folder / part.name).symlink_to(part)

    def remove_runtime(self):
        """Jobs then use the trainer and Open MPI of the checkout."""
        shutil.rmtree(self.home / ".clusterctl/runtime")

    def sshd_log(self):
        return (self.state / "sshd.log").read_text()

    def authorize(self, public_key):
        """Lets in this key, and no other."""
        self.write_state("authorized_keys", public_key + "\n")

    def change_host_key(self, kind="ed25519"):
        (self.state / "host_key").unlink()
        self.host_key = make_key(self.state / "host_key", kind)
        self.start_sshd()

    def add_user(self, name):
        """Another user, whom the same key lets in, with the same PATH."""
        self.sudo(f"install -d -o {UID + 1} /var/{name}")
        with (self.state / "passwd").open("a") as passwd:
            passwd.write(f"{name}:x:{UID + 1}:{UID + 1}::/var/{name}:/bin/sh\n")

    def become_aarch64(self, sysroot):
        """Each login runs aarch64 programs through qemu, by a rule of its own user namespace."""
        self.install("uname", "echo aarch64")
        elf_for_aarch64 = r":arm:M:18:\xb7\x00::" + shutil.which("qemu-aarch64") + ":"
        login = self.install(
            "emulated",
            f"""mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
            printf %s '{elf_for_aarch64}' >/proc/sys/fs/binfmt_misc/register &&
            QEMU_LD_PREFIX={sysroot} exec unshare --map-user={UID} --map-group={UID} sh -c "$SSH_ORIGINAL_COMMAND" """,
        )
        self.start_sshd(f"ForceCommand unshare --map-root-user --mount {login}")

    def power_off(self):
        """Ends every process at once, for good."""
        self.destroy()

    def replay_gpus(self, capture, nvlink=""):
        """Gives the host an nvidia-smi that prints a capture from the shared data, or that text."""
        if not capture.startswith("<"):
            if not (DATA / capture).exists():
                pytest.skip(f"the shared data has no {capture}")
            capture = (DATA / capture).read_bytes()
        report, links = self.write("nvidia-smi.xml", capture), self.write("nvlink.txt", nvlink)
        self.install(
            "nvidia-smi",
            f'case "$*" in "-q -x") exec cat {report};; "nvlink -s") exec cat {links};;'
            " --query-gpu=uuid,index,utilization.gpu,memory.used*) exec cat ~/gpu-use.csv;; esac",
        )

    def pretend_rdma(self, *ports, libraries=("libibverbs.so.1",)):
        """Each port is (device, link layer, Gb/s). The libraries are on the login's path."""
        script = "mount -t tmpfs -o mode=755 class /sys/class"
        for device, layer, gbps in ports:
            folder = f"/sys/class/infiniband/{device}/ports/1"
            script += f"; mkdir -p {folder}; cd {folder}; echo '4: ACTIVE' >state"
            script += f"; echo {layer} >link_layer; echo '{gbps} Gb/sec' >rate"
        # A /dev of its own, with the card's device file.
        script += (
            "; mkdir /var/dev; mount --rbind /dev /var/dev; mount -t tmpfs -o mode=755 dev /dev"
        )
        script += "; ln -s /var/dev/* /dev; rm /dev/shm; mkdir /dev/shm /dev/infiniband"
        script += "; mount --bind /var/dev/shm /dev/shm; ln -s ../null /dev/infiniband/uverbs0"
        self.sudo(script)
        for name in libraries:
            self.write(f"lib/{name}", "")
        self.write(".bashrc", "export LD_LIBRARY_PATH=~/lib\n")

    def firewall(self, rule):
        """Adds an nftables rule for what arrives from other machines."""
        nft(self, "input", "filter hook input priority 0", f"iif != lo {rule}")

    def firewall_out(self, rule):
        nft(self, "output", "filter hook output priority 0", f"oif != lo {rule}")

    def open_firewall(self):
        self.sudo("nft flush ruleset")

    def block_high_ports(self, verdict="drop"):
        self.firewall(f"tcp flags & (syn|ack) == syn tcp dport != 22 {verdict}")

    def add_isolated_interface(self, name, address):
        """An interface that is up but leads nowhere, like Docker's bridge."""
        self.sudo(
            f"ip link add {name} type veth peer name end-{name}; ip link set end-{name} up;"
            f"ip address add {address} dev {name}; ip link set {name} up"
        )
        self.await_link(name)

    def rename_interface(self, old, new):
        self.sudo(f"ip link set {old} down; ip link set {old} name {new}; ip link set {new} up")
        self.await_link(new)

    def await_link(self, name):
        eventually(lambda: "state UP" in self.sudo(f"ip link show {name}"), what=f"{name} to be up")

    def kill(self, containing, how=signal.SIGKILL, uid=UID):
        """Signals the user's processes whose command line holds that text. There must be some."""
        processes = self.processes(containing, uid)
        assert processes, f"no '{containing}' among {self.processes(uid=uid)}"
        for pid in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, how)

    def ranks(self):
        """{rank: process id} of the job's ranks here."""
        found = {}
        for pid, line in self.processes("/clusterctl-trainer ").items():
            with contextlib.suppress(OSError):
                if "clusterctl-rank" not in line:
                    found[int(variables_of(pid)["OMPI_COMM_WORLD_RANK"])] = pid
        return found


def variables_of(pid):
    entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def nft(machine, chain, hook, rule):
    if not shutil.which("nft", path=PATH):
        pytest.skip("nftables is not installed")
    machine.sudo(
        f"nft 'add table ip faults; add chain ip faults {chain} {{ type {hook}; }};"
        f" add rule ip faults {chain} {rule}'"
    )
