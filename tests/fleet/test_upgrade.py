"""Today's build, on what the last release started and stored."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.fleet import TINY, WITHOUT_END, said_by_rank
from tests.support.machine import HOME
from tests.support.paths import BIN, PREFIX
from tests.support.waiting import eventually

pytestmark = pytest.mark.first_contact


def install_release(fleet):
    """Returns the command that runs it on the laptop."""
    if "CLUSTERCTL_OLDER_BIN" not in os.environ:
        pytest.skip("./dev test-all builds the last release, which is missing")
    shutil.copytree(os.environ["CLUSTERCTL_OLDER_BIN"], fleet.laptop.home / "older")
    return f"env LD_LIBRARY_PATH={PREFIX}/lib {HOME}/older/clusterctl"


def test_a_newer_controller_lists_follows_and_stops_an_older_agents_job(make_fleet):
    fleet = make_fleet(2)
    older = install_release(fleet)
    ranks = "sh -c 'echo before; until [ -e go ]; do sleep 0.1; done; echo after; sleep 1000'"
    fleet.laptop.sh(f"{older} launch --name old --detach -- {ranks}")

    [job] = fleet.run("ps", "--json").json["jobs"]
    assert (job["name"], job["state"]) == ("old", "running")
    assert len(list(fleet[0].home.glob(".clusterctl/clusterctl-agent-*"))) == 2
    with (fleet.folder / "tail").open("w+") as shown:
        tail = fleet.start("tail", "old", stdout=shown)
        heard = lambda: said_by_rank(Path(shown.name).read_text())  # noqa: E731
        eventually(lambda: heard() == {0: ["before"], 1: ["before"]})
        for host in fleet.hosts:
            host.write("go", "")
        eventually(lambda: heard() == {0: ["before", "after"], 1: ["before", "after"]})
        fleet.run("stop", "old")
        tail.wait(30)
    assert fleet.status("old")["state"] == "stopped"
    fleet.assert_nothing_left()


def test_an_older_releases_job_is_fetched_and_resumed_with_its_files(make_fleet):
    fleet = make_fleet(2)
    older = install_release(fleet)
    fleet.laptop.write("code/main.sh", "echo $RANK >shard-$RANK; sleep 1; false")
    fleet.laptop.sh(f"! {older} launch --workdir code -- sh main.sh")
    fetched = fleet.run("fetch", "--json", "--include", "files").json["files"]
    assert [file["name"] for file in fetched] == ["files/shard-0", "files/shard-1"]
    assert "node02 were never copied" in fleet.run("resume", "--procs", 1, expect=1).err
    fleet.laptop.write("code/main.sh", "cat shard-*")
    resumed = fleet.run("resume", "--workdir", "code")
    assert said_by_rank(resumed.out) == {0: ["0", "1"], 1: ["0", "1"]}


def test_an_older_releases_training_job_keeps_its_record_and_goes_on_from_its_step(make_fleet):
    fleet = make_fleet(2)
    older = install_release(fleet)
    for host in fleet.hosts:
        host.write("trainer.sh", f"export PATH={BIN}:$PATH:{PREFIX}/bin\n")
    options = (
        "--env '~/trainer.sh' --max-restarts 1 --setenv HF_TOKEN=hf_stored --checkpoint-every 2"
    )
    fleet.laptop.sh(f"{older} train --detach {options} {' '.join((*TINY, *WITHOUT_END))}")
    fleet.await_step(3)
    fleet[1].kill("/clusterctl-trainer ")
    eventually(lambda: fleet.status()["restarts"] == 1 and fleet.status()["state"] == "running", 60)
    fleet.await_step(4)
    stopped = fleet.run("stop", "--json").json
    as_it_was = json.loads(fleet.laptop.sh(f"{older} status --json"))
    as_it_was["setbacks"][0]["cause"]["stacks"] = []  # A field that has been added since.
    assert stopped | as_it_was == stopped and len(stopped["setbacks"]) == 1

    fleet.run("fetch", "-o", "got")
    assert (fleet.laptop.home / "got/last.safetensors").exists()
    resumed = fleet.run("resume", "--detach").err
    assert "secrets" in resumed and "hf_stored" not in resumed
    fleet.await_step(stopped["step"] + 2)
    assert fleet.status()["setbacks"] == stopped["setbacks"]
