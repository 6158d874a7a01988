"""What run.sh checks once it has built the trainer. It needs only PyTorch and torchvision."""

import argparse
import json
import socket
import statistics
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path

import torch

from tests.support.paths import ROOT
from tests.trainer.harness import read_metrics, run, train
from tests.trainer.reference import (
    Job,
    assert_agreement,
    initial_weights,
    overall_error,
    run_reference,
    run_trainer,
)

# cuDNN picks its algorithms by timing them, so two processes round differently.
FP32_TOLERANCE = 2e-2
WITHOUT_TF32 = {"NVIDIA_TF32_OVERRIDE": "0"}


def fp32_equals_pytorch(job: Job, folder: Path) -> str:
    agreed = assert_agreement(job, folder, tolerance=FP32_TOLERANCE, **WITHOUT_TF32)
    return f"error {agreed.error_of(agreed.ranks[0]):.1e} of the update"


def larc_in_many_buckets_equals_pytorch(job: Job, folder: Path) -> str:
    job = replace(job, larc=True, lr=0.05, loss_scale=256)
    buckets = ["--fusion-threshold", 0]
    agreed = assert_agreement(job, folder, *buckets, tolerance=FP32_TOLERANCE, **WITHOUT_TF32)
    return f"error {agreed.error_of(agreed.ranks[0]):.1e} of the update"


def mixed_precision_is_as_exact_as_autocast(job: Job, folder: Path) -> str:
    job = replace(job, batch_size=16, steps=2)
    initial = initial_weights(job, folder)
    exact = run_reference(job, initial).weights
    precisions = {"fp16": 256}
    if job.device == "cpu" or torch.cuda.is_bf16_supported(including_emulation=False):
        precisions["bf16"] = 1
    notes = []
    for precision, loss_scale in precisions.items():
        mixed = replace(job, precision=precision, loss_scale=loss_scale)
        ours = overall_error(run_trainer(mixed, folder)[0].weights, exact, initial)
        theirs = overall_error(run_reference(mixed, initial).weights, exact, initial)
        notes.append(f"{precision} error {ours:.3f}, autocast {theirs:.3f}")
        assert ours < 2 * theirs, notes[-1]
    return "; ".join(notes)


def gradients_go_through_nccl(job: Job, folder: Path) -> str:
    log = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,COLL"}
    arguments = [*job.arguments(), "--fusion-threshold", 0]
    train(*arguments, ranks=job.ranks, NCCL_DEBUG_FILE=str(folder / "nccl.%p"), **log)
    sums = sum(path.read_text().count("AllReduce: opCount") for path in folder.glob("nccl.*"))
    # In each step, one for the loss and one for each of ResNet-18's parameters.
    expected = job.ranks * job.steps * (1 + 62)
    assert sums >= expected, f"NCCL logged {sums} all-reduces, not {expected}"
    return f"{sums} all-reduces logged"


def resnet50_learns_and_is_timed_beside_ddp(job: Job, folder: Path) -> str:
    size = ["--batch-size", 4, "--image-size", 64, "--steps", 10, "--precision", "fp32"]
    if job.device == "cuda":
        large = torch.cuda.get_device_properties(0).total_memory > 15000 << 20
        size = ["--batch-size", 256 if large else 128, "--steps", 60, "--precision", "fp16"]
        torch.cuda.empty_cache()
    shared = ["--model", "resnet50", "--device", job.device, *map(str, size)]

    train(*shared, "--display-every", 1, "--metrics-file", folder / "timed", ranks=job.ranks)
    metrics = read_metrics(folder / "timed")
    assert metrics[-1]["loss"] < metrics[0]["loss"], "the loss did not fall"
    ours = statistics.median(line["images_per_second"] for line in metrics if line["warm"])

    peer = run([*torchrun(job.ranks), str(ROOT / "bench/ddp_peer.py"), *shared])
    assert peer.returncode == 0, peer.stderr
    # NCCL may print after the result.
    result = [line for line in peer.stdout.splitlines() if line.startswith("{")][-1]
    theirs = json.loads(result)["images_per_second"]
    return f"{ours:.1f} images/s, DDP {theirs:.1f}: {ours / theirs:.2f}x ({' '.join(shared)})"


def torchrun(ranks: int) -> list[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    loopback = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *loopback]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    parser.add_argument("--ranks", type=int, required=True)
    job = Job(**vars(parser.parse_args()))
    torch.backends.cudnn.allow_tf32 = False
    torch.set_num_threads(1)

    checks = [
        fp32_equals_pytorch,
        larc_in_many_buckets_equals_pytorch,
        mixed_precision_is_as_exact_as_autocast,
        resnet50_learns_and_is_timed_beside_ddp,
    ]
    if job.device == "cuda":
        checks.insert(0, gradients_go_through_nccl)
        print(f"{job.ranks} NCCL rank(s) on {torch.cuda.get_device_name(0)}")
        if job.ranks == 1:
            print("with one rank NCCL moves no data, so sums between GPUs are not checked")
    else:
        print(f"a rehearsal on {job.ranks} CPU rank(s): CUDA and NCCL are not checked")

    failures = 0
    for check in checks:
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"ok    {check.__name__}: {check(job, Path(folder))}", flush=True)
            except Exception:  # GPU time is scarce, so one run reports every failure.
                print(f"FAIL  {check.__name__}\n{traceback.format_exc()}", flush=True)
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
