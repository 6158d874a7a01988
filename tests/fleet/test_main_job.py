"""check, train and tail, as the README shows them."""

import re
import signal
import subprocess

import pytest

from tests.support.fleet import ENDLESS, RESNET, TINY
from tests.support.waiting import eventually


@pytest.mark.first_contact
def test_four_hosts_train_while_tail_shows_the_loss_falling(make_fleet):
    fleet = make_fleet(4)
    assert re.search(r"^node\[01-04\] +ok +none", fleet.run("check", "hosts").out, re.M)

    started = fleet.run(
        "train", "--procs", 4, *RESNET, "--steps", 24, "--display-every", 1, "--detach"
    )
    job = started.out.strip()
    assert [list(host.ranks()) for host in fleet.hosts] == [[0], [1], [2], [3]]

    tail = fleet.start("tail", "-n", "all", stdout=subprocess.PIPE, text=True)
    losses, states = [], []
    for line in tail.stdout:
        if step := re.fullmatch(r"node01 rank 0 +\| +\d+ +\S+ +\S+ +(\S+) +\S+( +\d+%){3}\n", line):
            losses.append(float(step[1]))
            states = states or [fleet.status()["state"]]
    assert tail.wait(30) == 0
    assert states == ["running"], "the first step was shown only after the job had ended"
    assert len(losses) == 24
    assert losses[-1] < losses[0] / 2

    status = fleet.run("wait", "--json").json
    assert (status["job"], status["state"], status["restarts"]) == (job, "succeeded", 0)
    assert status["step"] == 24 and status["loss"] < losses[0] / 2
    assert status["images_per_second"] > 0
    fleet.assert_nothing_left()


def test_hosts_cannot_log_in_to_each_other(make_fleet):
    fleet = make_fleet(2)
    ssh = fleet.environment | {"TARGET": fleet[1].address}
    said = fleet[0].sh(
        "ssh -oBatchMode=yes -oStrictHostKeyChecking=no $TARGET true 2>&1 || true", env=ssh
    )
    assert "Permission denied" in said


def test_two_ranks_on_two_hosts_end_with_identical_weights(make_fleet):
    fleet = make_fleet(2)
    result = fleet.run("train", *TINY, "--steps", 3, "--save-weights", "weights {rank}")
    assert "succeeded" in result.err and "node01 rank 0" in result.out
    first, second = ((fleet[rank].home / f"weights {rank}").read_bytes() for rank in (0, 1))
    assert b"classifier.1.weight" in first and first == second


def test_ctrl_c_detaches_and_prints_the_stop_command(make_fleet):
    fleet = make_fleet(2)
    train = fleet.start(
        "train", *ENDLESS, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    assert "rank" in train.stdout.readline()
    train.send_signal(signal.SIGINT)
    stop = re.search(r"clusterctl (stop \S+)", train.communicate(timeout=30)[1])[1]
    assert train.returncode == 130
    fleet.await_step((fleet.status()["step"] or 0) + 2)

    assert fleet.run(*stop.split(), "--json").json["state"] == "stopped"
    assert not any(host.ranks() for host in fleet.hosts)
    fleet.run("wait", expect=1)
    fleet.assert_nothing_left()


def test_another_machine_with_the_hostfile_finds_the_job_after_the_controller_died(make_fleet):
    fleet = make_fleet(2)
    train = fleet.start("train", *ENDLESS, "--name", "nightly", stdout=subprocess.PIPE)
    train.stdout.readline()
    train.kill()
    # Of the laptop's files, only the key and the hostfile are left.
    fleet.laptop.sh("mkdir -p /tmp/other/.ssh; cp .ssh/id_ed25519 /tmp/other/.ssh; rm -r .ssh")
    fleet.environment["HOME"] = "/tmp/other"

    fleet.await_step((fleet.status("nightly")["step"] or 0) + 2)
    [job] = fleet.run("ps", "--json").json["jobs"]
    assert (job["name"], job["state"], job["ranks"]) == ("nightly", "running", 2)
    assert re.search(r"nightly +running .* node\[01-02\]", fleet.run("ps").out)

    waiting = fleet.start("wait", "nightly", stdout=subprocess.PIPE, text=True)
    assert fleet.run("stop", "nightly", "--dry-run", "--json").json["state"] == "running"
    fleet.run("stop", "nightly", "-w", "node02")
    assert "stopped" in waiting.communicate(timeout=60)[0]
    eventually(lambda: not fleet[0].processes())
    fleet.assert_nothing_left()
