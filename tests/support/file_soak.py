"""Kills ranks and hosts under tests/support/sharded_saver.py, a third of them while it saves."""

import json
import os
import random
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.attempts import QUICKLY
from tests.support.waiting import eventually

RANKS = 3
SCRIPT = Path(__file__).with_name("sharded_saver.py")


@dataclass
class Restart:
    fault: str
    was_saving: bool
    safe_step: int  # Just before the fault.
    starts: list

    @property
    def is_together(self):
        return len(self.starts) == RANKS and len(set(self.starts)) == 1 and self.starts[0].isdigit()

    @property
    def lost_safe_work(self):
        return not self.is_together or int(self.starts[0]) < self.safe_step


def plan_faults(count, seed):
    chance = random.Random(seed)
    return [
        (chance.choice(["rank", "rank", "host"]), i % 3 == 0, chance.random()) for i in range(count)
    ]


def hosts_needed(faults):
    return RANKS + sum(kind == "host" for kind, _, _ in faults)


class Soak:
    def __init__(self, fleet, restarts):
        self.fleet = fleet
        fleet.laptop.write(f"code/{SCRIPT.name}", SCRIPT.read_text())
        flags = ("--procs", RANKS, "--workdir", "code", "--max-restarts", restarts, "--detach")
        flags += QUICKLY
        job = fleet.run("launch", *flags, "--", sys.executable, "-S", SCRIPT.name).out.strip()
        self.folder = f".clusterctl/jobs/{job}"

    def hosts(self, attempt):
        pattern = f"{self.folder}/attempt-{attempt}/host-0.*/record.json"
        [record] = [path for host in self.fleet.hosts for path in host.home.glob(pattern)]
        names = [host["name"] for host in json.loads(record.read_text())["job"]["hosts"]]
        return [host for name in names for host in self.fleet.hosts if host.name == name]

    def starts(self, attempt):
        pattern = f"{self.folder}/attempt-{attempt}/*/rank-*.log"
        logs = [path.read_text() for host in self.fleet.hosts for path in host.home.glob(pattern)]
        found = re.findall(r"starts after step (\w+)", "".join(logs))
        return found if len(found) == RANKS else None

    def safe_step(self, host):
        steps = [0]
        for path in host.home.glob(f"{self.folder}/generations/manifest-*"):
            try:
                head, _, files = path.read_text().partition("\n")
            except FileNotFoundError:
                return self.safe_step(host)
            if json.loads(head)["is_safe"]:
                steps += map(int, re.findall(r"/step-(\d+)/", files))
        return max(steps)

    def disturb(self, attempt, kind, in_save, luck):
        hosts = self.hosts(attempt)
        victim = hosts[int(luck * RANKS)]
        [rank] = victim.processes(SCRIPT.name)
        saving = Path(f"/proc/{victim.pid}/root/tmp/saving")
        moment = luck * 1000 % 1
        time.sleep(2 * moment)
        deadline = time.monotonic() + 60
        while saving.exists() != in_save and time.monotonic() < deadline:
            time.sleep(0.002)
        time.sleep(0.07 * moment if in_save else 0)
        safe_step, was_saving = self.safe_step(hosts[int(luck * RANKS) - 1]), saving.exists()
        os.kill(rank, 9) if kind == "rank" else victim.power_off()
        starts = eventually(lambda: self.starts(attempt + 1), 120, f"attempt {attempt + 1}")
        return Restart(kind, was_saving, safe_step, starts)


def run_soak(fleet, faults):
    soak = Soak(fleet, len(faults))
    eventually(lambda: soak.starts(0))
    return [soak.disturb(attempt, *fault) for attempt, fault in enumerate(faults)]
