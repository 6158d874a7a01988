"""A job never runs twice, and a command says what it cannot know."""

import fcntl
import os
import re
import signal
import subprocess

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
)
from tests.support.gpus import report_of
from tests.support.waiting import eventually

ELASTIC = ("--procs", 2, "--max-restarts", 3, *QUICKLY, "--detach")


def await_state(fleet, state, *flags):
    eventually(lambda: fleet.status(*flags)["state"] == state, 60, f"the state {state}")


def test_a_replaced_host_alone_cannot_resume_or_stop_the_job(make_fleet):
    fleet = make_fleet(3)
    job = fleet.launch(TRACED, *ELASTIC).out.strip()
    fleet[1].kill(" runner ")
    await_attempt(fleet, 1)
    eventually(lambda: not fleet[1].processes())
    alone = ("-w", "node02")
    assert "unknown" in fleet.run("status", *alone, expect=1).out
    refusal = fleet.run("resume", "--procs", 1, *alone, expect=1).err
    assert "may be running on node[01,03]" in refusal and "--force" in refusal
    assert "may not have stopped" in fleet.run("stop", job, *alone, expect=1).err
    assert finish(fleet)["restarts"] == 1
    assert_attempts_apart(fleet, 2)


def test_resume_is_refused_where_the_hosts_that_are_cut_off_go_on(make_fleet):
    fleet = make_fleet(5)
    job = fleet.launch(TRACED, *ELASTIC).out.strip()
    cut_off(fleet[1], fleet[4])
    minority = ("-w", "node02,node05")
    await_state(fleet, "unknown", *minority)
    assert "may be running on" in fleet.run("resume", *minority, expect=1).err
    assert "may not have stopped" in fleet.run("stop", job, *minority, expect=1).err
    assert hosts_of(await_attempt(fleet, 1)) == ["node01", "node03"]
    assert_attempts_apart(fleet, 2)


def test_resume_on_a_majority_ends_the_side_that_has_the_supervisor_first(make_fleet):
    fleet = make_fleet(2)
    fleet.launch(TRACED, "--host-timeout", 3, "--detach")
    cut_off(fleet[0])
    await_state(fleet, "unknown", "-w", "node02")
    resumed = fleet.run("resume", "--procs", 1, "-w", "node02", "--detach")
    assert "until any ranks that still run on node01 have ended" in resumed.err
    eventually(lambda: not fleet[0].processes(), 40)
    assert_attempts_apart(fleet, 2)
    assert hosts_of(fleet.status()) == ["node02"]


def test_without_a_majority_the_job_ends_and_is_told_lost_once(make_fleet):
    fleet = make_fleet(2)
    tell = ("--on-change", "echo $CLUSTERCTL_STATE >>told")
    plan = fleet.launch(TRACED, "--max-restarts", 1, "--host-timeout", 2, *tell, "--detach").err
    assert "an outage of up to 8 s, but not the loss of a host" in plan
    die_silently(fleet[0])
    status = fleet.run("wait", "--json", *reachable(fleet), expect=1).json
    assert (status["state"], status["cause"]["host"]) == ("lost", "node01")
    assert (fleet[1].home / "told").read_text() == "lost\n"
    assert "waiting" not in fleet.run("resume", "--procs", 1, "--detach", *reachable(fleet)).err
    assert_attempts_apart(fleet, 2)


@pytest.mark.parametrize("frozen", [[" runner "], [" runner ", " service ", " shim "]], ids=len)
def test_the_ranks_of_a_frozen_runner_end_before_a_spare_starts(make_fleet, frozen):
    fleet = make_fleet(3)
    fleet.launch(TRACED, *ELASTIC)
    for role in frozen:
        fleet[1].kill(role, signal.SIGSTOP)
    status = await_attempt(fleet, 1)
    assert (hosts_of(status), status["setbacks"][0]["cause"]["host"]) == (
        ["node01", "node03"],
        "node02",
    )
    assert_attempts_apart(fleet, 2)
    fleet.run("stop")
    fleet.assert_nothing_left()


@pytest.mark.parametrize("command", [("stop",), ("clean", "--yes")], ids=lambda words: words[0])
def test_what_killed_agents_left_is_removed(make_fleet, command):
    fleet = make_fleet(2)
    job = fleet.launch(TRACED, "--detach").out.strip()
    for how in (signal.SIGSTOP, signal.SIGKILL):
        for role in (" runner ", " service ", " shim "):
            fleet[1].kill(role, how)
    fleet.run("wait", expect=1)
    assert fleet[1].processes("sh -c") and fleet[1].sh("ls /tmp")
    fleet.run(*command, job)
    fleet.assert_nothing_left()


def test_of_resumes_that_race_one_starts(make_fleet):
    fleet = make_fleet(4)
    fleet.launch(TRACED, "--procs", 2, "--detach")
    for attempt in range(1, 4):
        fleet.run("stop")
        # Each reaches all hosts, and would start on different ones.
        racers = [
            fleet.start("resume", "--detach", "--procs", procs, stderr=subprocess.DEVNULL)
            for procs in (1, 2, 4)
        ]
        assert sorted(racer.wait(90) == 0 for racer in racers) == [False, False, True]
        await_attempt(fleet, attempt)
    assert sum(len(host.processes(" runner ")) for host in fleet.hosts) == len(
        fleet.status()["hosts"]
    )


