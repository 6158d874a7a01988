"""How soon clusterctl names a fault, and how it scales. The targets are seconds on 2 cores."""

import os
import signal
import time
from collections.abc import Callable

from bench.measure import Row, in_turn, peak_mb, timed
from tests.support.fleet import RESNET, WITHOUT_END, Fleet
from tests.support.machine import STATE
from tests.support.paths import PREFIX

ONE_STEP = (*RESNET, "--steps", 1, "--batch-size", 2)


def seconds_of(fleet: Fleet, expect: int, *arguments: object) -> float:
    start = time.perf_counter()
    fleet.run(*arguments, expect=expect)
    return time.perf_counter() - start


def silent_hosts(fleet: Fleet) -> float:
    fleet[1].firewall("drop")
    fleet[2].stop_sshd()
    fleet[3].sudo(f"kill -STOP $(cat {STATE}/sshd.pid)")
    return seconds_of(fleet, 1, "check", "--timeout", 5)


def changed_key(fleet: Fleet) -> float:
    fleet[1].change_host_key()
    return seconds_of(fleet, 1, "check")


def hanging_nvidia_smi(fleet: Fleet) -> float:
    fleet[1].install("nvidia-smi", "trap '' TERM; sleep 1000")
    return seconds_of(fleet, 1, "check", "--timeout", 5)


def misleading_interfaces(fleet: Fleet) -> float:
    for host in fleet.hosts:
        host.add_isolated_interface("docker0", "172.17.0.1/16")
    fleet[1].rename_interface("eth0", "eno1")
    return seconds_of(fleet, 0, "train", *ONE_STEP)


def blocked_ports(fleet: Fleet) -> float:
    fleet[4].block_high_ports()
    return seconds_of(fleet, 1, "train", *ONE_STEP)


def missing_prted(fleet: Fleet) -> float:
    fleet[5].hide(PREFIX / "bin/prted")
    return seconds_of(fleet, 1, "train", *ONE_STEP)


def crashed_rank(fleet: Fleet) -> float:
    fleet.run("train", *RESNET, *WITHOUT_END, "--detach")
    fleet.await_step(2)
    os.kill(fleet[5].ranks()[5], signal.SIGSEGV)
    return seconds_of(fleet, 1, "wait")


FAULTS: list[tuple[str, Callable[[Fleet], float], float]] = [
    ("`check --timeout 5`: dropped packets, a refused port, a silent `sshd`", silent_hosts, 7),
    ("`check`: a changed host key", changed_key, 3),
    ("`check --timeout 5`: `nvidia-smi` hangs", hanging_nvidia_smi, 7),
    ("`train`, one step: unlike interface names, `docker0` on all", misleading_interfaces, 20),
    ("`train`: TCP to one host is blocked", blocked_ports, 15),
    ("`train`: one host lacks `prted`", missing_prted, 10),
    ("from a rank's SIGSEGV until its job is gone", crashed_rank, 15),
]


def faults_on_8_hosts(fleet: Fleet, rounds: int) -> list[Row]:
    def on_fresh_hosts(fault: Callable[[Fleet], float]) -> float:
        fleet.remove_hosts()
        fleet.add_hosts(8)
        fleet.check()
        return fault(fleet)

    return [
        Row(work, "s", [on_fresh_hosts(fault) for _ in range(rounds)], None, target)
        for work, fault, target in FAULTS
    ]


def check_250_hosts(fleet: Fleet, rounds: int) -> list[Row]:
    fleet.add_hosts(250)
    cold = [seconds_of(fleet, 0, "check")]
    check = ["clusterctl", "check"]
    tenth = [*check, "-w", "node[01-25]"]
    warm, few = in_turn(
        rounds, lambda: timed(fleet, check).seconds, lambda: timed(fleet, tenth).seconds
    )
    memory = in_turn(rounds, lambda: peak_mb(fleet, check), lambda: peak_mb(fleet, tenth))
    throttled = timed(fleet, ["sh", "-c", "ulimit -n 128; clusterctl run -- true"]).seconds
    return [
        Row("`check`, 250 hosts, first contact", "s", cold, None, 60),
        Row("`check`, 250 hosts, agents in place", "s", warm, None, 20),
        Row("`check`, 250 hosts beside 25: time", "s", warm, few, 12),
        Row("`check`, 250 hosts beside 25: controller memory", "MB", *memory, 12),
        Row("`run`, 250 hosts, under `ulimit -n 128`", "s", [throttled], None, 60),
    ]
