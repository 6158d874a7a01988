"""What a run prints, how long it lasts, and what it refuses."""

import re
import shutil
import time

import pytest

from tests.trainer.harness import TINY, TRAINER, mpirun, read_metrics, run, train, trainer_command

IMAGES_PER_EPOCH = 1_281_167


def test_a_default_run_reports_a_falling_loss(tmp_path):
    path = tmp_path / "metrics.jsonl"
    result = train(*TINY, "--steps", 20, ranks=2, CLUSTERCTL_METRICS_FILE=str(path))
    metrics = read_metrics(path)
    first, last = metrics[0], metrics[-1]

    assert (first["step"], last["step"]) == (1, 20)
    assert [line["warm"] for line in metrics] == [False] + [True] * (len(metrics) - 1)
    assert all(line["schema"] == 1 and line["total_steps"] == 20 for line in metrics)
    assert first["lr"] == pytest.approx(0.1 * 16 / 256)
    assert last["lr"] == pytest.approx((first["lr"] - 1e-5) / 20**2 + 1e-5)
    assert last["epoch"] == pytest.approx(20 * 16 / IMAGES_PER_EPOCH)
    assert last["loss"] < first["loss"] / 2

    start_line = "training resnet18 on 2 CPU ranks: synthetic 32 px, batch 8 a rank, fp32"
    lines = result.stdout.splitlines()
    header, *rows = [line.split() for line in lines if line != start_line]
    assert lines.count(start_line) == 2
    assert header == ["step", "epoch", "images/s", "loss", "lr", "data", "compute", "wait"]
    assert [int(row[0]) for row in rows] == [line["step"] for line in metrics]
    assert float(rows[-1][3]) == pytest.approx(last["loss"], abs=1e-4)


def test_ranks_agree_on_how_many_steps_fit_the_seconds(tmp_path):
    path = tmp_path / "metrics.jsonl"
    start = time.monotonic()
    train(*TINY, "--seconds", 3, "--display-every", 1, "--metrics-file", path, ranks=2)
    wall_seconds = time.monotonic() - start
    metrics = read_metrics(path)

    assert metrics[-1]["step"] == metrics[-1]["total_steps"]
    # Loose, because a busy machine changes speed; the unit tests check the arithmetic.
    assert 1 < sum(16 / line["images_per_second"] for line in metrics) < min(wall_seconds, 12)


def test_epochs_and_warm_up_follow_imagenets_size(tmp_path):
    path = tmp_path / "metrics.jsonl"
    epochs_per_step = 8 / IMAGES_PER_EPOCH
    length = ["--epochs", 4 * epochs_per_step, "--warmup-epochs", 2 * epochs_per_step]
    rates = ["--larc", "--warmup-lr", 0.1, "--lr-decay", "cosine"]
    train(*TINY, *length, *rates, "--display-every", 1, "--metrics-file", path)

    assert [line["lr"] for line in read_metrics(path)] == pytest.approx([0.1, 1.9, 3.7, 1.85])


def test_a_loss_that_is_not_finite_ends_the_run(tmp_path):
    path = tmp_path / "metrics.jsonl"
    explosive = ["--lr", 1000, "--weight-decay", 1, "--steps", 200, "--metrics-file", path]
    result = run(trainer_command(*TINY, *explosive))
    last = read_metrics(path)[-1]

    assert result.returncode == 1
    assert last["loss"] is None
    assert result.stderr.splitlines()[-2:] == [
        f"error: the loss is no longer finite at step {last['step']}",
        "fix: lower --lr, or add --warmup-epochs",
    ]


def test_a_loss_scale_that_always_overflows_ends_the_run():
    small = ["--model", "resnet18", "--image-size", 8, "--batch-size", 2, "--steps", 2]
    result = run(trainer_command(*small, "--precision", "fp16", "--loss-scale", 1e12))

    assert result.returncode == 1
    assert "warning: step 1 is skipped" in result.stdout
    assert "fix: lower --loss-scale" in result.stderr


@pytest.mark.parametrize(("launcher", "fix"), [([], "linked with"), (mpirun(2), "same number")])
def test_another_world_size_than_planned_is_refused(launcher, fix):
    result = run(launcher + trainer_command(*TINY, "--world-size", 4))

    assert result.returncode == 1
    assert (
        f"error: the job was planned for 4 ranks, but has {2 if launcher else 1}" in result.stderr
    )
    assert fix in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "message"),
    [
        (["--steps", "many"], {}, 2, "--steps takes a whole number from 1 to"),
        ([], {"OMP_NUM_THREADS": "0"}, 2, "OMP_NUM_THREADS is '0'"),
        (["--device", "cuda"], {"CUDA_VISIBLE_DEVICES": ""}, 1, "CUDA"),
        (["--metrics-file", "{folder}/no/m"], {}, 1, "no/m: No such file or directory"),
        (["--save-weights", "{folder}/no/w"], {}, 1, "no/w: No such file or directory"),
        (["--save-weights", "{folder}"], {}, 1, "not a regular file"),
    ],
)
def test_bad_input_is_refused_before_any_step(tmp_path, arguments, variables, status, message):
    words = [word.format(folder=tmp_path) for word in arguments]
    result = run(trainer_command(*TINY, *words), **variables)

    assert result.returncode == status
    assert result.stderr.startswith("error: ")
    assert message in result.stderr
    assert "images/s" not in result.stdout


def test_running_out_of_memory_names_the_fix():
    limit = ["prlimit", f"--as={16 << 30}"]
    result = run(limit + trainer_command(*TINY, "--batch-size", 4096, "--image-size", 4096))

    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "error: out of memory",
        "fix: lower --batch-size or --image-size",
    ]


def test_a_dynamic_loss_scale_falls_until_the_gradients_fit(tmp_path):
    small = ["--model", "resnet18", "--image-size", 8, "--batch-size", 2, "--steps", 14]
    report = ["--display-every", 1, "--metrics-file", tmp_path / "metrics"]
    result = train(*small, "--precision", "fp16", "--loss-scale", "dynamic", *report)
    metrics = read_metrics(tmp_path / "metrics")

    skipped = result.stdout.count("the loss scale is halved")
    assert skipped > 0 and [line["loss_scale"] for line in metrics[:2]] == [65536, 32768]
    assert metrics[1]["loss"] == metrics[0]["loss"] > metrics[-1]["loss"]


def test_the_largest_batch_follows_the_memory_that_is_left():
    sizes = []
    for mebibytes in (2500, 3500):
        job = ["--model", "squeezenet1_1", "--batch-size", "max", "--steps", 1]
        result = run(["prlimit", f"--as={mebibytes << 20}", *trainer_command(*job)])
        assert result.returncode == 0, result.stderr
        sizes.append(int(re.search(r"batch (\d+) a rank \(the largest", result.stdout)[1]))
    # Three quarters of 1,000 MiB, at about 16 MiB an image; each size is rounded down to 8s.
    assert 32 <= sizes[1] - sizes[0] <= 64


def test_it_runs_with_nothing_activated_and_loads_no_cuda():
    bare = [shutil.which("env"), "-i", "AWS_EC2_METADATA_DISABLED=true"]
    assert "--fusion-threshold" in run([*bare, str(TRAINER), "--help"]).stdout
    libraries = run([*bare, "LD_TRACE_LOADED_OBJECTS=1", str(TRAINER)]).stdout
    assert "libmpi.so" in libraries
    assert "libcudart" not in libraries
