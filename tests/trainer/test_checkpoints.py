"""Checkpoints, and what must not cost the last good one."""

import os
import signal
import subprocess
import time
import zlib

import pytest
import torchvision
from safetensors import safe_open
from safetensors.torch import load_file

from tests.support.images import write_colours
from tests.support.waiting import eventually
from tests.trainer.harness import mpirun, read_metrics, run, started, train, trainer_command

# Small files, and dropout as one more thing that a resumed run has to repeat.
SQUEEZENET = ["--model", "squeezenet1_1", "--image-size", 24, "--batch-size", 4, "--lr", 0.003]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def generations(log):
    return sorted(int(path.name[5:]) for path in log.glob("checkpoints/*/step-*[0-9]"))


def file_of(log, step, name="weights"):
    [path] = log.glob(f"checkpoints/*/step-{step}/{name}.safetensors")
    return path


def flags(log, steps, *more):
    return [*SQUEEZENET, "--lr-decay", "none", "--log-dir", log, "--steps", steps, *more]


def two_generations(log):
    for steps in (2, 4):
        train(*flags(log, steps))
    assert generations(log) == [2, 4]


def test_python_loads_a_checkpoint_as_it_is_and_can_check_its_sum(log):
    train(*flags(log, 9, "--checkpoint-every", 2))
    assert len(generations(log)) == 2 and generations(log)[-1] == 9

    network = torchvision.models.squeezenet1_1()
    network.load_state_dict(load_file(file_of(log, 9)))
    assert load_file(file_of(log, 9, "optimizer")).keys() == dict(network.named_parameters()).keys()
    with safe_open(file_of(log, 9), "pt") as opened:
        metadata = opened.metadata()
    assert (metadata["checkpoint_format"], metadata["step"]) == ("1", "9")
    unclosed = file_of(log, 9).read_bytes().replace(metadata["crc32"].encode(), b"00000000", 1)
    assert f"{zlib.crc32(unclosed):08x}" == metadata["crc32"]


@pytest.mark.parametrize("steps_ahead", [0, 1])
def test_a_run_stopped_again_and_again_ends_with_the_same_bits(tmp_path, log, steps_ahead):
    data = write_colours(tmp_path / "data", train=7, val=30)
    job = ["--data", data, *SQUEEZENET, "--epochs", 20, "--warmup-epochs", 1, "--accumulate", 2]
    job += ["--loss-scale", "dynamic", "--augment", "strong", "--display-every", 1]
    train(*job, "--log-dir", tmp_path / "alone", "--metrics-file", tmp_path / "expected")

    job += ["--steps-ahead", steps_ahead]  # As on a GPU, which must change nothing.
    metrics = tmp_path / "metrics"
    for rows in (1, 2, 3, 2, 5):  # Epochs are three steps long, so some stops fall in a validation.
        with started(trainer_command(*job, "--log-dir", log, "--metrics-file", metrics)) as process:
            while rows:
                rows -= process.stdout.readline().endswith("%\n")
            process.send_signal(signal.SIGTERM)
            assert "its checkpoint is on 1 host" in process.stdout.read()
            assert process.wait(60) == -signal.SIGTERM
    train(*job, "--log-dir", log, "--metrics-file", metrics)

    for name in ("weights", "optimizer"):
        assert (
            file_of(log, 60, name).read_bytes()
            == file_of(tmp_path / "alone", 60, name).read_bytes()
        )
    [best], [expected_best] = (folder.glob("*/*/best-*") for folder in (log, tmp_path / "alone"))
    assert best.read_bytes() == expected_best.read_bytes()
    for field in ("loss", "validation_loss"):
        actual, expected = (
            [(line["step"], line[field]) for line in read_metrics(path) if line[field] is not None]
            for path in (metrics, tmp_path / "expected")
        )
        assert actual == expected


def test_ranks_that_run_ahead_stop_at_one_step_when_only_one_is_told_to(log):
    command = trainer_command(*flags(log, 10**6, "--steps-ahead", 1, "--display-every", 1))
    tell_pid = ["sh", "-c", 'echo pid $OMPI_COMM_WORLD_RANK $$; exec "$@"', "-"]
    with started([*mpirun(2), *tell_pid, *command]) as process:
        pids, rows = {}, 0
        while rows < 3 or len(pids) < 2:
            words = process.stdout.readline().split()
            assert words, process.stderr.read()
            rows += words[-1].endswith("%")
            pids |= {words[1]: int(words[2])} if words[0] == "pid" else {}
        os.kill(pids["1"], signal.SIGTERM)
        eventually(lambda: generations(log), what="a checkpoint")
    [stopped_at] = generations(log)
    train(*flags(log, stopped_at + 2), ranks=2)
    train(*flags(log / "alone", stopped_at + 2), ranks=2)
    resumed, alone = (load_file(file_of(one, stopped_at + 2)) for one in (log, log / "alone"))
    assert all(resumed[name].equal(alone[name]) for name in alone)


