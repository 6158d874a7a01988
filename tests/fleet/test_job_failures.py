"""A job's life when ranks, runners, hosts and links fail."""

import os
import signal
import subprocess
import time

import pytest

from tests.support.fleet import ENDLESS, SUBNET
from tests.support.paths import PREFIX
from tests.support.waiting import eventually


def start_sleepers(fleet, *flags):
    return fleet.run("train", *fleet.use_program("sleep 1000"), "--detach", *flags).out.strip()


def failure(fleet, state="failed"):
    status = fleet.run("wait", "--json", expect=1).json
    assert status["state"] == state
    return status["cause"]


def test_a_rank_that_segfaults_in_mid_training_is_the_one_named(make_fleet):
    fleet = make_fleet(8)
    # Each round takes seconds with eight real trainers, so all twenty are for those who ask.
    for _ in range(int(os.environ.get("CLUSTERCTL_STRESS_ROUNDS", "2"))):
        fleet.run("train", *ENDLESS, "--detach")
        fleet.await_step(2)
        os.kill(fleet[5].ranks()[5], signal.SIGSEGV)
        cause = failure(fleet)
        assert (cause["host"], cause["rank"], cause["signal"]) == ("node06", 5, "SIGSEGV")
        assert not any(host.ranks() for host in fleet.hosts)
        fleet.assert_nothing_left()
    assert "node06: rank 5 was killed by SIGSEGV" in fleet.run("status", expect=1).out


def test_a_killed_rank_is_blamed_before_the_peers_that_it_takes_down(make_fleet):
    fleet = make_fleet(2)
    fleet.run("train", *ENDLESS, "--procs", 4, "--detach")
    fleet.await_step(2)
    os.kill(fleet[1].ranks()[3], signal.SIGKILL)
    cause = failure(fleet)
    assert (cause["host"], cause["rank"], cause["signal"]) == ("node02", 3, "SIGKILL")
    fleet.assert_nothing_left()


def test_a_ranks_own_error_and_fix_reach_the_user(make_fleet):
    fleet = make_fleet(2)
    script = """[ $OMPI_COMM_WORLD_RANK = 1 ] || exec sleep 1000
        echo 'error: no room' >&2; echo 'fix: make some' >&2; echo bye; exit 3"""
    result = fleet.run("train", *fleet.use_program(script), expect=1)
    assert (
        "node02: rank 1 exited with status 3: no room" in result.err and "make some" in result.err
    )
    assert "node02 rank 1 | bye" in result.out
    fleet.assert_nothing_left()


@pytest.mark.parametrize(
    "victim, words", [("runner", "runner was killed"), ("prted", "prted was killed")]
)
def test_a_killed_runner_or_daemon_fails_the_job_and_names_its_host(make_fleet, victim, words):
    fleet = make_fleet(3)
    fleet.run("train", *ENDLESS, "--detach")
    fleet.await_step(1)
    fleet[2].kill(victim)
    cause = failure(fleet)
    assert cause["host"] == "node03" and words in cause["message"]
    eventually(lambda: not any(host.processes() for host in fleet.hosts))


def test_without_its_supervisor_a_job_fails_and_its_ranks_end(make_fleet):
    fleet = make_fleet(2)
    start_sleepers(fleet)
    fleet[0].kill(" supervisor ")
    cause = failure(fleet)
    assert cause["host"] == "node01" and "supervisor was killed" in cause["message"]
    fleet.assert_nothing_left()


def test_a_job_whose_processes_all_vanished_is_lost(make_fleet):
    fleet = make_fleet(1)
    start_sleepers(fleet)
    fleet[0].kill("", signal.SIGSTOP)
    fleet[0].kill("")
    assert "left no result" in failure(fleet, "lost")["message"]


def test_a_short_partition_is_survived_and_a_long_one_ends_both_sides(make_fleet):
    fleet = make_fleet(2)
    fleet.run("train", *ENDLESS, "--host-timeout", 3, "--detach")
    fleet.await_step(1)
    fleet[1].firewall(f"ip saddr != {SUBNET}.254 drop")
    time.sleep(5)
    stalled = fleet.status()
    assert stalled["state"] == "running"
    fleet[1].open_firewall()
    fleet.await_step(stalled["step"] + 2)

    fleet[1].firewall(f"ip saddr != {SUBNET}.254 drop")
    cause = failure(fleet)
    assert cause["host"] == "node02" and "silent" in cause["message"]
    assert not fleet[1].ranks()
    fleet.assert_nothing_left()


