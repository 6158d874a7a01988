"""stop, resume, and the copies of a checkpoint."""

import json
import os
import re
import signal

from tests.support.fleet import TINY
from tests.support.images import write_colours
from tests.support.waiting import eventually

QUICK = (*TINY, "--batch-size", 2, "--lr", 0.002)
REPORT = ("--display-every", 1)


def generations(host):
    found = host.home.glob(".clusterctl/jobs/*/checkpoints/*/step-*[0-9]")
    return {int(path.name[5:]): path for path in found}


def stop_and_get_step(fleet, *flags):
    status = fleet.run("stop", "--json", *flags).json
    assert status["state"] == "stopped" and status["step"] < status["total_steps"]
    return status["step"]


def fetched(fleet, job):
    return fleet.laptop.home / fleet.run("fetch", job, "--json").json["folder"]


def test_a_job_stopped_and_resumed_ends_with_the_same_bits(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        write_colours(host.home / "data", train=11)
    job = (
        "train",
        "--data",
        "data",
        "--model",
        "resnet18",
        "--batch-size",
        4,
        "--epochs",
        6,
        *REPORT,
    )
    fleet.run(*job, "--name", "stopped", "--detach")
    fleet.await_step(2)
    assert "is still running" in fleet.run("resume", expect=2).err
    step = stop_and_get_step(fleet)
    assert f"stopped at step {step}; its checkpoint is on 2 hosts" in fleet.run("tail").out
    fleet.assert_nothing_left()
    fleet.run(*job, "--name", "alone")

    assert f"step {step}, from node01" in fleet.run("resume", "stopped", "--dry-run").out
    assert f"resuming from the checkpoint of step {step}\n" in fleet.run("resume", "stopped").out
    status = fleet.status()
    assert (status["name"], status["state"], status["restarts"]) == ("stopped", "succeeded", 1)
    assert [job["name"] for job in fleet.run("ps", "--json").json["jobs"]] == ["stopped", "alone"]
    assert "has succeeded" in fleet.run("resume", expect=2).err

    stopped, alone = fetched(fleet, "stopped"), fetched(fleet, "alone")
    for name in ("last.safetensors", "best.safetensors"):
        assert (stopped / name).read_bytes() == (alone / name).read_bytes()
    lines = [json.loads(line) for line in (stopped / "metrics.jsonl").read_text().splitlines()]
    assert [line["step"] for line in lines if line["loss"] is not None] == list(range(1, 31))
    assert sorted(path.name for path in (stopped / "logs").iterdir()) == ["attempt-0", "attempt-1"]
    assert "does not belong to job" in fleet.run("fetch", "alone", "-o", stopped.name, expect=2).err


def test_a_spare_takes_the_first_hosts_place_and_the_newest_valid_copy_serves(make_fleet):
    fleet = make_fleet(5)
    job = ("train", *QUICK, *REPORT, "--steps", 80, "--checkpoint-every", 2)
    fleet.run(*job, "-w", "node[01-04]", "--name", "hit", "--detach")
    fleet.await_step(6)
    step = stop_and_get_step(fleet)
    assert [len(generations(host)) for host in fleet.hosts] == [2, 2, 2, 0, 0]
    copies = {
        (generations(host)[step] / "weights.safetensors").read_bytes() for host in fleet.hosts[:3]
    }
    assert len(copies) == 1

    fleet[0].stop_sshd()
    os.truncate(generations(fleet[1])[step] / "weights.safetensors", 1000)
    result = fleet.run("fetch", "--json", expect=1)
    assert result.json["missing"] == ["logs/attempt-0/rank-0.log"]
    assert "node02" in result.err and "checksum is wrong" in result.err
    assert {"host": "node03", "step": step}.items() <= result.json["files"][0].items()

    resumed = fleet.run("resume")
    assert "1 on node[02-05]" in resumed.err
    assert re.search(r"node02 .* is skipped: its checksum is wrong", resumed.out)
    assert f"resuming from the checkpoint of step {step}\n" in resumed.out
    fleet[0].start_sshd()
    assert fleet.status()["state"] == "succeeded", "the first host's older attempt was believed"
    fleet.run(*job, "-w", "node[01-04]", "--name", "alone")
    hit, alone = (fetched(fleet, name) / "last.safetensors" for name in ("hit", "alone"))
    assert hit.read_bytes() == alone.read_bytes()


def test_resume_after_a_crash_and_never_from_further_back_without_being_told(make_fleet):
    fleet = make_fleet(2)
    job = (*QUICK, *REPORT, "--steps", 10**6, "--checkpoint-every", 5)
    fleet.run("train", *job, "-w", "node01", "--procs", 2, "--detach")
    eventually(lambda: generations(fleet[0]))
    os.kill(fleet[0].ranks()[1], signal.SIGKILL)
    assert fleet.run("wait", "--json", expect=1).json["cause"]["rank"] == 1

    fleet[0].remove_runtime()
    fleet[0].hide(fleet.trainer)
    assert "cannot run it" in fleet.run("resume", expect=1).err
    fleet[0].sudo(f"umount {fleet.trainer}")
    fleet.run("resume", "--detach")
    fleet.await_step(max(generations(fleet[0])) + 1)
    assert fleet.status()["hosts"] == [{"name": "node01", "ranks": 2, "first_rank": 0, "gpus": 0}]
    stop_and_get_step(fleet)
    fleet.run("resume", "--clear-log", "--procs", 1, "--detach")
    fleet.await_step(1)
    assert "resuming" not in fleet.run("tail", "--no-follow", "-n", "all").out
    assert (fleet.status()["restarts"], fleet.status()["ranks"]) == (2, 1)


def test_a_checkpoint_that_is_out_of_reach_is_not_silently_given_up(make_fleet):
    fleet = make_fleet(4)
    fleet.run("train", *QUICK, *REPORT, "--steps", 10**6, "--detach")
    fleet.await_step(1)
    stop_and_get_step(fleet)
    error = fleet.run("resume", "-w", "node04", "--procs", 1, expect=1).err
    assert "node01 or node02 or node03 may have one" in error and "--clear-log" in error


def test_a_host_that_missed_clear_log_cannot_bring_the_old_run_back(make_fleet):
    fleet = make_fleet(2)
    job = ("train", *QUICK, "--log-dir", "runs")
    fleet.run(*job, "--steps", 9)
    fleet.run(*job, "--steps", 1, "--clear-log", "--procs", 1)
    assert "resuming from the checkpoint of step 1\n" in fleet.run(*job, "--steps", 2).out

    fleet.run("train", *QUICK, "--steps", 3)
    fleet.run("resume", "--clear-log", "--procs", 1, "-w", "node02")
    assert fleet.run("fetch", "--json").json["files"][0]["host"] == "node02"


def test_a_named_log_folder_carries_on_from_job_to_job(make_fleet):
    fleet = make_fleet(2, shared_home=True)
    job = ("train", *QUICK, "--log-dir", "~/runs/my run")
    fleet.run(*job, "--steps", 2)
    assert "resuming from the checkpoint of step 2" in fleet.run(*job, "--steps", 3).out
    assert re.search(r"last.safetensors +step 3", fleet.run("fetch").out)
    assert "resuming" not in fleet.run(*job, "--steps", 1, "--clear-log").out
    assert re.search(r"last.safetensors +step 1", fleet.run("fetch").out)


def test_stop_gives_ranks_the_grace_that_is_asked_for(make_fleet):
    fleet = make_fleet(2)
    script = "trap 'sleep 3; echo saved; exit' TERM; echo armed; while sleep 0.1; do :; done; wait"
    for grace, saved in [(60, True), (0, False)]:
        fleet.run("train", *fleet.use_program(script), "--detach")
        eventually(lambda: "armed" in fleet.run("tail", "--no-follow").out)
        fleet.run("stop", "--grace", grace, "-w", "node02")
        assert ("saved" in fleet.run("tail").out) == saved


def test_a_log_dir_is_refused_while_a_job_on_overlapping_hosts_uses_it(make_fleet):
    fleet = make_fleet(3)
    job = ("train", *QUICK, *REPORT, "--log-dir", "runs", "--steps", 1_000_000)
    fleet.run(*job, "-w", "node[01-02]", "--checkpoint-every", 2, "--detach")
    eventually(lambda: list(fleet[1].home.glob("runs/checkpoints/*/step-*[0-9]")), 120)
    [copy] = fleet[1].home.glob("runs/checkpoints/run-*")
    refusal = fleet.run(*job, "-w", "node[02-03]", "--clear-log", expect=1).err
    assert "another job is writing checkpoints" in refusal
    assert list(fleet[1].home.glob("runs/checkpoints/run-*")) == [copy]


def test_a_log_dir_is_refused_for_data_with_other_classes(make_fleet, tmp_path):
    fleet = make_fleet(1)
    data = fleet[0].copy_in(write_colours(tmp_path / "data"))
    job = ("train", "--data", data, "--model", "squeezenet1_1", "--image-size", 24)
    job += ("--batch-size", 2, "--lr", 0.001, "--log-dir", "runs")
    fleet.run(*job, "--steps", 2)
    [classes] = fleet[0].home.glob("runs/checkpoints/*/classes.txt")
    before = classes.read_text()
    for folder in list((fleet[0].state / "data").glob(f"*/{before.split()[0]}")):
        folder.rename(folder.with_name("other"))
    assert "classes with other names" in fleet.run(*job, "--steps", 4, expect=1).err
    assert classes.read_text() == before
