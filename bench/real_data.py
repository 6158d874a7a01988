"""The trainer on image files, beside torchvision and DDP on the same files."""

import json
import os
import statistics
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bench.comparisons import peer_speed_in, prepare_pair, torchrun_over_ssh
from bench.measure import Row, in_turn, timed
from tests.support.fleet import Fleet
from tests.support.images import photo
from tests.support.paths import HELPERS

TORCHVISION = Path(__file__).resolve().with_name("torchvision_input.py")


def write_photos(folder: Path, classes: int, each: int) -> None:
    """500 x 375, at about 100 kB a file, as ImageNet has."""
    for label in range(classes):
        (folder / f"train/n{label:04}").mkdir(parents=True)
        for number in range(each):
            image = photo((500, 375), label * each + number)
            image.save(folder / f"train/n{label:04}/{number}.JPEG", quality=96)


def input_pipeline(fleet: Fleet, rounds: int) -> list[Row]:
    write_photos(fleet.laptop.home / "data", 10, 32)
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    ours, peer = in_turn(
        rounds,
        lambda: float(timed(fleet, [*one_core, HELPERS / "input-rate", "data", 60]).output),
        lambda: float(timed(fleet, [*one_core, sys.executable, TORCHVISION, "data", 60]).output),
    )
    return [Row("input pipeline on one core, 500 × 375 JPEGs", "images/s", ours, peer, 1.5, True)]


def with_peak_mb[T](fleet: Fleet, program: str, work: Callable[[], T]) -> tuple[T, float]:
    """The largest share of memory (PSS) that one host's rank held, with its data workers."""
    done, samples = threading.Event(), [0.0]

    def kibibytes_of(pid: int) -> int:
        with suppress(OSError, IndexError):
            return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        return 0

    def watch() -> None:
        while not done.wait(0.5):
            for host in fleet.hosts:
                lines = host.processes(program).items()
                pids = [
                    pid for pid, line in lines if "torchrun" not in line and "mpirun" not in line
                ]
                samples.append(sum(map(kibibytes_of, pids)) * 1024 / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return work(), max(samples)
    finally:
        done.set()
        watcher.join()


def metrics_of(fleet: Fleet) -> list[dict[str, float]]:
    path = next(fleet[0].home.glob(f".clusterctl/jobs/{fleet.status()['job']}/*/*/metrics.jsonl"))
    return [json.loads(line) for line in path.read_text().splitlines()]


def end_to_end(fleet: Fleet, rounds: int) -> list[Row]:
    threads = prepare_pair(fleet)
    for host in fleet.hosts:
        write_photos(host.home / "data", 10, 32)
    options = ["--data", "data", "--model", "resnet50", "--batch-size", "16", "--steps", "8"]
    checkpoint_step = 5
    ours = ["clusterctl", "train", *options, "--display-every", 1]
    ours += ["--checkpoint-every", checkpoint_step]

    def our_run() -> list[dict[str, float]]:
        timed(fleet, ours)
        return metrics_of(fleet)

    runs, peers = in_turn(
        rounds,
        lambda: with_peak_mb(fleet, "clusterctl-trainer", our_run),
        lambda: with_peak_mb(fleet, "ddp_peer", lambda: torchrun_over_ssh(fleet, options, threads)),
    )
    speeds = [statistics.median(line["images_per_second"] for line in run[1:]) for run, _ in runs]
    steps = [32 / speed for speed in speeds]
    # The row after a checkpoint holds its pause, and the cores that its writing took.
    after = [run[checkpoint_step] for run, _ in runs]
    lost = [32 / line["images_per_second"] - step for line, step in zip(after, steps, strict=True)]
    work = "ResNet-50 on those JPEGs, 2 hosts"
    return [
        Row(work, "images/s", speeds, [peer_speed_in(run) for run, _ in peers], 1.1, True),
        Row(f"{work}: memory a rank", "MB", [mb for _, mb in runs], [mb for _, mb in peers], 1),
        Row(
            "a checkpoint's pause, against one step",
            "s",
            [a["checkpoint_seconds"] for a in after],
            steps,
            1,
        ),
        Row("all the time that a checkpoint costs, against one step", "s", lost, steps, 1),
    ]


def million_files(fleet: Fleet, rounds: int) -> list[Row]:
    fleet.add_hosts(1)
    train = fleet[0].home / "data/train"
    write_photos(train.parent, 1, 1)
    content = (train / "n0000/0.JPEG").read_bytes()
    for label in range(1000):
        folder = train / f"n{label:04}"
        folder.mkdir(exist_ok=True)
        (folder / "0.JPEG").write_bytes(content)
        for number in range(1, 1000):
            os.link(folder / "0.JPEG", folder / f"n{label:08}_{number}.JPEG")
    one_step = ["clusterctl", "train", "--data", "data", "--model", "resnet18", "--image-size", 32]
    one_step += ["--steps", 1]
    listing = [sys.executable, TORCHVISION, "data", "list"]

    def check() -> float:
        run = timed(fleet, [*one_step, "--dry-run"])
        if "1000000 images" not in run.output:
            raise RuntimeError(run.output)
        return run.seconds

    checks, peer = in_turn(rounds, check, lambda: float(fleet[0].sh(" ".join(map(str, listing)))))
    whole = [timed(fleet, one_step).seconds for _ in range(rounds)]
    return [
        Row(
            "a million files: the check before launch, against `ImageFolder`",
            "s",
            checks,
            peer,
            None,
        ),
        Row("a million files: one tiny step, command to exit", "s", whole, None, None),
    ]
