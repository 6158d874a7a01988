"""What a fault costs a job that restarts, and what a keeper costs while all is well."""

import os
import random
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.comparisons import PEER, prepare, prepare_pair
from bench.measure import Row, in_turn
from tests.support.fleet import RESNET, Fleet
from tests.support.host import Host
from tests.support.waiting import eventually

MODEL = ("--model", "resnet18", "--image-size", "32", "--batch-size", "2", "--steps", "1000000")
# The trainer prints its table's heading with its first step.
STEP_SEEN = re.compile(r"images/s +loss|step \d+ done")
FAULTS = 20
SEED = 4


def has_stepped(path_of: Callable[[], list[Path]]) -> Callable[[], bool]:
    return lambda: any(STEP_SEEN.search(path.read_text()) for path in path_of())


def seconds_until(condition: Callable[[], object]) -> float:
    start = time.perf_counter()
    while not condition():
        if time.perf_counter() - start > 300:
            raise RuntimeError("the job did not get going again")
        time.sleep(0.02)
    return time.perf_counter() - start


def our_restart(fleet: Fleet, command: list[object], program: str) -> float:
    job = fleet.run(command[0], "--max-restarts", 1, "--detach", *command[1:]).out.strip()

    def logs(attempt: int) -> Callable[[], list[Path]]:
        pattern = f".clusterctl/jobs/{job}/attempt-{attempt}/*/rank-0.log"
        return lambda: list(fleet[0].home.glob(pattern))

    eventually(has_stepped(logs(0)))
    time.sleep(2)
    os.kill(worker_on(fleet[1], program), signal.SIGSEGV)
    seconds = seconds_until(has_stepped(logs(1)))
    fleet.run("stop")
    return seconds


def worker_on(host: Host, program: str) -> int:
    launchers = ("torchrun", "clusterctl-rank")
    lines = host.processes(program).items()
    [pid] = [pid for pid, line in lines if not any(name in line for name in launchers)]
    return int(pid)


