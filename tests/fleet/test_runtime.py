"""`bootstrap` without a playbook, on hosts that have nothing of ours."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support.fleet import ENDLESS, TINY, findings
from tests.support.gpus import eight_v100s, report_of
from tests.support.machine import HOME
from tests.support.paths import BIN
from tests.support.waiting import eventually

pytestmark = pytest.mark.first_contact


def bare_fleet(make_fleet, count, **options):
    fleet = make_fleet(count, **options)
    for host in fleet.hosts:
        host.hide_checkout()
        host.hide("/usr/bin/python3")
    return fleet


def files_on(host):
    return host.sh("find . -printf '%p %i %C@\\n'")


def copy_of_build(fleet, runtimes):
    """Another build of the controller, with {name: runtime.json}. Returns how to run it."""
    build = fleet.laptop.home / "other"
    shutil.copytree(BIN, build / "bin")
    for name, changes in runtimes.items():
        folder = build / "runtime" / name
        subprocess.run(["mkdir", "-p", folder.parent], check=True)
        subprocess.run(
            ["cp", "-a", "--reflink=auto", BIN.parent / "runtime/cpu", folder], check=True
        )
        description = json.loads((folder / "runtime.json").read_text()) | changes
        (folder / "runtime.json").write_text(json.dumps(description))
    return lambda line: fleet.laptop.sh(f"other/bin/clusterctl {line}", env=fleet.environment)


def test_from_bare_sshd_to_training_and_through_an_upgrade(make_fleet):
    fleet = bare_fleet(make_fleet, 2)
    assert "clusterctl bootstrap" in fleet.run("train", "--procs", 2, *TINY, expect=1).err
    before = files_on(fleet[0])
    assert "would change" in fleet.run("bootstrap", "--dry-run").out
    assert files_on(fleet[0]) == before

    killed = fleet.start("bootstrap")
    eventually(lambda: any(fleet[0].home.glob(".clusterctl/runtime/*/lib/libmkl_core*")))
    killed.kill()
    fleet.assert_nothing_left()
    assert "trainer.missing" in findings(fleet.check()["node01"])

    assert "2 hosts: 2 changed" in fleet.run("bootstrap").out
    assert not any(fleet[0].home.rglob(".clusterctl-*"))
    before = files_on(fleet[0])
    assert "0 changed, 2 already up to date" in fleet.run("bootstrap").out
    assert files_on(fleet[0]) == before
    assert [host["status"] for host in fleet.check().values()] == ["ok", "ok"]
    healthy = fleet.run("train", "--procs", 2, *TINY, "--steps", 2).out
    own_line = r"node\S+ ranks? \S+ +\| (training |   step | +[12] )"
    assert [line for line in healthy.splitlines() if not re.match(own_line, line)] == []
    assert "on 2 CPU ranks" in healthy

    fleet[1].sh("cd .clusterctl/runtime/*/lib; truncate -s 1000 libc10.so")
    repaired = fleet.run("bootstrap", "--json").json["hosts"]
    assert [host["changed"] for host in repaired] == [0, 1]

    fleet.run("train", "--procs", 2, *ENDLESS, "--detach")
    fleet.await_step(2)
    newer = copy_of_build(fleet, {"cpu": {"id": "cpu-newer"}})
    assert "run clusterctl bootstrap" in newer("check")
    assert "bytes to copy" in newer("bootstrap")
    assert f"{HOME}/.clusterctl/runtime/cpu-newer/bin" in newer("train --synthetic --dry-run")
    fleet.await_step(fleet.status()["step"] + 3)
    assert (fleet.status()["state"], fleet.status()["restarts"]) == ("running", 0)


def test_each_host_gets_the_runtime_that_its_driver_can_run(make_fleet):
    if not any(BIN.parent.glob("runtime/cuda")):
        pytest.skip("the CUDA runtime is not built: ./dev build-cuda")
    fleet = bare_fleet(make_fleet, 4)
    fleet[1].replay_gpus(eight_v100s(driver="535.183.01"))
    fleet[2].replay_gpus(report_of(8, 183359, "NVIDIA B200", "Blackwell", "580.65.06"))
    fleet[3].replay_gpus(eight_v100s(driver="470.256.02"))
    result = fleet.run("bootstrap", "--dry-run", "--json")
    summaries = [host["steps"][0]["summary"] for host in result.json["hosts"]]
    kinds = [text.split("/runtime/")[1].split("-")[0] for text in summaries]
    assert kinds == ["cpu", "cuda12", "cuda12", "cpu"]
    assert "node04: its GPUs cannot be used: CUDA 12 needs driver 525 or later" in result.err


def test_a_noexec_home_sends_the_runtime_elsewhere(make_fleet):
    fleet = bare_fleet(make_fleet, 1)
    fleet[0].sudo(f"mount -o remount,bind,noexec {HOME}")
    assert "/var/tmp/clusterctl-" in fleet.run("bootstrap").out
    assert "on 2 CPU ranks" in fleet.run("train", "--procs", 2, *TINY, "--steps", 1).out
