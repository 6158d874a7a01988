"""Jobs that lose any of their hosts, the first too."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.comparisons import PEER, prepare
from bench.measure import Row
from bench.recovery import MODEL, has_stepped, seconds_until
from tests.support.attempts import cut_off, die_silently, reachable
from tests.support.fleet import RESNET, TINY, Fleet
from tests.support.frameworks import Example, count_differences
from tests.support.host import Host

KINDS = ("rank", "runner", "death", "shutdown", "partition", "freeze")
TRAINER = "/clusterctl-trainer "
TRAIN = ("train", "--batch-size", 2, "--lr", 0.001, "--display-every", 1, "--checkpoint-every", 5)
SEED = 4


class Job:
    """Looks at a job on its hosts' disks, which disturbs it less than `status` would."""

    def __init__(self, fleet: Fleet, job: str, program: str) -> None:
        self.fleet, self.id, self.program = fleet, job.strip(), program

    def files(self, attempt: int, pattern: str) -> list[Path]:
        pattern = f".clusterctl/jobs/{self.id}/attempt-{attempt}/{pattern}"
        return [path for host in self.fleet.hosts for path in host.home.glob(pattern)]

    def running_record(self, attempt: int) -> Any:
        records = [json.loads(path.read_text()) for path in self.files(attempt, "sup*/record.json")]
        return next((one for one in records if one["status"]["state"] == "running"), None)

    def seconds_until(self, condition: Callable[[], object]) -> float:
        try:
            return seconds_until(condition, limit=90)
        except RuntimeError as error:
            raise RuntimeError(f"{error}: {self.status(expect=None)}") from None

    def hosts(self, attempt: int) -> list[Host]:
        self.seconds_until(lambda: self.running_record(attempt))
        by_name = {host.name: host for host in self.fleet.hosts}
        return [by_name[host["name"]] for host in self.running_record(attempt)["job"]["hosts"]]

    def rank_on(self, host: Host) -> int:
        lines = host.processes(self.program).items()
        return int(min(pid for pid, line in lines if "clusterctl-rank" not in line))

    def step(self, attempt: int, first: Host) -> int:
        pattern = f".clusterctl/jobs/{self.id}/attempt-{attempt}/host-0.*/metrics.jsonl"
        lines = "".join(path.read_text() for path in first.home.glob(pattern))
        whole = lines.split("\n")[:-1]
        return int(json.loads(whole[-1])["step"]) if whole else 0

    def seconds_to_step(self, attempt: int) -> float:
        return self.seconds_until(has_stepped(lambda: self.files(attempt, "*/rank-0.log")))

    def status(self, command: str = "status", expect: int | None = 0) -> Any:
        flags = ("--json", *reachable(self.fleet))
        return self.fleet.run(command, self.id, *flags, expect=expect, timeout=900).json


