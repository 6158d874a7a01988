"""`check --deep`, the warnings of a plan, and `top`."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios

import pytest

from tests.support.fleet import ENDLESS, findings, problems
from tests.support.gpus import report_of
from tests.support.waiting import eventually


def named(hosts):
    return {name: problems(host) for name, host in hosts.items() if problems(host)}


def test_one_slow_link_among_sixteen_is_named_and_no_other(make_fleet):
    fleet = make_fleet(16)
    tcp = ("--deep", "--only", "tcp")
    assert named(fleet.check(*tcp)) == {}
    fleet[10].throttle("200mbit")
    hosts = fleet.check(*tcp, "--html", "report.html", "-w", "node[09-12]", expect=1)
    assert 0.5 < hosts["node11"]["deep"]["tcp_bytes_per_s"] / 25e6 < 1.2
    assert (fleet.laptop.home / "report.html").read_text().count("<title>node") == 4 * 3
    assert named(fleet.check(*tcp, expect=1)) == {"node11": {"fail deep.tcp"}}
    fleet.assert_nothing_left()


def test_a_blocked_host_and_a_blocked_pair(make_fleet):
    fleet = make_fleet(4)
    for hook in ("firewall", "firewall_out"):
        getattr(fleet[3], hook)("tcp flags & (syn|ack) == syn tcp dport != 22 reject")
    fleet[1].firewall(f"ip saddr {fleet[0].address} tcp flags & (syn|ack) == syn reject")
    hosts = fleet.check("--deep", "--only", "tcp", expect=1)
    assert named(hosts) == {"node01": {"warn deep.path"}, "node04": {"fail deep.tcp"}}
    assert "TCP to node02 failed" in findings(hosts["node01"])["deep.path"]["message"]


def test_devices_and_all_reduce_through_the_trainer(make_fleet):
    fleet = make_fleet(4)
    fleet[2].replay_gpus(report_of(2).replace("<used>0 MiB", "<used>9000 MiB", 1))
    fleet[3].hide_checkout()
    for host in fleet.hosts[:2]:
        host.throttle("400mbit")
    result = fleet.run("check", "--deep", "--only", "devices,allreduce", "--json").json
    first, _, gpus, bare = result["hosts"]
    [cpu] = first["deep"]["devices"]
    assert cpu["flops"] > 1e9 and cpu["wrong_results"] == 0
    [pair] = result["allreduce_pairs"]
    # Between two ranks, bus bandwidth is what one direction of the link carries.
    assert pair["hosts"] == ["node01", "node02"] and 0.3 < pair["bytes_per_s"] / 50e6 < 1.1
    skipped = [one["message"] for one in gpus["findings"] if one["check"] == "deep.skipped"]
    assert skipped[0].endswith("were not measured: 0") and "with CUDA" in skipped[1]
    assert "bootstrap" in findings(bare)["deep.skipped"]["fix"]
    assert fleet.run("ps", "--json").json["jobs"] == []
    fleet.assert_nothing_left()

    broken = fleet.use_program("echo 'CUDA error: uncorrectable ECC error' >&2; exit 1")[1:]
    hosts = fleet.check("--deep", "--only", "devices", "-w", "node01", *broken, expect=1)
    assert "uncorrectable ECC" in findings(hosts["node01"])["deep.failed"]["message"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_check_that_is_ended_takes_its_probes_away_and_nothing_else(make_fleet, ending):
    fleet = make_fleet(2)
    staged = ".clusterctl/data/0123/part"
    fleet[0].write(staged, "rows")
    fleet[0].sh("touch -d '2 hours ago' .clusterctl/data/0123.sealed")
    hung = fleet.use_program("touch ~/probing; sleep 1000")[1:]
    check = fleet.start("check", "--deep", "--only", "allreduce", *hung, stderr=subprocess.PIPE)
    eventually(lambda: all((host.home / "probing").exists() for host in fleet.hosts), 60)
    check.send_signal(ending)
    assert b"no measurement is left running" in check.communicate(timeout=60)[1]
    assert check.returncode == 130
    assert fleet.run("ps", "--json").json["jobs"] == []
    assert (fleet[0].home / staged).exists()
    fleet.assert_nothing_left()


def test_a_plan_warns_of_a_link_that_makes_two_hosts_slower_than_one(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.replay_gpus(report_of(1, memory_mib=40960))
    warnings = lambda *flags: {one["check"] for one in fleet.plan(*flags)["findings"]}  # noqa: E731
    fleet[1].throttle("100mbit")
    assert "network.slow" in warnings("--gpus", 2)
    assert "network.slow" not in warnings("--gpus", 1)
    assert "network.slow" not in warnings(
        "--gpus", 2, "--model", "squeezenet1_0", "--batch-size", 4096
    )


class Terminal:
    """clusterctl on a terminal of that size."""

    def __init__(self, fleet, columns, rows, *arguments):
        self.ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.child = fleet.start(
            *arguments,
            env={"TERM": "xterm", "NO_COLOR": "1"},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self.seen = ""

    def shows(self, text):
        while select.select([self.ours], [], [], 0)[0] and self.child.poll() is None:
            self.seen += os.read(self.ours, 65536).decode(errors="replace")
        return text in self.seen


def test_top_shows_gpus_jobs_and_a_dead_host(make_fleet):
    fleet = make_fleet(4)
    fleet[2].replay_gpus("nvidia-smi/datakit-gtx-8card.xml")
    fleet[3].stop_sshd()
    fleet.run("train", "-w", "node[01-02]", *ENDLESS, "--name", "nightly", "--detach")
    eventually(lambda: fleet.status("-w", "node01")["images_per_second"], 120)

    load = fleet.run("top", "--once", "--json", expect=1).json
    [job] = load["jobs"]
    assert (job["name"], job["state"]) == ("nightly", "running") and job["images_per_second"] > 0
    gpu = load["hosts"][2]["gpus"][0]
    assert (
        gpu["memory_mib"] == 32510
        and gpu["watts"] > 0
        and gpu["celsius"] > 0
        and "python" in gpu["owner"]
    )
    assert "refused" in load["hosts"][3]["error"]
    assert fleet.run("top", "--once", "-x", "node04").out.count("V100S") == 8

    top = Terminal(fleet, 80, 24, "top")
    for text in ("nightly", "V100S", "4 hosts (1 silent), 8 GPUs"):
        eventually(lambda text=text: top.shows(text), what=text)
    os.write(top.ours, b"v")
    eventually(lambda: top.shows("OWNERS"))
    os.write(top.ours, b"q")
    assert top.child.wait(30) == 0
    assert termios.tcgetattr(top.ours)[3] & termios.ECHO