def test_kills_in_mid_write_never_cost_the_last_good_checkpoint(log):
    command = trainer_command(*flags(log, 10**6, "--checkpoint-every", 1))
    newest = 0
    for _ in range(4):
        with started(command) as process:
            eventually(lambda newest=newest: max(generations(log), default=0) > newest)
            deadline = time.monotonic() + 60
            while not list(log.glob("checkpoints/*/*.part/*")):
                assert process.poll() is None and time.monotonic() < deadline
            process.kill()
            output = process.stdout.read()
        assert "warning" not in output
        assert not newest or f"resuming from the checkpoint of step {newest}\n" in output
        newest = generations(log)[-1]
    train(*flags(log, newest + 1))
    assert not list(log.glob("**/*[.-]part*"))


@pytest.mark.parametrize("name", ["weights", "optimizer"])
@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: old[:-9] + b"\x55" * 9])
def test_a_damaged_checkpoint_is_named_and_the_older_one_serves(log, name, damage):
    two_generations(log)
    intact = file_of(log, 4, name).read_bytes()
    file_of(log, 4, name).write_bytes(damage(intact))
    result = train(*flags(log, 4))

    assert f"{file_of(log, 4, name)} is skipped" in result.stdout
    assert "resuming from the checkpoint of step 2" in result.stdout
    assert file_of(log, 4, name).read_bytes() == intact


def test_checkpoints_that_cannot_be_used_are_kept_until_clear_log(log):
    two_generations(log)
    other_model = run(trainer_command(*flags(log, 6, "--classes", 5)))
    assert "belongs to another model" in other_model.stderr and "--clear-log" in other_model.stderr
    for step in (2, 4):
        file_of(log, step).write_text("")
    damaged = run(trainer_command(*flags(log, 6)))
    assert damaged.returncode == 1 and "every checkpoint in" in damaged.stderr
    assert generations(log) == [2, 4]

    (log / "mine.txt").write_text("kept")
    assert "resuming" not in train(*flags(log, 1, "--clear-log")).stdout
    assert generations(log) == [1] and (log / "mine.txt").exists()


def test_a_full_disk_keeps_the_last_good_checkpoint_and_the_run_goes_on(tmp_path, log):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("a small disk needs root")
    two_generations(log)
    script = """mount -t tmpfs -o size=25m disk "$0.small"; cp -r "$0"/* "$0.small"
        "$@"; status=$?; rm -r "$0"/*; cp -r "$0.small"/* "$0"; exit $status"""
    (tmp_path / "log.small").mkdir()
    command = trainer_command(
        *flags(f"{log}.small", 9, "--checkpoint-every", 1, "--display-every", 1)
    )
    result = run(["unshare", "--mount", "sh", "-c", script, str(log), *command])

    assert (
        "the checkpoint of step 5 is not saved" in result.stdout and "\n      9 " in result.stdout
    )
    assert result.returncode == 1 and "No space left" in result.stderr
    assert not list(log.glob("**/*[.-]part*"))
    assert "resuming from the checkpoint of step 4" in train(*flags(log, 5)).stdout


def test_weights_that_are_not_finite_are_never_saved(log):
    explosive = ["--lr", 1000, "--weight-decay", 1, "--checkpoint-every", 1]
    assert run(trainer_command(*flags(log, 200, *explosive))).returncode == 1
    for step in generations(log):
        assert all(value.isfinite().all() for value in load_file(file_of(log, step)).values())


def test_two_jobs_cannot_share_a_log_folder(log):
    with started(trainer_command(*flags(log, 10**6, "--checkpoint-every", 5))):
        eventually(lambda: generations(log))
        second = run(trainer_command(*flags(log, 1, "--clear-log")))
        assert second.returncode == 1 and "another job is writing" in second.stderr
        assert generations(log)


def test_a_run_goes_on_at_the_same_epoch_with_more_ranks(tmp_path, log):
    job = ["--data", write_colours(tmp_path / "data"), *SQUEEZENET, "--log-dir", log]
    train(*job, "--epochs", 2)
    assert "the run is complete" in train(*job, "--epochs", 2).stdout
    train(
        *job, "--epochs", 3, "--display-every", 1, "--metrics-file", tmp_path / "metrics", ranks=2
    )
    metrics = read_metrics(tmp_path / "metrics")
    assert [line["epoch"] for line in metrics] == pytest.approx([7 / 3, 8 / 3, 3])
    assert [line["step"] for line in metrics] == [13, 14, 15] and metrics[-1]["validation_images"]
    assert "epoch 4: " in train(*job, "--epochs", 4, ranks=2).stdout and generations(log) == [
        15,
        18,
    ]
