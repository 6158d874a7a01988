"""A job goes on when its first host dies, freezes, shuts down or is cut off."""

import os
import re
import signal
import subprocess
import tarfile
import time

import pytest

from tests.support.attempts import (
    QUICKLY,
    TRACED,
    assert_attempts_apart,
    await_attempt,
    cut_off,
    die_silently,
    finish,
    hosts_of,
    reachable,
    shut_down,
)
from tests.support.aws import Aws
from tests.support.fleet import ENDLESS, RESNET, TINY, said_by_rank
from tests.support.images import write_colours
from tests.support.waiting import eventually

TELL = ("--on-change", 'echo $(date +%s%N) "$CLUSTERCTL_STATE $CLUSTERCTL_ATTEMPT" >>told')


def told(fleet):
    files = [host.home / "told" for host in fleet.hosts]
    lines = sorted(line for one in files if one.exists() for line in one.read_text().splitlines())
    return [line.split(" ", 1)[1] for line in lines]


def members(archive):
    with tarfile.open(archive) as opened:
        return opened.getnames()


def await_safe_files(fleet):
    eventually(lambda: fleet.status(*reachable(fleet))["files"]["safe_generation"], 60)


@pytest.mark.parametrize(
    "fault, words",
    [
        (die_silently, "it was silent for 4 s"),
        (cut_off, "it was silent for 4 s"),
        (shut_down, "the host is shutting down"),
        (lambda host: host.kill(" shim "), "its shim was killed"),
    ],
    ids=["dies", "is-cut-off", "shuts-down", "loses-its-shim"],
)
def test_a_spare_replaces_the_first_host_with_its_files_and_each_state_is_told_once(
    make_fleet, fault, words
):
    fleet = make_fleet(3)
    script = f"""cd "$CLUSTERCTL_JOB_FOLDER"; echo found $(cat saved-* 2>/dev/null)
        [ $CLUSTERCTL_ATTEMPT != 0 ] || echo by-$RANK >saved-$RANK; {TRACED}"""
    fleet.launch(script, "--procs", 2, "--max-restarts", 1, *QUICKLY, *TELL, "--detach")
    eventually(lambda: fleet.status()["files"]["safe_bytes"] == 10, 60)
    fault(fleet[0])
    status = await_attempt(fleet, 1)
    assert hosts_of(status) == ["node03", "node02"]
    [restart] = status["setbacks"]
    assert restart["cause"]["host"] == "node01" and words in restart["cause"]["message"]
    assert_attempts_apart(fleet, 2)
    assert finish(fleet)["state"] == "succeeded"
    said = said_by_rank(fleet.run("tail", "-n", "all", *reachable(fleet)).out)
    assert [lines[0] for lines in said.values()] == ["found by-0 by-1"] * 2
    eventually(lambda: not any(host.is_on() and host.processes() for host in fleet.hosts), 40)
    assert told(fleet) == ["running 0", "restarting 0", "running 1", "succeeded 1"]


