"""What a fault costs a job that restarts, and what a runner costs while all is well."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.comparisons import PEER, prepare, prepare_pair
from bench.measure import Row, in_turn
from tests.support.fleet import Fleet
from tests.support.host import Host
from tests.support.waiting import eventually

MODEL = ("--model", "resnet18", "--image-size", "32", "--batch-size", "2", "--steps", "1000000")
# The trainer prints its table's heading with its first step.
STEP_SEEN = re.compile(r"images/s +loss|step \d+ done")


def has_stepped(path_of: Callable[[], list[Path]]) -> Callable[[], bool]:
    return lambda: any(STEP_SEEN.search(path.read_text()) for path in path_of())


def seconds_until(condition: Callable[[], object], limit: float = 300) -> float:
    start = time.perf_counter()
    while not condition():
        if time.perf_counter() - start > limit:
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


def runner_cost(fleet: Fleet, rounds: int) -> list[Row]:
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
    pids = [*fleet[0].processes(" runner "), *fleet[0].processes(" shim ")]
    shares = []
    for _ in range(rounds):
        before = sum(map(cpu_seconds_of, pids))
        time.sleep(5)
        shares.append(100 * (sum(map(cpu_seconds_of, pids)) - before) / 5)
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    peak_mb = sum(map(int, re.findall(r"VmHWM:\s+(\d+)", statuses))) * 1024 / 1e6
    # On the second host, where no supervisor shares the agent's code with them.
    pids = [*fleet[1].processes(" runner "), *fleet[1].processes(" shim ")]
    totals = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    proportional_mb = sum(map(int, re.findall(r"^Pss:\s+(\d+)", totals, re.M))) * 1024 / 1e6
    work = "a runner and its shim, under a rank that logs each step"
    return [
        Row(f"{work}: memory", "MB", [peak_mb], None, 15),
        Row("the same, with shared pages counted once", "MB", [proportional_mb], None, 15),
        Row(f"{work}: share of a core", "%", shares, None, 1),
    ]