def torchrun_restart(fleet: Fleet, threads: int) -> float:
    output = fleet.folder / "torchrun.log"
    with output.open("w") as log:
        for host in fleet.hosts:
            command = [str(Path(sys.executable).with_name("torchrun")), "--nnodes=2"]
            command += ["--max-restarts=3", "--rdzv-backend=c10d", f"--local-addr={host.address}"]
            command += [f"--rdzv-endpoint={fleet[0].name}", str(PEER), *MODEL, "--print-steps"]
            variables = {"GLOO_SOCKET_IFNAME": "eth0", "OMP_NUM_THREADS": str(threads)}
            # With one store for all attempts, a restart can read stale addresses and fail again.
            variables["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
            host.start(*command, env=variables, stdout=log, stderr=subprocess.STDOUT)

    def first_steps() -> int:
        return int(output.read_text().count("step 1 done"))

    eventually(lambda: first_steps() == 1, 120)
    time.sleep(2)
    os.kill(worker_on(fleet[1], PEER.name), signal.SIGSEGV)
    seconds = seconds_until(lambda: first_steps() == 2)
    for host in fleet.hosts:
        host.kill(PEER.name)
    return seconds


def crash_to_next_step(fleet: Fleet, rounds: int) -> list[Row]:
    threads = prepare_pair(fleet)
    train: list[object] = ["train", "--synthetic", *MODEL, "--lr", 0.001, "--display-every", 1]
    train += ["--checkpoint-every", 5]
    launch: list[object] = ["launch", "--", sys.executable, PEER, *MODEL, "--print-steps"]
    ours, torchrun = in_turn(
        rounds,
        lambda: [
            our_restart(fleet, train, "/clusterctl-trainer "),
            our_restart(fleet, launch, PEER.name),
        ],
        lambda: torchrun_restart(fleet, threads),
    )
    trainer, script = [run[0] for run in ours], [run[1] for run in ours]
    work = "from a rank's crash to the next step"
    return [
        Row(f"{work}: `train`", "s", trainer, torchrun, 0.7),
        Row("the same, in seconds", "s", trainer, None, 10),
        Row(f"{work}: `launch` of the peer's own script", "s", script, torchrun, None),
    ]


def cpu_seconds_of(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def keeper_cost(fleet: Fleet, rounds: int) -> list[Row]:
    prepare(fleet, 2)
    fleet.run(
        "train",
        "--synthetic",
        *MODEL,
        "--lr",
        0.001,
        "--display-every",
        1,
        "--hang-timeout",
        60,
        "--detach",
    )
    fleet.await_step(2)
    pids = [*fleet[0].processes(" keeper "), *fleet[0].processes(" warden ")]
    shares = []
    for _ in range(rounds):
        before = sum(map(cpu_seconds_of, pids))
        time.sleep(5)
        shares.append(100 * (sum(map(cpu_seconds_of, pids)) - before) / 5)
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    peak_mb = sum(map(int, re.findall(r"VmHWM:\s+(\d+)", statuses))) * 1024 / 1e6
    work = "a keeper and its warden, under a rank that logs each step"
    return [
        Row(f"{work}: memory", "MB", [peak_mb], None, 15),
        Row(f"{work}: share of a core", "%", shares, None, 1),
    ]


def plant_fault(fleet: Fleet, hosts: list[str], chance: random.Random) -> tuple[str, int | None]:
    """Returns the host and the rank that should be blamed."""
    kind = chance.choice(["rank", "keeper", "host"])
    seat = chance.randrange(0 if kind == "rank" else 1, len(hosts))
    [host] = [host for host in fleet.hosts if host.name == hosts[seat]]
    if kind == "rank":
        os.kill(host.ranks()[seat], chance.choice([signal.SIGKILL, signal.SIGSEGV]))
        return host.name, seat
    if kind == "keeper":
        host.kill(" keeper ")
    else:
        host.power_off()
    return host.name, None


def hosts_at(fleet: Fleet, attempt: int, step: int) -> list[str]:
    """Waits until that attempt has reached that step, and returns its hosts."""

    def reached() -> list[str]:
        status = fleet.status("-w", fleet[0].name)
        if status["state"] not in ("running", "restarting"):
            raise RuntimeError(f"the job ended early: {status}")
        is_there = status["restarts"] == attempt and (status["step"] or 0) >= step
        return [host["name"] for host in status["hosts"]] if is_there else []

    return list(eventually(reached, 300))


def soak(fleet: Fleet, rounds: int) -> list[Row]:
    ranks, steps_between_faults = 3, 12
    prepare(fleet, ranks + FAULTS)
    job = [
        "train",
        "--procs",
        ranks,
        *RESNET,
        "--batch-size",
        2,
        "--lr",
        0.001,
        "--display-every",
        1,
    ]
    job += ["--checkpoint-every", 5, "--steps", steps_between_faults * (FAULTS + 4)]
    fleet.run(*job, "--save-weights", "calm", timeout=900)
    fleet.run(*job, "--save-weights", "disturbed", "--max-restarts", FAULTS, "--detach")

    chance = random.Random(SEED)
    culprits = []
    for attempt in range(FAULTS):
        hosts = hosts_at(fleet, attempt, steps_between_faults * (attempt + 1))
        time.sleep(chance.uniform(0, 0.3))
        culprits.append(plant_fault(fleet, hosts, chance))

    setbacks = fleet.run("wait", "--json", "-w", fleet[0].name, timeout=900).json["setbacks"]
    blamed = [(one["cause"]["host"], one["cause"]["rank"]) for one in setbacks]
    right = sum(one == other for one, other in zip(blamed, culprits, strict=True))
    calm, disturbed = ((fleet[0].home / name).read_bytes() for name in ("calm", "disturbed"))
    differing = sum(one != other for one, other in zip(calm, disturbed, strict=True))
    work = f"soak, {FAULTS} random kills of a rank, keeper or host"
    return [
        Row(f"{work}: right culprit", "times", [right], None, FAULTS, True),
        Row("its weights against an undisturbed run's", "bytes differ", [differing], None, 0),
    ]
