"""A first hour on stock systemd, as a user with no sudo and no lingering."""

import re

from tests.support.fleet import problems
from tests.support.images import write_colours
from tests.support.waiting import eventually
from tests.vm.guest import reboot

JOB = ("--model", "squeezenet1_1", "--image-size", 24, "--batch-size", 2, "--lr", 0.001)


def await_step(fleet, step):
    eventually(lambda: (fleet.status()["step"] or 0) >= step, 900, f"step {step}")


def test_training_goes_on_after_a_stop_and_after_reboots(with_runtime, tmp_path):
    fleet = with_runtime
    for host in fleet.hosts:
        host.set_logind(polkit=False)
    assert [problems(host) for host in fleet.check().values()] == [set(), set()]
    fleet.run("push", fleet.laptop.copy_in(write_colours(tmp_path / "colours")), "colours")
    length = ("--epochs", 1000, "--validate-every", 0, "--display-every", 1)
    fleet.run("train", "--procs", 2, "--data", "colours", *JOB, *length, "--detach")
    await_step(fleet, 2)
    own_line = r"node\S+ ranks? \S+ +\| (training |data: |   step | +\d+ )"
    lines = fleet.run("tail", "--no-follow").out.splitlines()
    assert len(lines) > 3 and [line for line in lines if not re.match(own_line, line)] == []

    fleet.run("stop", "--grace", 120)
    stopped = fleet.status()
    assert stopped["state"] == "stopped"
    reboot(*fleet.hosts)
    fleet.run("resume", "--detach")
    await_step(fleet, stopped["step"] + 2)
    assert f"checkpoint of step {stopped['step']}" in fleet.run("tail", "--no-follow").out

    reboot(fleet[0])
    status = fleet.run("status", "--json", expect=1).json
    assert (status["state"], status["cause"]["host"]) == ("failed", "node01")
    assert "shutting down" in status["cause"]["message"]

    files = fleet.run("fetch", "-o", "results", "--json").json["files"]
    assert max(file["step"] or 0 for file in files) >= stopped["step"]
    assert list((fleet.laptop.home / "results").glob("*.safetensors"))
    assert not any(host.lingers() for host in fleet.hosts)