def test_a_resume_is_refused_while_another_has_announced_its_attempt_and_not_started_it(make_fleet):
    fleet = make_fleet(2)
    fleet.launch(TRACED, "--detach")
    fleet.run("stop")
    # With a full pipe, the first waits where it prints its plan.
    reader, writer = os.pipe()
    size = fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)
    os.write(writer, bytes(size))
    first = fleet.start("resume", "--detach", "--procs", 1, stderr=writer)
    os.close(writer)
    eventually(lambda: list(fleet[1].home.glob(".clusterctl/jobs/*/later-attempt.json")))
    assert "another command has just resumed" in fleet.run("resume", "--detach", expect=1).err
    with open(reader, "rb") as messages:
        assert b"is resuming" in messages.read()
    assert first.wait(60) == 0
    assert hosts_of(await_attempt(fleet, 1)) == ["node01"]

    [note] = fleet[1].home.glob(".clusterctl/jobs/*/later-attempt.json")
    note.write_text("{")
    assert "up 1 0 of 1" in fleet.run("tail", "--no-follow", "-n", "all").out


def test_of_two_launches_with_their_hosts_in_opposite_order_one_starts(make_fleet):
    fleet = make_fleet(2)
    for number, host in enumerate(fleet.hosts):
        host.replay_gpus(report_of(1).replace("<uuid>GPU-", f"<uuid>GPU-{number}"))
    fleet.laptop.write("reversed", "node02\nnode01\n")
    for _ in range(6):
        racers = [
            fleet.start(
                *("launch", "-f", hosts, "--gpus", 2, "--detach", "--", "sleep", 1000),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            for hosts in ("hosts", "reversed")
        ]
        [job] = b"".join(racer.communicate(timeout=90)[0] for racer in racers).decode().split()
        fleet.run("stop", job)


def test_an_outage_that_no_restart_could_help_leaves_the_ranks_running(make_fleet):
    fleet = make_fleet(3)
    fleet.launch(TRACED, "--host-timeout", 5, "--detach")
    for host in fleet.hosts:
        cut_off(host)
    await_state(fleet, "unknown")  # Which is said only after longer than the timeout.
    for host in fleet.hosts:
        host.open_firewall()
    await_attempt(fleet, 0)
    assert finish(fleet)["state"] == "succeeded"


def test_a_job_that_loses_its_majority_for_a_while_goes_on_when_it_is_back(make_fleet):
    fleet = make_fleet(3)
    fleet.launch(TRACED, "--procs", 2, "--max-restarts", 3, "--host-timeout", 6, "--detach")
    for host in fleet.hosts:
        cut_off(host)
    eventually(lambda: not any(host.processes("sh -c") for host in fleet.hosts))
    for host in fleet.hosts:
        host.open_firewall()
    await_attempt(fleet, 1)
    assert_attempts_apart(fleet, 2)


def test_a_stop_is_passed_on_to_the_supervisor_that_takes_over(make_fleet):
    fleet = make_fleet(3)
    job = fleet.launch(TRACED, *ELASTIC).out.strip()
    die_silently(fleet[0])
    status = fleet.run("stop", job, "--json", *reachable(fleet)).json
    assert (status["state"], status["restarts"]) == ("stopped", 0)
    assert not fleet[1].processes("sh -c")
    del fleet.hosts[0]
    fleet.assert_nothing_left()


def test_a_runner_that_is_blocked_on_a_file_is_not_given_up(make_fleet):
    fleet = make_fleet(3)
    # The runner reads this file at each heartbeat. As a pipe, it blocks it as a stalled disk would.
    script = """[ $RANK = 1 ] || exit 0; file=$CLUSTERCTL_PROGRESS_FILE
        mkfifo $file; sleep 12; exec 3<>$file; rm $file"""
    status = fleet.launch(
        script, "--procs", 2, "--max-restarts", 1, "--host-timeout", 2, "--json"
    ).json
    assert (status["state"], status["restarts"]) == ("succeeded", 0)


def test_connections_that_a_firewall_resets_for_a_moment_are_made_again(make_fleet):
    fleet = make_fleet(3)
    fleet.launch(TRACED, "--procs", 2, "--max-restarts", 1, "--detach")
    fleet[1].firewall(f"ip saddr {fleet[0].address} meta l4proto tcp counter reject with tcp reset")
    eventually(lambda: re.search(r"packets (\d\d|[5-9])", fleet[1].sudo("nft list ruleset")))
    for host in fleet.hosts:
        host.write("finish", "")
    eventually(lambda: not fleet[1].processes("sh -c"))
    fleet[1].open_firewall()
    assert fleet.run("wait", "--json").json["restarts"] == 0