def test_a_trainer_that_loses_its_first_host_twice_ends_with_the_same_bits(make_fleet):
    fleet = make_fleet(4)
    fleet[2].rename_interface("eth0", "eno1")
    job = ("train", "--procs", 2, *RESNET, "--batch-size", 2, "--lr", 0.001, "--steps", 24)
    job += ("--display-every", 1, "--checkpoint-every", 4, "--clear-log", "--save-weights", "w")
    fleet.run(*job)
    fleet.run(*job, "--max-restarts", 2, *QUICKLY, "--output", "out", "--detach")
    tail = fleet.start("tail", "-n", "all", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    for attempt, fault in enumerate([die_silently, shut_down]):
        first = hosts_of(await_attempt(fleet, attempt))[0]
        step = 6 * attempt + 6
        eventually(lambda step=step: (fleet.status(*reachable(fleet))["step"] or 0) >= step, 120)
        fault(next(host for host in fleet.hosts if host.name == first))
    status = fleet.run("wait", "--json", *reachable(fleet)).json
    assert [one["spares"] for one in status["setbacks"]] == [
        {"node01": "node03"},
        {"node03": "node04"},
    ]
    assert (fleet[3].home / "w").read_bytes() == (fleet[0].home / "w").read_bytes()
    assert members(fleet.laptop.home / f"out/{status['job']}/output/model.tar.gz")
    assert b"node04 rank 0 | resuming from the checkpoint" in tail.communicate(timeout=60)[0]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_supervisor_that_is_killed_or_frozen_is_replaced_without_a_spare(make_fleet, how):
    fleet = make_fleet(2)
    fleet.launch(TRACED, "--max-restarts", 1, *QUICKLY, "--detach")
    fleet[0].kill(" supervisor ", how)
    status = await_attempt(fleet, 1)
    assert hosts_of(status) == ["node01", "node02"]
    assert "supervisor was killed, or was frozen" in status["setbacks"][0]["cause"]["message"]
    assert_attempts_apart(fleet, 2)
    fleet.run("stop")
    fleet.assert_nothing_left()


def test_a_job_that_cannot_restart_still_gets_its_cause_and_output_from_the_others(make_fleet):
    fleet = make_fleet(3)
    script = 'cd "$CLUSTERCTL_JOB_FOLDER"; mkdir -p model; echo x >model/part-$RANK; sleep 1000'
    job = fleet.launch(
        script, "--output", "out", "--host-timeout", 2, *TELL, "--detach"
    ).out.strip()
    await_safe_files(fleet)
    die_silently(fleet[0])
    result = fleet.run("wait", "--json", *reachable(fleet), expect=1)
    assert (result.json["state"], result.json["cause"]["host"]) == ("failed", "node01")
    assert "it lacks the files of node01" in result.err
    assert {"part-1", "part-2"} <= set(
        members(fleet.laptop.home / f"out/{job}/output/model.tar.gz")
    )
    assert told(fleet) == ["running 0", "failed 0"]


def test_a_host_that_was_only_away_becomes_a_spare_again(make_fleet):
    fleet = make_fleet(3)
    fleet.launch(TRACED, "--procs", 2, "--max-restarts", 2, *QUICKLY, "--detach")
    cut_off(fleet[0])
    await_attempt(fleet, 1)
    fleet[0].open_firewall()
    assert fleet.status("-w", "node01")["state"] == "unknown"
    die_silently(fleet[1])
    assert hosts_of(await_attempt(fleet, 2)) == ["node03", "node01"]
    assert_attempts_apart(fleet, 3)
    assert finish(fleet)["state"] == "succeeded"


def test_a_job_outlives_most_of_its_members_if_they_go_one_at_a_time(make_fleet):
    fleet = make_fleet(6)
    fleet.launch(TRACED, "--procs", 2, "--max-restarts", 4, "--detach")
    for attempt in range(4):
        victim = hosts_of(await_attempt(fleet, attempt))[attempt % 2]
        shut_down(next(host for host in fleet.hosts if host.name == victim))
    assert sorted(hosts_of(await_attempt(fleet, 4))) == ["node05", "node06"]
    assert finish(fleet)["state"] == "succeeded"


def test_members_that_died_stop_counting_although_the_supervisor_keeps_changing(make_fleet):
    fleet = make_fleet(8)
    fleet.launch(TRACED, "--procs", 2, "--max-restarts", 6, "--host-timeout", 2, "--detach")
    for attempt in range(4):
        victim = hosts_of(await_attempt(fleet, attempt))[0]
        time.sleep(4)  # So four deaths take longer than a member is waited for, and each term less.
        die_silently(next(host for host in fleet.hosts if host.name == victim))
    await_attempt(fleet, 4, limit=30)
    assert_attempts_apart(fleet, 5)


def test_a_job_does_not_start_again_from_nothing_when_every_copy_is_gone(make_fleet):
    fleet = make_fleet(5)
    script = f'echo x >"$CLUSTERCTL_JOB_FOLDER/saved"; {TRACED}'
    fleet.launch(script, "--procs", 2, "--max-restarts", 3, *QUICKLY, "--detach")
    await_safe_files(fleet)
    cut_off(fleet[0], fleet[1])
    status = fleet.run("wait", "--json", expect=1).json
    assert status["state"] == "failed" and "newest checkpoint is gone" in status["gave_up"]
    assert_attempts_apart(fleet, 1)


def test_a_range_starts_with_what_is_free_shrinks_and_grows_at_resume(make_fleet):
    fleet = make_fleet(4)
    fleet.write_hostfile("node[01-04] slots=2\n")
    flags = ("--procs", "4:8", "--max-restarts", 5, *QUICKLY, "--detach")
    plan = fleet.launch(TRACED, *flags, "-x", "node04").err
    assert re.search(r"survives +the loss of any one host", plan)
    assert await_attempt(fleet, 0)["ranks"] == 6
    die_silently(fleet[0])
    status = await_attempt(fleet, 1)
    assert (hosts_of(status), status["ranks"]) == (["node03", "node02"], 4)
    log = ("tail", "--no-follow", "-n", "all", *reachable(fleet))
    eventually(lambda: len(said_by_rank(fleet.run(*log).out)) == 4)
    assert said_by_rank(fleet.run(*log).out) == {rank: [f"up 1 {rank} of 4"] for rank in range(4)}
    fleet[1].kill(" runner ")
    assert "no spare is left" in fleet.run("wait", *reachable(fleet), expect=1).out
    fleet.run("resume", "--detach", *reachable(fleet))
    assert [one["ranks"] for one in await_attempt(fleet, 2)["attempts"]] == [6, 4, 6]
    assert_attempts_apart(fleet, 3)


def test_a_trainer_that_shrinks_keeps_its_epoch_and_says_what_it_did(make_fleet):
    fleet = make_fleet(3)
    for host in fleet.hosts:
        write_colours(host.home / "data", train=12)
    job = ("train", "--data", "data", *TINY[1:5], "--batch-size", 2, "--epochs", 100_000)
    job += ("--display-every", 1, "--checkpoint-every", 2)
    fleet.run(*job, "--procs", "2:3", "--max-restarts", 1, "--detach")
    fleet.await_step(8)
    shut_down(fleet[0])
    assert await_attempt(fleet, 1)["ranks"] == 2
    log = ("tail", "--no-follow", "-n", "all", *reachable(fleet))
    line = eventually(lambda: re.search("a step now has .*", fleet.run(*log).out), 60)[0]
    epoch = re.search(r"4 images in place of 6 \(2 a rank\), .* at epoch ([\d.]+);", line)[1]
    step = re.search(r"checkpoint of step (\d+)", fleet.run(*log).out)[1]
    assert float(epoch) == pytest.approx(int(step) / 6, abs=0.06)  # To half a step.
    assert "the peak rate follows the batch, from 0.002344 to 0.001563" in line


def test_what_a_rank_saves_at_its_hosts_shutdown_is_there_after_the_takeover(make_fleet):
    fleet = make_fleet(2)
    script = """cd $CLUSTERCTL_JOB_FOLDER; [ $CLUSTERCTL_ATTEMPT = 0 ] || exec cat saved
        [ $RANK = 0 ] && trap 'trap "" TERM; sleep 1; echo last >saved; exit 0' TERM
        touch ~/armed; while :; do sleep 1; done"""
    fleet.launch(script, "--procs", "1:2", "--max-restarts", 1, "--detach")
    eventually((fleet[0].home / "armed").exists)
    shut_down(fleet[0])
    fleet.run("wait", *reachable(fleet))
    assert said_by_rank(fleet.run("tail", *reachable(fleet)).out) == {0: ["last"]}


def test_a_shutdown_that_ends_mpirun_does_not_use_up_the_grace(make_fleet):
    fleet = make_fleet(3)
    fleet.run("train", *ENDLESS, "--procs", 2, "--max-restarts", 1, "--detach")
    fleet.await_step(2)
    fleet[1].kill("", signal.SIGTERM)
    # Its ranks get 10 s, which is waited out only if some process stays.
    assert await_attempt(fleet, 1)["attempts"][1]["waited"] < 10


def test_the_history_gives_each_attempts_cause_and_cost_and_the_goodput(make_fleet):
    fleet = make_fleet(2)
    script = f"""[ $CLUSTERCTL_ATTEMPT != 0 ] || {{
        sleep 2; echo x >"$CLUSTERCTL_JOB_FOLDER/saved-$RANK"; sleep 5; touch ~/ripe; }}; {TRACED}"""
    fleet.launch(script, "--max-restarts", 1, "--detach")
    eventually((fleet[1].home / "ripe").exists, 60)
    os.kill(min(fleet[1].processes("sh -c")), signal.SIGKILL)
    await_attempt(fleet, 1)
    status = finish(fleet)
    first, second = status["attempts"]
    assert 4.5 < first["unsaved"] <= first["ran"] - 1.5 and second["unsaved"] == 0
    whole = sum(one["waited"] + one["ran"] for one in (first, second))
    assert whole == pytest.approx(status["ended"] - status["started"], abs=3)
    kept = first["ran"] - first["unsaved"] + second["ran"]
    assert status["goodput"] == pytest.approx(kept / whole, abs=0.01)
    shown = fleet.run("status").out
    assert re.search(r"attempt 0: node02: .*\n +2 ranks ran for .* not saved; the next ran", shown)
    assert f"{100 * status['goodput']:.1f}% of its time" in shown


def test_the_hosts_go_on_sending_to_s3_after_a_takeover(make_fleet):
    fleet = make_fleet(3)
    aws = Aws(fleet)
    aws.put({})
    for host in fleet.hosts:
        aws.give_cli(host)
    script = """cd "$CLUSTERCTL_JOB_FOLDER"; mkdir -p model; [ $RANK = 1 ] && exit
        echo $CLUSTERCTL_ATTEMPT >>model/by; [ $CLUSTERCTL_ATTEMPT = 1 ] || sleep 1000"""
    flags = ("--procs", 2, "--max-restarts", 1, *QUICKLY, "--output", "s3://lab/jobs", "--detach")
    job = fleet.launch(script, *flags).out.strip()
    await_safe_files(fleet)
    die_silently(fleet[0])
    eventually(lambda: not fleet[1].processes() and not fleet[2].processes(), 120)
    with tarfile.open(aws.download(f"jobs/{job}/output/model.tar.gz")) as archive:
        assert archive.extractfile("by").read() == b"0\n1\n"
    assert fleet.status(*reachable(fleet))["state"] == "succeeded"
