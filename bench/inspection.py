"""What `stacks` takes, and what the sampling costs a rank."""

import statistics
import time
from pathlib import Path

from bench.comparisons import prepare
from bench.measure import Row, in_turn, timed
from tests.support.fleet import WITH_PYTHON, Fleet
from tests.support.waiting import eventually

DEEP_SLEEP = """import time
def descend(depth):
    descend(depth - 1) if depth else time.sleep(1000)
descend(40)
"""

TRAINING = """import torch, torch.distributed as dist
dist.init_process_group("gloo")
layers = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(8)))
model = torch.nn.parallel.DistributedDataParallel(layers)
print("training")
while True:
    model(torch.ones(64, 256)).sum().backward()
"""
SAMPLING_SECONDS = 20


def launch(fleet: Fleet, program: str, *flags: object) -> None:
    fleet.laptop.write("code/train.py", program)
    command = ("--detach", "--", "python", "train.py")
    fleet.run("launch", *WITH_PYTHON, "--workdir", "code", *flags, *command, timeout=900)


def stacks_64_hosts(fleet: Fleet, rounds: int) -> list[Row]:
    prepare(fleet, 64)
    launch(fleet, DEEP_SLEEP, "--timeout", 300)
    eventually(lambda: fleet.run("stacks", expect=None).out.startswith("ranks 0-63 "), 300)
    ours, peer = in_turn(
        rounds,
        lambda: timed(fleet, ["clusterctl", "stacks"]).seconds,
        lambda: timed(fleet, ["clusterctl", "run", "--", "true"]).seconds,
    )
    target = round(1.5 + 1 / statistics.median(peer), 2)
    return [Row("`stacks`, 64 hosts, beside `run -- true`", "s", ours, peer, target)]


def run_seconds(tasks: list[Path]) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def sampling_cost(fleet: Fleet, rounds: int) -> list[Row]:
    """Counts the time on a CPU, since a difference in speed of under 1% is lost in the noise."""
    prepare(fleet, 1)
    launch(fleet, TRAINING, "--hang-timeout", 600)
    eventually(lambda: fleet.status()["last_line"] == "training", 120)
    [pid] = fleet[0].processes("train.py")
    rank = Path(f"/proc/{pid}/task")
    # PyTorch names its own threads. Of the others, the hook's is the only one that sleeps by time.
    hook = eventually(
        lambda: [task for task in rank.iterdir() if "nanosleep" in (task / "wchan").read_text()]
    )
    [runner] = fleet[0].processes(" runner ")
    parts = {"inside it": hook, "in its runner": [Path(f"/proc/{runner}")]}
    shares: dict[str, list[float]] = {name: [] for name in parts}
    for _ in range(rounds):
        before = {name: run_seconds(tasks) for name, tasks in parts.items()}
        time.sleep(SAMPLING_SECONDS)
        for name, tasks in parts.items():
            shares[name].append(100 * (run_seconds(tasks) - before[name]) / SAMPLING_SECONDS)
    return [
        Row(f"sampling a PyTorch rank, {name}: share of a core", "%", values, None, 1)
        for name, values in shares.items()
    ]
