"""Checks of clusterctl itself on `localhost`, whose agent reads the real nvidia-smi."""

import json
import sys
from pathlib import Path

import torch

from tests.support.images import write_colours
from tests.support.paths import BIN
from tests.trainer.harness import run
from tests.trainer.reference import Job

WITH_TRAINER = ("--env", BIN.parent)
SUMS_ON_ITS_GPU = """import os, torch, torch.distributed as dist
on_gpu = torch.cuda.is_available()
dist.init_process_group("nccl" if on_gpu else "gloo")
one = torch.ones(1, device="cuda" if on_gpu else "cpu")
dist.all_reduce(one)
where = f"GPU-{torch.cuda.get_device_properties(0).uuid}" if on_gpu else "cpu"
print("sum", int(one), "on", where, [int(n) for n in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if n])
dist.destroy_process_group()"""


def clusterctl(folder: Path, command: str, *arguments: object) -> str:
    (folder / "hosts").write_text("localhost\n")
    words = ["clusterctl", command, "-f", folder / "hosts", "--timeout", 60, *arguments]
    result = run(list(map(str, words)), seconds=240, HOME=str(folder))
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def one_device(job: Job) -> tuple[str, int]:
    return ("--gpus" if job.device == "cuda" else "--procs", 1)


def check_sees_the_gpus_that_pytorch_does(job: Job, folder: Path) -> str:
    [host] = json.loads(clusterctl(folder, "check", "--json", *WITH_TRAINER))["hosts"]
    assert host["trainer"] == str(BIN / "clusterctl-trainer") and host["mpi_version"]
    if job.device == "cuda":
        cards = [torch.cuda.get_device_properties(n) for n in range(torch.cuda.device_count())]
        assert {gpu["uuid"] for gpu in host["gpus"]} >= {f"GPU-{card.uuid}" for card in cards}
        assert all(gpu["memory_mib"] for gpu in host["gpus"]) and host["driver_version"]
    findings = "; ".join(f"{one['check']}: {one['message']}" for one in host["findings"])
    return (
        f"{host['status']}, {len(host['gpus'])} GPUs, driver {host['driver_version']}; {findings}"
    )


def launch_gives_a_script_the_planned_gpu(job: Job, folder: Path) -> str:
    program = (*one_device(job), "--", sys.executable, "-c", SUMS_ON_ITS_GPU)
    expected = "sum 1 on cpu []"
    if job.device == "cuda":
        [planned] = json.loads(clusterctl(folder, "launch", "--dry-run", "--json", *program))[
            "hosts"
        ]
        [host] = json.loads(clusterctl(folder, "check", "--json"))["hosts"]
        expected = f"sum 1 on {host['gpus'][planned['gpus'][0]]['uuid']} {planned['gpus']}"
    said = clusterctl(folder, "launch", *program)
    assert expected in said, said
    return expected


def train_learns_images_and_fetch_brings_the_weights(job: Job, folder: Path) -> str:
    data = write_colours(folder / "data", train=32)
    recipe = ("--model", "resnet18", "--batch-size", 8, "--lr", 0.01, "--epochs", 4)
    said = clusterctl(folder, "train", *one_device(job), *WITH_TRAINER, "--data", data, *recipe)
    assert "top-1 100.00%" in said, said
    clusterctl(folder, "fetch", "-o", folder / "results")
    assert list((folder / "results").glob("*.safetensors"))
    return "top-1 100%"
