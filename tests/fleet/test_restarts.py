"""--max-restarts, spares and --on-change."""

import os
import signal
import time

from tests.support.attempts import QUICKLY, await_attempt
from tests.support.fleet import RESNET, SUBNET, said_by_rank
from tests.support.gpus import report_of
from tests.support.waiting import eventually

FOREVER = "echo up $CLUSTERCTL_ATTEMPT $(hostname); exec sleep 1000"


def test_a_trainer_that_loses_a_rank_a_runner_and_a_host_ends_with_the_same_bits(make_fleet):
    fleet = make_fleet(4)
    job = ("train", "--procs", 2, *RESNET, "--batch-size", 2, "--lr", 0.001, "--steps", 44)
    job += ("--display-every", 1, "--checkpoint-every", 5, "--clear-log")
    fleet.run(*job, "--save-weights", "calm")
    fleet.run(*job, "--save-weights", "disturbed", "--max-restarts", 3, *QUICKLY, "--detach")
    faults = [
        lambda: os.kill(fleet[0].ranks()[0], signal.SIGSEGV),
        lambda: fleet[1].kill(" runner "),
        lambda: fleet[2].power_off(),
    ]
    for attempt, fault in enumerate(faults):
        await_attempt(fleet, attempt)
        fleet.await_step(6 * attempt + 6)
        fault()
    status = fleet.run("wait", "--json").json
    assert [(one["cause"]["host"], one["spares"]) for one in status["setbacks"]] == [
        ("node01", {}),
        ("node02", {"node02": "node03"}),
        ("node03", {"node03": "node04"}),
    ]
    assert "resuming from the checkpoint" in fleet.run("tail", "-n", "all").out
    assert (fleet[0].home / "disturbed").read_bytes() == (fleet[0].home / "calm").read_bytes()
    del fleet.hosts[2]
    fleet.assert_nothing_left()


def test_the_job_folder_lasts_the_logs_go_on_and_each_change_is_told(make_fleet):
    fleet = make_fleet(2)
    script = """echo -n $CLUSTERCTL_ATTEMPT >> "$CLUSTERCTL_JOB_FOLDER/seen"
        echo $RANK saw $(cat "$CLUSTERCTL_JOB_FOLDER/seen"); sleep 0.3
        [ $RANK = 0 ] || [ $TORCHELASTIC_RESTART_COUNT = 2 ] || kill -SEGV $$"""
    notify = ("--on-change", 'echo "$CLUSTERCTL_STATE $CLUSTERCTL_CAUSE" >> told')
    result = fleet.launch(script, "--max-restarts", 2, *notify)
    assert said_by_rank(result.out)[1] == ["1 saw 0", "1 saw 01", "1 saw 012"]
    assert "restarted after attempt 1: node02: rank 1 was killed by SIGSEGV" in result.err
    crash = "restarting node02: rank 1 was killed by SIGSEGV"
    told = (fleet[0].home / "told").read_text().splitlines()
    assert told == ["running ", crash, "running ", crash, "running ", "succeeded "]

    status = fleet.launch(script, "--max-restarts", 1, "--json", expect=1).json
    assert (status["restarts"], status["gave_up"]) == (1, "--max-restarts 1 has been reached")
    fleet.assert_nothing_left()


def test_an_error_that_every_rank_repeats_is_not_retried(make_fleet):
    fleet = make_fleet(3)
    script = 'sleep 0.$((RANK * 3)); echo "rank $RANK: no such data set"; exit 1'
    result = fleet.launch(script, "--max-restarts", 5, expect=1)
    assert "all 3 ranks failed with the same error" in result.err
    assert fleet.status()["restarts"] == 0


def test_the_recheck_replaces_a_sick_host_and_passes_over_a_busy_spare(make_fleet):
    fleet = make_fleet(4)
    for host, gpus in zip(fleet.hosts, [1, 1, 1, 2], strict=True):
        host.replay_gpus(report_of(gpus))
    fleet.launch(FOREVER, "--gpus", 2, "--max-restarts", 3, "--name", "ours", "--detach")
    fleet.launch("exec sleep 2000", "-w", "node03", "--detach")
    fleet[1].install("nvidia-smi", "echo Unable to determine the device handle; exit 15")
    fleet[0].kill("sleep 1000")
    eventually(lambda: fleet[3].processes("sleep 1000"))
    assert fleet.status("ours")["setbacks"][0]["spares"] == {"node02": "node04"}
    eventually(lambda: not fleet[1].processes())
    taken = [gpu["taken"] is not None for gpu in fleet.check("-w", "node04")["node04"]["gpus"]]
    assert taken == [True, False]

    fleet[3].kill(" runner ")
    status = fleet.run("wait", "ours", "--json", expect=1).json
    assert status["cause"]["host"] == "node04" and "no spare is left" in status["gave_up"]


def test_stop_ends_a_job_that_would_restart_and_its_spares(make_fleet):
    fleet = make_fleet(3)
    fleet.launch(FOREVER, "--procs", 2, "--max-restarts", 5, "--detach")
    assert fleet[2].processes(" runner ")
    status = fleet.run("stop", "--json").json
    assert (status["state"], status["restarts"]) == ("stopped", 0)
    fleet.assert_nothing_left()


def test_a_killed_runner_leaves_not_even_its_ranks_children(make_fleet):
    fleet = make_fleet(2)
    fleet.launch("(setsid sleep 3000 &); sleep 3000; true", "--detach")
    eventually(lambda: len(fleet[1].processes("sleep 3000")) == 3)
    fleet[1].kill(" runner ")
    assert fleet.run("wait", "--json", expect=1).json["cause"]["host"] == "node02"
    fleet.assert_nothing_left()


def test_an_old_attempt_that_comes_back_changes_nothing(make_fleet):
    fleet = make_fleet(3, shared_home=True)
    script = 'while :; do echo $CLUSTERCTL_ATTEMPT >> "$CLUSTERCTL_JOB_FOLDER/by"; sleep 0.2; done'
    notify = ("--on-change", "echo $CLUSTERCTL_STATE $(hostname) >> told")
    flags = ("--procs", 2, "--max-restarts", 2, *QUICKLY, *notify, "--detach")
    job = fleet.launch(script, *flags).out.strip()
    fleet[0].firewall("drop")
    eventually(lambda: fleet.status("-x", "node01")["restarts"] == 1, 60)
    fleet[0].open_firewall()
    await_attempt(fleet, 1)
    eventually(lambda: (fleet[0].home / ".clusterctl/jobs" / job / "later-attempt.json").exists())

    status = fleet.status()
    assert (status["state"], status["restarts"]) == ("running", 1)
    assert [host["name"] for host in status["hosts"]] == ["node03", "node02"]
    writers = (fleet[0].home / ".clusterctl/jobs" / job / "files/by").read_text().split()
    assert writers == sorted(writers) and writers[-1] == "1"
    told = (fleet[0].home / "told").read_text().splitlines()
    assert told == ["running node01", "restarting node03", "running node03"]


def test_a_ten_second_partition_restarts_nothing(make_fleet):
    fleet = make_fleet(3)
    script = "i=0; while :; do echo $((i += 1)); sleep 0.2; done"
    fleet.launch(script, "--procs", 2, "--max-restarts", 1, "--hang-timeout", 5, "--detach")
    fleet[1].firewall(f"ip saddr != {SUBNET}.254 drop")
    time.sleep(10)
    fleet[1].open_firewall()
    time.sleep(6)
    status = fleet.status()
    assert (status["state"], status["restarts"]) == ("running", 0)