def test_stop_ends_stubborn_descendants_and_spares_the_next_job(make_fleet):
    fleet = make_fleet(2)
    neighbour = start_sleepers(fleet)
    stubborn = "trap '' TERM; (setsid sleep 2000 &); echo armed; exec sleep 2000"
    fleet.run("train", *fleet.use_program(stubborn), "--detach")
    eventually(lambda: all(len(host.processes("sleep 2000")) == 2 for host in fleet.hosts))
    patient = fleet.start("stop")
    time.sleep(11)
    assert all(len(host.processes("sleep 2000")) >= 1 for host in fleet.hosts)
    assert fleet.run("stop", "--grace=0", "--json", timeout=60).json["state"] == "stopped"
    assert patient.wait(30) == 0
    assert not any(host.processes("sleep 2000") for host in fleet.hosts)
    assert fleet.status(neighbour)["state"] == "running"
    assert all(host.processes("sleep 1000") for host in fleet.hosts)


def test_strangers_on_the_jobs_link_are_turned_away(make_fleet):
    fleet = make_fleet(2)
    start_sleepers(fleet)
    [listening] = [
        line for line in fleet[0].sudo("ss -Hltnp").splitlines() if "clusterctl-agen" in line
    ]
    address, port = listening.split()[3].split(":")
    callers = f"""
import socket
callers = [socket.create_connection(("{address}", {port}), timeout=60) for _ in range(200)]
for caller in callers[:20]:
    caller.sendall(bytes(range(256)))
for caller in callers:
    try:
        while caller.recv(4096):
            pass
    except ConnectionResetError:
        pass
"""
    assert fleet.laptop.start(PREFIX / "bin/python", "-c", callers).wait(120) == 0
    wrong_secret = [PREFIX / "bin/openssl", "s_client", "-tls1_2", "-psk", "00" * 32]
    wrong_secret += ["-psk_identity", "clusterctl", "-connect", f"{address}:{port}"]
    assert fleet.laptop.start(*wrong_secret, stdout=subprocess.DEVNULL).wait(60) != 0
    assert fleet.status()["state"] == "running"


def test_a_shared_home_lists_each_job_and_line_once_and_damage_is_flagged(make_fleet):
    fleet = make_fleet(3, shared_home=True)
    program = fleet.use_program("echo I am $OMPI_COMM_WORLD_RANK")
    jobs = [fleet.run("train", *program, "--procs", 2, "--json").json["job"] for _ in range(3)]
    records = fleet[0].home / ".clusterctl/jobs"
    next((records / jobs[2]).glob("*/host-1.*/record.json")).write_text('{"format":1,"jo')
    for record in (records / jobs[0]).glob("*/*/record.json"):
        record.write_text("")

    listing = fleet.run("ps", "--json")
    assert sorted(job["job"] for job in listing.json["jobs"]) == sorted(jobs)
    assert {job["job"] for job in listing.json["jobs"] if job["damage"]} == {jobs[0], jobs[2]}
    assert "damaged record" in listing.err
    assert sorted(fleet.run("tail", jobs[2], "-n", "all").out.splitlines()) == [
        "node01 rank 0 | I am 0",
        "node02 rank 1 | I am 1",
    ]


def test_a_dead_host_in_the_hostfile_hinders_only_jobs_that_need_it(make_fleet):
    fleet = make_fleet(3)
    start_sleepers(fleet, "--procs", 2)
    fleet[2].firewall("drop")
    status = fleet.run("status", "--timeout", 600, timeout=60)
    assert "running" in status.out and "node03" in status.err
    fleet.run("stop", fleet.status("-x", "node03")["job"], "--timeout", 600, timeout=60)
    assert "-x node03" in fleet.run("train", "--synthetic", "--timeout", 2, expect=1).err
    assert (
        "no job is called nightly" in fleet.run("status", "nightly", "-x", "node03", expect=2).err
    )