def can_run(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZTX"
    except OSError:
        return False


def plant(kind: str, host: Host, rank: int) -> None:
    faults: dict[str, Callable[[], None]] = {
        "rank": lambda: os.kill(rank, signal.SIGKILL),
        "runner": lambda: host.kill(" runner "),
        "death": lambda: die_silently(host),
        "shutdown": lambda: host.kill("", signal.SIGTERM),
        "partition": lambda: cut_off(host),
        "freeze": lambda: host.kill("", signal.SIGSTOP),
    }
    faults[kind]()


def plan_faults(count: int, ranks: int) -> list[tuple[str, int]]:
    chance = random.Random(SEED)
    return [(chance.choice(KINDS), chance.randrange(ranks)) for _ in range(count)]


def spares_for(faults: list[tuple[str, int]]) -> int:
    """A host that was cut off serves again."""
    return 2 + sum(kind not in ("rank", "partition") for kind, _ in faults)


def run_faults(
    job: Job, faults: list[tuple[str, int]], await_work: Callable[[int], None], work: str
) -> list[Row]:
    culprits, overlaps = [], 0
    for attempt, (kind, place) in enumerate(faults):
        hosts = job.hosts(attempt)
        await_work(attempt)
        ranks = [job.rank_on(host) for host in hosts]
        victim = hosts[place]
        culprits.append((victim.name, place if kind == "rank" else None))
        plant(kind, victim, ranks[place])
        # A rank's log is opened just before it starts.
        job.seconds_until(lambda: job.files(attempt + 1, "*/rank-*.log"))  # noqa: B023
        overlaps += any(map(can_run, ranks))
        if kind == "partition":
            victim.open_firewall()
        elif kind == "freeze" and victim.processes():
            victim.kill("", signal.SIGCONT)
    causes = [one["cause"] for one in job.status("wait")["setbacks"]]
    blamed = [(cause["host"], cause["rank"]) for cause in causes]
    for fault, culprit, cause in zip(faults, culprits, causes, strict=True):
        if culprit != (cause["host"], cause["rank"]):
            print(f"bench: {fault} on {culprit} was taken for {cause}", file=sys.stderr)
    right = sum(one == other for one, other in zip(blamed, culprits, strict=True))
    on_first = sum(place == 0 for _, place in faults)
    work = f"{work}, {len(faults)} faults, {on_first} on the first host"
    return [
        Row(f"{work}: right culprit", "times", [right], None, len(faults), True),
        Row("the same: an attempt starts beside another", "times", [overlaps], None, 0),
    ]


def soak(fleet: Fleet, rounds: int) -> list[Row]:
    ranks, steps_between_faults = 3, 14
    faults = plan_faults(100, ranks)
    prepare(fleet, ranks + spares_for(faults))
    train = [*TRAIN, *TINY, "--procs", ranks, "--steps", steps_between_faults * (len(faults) + 6)]
    fleet.run(*train, "--save-weights", "calm", timeout=900)
    flags = ("--max-restarts", len(faults), "--host-timeout", 3, "--detach")
    job = Job(fleet, fleet.run(*train, "--save-weights", "disturbed", *flags).out, TRAINER)

    def await_work(attempt: int) -> None:
        first = job.hosts(attempt)[0]
        job.seconds_until(lambda: job.step(attempt, first) >= steps_between_faults * (attempt + 1))

    rows = run_faults(job, faults, await_work, "soak of the trainer")
    calm = (fleet[0].home / "calm").read_bytes()
    [path] = [path for host in fleet.hosts if (path := host.home / "disturbed").exists()]
    differing = sum(one != other for one, other in zip(calm, path.read_bytes(), strict=True))
    return [*rows, Row("its weights against a calm run's", "bytes differ", [differing], None, 0)]


def transformers_soak(fleet: Fleet, rounds: int) -> list[Row]:
    faults = plan_faults(20, 2)
    prepare(fleet, 2 + spares_for(faults))
    example = Example(fleet, "transformers", steps=7 * len(faults) + 30)
    calm = example.undisturbed()
    example.launch("--max-restarts", len(faults), "--host-timeout", 5, pause=0.15)

    def await_work(attempt: int) -> None:
        seconds_until(lambda: example.starts(attempt))
        example.await_step(max(7 * (attempt + 1), example.starts(attempt)[0] + 1), attempt)

    job = Job(fleet, example.job, example.script)
    rows = run_faults(job, faults, await_work, "soak of the Transformers example")
    used = {host["name"] for host in job.status()["hosts"]}
    differing = count_differences(calm, example.final_weights("-w", ",".join(used), whole=False))
    return [*rows, Row("its weights against a calm run's", "weights differ", [differing], None, 0)]


def to_next_step(fleet: Fleet, rounds: int) -> list[Row]:
    timeout = 5
    faults = [(kind, place) for kind in ("death", "shutdown") for place in (0, 1)] * rounds
    prepare(fleet, 2 + spares_for(faults))
    flags = ("--procs", 2, "--max-restarts", len(faults), "--host-timeout", timeout, "--detach")
    job = Job(fleet, fleet.run(*TRAIN, *RESNET, "--steps", 10**6, *flags).out, TRAINER)
    seconds: dict[tuple[str, int], list[float]] = {}
    for attempt, (kind, place) in enumerate(faults):
        victim = job.hosts(attempt)[place]
        job.seconds_to_step(attempt)
        time.sleep(2)
        start = time.perf_counter()
        plant(kind, victim, 0)
        job.seconds_to_step(attempt + 1)
        seconds.setdefault((kind, place), []).append(time.perf_counter() - start)
    return [
        Row(
            f"from {('the first', 'another')[place]} host's {kind} to the trainer's next step",
            "s",
            times,
            None,
            5 + (timeout if kind == "death" else 0),
        )
        for (kind, place), times in seconds.items()
    ]


# One a minute. The first host goes last, because torchrun does not outlive it.
MINUTE_FAULTS = [("rank", 1), ("death", 1), ("rank", 0), ("death", 1), ("death", 0)]


def our_goodput(fleet: Fleet) -> float:
    prepare(fleet, 2 + spares_for(MINUTE_FAULTS))
    flags = ("--procs", 2, "--max-restarts", len(MINUTE_FAULTS), "--host-timeout", 5, "--detach")
    job = Job(fleet, fleet.run(*TRAIN, *RESNET, "--steps", 10**6, *flags).out, TRAINER)
    start = time.monotonic()
    for attempt, (kind, place) in enumerate(MINUTE_FAULTS):
        time.sleep(max(0, start + 30 + 60 * attempt - time.monotonic()))
        victim = job.hosts(attempt)[place]
        plant(kind, victim, job.rank_on(victim))
    time.sleep(30)
    return float(100 * job.status("stop")["goodput"])


def torchrun_stepping(fleet: Fleet) -> list[bool]:
    """For each second, whether a step was done in the last two."""
    fleet.add_hosts(2 + sum(kind == "death" for kind, _ in MINUTE_FAULTS))
    for host in fleet.hosts:
        for other in fleet.hosts:
            host.add_name(other.address, other.name)
    output = fleet.folder / "torchrun.log"

    def join(host: Host) -> None:
        command = [str(Path(sys.executable).with_name("torchrun")), "--nnodes=1:2"]
        command += ["--max-restarts=20", "--rdzv-backend=c10d", f"--local-addr={host.address}"]
        command += [f"--rdzv-endpoint={fleet[0].name}", str(PEER), *MODEL, "--print-steps"]
        variables = {"GLOO_SOCKET_IFNAME": "eth0", "OMP_NUM_THREADS": "1"}
        variables["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
        with output.open("a") as log:
            host.start(*command, env=variables, stdout=log, stderr=subprocess.STDOUT)

    def steps() -> int:
        return int(output.read_text().count(" done"))

    def workers(host: Host) -> list[int]:
        return [pid for pid, line in host.processes(PEER.name).items() if "torchrun" not in line]

    for host in fleet.hosts[:2]:
        join(host)
    seconds_until(steps)
    for host in fleet.hosts[2:]:
        join(host)
    counts, start = [steps()] * 2, time.monotonic()
    for second in range(60 * len(MINUTE_FAULTS)):
        time.sleep(max(0, start + second + 1 - time.monotonic()))
        counts.append(steps())
        if second % 60 != 30:
            continue
        kind, place = MINUTE_FAULTS[second // 60]
        alive = [host for host in fleet.hosts[1:] if host.is_on()]
        victim = fleet[0] if place == 0 else max(alive, key=lambda host: len(workers(host)))
        if kind == "death" or workers(victim):
            plant(kind, victim, min(workers(victim), default=0))
    return [now > before for before, now in zip(counts, counts[2:], strict=False)]


def goodput(fleet: Fleet, rounds: int) -> list[Row]:
    work = "goodput with a rank or host killed each minute"
    return [Row(work, "%", [our_goodput(fleet)], None, 85, True)]


def torchrun_goodput(fleet: Fleet, rounds: int) -> list[Row]:
    stepping = torchrun_stepping(fleet)
    before, after = stepping[:-30], stepping[-25:]
    peer = "`torchrun --nnodes 1:2`: share of the time that it steps"
    return [
        Row(
            f"{peer}, until its first host dies", "%", [100 * sum(before) / len(before)], None, None
        ),
        Row("the same, after that", "%", [100 * sum(after) / len(after)], None, None),
    ]


def takeovers_among(fleet: Fleet, hosts: int, rounds: int) -> list[float]:
    prepare(fleet, hosts)
    flags = ("--procs", hosts - rounds, "--max-restarts", rounds, "--host-timeout", 5, "--detach")
    job = Job(fleet, fleet.launch("exec sleep 3000", *flags, timeout=600).out, "sleep")
    seconds = []
    for attempt in range(rounds):
        first = job.hosts(attempt)[0]
        time.sleep(3)
        start = time.perf_counter()
        die_silently(first)
        while not job.running_record(attempt + 1) and time.perf_counter() < start + 300:
            time.sleep(0.1)
        seconds.append(time.perf_counter() - start)
    job.status("stop")
    fleet.remove_hosts()
    return seconds


def takeover_at_scale(fleet: Fleet, rounds: int) -> list[Row]:
    few, many = (takeovers_among(fleet, hosts, rounds) for hosts in (8, 250))
    work = "from the first host's death until all ranks run again: 250 hosts against 8"
    return [Row(work, "s", many, few, 2)]
